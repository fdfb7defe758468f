// $ clang --target=aarch64-linux-gnu -O1 -fno-inline -S -emit-llvm $FILE -o own.ll && minillc -O3 -relocation-model=pic own.ll -o own.s && aarch64-linux-gnu-gcc -static own.s -o own && qemu-aarch64 own
// $ clang --target=thumbv7-linux-gnueabihf -O1 -fno-inline -S -emit-llvm $FILE -o own.arm.ll && minillc -O3 -filetype=obj own.arm.ll -o own.o && arm-linux-gnueabihf-gcc -static own.o -o own && qemu-arm own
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
