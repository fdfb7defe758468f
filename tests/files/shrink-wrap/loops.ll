declare void @step()

; Only a rare round calls, but the frame is built before the loop, and after the early exit.
; $ code rounds
; > rounds:
; > 	cbz	x0, .LBB0_1
; > .LBB0_5:
; > 	str	x30, [sp, #-32]!
; > .LBB0_2:
; > 	ldr	w8, [x0]
; > 	cmp	w8, #5
; > 	b.eq	.LBB0_3
; > .LBB0_4:
; > 	ldrb	w8, [x0]
; > 	tbnz	w8, #0, .LBB0_2
; > .LBB0_6:
; > 	ldr	x30, [sp], #32
; > .LBB0_1:
; > 	ret
; > .LBB0_3:
; > 	str	x0, [sp, #16]
; > 	bl	step
; > 	ldr	x0, [sp, #16]
; > 	b	.LBB0_4
define void @rounds(ptr %p) {
  %none = icmp eq ptr %p, null
  br i1 %none, label %done, label %loop
loop:
  %k = load volatile i32, ptr %p
  %rare = icmp eq i32 %k, 5
  br i1 %rare, label %call, label %next, !prof !0
call:
  call void @step()
  br label %next
next:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}
!0 = !{!"branch_weights", i32 1, i32 1000}
