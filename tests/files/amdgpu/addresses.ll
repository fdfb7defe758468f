; The rule for a store has no flag. Its fragment for the address has one, and finds the scalar sum behind a copy.
; $ code scalar_base -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
; > scalar_base:
; > 	s_load_dwordx2	s[0:1], s[4:5], 0
; > 	v_mov_b32_e32	v0, 0
; > 	v_mov_b32_e32	v1, 7
; > 	s_waitcnt	lgkmcnt(0)
; > 	global_store_dword	v0, v1, s[0:1] offset:12
; > 	s_endpgm
; $ code scalar_base -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -ignore-copies=false
; > scalar_base:
; > 	s_load_dwordx2	s[0:1], s[4:5], 0
; > 	s_waitcnt	lgkmcnt(0)
; > 	s_add_u32	s2, s0, 12
; > 	s_addc_u32	s3, s1, 0
; > 	v_mov_b32_e32	v0, 0
; > 	v_mov_b32_e32	v1, 7
; > 	global_store_dword	v0, v1, s[2:3]
; > 	s_endpgm
define amdgpu_kernel void @scalar_base(ptr addrspace(1) %out) {
  %at = getelementptr i32, ptr addrspace(1) %out, i64 3
  store i32 7, ptr addrspace(1) %at
  ret void
}

; Both indices share one base, so the loads become one.
; $ code neighbours -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
; > neighbours:
; > 	s_waitcnt	vmcnt(0) expcnt(0) lgkmcnt(0)
; > 	v_lshlrev_b32_e32	v2, 1, v2
; > 	v_mad_u64_u32	v[0:1], vcc, v2, 4, v[0:1]
; > 	global_load_dwordx2	v[0:1], v[0:1], off
; > 	s_waitcnt	vmcnt(0)
; > 	v_sub_u32_e32	v0, v0, v1
; > 	s_setpc_b64	s[30:31]
define i32 @neighbours(ptr addrspace(1) %in, i32 %i) {
  %even = shl i32 %i, 1
  %odd = or i32 %even, 1
  %first = zext i32 %even to i64
  %second = zext i32 %odd to i64
  %p = getelementptr i32, ptr addrspace(1) %in, i64 %first
  %q = getelementptr i32, ptr addrspace(1) %in, i64 %second
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %r = sub i32 %a, %b
  ret i32 %r
}
