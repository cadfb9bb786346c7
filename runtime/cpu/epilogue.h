/* Compiles a contraction. As much of its epilogue as fits
 *
 *     clamp(contraction * scale + bias + addend, low, high)
 *
 * is done in registers, with the scale folded into the packed weights. An integer product also quantises
 * its result there. The rest becomes a loop, which runs on each block of the result while that is in the
 * cache. */
#ifndef DIMC_RUNTIME_CPU_EPILOGUE_H
#define DIMC_RUNTIME_CPU_EPILOGUE_H

#include "runtime/cpu/loop/loop.h"
#include "runtime/cpu/weights.h"

typedef struct ContractionCode {
    const PackedContraction *packed;
    const Access *weights; /* NULL if there are none, or they are packed */
    const Access *addend;  /* or NULL */
    const float *bias;     /* one for each column, or NULL */
    bool clamp;
    float low, high;
    const Access *levels; /* or NULL; with `level_zero`, as in ContractData */
    int level_zero;
    const Loop *epilogue; /* or NULL */
} ContractionCode;

static inline bool is_integer_product(const Kernel *kernel)
{
    return dtype_bits(kernel->accesses[CONTRACTION_X].dtype) == 8;
}

const ContractionCode *compile_contraction(CpuCompiler *compiler, const Kernel *kernel);

#endif
