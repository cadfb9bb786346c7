/* A device works in its primary context, which the CUDA runtime and PyTorch use too, so their memory and
 * streams are valid here. Each call makes that context current only for as long as it needs it. */
#include "runtime/device/drivers/cuda.h"

#include "runtime/device/drivers/cublas.h"
#include "runtime/device/drivers/cuda_api.h"
#include "runtime/device/drivers/failure.h"
#include "runtime/device/drivers/nvrtc.h"
#include "runtime/device/drivers/toolkit.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENT_BYTES = 4096, MOST_GROUPS = INT32_MAX };

typedef struct CudaDevice {
    Device base;
    CudaApi api;
    CUdevice id;
    CUcontext context;
    int cuda_major;   /* the newest toolkit that serves both the driver and the GPU */
    int architecture; /* 90 for compute capability 9.0 */
    bool has_cooperative_launch;
} CudaDevice;

typedef struct CudaModule {
    const CudaDevice *device;
    CUmodule loaded;
} CudaModule;

typedef struct CudaFunction {
    const CudaDevice *device;
    CUfunction entry;
} CudaFunction;

typedef struct CudaQueue {
    Env *env;
    const CudaDevice *device;
    CUstream stream;
    bool owns_stream;
    Cublas cublas;
} CudaQueue;

/* Makes the device's context current, and returns whether it had to. Nothing may fail before the `leave`. */
static bool enter(const CudaDevice *device)
{
    CUcontext current = NULL;
    device->api.cuCtxGetCurrent(&current);
    return current != device->context && device->api.cuCtxPushCurrent_v2(device->context) == CUDA_SUCCESS;
}

static void leave(const CudaDevice *device, bool pushed)
{
    CUcontext popped;
    if (pushed)
        device->api.cuCtxPopCurrent_v2(&popped);
}

static void check(Env *env, const CudaDevice *device, CUresult result, const char *action)
{
    if (result != CUDA_SUCCESS)
        fail_on_device(env, result == CUDA_ERROR_OUT_OF_MEMORY ? STATUS_NO_MEMORY : STATUS_UNSUPPORTED,
                       &device->base, "cannot %s: %s (%d)", action, cuda_error_text(&device->api, result),
                       result);
}

/* Devices */

static int count_devices(char problem[DEVICE_TEXT_SIZE])
{
    CudaApi api;
    return cuda_find_devices(&api, problem);
}

static int attribute(Env *env, const CudaDevice *device, int which)
{
    int value = 0;
    check(env, device, device->api.cuDeviceGetAttribute(&value, which, device->id),
          "read a property of the device");
    return value;
}

/* NVRTC's version is left out of `compiler`, so that a warm cache spares loading it. Any version gives a
 * correct binary, and one that this driver cannot load is compiled again. */
