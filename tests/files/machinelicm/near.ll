; A cheap constant serves again nearby, and is made anew after a call.
; $ code -mtriple=aarch64
; > near:
; > 	mov	w8, #7
; > 	str	w8, [x0]
; > 	tbz	w1, #0, .LBB0_2
; > .LBB0_1:
; > 	stp	x30, x19, [sp, #-16]!
; > 	mov	x19, x0
; > 	str	w8, [x0]
; > 	bl	g
; > 	mov	w8, #7
; > 	str	w8, [x19]
; > 	ldp	x30, x19, [sp], #16
; > .LBB0_2:
; > 	ret
declare void @g()

define void @near(ptr %p, i1 %c) nounwind {
  store volatile i32 7, ptr %p
  br i1 %c, label %again, label %done
again:
  store volatile i32 7, ptr %p
  call void @g()
  store volatile i32 7, ptr %p
  br label %done
done:
  ret void
}
