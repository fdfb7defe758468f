; RUN: minillc -stop-after=legalizer %s -o - | FileCheck %s

; A loaded byte is known to be zero-extended; a sum of two is not.
; CHECK-LABEL: name: narrow
; CHECK: [[BYTE:%[0-9]+]]:_(s32) = G_ZEXTLOAD {{.*}} (load (s8))
; CHECK-NEXT: [[SUM:%[0-9]+]]:_(s32) = G_ADD [[BYTE]], [[BYTE]]
; CHECK-NEXT: [[LOW:%[0-9]+]]:_(s32) = G_AND [[SUM]],
; CHECK-NEXT: G_UDIV [[LOW]], [[BYTE]]
define i8 @narrow(ptr %p) {
  %a = load i8, ptr %p
  %b = add i8 %a, %a
  %c = udiv i8 %b, %a
  ret i8 %c
}

; CHECK-LABEL: name: wide
; CHECK-NOT: s128
; CHECK-COUNT-2: (s64) = G_XOR
; CHECK: BL &__divti3
define i128 @wide(i128 %a, i128 %b) {
  %c = xor i128 %a, %b
  %d = sdiv i128 %c, %b
  ret i128 %d
}

; CHECK-LABEL: name: by_constant
; CHECK: G_UMULH
; CHECK-NOT: G_UDIV
define i32 @by_constant(i32 %a) {
  %q = udiv i32 %a, 10
  ret i32 %q
}
