/* The kernels of matmul on f64 and on integers of 32 and 64 bits. They read both operands where they lie. */
#ifndef DIMC_RUNTIME_STEPS_PRODUCT_H
#define DIMC_RUNTIME_STEPS_PRODUCT_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"

/* result[rows, columns] = a[rows, depth] b[depth, columns], each dense and row-major. */
typedef struct PlainProduct {
    void *result;
    const void *a, *b;
    int64_t rows, depth, columns;
} PlainProduct;

typedef struct PlainProducts {
    void (*by_type[DTYPE_COUNT])(const PlainProduct *product); /* NULL for the other types */
} PlainProducts;

ISA_DECLARE(PlainProducts, plain_products);

#endif
