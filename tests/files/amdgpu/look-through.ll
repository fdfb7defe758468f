; The flag on a rule. `y ^ z` is scalar, behind a copy. The constant bus carries two scalars, or one.
; $ code ch_of_two_scalars -mtriple=amdgcn -mcpu=gfx1030
; > ch_of_two_scalars:
; > 	v_bfi_b32	v0, v0, s0, s1
; $ code ch_of_two_scalars -mtriple=amdgcn -mcpu=gfx803
; > ch_of_two_scalars:
; > 	v_mov_b32_e32	v1, s1
; > 	v_bfi_b32	v0, v0, s0, v1
; $ code ch_of_two_scalars -mtriple=amdgcn -mcpu=gfx1030 -ignore-copies=false
; > ch_of_two_scalars:
; > 	s_xor_b32	s0, s0, s1
; > 	v_and_b32_e32	v0, s0, v0
; > 	v_xor_b32_e32	v0, s1, v0
define amdgpu_ps float @ch_of_two_scalars(i32 %x, i32 inreg %y, i32 inreg %z) {
  %a = xor i32 %y, %z
  %b = and i32 %x, %a
  %r = xor i32 %z, %b
  %f = bitcast i32 %r to float
  ret float %f
}

; A 64-bit Ch is one insertion for each half.
; $ code wide_ch -mtriple=amdgcn -mcpu=gfx1030
; > wide_ch:
; > 	v_bfi_b32	v0, v0, s0, v2
; > 	v_bfi_b32	v1, v1, s1, v3
define amdgpu_ps <2 x float> @wide_ch(i64 %x, i64 inreg %y, i64 %z) {
  %a = xor i64 %y, %z
  %b = and i64 %x, %a
  %r = xor i64 %z, %b
  %f = bitcast i64 %r to <2 x float>
  ret <2 x float> %f
}

; SHA-256's Ma is an exclusive or and an insertion.
; $ code ma -mtriple=amdgcn -mcpu=gfx1030
; > ma:
; > 	v_xor_b32_e32	v1, s1, v0
; > 	v_bfi_b32	v0, v1, s0, v0
define amdgpu_ps float @ma(i32 inreg %x, i32 %y, i32 inreg %z) {
  %a = and i32 %x, %z
  %b = or i32 %x, %z
  %c = and i32 %y, %b
  %r = or i32 %a, %c
  %f = bitcast i32 %r to float
  ret float %f
}

; Two masks that complement each other are an insertion too.
; $ code constant_masks -mtriple=amdgcn -mcpu=gfx1030
; > constant_masks:
; > 	v_bfi_b32	v0, 65280, v0, s0
define amdgpu_ps float @constant_masks(i32 %y, i32 inreg %z) {
  %a = and i32 %y, 65280
  %b = and i32 %z, -65281
  %r = or i32 %a, %b
  %f = bitcast i32 %r to float
  ret float %f
}

; The two halves of one value are not the same register, so this is no Ch.
; $ code halves_differ -mtriple=amdgcn -mcpu=gfx1030
; > halves_differ:
; > 	s_lshr_b64	s[0:1], s[0:1], 1
; > 	v_xor_b32_e32	v1, s1, v1
; > 	v_and_b32_e32	v0, v0, v1
; > 	v_xor_b32_e32	v0, s0, v0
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

; A scalar sum is folded into a vector sum, unless copies are respected.
; $ code scalar_sum_added -mtriple=amdgcn -mcpu=gfx1030
; > scalar_sum_added:
; > 	v_add3_u32	v0, s0, s1, v0
; $ code scalar_sum_added -mtriple=amdgcn -mcpu=gfx1030 -ignore-copies=false
; > scalar_sum_added:
; > 	s_add_i32	s0, s0, s1
; > 	v_add_nc_u32_e32	v0, s0, v0
define amdgpu_ps float @scalar_sum_added(i32 inreg %x, i32 inreg %y, i32 %z) {
  %a = add i32 %x, %y
  %r = add i32 %a, %z
  %f = bitcast i32 %r to float
  ret float %f
}

; The rule for a shifted sum has the flag, and its fragment for the sum clears it.
; $ code vector_sum_shifted -mtriple=amdgcn -mcpu=gfx1030
; > vector_sum_shifted:
; > 	v_add_lshl_u32	v0, s0, v0, v1
define amdgpu_ps float @vector_sum_shifted(i32 inreg %x, i32 %y, i32 %z) {
  %a = add i32 %x, %y
  %r = shl i32 %a, %z
  %f = bitcast i32 %r to float
  ret float %f
}

; So a scalar sum stays in the scalar unit.
; $ code scalar_sum_shifted -mtriple=amdgcn -mcpu=gfx1030
; > scalar_sum_shifted:
; > 	s_add_i32	s0, s0, s1
; > 	v_mov_b32_e32	v1, s0
; > 	v_lshlrev_b32_e32	v0, v0, v1
define amdgpu_ps float @scalar_sum_shifted(i32 inreg %x, i32 inreg %y, i32 %z) {
  %a = add i32 %x, %y
  %r = shl i32 %a, %z
  %f = bitcast i32 %r to float
  ret float %f
}
