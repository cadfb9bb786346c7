/* libcuda.so.1, with one device. Work is done as late as CUDA allows, so a missing wait gives a wrong result.
 */
#include "support/simulated/queue.h"

#include <dlfcn.h>
#include <elf.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_INVALID_CONTEXT = 201,

    PROCESSORS = 2,
    RESIDENT_GROUPS = 10, /* on each */
    MOST_THREADS = 1024,
    MOST_ARGUMENTS = 128,
    MEMORY_BYTES = 1 << 30,
    CONTEXT_BYTES = 1 << 20,
    BLOCK_ALIGNMENT = 256,
};

/* The device and its context */

static struct CUctx_st {
    size_t used;
} primary = {CONTEXT_BYTES};

static _Thread_local int pushed_contexts;

#define NEED_CONTEXT()                                                                                       \
    if (!pushed_contexts)                                                                                    \
    return CUDA_ERROR_INVALID_CONTEXT

CUresult cuInit(unsigned flags)
{
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = "a simulated error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    *device = index;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    (void)snprintf(name, (size_t)size, "a simulation");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = MOST_THREADS; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = PROCESSORS; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: *value = 1; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    *bytes = MEMORY_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    return CUDA_SUCCESS;
}

/* PyTorch asks for this, and dimc does not. */
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    *flags = 0, *is_active = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = pushed_contexts ? &primary : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    pushed_contexts++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    NEED_CONTEXT();
    pushed_contexts--;
    *context = &primary;
    return CUDA_SUCCESS;
}

/* Streams. None waits for another unless it is told to. */

typedef struct Work {
    struct Work *next;
    void (*run)(const void *argument);
    int64_t argument[];
} Work;

struct CUstream_st {
    Work *first, *last;
};

static struct CUstream_st default_stream;
static _Thread_local struct CUstream_st thread_stream;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* NULL and CU_STREAM_LEGACY both name the default stream. CU_STREAM_PER_THREAD is 2. */
static CUstream resolve(CUstream stream)
{
    return (uintptr_t)stream <= 1 ? &default_stream : (uintptr_t)stream == 2 ? &thread_stream : stream;
}

CUresult simulated_enqueue(CUstream stream, void (*run)(const void *argument), const void *argument,
                           size_t size)
{
    NEED_CONTEXT();
    Work *work = calloc(1, sizeof *work + size);
    work->run = run;
    memcpy(work->argument, argument, size);
    stream = resolve(stream);
    pthread_mutex_lock(&lock);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    NEED_CONTEXT();
    stream = resolve(stream);
    pthread_mutex_lock(&lock);
    for (Work *work; (work = stream->first); free(work)) {
        stream->first = work->next;
        work->run(work->argument);
    }
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    NEED_CONTEXT();
    *stream = calloc(1, sizeof **stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    if ((uintptr_t)stream <= 2)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = cuStreamSynchronize(stream);
    free(stream);
    return result;
}

/* Memory. It starts dirty, as a GPU's does. */

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    NEED_CONTEXT();
    void *block;
    if (size > MEMORY_BYTES - __atomic_load_n(&primary.used, __ATOMIC_RELAXED) ||
        posix_memalign(&block, BLOCK_ALIGNMENT, size) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    __atomic_add_fetch(&primary.used, malloc_usable_size(block), __ATOMIC_RELAXED);
    *address = (uintptr_t)memset(block, 0xA5, size) ^ DEVICE_ADDRESS_BIT;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    NEED_CONTEXT();
    __atomic_sub_fetch(&primary.used, malloc_usable_size(simulated_memory(address)), __ATOMIC_RELAXED);
    free(simulated_memory(address));
    return CUDA_SUCCESS;
}

typedef struct Copy {
    void *to;
    const void *from;
    size_t size;
} Copy;

static void run_copy(const void *argument)
{
    const Copy *copy = argument;
    memcpy(copy->to, copy->from, copy->size);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return simulated_enqueue(stream, run_copy, &(Copy){simulated_memory(to), from, size}, sizeof(Copy));
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return simulated_enqueue(stream, run_copy, &(Copy){to, simulated_memory(from), size}, sizeof(Copy));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return cuMemcpyHtoDAsync_v2(to, simulated_memory(from), size, stream);
}

/* Modules are shared libraries from nvrtc.c, and a function is the SimulatedKernel of that name. */

struct CUfunc_st {
    void *entry;
    const char *parameters; /* a letter for each: p for a pointer, n for a number */
    void (*launch)(void *entry, const int64_t *arguments, unsigned groups, unsigned threads,
                   bool cooperative);
};

/* The file stays open, since the loader knows a library by its path. The section headers are its end. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    NEED_CONTEXT();
    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    const Elf64_Ehdr *header = image;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    int file = memfd_create("module", MFD_CLOEXEC);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    *module = write(file, image, size) == (ssize_t)size ? dlopen(path, RTLD_NOW | RTLD_NODELETE) : NULL;
    return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleUnload(CUmodule module)
{
    NEED_CONTEXT();
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    NEED_CONTEXT();
    char symbol[128];
    (void)snprintf(symbol, sizeof symbol, "simulated_%s", name);
    *function = dlsym(module, symbol);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int block_threads,
                                                     size_t shared_bytes)
{
    NEED_CONTEXT();
    *blocks = RESIDENT_GROUPS;
    return CUDA_SUCCESS;
}

typedef struct KernelLaunch {
    CUfunction function;
    unsigned groups, threads;
    bool cooperative;
    int64_t arguments[MOST_ARGUMENTS];
} KernelLaunch;

static void run_kernel(const void *argument)
{
    const KernelLaunch *launch = argument;
    launch->function->launch(launch->function->entry, launch->arguments, launch->groups, launch->threads,
                             launch->cooperative);
}

static CUresult enqueue_kernel(KernelLaunch *launch, CUstream stream, void **arguments)
{
    const char *parameters = launch->function->parameters;
    if (strlen(parameters) > MOST_ARGUMENTS || launch->groups == 0 || launch->threads > MOST_THREADS)
        return CUDA_ERROR_INVALID_VALUE;
    if (launch->cooperative && launch->groups > PROCESSORS * RESIDENT_GROUPS)
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    for (int i = 0; parameters[i]; i++)
        launch->arguments[i] =
            (int64_t)(*(const uint64_t *)arguments[i] ^ (parameters[i] == 'p' ? DEVICE_ADDRESS_BIT : 0));
    return simulated_enqueue(stream, run_kernel, launch, sizeof *launch);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    return enqueue_kernel(&(KernelLaunch){function, grid_x, block_x, .cooperative = false}, stream,
                          arguments);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void **arguments)
{
    return enqueue_kernel(&(KernelLaunch){function, grid_x, block_x, .cooperative = true}, stream, arguments);
}
