/* The routines of the CPU, with the kernels that each runs and the detail that it needs. */
#ifndef DIMC_RUNTIME_CPU_ROUTINES_H
#define DIMC_RUNTIME_CPU_ROUTINES_H

#include "runtime/cpu/threads/job.h"

extern const Routine loop_routine; /* a formula on floats and bools; a Loop */
extern const Routine copy_routine; /* a formula of one load and one store */
extern const Routine
    integer_routine; /* a formula of one op of two operands on i32 or i64; that Instruction */
extern const Routine contraction_routine; /* a contraction on f32; a ContractionCode */
extern const Routine product_routine;     /* a matmul on f64 or integers; the PlainProducts */
extern const Routine sizes_routine, pad_routine, gather_routine, gather_nd_routine, sort_routine;
extern const Routine fallback_routine; /* a KERNEL_DENSE or a KERNEL_MEASURE */

/* A step's `code`. */
typedef struct CpuCode {
    const Routine *routine;
    const void *detail;
} CpuCode;

#endif
