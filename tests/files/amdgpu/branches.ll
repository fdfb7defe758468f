; RUN: minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 %s -o - | FileCheck %s

; CHECK-LABEL: uniform:
; CHECK-NOT:   exec
; CHECK:       s_cbranch_scc
; CHECK-NOT:   exec
; CHECK:       s_endpgm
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
; CHECK-LABEL: divergent:
; CHECK:       s_and_saveexec_b64 [[SAVED:s\[.*\]]], vcc
; CHECK:       v_mul_f32
; CHECK-NEXT:  v_add_f32
; CHECK:       s_mov_b64 exec, [[SAVED]]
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
