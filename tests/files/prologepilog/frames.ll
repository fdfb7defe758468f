; RUN: minillc %s -o - | FileCheck %s
declare void @use(ptr)

; One store allocates a small frame.
; CHECK-LABEL: small:
; CHECK: stp x29, x30, [sp, #-32]!
; CHECK-NEXT: mov x29, sp
; CHECK-NEXT: add x0, sp, #16
; CHECK: ldp x29, x30, [sp], #32
define void @small() nounwind "frame-pointer"="non-leaf" {
  %a = alloca i64
  call void @use(ptr %a)
  ret void
}

; CHECK-LABEL: large:
; CHECK: sub sp, sp, #24, lsl #12
; CHECK-NEXT: sub sp, sp, #1696
; CHECK: add sp, sp, #24, lsl #12
define void @large() nounwind {
  %a = alloca [100000 x i8]
  %last = getelementptr i8, ptr %a, i64 99999
  store volatile i8 0, ptr %last
  ret void
}

; CHECK-LABEL: dynamic:
; CHECK: mov x29, sp
; CHECK: bl use
; CHECK-NEXT: mov sp, x29
define void @dynamic(i64 %n) nounwind {
  %a = alloca i8, i64 %n
  call void @use(ptr %a)
  ret void
}

; CHECK-LABEL: signed:
; CHECK: hint #25
; CHECK-NEXT: .cfi_negate_ra_state
; CHECK: hint #29
; CHECK-NEXT: .cfi_negate_ra_state
; CHECK-NEXT: ret
define void @signed() "sign-return-address"="non-leaf" "branch-target-enforcement" {
  call void @use(ptr null)
  ret void
}
