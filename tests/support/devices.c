#include "support/devices.h"

#include "runtime/device/drivers/nvrtc.h"
#include "support/simulated_cuda.h"

enum { ARCHITECTURE = 90 };

static void close_device(Env *env, Device *device)
{
    env_free(env, device);
}

static Binary compile(Arena *arena, Device *device, const char *source)
{
    (void)device;
    return nvrtc_compile(arena, source, ARCHITECTURE);
}

static Module *module_load(Env *env, Device *device, Binary binary)
{
    (void)env, (void)binary;
    return (Module *)device;
}

static void module_free(Env *env, Module *module)
{
    (void)env, (void)module;
}

static void *allocate(Env *env, const Device *device, size_t size)
{
    (void)env, (void)size;
    return (void *)device;
}

static void release(const Device *device, void *block)
{
    (void)device, (void)block;
}

static Queue *queue_new(Env *env, const Device *device, void *stream)
{
    (void)env, (void)stream;
    return (Queue *)device;
}

static void queue_free(Queue *queue)
{
    (void)queue;
}

static void upload(Queue *queue, Address to, const void *from, size_t size)
{
    (void)queue, (void)to, (void)from, (void)size;
}

static bool multiply(Queue *queue, const MatrixProduct *product)
{
    (void)queue, (void)product;
    return false;
}

/* Just what making a program calls. */
static const Driver compiling_driver = {.kind = "cuda",
                                        .dialect = DIALECT_CUDA,
                                        .compiles_on_threads = true,
                                        .close = close_device,
                                        .compile = compile,
                                        .module_load = module_load,
                                        .module_free = module_free,
                                        .allocate = allocate,
                                        .release = release,
                                        .queue_new = queue_new,
                                        .queue_free = queue_free,
                                        .upload = upload,
                                        .multiply = multiply};

static const Driver *driver_of(TestDevice kind)
{
    return driver_at(kind == TEST_OPENCL ? TEST_OPENCL : TEST_CUDA);
}

bool test_device_is_present(TestDevice kind)
{
    char problem[DEVICE_TEXT_SIZE];
    if (kind == TEST_SIMULATED_CUDA)
        simulate_cuda();
    if (kind == TEST_NVRTC)
        return !test_device_is_present(TEST_CUDA) && nvrtc_is_installed();
    return driver_of(kind)->count(problem) > 0;
}

Device *test_device_open(Env *env, TestDevice kind)
{
    if (kind != TEST_NVRTC)
        return driver_of(kind)->open(env, 0);
    Device *device = env_alloc(env, sizeof *device);
    *device = (Device){.driver = &compiling_driver,
                       .name = "NVRTC",
                       .compiler = "NVRTC without a GPU",
                       .most_group_threads = 1024,
                       .most_argument_bytes = 4096,
                       .has_f64 = true};
    return device;
}
