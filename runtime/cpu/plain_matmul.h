/* Matmul on f64 and on integers of 32 and 64 bits. */
#ifndef DIMC_RUNTIME_CPU_PLAIN_MATMUL_H
#define DIMC_RUNTIME_CPU_PLAIN_MATMUL_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"

/* result[rows, columns] = a[rows, depth] b[depth, columns], each dense and row-major. */
typedef struct PlainMatmul {
    void *result;
    const void *a, *b;
    int64_t rows, depth, columns;
} PlainMatmul;

typedef struct PlainMatmuls {
    void (*by_type[DTYPE_COUNT])(const PlainMatmul *matmul); /* NULL for the other types */
} PlainMatmuls;

ISA_DECLARE(PlainMatmuls, plain_matmuls);

#endif
