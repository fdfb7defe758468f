; RUN: minillc -mtriple=aarch64 %s -o - | FileCheck %s

; A wide vector is done in two registers, and a comparison stays a mask.
; CHECK-LABEL: wide:
; CHECK-NOT:     umov
; CHECK-COUNT-2: cmgt v{{[0-9]+}}.4s
; CHECK-COUNT-2: bsl
; CHECK-NOT:     umov
; CHECK:         ret
define void @wide(ptr %p, ptr %q) {
  %a = load <8 x i32>, ptr %p
  %b = load <8 x i32>, ptr %q
  %less = icmp slt <8 x i32> %a, %b
  %sum = add <8 x i32> %a, %b
  %r = select <8 x i1> %less, <8 x i32> %sum, <8 x i32> %b
  store <8 x i32> %r, ptr %p
  ret void
}

; CHECK-LABEL: widen_and_narrow:
; CHECK:      ushll v{{[0-9]+}}.8h, v0.8b, #0
; CHECK-NEXT: mul
; CHECK-NEXT: ushr v{{.*}}, #8
; CHECK-NEXT: uzp1 v0.16b
; CHECK-NEXT: ret
define <8 x i8> @widen_and_narrow(<8 x i8> %a) {
  %wide = zext <8 x i8> %a to <8 x i16>
  %square = mul <8 x i16> %wide, %wide
  %high = lshr <8 x i16> %square, splat (i16 8)
  %r = trunc <8 x i16> %high to <8 x i8>
  ret <8 x i8> %r
}

; CHECK-LABEL: scale:
; CHECK:      dup [[ALL:v[0-9]+]].4s, v1.s[0]
; CHECK-NEXT: fmul v0.4s, v0.4s, [[ALL]].4s
define <4 x float> @scale(<4 x float> %a, float %by) {
  %one = insertelement <4 x float> poison, float %by, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %r = fmul <4 x float> %a, %all
  ret <4 x float> %r
}
