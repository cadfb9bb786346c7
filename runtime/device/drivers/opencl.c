/* Each device has an OpenCL context of its own. A Module is a built cl_program, a Function a cl_kernel, and a
 * Queue an in-order cl_command_queue. */
#include "runtime/device/drivers/opencl.h"

#include "runtime/device/drivers/digest.h"
#include "runtime/device/drivers/failure.h"
#include "runtime/device/drivers/opencl_api.h"

#include <limits.h>
#include <stdio.h>

typedef struct OpenClDevice {
    Device base;
    OpenClApi api;
    cl_device_id id;
    cl_context context;
    const char *build_options;
    cl_ulong largest_block; /* in bytes */
    /* On a CPU, the one command queue of all Queues; else NULL. A kernel takes all cores anyway, and PoCL 3
     * miscounts its references, and aborts, when it runs one kernel on two grids at once. */
    cl_command_queue shared_commands;
} OpenClDevice;

typedef struct OpenClModule {
    const OpenClDevice *device;
    cl_program program;
} OpenClModule;

typedef struct OpenClFunction {
    const OpenClDevice *device;
    cl_kernel kernel;
} OpenClFunction;

typedef struct OpenClQueue {
    Env *env;
    const OpenClDevice *device;
    cl_command_queue commands;
} OpenClQueue;

static bool is_out_of_memory(cl_int error)
{
    return error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_RESOURCES ||
           error == CL_OUT_OF_HOST_MEMORY;
}

static void check(Env *env, const OpenClDevice *device, cl_int error, const char *action)
{
    if (error != CL_SUCCESS)
        fail_on_device(env, is_out_of_memory(error) ? STATUS_NO_MEMORY : STATUS_UNSUPPORTED, &device->base,
                       "cannot %s: %s (%d)", action, opencl_error_name(error), error);
}

/* Devices */

static int count_devices(char problem[DEVICE_TEXT_SIZE])
{
    OpenClApi api;
    cl_device_id ids[MOST_OPENCL_DEVICES];
    return opencl_find_devices(&api, ids, problem);
}

/* Leaves the variable as it is if the device does not answer. */
#define ASK(device, property, variable)                                                                      \
    (device)->api.clGetDeviceInfo((device)->id, property, sizeof(variable), &(variable), NULL)

static const char *device_text(Arena *arena, const OpenClDevice *device, cl_device_info property)
{
    size_t size = 0;
    device->api.clGetDeviceInfo(device->id, property, 0, NULL, &size);
    char *text = NEW_ARRAY(arena, char, size + 1);
    device->api.clGetDeviceInfo(device->id, property, size, text, NULL);
    return text;
}

static const char *platform_version(Arena *arena, const OpenClDevice *device, cl_platform_id platform)
{
    size_t size = 0;
    device->api.clGetPlatformInfo(platform, CL_PLATFORM_VERSION, 0, NULL, &size);
    char *text = NEW_ARRAY(arena, char, size + 1);
    device->api.clGetPlatformInfo(platform, CL_PLATFORM_VERSION, size, text, NULL);
    return text;
}

static void read_limits(OpenClDevice *device)
{
    cl_uint units = 1;
    size_t group_threads = 1, threads_by_axis[16] = {SIZE_MAX};
    cl_device_fp_config f32 = 0, f64 = 0;
    cl_device_type type = 0;
    ASK(device, CL_DEVICE_TYPE, type);
    ASK(device, CL_DEVICE_MAX_COMPUTE_UNITS, units);
    ASK(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_threads);
    ASK(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, threads_by_axis);
    ASK(device, CL_DEVICE_MAX_PARAMETER_SIZE, device->base.most_argument_bytes);
    ASK(device, CL_DEVICE_GLOBAL_MEM_SIZE, device->base.memory_bytes);
    ASK(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->largest_block);
    ASK(device, CL_DEVICE_SINGLE_FP_CONFIG, f32);
    ASK(device, CL_DEVICE_DOUBLE_FP_CONFIG, f64);
    device->base.processors = (int)units;
    device->base.most_group_threads = (int)MIN(MIN(group_threads, threads_by_axis[0]), INT_MAX);
    device->base.has_f64 = f64 != 0;
    device->base.is_cpu = type & CL_DEVICE_TYPE_CPU;
    device->build_options = f32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                                ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                : "-cl-std=CL1.2 -w";
}

