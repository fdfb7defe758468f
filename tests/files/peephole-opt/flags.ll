; One comparison serves each function but the last, where a call comes between its two users.
; $ code -mtriple=aarch64
; > two_selects:
; > 	cmp	w0, w1
; > 	csel	w8, w0, w1, lt
; > 	str	w8, [x2]
; > 	csel	w0, w1, w0, lt
; > 	ret
; > difference_sets_them:
; > 	subs	w8, w0, w1
; > 	csel	w0, w8, wzr, hi
; > 	ret
; > across_a_branch:
; > 	cmp	w0, w1
; > 	b.eq	.LBB2_1
; > .LBB2_2:
; > 	b.ge	.LBB2_1
; > .LBB2_3:
; > 	str	w0, [x2]
; > .LBB2_1:
; > 	ret
; > call_between:
; > 	stp	x30, x19, [sp, #-32]!
; > 	str	x20, [sp, #16]
; > 	mov	w19, w0
; > 	mov	w20, w1
; > 	cmp	w0, w1
; > 	csel	w8, w0, w1, lt
; > 	str	w8, [x2]
; > 	bl	g
; > 	cmp	w19, w20
; > 	csel	w0, w20, w19, lt
; > 	ldr	x20, [sp, #16]
; > 	ldp	x30, x19, [sp], #32
; > 	ret
; $ code -mtriple=thumbv7-linux-gnueabihf
; > two_selects:
; > 	cmp	r0, r1
; > 	mov	r3, r1
; > 	it	lt
; > 	movlt	r3, r0
; > 	str	r3, [r2, #0]
; > 	it	lt
; > 	movlt	r0, r1
; > 	bx	lr
; > difference_sets_them:
; > 	subs	r0, r0, r1
; > 	it	ls
; > 	movls	r0, #0
; > 	bx	lr
; > across_a_branch:
; > 	cmp	r0, r1
; > 	beq.n	.LBB2_1
; > .LBB2_2:
; > 	bge.n	.LBB2_1
; > .LBB2_3:
; > 	str	r0, [r2, #0]
; > .LBB2_1:
; > 	bx	lr
; > call_between:
; > 	push	{r4, r5, r6, lr}
; > 	mov	r4, r0
; > 	mov	r5, r1
; > 	cmp	r0, r1
; > 	mov	r3, r1
; > 	it	lt
; > 	movlt	r3, r0
; > 	str	r3, [r2, #0]
; > 	bl	g
; > 	cmp	r4, r5
; > 	it	lt
; > 	movlt	r4, r5
; > 	mov	r0, r4
; > 	pop	{r4, r5, r6, pc}
declare void @g()

define i32 @two_selects(i32 %a, i32 %b, ptr %p) nounwind {
  %less = icmp slt i32 %a, %b
  %low = select i1 %less, i32 %a, i32 %b
  store i32 %low, ptr %p
  %high = select i1 %less, i32 %b, i32 %a
  ret i32 %high
}

define i32 @difference_sets_them(i32 %a, i32 %b) nounwind {
  %d = sub i32 %a, %b
  %above = icmp ugt i32 %a, %b
  %r = select i1 %above, i32 %d, i32 0
  ret i32 %r
}

define void @across_a_branch(i32 %a, i32 %b, ptr %p) nounwind {
  %equal = icmp eq i32 %a, %b
  br i1 %equal, label %done, label %differ
differ:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %store, label %done
store:
  store i32 %a, ptr %p
  br label %done
done:
  ret void
}

define i32 @call_between(i32 %a, i32 %b, ptr %p) nounwind {
  %less = icmp slt i32 %a, %b
  %low = select i1 %less, i32 %a, i32 %b
  store i32 %low, ptr %p
  call void @g()
  %high = select i1 %less, i32 %b, i32 %a
  ret i32 %high
}
