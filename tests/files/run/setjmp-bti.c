// $ clang --target=aarch64-linux-gnu -O1 -fno-inline -mbranch-protection=standard -S -emit-llvm $FILE -o own.ll && minillc -O3 -relocation-model=pic own.ll -o own.s && llvm-mc-22 -triple=aarch64-linux-gnu -filetype=obj own.s -o own.o && aarch64-linux-gnu-gcc -static own.o -o own && qemu-aarch64 own
// Values held across a returns-twice call, and the call's own argument, must
// survive the late copy propagation. Exit status 0 means correct.
int _setjmp(void *) __attribute__((returns_twice));
void _longjmp(void *, int) __attribute__((noreturn));
static long buf[2][64];
long pick(long keep, long *where, long jump) {
  if (_setjmp(where)) return keep * 3;
  if (jump) _longjmp(where, 1);
  return keep + 1;
}
int main(void) {
  volatile long k = 41;
  return pick(k, buf[0], 0) != 42 || pick(k, buf[1], 1) != 123;
}
