; The two calls of `report` and what follows them become one, unless `nomerge` asks for both.
; $ code -mtriple=aarch64
; > check:
; > 	stp	x30, x19, [sp, #-16]!
; > 	mov	x19, x1
; > 	tbz	w0, #0, .LBB0_2
; > .LBB0_1:
; > 	strb	wzr, [x1]
; > .LBB0_4:
; > 	mov	w0, #1
; > 	mov	w1, #2
; > 	bl	report
; > 	str	wzr, [x19]
; > .LBB0_3:
; > 	mov	w0, #3
; > 	mov	w1, #4
; > 	bl	report
; > 	str	xzr, [x19]
; > 	ldp	x30, x19, [sp], #16
; > 	ret
; > .LBB0_2:
; > 	strh	wzr, [x1]
; > 	b	.LBB0_4
; $ sed 's/{ nounwind }/{ nomerge }/' $FILE | minillc -mtriple=aarch64 | grep -c 'bl.report'
; > 3
declare void @report(i32, i32)

define void @check(i1 %c, ptr %p) nounwind {
  br i1 %c, label %left, label %right
left:
  store volatile i8 0, ptr %p
  call void @report(i32 1, i32 2) #0
  store volatile i32 0, ptr %p
  br label %join
right:
  store volatile i16 0, ptr %p
  call void @report(i32 1, i32 2) #0
  store volatile i32 0, ptr %p
  br label %join
join:
  call void @report(i32 3, i32 4)
  store volatile i64 0, ptr %p
  ret void
}

attributes #0 = { nounwind }
