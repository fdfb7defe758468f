// $ compile_and_run -O2 "-O3 -filetype=asm"
// $ compile_and_run -O0 "-O0 -filetype=asm"
// $ clang --target=aarch64-linux-gnu -S -emit-llvm $FILE -o own.ll && ! minillc -filetype=obj own.ll 2>own && grep -q 'use -filetype=asm' own
// $ clang --target=aarch64-linux-gnu -O2 -S -emit-llvm $FILE -o own.ll && minillc -stop-after=regalloc own.ll -o own.mir && minillc own.mir -o own.s && machine aarch64 && run own.s
#ifdef __aarch64__
#define EITHER(wide, narrow) wide
#else
#define EITHER(wide, narrow) narrow
#endif
#define KEEP __attribute__((noinline))
int cell = 40;

KEEP static int add(int a, int b) {
  int sum;
  // The result is written before the last input is read. The first constant fits an instruction, and the second does not.
  __asm__(EITHER("add %w0, %w1, %w2; add %w0, %w0, %w3; add %w0, %w0, %w1", "add %0, %1, %2; add %0, %0, %3; add %0, %0, %1")
          : "=&r"(sum) : "r"(a), "rI"(5), "rI"(0x12345));
  __asm__(EITHER("add %w0, %w0, %w1", "add %0, %0, %1") : "+r"(sum) : "r"(b));
  return sum;
}

KEEP static long exchange(long *place, long value) {
  long old;
  __asm__ volatile("ldr %0, %1\n\tstr %2, %1" : "=&r"(old), "+m"(*place) : "r"(value));
  return old;
}

KEEP static long long wide(long long value) {
  __asm__(EITHER("add %0, %0, %0", "adds %Q0, %Q0, %Q0\n\tadc %R0, %R0, %R0") : "+r"(value) : : "cc");
  return value;
}

KEEP static double root(double x, float *twice) {
  __asm__(EITHER("fsqrt %d0, %d0; fadd %s1, %s1, %s1", "vsqrt.f64 %P0, %P0; vadd.f32 %1, %1, %1") : "+w"(x), EITHER("+w", "+t")(*twice));
  return x;
}

// The caller keeps a value in the register that this changes.
KEEP static void clobber(void) {
  __asm__ volatile(EITHER("mov x19, #0; mov x20, #0; movi v8.2d, #0", "mov r4, #0; mov r5, #0; vsub.f64 d8, d8, d8")
                   : : : EITHER("x19", "r4"), EITHER("x20", "r5"), EITHER("v8", "d8"));
}

KEEP static long own_id(void) {
  register long number __asm__(EITHER("x8", "r0")) = EITHER(172, 20), result __asm__(EITHER("x0", "r0"));
  __asm__ volatile(EITHER("svc #0", "mov ip, r7; mov r7, r0; svc #0; mov r7, ip") : "=r"(result) : "r"(number) : EITHER("memory", "ip"));
  return result;
}

static inline int count_down(int count) {
  __asm__("again%=: subs " EITHER("%w0, %w0", "%0, %0") ", #%c1\n\tbgt again%=" : "+r"(count) : "n"(3) : "cc");
  return count;
}

int getpid(void);

int main(int count, char **arguments) {
  long place = 3, kept = getpid();
  float twice = 1.25f;
  double real = count * 9.0;
  clobber();
  int loaded;
  __asm__(EITHER("ldr %w0, %1", "ldr %0, %1") : "=r"(loaded) : "m"(cell));
  return add(count, 100) != 107 + 0x12345 || exchange(&place, 9) != 3 || place != 9 || loaded != 40 ||
         wide(0x180000001) != 0x300000002 || root(real, &twice) != 3 || twice != 2.5f || own_id() != kept ||
         count_down(count + 9) != -2 || count_down(count + 8) != 0;
}
