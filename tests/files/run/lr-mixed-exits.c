// RUN: clang --target=aarch64-linux-gnu -O1 -fno-inline -S -emit-llvm %s -o %t.ll && minillc -O3 -relocation-model=pic %t.ll -o %t.s && aarch64-linux-gnu-gcc -static %t.s -o %t && qemu-aarch64 %t
// RUN: clang --target=thumbv7-linux-gnueabihf -O1 -fno-inline -S -emit-llvm %s -o %t.arm.ll && minillc -O3 -filetype=obj %t.arm.ll -o %t.o && arm-linux-gnueabihf-gcc -static %t.o -o %t && qemu-arm %t
// One function leaves three ways: with no frame, by popping into pc, and by a
// tail call that needs lr back. The link register is live on two of them.
volatile int seen;
int step(int x) { seen += x; return x + 1; }
int last(int x) { seen ^= x; return x * 2; }
int exits(int how, int x) {
  if (how == 0) return x;
  int y = step(x);
  if (how == 1) return y + x;
  return last(y + x);
}
int main(void) {
  volatile int z = 0;
  return exits(z, 5) != 5 || exits(z + 1, 5) != 11 || exits(z + 2, 5) != 22;
}
