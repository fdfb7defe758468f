/* Uses the parts of C that need something of their own from a back end, and prints what each gives. */
#include <complex.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
static volatile int one = 1;

/* Data: addresses within initializers, sections, aliases, weak and common symbols, constructors. */
struct node { const char *name; struct node *next; short weights[3]; double scale; };
static struct node second = {"second", 0, {1, -2, 3}, 0.5}, first = {"first" + 1, &second, {4}, -1e100};
__attribute__((section(".data.own"))) int placed = 41;
__attribute__((aligned(256))) static char aligned[3] = "ab";
__attribute__((common)) int tentative;
extern int renamed __attribute__((alias("placed")));
__attribute__((weak)) extern int absent(void);
__attribute__((weak)) int replaceable(void) { return 7; }
static int started;
__attribute__((constructor(200))) static void late(void) { started = started * 10 + one * 2; }
__attribute__((constructor(101))) static void early(void) { started = started * 10 + one; }
__attribute__((destructor)) static void last(void) { puts("destructor"); }

OPAQUE static double sum(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    double total = 0;
    for (; *kinds; kinds++)
        total = total * 2 + (*kinds == 'i' ? va_arg(copy, int) : *kinds == 'd' ? va_arg(copy, double) : va_arg(copy, long double));
    va_end(copy);
    va_end(list);
    return total;
}

OPAQUE static int classify(int n) {
    switch (n) {
    case -5: return 11; case 0: return one + 3; case 1: case 2: case 3: return one * 9;
    case 4: return n * one; case 5: return one << 4; case 7: return -one; case 8: return one + 70;
    case 9: return one ^ 5; case 10: return one | 12; case 12: return one - 40;
    case 100: case 103: case 107: case 120: case 131: return one + 1000;
    case 1 << 20: return one + 5; case INT32_MIN: return one + 6; case INT32_MAX: return one + 8;
    default: return 0;
    }
}

OPAQUE static int interpret(const unsigned char *code) {
    static void *const steps[] = {&&add, &&twice, &&stop};
    static const int distances[] = {&&add - &&add, &&twice - &&add, &&stop - &&add};
    int value = 0;
    goto *steps[*code++];
add: value += 3; if (value > 20) goto twice; goto *steps[*code++];
twice: value *= 2; goto *(&&add + distances[*code++]);
stop: return value;
}

OPAQUE static long touch(volatile char *bytes, long count) {
    long total = 0;
    for (long i = 0; i < count; i++) total += bytes[i] = (char)(i * 7);
    return total;
}

OPAQUE static long stack_objects(int n) {
    _Alignas(128) char over[40];
    long total = (uintptr_t)over % 128 + touch(over, 40);
    for (int round = 1; round < 4; round++) {
        char varying[n * round];
        total += touch(varying, n * round) + (long)sum("iiiiiiiiii", 1, 2, 3, 4, 5, 6, 7, 8, 9, round) + varying[1];
    }
    return total;
}

static jmp_buf place;
OPAQUE static void leave(int code) { longjmp(place, code); }
OPAQUE static int jumps(int kept) {
    if (setjmp(place)) return kept * 3;
    leave(one);
    return 0;
}

OPAQUE static int is_odd(unsigned n);
OPAQUE static int is_even(unsigned n) { if (!n) return 1; __attribute__((musttail)) return is_odd(n - 1); }
OPAQUE static int is_odd(unsigned n) { if (!n) return 0; __attribute__((musttail)) return is_even(n - 1); }

struct __attribute__((packed)) fields { unsigned a : 3; int b : 21; unsigned long long c : 47; int d : 30; };
OPAQUE static void shuffle(struct fields *f) { f->b = -f->d; f->c += f->a; f->d = f->c >> 9; f->a++; }

struct big { long values[9]; };
OPAQUE static struct big doubled(struct big b) { for (int i = 0; i < 9; i++) b.values[i] *= 2; return b; }

OPAQUE static void rotate(long *v, int rounds) {
    long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6];
    while (rounds--) { long t = a; a = b; b = c; c = t; t = d; d = e; e = t; t = f; f = g + a; g = t; if (rounds == 77) puts("rare"); }
    v[0] = a, v[1] = b, v[2] = c, v[3] = d, v[4] = e, v[5] = f, v[6] = g;
}

static _Thread_local volatile int signals;
static sigjmp_buf trapped;
static void on_trap(int number) { signals = signals * 100 + number, siglongjmp(trapped, 1); }

OPAQUE static int traps(void) {
    signal(SIGILL, on_trap), signal(SIGTRAP, on_trap);
    if (!sigsetjmp(trapped, 1)) __builtin_trap();
    if (!sigsetjmp(trapped, 1)) __builtin_debugtrap();
    return signals;
}

int main(void) {
    printf("%f\n", fma(-sqrt(2.0 * one), 3.0 * one, one));
#ifdef __aarch64__
    volatile _Float16 half = 0.1 * one;
    printf("%f\n", (double)half);
#endif
    printf("%d %d %u\n", traps(), -1000 * one / (one + 6), -1000u * one / (one + 6u));
    printf("%s %s %d %g %d %d\n", first.name, first.next->name, first.next->weights[one], first.scale, renamed, started);
    printf("%d %d %d %d\n", (int)((uintptr_t)aligned % 256), tentative, absent ? 1 : 0, replaceable());
    printf("%f\n", sum("idldididididididiiil", 1, 2.0, 3.0L, 4.0, 5, 6.0, 7, 8.0, 9, 1.0, 2, 3.0, 4, 5.0, 6, 7.0, 8, 9, 1, 2.5L));
    for (int n = -7; n < 135; n++) printf("%d ", classify(n));
    printf("%d %d %d\n", classify(one << 20), classify(INT32_MIN), classify(INT32_MAX));
    printf("%d %ld %d %d\n", interpret((unsigned char[]){0, 1, 0, 1, 0, 0, 1, 2}), stack_objects(one + 20), jumps(one + 13), is_even(3000001));

    struct fields fields = {5, -77777, 0x7edcba987654, 123456789};
    shuffle(&fields), shuffle(&fields);
    printf("%u %d %llx %d\n", fields.a, fields.b, (unsigned long long)fields.c, fields.d);
    struct big big = {{one, 2, 3, 4, 5, 6, 7, 8, 9}}, twice = doubled(big);
    rotate(twice.values, 100 + one);
    for (int i = 0; i < 9; i++) printf("%ld/%ld ", big.values[i], twice.values[i]);

#ifdef __SIZEOF_INT128__
    unsigned __int128 wide = ((unsigned __int128)0x123456789abcdefULL << 60) * one + 12345;
#else
    unsigned long long wide = 0x123456789abcdefULL * one + 12345;
#endif
    long double precise = (long double)wide / (3 * one);
    double complex z = (1.5 + 2.0 * I * one) * (0.5 - 3.0 * I);
    printf("%llx %Lf %f %f\n", (unsigned long long)(wide / (1000003 * one) % (wide >> (4 * sizeof wide + 6))), -fabsl(precise), creal(z), cimag(z));
    printf("%d %d %d %f\n", isnan(sqrt(-one)), isinf(1e308 * (one + 9)), isnormal(1e-310 * one), copysign(fmod(7.5, one + 1), -one));

    char text[40];
    memset(text, 'a' + one, 31), memset(text + 31, 0, 9), memcpy(text + 3, first.next->name, 6), memmove(text + 1, text, 23);
    __atomic_store_n(&tentative, 5, __ATOMIC_RELEASE);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    printf("%s %d\n", text, __atomic_load_n(&tentative, __ATOMIC_ACQUIRE));
    return 0;
}
