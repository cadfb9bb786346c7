/* The microkernels of integer products (kernel.h). */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_INTEGER_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_INTEGER_SIMD_H

#include "runtime/cpu/contract/strips_simd.h"

/* Up to DEPTHWISE_ROWS neighbouring positions, as in DepthwiseArguments. Padding is a source of zero points.
 */
typedef struct ByteWindows {
    int64_t row; /* the first position's, within the product */
    int count, width, stride, lines;
    bool is_signed;
    const char *sources[MOST_DEPTHWISE_LINES][DEPTHWISE_SOURCES];
} ByteWindows;

typedef struct IntegerMicrokernels {
    void (*multiply_bytes)(const StripProduct *product);  /* u8 by I8 */
    void (*multiply_blocks)(const StripProduct *product); /* i8 by U4, with a scale for each block */
    /* Depthwise convs. In the first, a row of x has the product's columns for each tap in turn, and room for
     * one more vector. The second reads x where it lies, so there `x_zero` is of x's own type. */
    void (*convolve_rows)(const StripProduct *product);
    void (*convolve_windows)(const StripProduct *product, const ByteWindows *windows);
    void (*flip_signs)(uint8_t *bytes, int64_t count); /* from i8 to u8, by adding 128 */
    int32_t (*sum_bytes)(const uint8_t *bytes, int64_t count, bool is_signed); /* it wraps */
} IntegerMicrokernels;

ISA_DECLARE(IntegerMicrokernels, integer_microkernels);

#endif
