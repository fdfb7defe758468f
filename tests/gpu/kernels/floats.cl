#include "prelude.h"

INLINE float f32_at(GLOBAL const u32 *v, int j) { return as_f32(v[j]); }
INLINE double f64_at(GLOBAL const u32 *v, int j) { return as_f64(join(v[2 * j], v[2 * j + 1])); }

// Any bits at all: denormals, infinities, and quotients that overflow or vanish.
K(divide_f32) {
  GLOBAL const u32 *v = in + GID * 16;
  for (int j = 0; j < 12; j++) out[GID * 16 + j] = bits32(f32_at(v, j) / f32_at(v, j + 1));
  for (int j = 12; j < 16; j++) out[GID * 16 + j] = bits32(__builtin_sqrtf(f32_at(v, j)));
}

K(divide_f64) {
  GLOBAL const u32 *v = in + GID * 16;
  GLOBAL u64 *o = (GLOBAL u64 *)out + GID * 8;
  for (int j = 0; j < 6; j++) o[j] = bits64(f64_at(v, j) / f64_at(v, j + 1));
  for (int j = 6; j < 8; j++) o[j] = bits64(__builtin_sqrt(f64_at(v, j)));
}

K(arithmetic_f32) {
  GLOBAL u32 *o = out + GID * 16;
  float x = as_f32(in[GID]), y = as_f32(in[GID + n]), z = (i32)in[GID + 2 * n] / 65536.0f, w = z * 0.001f;
  o[0] = bits32(x + y), o[1] = bits32(-x * __builtin_fabsf(y)), o[2] = bits32(__builtin_fmaf(x, y, -z));
  o[3] = bits32(__builtin_floorf(z)), o[4] = bits32(__builtin_ceilf(z)), o[5] = bits32(__builtin_truncf(x));
  o[6] = bits32(__builtin_rintf(z)), o[7] = bits32(__builtin_copysignf(z, y)), o[8] = bits32(__builtin_fminf(z, 3.5f));
  o[9] = bits32(__builtin_fminf(__builtin_fmaxf(w, 0.0f), 1.0f) + 2.0f), o[10] = bits32(__builtin_roundf(w));
  o[11] = (x < y) | (x >= y) << 1 | (x != y) << 2 | !(x > z) << 3 | __builtin_isunordered(x, y) << 4;
  o[12] = !!__builtin_isinf(x) | !!__builtin_isnormal(y) << 1 | !!__builtin_isfinite(x) << 2;
  o[13] = bits32(__builtin_ldexpf(x, (i32)in[GID + 3] % 200)), o[14] = bits32(z - 4.0f), o[15] = bits32(x * as_f32(a));
}

K(arithmetic_f64) {
  GLOBAL u64 *o = (GLOBAL u64 *)out + GID * 8;
  double x = f64_at(in, GID), y = f64_at(in, GID + n), z = (i32)in[GID] * 0.001;
  o[0] = bits64(x - y), o[1] = bits64(__builtin_fma(x, -y, z)), o[2] = bits64(__builtin_fabs(x) * 10.0);
  o[3] = bits64(__builtin_floor(z) + __builtin_ceil(z * 3)), o[4] = bits64(__builtin_rint(z) * __builtin_trunc(x));
  o[5] = bits64(__builtin_fmax(z, -7.25)), o[6] = bits64(__builtin_ldexp(x, (i32)in[GID + 1] % 1500));
  o[7] = (x <= y) | (x == z) << 1 | !(x < z) << 2 | !!__builtin_isnormal(x) << 3;
}

K(conversions) {
  GLOBAL u32 *o = out + GID * 16;
  u32 x = in[GID];
  u64 y = join(in[GID + n], in[GID + 2 * n]);
  o[0] = bits32(x), o[1] = bits32((i32)x), o[2] = bits32(y), o[3] = bits32((i64)y), o[4] = bits32((u8)(x >> 16));
  o[5] = bits32(as_f64(y)), o[6] = (i32)((i32)x * 0.3f), o[7] = (u32)(x * 0.7);
  GLOBAL u64 *wide = (GLOBAL u64 *)o;
  wide[4] = bits64(y) ^ bits64((i64)y) << 1, wide[5] = bits64(as_f32(x));
  wide[6] = (i64)((i64)y * 0.37) + (i32)((i32)x * 0.9), wide[7] = (u64)(y * 0.4f);
}

K(half_storage) {
  GLOBAL const _Float16 *v = (GLOBAL const _Float16 *)in + GID * 32;
  GLOBAL _Float16 *o = (GLOBAL _Float16 *)out + GID * 32;
  out[GID * 16 + 8] = bits32(v[0]);
  o[0] = (float)(i32)in[GID] / 30000.0f;
  o[1] = (float)(in[GID] >> 12) * 0x1p-33f;
}

K(mandelbrot) {
  float re = (GID % 32) / 12.0f - 2.0f, im = (GID / 32) / 10.0f - 0.3f, x = 0, y = 0;
  u32 steps = 0;
  for (; steps < 40 && x * x + y * y <= 4.0f; steps++) {
    float next = x * x - y * y + re;
    y = 2 * x * y + im, x = next;
  }
  out[2 * GID] = steps, out[2 * GID + 1] = bits32(x);
}
