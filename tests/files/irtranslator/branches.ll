; RUN: minillc -stop-after=irtranslator %s -o - | FileCheck %s

; CHECK-LABEL: name: weights
; CHECK: successors: %bb.1(0x20000000), %bb.2(0x60000000)
define void @weights(i1 %c) {
  br i1 %c, label %a, label %b, !prof !0
a:
  ret void
b:
  ret void
}

; CHECK-LABEL: name: dense
; CHECK: jumpTable:
; CHECK: G_ICMP intpred(ugt)
; CHECK: G_BRJT
define i32 @dense(i32 %k) {
  switch i32 %k, label %d [ i32 10, label %a  i32 11, label %b  i32 12, label %c  i32 13, label %a
                            i32 14, label %b  i32 16, label %c  i32 17, label %a  i32 19, label %b ]
a: ret i32 1
b: ret i32 2
c: ret i32 3
d: ret i32 4
}

; One target for scattered small cases is a test of bit 1, 4 or 9.
; CHECK-LABEL: name: bits
; CHECK: G_CONSTANT i32 530
; CHECK: G_LSHR
; CHECK-NOT: G_BRJT
define i32 @bits(i32 %k) {
  switch i32 %k, label %d [ i32 1, label %a  i32 4, label %a  i32 9, label %a ]
a: ret i32 1
d: ret i32 4
}

!0 = !{!"branch_weights", i32 1, i32 3}
