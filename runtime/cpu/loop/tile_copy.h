/* Moving the operands that a chain cannot use where they lie: strided ones, and other element types. */
#ifndef DIMC_RUNTIME_PATCH_H
#define DIMC_RUNTIME_PATCH_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"

/* A rectangle of elements in memory. The strides count elements. Its columns may come in groups that lie
 * apart: column c is at c / group * group_stride + c % group * column_stride. */
typedef struct Patch {
    char *data;
    DType dtype;
    int64_t rows, columns, row_stride, column_stride;
    int64_t group, group_stride; /* 0 for no groups */
} Patch;

/* Between a patch and rows of f32 that follow each other. */
typedef struct PatchKernels {
    void (*read)(const Patch *patch, float *floats);
    void (*write)(const Patch *patch, float *floats);
} PatchKernels;

ISA_DECLARE(PatchKernels, patch_kernels);

#endif
