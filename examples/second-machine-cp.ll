; Each way into the join moves another value to the phi's register, so the first machine-cp can forward neither.
; block-placement then copies the join into both ways, which puts each move next to its use:
;
; $ minillc -O3 -enable-late-copyprop=false examples/second-machine-cp.ll -o - | grep -E '^\s[a-z]|^.LBB'
; > .LBB0_0:
; > 	tbz	w0, #0, .LBB0_2
; > .LBB0_1:
; > 	str	x2, [x3]
; > 	mov	x8, x1
; > .LBB0_3:
; > 	str	x8, [x3]
; > 	str	x1, [x3]
; > 	str	x2, [x3]
; > 	ret
; > .LBB0_2:
; > 	str	wzr, [x3]
; > 	mov	x8, x2
; > 	str	x8, [x3]
; > 	str	x1, [x3]
; > 	str	x2, [x3]
; > 	ret
;
; The second machine-cp removes them:
;
; $ minillc -O3 examples/second-machine-cp.ll -o - | grep -E '^\s[a-z]|^.LBB'
; > .LBB0_0:
; > 	tbz	w0, #0, .LBB0_2
; > .LBB0_1:
; > 	str	x2, [x3]
; > .LBB0_3:
; > 	str	x1, [x3]
; > 	str	x1, [x3]
; > 	str	x2, [x3]
; > 	ret
; > .LBB0_2:
; > 	str	wzr, [x3]
; > 	str	x2, [x3]
; > 	str	x1, [x3]
; > 	str	x2, [x3]
; > 	ret

define void @choose(i1 %c, i64 %a, i64 %b, ptr %p) nounwind {
  br i1 %c, label %left, label %right
left:
  store volatile i64 %b, ptr %p
  br label %join
right:
  store volatile i32 0, ptr %p
  br label %join
join:
  %v = phi i64 [ %a, %left ], [ %b, %right ]
  store volatile i64 %v, ptr %p
  store volatile i64 %a, ptr %p
  store volatile i64 %b, ptr %p
  ret void
}
