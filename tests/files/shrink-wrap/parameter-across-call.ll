; %scale lives across the call, so it moves to a callee-saved register. That
; move, and with it the frame, belongs after the test of %count.
; $ code scaled -mtriple=aarch64-linux-gnu -O2
; > scaled:
; > 	cbz	x0, .LBB0_1
; > .LBB0_2:
; > 	stp	x30, x19, [sp, #-16]!
; > 	mov	x19, x1
; > 	bl	measure
; > 	mul	x0, x0, x19
; > 	ldp	x30, x19, [sp], #16
; > 	ret
; > .LBB0_1:
; > 	mov	x0, #-1
; > 	ret
; $ code scaled -mtriple=aarch64-linux-gnu -O2 -enable-shrink-wrap=false
; > scaled:
; > 	stp	x30, x19, [sp, #-16]!
; > 	cbz	x0, .LBB0_1
; > .LBB0_2:
; > 	mov	x19, x1
; > 	bl	measure
; > 	mul	x0, x0, x19
; > 	ldp	x30, x19, [sp], #16
; > 	ret
; > .LBB0_1:
; > 	mov	x0, #-1
; > 	ldp	x30, x19, [sp], #16
; > 	ret
declare i64 @measure(i64)

define i64 @scaled(i64 %count, i64 %scale) nounwind {
  %none = icmp eq i64 %count, 0
  br i1 %none, label %early, label %work
work:
  %size = call i64 @measure(i64 %count)
  %result = mul i64 %size, %scale
  ret i64 %result
early:
  ret i64 -1
}
