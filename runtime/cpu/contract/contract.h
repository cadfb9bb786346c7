/* The f32 kernels that are not loops over tiles: matmul, conv, window_max and window_sum.
 *
 * A contraction is planned once, bound to sizes and strides, and run as independent tasks, in any order and
 * on any threads. Its result is the same for any number of them. Only planning allocates, and no task fails.
 *
 * The result is seen as a matrix. A matmul's columns are its last axis and its rows all the others. The
 * other kinds write channels last: a column is a channel, and a row is a position [N, spatial...]. */
#ifndef DIMC_RUNTIME_CONTRACT_H
#define DIMC_RUNTIME_CONTRACT_H

#include "runtime/cpu/machine/isa.h"
#include "runtime/kernel/kernel.h"

enum {
    MAX_WINDOW_TAPS = 1 << 20, /* each is visited, even where it meets only padding */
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

typedef struct ContractSpec {
    ContractKind kind;
    Isa isa;
    /* Not for a matmul. A window leaves `groups` and `input_dilations` alone. */
    int spatial; /* from 1 to MAX_SPATIAL */
    int64_t groups, strides[MAX_SPATIAL], dilations[MAX_SPATIAL], input_dilations[MAX_SPATIAL];
    /* For a window, or a conv with one filter a channel, no input dilation and no constant `weights`: vectors
     * run along the last axis. The result is then row-major and dense, and is seen as one column. */
    bool planar;

    /* A constant second operand, [K, N] or [M, C / groups, ...], or NULL. It is packed, and not kept. */
    const void *weights; /* may be unaligned */
    ContractLayout weight_layout;
    const Blob *weight_blob;   /* that holds them, or NULL; its pages are rested as they are packed */
    const float *column_scale; /* one factor a column, folded into `weights`; or NULL */
} ContractSpec;

typedef struct PackedContraction PackedContraction;

const PackedContraction *contraction_new(Arena *arena, const ContractSpec *spec);

/* Matmul: x[..., M, K], w[..., K, N] and result[..., M, N], of one rank from 2 up. A batch axis of size 1 is
 * broadcast. Any strides will do, except that the result's last is 1.
 *
 * The others: x[N, C, ...], w[M, C / groups, ...] and result[N, M, ...]. Any strides will do for x and w,
 * but windows and depthwise convs are fast only with x's channels last, or if planar, with its last axis
 * dense. Of the result's strides only the last is read: it is the distance between rows, at least M. */
typedef struct ContractSizes {
    ContractLayout x, w, result; /* `w` is not read for a window, or where the weights were packed */
    int64_t low[MAX_SPATIAL];    /* the padding before each axis; the result's shape implies the rest */
    int64_t window[MAX_SPATIAL]; /* of a window */
    int threads;                 /* that will share the tasks */
} ContractSizes;

typedef struct ContractJob {
    int64_t task_count;   /* 0 for an empty result */
    size_t scratch_bytes; /* for each task that is running; a few megabytes at most */
    double work;          /* about the number of multiply-adds, to judge whether threads repay */
    struct BoundContraction *bound;
} ContractJob;

/* Gives a job its memory, once. It may then be bound any number of times. */
ContractJob contraction_job_new(Arena *arena, const PackedContraction *contraction);
/* The operands must be within the limit on a tensor. It fails if a place in the padded input passes 64 bits.
 */
void contraction_bind(Env *env, ContractJob *job, const ContractSizes *sizes);

/* A finished part of the result, which is still in the cache. The parts cover the result exactly once. */
typedef struct ContractTile {
    int64_t row, rows, column, columns;
} ContractTile;

/* result = clamp(contraction + bias + addend), in registers, and then the epilogue. */
typedef struct ContractData {
    const float *x, *w;
    float *result;       /* overlaps no operand */
    const float *bias;   /* one a column, or NULL; not if planar */
    const float *addend; /* laid out as the result, or NULL */
    bool clamp;
    float low, high;                                        /* not NaN; a NaN in the result stays */
    void (*epilogue)(void *user, const ContractTile *tile); /* or NULL */
    void *user;
} ContractData;

/* `scratch` is aligned to BUFFER_ALIGNMENT, and need not be kept between tasks. */
void contraction_run(const ContractJob *job, const ContractData *data, int64_t task, void *scratch);

#endif
