/* The drivers on each device that is present: memory, launches, streams and contexts; and NVRTC. */
#include "runtime/device/drivers/cuda_api.h"
#include "runtime/device/drivers/nvrtc.h"
#include "runtime/device/drivers/toolkit.h"
#include "support/drivers.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Ends only if all groups run at once: each counts itself, and waits for the others. */
static const char meeting_source[] = "extern \"C\" __global__ void meet(unsigned *arrived) {\n"
                                     "    if (threadIdx.x == 0) {\n"
                                     "        atomicAdd(arrived, 1);\n"
                                     "        while (atomicAdd(arrived, 0) < gridDim.x) {}\n"
                                     "    }\n"
                                     "    __syncthreads();\n"
                                     "}\n";

DEVICE_TEST(a_kernel_runs)
{
    printf("%s:%d is %s; %s\n", device->driver->kind, device->index, device->name, device->compiler);
    fflush(stdout);
    ck_assert(*device->name && *device->compiler);
    ck_assert_int_ge(device->processors, 1);
    ck_assert_int_ge(device->most_group_threads, 1);
    ck_assert_uint_ge(device->most_argument_bytes, 256);
    ck_assert_uint_ge(device->memory_bytes, 1 << 20);
    expect_squares(device);
}

DEVICE_TEST(blocks_are_aligned)
{
    static const char *const sources[] = {
        [DIALECT_OPENCL] = "__kernel void place(__global ulong *x, ulong at) { *x = (ulong)x; }",
        [DIALECT_CUDA] = "extern \"C\" __global__ void place(long long *x) { *x = (long long)x; }",
    };
    const Driver *driver = device->driver;
    Module *module = module_new(bench.env, device, sources[driver->dialect]);
    Function *function = driver->function_new(bench.env, module, "place");
    Queue *queue = driver->queue_new(bench.env, device, NULL);
    Address blocks[8];
    for (int i = 0; i < COUNT(blocks); i++) {
        uint64_t place = 1;
        blocks[i] = (Address){driver->allocate(bench.env, device, 8 + 24 * (size_t)i), 0};
        driver->launch(
            queue, function,
            &(Launch){.groups = 1, .group_threads = 1, .addresses = &blocks[i], .address_count = 1});
        driver->download(queue, &place, blocks[i], sizeof place);
        ck_assert(place && place % 128 == 0);
    }
    driver->queue_free(queue);
    for (int i = 0; i < COUNT(blocks); i++)
        driver->release(device, blocks[i].block);
    driver->function_free(bench.env, function);
    driver->module_free(bench.env, module);
}

DEVICE_TEST(empty_work_does_nothing)
{
    const Driver *driver = device->driver;
    Module *module = module_new(bench.env, device, square_source(device));
    Function *function = driver->function_new(bench.env, module, "square");
    Queue *queue = driver->queue_new(bench.env, device, NULL);
    Address nowhere = {0};
    driver->upload(queue, nowhere, NULL, 0);
    driver->download(queue, NULL, nowhere, 0);
    driver->copy(queue, nowhere, nowhere, 0);
    driver->launch(queue, function, &(Launch){.groups = 0, .group_threads = 1});
    driver->finish(queue);
    driver->queue_free(queue);
    driver->function_free(bench.env, function);
    expect_squares_on(bench.env, device, module, NULL);
    driver->module_free(bench.env, module);
}

typedef struct SharedModule {
    const Device *device;
    const Module *module;
} SharedModule;

static void *square_often(void *argument)
{
    const SharedModule *shared = argument;
    Env env;
    env_init(&env, NULL, 0);
    Handler handler;
    if (setjmp(*handler_enter(&env, &handler)) != 0)
        ck_abort_msg("%s", env.error.message);
    for (int i = 0; i < 10; i++)
        expect_squares_on(&env, shared->device, shared->module, NULL);
    ck_assert_uint_eq(env.used, 0);
    return NULL;
}

DEVICE_TEST(threads_share_a_module)
{
    Module *module = module_new(bench.env, device, square_source(device));
    SharedModule shared = {device, module};
    pthread_t threads[3];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, square_often, &shared), 0);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    device->driver->module_free(bench.env, module);
}

/* What only CUDA has */

static CUcontext current_context(const CudaApi *api)
{
    CUcontext context;
    ck_assert_int_eq(api->cuCtxGetCurrent(&context), CUDA_SUCCESS);
    return context;
}

