/* The microkernels of integer products (kernel.h). */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_INTEGER_SIMD_H
#define DIMC_RUNTIME_CPU_CONTRACT_INTEGER_SIMD_H

#include "runtime/cpu/contract/strips_simd.h"

typedef struct IntegerMicrokernels {
    void (*multiply_bytes)(const StripProduct *product);  /* u8 by I8 */
    void (*multiply_blocks)(const StripProduct *product); /* i8 by U4, with a scale for each block */
    void (*flip_signs)(uint8_t *bytes, int64_t count);    /* from i8 to u8, by adding 128 */
    int32_t (*sum_bytes)(const uint8_t *bytes, int64_t count, bool is_signed); /* it wraps */
} IntegerMicrokernels;

ISA_DECLARE(IntegerMicrokernels, integer_microkernels);

#endif