/* The versions together may be longer than `compiler`, so it holds their digest. */
static void read_names(Env *env, OpenClDevice *device, cl_platform_id platform)
{
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    const char *name = device_text(arena, device, CL_DEVICE_NAME);
    const char *version = device_text(arena, device, CL_DRIVER_VERSION);
    const char *parts[] = {name, version, device_text(arena, device, CL_DEVICE_VERSION),
                           platform_version(arena, device, platform), device->build_options};
    Digest digest = {0};
    for (int i = 0; i < COUNT(parts); i++)
        digest = digest_extend_string(digest, parts[i]);
    snprintf(device->base.name, DEVICE_TEXT_SIZE, "%s", name);
    snprintf(device->base.compiler, DEVICE_TEXT_SIZE, "OpenCL driver %.100s, %s", version,
             digest_text(arena, digest));
    scratch_end(&scratch);
}

static void close_device(Env *env, Device *base)
{
    OpenClDevice *device = (OpenClDevice *)base;
    if (device->shared_commands)
        device->api.clReleaseCommandQueue(device->shared_commands);
    if (device->context)
        device->api.clReleaseContext(device->context);
    env_free(env, device);
}

static Device *open_device(Env *env, int index)
{
    OpenClDevice found = {.base = {.driver = &opencl_driver, .index = index}};
    cl_device_id ids[MOST_OPENCL_DEVICES];
    char problem[DEVICE_TEXT_SIZE];
    if (index >= opencl_find_devices(&found.api, ids, problem))
        fail_as(env, STATUS_UNSUPPORTED, "the device 'opencl:%d' has gone", index);
    found.id = ids[index];
    cl_platform_id platform = NULL;
    ASK(&found, CL_DEVICE_PLATFORM, platform);
    read_limits(&found);
    read_names(env, &found, platform);

    OpenClDevice *device = env_alloc(env, sizeof *device);
    *device = found;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int error;
    device->context = found.api.clCreateContext(properties, 1, &found.id, NULL, NULL, &error);
    if (error == CL_SUCCESS && found.base.is_cpu)
        device->shared_commands = found.api.clCreateCommandQueue(device->context, found.id, 0, &error);
    if (error != CL_SUCCESS)
        close_device(env, &device->base);
    check(env, &found, error, "open the device");
    return &device->base;
}

/* Modules and functions */

static void release_program(void *argument)
{
    const OpenClModule *module = argument;
    module->device->api.clReleaseProgram(module->program);
}

static cl_int build(const OpenClModule *module)
{
    const OpenClDevice *device = module->device;
    return device->api.clBuildProgram(module->program, 1, &device->id, device->build_options, NULL, NULL);
}

