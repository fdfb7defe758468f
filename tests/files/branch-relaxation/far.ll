; RUN: awk '/^;/ { next } /FILL/ { for (i = 0; i < 9000; i++) print "store volatile i32 0, ptr %p"; next } 1' %s > %t.ll
; RUN: minillc -O0 %t.ll -o - | tee %t.s | FileCheck %s && llvm-mc-22 -triple=aarch64 -filetype=obj %t.s -o %t.o
; A test of a bit reaches 32 KB, so over 36 KB it is turned around. A comparison with zero still reaches.
; CHECK: cbz x1, [[END:.LBB0_[0-9]+]]
; CHECK: tbz w0, #0, [[NEAR:.LBB0_[0-9]+]]
; CHECK-NEXT: {{.*}}:
; CHECK-NEXT: b [[END]]
; CHECK-NEXT: [[NEAR]]:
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
