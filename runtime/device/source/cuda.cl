/* What CUDA spells differently from OpenCL. opencl.cl defines the same names. */
typedef long long i64;
typedef unsigned long long u64;

#define FUNCTION static __device__ __forceinline__
#define KERNEL(resident_groups) extern "C" __global__ __launch_bounds__(THREADS, resident_groups) void
#define ADDRESS(name) char *__restrict__ name
#define LOCATE(name)
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define THREAD ((int)threadIdx.x)
#define GROUP blockIdx.x
#define BARRIER() __syncthreads()
#define CLAIM(flag) (atomicExch(flag, 1u) == 0)
#define MUL_HIGH __umulhi
#define QUICK_DIVIDE __fdividef
#define ZERO_WORDS make_uint4(0, 0, 0, 0)
#define OWN_ZERO 0
#define FLOAT_OF __uint_as_float
#define BITS_OF_FLOAT __float_as_uint
#define DOUBLE_OF(bits) __longlong_as_double((i64)(bits))
#define BITS_OF_DOUBLE(x) ((u64)__double_as_longlong(x))

/* The threads of a warp exchange values without memory. */
#define WARP_BITS 5
#define SHUFFLE(x, bit) __shfl_xor_sync(0xFFFFFFFFu, x, 1 << (bit))

FUNCTION float read_f16(unsigned bits)
{
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((unsigned short)bits));
    return x;
}

FUNCTION unsigned bits_f16(float x)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

#if __CUDA_ARCH__ >= 800
#define HAS_BF16
FUNCTION unsigned bits_bf16(float x)
{
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#endif

/* The groups of a team all run at once, so one launch makes all passes, and the team takes tile after tile. */
#define FOR_TILES for (Index tile = team; tile < (Index)tiles; tile += gridDim.x / (unsigned)members)
#define RUNS_PASS(pass) true
#define REACHES_PASS(pass) true
#define STARTS_AT(pass) (pass == 0)
#define JOIN_TEAM() wait_for_team((unsigned *)barriers + 32 * team, member, (unsigned)members)

/* The arrivals add up to 2^31, so the last one flips the top bit and leaves the others at 0 for next time. */
FUNCTION void wait_for_team(unsigned *counter, unsigned member, unsigned members)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        unsigned before = atomicAdd(counter, member ? 1u : 0x80000000u - (members - 1));
        while (!((before ^ *(volatile unsigned *)counter) & 0x80000000u)) {
        }
        __threadfence();
    }
    __syncthreads();
}
