/* The part of CUDA's runtime that PyTorch needs for tensors and streams, on top of the simulated driver. It
 * launches no kernel: tests/python/simulated_torch.py computes PyTorch's ops on the CPU.
 * The errors that occur have the same numbers in the runtime and in the driver. */
#include "support/simulated/queue.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device);
CUresult cuDeviceGetName(char *name, int size, CUdevice device);
CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device);
CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamSynchronize(CUstream stream);

enum { MOST_STREAMS = 256 };

/* The runtime leaves the primary context current in each thread that calls it. */
static void start(void)
{
    static _Thread_local bool has_started;
    if (!has_started)
        cuCtxPushCurrent_v2(NULL);
    has_started = true;
}

/* The device */

/* The beginning of cudaDeviceProp in CUDA 13. */
typedef struct Properties {
    char name[256], uuid[16], luid[8];
    unsigned luid_mask;
    size_t memory_bytes, shared_bytes;
    int registers, warp_size;
    size_t pitch;
    int most_threads, block_sizes[3], grid_sizes[3];
    size_t constant_bytes;
    int major, minor;
    size_t texture_alignments[2];
    int processors;
} Properties;

CUresult cudaGetDeviceProperties(Properties *properties, int device)
{
    *properties = (Properties){.warp_size = 32};
    cuDeviceGetName(properties->name, sizeof properties->name, device);
    cuDeviceTotalMem_v2(&properties->memory_bytes, device);
    cuDeviceGetAttribute(&properties->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(&properties->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return cuDeviceGetAttribute(&properties->processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
}

static CUresult answer(int *place, int value)
{
    *place = value;
    return CUDA_SUCCESS;
}

CUresult cudaGetDeviceCount(int *count)
{
    return answer(count, 1);
}

CUresult cudaGetDevice(int *device)
{
    return answer(device, 0);
}

CUresult cudaSetDevice(int device)
{
    start();
    return CUDA_SUCCESS;
}

CUresult cudaDriverGetVersion(int *version)
{
    return answer(version, 13000);
}

CUresult cudaGetLastError(void)
{
    return CUDA_SUCCESS;
}

/* Streams, of which PyTorch keeps a pool for ever */

static CUstream streams[MOST_STREAMS];
static int stream_count;

CUresult cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    return answer(least, 0) | answer(greatest, -1);
}

CUresult cudaStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    start();
    CUresult error = cuStreamCreate(stream, flags);
    streams[stream_count++] = *stream;
    return error;
}

CUresult cudaStreamIsCapturing(CUstream stream, int *status)
{
    return answer(status, 0);
}

/* PyTorch reads the further results only during a capture. */
CUresult cudaStreamGetCaptureInfo(CUstream stream, int *status)
{
    return answer(status, 0);
}

CUresult cudaStreamSynchronize(CUstream stream)
{
    start();
    return cuStreamSynchronize(stream);
}

CUresult cudaDeviceSynchronize(void)
{
    for (int i = 0; i < stream_count; i++)
        cudaStreamSynchronize(streams[i]);
    return cudaStreamSynchronize(NULL);
}

/* Events. To wait for one is to wait for the stream on which it was recorded. */

typedef struct Event {
    CUstream stream;
    struct timespec time;
} Event;

CUresult cudaEventCreateWithFlags(Event **event, unsigned flags)
{
    *event = calloc(1, sizeof **event);
    return CUDA_SUCCESS;
}

static void note_time(const void *argument)
{
    clock_gettime(CLOCK_MONOTONIC, &(*(Event *const *)argument)->time);
}

CUresult cudaEventRecord(Event *event, CUstream stream)
{
    start();
    event->stream = stream;
    return simulated_enqueue(stream, note_time, &event, sizeof(Event *));
}

CUresult cudaEventRecordWithFlags(Event *event, CUstream stream, unsigned flags)
{
    return cudaEventRecord(event, stream);
}

CUresult cudaEventSynchronize(Event *event)
{
    return cudaStreamSynchronize(event->stream);
}

CUresult cudaEventQuery(Event *event)
{
    return cudaEventSynchronize(event);
}

CUresult cudaStreamWaitEvent(CUstream stream, Event *event, unsigned flags)
{
    return cudaEventSynchronize(event);
}

CUresult cudaEventElapsedTime(float *ms, Event *first, Event *last)
{
    *ms = (float)(last->time.tv_sec - first->time.tv_sec) * 1e3F +
          (float)(last->time.tv_nsec - first->time.tv_nsec) * 1e-6F;
    return CUDA_SUCCESS;
}

CUresult cudaEventDestroy(Event *event)
{
    CUresult error = cudaEventSynchronize(event);
    free(event);
    return error;
}

/* Memory */

CUresult cudaMalloc(CUdeviceptr *address, size_t size)
{
    start();
    return cuMemAlloc_v2(address, size);
}

CUresult cudaFree(CUdeviceptr address)
{
    cudaDeviceSynchronize();
    return address ? cuMemFree_v2(address) : CUDA_SUCCESS;
}

CUresult cudaMemGetInfo(size_t *unused, size_t *total)
{
    *unused = 0;
    return cuDeviceTotalMem_v2(total, 0);
}

CUresult cudaHostAlloc(void **block, size_t size, unsigned flags)
{
    *block = malloc(size);
    return CUDA_SUCCESS;
}
