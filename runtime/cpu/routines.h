/* The routines of the CPU. compile.c gives each step one of them, with the detail that it needs (job.h). */
#ifndef DIMC_RUNTIME_CPU_ROUTINES_H
#define DIMC_RUNTIME_CPU_ROUTINES_H

#include "runtime/cpu/threads/job.h"

/* A formula. The detail is a Loop. */
extern const Routine loop_routine;
/* A formula of one load and one store, of integers. */
extern const Routine copy_routine;
/* A contraction on f32 or on narrow operands. The detail is a ContractionCode. */
extern const Routine contraction_routine;
/* A matmul on f64 or on integers. The detail is the PlainMatmuls. */
extern const Routine plain_matmul_routine;
/* The kinds of kernel with these names. */
extern const Routine sizes_routine, pad_routine, gather_routine, gather_nd_routine, sort_routine;
/* A KERNEL_DENSE or a KERNEL_MEASURE, on the reference engine. */
extern const Routine fallback_routine;

/* A step's `code`. */
typedef struct CpuCode {
    const Routine *routine;
    const void *detail;
} CpuCode;

#endif
