; A byte that a loop carries stays extended, and a range check on one needs no mask.
; $ code -mtriple=aarch64
; > skip_repeats:
; > 	ldrb	w8, [x0]
; > 	b	.LBB0_1
; > .LBB0_2:
; > 	ldrb	w8, [x0, #1]!
; > .LBB0_1:
; > 	sub	w8, w8, #48
; > 	cmp	w8, #10
; > 	b.lo	.LBB0_2
; > .LBB0_3:
; > 	ret
define ptr @skip_repeats(ptr %p) nounwind {
entry:
  %first = load i8, ptr %p
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %more ]
  %c = phi i8 [ %first, %entry ], [ %loaded, %more ]
  %digit = add i8 %c, -48
  %is_digit = icmp ult i8 %digit, 10
  br i1 %is_digit, label %more, label %done
more:
  %next = getelementptr i8, ptr %at, i64 1
  %loaded = load i8, ptr %next
  br label %loop
done:
  ret ptr %at
}
