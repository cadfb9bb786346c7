/* What the files behind contract.h share.
 *
 * Every contraction is a sum over taps and channels. A matmul has one tap, and K channels. A depthwise conv
 * or a window has one channel, and its columns do not mix. A conv whose groups have QUAD channels and filters
 * runs in the same way, since a vector holds whole groups. */
#ifndef DIMC_RUNTIME_CONTRACT_PLAN_H
#define DIMC_RUNTIME_CONTRACT_PLAN_H

#include "runtime/cpu/contract/microkernel.h"

enum {
    LAST_AXIS = MAX_SPATIAL - 1,
    CHUNK_DEPTH = 256,  /* of the part of a sum that is kept in registers, which also blocks long sums */
    CHUNK_TAPS = 64,    /* at most, in one chunk */
    GROUP_COLUMNS = 64, /* whose weights, one chunk deep, stay in the cache while the row tiles pass */
};

typedef enum Method { METHOD_PRODUCT, METHOD_CHANNELWISE, METHOD_PLANAR, METHOD_WINOGRAD } Method;

/* The second operand, as `groups` matrices of [taps * channels, columns]. */
typedef struct Filter {
    Method method;
    int64_t groups, channels, columns, window[MAX_SPATIAL], taps;
    int64_t channel_stride, column_stride, tap_strides[MAX_SPATIAL];
    int64_t chunk_taps, chunk_channels; /* several taps only with all the channels */
} Filter;

typedef struct Chunk {
    int64_t tap, channel, channels;
    int taps;
    bool first, last;
} Chunk;

struct PackedContraction {
    ContractSpec spec;
    const ProductKernels *kernels;
    const ChannelKernels *channelwise;
    const WinogradKernels *winograd;
    Filter filter; /* only with `packed` */
    int64_t packed_size;
    const float *packed; /* [group][chunk][panel], or as winograd.c lays it out; NULL if not constant */
};

/* One spatial axis. Tap k of output position o reads place o * stride - low + k * dilation of the dilated
 * input, whose element i is at place i * input_dilation. */
typedef struct SpatialAxis {
    int64_t outputs, stride, low, dilation, input_dilation;
    int64_t places, x_stride;
    int64_t inside; /* a window lies wholly inside x if it starts at a place from 0 to below this */
} SpatialAxis;

typedef struct BatchAxis {
    int64_t size, x_stride, w_stride, result_stride;
} BatchAxis;

/* Parts of `size` each, except for the last. */
typedef struct Split {
    int64_t total, size, count;
} Split;

typedef struct BoundContraction {
    const PackedContraction *plan;
    Filter filter;
    bool x_is_empty;
    bool sliding;                  /* otherwise row r of x is at r * x_stride */
    SpatialAxis axes[MAX_SPATIAL]; /* fewer are filled up in front */
    int64_t x_stride;              /* between images, or else rows */
    int64_t step;                  /* between x's channels */
    int64_t result_stride;
    BatchAxis batch[MAX_RANK]; /* of a matmul; if planar, the channels and the images */
    int batch_rank;
    Split rows, columns; /* Winograd counts squares for rows */
    Split groups;        /* a task has several only with all their columns, and in one chunk */
} BoundContraction;

/* What one task computes. The pointers are those of the first row and column of its batch and group. */
typedef struct ContractTask {
    const BoundContraction *bound;
    const ContractData *data;
    const float *x, *w;
    int64_t row, rows, column, columns, groups;
    int64_t first_row, first_column; /* of the batch and the group, in the whole result */
    int64_t result_offset;
    void *scratch;
} ContractTask;

/* task.c */
/* Where the task's block goes from this column on; only a last chunk gets the bias, addend and clamp. */
Destination task_destination(const ContractTask *task, int64_t row, int64_t column, bool first, bool last);
void task_finish_rows(const ContractTask *task, int64_t row, int64_t rows); /* calls the epilogue */

/* filter.c */
Filter filter_from(const ContractSpec *spec, const ContractLayout *w, const int64_t *window,
                   int64_t channels);
Chunk first_chunk(const Filter *filter);
bool next_chunk(const Filter *filter, Chunk *chunk);
int64_t tap_offset(const Filter *filter, int64_t tap); /* in the weights as they lie */
/* Packs some columns of a chunk. `w` and `scale` are those of the first of these columns. */
void pack_chunk(const ProductKernels *kernels, const Filter *filter, Chunk chunk, const void *w,
                int64_t columns, const float *scale, float *to);
int64_t group_stride(const PackedContraction *plan,
                     const Filter *filter); /* in the weights that tasks read */
void pack_filter(Arena *arena, PackedContraction *plan);
/* The packed weights at this offset, or earlier ones if `count` from there would pass the end, where fetching
 * ahead is very slow. */
const float *weights_ahead(const PackedContraction *plan, int64_t offset, int64_t count);
/* Lets go of the pages of the constant weights in [first, first + count) along the axis with this stride. */
void rest_weights(const ContractSpec *spec, int64_t first, int64_t count, int64_t stride);
int64_t packed_offset(const ProductKernels *kernels, const Filter *filter, Chunk chunk, int64_t column);

/* taps.c */
typedef struct Position {
    int64_t image;              /* its offset in x */
    int64_t start[MAX_SPATIAL]; /* the place of its first tap */
    bool inside;                /* all its taps are, */
    int64_t origin;             /* and then this is the offset of the first */
} Position;

/* The taps of a chunk: how far each reaches along the axes, and in x from the origin of a position inside. */
typedef struct TapTable {
    int64_t reach[CHUNK_TAPS][MAX_SPATIAL], offsets[CHUNK_TAPS];
} TapTable;

void find_positions(const BoundContraction *bound, int64_t row, int64_t rows, Position *positions);
/* A row's position, moved to place 0 of the last axis. Returns the place that it had. */
int64_t find_line(const BoundContraction *bound, int64_t row, Position *line);
void find_taps(const BoundContraction *bound, Chunk chunk, TapTable *table);
/* The elements that one tap reads for the positions 0, step, ..., or `padding`. False if all are padding. */
bool find_sources(const ContractTask *task, const Position *positions, int64_t step, int count,
                  const int64_t reach[MAX_SPATIAL], const float *padding, const float **sources);

/* Each method sizes its scratch, and runs a task. */
size_t product_scratch(const BoundContraction *bound);
void product_run(const ContractTask *task);
bool suits_strips(const BoundContraction *bound);
size_t channelwise_scratch(const BoundContraction *bound);
void channelwise_run(const ContractTask *whole);
void planar_run(const ContractTask *task); /* needs no scratch */

bool winograd_suits(const ContractSpec *spec, const Filter *filter);
void winograd_pack(Arena *arena, PackedContraction *plan);
int64_t winograd_squares(const BoundContraction *bound, int64_t images);
size_t winograd_scratch(const BoundContraction *bound);
void winograd_run(const ContractTask *task);

#endif
