; RUN: minillc -stop-after=regbankselect %s -o - | FileCheck %s

; The loads and the select follow the addition that uses them. The integer use gets a copy.
; CHECK-COUNT-2: :fpr(s64) = G_LOAD
; CHECK: [[CHOSEN:%[0-9]+]]:fpr(s64) = G_SELECT
; CHECK: [[SUM:%[0-9]+]]:fpr(s64) = G_FADD [[CHOSEN]]
; CHECK-NEXT: [[BITS:%[0-9]+]]:gpr(s64) = COPY [[SUM]]
; CHECK-NEXT: G_LSHR [[BITS]]
define i64 @f(i1 %c, ptr %p, ptr %q) {
  %a = load double, ptr %p
  %b = load double, ptr %q
  %s = select i1 %c, double %a, double %b
  %t = fadd double %s, %s
  %bits = bitcast double %t to i64
  %r = lshr i64 %bits, 52
  ret i64 %r
}