DEVICE_TEST(a_host_lends_its_stream_and_keeps_its_context)
{
    if (device->driver->dialect == DIALECT_OPENCL) {
        EXPECT_STATUS(device->driver->queue_new(bench.env, device, device), STATUS_UNSUPPORTED,
                      "another OpenCL context");
        return;
    }
    CudaApi api;
    char problem[DEVICE_TEXT_SIZE];
    ck_assert_int_gt(cuda_find_devices(&api, problem), device->index);
    Module *module = module_new(bench.env, device, square_source(device));
    expect_squares_on(bench.env, device, module,
                      (void *)1); /* NOLINT(performance-no-int-to-ptr): CU_STREAM_LEGACY */
    EXPECT_FAILURE(device->driver->function_new(bench.env, module, "cube"), "no function");
    ck_assert_ptr_null(current_context(&api));

    CUdevice id;
    CUcontext primary;
    CUstream stream;
    ck_assert_int_eq(api.cuDeviceGet(&id, device->index), CUDA_SUCCESS);
    ck_assert_int_eq(api.cuDevicePrimaryCtxRetain(&primary, id), CUDA_SUCCESS);
    ck_assert_int_eq(api.cuCtxPushCurrent_v2(primary), CUDA_SUCCESS);
    ck_assert_int_eq(api.cuStreamCreate(&stream, 0), CUDA_SUCCESS);
    expect_squares_on(bench.env, device, module, stream);
    device->driver->module_free(bench.env, module);
    ck_assert_ptr_eq(current_context(&api), primary);
    ck_assert_int_eq(api.cuStreamDestroy_v2(stream), CUDA_SUCCESS);
    api.cuCtxPopCurrent_v2(&primary);
    api.cuDevicePrimaryCtxRelease_v2(id);
}

DEVICE_TEST(resident_groups_wait_for_each_other)
{
    const Driver *driver = device->driver;
    bool is_cuda = driver->dialect == DIALECT_CUDA;
    Module *module = module_new(bench.env, device, is_cuda ? meeting_source : square_source(device));
    Function *function = driver->function_new(bench.env, module, is_cuda ? "meet" : "square");
    Queue *queue = driver->queue_new(bench.env, device, NULL);
    Address counter = {driver->allocate(bench.env, device, sizeof(uint32_t)), 0};
    int threads = MIN(256, device->most_group_threads), resident = driver->resident_groups(function, threads);
    Launch launch = {.groups = resident + 1,
                     .group_threads = threads,
                     .cooperative = true,
                     .addresses = &counter,
                     .address_count = 1};
    ck_assert(!driver->launch(queue, function, &launch));
    ck_assert(is_cuda ? resident >= device->processors : resident == 0);

    uint32_t arrived = 0;
    launch.groups = resident;
    driver->upload(queue, counter, &arrived, sizeof arrived);
    ck_assert(driver->launch(queue, function, &launch));
    driver->download(queue, &arrived, counter, sizeof arrived);
    ck_assert_int_eq(arrived, resident);
    driver->queue_free(queue);
    driver->release(device, counter.block);
    driver->function_free(bench.env, function);
    driver->module_free(bench.env, module);
}

BENCH_TEST(nvrtc_compiles_without_a_gpu)
{
    const char *source = square_sources[DIALECT_CUDA];
    if (!nvrtc_is_installed()) {
        EXPECT_STATUS(nvrtc_compile(bench.arena, source, 80), STATUS_UNSUPPORTED, "is not installed");
        return;
    }
    ck_assert_mem_eq(nvrtc_compile(bench.arena, source, 80).bytes, "\177ELF", 4);
    ck_assert_mem_eq(nvrtc_compile(bench.arena, meeting_source, 80).bytes, "\177ELF", 4);
    Binary ptx = nvrtc_compile(bench.arena, source, 81); /* no GPU has it */
    ck_assert_uint_eq(strlen(ptx.bytes) + 1, ptx.size);
    ck_assert_ptr_nonnull(strstr(ptx.bytes, ".target sm_80"));
    ck_assert_ptr_nonnull(strstr(ptx.bytes, "mul.rn.f32"));
    ck_assert_ptr_null(strstr(ptx.bytes, "fma."));
    EXPECT_STATUS(nvrtc_compile(bench.arena, source, 20), STATUS_UNSUPPORTED,
                  "compute capability 2.0 is too old");
    EXPECT_STATUS(nvrtc_compile(bench.arena, broken_source, 80), STATUS_UNSUPPORTED, "not_declared_anywhere");
}

START_TEST(a_toolkit_suits_the_driver_and_the_gpu)
{
    ck_assert_int_eq(toolkit_major_for(13, 75), 13);
    ck_assert_int_eq(toolkit_major_for(13, 70), 12);
    ck_assert_int_eq(toolkit_major_for(11, 70), 11);
}

void add_tests(TCase *tests)
{
    use_drivers(tests);
    ADD_WITH_SIMULATION(tests, a_kernel_runs);
    ADD_WITH_SIMULATION(tests, blocks_are_aligned);
    ADD_WITH_SIMULATION(tests, empty_work_does_nothing);
    ADD_WITH_SIMULATION(tests, threads_share_a_module);
    ADD_WITH_SIMULATION(tests, a_host_lends_its_stream_and_keeps_its_context);
    ADD_WITH_SIMULATION(tests, resident_groups_wait_for_each_other);
    tcase_add_test(tests, a_toolkit_suits_the_driver_and_the_gpu);
    tcase_add_test(tests, nvrtc_compiles_without_a_gpu);
}
