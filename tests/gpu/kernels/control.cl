#include "prelude.h"

K(early_exits) {
  if (GID >= n) return;
  u32 x = in[GID], sum = 0;
  for (u32 i = 0; i < (x & 7) + 1; i++) {
    if ((x >> i & 3) == 1) continue;
    for (u32 j = 0; j < 6; j++) {
      u32 y = in[(x + i * 6 + j) % n];
      if (y % 29 == 3) { out[GID] = ~sum; return; }
      if (y % 11 == 2) goto next;
      if (y % 7 == 1) break;
      sum = sum * 3 + y;
    }
    sum ^= i;
  next:;
  }
  out[GID] = sum;
}

// The counter and the flag are uniform inside the loop, and differ between lanes after it.
K(leaving_loops) {
  u32 count = 0, seed = a;
  _Bool odd;
  _Pragma("nounroll") do {
    seed = seed * 1664525 + 1013904223;
    odd = seed >> 20 & 1;
  } while (++count < 20 && (in[GID + count] ^ seed) % 5);
  out[GID * 3] = count, out[GID * 3 + 1] = in[seed % n];
  if (odd) out[GID * 3 + 2] = seed;
}

K(switches) {
  u32 x = in[GID];
  for (u32 i = 0; i < 5; i++) {
    switch (in[GID + i * n] % 11) {
    case 0: x += a; break;
    case 1: x ^= x >> 3; // falls through
    case 2: x *= 5; break;
    case 5: continue;
    case 7: case 8: out[GID + n] += x; break;
    default: x = ~x + i;
    }
    switch (in[i] % 5) {
    case 0: x -= 77; break;
    case 1: x = x << 1 | 1; break;
    case 3: out[GID + 2 * n] ^= x; break;
    }
  }
  out[GID] = x;
}

K(euclid) {
  u32 x = in[GID] >> 12, y = in[GID + n] >> 14;
  if (GROUP_ID(x) & 1) while (y) { u32 rest = x % y; x = y, y = rest; }
  else if (x && y) for (x >>= __builtin_ctz(x); y; y -= x) {
    y >>= __builtin_ctz(y);
    if (x > y) { u32 larger = x; x = y, y = larger; }
  }
  out[GID] = x;
}

TABLE u16 PRIMES[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97};
TABLE i8 SLOPES[] = {-3, 9, -27, 81, 0, -128, 127, 1};
TABLE struct { u64 key; float weight; } ENTRIES[] = {{1ul << 40, 0.5f}, {77, -3.0f}, {-5ul, 1e9f}};

K(tables) {
  u32 x = in[GID], low = 0, high = 25;
  while (low < high) {
    u32 middle = (low + high) / 2;
    if (PRIMES[middle] < x % 100) low = middle + 1; else high = middle;
  }
  out[GID * 4] = low + PRIMES[a % 25], out[GID * 4 + 1] = SLOPES[x & 7] * SLOPES[a & 7];
  out[GID * 4 + 2] = ENTRIES[x % 3].key >> 20, out[GID * 4 + 3] = bits32(ENTRIES[a % 3].weight);
}

KERNEL(8, 4, 3, three_dimensions) {
  u32 x = GROUP_ID(x) * 8 + LOCAL_ID(x), y = GROUP_ID(y) * 4 + LOCAL_ID(y), z = GROUP_ID(z) * 3 + LOCAL_ID(z);
  GLOBAL u32 *o = out + ((z * GRID_SIZE(y) + y) * GRID_SIZE(x) + x) * 2;
  o[0] = x | y << 8 | z << 16, o[1] = GRID_SIZE(z) + in[x + y * z];
}
