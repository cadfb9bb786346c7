/* What the microkernels share. A microkernel is an innermost loop of a contraction, in a `_simd.c` file. It
 * keeps a register tile of results in vector registers while it runs through a chunk of the sum. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_MICROKERNEL_H
#define DIMC_RUNTIME_CPU_CONTRACT_MICROKERNEL_H

#include "runtime/cpu/contract/contract.h"
#include "runtime/kernel/blocks.h"

enum {
    TILE_ROWS = 6,      /* of a register tile, whose width is one panel (filter.h) */
    DEPTHWISE_ROWS = 7, /* of a register tile in `convolve_depthwise`, whose width is one vector */
    QUAD = 4,           /* a conv whose groups have so many channels and filters runs as a depthwise one */
};

/* Where a microkernel's sums go, and what is applied to them on the way. The pointers are those of the first
 * row and column that it computes. */
typedef struct Destination {
    float *result;
    bool accumulate;            /* onto what the earlier chunks left there */
    const float *bias, *addend; /* or NULL */
    bool clamp;
    float low, high;
} Destination;

#endif
