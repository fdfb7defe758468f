// $ compile_and_run "-O2 -fno-pic" -O2 "-no-pie -pthread"
// $ compile_and_run "-O0 -fPIE" -O0 -pthread
// $ compile_and_run "-O2 -fPIC" -O3 -pthread
// $ compile_and_run "-O2 -fPIC -ftls-model=initial-exec" "-O2 -data-sections" -pthread
// $ for m in aarch64 arm; do machine $m; clang --target=$triple -O2 -fPIC -S -emit-llvm $FILE -o - | minillc -filetype=obj -o own.o && $gnu-gcc -shared own.o -o libown.so && run -L. -lown -Wl,-rpath,. || exit; done
// Each thread has its own variables, and atomic changes of each size lose nothing.
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 5000 };
_Thread_local int own = 7;
static _Thread_local char far[8192];
static _Thread_local _Alignas(64) long long aligned = -1;

static _Atomic unsigned char byte;
static _Atomic short half;
static _Atomic int word, greatest, bits;
static _Atomic long long twice;
static _Atomic float real;
static const _Atomic long long fixed;
#ifdef __aarch64__
static _Atomic __int128 widest;
#else
static _Atomic long long widest;
#endif
static atomic_flag lock = ATOMIC_FLAG_INIT;
static int guarded;

static void *work(void *argument) {
  int number = (int)(long)argument, wrong = own != 7 || far[8000] || aligned != -1 || (long)&aligned % 64;
  for (int round = 0; round < ROUNDS; round++) {
    own += number, far[8000 + round % 2]++;
    byte++, half -= 3, word += round, twice += 0x100000001, real += 1, widest += 5;
    __atomic_fetch_max((int *)&greatest, round * number, __ATOMIC_RELAXED);
    bits ^= 1 << number;
    long long seen = twice;
    wrong |= (int)seen != (int)(seen >> 32) || *(const volatile _Atomic long long *)&fixed;
    while (atomic_flag_test_and_set(&lock)) sched_yield();
    guarded++;
    atomic_flag_clear(&lock);
  }
  bits |= 256 << number;
  return (void *)(long)(wrong || own != 7 + number * ROUNDS || far[8001] != (char)(ROUNDS / 2));
}

int main(void) {
  pthread_t threads[THREADS];
  for (long number = 0; number < THREADS; number++) pthread_create(&threads[number], 0, work, (void *)number);
  for (int number = 0; number < THREADS; number++) {
    void *wrong;
    if (pthread_join(threads[number], &wrong) || wrong) return 1;
  }
  int all = THREADS * ROUNDS;
  short expected = -3 * all, other = 1;
  if (atomic_compare_exchange_strong(&half, &other, 5) || other != expected) return 2;
  if (!atomic_compare_exchange_strong(&half, &other, -5) || atomic_exchange(&half, 0) != -5) return 3;
  if (atomic_fetch_and(&bits, 0x300) != 0xf00 || bits != 0x300) return 4;
  if (widest != 5 * all || (widest = -2, widest) != -2) return 5;
  return own != 7 || byte != (unsigned char)all || word != all * (ROUNDS - 1) / 2 || twice != all * 0x100000001 ||
         real != all || greatest != (THREADS - 1) * (ROUNDS - 1) || guarded != all;
}
