/* The microkernels that read narrow weights (strips.h). */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_STRIPS_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_STRIPS_SIMD_H

#include "runtime/cpu/contract/strips.h"

/* For a product of one row. */
enum {
    ROW_STRIPS = 4,             /* it takes so many at a time, to keep as many sums in flight */
    STRIP_PREFETCH_WORDS = 256, /* how far ahead it asks for its weights */
};

/* Where a term lies in its word. */
static inline int bit_of_term(bool is_nibble, int64_t term)
{
    return (int)(term & 3) * 8 + (is_nibble ? (int)(term & 4) : 0);
}

/* Some rows of x times some columns of the weights, over the whole sum. */
typedef struct StripProduct {
    const Strips *strips;
    int64_t strip, columns; /* the first column starts that strip */
    const void *x;          /* each row is dense, and in an integer product filled up to whole words */
    int64_t rows, x_stride; /* which counts elements */
    Destination destination;
    int64_t result_stride;
    /* The rest is for integer products. */
    const ContractData *data;
    char *levels;            /* of the first row and column, or NULL */
    int x_zero;              /* of x as the microkernel reads it, which is mostly as u8 */
    const int32_t *row_sums; /* of x's levels; NULL if the weights' zeros are 0 */
    const float *x_blocks;   /* for each block of each row of x: its scale, and the sum of its values */
} StripProduct;

typedef struct StripMicrokernels {
    /* Writes the terms [first, first + depth) of some columns as the panels of one chunk (filter.h). */
    void (*widen)(const Strips *strips, int64_t strip, int64_t columns, int64_t first, int64_t depth,
                  float *panels);
    void (*multiply_floats)(const StripProduct *product); /* a row at a time, so it is for few */
} StripMicrokernels;

ISA_DECLARE(StripMicrokernels, strip_microkernels);

#endif
