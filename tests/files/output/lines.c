// RUN: for m in aarch64 arm; do machine $m; for type in obj asm; do clang --target=$triple -O2 -g -fno-pic -S -emit-llvm %s -o - | minillc -filetype=$type -function-sections -o %t.$type; done; mv %t.obj %t.o; mv %t.asm %t.s; for own in %t.o %t.s; do run -no-pie $own >%t.addresses && llvm-dwarfdump-22 --verify --quiet program && $gnu-addr2line -fips -e program <%t.addresses | FileCheck %s && llvm-dwarfdump-22 --debug-frame --eh-frame program | grep -q "FDE.*pc=0*$($gnu-nm program | sed -n 's/^0*\(.*\) T main/\1/p')" || exit; done; done
// RUN: for m in aarch64 arm; do machine $m; for g in -g -g0; do clang --target=$triple -O2 $g -S -emit-llvm %s -o - | minillc -O3 -filetype=obj -o %t.o && llvm-objcopy-22 -O binary -j .text %t.o %t$g || exit; done; cmp %t-g %t-g0 || exit; done
// RUN: clang --target=aarch64-linux-gnu -O2 -g -S -emit-llvm %s -o %t.ll && minillc -stop-after=regalloc %t.ll -o %t.mir && minillc -filetype=obj %t.mir -o %t.o && llvm-dwarfdump-22 --debug-info %t.o | grep -q DW_TAG_inlined_subroutine
int printf(const char *, ...);

// Prints an address within the call of it.
__attribute__((noinline)) void here(void) { printf("%lx\n", ((long)__builtin_return_address(0) & ~1L) - 2); }

static inline void inner(void) {
  here();
}

static inline void outer(void) {
  inner();
  here();
}

int main(void) {
  // CHECK: main at lines.c:[[@LINE+1]]
  here();
  // CHECK-NEXT: inner at lines.c:10
  // CHECK-NEXT: (inlined by) outer at lines.c:14
  // CHECK-NEXT: (inlined by) main at lines.c:[[@LINE+3]]
  // CHECK-NEXT: outer at lines.c:15
  // CHECK-NEXT: (inlined by) main at lines.c:[[@LINE+1]]
  outer();
  // CHECK-NEXT: main at lines.c:[[@LINE+1]]
  here();
  return 0;
}
