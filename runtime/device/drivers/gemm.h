/* A product of strided matrices, restated as a call of BLAS's gemm, whose matrices are column-major.
 *
 * The memory of a row-major matrix is that of its transpose in column-major order. So a row-major C = A B is
 * computed as C' = B' A', with the operands swapped. For dense C[2, 5] = A[2, 3] B[3, 5], gemm gets m = 5, n
 * = 2 and k = 3, B as its `a` with a leading dimension of 5, and A as its `b` with one of 3. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_GEMM_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_GEMM_H

#include "runtime/device/drivers/driver.h"

/* Element (i, j) lies at i + j * leading, or at j + i * leading if the matrix is transposed. */
typedef struct GemmMatrix {
    Address address;
    bool transposed;
    int leading;
    int64_t batch_stride;
} GemmMatrix;

/* c[m, n] = a[m, k] b[k, n], for each of `batch` matrices. `c` is never transposed. */
typedef struct Gemm {
    DType dtype;
    int m, n, k, batch;
    GemmMatrix c, a, b;
} Gemm;

enum { MOST_GEMM_BATCH = 65535 }; /* cuBLAS lays a batch along an axis of the grid that has this limit */

/* Returns false if gemm cannot express the element type, the sizes or the strides. */
bool gemm_from_product(const MatrixProduct *product, Gemm *gemm);

#endif
