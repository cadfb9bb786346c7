/* Matrix products with cuBLAS. The names and numbers are those of cublas_api.h.
 * Each function here needs the device's context to be current. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_CUBLAS_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_CUBLAS_H

#include "runtime/device/drivers/cuda_api.h"
#include "runtime/device/drivers/gemm.h"

typedef int CublasStatus;
typedef struct cublasContext *CublasHandle;

enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
};

typedef struct CublasApi {
    CublasStatus (*cublasCreate_v2)(CublasHandle *handle);
    CublasStatus (*cublasDestroy_v2)(CublasHandle handle);
    CublasStatus (*cublasSetStream_v2)(CublasHandle handle, CUstream stream);
    CublasStatus (*cublasSetMathMode)(CublasHandle handle, int mode);
    CublasStatus (*cublasGemmEx)(CublasHandle handle, int a_operation, int b_operation, int m, int n, int k,
                                 const void *alpha, const void *a, int a_type, int a_leading, const void *b,
                                 int b_type, int b_leading, const void *beta, void *c, int c_type,
                                 int c_leading, int compute_type, int algorithm);
    CublasStatus (*cublasGemmStridedBatchedEx)(CublasHandle handle, int a_operation, int b_operation, int m,
                                               int n, int k, const void *alpha, const void *a, int a_type,
                                               int a_leading, long long a_stride, const void *b, int b_type,
                                               int b_leading, long long b_stride, const void *beta, void *c,
                                               int c_type, int c_leading, long long c_stride, int batch,
                                               int compute_type, int algorithm);
} CublasApi;

/* cuBLAS on one stream. Zeroed, it has not been looked for yet. */
typedef struct Cublas {
    CublasApi api;
    CublasHandle handle;
    bool is_missing;
} Cublas;

/* Does nothing if it is open. Gives CUBLAS_STATUS_NOT_SUPPORTED if cuBLAS is not installed or does not start.
 * A later call tries to start it again, since a full device can show as CUBLAS_STATUS_NOT_INITIALIZED. */
CublasStatus cublas_open(Cublas *cublas, int cuda_major, CUstream stream);
CublasStatus cublas_multiply(const Cublas *cublas, const Gemm *gemm);
void cublas_close(Cublas *cublas); /* takes one that is not open too */

#endif
