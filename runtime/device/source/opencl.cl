/* What OpenCL spells differently from CUDA. cuda.cl defines the same names. */
#pragma OPENCL FP_CONTRACT OFF
#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long i64;
typedef ulong u64;

#define FUNCTION static inline __attribute__((always_inline))
#define KERNEL(resident_groups) __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define ADDRESS(name) __global char *name, ulong name##_offset
#define LOCATE(name) name += name##_offset
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define THREAD ((int)get_local_id(0))
#define GROUP ((uint)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define CLAIM(flag) (atomic_xchg(flag, 1u) == 0)
#define MUL_HIGH mul_hi
#define QUICK_DIVIDE(a, b) ((a) / (b))
#define ZERO_WORDS ((uint4)0)
/* 0, which a compiler must take to differ from thread to thread. Around a loop that all threads make alike,
 * PoCL puts barriers of its own, and then takes seconds to compile a kernel. */
#define OWN_ZERO ((int)get_local_id(1))
#define FLOAT_OF(bits) as_float((uint)(bits))
#define BITS_OF_FLOAT as_uint
#define DOUBLE_OF(bits) as_double((ulong)(bits))
#define BITS_OF_DOUBLE as_ulong

/* OpenCL 1.2 has no subgroups, so threads exchange all values through local memory. */
#define WARP_BITS 0
#define SHUFFLE(x, bit) (x)

FUNCTION float read_f16(uint bits)
{
    ushort narrow = (ushort)bits;
    return vload_half(0, (const half *)&narrow);
}

FUNCTION uint bits_f16(float x)
{
    ushort narrow;
    vstore_half_rte(x, 0, (half *)&narrow);
    return narrow;
}

/* Groups cannot wait for each other. A team has one tile, and each of its passes is a launch of its own.
 * A launch goes idly through the other passes: barriers behind a condition make some compilers very slow. */
#define FOR_TILES const Index tile = team; const u32 stamp = 0;
#define END_TILES
#define HAS_ARRIVED(letter, stamp) true
#define RUNS_PASS(pass) (members == 1 || first_pass == pass)
#define REACHES_PASS(pass) (members == 1 || first_pass >= pass)
#define STARTS_AT(pass) (first_pass == pass)