static const char *build_log(Arena *arena, const OpenClModule *module)
{
    const OpenClDevice *device = module->device;
    size_t size = 0;
    device->api.clGetProgramBuildInfo(module->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = NEW_ARRAY(arena, char, size + 1);
    device->api.clGetProgramBuildInfo(module->program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return log;
}

static Binary read_binary(Arena *arena, const OpenClModule *module)
{
    const OpenClApi *api = &module->device->api;
    size_t size = 0;
    cl_int error = api->clGetProgramInfo(module->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    void *bytes = arena_alloc(arena, size, 1);
    if (error == CL_SUCCESS)
        error = api->clGetProgramInfo(module->program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    check(arena->env, module->device, error, "read a compiled kernel");
    return (Binary){bytes, size};
}

static Binary compile(Arena *arena, Device *base, const char *source)
{
    Env *env = arena->env;
    const OpenClDevice *device = (const OpenClDevice *)base;
    cl_int error;
    OpenClModule module = {device,
                           device->api.clCreateProgramWithSource(device->context, 1, &source, NULL, &error)};
    check(env, device, error, "compile a kernel");
    Cleanup releasing;
    defer(env, &releasing, release_program, &module);
    error = build(&module);
    if (error == CL_BUILD_PROGRAM_FAILURE)
        fail_to_compile(env, "OpenCL", build_log(arena, &module));
    check(env, device, error, "compile a kernel");
    Binary binary = read_binary(arena, &module);
    defer_run(env, &releasing);
    return binary;
}

static void module_free(Env *env, Module *handle)
{
    OpenClModule *module = (OpenClModule *)handle;
    if (module->program)
        release_program(module);
    env_free(env, module);
}

static Module *module_load(Env *env, Device *base, Binary binary)
{
    const OpenClDevice *device = (const OpenClDevice *)base;
    OpenClModule *module = env_alloc(env, sizeof *module);
    const unsigned char *bytes = binary.bytes;
    cl_int error;
    module->device = device;
    module->program = device->api.clCreateProgramWithBinary(device->context, 1, &device->id, &binary.size,
                                                            &bytes, NULL, &error);
    if (error == CL_SUCCESS)
        error = build(module);
    if (error == CL_SUCCESS)
        return (Module *)module;
    module_free(env, (Module *)module);
    if (is_out_of_memory(error))
        fail_device_full(env, base, binary.size);
    return NULL;
}

static Function *function_new(Env *env, const Module *handle, const char *name)
{
    const OpenClModule *module = (const OpenClModule *)handle;
    const OpenClDevice *device = module->device;
    OpenClFunction *function = env_alloc(env, sizeof *function);
    cl_int error;
    cl_kernel kernel = device->api.clCreateKernel(module->program, name, &error);
    if (error != CL_SUCCESS)
        env_free(env, function);
    if (error == CL_INVALID_KERNEL_NAME)
        fail_on_device(env, STATUS_UNSUPPORTED, &device->base, "a module has no function '%.100s'", name);
    check(env, device, error, "load a function");
    *function = (OpenClFunction){device, kernel};
    return (Function *)function;
}

static void function_free(Env *env, Function *handle)
{
    OpenClFunction *function = (OpenClFunction *)handle;
    function->device->api.clReleaseKernel(function->kernel);
    env_free(env, function);
}

/* OpenCL never promises that two work-groups run at the same time. */
static int resident_groups(const Function *function, int group_threads)
{
    (void)function, (void)group_threads;
    return 0;
}

/* Memory */

static void *allocate(Env *env, const Device *base, size_t size)
{
    const OpenClDevice *device = (const OpenClDevice *)base;
    if (size > base->memory_bytes)
        fail_device_full(env, base, size);
    if (size > device->largest_block)
        fail_on_device(env, STATUS_NO_MEMORY, base,
                       "out of memory: cannot allocate %zu bytes, as the device allows %llu in one block",
                       size, (unsigned long long)device->largest_block);
    /* PoCL aborts the process if it finds no memory at a block's first use. A CPU device's memory is the
     * host's anyway, and asking for that makes it allocate at once, where it reports a failure. */
    cl_mem_flags flags = CL_MEM_READ_WRITE | (base->is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int error;
    cl_mem block = device->api.clCreateBuffer(device->context, flags, size, NULL, &error);
    if (is_out_of_memory(error))
        fail_device_full(env, base, size);
    check(env, device, error, "allocate memory");
    return block;
}

static void release(const Device *base, void *block)
{
    ((const OpenClDevice *)base)->api.clReleaseMemObject(block);
}

/* The total size of the blocks that the addresses lie in, each counted once. */
static size_t block_bytes(const OpenClDevice *device, const Address *addresses, int count)
{
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (addresses[first].block != addresses[i].block)
            first++;
        size_t size = 0;
        if (first == i && addresses[i].block)
            device->api.clGetMemObjectInfo(addresses[i].block, CL_MEM_SIZE, sizeof size, &size, NULL);
        total += size;
    }
    return total;
}

/* Queues */

/* Most platforms give a block its memory only when a command first uses it, so any command can find the
 * device full. */
static void check_command(const OpenClQueue *queue, cl_int error, const char *action,
                          const Address *addresses, int count)
{
    if (is_out_of_memory(error))
        fail_on_device(queue->env, STATUS_NO_MEMORY, &queue->device->base,
                       "out of memory: cannot %s, which needs blocks of %zu bytes: %s", action,
                       block_bytes(queue->device, addresses, count), opencl_error_name(error));
    check(queue->env, queue->device, error, action);
}

static Queue *queue_new(Env *env, const Device *base, void *stream)
{
    const OpenClDevice *device = (const OpenClDevice *)base;
    if (stream)
        fail_on_device(env, STATUS_UNSUPPORTED, base,
                       "cannot use the host's command queue, which belongs to another OpenCL context");
    OpenClQueue *queue = env_alloc(env, sizeof *queue);
    *queue = (OpenClQueue){env, device, device->shared_commands};
    cl_int error = CL_SUCCESS;
    if (!queue->commands)
        queue->commands = device->api.clCreateCommandQueue(device->context, device->id, 0, &error);
    if (error != CL_SUCCESS)
        env_free(env, queue);
    check(env, device, error, "create a queue");
    return (Queue *)queue;
}

static void queue_free(Queue *handle)
{
    OpenClQueue *queue = (OpenClQueue *)handle;
    queue->device->api.clFinish(queue->commands);
    if (!queue->device->shared_commands)
        queue->device->api.clReleaseCommandQueue(queue->commands);
    env_free(queue->env, queue);
}

static void upload(Queue *handle, Address to, const void *from, size_t size)
{
    const OpenClQueue *queue = (const OpenClQueue *)handle;
    if (size == 0)
        return;
    cl_int error = queue->device->api.clEnqueueWriteBuffer(queue->commands, to.block, CL_TRUE, to.offset,
                                                           size, from, 0, NULL, NULL);
    check_command(queue, error, "copy to the device", &to, 1);
}

static void download(Queue *handle, void *to, Address from, size_t size)
{
    const OpenClQueue *queue = (const OpenClQueue *)handle;
    if (size == 0)
        return;
    cl_int error = queue->device->api.clEnqueueReadBuffer(queue->commands, from.block, CL_TRUE, from.offset,
                                                          size, to, 0, NULL, NULL);
    check_command(queue, error, "copy from the device", &from, 1);
}

static void copy(Queue *handle, Address to, Address from, size_t size)
{
    const OpenClQueue *queue = (const OpenClQueue *)handle;
    if (size == 0)
        return;
    cl_int error = queue->device->api.clEnqueueCopyBuffer(queue->commands, from.block, to.block, from.offset,
                                                          to.offset, size, 0, NULL, NULL);
    check_command(queue, error, "copy within the device", (Address[]){to, from}, 2);
}

static cl_int set_arguments(const OpenClApi *api, cl_kernel kernel, const Launch *launch)
{
    cl_int error = CL_SUCCESS;
    cl_uint next = 0;
    for (int i = 0; i < launch->address_count && error == CL_SUCCESS; i++) {
        cl_mem block = launch->addresses[i].block;
        cl_ulong offset = launch->addresses[i].offset;
        error = api->clSetKernelArg(kernel, next++, sizeof block, &block);
        if (error == CL_SUCCESS)
            error = api->clSetKernelArg(kernel, next++, sizeof offset, &offset);
    }
    for (int i = 0; i < launch->number_count && error == CL_SUCCESS; i++)
        error = api->clSetKernelArg(kernel, next++, sizeof(cl_long), &launch->numbers[i]);
    return error;
}

static bool launch_function(Queue *handle, Function *function, const Launch *launch)
{
    const OpenClQueue *queue = (const OpenClQueue *)handle;
    const OpenClDevice *device = queue->device;
    if (!launch_has_work(queue->env, &device->base, launch, UINT32_MAX))
        return true;
    if (launch->cooperative)
        return false;
    cl_kernel kernel = ((const OpenClFunction *)function)->kernel;
    size_t group_threads = (size_t)launch->group_threads, threads = (size_t)launch->groups * group_threads;
    cl_int error = set_arguments(&device->api, kernel, launch);
    if (error == CL_SUCCESS)
        error = device->api.clEnqueueNDRangeKernel(queue->commands, kernel, 1, NULL, &threads, &group_threads,
                                                   0, NULL, NULL);
    check_command(queue, error, "launch a kernel", launch->addresses, launch->address_count);
    return true;
}

static void finish(Queue *handle)
{
    const OpenClQueue *queue = (const OpenClQueue *)handle;
    check(queue->env, queue->device, queue->device->api.clFinish(queue->commands), "finish its work");
}

const Driver opencl_driver = {
    .kind = "opencl",
    .dialect = DIALECT_OPENCL,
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
    .finish = finish,
};
