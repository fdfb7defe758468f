// $ compile_and_run "-O0 -fno-math-errno" -O0
// $ compile_and_run "-O2 -fno-math-errno" -O2
// Empty assembly, halves, math with two results, the built-in long jump, and a call that can never be reached.
#include <math.h>
#define HIDDEN(value) ({ __auto_type own = value; __asm__("" : "+r"(own)); own; })
void never_defined(void);

static int skips(int way) {
  switch (way) {
  case 0:
    if (0) {
      never_defined();
    case 1:
      return 5;
    }
  }
  return 6;
}

#ifdef __arm__
static void *buffer[5];
__attribute__((noinline)) static void leave(void) {
  int a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
  __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
  __builtin_longjmp(buffer, 1);
}
__attribute__((noinline)) static int jumps(int kept) {
  int twice = HIDDEN(kept * 2), next = HIDDEN(kept + 1);
  double half = (double)HIDDEN(kept) / 2;
  __asm__ volatile("" : "+w"(half));
  if (__builtin_setjmp(buffer)) return twice - next + 1 + (half != 38.5);
  leave();
  return 0;
}
#else
#define jumps(kept) kept
#endif

int main(void) {
  volatile _Float16 third = (_Float16)HIDDEN(1.0) / 3;
  double whole, angle = HIDDEN(0.5), fraction = modf(HIDDEN(2.25), &whole);
  int exponent, kept = HIDDEN(77);
  __asm__ volatile("" : "+m"(exponent), "+g"(kept) : "g"(3) : "memory");
  return third != 0x1.554p-2 || fraction != 0.25 || whole != 2 || __builtin_frexpf(HIDDEN(12.0f), &exponent) != 0.75f ||
         exponent != 4 || fabs(sin(angle) / cos(angle) - tan(angle)) > 1e-15 || HIDDEN(-5LL) != -5 ||
         skips(HIDDEN(1)) != 5 || jumps(kept) != 77 || kept != 77;
}
