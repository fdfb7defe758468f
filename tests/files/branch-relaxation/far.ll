; A test of a bit reaches 32 KB, so over 36 KB it is turned around. A comparison with zero still reaches.
define void @f(i1 %c, ptr %p) nounwind {
  %null = icmp eq ptr %p, null
  br i1 %null, label %end, label %test
test:
  br i1 %c, label %end, label %long
long:
  FILL
  br label %end
end:
  ret void
}

; $ awk '/^;/ { next } /FILL/ { for (i = 0; i < 9000; i++) print "store volatile i32 0, ptr %p"; next } 1' $FILE >long.ll
; $ minillc -O0 long.ll && llvm-mc-22 -triple=aarch64 -filetype=obj long.s -o long.o && grep -E '^\.LBB|\.LBB.*[0-9]$' long.s
; > .LBB0_0:
; > 	cbz	x1, .LBB0_1
; > .LBB0_2:
; > 	tbz	w0, #0, .LBB0_3
; > .LBB0_4:
; > 	b	.LBB0_1
; > .LBB0_3:
; > .LBB0_1:
