// RUN: for m in aarch64 arm; do machine $m; for level in -O0 -O3; do clang --target=$triple $level -g -S -emit-llvm %s -o - | minillc $level -filetype=obj -o %t.o && $gnu-gcc -static %t.o -o program || exit; rm -f socket; timeout 60 $qemu -g socket program & timeout 60 sh -c 'until [ -S socket ]; do sleep 0.1; done'; gdb-multiarch -nx -batch -ex 'target remote socket' -ex 'break leaf' -ex continue -ex backtrace -ex kill program | FileCheck %s || exit; done; done
volatile int sink;

// CHECK: #0 {{.*}}leaf () at {{.*}}backtrace.c:[[@LINE+1]]
__attribute__((noinline)) void leaf(int *words) { sink = words[0]; }

// CHECK-NEXT: #1 {{.*}}inlined () at {{.*}}backtrace.c:[[@LINE+1]]
__attribute__((always_inline)) static inline void inlined(int *words) { leaf(words); }

// The frame is of a size that only the frame pointer tells, and is built only past the early return.
__attribute__((noinline)) int middle(int count) {
  if (count < 0) return 0;
  int words[count];
  words[0] = count;
  // CHECK-NEXT: #2 {{.*}}middle () at {{.*}}backtrace.c:[[@LINE+1]]
  inlined(words);
  return words[0] + sink;
}

int main(int count, char **words) {
  // CHECK-NEXT: #3 {{.*}}main () at {{.*}}backtrace.c:[[@LINE+1]]
  return middle(count + 9) != 20;
}
