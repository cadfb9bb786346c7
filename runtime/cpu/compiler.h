/* What the kernels of one plan share while they are compiled for the CPU. */
#ifndef DIMC_RUNTIME_CPU_COMPILER_H
#define DIMC_RUNTIME_CPU_COMPILER_H

#include "runtime/cpu/loop/loop.h"

typedef struct CpuCompiler {
    Plan *plan;
    Isa isa;
    Arena *temporary;
    Map packed;               /* from an access to constant weights, to their PackedContraction */
    bool weights_stay_cached; /* those of the current procedure do, from one run or trip to the next */
    VEC(Loop *) loops;        /* which get their machine code together, at the end */
    size_t spare_bytes;       /* that narrow weights may still grow by */
} CpuCompiler;

/* As `loop_from_formula`. */
const Loop *compile_loop(CpuCompiler *compiler, const Kernel *kernel, const Formula *formula);

#endif
