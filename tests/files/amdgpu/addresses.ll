; RUN: minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 %s -o - | FileCheck %s
; RUN: minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -ignore-copies=false %s -o - | FileCheck %s --check-prefix=OFF

; The rule for a store has no flag. Its fragment for the address has one, and finds the scalar sum behind a copy.
; CHECK-LABEL: scalar_base:
; CHECK-NOT:   s_add_u32
; CHECK:       global_store_dword v{{[0-9]+}}, v{{[0-9]+}}, s[{{.*}}] offset:12
; OFF-LABEL:   scalar_base:
; OFF:         s_add_u32
; OFF:         global_store_dword v{{[0-9]+}}, v{{[0-9]+}}, s[{{.*}}]{{$}}
define amdgpu_kernel void @scalar_base(ptr addrspace(1) %out) {
  %at = getelementptr i32, ptr addrspace(1) %out, i64 3
  store i32 7, ptr addrspace(1) %at
  ret void
}

; Both indices share one base, so the loads become one.
; CHECK-LABEL: neighbours:
; CHECK:       v_mad_u64_u32
; CHECK-NEXT:  global_load_dwordx2
; CHECK-NOT:   global_load
; CHECK:       s_setpc_b64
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
