#include "runtime/device/drivers/cublas.h"

#include "runtime/device/drivers/toolkit.h"

enum {
    CUBLAS_OP_N = 0,
    CUBLAS_OP_T = 1,
    CUBLAS_GEMM_DEFAULT = -1,
    /* With the default math mode these two never round an operand to TF32. */
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_64F = 70,
    /* Without it, the partial sums of a product that is split along k may be added in f16 or bf16. */
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,

    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_R_16BF = 14,
};

static const LibraryEntry entries[] = {
    LIBRARY_ENTRY(CublasApi, cublasCreate_v2),
    LIBRARY_ENTRY(CublasApi, cublasDestroy_v2),
    LIBRARY_ENTRY(CublasApi, cublasSetStream_v2),
    LIBRARY_ENTRY(CublasApi, cublasSetMathMode),
    LIBRARY_ENTRY(CublasApi, cublasGemmEx),
    LIBRARY_ENTRY(CublasApi, cublasGemmStridedBatchedEx),
    {0},
};

static const ToolkitLibrary library = {{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"}, entries};

static CublasStatus create_handle(Cublas *cublas, CUstream stream)
{
    CublasHandle handle;
    CublasStatus status = cublas->api.cublasCreate_v2(&handle);
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;
    cublas->handle = handle;
    status = cublas->api.cublasSetStream_v2(handle, stream);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublas->api.cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (status != CUBLAS_STATUS_SUCCESS)
        cublas_close(cublas);
    return status;
}

CublasStatus cublas_open(Cublas *cublas, int cuda_major, CUstream stream)
{
    if (cublas->handle)
        return CUBLAS_STATUS_SUCCESS;
    char problem[DEVICE_TEXT_SIZE];
    cublas->is_missing = cublas->is_missing || !toolkit_load(&library, cuda_major, &cublas->api, problem);
    if (cublas->is_missing)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    CublasStatus status = create_handle(cublas, stream);
    return status == CUBLAS_STATUS_SUCCESS || status == CUBLAS_STATUS_ALLOC_FAILED
               ? status
               : CUBLAS_STATUS_NOT_SUPPORTED;
}

static void *start_of(const GemmMatrix *matrix)
{
    return (char *)matrix->address.block + matrix->address.offset;
}

static int operation(const GemmMatrix *matrix)
{
    return matrix->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* c = alpha a b + beta c, where alpha and beta have the type that the sums are computed in. */
CublasStatus cublas_multiply(const Cublas *cublas, const Gemm *gemm)
{
    static const int types[] = {
        [F16] = CUDA_R_16F, [BF16] = CUDA_R_16BF, [F32] = CUDA_R_32F, [F64] = CUDA_R_64F};
    static const float one_f32 = 1, zero_f32 = 0;
    static const double one_f64 = 1, zero_f64 = 0;
    bool is_f64 = gemm->dtype == F64;
    const void *alpha = is_f64 ? (const void *)&one_f64 : &one_f32;
    const void *beta = is_f64 ? (const void *)&zero_f64 : &zero_f32;
    int type = types[gemm->dtype], compute_type = is_f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    const GemmMatrix *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
    if (gemm->batch == 1)
        return cublas->api.cublasGemmEx(cublas->handle, operation(a), operation(b), gemm->m, gemm->n, gemm->k,
                                        alpha, start_of(a), type, a->leading, start_of(b), type, b->leading,
                                        beta, start_of(c), type, c->leading, compute_type,
                                        CUBLAS_GEMM_DEFAULT);
    return cublas->api.cublasGemmStridedBatchedEx(
        cublas->handle, operation(a), operation(b), gemm->m, gemm->n, gemm->k, alpha, start_of(a), type,
        a->leading, a->batch_stride, start_of(b), type, b->leading, b->batch_stride, beta, start_of(c), type,
        c->leading, c->batch_stride, gemm->batch, compute_type, CUBLAS_GEMM_DEFAULT);
}

void cublas_close(Cublas *cublas)
{
    if (cublas->handle)
        cublas->api.cublasDestroy_v2(cublas->handle);
    cublas->handle = NULL;
}
