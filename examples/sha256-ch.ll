; SHA-256's Ch(x, y, z) = z ^ (x & (y ^ z)). Here y and z are scalar, so their xor is too, and it reaches the vector
; `and` through a copy. A rule that does not look through copies misses the pattern:
;
; $ minillc -mcpu=gfx1100 -ignore-copies=false examples/sha256-ch.ll -o - | grep '^\s[sv]_'
; > 	s_xor_b32	s0, s0, s1
; > 	v_and_b32_e32	v0, s0, v0
; > 	v_xor_b32_e32	v0, s1, v0
;
; One that does needs a single instruction:
;
; $ minillc -mcpu=gfx1100 examples/sha256-ch.ll -o - | grep '^\s[sv]_'
; > 	v_bfi_b32	v0, v0, s0, s1

target triple = "amdgcn"

define amdgpu_ps float @ch(i32 %x, i32 inreg %y, i32 inreg %z) {
  %differ = xor i32 %y, %z
  %chosen = and i32 %x, %differ
  %ch = xor i32 %z, %chosen
  %result = bitcast i32 %ch to float
  ret float %result
}
