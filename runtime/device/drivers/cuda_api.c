#include "runtime/device/drivers/cuda_api.h"

#include "runtime/device/drivers/library.h"

#include <stdio.h>

static const LibraryEntry entries[] = {
    LIBRARY_ENTRY(CudaApi, cuInit),
    LIBRARY_ENTRY(CudaApi, cuDriverGetVersion),
    LIBRARY_ENTRY(CudaApi, cuGetErrorString),
    LIBRARY_ENTRY(CudaApi, cuDeviceGetCount),
    LIBRARY_ENTRY(CudaApi, cuDeviceGet),
    LIBRARY_ENTRY(CudaApi, cuDeviceGetName),
    LIBRARY_ENTRY(CudaApi, cuDeviceGetAttribute),
    LIBRARY_ENTRY(CudaApi, cuDeviceTotalMem_v2),
    LIBRARY_ENTRY(CudaApi, cuDevicePrimaryCtxRetain),
    LIBRARY_ENTRY(CudaApi, cuDevicePrimaryCtxRelease_v2),
    LIBRARY_ENTRY(CudaApi, cuCtxGetCurrent),
    LIBRARY_ENTRY(CudaApi, cuCtxPushCurrent_v2),
    LIBRARY_ENTRY(CudaApi, cuCtxPopCurrent_v2),
    LIBRARY_ENTRY(CudaApi, cuModuleLoadData),
    LIBRARY_ENTRY(CudaApi, cuModuleUnload),
    LIBRARY_ENTRY(CudaApi, cuModuleGetFunction),
    LIBRARY_ENTRY(CudaApi, cuOccupancyMaxActiveBlocksPerMultiprocessor),
    LIBRARY_ENTRY(CudaApi, cuMemAlloc_v2),
    LIBRARY_ENTRY(CudaApi, cuMemFree_v2),
    LIBRARY_ENTRY(CudaApi, cuStreamCreate),
    LIBRARY_ENTRY(CudaApi, cuStreamDestroy_v2),
    LIBRARY_ENTRY(CudaApi, cuStreamSynchronize),
    LIBRARY_ENTRY(CudaApi, cuMemcpyHtoDAsync_v2),
    LIBRARY_ENTRY(CudaApi, cuMemcpyDtoHAsync_v2),
    LIBRARY_ENTRY(CudaApi, cuMemcpyDtoDAsync_v2),
    LIBRARY_ENTRY(CudaApi, cuLaunchKernel),
    LIBRARY_ENTRY(CudaApi, cuLaunchCooperativeKernel),
    {0},
};

int cuda_find_devices(CudaApi *api, char problem[DEVICE_TEXT_SIZE])
{
    if (!library_load("libcuda.so.1", entries, api, problem))
        return 0;
    int count = 0;
    CUresult result = api->cuInit(0);
    if (result == CUDA_SUCCESS)
        result = api->cuDeviceGetCount(&count);
    if (result != CUDA_SUCCESS) {
        snprintf(problem, DEVICE_TEXT_SIZE, "the CUDA driver does not start: %.180s (%d)",
                 cuda_error_text(api, result), result);
        return 0;
    }
    if (count == 0)
        snprintf(problem, DEVICE_TEXT_SIZE, "the CUDA driver finds no GPU");
    return count;
}

const char *cuda_error_text(const CudaApi *api, CUresult error)
{
    const char *text = NULL;
    return api->cuGetErrorString(error, &text) == CUDA_SUCCESS && text ? text : "a CUDA error";
}
