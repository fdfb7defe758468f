// $ for m in aarch64 arm; do machine $m; [[ $m == arm ]] && triple+=" -mfpu=neon"; for own in CALLER CALLEE; do clang --target=$triple -O2 -D$own -S -emit-llvm $FILE -o - | minillc -filetype=obj -o own.o && clang --target=$triple -O2 -DONLY_OTHER -D$own -c $FILE -o own.peer.o && run own.o own.peer.o || exit; done; done
// Vectors of each size pass between our code and clang's, both ways. On ARM, clang follows the standard only with NEON.
#define SHAPES(X) X(char, 2) X(char, 3) X(char, 4) X(char, 8) X(short, 2) X(short, 3) X(short, 8) X(int, 1) X(int, 3) \
  X(int, 8) X(float, 1) X(float, 2) X(float, 3) X(double, 1) X(double, 2) X(double, 4)
#define DECLARE(lane, count) \
  typedef lane lane##count __attribute__((ext_vector_type(count))); \
  lane##count mix_##lane##count(int, lane##count, float, lane##count);
SHAPES(DECLARE)

#if defined CALLEE != defined ONLY_OTHER
#define DEFINE(lane, count) \
  lane##count mix_##lane##count(int i, lane##count a, float f, lane##count b) { return a * (lane)i + b - (lane)f; }
SHAPES(DEFINE)
#else
#define CHECK(lane, count) { \
  lane##count a, b; \
  for (int i = 0; i < count; i++) a[i] = i + 1, b[i] = 9 * i; \
  lane##count mixed = mix_##lane##count(3, a, 2, b); \
  for (int i = 0; i < count; i++) wrong |= mixed[i] != 12 * i + 1; \
}
int main(void) {
  int wrong = 0;
  SHAPES(CHECK)
  return wrong;
}
#endif
