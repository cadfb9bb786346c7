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
/* The ops with these names. */
extern const Routine sizes_routine, pad_routine, nonzero_routine, count_nonzero_routine;
/* Likewise. The detail is the Picks. */
extern const Routine iota_routine, scatter_routine;
/* An argsort; and an argmax, a cumsum or a cumprod. The detail is a LineCode. */
extern const Routine sort_routine, along_axis_routine;
/* A KERNEL_DENSE or a KERNEL_MEASURE, by the reference engine's function. The second is for the ops where
 * that is as fast as any, and is not marked as a fallback. */
extern const Routine fallback_routine, shared_routine;

enum { BYTES_A_CYCLE = 4 }; /* for the cost of a routine that moves elements */

/* A step's `code`. */
typedef struct CpuCode {
    const Routine *routine;
    const void *detail;
} CpuCode;

#endif
