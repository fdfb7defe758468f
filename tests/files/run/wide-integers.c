// $ compile_and_run "-O1 -w -Xclang -fexperimental-max-bitint-width=256" -O2
// What is computed at run time equals what clang folds.
typedef _BitInt(200) wide;
typedef unsigned _BitInt(200) uwide;
#define HIDDEN(type, value) (*(volatile type *)&(type){value})
#define CONVERTS(from, to, value) ((to)HIDDEN(from, value) == (to)(from)(value))
#define BOTH_WAYS(type, value) (CONVERTS(type, double, value) && CONVERTS(type, float, value) && CONVERTS(double, type, (double)(value)))
#define DIVIDES(type, a, b) (HIDDEN(type, a) / HIDDEN(type, b) == (type)(a) / (type)(b) && HIDDEN(type, a) % (type)(b) == (type)(a) % (type)(b))
#define BIT(number) ((uwide)1 << number)

int main(void) {
  // Halfway between two doubles, just above that, beyond any float, and small.
  if (!BOTH_WAYS(uwide, BIT(190) + BIT(137)) || !BOTH_WAYS(uwide, BIT(190) + BIT(137) + 1) || !BOTH_WAYS(uwide, BIT(199))) return 1;
  if (!BOTH_WAYS(wide, -(wide)(BIT(100) + BIT(76) + 1)) || !BOTH_WAYS(wide, -12345) || !BOTH_WAYS(wide, 0)) return 2;
  if (!CONVERTS(double, wide, -2.75) || !CONVERTS(double, uwide, 1e-300) || !CONVERTS(float, wide, 0x1.8p100f)) return 3;
  if (!DIVIDES(uwide, -1, BIT(199) + 5) || !DIVIDES(uwide, BIT(180) + 77, 1000003) || !DIVIDES(wide, -(wide)BIT(150) - 3, -7)) return 4;
  uwide turned = __builtin_elementwise_fshl(HIDDEN(uwide, 5), HIDDEN(uwide, -1), HIDDEN(uwide, BIT(170) + 9));
  int by = (BIT(170) + 9) % 200;
  return turned != ((uwide)5 << by | (uwide)-1 >> (200 - by));
}
