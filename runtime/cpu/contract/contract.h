/* Matmul, conv, window_max and window_sum, on f32 or on narrow operands. This folder knows sizes and strides,
 * but no plan.
 *
 * The result of each is seen as a matrix. A matmul's columns are its last axis, and its rows all the others.
 * The other kinds write channels last: a column is a channel, and a row is a position [N, spatial...]. Each
 * element is a sum (or a maximum) over taps and channels, where a tap is one element of the window. So a 3x3
 * conv with stride 2 and a padding of 1, from x[1, 64, 56, 56] to 128 channels, is the product
 *
 *     result[784 positions, 128] = x[784, 9 taps * 64 channels] w[9 * 64, 128]
 *
 * whose left matrix is never built: a row of it is a pointer into x and an offset for each tap. The work is
 * cut up on three levels, here for one thread:
 *
 *     block           132 rows by 128 columns of the result: one task, which any thread may run
 *     chunk           3 taps by 64 channels of the sum, whose weights stay in the cache
 *     register tile   6 rows by 2 or 4 vectors of the block, which a microkernel sums over one chunk
 *
 * That is the method of gemm.c. channelwise.c and planar.c are for channels that do not mix, and winograd.c
 * is for 3x3 convs with stride 1. Narrow weights are packed as strips.h says, and integer.c multiplies them
 * with a narrow x.
 *
 * A contraction is packed once, bound to each new set of sizes, and run as tasks in any order. Its result is
 * the same for any number of threads. Neither a bind nor a task allocates, and no task fails. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_CONTRACT_H
#define DIMC_RUNTIME_CPU_CONTRACT_CONTRACT_H

#include "runtime/cpu/machine/isa.h"
#include "runtime/kernel/kernel.h"

enum {
    MAX_WINDOW_TAPS = 1 << 20, /* each is visited, even where it meets only padding */
    FEW_POSITIONS =
        64, /* with at most so many in an image, a conv is fast on an x that has its images last */
};

typedef enum ContractKind {
    CONTRACT_MATMUL,
    CONTRACT_CONV,
    CONTRACT_WINDOW_MAX,
    CONTRACT_WINDOW_SUM,
} ContractKind;

/* An operand in the axis order of its primitive. Strides count elements, and may be 0 or negative. */
typedef struct ContractLayout {
    int rank;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
} ContractLayout;

/* The zeros or the scales of narrow weights, maybe unaligned. The strides count elements. */
typedef struct LevelTable {
    const void *data; /* NULL if there are none */
    DType dtype;
    int64_t block_stride, column_stride;
    size_t size; /* for a constant: its bytes from `data` on */
} LevelTable;

/* What the levels of narrow weights stand for, as a Quantization says. */
typedef struct WeightFormat {
    DType dtype; /* F32 if they are not narrow */
    LevelTable zeros, scales;
    int64_t block;
} WeightFormat;

/* What is known of a contraction before its sizes are. */
typedef struct ContractSpec {
    ContractKind kind;
    Isa isa;
    /* These are not for a matmul, and a window does not read `groups` and `input_dilations`. */
    int spatial; /* from 1 to MAX_SPATIAL */
    int64_t groups, strides[MAX_SPATIAL], dilations[MAX_SPATIAL], input_dilations[MAX_SPATIAL];
    /* Vectors run along the last axis, not along the channels. The result is then row-major and dense, and is
     * seen as one column. Only for a window, or for a conv with one filter a channel, no input dilation and
     * no constant `weights`. */
    bool planar;
    DType x_dtype;              /* F32, or for an integer product I8 or U8 */
    WeightFormat weight_format; /* its tables are set only with `weights` */

    /* A constant second operand, [K, N] or [M, C / groups, ...], or NULL. It is not read after packing. */
    const void *weights; /* may be unaligned */
    ContractLayout weight_layout;
    const Blob *weight_blob;   /* that holds them, or NULL; its pages are given back as they are packed */
    const float *column_scale; /* one factor a column, which is folded into the packed weights; or NULL */
    bool weights_stay_cached;  /* between uses, and do not come from memory */
    size_t most_widened_bytes; /* that narrow weights may take to gain Winograd's method */
} ContractSpec;

