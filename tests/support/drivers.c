#include "support/drivers.h"

#include "support/devices.h"
#include "support/simulated_cuda.h"

#include <stdlib.h>

/* y[i] = x[i] * x[i] + (shift >> 32) for i < count. */
const char *const square_sources[] = {
    [DIALECT_OPENCL] = "#pragma OPENCL FP_CONTRACT OFF\n"
                       "__kernel void square(__global char *y, ulong y_at, __global char *x, ulong x_at,\n"
                       "                     long count, long shift) {\n"
                       "    long i = get_global_id(0);\n"
                       "    if (i >= count) return;\n"
                       "    float v = ((__global float *)(x + x_at))[i];\n"
                       "    ((__global float *)(y + y_at))[i] = v * v + (float)(shift >> 32);\n"
                       "}\n",
    [DIALECT_CUDA] =
        "extern \"C\" __global__ void square(float *y, float *x, long long count, long long shift) {\n"
        "    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    if (i < count) y[i] = x[i] * x[i] + (float)(shift >> 32);\n"
        "}\n",
};

const char broken_source[] = "int broken = not_declared_anywhere;\n";

const char *square_source(const Device *device)
{
    return square_sources[device->driver->dialect];
}

void use_cache(const char *name)
{
    setenv("DIMC_CACHE", bench_path(name), 1);
}

void on_each_device(void (*test)(Device *device), bool simulated)
{
    if (simulated)
        simulate_cuda();
    const Driver *driver;
    for (int i = simulated ? TEST_CUDA : 0; (driver = driver_at(i)); i++) {
        char problem[DEVICE_TEXT_SIZE];
        for (int index = 0, count = driver->count(problem); index < count; index++) {
            const char *name = arena_format(bench.arena, "%s:%d", driver->kind, index);
            if (!simulated)
                use_cache(name);
            Device *device = device_open(bench.env, name);
            test(device);
            driver->close(bench.env, device);
        }
    }
}

/* Uploads, launches, copies and downloads, each at an offset. The last element is beyond `count`. */
void expect_squares_on(Env *env, const Device *device, const Module *module, void *stream)
{
    enum { SIZE = 100, X_AT = 128, Y_AT = 1028, COPY_AT = 12 };
    const Driver *driver = device->driver;
    float x[SIZE], y[SIZE];
    for (int i = 0; i < SIZE; i++)
        x[i] = (float)i;
    x[0] = 1 + 0x1p-12f; /* its square rounds to 1 + 2^-11, unless it is fused with the sum */
    Queue *queue = driver->queue_new(env, device, stream);
    Function *function = driver->function_new(env, module, "square");
    void *block = driver->allocate(env, device, 2048), *other = driver->allocate(env, device, 512);
    Address addresses[] = {{block, Y_AT}, {block, X_AT}}, copied = {other, COPY_AT};
    int threads = MIN(32, device->most_group_threads);
    Launch launch = {.groups = SIZE / threads + 1,
                     .group_threads = threads,
                     .addresses = addresses,
                     .numbers = (int64_t[]){SIZE - 1, -(INT64_C(1) << 32)},
                     .address_count = 2,
                     .number_count = 2};
    driver->upload(queue, addresses[0], x, sizeof x);
    driver->upload(queue, addresses[1], x, sizeof x);
    driver->launch(queue, function, &launch);
    driver->copy(queue, copied, addresses[0], sizeof y);
    driver->download(queue, y, copied, sizeof y);
    driver->finish(queue);
    ck_assert_float_eq(y[0], 0x1p-11f);
    for (int i = 1; i < SIZE; i++)
        ck_assert_float_eq(y[i], (float)(i < SIZE - 1 ? i * i - 1 : i));
    driver->release(device, other);
    driver->release(device, block);
    driver->function_free(env, function);
    driver->queue_free(queue);
}

void expect_squares(Device *device)
{
    Module *module = module_new(bench.env, device, square_source(device));
    expect_squares_on(bench.env, device, module, NULL);
    device->driver->module_free(bench.env, module);
}

void use_drivers(TCase *tests)
{
    use_workbench(tests);
    tcase_set_timeout(tests, 300); /* starting a driver and compiling take seconds */
}
