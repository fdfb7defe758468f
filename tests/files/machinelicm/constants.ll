; RUN: minillc -stop-after=machinelicm %s -o - | FileCheck %s

; The constant of every round leaves the loop and is shared. That of a rare round stays.
; CHECK: bb.0:
; CHECK: MOVi32imm 1234567
; CHECK: bb.1:
; CHECK-NOT: MOVi32imm 1234567
; CHECK: MOVi32imm 7654321
define void @f(ptr %p) {
  br label %loop
loop:
  store volatile i32 1234567, ptr %p
  store volatile i32 1234567, ptr %p
  %k = load volatile i8, ptr %p
  %rare = icmp eq i8 %k, 1
  br i1 %rare, label %seldom, label %next, !prof !0
seldom:
  store volatile i32 7654321, ptr %p
  br label %next
next:
  %stop = icmp eq i8 %k, 0
  br i1 %stop, label %done, label %loop
done:
  ret void
}
!0 = !{!"branch_weights", i32 1, i32 10000}
