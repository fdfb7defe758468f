// Patterns that have a selection rule of their own, and that the other kernels do not happen to contain.
#include "prelude.h"

#ifdef HOST
#define FIELD(x, bits) ((i32)((u32)(x) << (32 - bits)) >> (32 - bits))
#else
#define FIELD(x, bits) ((i32)(_BitInt(bits))(x))
#endif

K(vector_idioms) {
  GLOBAL u32 *o = out + GID * 16;
  u32 x = in[GID], y = in[GID + 1], z = in[GID + 2], w = in[GID + 3];
  o[0] = (x & z) | (y & (x | z));
  o[1] = (x & w) ^ (y & (x ^ w));
  o[2] = FIELD(x >> 3, 11), o[3] = (i8)(y >> 5);
  o[4] = ((GLOBAL const u8 *)in)[(u64)(x & 31) * (u64)(in[GID + 4] % 29)];
  u32 unset;
  volatile u32 is_odd = x & 1;
  if (x & 1) unset = in[y % 64];
  if (is_odd) o[9] = unset;
  double scale = 1.1;
  if (a & 1) is_odd = 2, scale = as_f64(join(a, n));
  o[5] = __builtin_clzg(0u, (i32)x), ((GLOBAL u64 *)o)[3] = bits64(scale * w);
}

K(scalar_idioms) {
  GLOBAL u32 *o = out + GID * 16;
  u32 b = GROUP_ID(x) * 0x9e3779b9 + n, c = a * b;
  i32 byte = *(GLOBAL const i8 *)in;
  o[0] = ~(a ^ b), o[1] = a & ~c, o[2] = n | ~b, o[3] = __builtin_bitreverse32(a), o[4] = __builtin_abs((i32)b >> 1);
  o[5] = FIELD(b, 11), o[6] = byte, o[7] = a < b, o[8] = b & 1 ? a : c;
  ((GLOBAL i64 *)o)[5] = (i64)(i32)a * (i32)b;
  ((GLOBAL u64 *)o)[6] = 0x123456789abcdef >> (c & 7);
  // Without optimisation, only what is not kept in a variable stays scalar.
  o[14] = FIELD(GROUP_ID(x) * 1500, 11), o[15] = !(GROUP_ID(x) < 1) ? 3 : 4, o[9] = GROUP_ID(x) < 9 && GROUP_ID(x) != 1 ? 5 : 6;
}

// The conditions are never true.
K(traps) {
  if (in[GID] == 0x1badf00d && n == 0x1badf00d) __builtin_trap();
  if (in[GID] == 0x2badf00d && n == 0x2badf00d) __builtin_debugtrap();
  out[GID] = n;
}
