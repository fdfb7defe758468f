#include "prelude.h"

KERNEL(8, 8, 1, matrix_multiply) {
  SHARED float left[8][8], right[8][9];
  u32 x = LOCAL_ID(x), y = LOCAL_ID(y), column = GROUP_ID(x) * 8 + x, row = GROUP_ID(y) * 8 + y;
  float sum = 0;
  for (u32 tile = 0; tile < 32; tile += 8) {
    left[y][x] = in[row * 32 + tile + x] >> 20, right[y][x] = (i32)in[1024 + (tile + y) * 32 + column] >> 22;
    BARRIER();
    for (u32 k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
    BARRIER();
  }
  out[row * 32 + column] = bits32(sum);
}

K(histogram) {
  SHARED u32 bins[32];
  if (LID < 32) bins[LID] = 0;
  BARRIER();
  for (u32 i = GID; i < 4 * n; i += 384) __atomic_fetch_add(&bins[in[i] % 32], 1, __ATOMIC_RELAXED);
  BARRIER();
  if (LID < 32) __atomic_fetch_add(&out[LID], bins[LID], __ATOMIC_RELAXED);
}

K(scan) {
  SHARED u64 sums[2][128];
  u32 side = 0;
  sums[0][LID] = in[GID];
  for (u32 step = 1; step < 128; step *= 2, side ^= 1) {
    BARRIER();
    sums[side ^ 1][LID] = sums[side][LID] + (LID >= step ? sums[side][LID - step] : 0);
  }
  ((GLOBAL u64 *)out)[GID] = sums[side][LID];
}

K(bitonic_sort) {
  SHARED i32 keys[128];
  keys[LID] = in[GID];
  for (u32 run = 2; run <= 128; run *= 2)
    for (u32 gap = run / 2; gap; gap /= 2) {
      BARRIER();
      u32 other = LID ^ gap;
      if (other < LID) continue;
      i32 mine = keys[LID], theirs = keys[other];
      if ((mine > theirs) == !(LID & run)) keys[LID] = theirs, keys[other] = mine;
    }
  BARRIER();
  out[GID] = keys[LID];
}

K(widths) {
  typedef VECTOR(u32, 4) words;
  SHARED i8 bytes[128];
  SHARED i16 halves[128];
  SHARED words quads[128];
  bytes[LID] = ((GLOBAL const u8 *)in)[GID + 1], halves[LID] = ((GLOBAL const u16 *)in)[GID * 3];
  quads[LID] = ((GLOBAL const words *)in)[GID];
  BARRIER();
  u32 other = 127 - LID;
  GLOBAL u32 *o = out + GID * 16;
  o[0] = bytes[other], o[1] = (u8)bytes[LID ^ 5], o[2] = halves[other], o[3] = (u16)halves[LID ^ 9];
  ((GLOBAL words *)o)[1] = quads[other];
  o[8] = ((GLOBAL const i8 *)in)[GID], o[9] = ((GLOBAL const i16 *)in)[GID];
  ((GLOBAL u8 *)o)[41] = in[GID] >> 16, ((GLOBAL u16 *)o)[23] = in[GID + 1] >> 16;
  o[12] = in[GID + 7], o[13] = in[GID + 8], o[14] = in[GID + 9];
}

// Work-items exchange values through global memory, within their group.
K(global_exchange) {
  out[GID] = in[GID] + a;
  BARRIER();
  out[512 + GID] = out[GID ^ 100];
}

K(private_arrays) {
  u32 words[37];
  i8 bytes[50] = {0};
  u16 halves[70];
  for (u32 i = 0; i < 37; i++) {
    u32 key = in[GID + i], j = i;
    for (; j && i < 9 && words[j - 1] > key; j--) words[j] = words[j - 1];
    words[j] = key, bytes[key % 50] -= 50;
  }
  for (u32 i = 0; i < 70; i++) halves[i] = i * GID;
  out[GID * 3] = words[in[GID] % 37] + words[a % 9], out[GID * 3 + 1] = bytes[in[GID + 2] % 50];
  out[GID * 3 + 2] = halves[in[GID] % 70];
}

K(small_array) {
  u32 words[6] = {a, n, GID, in[GID], 5, 6};
  words[a % 6] += 9, words[in[GID + 1] % 6] ^= 0x55;
  out[GID] = words[n % 6] + 3 * words[in[GID + 2] % 6];
}

// What is shared commutes, and what is returned comes from a cell of the work-item's own: no result depends on order.
#define ATOMICS(T, S, space, shared, own, x) ({ \
  __atomic_fetch_add(shared, x, __ATOMIC_RELAXED), __atomic_fetch_sub(shared + 1, x, __ATOMIC_RELAXED); \
  __atomic_fetch_or(shared + 2, x & x >> 9 & 0x1111, __ATOMIC_RELAXED), __atomic_fetch_xor(shared + 3, x, __ATOMIC_RELEASE); \
  __atomic_fetch_max(shared + 4, x >> 1, __ATOMIC_RELAXED), __atomic_fetch_min((space S *)shared + 5, (S)x >> 1, __ATOMIC_RELAXED); \
  T sum = __atomic_exchange_n(own, x, __ATOMIC_RELAXED), expected = x & ~(T)1; \
  sum += __atomic_compare_exchange_n(own, &expected, x * 3, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED); \
  sum += __atomic_fetch_and(own, ~(T)0xf0, __ATOMIC_ACQUIRE) + expected; \
  sum ^= __atomic_fetch_min(own, x >> 1, __ATOMIC_RELAXED); \
  sum += __atomic_fetch_max((space S *)own, (S)~x, __ATOMIC_RELAXED); \
  sum + __atomic_fetch_add(own, 7, __ATOMIC_RELAXED); \
})