/* A spec, with its constant weights in the order in which the microkernels read them. Threads share it. */
typedef struct PackedContraction PackedContraction;

const PackedContraction *contraction_new(Arena *arena, const ContractSpec *spec);
size_t contraction_packed_bytes(const PackedContraction *packed);
size_t contraction_float_bytes(const PackedContraction *packed); /* those of them that hold f32 weights */

/* A matmul has x[..., M, K], w[..., K, N] and result[..., M, N], all of one rank from 2 up. A batch axis of
 * size 1 is broadcast. Any strides will do, except that the result's last is 1.
 *
 * The others have x[N, C, ...], w[M, C / groups, ...] and result[N, M, ...]. Any strides will do for x and w,
 * but windows and depthwise convs are fast only with x's channels last, or if planar, with its last axis
 * dense. Of the result's strides only the last is read: it is the distance between rows, at least M. */
typedef struct ContractSizes {
    ContractLayout x, w, result; /* `w` is not read for a window, or where the weights were packed */
    int64_t low[MAX_SPATIAL];    /* the padding before each axis; the result's shape implies the rest */
    int64_t window[MAX_SPATIAL]; /* of a window */
    int threads;                 /* that will share the tasks */
} ContractSizes;

/* One execution's use of a packed contraction. A bind fills it in. */
typedef struct ContractInstance {
    int64_t task_count;   /* 0 for an empty result */
    size_t scratch_bytes; /* for each task that is running; a few megabytes at most */
    double multiply_adds; /* about their number, to judge whether threads repay */
    int64_t matrix_rows;  /* of a matmul: so many rows in a row have the same weights */
    struct BoundContraction *bound;
} ContractInstance;

/* Gives an instance its memory, once. It may then be bound any number of times. */
ContractInstance contraction_instance_new(Arena *arena, const PackedContraction *packed);
/* The operands must be within the limit on a tensor. Fails if an index of the padded input passes 64 bits. */
void contraction_bind(Env *env, ContractInstance *instance, const ContractSizes *sizes);

/* A finished part of the result, which is still in the cache. These parts cover the result exactly once. */
typedef struct ResultBlock {
    int64_t row, rows, column, columns;
} ResultBlock;

/* One matrix of a matmul's weights that are not constant, packed whole. A thread that computes many blocks of
 * few rows keeps it, and so does not pack the same chunks for each. */
typedef struct KeptWeights {
    const float *source; /* NULL at first */
    float *panels;       /* with room for `contraction_kept_bytes` */
} KeptWeights;

size_t contraction_kept_bytes(const ContractInstance *instance); /* 0 if they are not worth keeping */

/* A task computes result = clamp(contraction + bias + addend) in registers, and then calls the epilogue. */
typedef struct ContractData {
    const void *x, *w;
    float *result;       /* overlaps no operand */
    const float *bias;   /* one a column, or NULL; not if planar */
    const float *addend; /* laid out as the result, or NULL */
    bool clamp;
    float low, high;   /* not NaN; a NaN in the result stays */
    KeptWeights *kept; /* for `contraction_run_block`; or NULL */
    /* These are for an integer product. */
    LevelTable w_zeros;    /* unless the weights were packed */
    const float *x_scales; /* one for each block of x, or NULL */
    float x_scale;
    int x_zero;
    bool stores_sums; /* as i32; there is then no scale, bias, addend or clamp */
    char *levels;     /* or NULL: the result is rounded, and goes here as bytes in its own layout */
    int level_zero;   /* that is added after rounding; the clamp must keep the sum within a byte */
    void (*epilogue)(void *user, const ResultBlock *block); /* or NULL */
    void *user;
} ContractData;

/* `scratch` is aligned to BUFFER_ALIGNMENT, and need not be kept between tasks. */
void contraction_run(const ContractInstance *instance, const ContractData *data, int64_t task, void *scratch);
/* In place of the tasks, for a matmul on f32 whose weights are not constant: computes one block of the
 * result, from the terms [first, first + count) of each sum alone. */
void contraction_run_block(const ContractInstance *instance, const ContractData *data, ResultBlock block,
                           int64_t first, int64_t count, void *scratch);

#endif
