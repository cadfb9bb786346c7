/* A contraction at one set of sizes, as `contraction_bind` leaves it for the tasks. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_BOUND_H
#define DIMC_RUNTIME_CPU_CONTRACT_BOUND_H

#include "runtime/cpu/contract/filter.h"

/* One spatial axis. A place is an index into the input after its dilation, which puts element i at place
 * i * input_dilation. Tap k of output position o reads place o * stride - low + k * dilation. */
typedef struct SpatialAxis {
    int64_t outputs, stride, low, dilation, input_dilation;
    int64_t places, x_stride;
    int64_t inside; /* a window that starts at a place in [0, inside) meets no padding */
} SpatialAxis;

typedef struct BatchAxis {
    int64_t size, x_stride, w_stride, result_stride;
} BatchAxis;

/* `total` things in `count` parts. Each part has `size` of them, and the last may have fewer. */
typedef struct Partition {
    int64_t total, size, count;
} Partition;

typedef struct BoundContraction {
    const PackedContraction *packed;
    Filter filter;
    bool x_is_empty;
    int64_t x_extent;              /* the elements from the first of x to its last in memory */
    bool sliding;                  /* a window slides over `axes`; otherwise row r of x is at r * x_stride */
    SpatialAxis axes[MAX_SPATIAL]; /* the last ones, if there are fewer */
    int64_t positions;             /* the rows of one image; 1 unless it is sliding */
    int64_t x_stride;              /* between images if it is sliding, and otherwise between rows */
    int64_t channel_stride;        /* of x */
    int64_t result_stride;         /* between rows */
    BatchAxis batch[MAX_RANK];     /* of a matmul; if planar, the channels and the images */
    int batch_rank;
    /* A task takes one part of each of these three, in one matrix of the batch. */
    Partition rows, columns; /* Winograd's method counts squares in place of rows */
    Partition groups;        /* a task has several only with all their columns, and in one chunk */
} BoundContraction;

#endif
