; %scale lives across the call, so it is copied to a callee-saved register. Where that copy stays, so does the frame:
;
; $ minillc -enable-shrink-wrap=false -disable-postra-machine-sink examples/sunk-copy.ll -o - | grep -E '^\s[a-z]|^.LBB'
; > .LBB0_0:
; > 	stp	x30, x19, [sp, #-16]!
; > 	mov	x19, x1
; > 	cbz	x0, .LBB0_1
; > .LBB0_2:
; > 	bl	measure
; > 	mul	x0, x0, x19
; > 	ldp	x30, x19, [sp], #16
; > 	ret
; > .LBB0_1:
; > 	mov	x0, #-1
; > 	ldp	x30, x19, [sp], #16
; > 	ret
;
; Once the copy has sunk below the test of %count, the frame follows it, and the early return needs none:
;
; $ minillc examples/sunk-copy.ll -o - | grep -E '^\s[a-z]|^.LBB'
; > .LBB0_0:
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
