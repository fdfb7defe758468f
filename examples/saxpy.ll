; A GPU kernel: y[i] += a * x[i], with one lane for each i. Compile it, link a code object, and read that back:
;
; $ minillc -mcpu=gfx900 -filetype=obj examples/saxpy.ll -o saxpy.o && ld.lld-22 -shared saxpy.o -o saxpy.hsaco
; $ llvm-objdump-22 -d saxpy.hsaco | grep -o '^\s[a-z][^/]*[^ /]'
; > 	s_load_dwordx4 s[0:3], s[4:5], 0x0
; > 	s_nop 0
; > 	s_load_dword s4, s[4:5], 0x10
; > 	s_waitcnt lgkmcnt(0)
; > 	v_mad_i64_i32 v[1:2], vcc, v0, 4, s[2:3]
; > 	v_mad_i64_i32 v[3:4], vcc, v0, 4, s[0:1]
; > 	global_load_dword v0, v[1:2], off
; > 	s_nop 0
; > 	global_load_dword v1, v[3:4], off
; > 	s_waitcnt vmcnt(1)
; > 	v_mul_f32_e32 v0, s4, v0
; > 	s_waitcnt vmcnt(0)
; > 	v_add_f32_e32 v0, v1, v0
; > 	global_store_dword v[3:4], v0, off
; > 	s_endpgm

target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @saxpy(ptr addrspace(1) %y, ptr addrspace(1) %x, float %a) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %x, i32 %i
  %to = getelementptr float, ptr addrspace(1) %y, i32 %i
  %xi = load float, ptr addrspace(1) %from
  %yi = load float, ptr addrspace(1) %to
  %product = fmul float %a, %xi
  %sum = fadd float %yi, %product
  store float %sum, ptr addrspace(1) %to
  ret void
}
