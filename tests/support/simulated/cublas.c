/* libcublas.so.13: gemm by its definition, with BLAS's demands on the leading dimensions. */
#include "runtime/device/drivers/cublas.h"
#include "support/simulated/queue.h"

#include <stdlib.h>

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size);
CUresult cuMemFree_v2(CUdeviceptr address);

enum { WORKSPACE_BYTES = 1 << 18 };
enum {
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_EXECUTION_FAILED = 13
};
enum { CUDA_R_32F = 0, CUDA_R_64F = 1, CUDA_R_16F = 2 };

struct cublasContext {
    CUstream stream;
    CUdeviceptr workspace;
};

CublasStatus cublasCreate_v2(CublasHandle *handle)
{
    CUdeviceptr workspace;
    if (cuMemAlloc_v2(&workspace, WORKSPACE_BYTES) != CUDA_SUCCESS)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = calloc(1, sizeof **handle);
    (*handle)->workspace = workspace;
    return CUBLAS_STATUS_SUCCESS;
}

CublasStatus cublasDestroy_v2(CublasHandle handle)
{
    cuMemFree_v2(handle->workspace);
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

CublasStatus cublasSetStream_v2(CublasHandle handle, CUstream stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

CublasStatus cublasSetMathMode(CublasHandle handle, int mode)
{
    return CUBLAS_STATUS_SUCCESS;
}

static int64_t index_in(const GemmMatrix *matrix, int64_t batch, int64_t row, int64_t column)
{
    return batch * matrix->batch_stride +
           (matrix->transposed ? column + row * matrix->leading : row + column * matrix->leading);
}

static double element_of(DType dtype, const GemmMatrix *matrix, int batch, int row, int column)
{
    return scalar_load(dtype, matrix->address.block, index_in(matrix, batch, row, column)).f;
}

static void run_gemm(const void *argument)
{
    const Gemm *gemm = argument;
    for (int batch = 0; batch < gemm->batch; batch++)
        for (int row = 0; row < gemm->m; row++)
            for (int column = 0; column < gemm->n; column++) {
                Scalar sum = {.f = 0};
                for (int k = 0; k < gemm->k; k++)
                    sum.f += element_of(gemm->dtype, &gemm->a, batch, row, k) *
                             element_of(gemm->dtype, &gemm->b, batch, k, column);
                scalar_store(gemm->dtype, gemm->c.address.block, index_in(&gemm->c, batch, row, column), sum);
            }
}

static GemmMatrix matrix_at(const void *address, int operation, int leading, long long stride)
{
    return (GemmMatrix){{simulated_memory((uintptr_t)address), 0}, operation != 0, leading, stride};
}

/* Only alpha = 1 and beta = 0 are simulated. */
CublasStatus cublasGemmStridedBatchedEx(CublasHandle handle, int a_operation, int b_operation, int m, int n,
                                        int k, const void *alpha, const void *a, int a_type, int a_leading,
                                        long long a_stride, const void *b, int b_type, int b_leading,
                                        long long b_stride, const void *beta, void *c, int c_type,
                                        int c_leading, long long c_stride, int batch, int compute_type,
                                        int algorithm)
{
    DType dtype = c_type == CUDA_R_32F ? F32 : c_type == CUDA_R_64F ? F64 : c_type == CUDA_R_16F ? F16 : BF16;
    if (a_leading < (a_operation ? k : m) || b_leading < (b_operation ? n : k) || c_leading < m ||
        scalar_load(dtype_widened(dtype), alpha, 0).f != 1 ||
        scalar_load(dtype_widened(dtype), beta, 0).f != 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    Gemm gemm = {dtype,
                 m,
                 n,
                 k,
                 batch,
                 matrix_at(c, 0, c_leading, c_stride),
                 matrix_at(a, a_operation, a_leading, a_stride),
                 matrix_at(b, b_operation, b_leading, b_stride)};
    return simulated_enqueue(handle->stream, run_gemm, &gemm, sizeof gemm) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                                           : CUBLAS_STATUS_SUCCESS;
}

CublasStatus cublasGemmEx(CublasHandle handle, int a_operation, int b_operation, int m, int n, int k,
                          const void *alpha, const void *a, int a_type, int a_leading, const void *b,
                          int b_type, int b_leading, const void *beta, void *c, int c_type, int c_leading,
                          int compute_type, int algorithm)
{
    return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type, a_leading,
                                      0, b, b_type, b_leading, 0, beta, c, c_type, c_leading, 0, 1,
                                      compute_type, algorithm);
}
