; RUN: minillc -mtriple=amdgcn -mcpu=gfx1030 %s -o - | FileCheck %s --check-prefixes=CHECK,TWO
; RUN: minillc -mtriple=amdgcn -mcpu=gfx803 %s -o - | FileCheck %s --check-prefix=ONE
; RUN: minillc -mtriple=amdgcn -mcpu=gfx1030 -ignore-copies=false %s -o - | FileCheck %s --check-prefix=OFF

; The flag on a rule. `y ^ z` is scalar, behind a copy. The constant bus carries two scalars, or one.
; TWO-LABEL: ch_of_two_scalars:
; TWO-NOT:   xor
; TWO:       v_bfi_b32 v0, v0, s0, s1
; ONE-LABEL: ch_of_two_scalars:
; ONE:       v_mov_b32_e32 v1, s1
; ONE-NEXT:  v_bfi_b32 v0, v0, s0, v1
; OFF-LABEL: ch_of_two_scalars:
; OFF:       s_xor_b32
; OFF-NEXT:  v_and_b32
; OFF-NEXT:  v_xor_b32
define amdgpu_ps float @ch_of_two_scalars(i32 %x, i32 inreg %y, i32 inreg %z) {
  %a = xor i32 %y, %z
  %b = and i32 %x, %a
  %r = xor i32 %z, %b
  %f = bitcast i32 %r to float
  ret float %f
}

; CHECK-LABEL: wide_ch:
; CHECK:       v_bfi_b32 v0, v0, s0, v2
; CHECK-NEXT:  v_bfi_b32 v1, v1, s1, v3
define amdgpu_ps <2 x float> @wide_ch(i64 %x, i64 inreg %y, i64 %z) {
  %a = xor i64 %y, %z
  %b = and i64 %x, %a
  %r = xor i64 %z, %b
  %f = bitcast i64 %r to <2 x float>
  ret <2 x float> %f
}

; CHECK-LABEL: ma:
; CHECK:       v_xor_b32
; CHECK-NEXT:  v_bfi_b32
define amdgpu_ps float @ma(i32 inreg %x, i32 %y, i32 inreg %z) {
  %a = and i32 %x, %z
  %b = or i32 %x, %z
  %c = and i32 %y, %b
  %r = or i32 %a, %c
  %f = bitcast i32 %r to float
  ret float %f
}

; CHECK-LABEL: constant_masks:
; CHECK:       v_bfi_b32 v0, 65280, v0, s0
define amdgpu_ps float @constant_masks(i32 %y, i32 inreg %z) {
  %a = and i32 %y, 65280
  %b = and i32 %z, -65281
  %r = or i32 %a, %b
  %f = bitcast i32 %r to float
  ret float %f
}

; The two halves of one value are not the same register, so this is no Ch.
; CHECK-LABEL: halves_differ:
; CHECK-NOT:   v_bfi
; CHECK:       v_xor_b32
define amdgpu_ps float @halves_differ(i32 %x, i32 %y, i64 inreg %w) {
  %both = lshr i64 %w, 1
  %z = trunc i64 %both to i32
  %top = lshr i64 %both, 32
  %other = trunc i64 %top to i32
  %a = xor i32 %y, %other
  %b = and i32 %x, %a
  %r = xor i32 %z, %b
  %f = bitcast i32 %r to float
  ret float %f
}

; CHECK-LABEL: scalar_sum_added:
; CHECK:       v_add3_u32 v0, s0, s1, v0
; OFF-LABEL:   scalar_sum_added:
; OFF:         s_add_i32
define amdgpu_ps float @scalar_sum_added(i32 inreg %x, i32 inreg %y, i32 %z) {
  %a = add i32 %x, %y
  %r = add i32 %a, %z
  %f = bitcast i32 %r to float
  ret float %f
}

; The rule for a shifted sum has the flag, and its fragment for the sum clears it.
; CHECK-LABEL: vector_sum_shifted:
; CHECK:       v_add_lshl_u32 v0, s0, v0, v1
define amdgpu_ps float @vector_sum_shifted(i32 inreg %x, i32 %y, i32 %z) {
  %a = add i32 %x, %y
  %r = shl i32 %a, %z
  %f = bitcast i32 %r to float
  ret float %f
}

; CHECK-LABEL: scalar_sum_shifted:
; CHECK:       s_add_i32 s0, s0, s1
; CHECK-NOT:   v_add_lshl
; CHECK:       v_lshlrev_b32
define amdgpu_ps float @scalar_sum_shifted(i32 inreg %x, i32 inreg %y, i32 %z) {
  %a = add i32 %x, %y
  %r = shl i32 %a, %z
  %f = bitcast i32 %r to float
  ret float %f
}
