define void @f(i32 %n) {
  %p = alloca i32, addrspace(5)
  store volatile i32 0, ptr addrspace(5) %p
  ret void
}

; $ for cpu in gfx1200 gfx906 gfx1030; do refused -mtriple=amdgcn-amd-amdhsa -mcpu=$cpu $FILE; done
; > 2: minillc: error: unsupported: the processor `gfx1200`
; > 1: refused.ll:1:1: error: unsupported: code for this processor or wave size; -mcpu can choose gfx900 or gfx1100, or for shaders gfx803 or gfx1030
; > 1: refused.ll:1:1: error: unsupported: a function for gfx1030 and this system; only shaders do without amdhsa and gfx900 or gfx1100
; $ refused -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+wavefrontsize64 $FILE
; > 1: refused.ll:1:1: error: unsupported: code for this processor or wave size; -mcpu can choose gfx900 or gfx1100, or for shaders gfx803 or gfx1030
; $ refused -mtriple=r600 $FILE
; > 2: minillc: error: unsupported: the architecture `r600`; -mtriple or -march can choose aarch64, arm, amdgcn
; $ sed 's/^  %p = alloca i32/&, i32 %n/' $FILE | refused -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
; > 1: <stdin>:2:3: error: unsupported: a dynamic `alloca` on a GPU
; $ sed 's/^define/& amdgpu_ps/' $FILE | refused -mtriple=amdgcn -mcpu=gfx803
; > 1: <stdin>:2:3: error: unsupported: memory or a call in a shader, or on this processor

; What needs more of the run-time system than a buffer.
; $ for source in 'kernel void k(image2d_t i) {}' 'kernel void k(int n) { printf("%d", n); }' \
;     '__attribute__((constructor)) void c(void) { *(volatile global int *)8 = 0; }'; do \
;     clang --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 -S -emit-llvm -x cl - -o - <<<$source \
;       | refused | sed 's/.*error: //'; \
;   done
; > unsupported: a kernel's argument of the kind `image2d_t`
; > unsupported: the metadata `!llvm.printf.fmts`
; > unsupported: constructors and destructors on a GPU
