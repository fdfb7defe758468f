; RUN: minillc -stop-after=combiner %s -o - | FileCheck %s

; The extension moves up into the load, which stays above the store.
; CHECK-LABEL: name: extends
; CHECK: (s64) = G_SEXTLOAD {{.*}} (load (s16))
; CHECK-NEXT: G_STORE
define i64 @extends(ptr %p, ptr %q) {
  %a = load i16, ptr %p
  store ptr %p, ptr %q
  %b = sext i16 %a to i64
  ret i64 %b
}

; CHECK-LABEL: name: narrows
; CHECK: G_ZEXTLOAD {{.*}} (load (s8)
; CHECK: G_LOAD {{.*}} (volatile load (s32))
define i32 @narrows(ptr %p) {
  %a = load i32, ptr %p
  %b = and i32 %a, 255
  %c = load volatile i32, ptr %p
  %d = and i32 %c, 255
  %e = mul i32 %b, %d
  ret i32 %e
}

; CHECK-LABEL: name: tested
; CHECK: [[N:%[0-9]+]]:_(s32) = COPY $w0
; CHECK: G_PHI [[N]], %bb.0
define i32 @tested(i32 %n, ptr %p) {
  %zero = icmp eq i32 %n, 0
  br i1 %zero, label %join, label %other
other:
  %m = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ 0, %0 ], [ %m, %other ]
  ret i32 %r
}
