#include "prelude.h"

#define UNROLLED(i, count) _Pragma("unroll") for (u32 i = 0; i < count; i++)

// Keeps `count` values live around a loop.
#define CHURN(count, first) \
  u32 state[count], sum = 0; \
  UNROLLED(i, count) state[i] = in[first + i]; \
  _Pragma("nounroll") for (u32 round = 0; round < (n & 1) + 2; round++) \
    UNROLLED(i, count) state[i] += state[(i + 7) % count] >> 3; \
  UNROLLED(i, count) sum = sum * 3 + state[i];

K(many_vgprs) { CHURN(100, GID) out[GID] = sum; }

// More than a wave can have.
K(spilled_vgprs) { CHURN(270, GID) out[GID] = sum; }

K(spilled_sgprs) { CHURN(120, GROUP_ID(x)) out[GID] = sum + LID; }

NOINLINE u32 hungry(GLOBAL const u32 *in, u32 n, u32 first) { CHURN(60, first) return sum; }

K(live_across_call) {
  u32 kept[40], sum = 0;
  UNROLLED(i, 40) kept[i] = ((volatile GLOBAL const u32 *)in)[GID + i];
  if (kept[0] & 3) sum = hungry(in, n, GID);
  UNROLLED(i, 40) sum = (sum ^ kept[i]) * 5;
  out[GID] = sum;
}
