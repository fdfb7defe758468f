; RUN: minillc -mtriple=aarch64-linux-gnu -O2 %s -o - | FileCheck %s
; RUN: minillc -mtriple=aarch64-linux-gnu -O2 -enable-shrink-wrap=false %s -o - | FileCheck %s --check-prefix=OFF
; %scale lives across the call, so it moves to a callee-saved register. That
; move, and with it the frame, belongs after the test of %count.
; CHECK-LABEL: scaled:
; CHECK-NOT: sp
; CHECK: {{cbz|cbnz|b\.[a-z]+}}
; CHECK: [sp
; CHECK: bl measure
; OFF-LABEL: scaled:
; OFF: [sp
; OFF: {{cbz|cbnz|b\.[a-z]+}}
declare i64 @measure(i64)

define i64 @scaled(i64 %count, i64 %scale) nounwind {
  %none = icmp eq i64 %count, 0
  br i1 %none, label %early, label %work
work:
  %size = call i64 @measure(i64 %count)
  %result = mul i64 %size, %scale
  ret i64 %result
early:
  ret i64 -1
}
