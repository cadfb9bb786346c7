/* The microkernels of depthwise convs on 8 bits. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_INTEGER_DEPTHWISE_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_INTEGER_DEPTHWISE_SIMD_H

#include "runtime/cpu/contract/strips_simd.h"

/* Up to DEPTHWISE_ROWS neighbouring positions, as in DepthwiseArguments. A source that is padding points at
 * bytes that hold the zero point of x. */
typedef struct ByteWindows {
    int64_t row; /* the first position's, within the product */
    int count, width, stride, lines;
    bool is_signed;
    const char *sources[MOST_DEPTHWISE_LINES][DEPTHWISE_SOURCES];
} ByteWindows;

typedef struct IntegerDepthwiseMicrokernels {
    /* Each row of x is a copied window: the product's columns for each tap in turn, and room for one more
     * vector. */
    void (*convolve_rows)(const StripProduct *product);
    /* Reads x where it lies, so here `x_zero` is of x's own type. */
    void (*convolve_windows)(const StripProduct *product, const ByteWindows *windows);
} IntegerDepthwiseMicrokernels;

ISA_DECLARE(IntegerDepthwiseMicrokernels, integer_depthwise_microkernels);

#endif
