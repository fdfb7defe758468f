; RUN: minillc -O3 %s -o - | FileCheck %s --check-prefixes=CHECK,TWICE
; RUN: minillc -O3 -aarch64-enable-copy-propagation=false %s -o - | FileCheck %s --check-prefixes=CHECK,ONCE
; Each way into the join moves another value to the phi's register, so the first run can forward neither. Once the
; join is duplicated, the move stands next to its use, and only the second run is there to see it.
; CHECK-LABEL: choose:
; ONCE-COUNT-2: mov x
; TWICE-NOT: mov
; CHECK: .size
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
