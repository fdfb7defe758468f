// Lets one source be OpenCL C for the GPU and, with -DHOST, plain C for host.c to run.
// A kernel is k(out, in, n, a). Each buffer has 16 words for each work-item, and `out` starts as zeros.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;

#ifdef HOST
extern u32 host_local_id[3], host_group_id[3], host_group_size[3], host_groups[3];
void host_barrier(void);
#define KERNEL(x, y, z, name) void name(u32 *out, const u32 *in, u32 n, u32 a)
#define GLOBAL
#define LOCAL
#define SHARED static
#define TABLE static const
#define LOCAL_ID(axis) host_local_id[AXIS_##axis]
#define GROUP_ID(axis) host_group_id[AXIS_##axis]
#define GROUP_SIZE(axis) host_group_size[AXIS_##axis]
#define GRID_SIZE(axis) (host_groups[AXIS_##axis] * GROUP_SIZE(axis))
#define BARRIER() host_barrier()
enum { AXIS_x, AXIS_y, AXIS_z };
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(x, y, z, name) \
  __kernel __attribute__((reqd_work_group_size(x, y, z))) void name(__global u32 *out, __global const u32 *in, u32 n, u32 a)
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define TABLE __constant
#define LOCAL_ID(axis) __builtin_amdgcn_workitem_id_##axis()
#define GROUP_ID(axis) __builtin_amdgcn_workgroup_id_##axis()
#define GROUP_SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define GRID_SIZE(axis) __builtin_amdgcn_grid_size_##axis()
#define BARRIER() \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#endif

#define K(name) KERNEL(128, 1, 1, name)
#define LID LOCAL_ID(x)
#define GID (GROUP_ID(x) * 128 + LID)
#define NOINLINE static __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define VECTOR(type, lanes) type __attribute__((ext_vector_type(lanes)))

INLINE float as_f32(u32 bits) { union { u32 bits; float value; } both = {bits}; return both.value; }
INLINE double as_f64(u64 bits) { union { u64 bits; double value; } both = {bits}; return both.value; }
// Processors differ in the sign and payload of a NaN, so results hold one NaN only.
INLINE u32 bits32(float x) { union { float value; u32 bits; } both = {x}; return x != x ? 0x7fc00000 : both.bits; }
INLINE u64 bits64(double x) { union { double value; u64 bits; } both = {x}; return x != x ? 0x7ff8ul << 48 : both.bits; }
INLINE u64 join(u32 low, u32 high) { return (u64)high << 32 | low; }
