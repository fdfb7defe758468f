#include "prelude.h"

NOINLINE u32 scramble(u32 x, u32 rounds) {
  for (; rounds; rounds--) x = (x ^ x >> 15) * 0x2c1b3c6d;
  return x;
}

NOINLINE u64 nested(u64 x, float scale, i8 bias) {
  u32 first = scramble(x, 2);
  return first & 1 ? x + scramble(x >> 32, first & 3) : (u64)(first * scale) + bias;
}

K(divergent_calls) {
  u32 x = in[GID], kept = x * a;
  if (x & 1) x = scramble(x, x >> 30);
  else for (u32 i = 0; i < (kept >> 8 & 3); i++) x += nested(join(x, kept), 0.25f, x) >> 7;
  out[GID] = x + kept;
}

#define EIGHT(f, p) f(p, 0) f(p, 1) f(p, 2) f(p, 3) f(p, 4) f(p, 5) f(p, 6) f(p, 7)
#define FORTY(f) EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4) EIGHT(f, 5)
#define PARAMETER(p, i) , u32 x##p##i
#define ARGUMENT(p, i) , in[GID + p##i]
#define FOLD(p, i) sum = sum * 31 + x##p##i;

// More arguments than there are registers for them.
NOINLINE u64 many(u64 sum FORTY(PARAMETER), i16 last) { FORTY(FOLD) return sum + last; }

K(many_arguments) { ((GLOBAL u64 *)out)[GID] = many(a FORTY(ARGUMENT), GID * 999); }

typedef struct { u32 low; float middle; u8 high; } Small;
typedef struct { u32 words[21]; u64 total; } Large;

NOINLINE Small turn(Small s) { return (Small){s.high, s.low, s.middle}; }

NOINLINE Large accumulate(Large l, u32 at) {
  l.words[at % 21] += 1;
  for (u32 i = 0; i < 21; i++) l.total += (u64)l.words[i] << i;
  return l;
}

K(structs) {
  Small s = turn((Small){in[GID], in[GID + 1] & 127, a});
  Large before = {.total = a};
  for (u32 i = 0; i < 21; i++) before.words[i] = in[GID + i];
  Large after = accumulate(before, s.high);
  out[GID * 4] = s.low + s.high, out[GID * 4 + 1] = bits32(s.middle), out[GID * 4 + 2] = after.total >> 9;
  out[GID * 4 + 3] = after.words[GID % 21] - before.words[GID % 21];
}

NOINLINE u32 bump(u32 *anywhere, u32 by) { return *anywhere += by; }

K(generic_pointers) {
  SHARED u32 cells[128];
  u32 own[2] = {a, n}, x = in[GID];
  cells[LID] = x;
  u32 *targets[3] = {&own[x >> 31], &cells[LID], &out[GID]};
  u32 bumped = bump(targets[x % 3], GID);
  out[GID + 512] = bumped + own[0] * 3 + own[1] * 5 + cells[LID] * 7;
}

// The ids and the hidden arguments have to reach a callee.
NOINLINE u32 position(void) {
  u32 local_id = (LOCAL_ID(z) * GROUP_SIZE(y) + LOCAL_ID(y)) * GROUP_SIZE(x) + LOCAL_ID(x);
  u32 group = (GROUP_ID(z) * 2 + GROUP_ID(y)) * (GRID_SIZE(x) / GROUP_SIZE(x)) + GROUP_ID(x);
  return group * GROUP_SIZE(x) * GROUP_SIZE(y) * GROUP_SIZE(z) + local_id;
}

KERNEL(5, 3, 5, ids_in_callee) { out[position()] = LOCAL_ID(x) + 10 * LOCAL_ID(y) + 100 * LOCAL_ID(z) + 1000; }
