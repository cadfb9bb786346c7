/* The microkernels of a matrix product, and the packing of its weights. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_GEMM_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_GEMM_SIMD_H

#include "runtime/cpu/contract/microkernel.h"

#define SKIPPED_TAP INT64_MIN /* the offset of a tap that meets padding in all rows of a tile */

/* The rows of x that go into one register tile. Channel k of tap t of row i is
 * rows[i][offsets[t] + k * channel_stride]. */
typedef struct RowTile {
    const float *rows[TILE_ROWS];
    const int64_t *offsets;
    int64_t channel_stride;
    int count;                            /* of its rows */
    int64_t first_row;                    /* within the task's block */
    int64_t result_offset, result_stride; /* of its first row from the destination, and between its rows */
} RowTile;

/* Evenly spaced runs of floats. */
typedef struct Runs {
    const float *first;
    int64_t count, length, stride;
} Runs;

/* Some row tiles times a few panels of weights, over one chunk. */
typedef struct GemmArguments {
    const RowTile *tiles;
    int tile_count, taps;
    int64_t channels, columns;
    const float *w;
    /* Both are 0 for the panels of one chunk. Otherwise the rows of a panel lie `w_stride` apart, and the one
     * of column j starts at w + j * w_column_size. So that is 1 for a row-major matrix of whole vectors. */
    int64_t w_stride, w_column_size;
    const float *w_later;   /* as many weights again, to be prefetched meanwhile; or NULL */
    bool w_is_in_memory;    /* and in no cache */
    Runs unpacked_later;    /* or the weights that are packed next */
    bool prefetches_result; /* since it is too large for the first-level cache */
    Destination destination;
} GemmArguments;

/* A matrix of maybe unaligned floats, which becomes rows [first, first + rows) of panels of `depth` rows. */
typedef struct PackArguments {
    const char *from;
    int64_t row_stride, column_stride, rows, columns;
    const float *scale; /* one a column, or NULL */
    float *to;
    int64_t first, depth;
    int64_t width; /* of all the panels; 0 to make the last one as narrow as whole vectors allow */
} PackArguments;

/* Two small matrices as they lie. The columns of w are dense, and the other strides count floats. */
typedef struct SmallProduct {
    const float *x, *w;
    int64_t rows, depth, columns;
    int64_t x_stride, channel_stride, w_stride, result_stride;
    Destination destination;
} SmallProduct;

typedef struct GemmMicrokernels {
    int lanes, panel_width; /* in floats */
    void (*pack)(const PackArguments *args);
    void (*multiply)(const GemmArguments *args);
    /* The same by dot products, for one tap and dense channels. Column j lies dense at w + j * w_stride. */
    void (*dot)(const GemmArguments *args);
    /* `multiply` for dense channels and fewer columns than lanes, with vectors along the channels. */
    void (*multiply_few_columns)(const GemmArguments *args);
    void (*multiply_small)(const SmallProduct *product);
} GemmMicrokernels;

ISA_DECLARE(GemmMicrokernels, gemm_microkernels);

#endif
