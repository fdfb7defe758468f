; RUN: minillc %s -o - | FileCheck %s
declare void @step()

; Only a rare round calls, but the frame is built before the loop, and after the early exit.
; CHECK-LABEL: rounds:
; CHECK-NOT: sp
; CHECK: cb{{n?}}z
; CHECK: [sp, #-{{[0-9]+}}]!
; CHECK-NEXT: .cfi_def_cfa_offset
; CHECK: [[LOOP:.LBB0_[0-9]+]]:
; CHECK-NOT: ]!
; CHECK: bl step
define void @rounds(ptr %p) {
  %none = icmp eq ptr %p, null
  br i1 %none, label %done, label %loop
loop:
  %k = load volatile i32, ptr %p
  %rare = icmp eq i32 %k, 5
  br i1 %rare, label %call, label %next, !prof !0
call:
  call void @step()
  br label %next
next:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}
!0 = !{!"branch_weights", i32 1, i32 1000}
