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

/* The tensor cores. A warp loads four 8 x 8 matrices of 16-bit floats, of which each thread names one row, and adds
 * the product of a[16, 16] and b[16, 8] to sums in f32. Thread t has the columns from t % 4 * 2 of the rows t / 4
 * (`upper`) and t / 4 + 8 (`lower`). */
#define HAS_MATRIX_UNITS
#define DEFINE_MATRIX_LOAD(name, form)                                                                       \
    FUNCTION void name(unsigned *words, const uint4 *row)                                                    \
    {                                                                                                        \
        asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"              \
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                        \
                     : "r"((unsigned)__cvta_generic_to_shared(row))                                          \
                     : "memory");                                                                            \
    }
DEFINE_MATRIX_LOAD(load_matrices, "")
DEFINE_MATRIX_LOAD(load_transposed_matrices, ".trans")
#define MULTIPLY_MATRICES(type, upper, lower, a, b)                                                          \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                              \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                           \
                 : "+f"((upper)[0]), "+f"((upper)[1]), "+f"((lower)[0]), "+f"((lower)[1])                    \
                 : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))
#endif

/* The groups of a team all run at once, so one launch makes all passes, and the team takes a tile in each lap.
 * A member knows that a letter is this lap's by its stamp. Stamps rise from launch to launch, so a letter of an
 * earlier one never matches, whatever its layout was, and the mail is never cleared. No stamp so far is above
 * laps[0]. laps[1] counts the groups that have ended, and the last of them raises laps[0] by `tiles`, which is
 * at least the number of laps. By then every group has read it. */
#define FOR_TILES                                                                                            \
    u32 stamp = members > 1 ? AT(volatile u32, laps, 0) + 1 : 0;                                            \
    for (Index tile = team; tile < (Index)tiles; tile += (Index)teams, stamp++)
#define END_TILES if (members > 1) count_laps((unsigned *)laps, (unsigned)tiles)
#define HAS_ARRIVED(letter, stamp) ((u32)((letter) >> 32) == (stamp))
#define RUNS_PASS(pass) true
#define REACHES_PASS(pass) true
#define STARTS_AT(pass) (pass == 0)

FUNCTION void count_laps(unsigned *laps, unsigned more)
{
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(laps + 1, gridDim.x - 1) == gridDim.x - 1)
        atomicAdd(laps, more);
}
