; A branch that all lanes take alike leaves `exec` alone.
; $ code uniform -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
; > uniform:
; > 	s_load_dwordx2	s[2:3], s[4:5], 0
; > 	s_load_dword	s0, s[4:5], 8
; > 	s_waitcnt	lgkmcnt(0)
; > 	s_cmp_eq_u32	s0, 5
; > 	s_cbranch_scc0	.LBB0_2
; > .LBB0_1:
; > 	v_mov_b32_e32	v0, s0
; > 	v_mov_b32_e32	v1, 0
; > 	global_store_dword	v1, v0, s[2:3]
; > .LBB0_2:
; > 	s_endpgm
define amdgpu_kernel void @uniform(ptr addrspace(1) %out, i32 %n) {
  %c = icmp eq i32 %n, 5
  br i1 %c, label %then, label %end
then:
  store i32 %n, ptr addrspace(1) %out
  br label %end
end:
  ret void
}

; A product and a sum stay two instructions: `v_mad_f32` would flush denormals.
; $ code divergent -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
; > divergent:
; > 	s_waitcnt	vmcnt(0) expcnt(0) lgkmcnt(0)
; > 	v_cmp_eq_u32_e32	vcc, 5, v2
; > 	s_and_saveexec_b64	s[0:1], vcc
; > 	s_cbranch_execz	.LBB1_3
; > .LBB1_1:
; > 	v_mul_f32_e32	v2, v3, v3
; > 	v_add_f32_e32	v2, v2, v3
; > 	global_store_dword	v[0:1], v2, off
; > .LBB1_3:
; > 	s_mov_b64	exec, s[0:1]
; > .LBB1_2:
; > 	s_waitcnt	vmcnt(0)
; > 	s_setpc_b64	s[30:31]
define void @divergent(ptr addrspace(1) %out, i32 %n, float %x) {
  %c = icmp eq i32 %n, 5
  br i1 %c, label %then, label %end
then:
  %square = fmul float %x, %x
  %sum = fadd float %square, %x
  store float %sum, ptr addrspace(1) %out
  br label %end
end:
  ret void
}
