; RUN: ! minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1200 %s -o - 2>%t && grep -q 'the processor .gfx1200' %t
; RUN: ! minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx906 %s -o - 2>%t && grep -q 'gfx900 or gfx1100' %t
; RUN: ! minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 %s -o - 2>%t && grep -q 'a function for gfx1030' %t
; RUN: ! minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+wavefrontsize64 %s -o - 2>%t && grep -q 'wave size' %t
; RUN: ! minillc -mtriple=r600 %s -o - 2>%t && grep -q 'r600' %t
; RUN: ! sed 's/^  %p = alloca i32/&, i32 %n/' %s | minillc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 2>%t && grep -q ':9:.*dynamic .alloca' %t
; RUN: ! sed 's/^define/& amdgpu_ps/' %s | minillc -mtriple=amdgcn -mcpu=gfx803 2>%t && grep -q 'memory or a call in a shader' %t
define void @f(i32 %n) {
  %p = alloca i32, addrspace(5)
  store volatile i32 0, ptr addrspace(5) %p
  ret void
}
