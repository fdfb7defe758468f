; The step moves below the store of the old value, so the loop needs no move. Without the pass it has one.
; $ code -mtriple=aarch64
; > count:
; > .LBB0_1:
; > 	str	w1, [x0]
; > 	add	w1, w1, #3
; > 	cmp	w1, w2
; > 	b.ne	.LBB0_1
; > .LBB0_2:
; > 	ret
; $ code -mtriple=aarch64 -disable-peephole | grep -c mov
; > 1
define void @count(ptr %p, i32 %from, i32 %to) nounwind {
entry:
  br label %loop
loop:
  %i = phi i32 [ %from, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  store volatile i32 %i, ptr %p
  %done = icmp eq i32 %next, %to
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
