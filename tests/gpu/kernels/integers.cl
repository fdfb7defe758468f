#include "prelude.h"

// A body runs on values that differ between lanes and, as a second kernel, on uniform ones, for the scalar unit.
#define BOTH(name) \
  K(name) { name##_body(out + GID * 16, in + GID * 16); } \
  K(name##_uniform) { \
    _Pragma("nounroll") for (u32 row = GROUP_ID(x) * 128, end = row + 24; row < end; row++) { \
      u32 result[16] = {0}; \
      name##_body(result, in + row * 16); \
      if (GID == row) _Pragma("unroll") for (int j = 0; j < 16; j++) out[row * 16 + j] = result[j]; \
    } \
  }

INLINE void narrow_body(u32 *o, GLOBAL const u32 *v) {
  u8 p = v[0], q = v[1] >> 8;
  i8 r = v[2] >> 16, s = v[3] >> 24;
  u16 t = v[4], u = v[5] >> 16;
  i16 w = v[6], x = v[7] >> 16;
  o[0] = (u8)(p * q + r), o[1] = p / (q | 1), o[2] = r % (s | 1), o[3] = (i8)(r >> (p & 7));
  o[4] = (u16)((u32)t * u - w), o[5] = t % (u | 1), o[6] = w / (x | 1), o[7] = (u16)(t << (u & 15));
  o[8] = w < x ? w : x, o[9] = t > u ? t : u, o[10] = (i16)(w >> (t & 15)), o[11] = r * w + s;
  o[12] = t + u > 0xffff ? 0xffff : t + u, o[13] = p > q ? p - q : 0, o[14] = __builtin_bswap16(t);
  o[15] = (w < 0 ? -w : w) + (r == s) + (t <= (u16)x);
}
BOTH(narrow)

INLINE void bit_tricks_body(u32 *o, GLOBAL const u32 *v) {
  u32 x = v[0], y = v[1], z = v[2], c = v[3] & 31;
  o[0] = __builtin_popcount(x) + y, o[1] = x ? __builtin_clz(x) : 32, o[2] = y ? __builtin_ctz(y) : -1;
  o[3] = __builtin_bitreverse32(x), o[4] = __builtin_bswap32(y), o[5] = __builtin_rotateleft32(x, c);
  o[6] = (x & y) | (~x & z), o[7] = x >> 5 & 0x7ff, o[8] = (i32)(y << 7) >> 19, o[9] = ((1u << c) - 1) << (z & 31);
  o[10] = ~(x ^ y) + (x | ~z), o[11] = (x & 0xffffff) * (y & 0xffffff) + z, o[12] = (u64)x * y >> 32;
  o[13] = (i64)(i32)x * (i32)z >> 32, o[14] = (i32)x < -99 ? -99 : (i32)x > 999 ? 999 : x;
  o[15] = (x >> c & 1 ? y : z) + ((x ^ y) + z) + (x < y ? (x < z ? x : z) : (y < z ? y : z));
}
BOTH(bit_tricks)

INLINE void wide_body(u32 *o, GLOBAL const u32 *v) {
  u64 x = join(v[0], v[1]), y = join(v[2], v[3]), c = v[4] & 63;
  u64 r[8] = {
      x * y - c, x << c | y >> (63 - c), (i64)x >> c, (i64)x > (i64)y ? x - y : x & ~y,
      __builtin_popcountl(x) + (y ? __builtin_clzl(y) << 8 : 0) + (x ? __builtin_ctzl(x) << 16 : 0),
      __builtin_bitreverse64(x) ^ __builtin_bswap64(y), (i64)(i32)v[5] * (i32)v[6] + x,
      (x + y < x) + (x == y) + ((i64)y < 0 ? -y : y),
  };
  _Pragma("unroll") for (int j = 0; j < 8; j++) o[2 * j] = r[j], o[2 * j + 1] = r[j] >> 32;
}
BOTH(wide)

INLINE void quotients_body(u32 *o, GLOBAL const u32 *v) {
  u64 x = join(v[0], v[1]), y = join(v[2], v[3]) >> (v[4] & 63);
  u32 p = v[5], q = v[6] >> (v[7] & 31);
  if (y == 0 || y == -1ul) y = 3;
  if (q == 0 || q == -1u) q = 5;
  u64 r[5] = {x / y, x % y, (i64)x / (i64)y, (i64)x % (i64)(y ^ y >> 1), x / 1000003};
  _Pragma("unroll") for (int j = 0; j < 5; j++) o[2 * j] = r[j], o[2 * j + 1] = r[j] >> 32;
  o[10] = p / q, o[11] = p % q, o[12] = (i32)p / (i32)q, o[13] = (i32)p % (i32)q, o[14] = p / 7, o[15] = (i32)p % 10;
}
BOTH(quotients)

K(vectors) {
  typedef VECTOR(u32, 4) words;
  typedef VECTOR(u16, 4) halves;
  typedef VECTOR(i16, 4) signed_halves;
  typedef VECTOR(u8, 8) bytes;
  typedef VECTOR(float, 4) floats;
  GLOBAL const words *v = (GLOBAL const words *)in + GID * 4;
  GLOBAL words *o = (GLOBAL words *)out + GID * 4;
  o[0] = v[0].wzyx * v[1] + (v[2] >> 3) + a;
  halves p = ((GLOBAL const halves *)v)[2], q = ((GLOBAL const halves *)v)[5];
  ((GLOBAL halves *)o)[2] = p * q + (p >> (u16)3) - q.yxwz;
  ((GLOBAL signed_halves *)o)[3] = __builtin_elementwise_max(*(signed_halves *)&p, *(signed_halves *)&q >> (i16)2);
  bytes r = ((GLOBAL const bytes *)v)[6], s = ((GLOBAL const bytes *)v)[7];
  ((GLOBAL bytes *)o)[4] = (r + s.s76543210) ^ r * s;
  o[2].z = v[1][a & 3], o[2].w = v[2][in[GID] & 3];
  floats f = __builtin_convertvector(v[3], floats);
  ((GLOBAL floats *)o)[3] = f * f.yzwx - 0.5f;
}