static void read_properties(Env *env, CudaDevice *device)
{
    const CudaApi *api = &device->api;
    Device *base = &device->base;
    int version = 0;
    size_t memory_bytes = 0;
    check(env, device, api->cuDeviceGetName(base->name, DEVICE_TEXT_SIZE - 1, device->id),
          "read the device's name");
    check(env, device, api->cuDriverGetVersion(&version), "read the driver's version");
    check(env, device, api->cuDeviceTotalMem_v2(&memory_bytes, device->id), "read the size of the memory");
    device->architecture = 10 * attribute(env, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute(env, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device->cuda_major = toolkit_major_for(version / 1000, device->architecture);
    device->has_cooperative_launch = attribute(env, device, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
    base->processors = attribute(env, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    base->most_group_threads = attribute(env, device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    base->most_argument_bytes = MOST_ARGUMENT_BYTES;
    base->memory_bytes = memory_bytes;
    base->has_f64 = true;
    base->has_matrix_units = device->architecture >= 80;
    snprintf(base->compiler, DEVICE_TEXT_SIZE, "CUDA driver %d.%d, sm_%d, " NVRTC_ARITHMETIC, version / 1000,
             version % 1000 / 10, device->architecture);
}

static Device *open_device(Env *env, int index)
{
    CudaDevice found = {.base = {.driver = &cuda_driver, .index = index}};
    char problem[DEVICE_TEXT_SIZE];
    if (index >= cuda_find_devices(&found.api, problem))
        fail_as(env, STATUS_UNSUPPORTED, "the device 'cuda:%d' has gone", index);
    check(env, &found, found.api.cuDeviceGet(&found.id, index), "open the device");
    read_properties(env, &found);

    CudaDevice *device = env_alloc(env, sizeof *device);
    *device = found;
    CUresult result = found.api.cuDevicePrimaryCtxRetain(&device->context, found.id);
    if (result != CUDA_SUCCESS)
        env_free(env, device);
    check(env, &found, result, "open the device");
    return &device->base;
}

static void close_device(Env *env, Device *base)
{
    CudaDevice *device = (CudaDevice *)base;
    device->api.cuDevicePrimaryCtxRelease_v2(device->id);
    env_free(env, device);
}

/* Modules and functions */

static Binary compile(Arena *arena, Device *base, const char *source)
{
    const CudaDevice *device = (const CudaDevice *)base;
    return nvrtc_compile_for_driver(arena, source, device->architecture, device->cuda_major);
}

static bool blames_binary(CUresult result)
{
    return result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
           result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           result == CUDA_ERROR_INVALID_SOURCE;
}

static Module *module_load(Env *env, Device *base, Binary binary)
{
    const CudaDevice *device = (const CudaDevice *)base;
    CudaModule *module = env_alloc(env, sizeof *module);
    module->device = device;
    bool pushed = enter(device);
    CUresult result = device->api.cuModuleLoadData(&module->loaded, binary.bytes);
    leave(device, pushed);
    if (result == CUDA_SUCCESS)
        return (Module *)module;
    env_free(env, module);
    if (!blames_binary(result))
        check(env, device, result, "load a module");
    return NULL;
}

static void module_free(Env *env, Module *handle)
{
    CudaModule *module = (CudaModule *)handle;
    bool pushed = enter(module->device);
    module->device->api.cuModuleUnload(module->loaded);
    leave(module->device, pushed);
    env_free(env, module);
}

static Function *function_new(Env *env, const Module *handle, const char *name)
{
    const CudaModule *module = (const CudaModule *)handle;
    const CudaDevice *device = module->device;
    CudaFunction found = {.device = device};
    bool pushed = enter(device);
    CUresult result = device->api.cuModuleGetFunction(&found.entry, module->loaded, name);
    leave(device, pushed);
    if (result == CUDA_ERROR_NOT_FOUND)
        fail_on_device(env, STATUS_UNSUPPORTED, &device->base, "a module has no function '%.100s'", name);
    check(env, device, result, "load a function");
    return memcpy(env_alloc(env, sizeof found), &found, sizeof found);
}

/* The CUfunction belongs to its module. */
static void function_free(Env *env, Function *function)
{
    env_free(env, function);
}

static int resident_groups(const Function *handle, int group_threads)
{
    const CudaFunction *function = (const CudaFunction *)handle;
    const CudaDevice *device = function->device;
    if (!device->has_cooperative_launch)
        return 0;
    int each = 0;
    bool pushed = enter(device);
    CUresult result =
        device->api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, function->entry, group_threads, 0);
    leave(device, pushed);
    return result == CUDA_SUCCESS ? each * device->base.processors : 0;
}

/* Memory */

static void *allocate(Env *env, const Device *base, size_t size)
{
    const CudaDevice *device = (const CudaDevice *)base;
    if (size > base->memory_bytes)
        fail_device_full(env, base, size);
    CUdeviceptr address = 0;
    bool pushed = enter(device);
    CUresult result = device->api.cuMemAlloc_v2(&address, size);
    leave(device, pushed);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        fail_device_full(env, base, size);
    check(env, device, result, "allocate memory");
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): the host never follows it */
}

static void release(const Device *base, void *block)
{
    const CudaDevice *device = (const CudaDevice *)base;
    bool pushed = enter(device);
    device->api.cuMemFree_v2((uintptr_t)block);
    leave(device, pushed);
}

/* Queues */

static Queue *queue_new(Env *env, const Device *base, void *stream)
{
    const CudaDevice *device = (const CudaDevice *)base;
    CudaQueue *queue = env_alloc(env, sizeof *queue);
    *queue = (CudaQueue){.env = env, .device = device, .stream = stream, .owns_stream = !stream};
    if (stream)
        return (Queue *)queue;
    bool pushed = enter(device);
    CUresult result = device->api.cuStreamCreate(&queue->stream, CU_STREAM_NON_BLOCKING);
    leave(device, pushed);
    if (result != CUDA_SUCCESS)
        env_free(env, queue);
    check(env, device, result, "create a stream");
    return (Queue *)queue;
}

static void queue_free(Queue *handle)
{
    CudaQueue *queue = (CudaQueue *)handle;
    const CudaDevice *device = queue->device;
    bool pushed = enter(device);
    device->api.cuStreamSynchronize(queue->stream);
    cublas_close(&queue->cublas);
    if (queue->owns_stream)
        device->api.cuStreamDestroy_v2(queue->stream);
    leave(device, pushed);
    env_free(queue->env, queue);
}

/* Both transfers wait for the stream, since a copy to or from pinned memory returns before it has begun. */
static void upload(Queue *handle, Address to, const void *from, size_t size)
{
    const CudaQueue *queue = (const CudaQueue *)handle;
    const CudaDevice *device = queue->device;
    if (size == 0)
        return;
    bool pushed = enter(device);
    CUresult result = device->api.cuMemcpyHtoDAsync_v2(cuda_pointer(to), from, size, queue->stream);
    if (result == CUDA_SUCCESS)
        result = device->api.cuStreamSynchronize(queue->stream);
    leave(device, pushed);
    check(queue->env, device, result, "copy to the device");
}

static void download(Queue *handle, void *to, Address from, size_t size)
{
    const CudaQueue *queue = (const CudaQueue *)handle;
    const CudaDevice *device = queue->device;
    if (size == 0)
        return;
    bool pushed = enter(device);
    CUresult result = device->api.cuMemcpyDtoHAsync_v2(to, cuda_pointer(from), size, queue->stream);
    if (result == CUDA_SUCCESS)
        result = device->api.cuStreamSynchronize(queue->stream);
    leave(device, pushed);
    check(queue->env, device, result, "copy from the device");
}

static void copy(Queue *handle, Address to, Address from, size_t size)
{
    const CudaQueue *queue = (const CudaQueue *)handle;
    const CudaDevice *device = queue->device;
    if (size == 0)
        return;
    bool pushed = enter(device);
    CUresult result =
        device->api.cuMemcpyDtoDAsync_v2(cuda_pointer(to), cuda_pointer(from), size, queue->stream);
    leave(device, pushed);
    check(queue->env, device, result, "copy within the device");
}

static bool launch_function(Queue *handle, Function *function, const Launch *launch)
{
    const CudaQueue *queue = (const CudaQueue *)handle;
    const CudaDevice *device = queue->device;
    if (!launch_has_work(queue->env, &device->base, launch, MOST_GROUPS))
        return true;
    CUdeviceptr pointers[MAX_LAUNCH_ARGUMENTS];
    void *arguments[MAX_LAUNCH_ARGUMENTS];
    for (int i = 0; i < launch->address_count; i++) {
        pointers[i] = cuda_pointer(launch->addresses[i]);
        arguments[i] = &pointers[i];
    }
    for (int i = 0; i < launch->number_count; i++)
        arguments[launch->address_count + i] = (void *)&launch->numbers[i];

    CUfunction entry = ((const CudaFunction *)function)->entry;
    unsigned groups = (unsigned)launch->groups, threads = (unsigned)launch->group_threads;
    bool pushed = enter(device);
    CUresult result;
    if (launch->cooperative)
        result = device->api.cuLaunchCooperativeKernel(entry, groups, 1, 1, threads, 1, 1, 0, queue->stream,
                                                       arguments);
    else
        result =
            device->api.cuLaunchKernel(entry, groups, 1, 1, threads, 1, 1, 0, queue->stream, arguments, NULL);
    leave(device, pushed);
    if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        return false;
    check(queue->env, device, result, "launch a kernel");
    return true;
}

static bool multiply(Queue *handle, const MatrixProduct *product)
{
    CudaQueue *queue = (CudaQueue *)handle;
    const CudaDevice *device = queue->device;
    Gemm gemm;
    if (!gemm_from_product(product, &gemm))
        return false;
    bool pushed = enter(device);
    CublasStatus status = cublas_open(&queue->cublas, device->cuda_major, queue->stream);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublas_multiply(&queue->cublas, &gemm);
    leave(device, pushed);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
        return false;
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        fail_on_device(queue->env, STATUS_NO_MEMORY, &device->base,
                       "out of memory: cuBLAS cannot allocate its workspace");
    if (status != CUBLAS_STATUS_SUCCESS)
        fail_on_device(queue->env, STATUS_UNSUPPORTED, &device->base,
                       "cannot multiply [%lld, %lld] by [%lld, %lld]: cuBLAS fails with status %d",
                       (long long)product->rows, (long long)product->depth, (long long)product->depth,
                       (long long)product->columns, status);
    return true;
}

static void finish(Queue *handle)
{
    const CudaQueue *queue = (const CudaQueue *)handle;
    bool pushed = enter(queue->device);
    CUresult result = queue->device->api.cuStreamSynchronize(queue->stream);
    leave(queue->device, pushed);
    check(queue->env, queue->device, result, "finish its work");
}

const Driver cuda_driver = {
    .kind = "cuda",
    .dialect = DIALECT_CUDA,
    .compiles_on_threads = true,
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .compile = compile,
    .module_load = module_load,
    .module_free = module_free,
    .function_new = function_new,
    .function_free = function_free,
    .resident_groups = resident_groups,
    .allocate = allocate,
    .release = release,
    .queue_new = queue_new,
    .queue_free = queue_free,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch_function,
    .multiply = multiply,
    .finish = finish,
};