K(global_atomics) {
  GLOBAL u64 *wide = (GLOBAL u64 *)out + 1024;
  u32 x = in[GID];
  u64 y = join(x, in[GID + n]);
  out[1024 + GID] = ATOMICS(u32, i32, GLOBAL, out + x % 4 * 8, out + 64 + GID, x);
  wide[1024 + GID] = ATOMICS(u64, i64, GLOBAL, wide, wide + 64 + GID, y);
}

// Here a pointer may be to any memory.
NOINLINE u32 generic_atomics(u32 *shared, u32 *own, u32 x) { return ATOMICS(u32, i32, , shared, own, x); }
NOINLINE u64 wide_atomics(u64 *shared, u64 *own, u64 x) { return ATOMICS(u64, i64, , shared, own, x); }

K(wide_flat_atomics) {
  GLOBAL u64 *wide = (GLOBAL u64 *)out + 1024;
  u64 x = join(in[GID], in[GID + n]), own[7] = {1, 2, 3, 4, 5, 6, x};
  wide[1024 + GID] = wide_atomics(wide, wide + 64 + GID, x) + wide_atomics(own, own + 6, ~x) + own[a % 7];
}

K(flat_atomics) {
  SHARED u32 cells[256];
  u32 x = in[GID];
  cells[LID] = cells[LID + 128] = 0;
  BARRIER();
  out[1024 + GID] = generic_atomics(out + x % 4 * 8, out + 64 + GID, x) + generic_atomics(cells, cells + 128 + LID, x);
}

K(local_atomics) {
  SHARED u32 cells[256];
  SHARED u64 wide[256];
  u32 x = in[GID];
  u64 y = join(x, in[GID + n]);
  cells[LID] = cells[LID + 128] = wide[LID] = wide[LID + 128] = 0;
  BARRIER();
  out[GID * 8] = ATOMICS(u32, i32, LOCAL, cells + x % 4 * 8, cells + 128 + LID, x);
  ((GLOBAL u64 *)out)[GID * 4 + 1] = ATOMICS(u64, i64, LOCAL, wide, wide + 128 + LID, y);
  BARRIER();
  out[GID * 8 + 1] = cells[LID], ((GLOBAL u64 *)out)[GID * 4 + 2] = wide[LID];
}
