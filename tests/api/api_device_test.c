/* Devices as a host sees them, on each one that is present. The drivers stand in for the host's own use of
 * CUDA. */
#include "support/devices.h"
#include "support/host.h"

#include <pthread.h>
#include <stdio.h>

static const char *const device_names[] = {
    [TEST_OPENCL] = "opencl", [TEST_CUDA] = "cuda", [TEST_SIMULATED_CUDA] = "cuda"};

static const char lookup[] =
    "func @main(%x: f32[A, B], %i: i64[C]) { %n = neg(%x) %y = gather(%n, %i) return %y }";

static dimc_program *program_for(dimc_context *context, const char *text, const char *device)
{
    dimc_program_options options = {.size = sizeof options, .device = device};
    return dimc_program_new(host_load(context, text), &options);
}

START_TEST(refuses_devices_that_are_unknown_or_absent)
{
    dimc_context *context = dimc_context_new(NULL);
    ck_assert_str_eq(dimc_program_device(program_for(context, lookup, "cpu")), "cpu");
    ck_assert_ptr_null(program_for(context, lookup, "tpu"));
    ck_failed(context, DIMC_USAGE, "unknown device 'tpu'");
    for (size_t i = 0; i < TEST_SIMULATED_CUDA; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%s:999", device_names[i]);
        ck_assert_ptr_null(program_for(context, lookup, name));
        ck_failed(context, DIMC_UNSUPPORTED, "there is no device");
        (void)snprintf(name, sizeof name,
                       test_device_is_present((TestDevice)i) ? "\n%s:0 " : "\nno %s: ", device_names[i]);
        ck_contains(dimc_print_devices(context), name);
    }
    dimc_program_options both = {sizeof both, DIMC_ENGINE_REFERENCE, .device = "opencl"};
    ck_assert_ptr_null(dimc_program_new(host_load(context, lookup), &both));
    ck_failed(context, DIMC_USAGE, "only on the CPU");
    dimc_context_free(context);
}
END_TEST

typedef struct Worker {
    const dimc_program *program;
    float results[LARGEST_NETWORK_SIZE / 2][NETWORK_RESULTS];
} Worker;

static void *run_all_sizes(void *argument)
{
    Worker *worker = argument;
    dimc_execution *execution = dimc_execution_new(worker->program, NULL);
    for (int64_t size = 2; size <= LARGEST_NETWORK_SIZE; size += 2)
        ck_assert_msg(host_run_network(execution, size, worker->results[size / 2 - 1]) == DIMC_OK, "%s",
                      dimc_execution_error(execution));
    dimc_execution_free(execution);
    return NULL;
}

START_TEST(threads_share_a_program)
{
    if (!test_device_is_present((TestDevice)_i))
        return;
    dimc_context *context = dimc_context_new(NULL);
    Worker on_cpu = {.program = program_for(context, host_network, NULL)}, workers[3];
    const dimc_program *program = program_for(context, host_network, device_names[_i]);
    ck_ok(context);
    run_all_sizes(&on_cpu);
    pthread_t threads[LENGTH(workers)];
    for (size_t i = 0; i < LENGTH(workers); i++) {
        workers[i].program = program;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_all_sizes, &workers[i]), 0);
    }
    for (size_t i = 0; i < LENGTH(workers); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_mem_eq(workers[i].results, workers[0].results, sizeof workers[0].results);
    }
    for (size_t size = 0; size < LENGTH(on_cpu.results); size++)
        for (size_t k = 0; k < NETWORK_RESULTS; k++) /* the sums are taken in another order */
            ck_assert_float_eq_tol(workers[0].results[size][k], on_cpu.results[size][k], 1e-5F);
    dimc_context_free(context);
}
END_TEST

/* Rows 2 and 0 of -x, where x is [[1, 2], [3, 4], [5, 6]]. */
static const float looked_up[] = {-5, -6, -1, -2};

static dimc_status look_up_from_the_host(dimc_execution *execution)
{
    DLTensor inputs[] = {host_tensor((float[]){1, 2, 3, 4, 5, 6}, DIMC_F32, SHAPE(3, 2)),
                         host_tensor((int64_t[]){2, 0}, DIMC_I64, SHAPE(2))};
    dimc_status status = dimc_execution_run(execution, inputs, LENGTH(inputs));
    if (status == DIMC_OK)
        ck_floats(dimc_execution_output(execution, 0)->data, looked_up, LENGTH(looked_up));
    return status;
}

/* The graph is made beforehand, so that only what a device adds is put to the test. */
START_TEST(survives_each_failed_allocation)
{
    if (!test_device_is_present((TestDevice)_i))
        return;
    Ledger ledger = {0};
    dimc_context *context =
        dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), ledger_memory(&ledger)});
    dimc_graph *graph = dimc_graph_new_compiled(host_load(context, host_decoder), NULL);
    dimc_program_options planning = {sizeof planning, .skip_passes = true, .device = device_names[_i]};
    dimc_execution_options running = {sizeof running, .memory = ledger_memory(&ledger)};
    const dimc_program *keeps_device_open = dimc_program_new(graph, &planning);
    ck_ok(context);
    dimc_execution *first = dimc_execution_new(keeps_device_open, &running);
    uint64_t want = 0;
    ck_assert_int_eq(host_run_at(keeps_device_open, first, 3, &want), DIMC_OK);
    dimc_execution_free(first);
    for (size_t failing = 1, calls = 1; failing <= calls; failing++) {
        size_t before = ledger.calls;
        ledger.failing = before + failing;
        dimc_program *program = dimc_program_new(graph, &planning);
        dimc_execution *execution = dimc_execution_new(program, &running);
        uint64_t got = 0;
        dimc_status status =
            program ? host_run_at(program, execution, 3, &got) : dimc_context_status(context);
        calls = ledger.calls - before + (status != DIMC_OK);
        ck_assert(status == DIMC_OK || status == DIMC_NO_MEMORY);
        ledger.failing = 0;
        if (execution && status != DIMC_OK)
            ck_assert_int_eq(host_run_at(program, execution, 3, &got), DIMC_OK);
        ck_assert_msg(!execution || got == want, "allocation %zu changes the results", failing);
        dimc_execution_free(execution);
        dimc_program_free(program);
        dimc_context_clear(context);
    }
    dimc_context_free(context);
    ck_assert_uint_eq(ledger.live_bytes, 0);
}
END_TEST

START_TEST(opencl_keeps_no_tensors_for_the_host)
{
    if (!test_device_is_present(TEST_OPENCL))
        return;
    dimc_context *context = dimc_context_new(NULL);
    dimc_execution_options options = {.size = sizeof options, .device_outputs = true};
    dimc_execution *execution = dimc_execution_new(program_for(context, lookup, "opencl"), &options);
    ck_assert_int_eq(look_up_from_the_host(execution), DIMC_UNSUPPORTED);
    ck_contains(dimc_execution_error(execution), "outputs cannot stay");
    dimc_execution_free(execution);
    dimc_context_free(context);
}
END_TEST

/* The host's own side of CUDA, on the default stream. */
typedef struct CudaHost {
    Env env;
    Device *device;
    Queue *queue;
    void *block;
    int lent_blocks, blocks_left; /* of its pool */
} CudaHost;

#define LEGACY_STREAM ((void *)1)

static DLTensor put_on_device(const CudaHost *host, size_t offset, DLTensor tensor, size_t bytes)
{
    host->device->driver->upload(host->queue, (Address){host->block, offset}, tensor.data, bytes);
    tensor.data = host->block;
    tensor.byte_offset = offset;
    tensor.device = (DLDevice){kDLCUDA, 0};
    return tensor;
}

static void expect_on_device(const CudaHost *host, const DLTensor *output, const float *wanted)
{
    float got[4];
    ck_assert_int_eq(output->device.device_type, kDLCUDA);
    host->device->driver->download(host->queue, got, (Address){output->data, 0}, sizeof got);
    ck_floats(got, wanted, LENGTH(got));
}

static DLTensor view_on_device(const CudaHost *host, size_t offset, int64_t *shape, int64_t *strides)
{
    return (DLTensor){host->block, {kDLCUDA, 0}, 2, dimc_dtype_to_dlpack(DIMC_F32), shape, strides, offset};
}

/* A cache with room for four rows grows in place, and a second output goes to a place of each kind. */
static void fill_device_tensors(const CudaHost *host, dimc_context *context,
                                const dimc_execution_options *options)
{
    static const char text[] =
        "func @main(%past: f32[2, P], %new: f32[2, 1]) {"
        "%present = concat(%past, %new) {axis = 1} %y = neg(%present) return %present, %y }";
    dimc_program_options donating = {
        .size = sizeof donating, .device = "cuda", .donated = (const char *[]){"past"}, .donated_count = 1};
    const dimc_program *program = dimc_program_new(host_load(context, text), &donating);
    ck_assert(dimc_program_donation(program, 0, NULL) && !dimc_program_checks_late(program));
    dimc_execution *execution = dimc_execution_new(program, options);
    int64_t cache[] = {4, 1}, strides[][2] = {{2, 1}, {1, 2}, {3, 1}, {-4, 2}};
    for (size_t i = 0; i < LENGTH(strides); i++) {
        float memory[32] = {[0] = 1, [4] = 3}, wanted[32] = {1, 2, 0, 0, 3, 4};
        put_on_device(host, 0, host_tensor(memory, DIMC_F32, SHAPE(32)), sizeof memory);
        DLTensor inputs[] = {view_on_device(host, 0, (int64_t[]){2, 1}, cache),
                             host_tensor((float[]){2, 4}, DIMC_F32, SHAPE(2, 1))};
        DLTensor outputs[] = {view_on_device(host, 0, (int64_t[]){2, 2}, cache),
                              view_on_device(host, 20 * sizeof(float), (int64_t[]){2, 2}, strides[i])};
        ck_assert_msg(dimc_execution_run_into(execution, inputs, 2, outputs, 2) == DIMC_OK, "%s",
                      dimc_execution_error(execution));
        for (int k = 0; k < 4; k++)
            wanted[20 + k / 2 * strides[i][0] + k % 2 * strides[i][1]] = (float)-(k + 1);
        host->device->driver->download(host->queue, memory, (Address){host->block, 0}, sizeof memory);
        ck_floats(memory, wanted, LENGTH(memory));

        outputs[1] = host_tensor(memory, DIMC_F32, SHAPE(2, 2));
        ck_assert_int_eq(dimc_execution_run_into(execution, inputs, 2, outputs, 2), DIMC_USAGE);
        dimc_execution_trim(execution);
    }
    dimc_execution_free(execution);
    void *block = dimc_device_block_new(program, 100);
    ck_assert_ptr_nonnull(block);
    dimc_device_block_free(program, block);
}

static void *lend_block(void *user, size_t size)
{
    CudaHost *host = user;
    if (host->blocks_left-- <= 0)
        return NULL;
    host->lent_blocks++;
    return host->device->driver->allocate(&host->env, host->device, size);
}

static void take_block_back(void *user, void *block)
{
    CudaHost *host = user;
    host->lent_blocks--;
    host->device->driver->finish(host->queue);
    host->device->driver->release(host->device, block);
}

/* The pool runs dry at each allocation in turn, before and after a trim. */
static void use_the_hosts_pool(CudaHost *host, const dimc_program *program)
{
    dimc_execution_options options = {.size = sizeof options,
                                      .user = host,
                                      .device_allocate = lend_block,
                                      .device_release = take_block_back};
    dimc_execution *execution = dimc_execution_new(program, &options);
    ck_assert_int_eq(look_up_from_the_host(execution), DIMC_USAGE);
    dimc_execution_free(execution);
    options.stream = LEGACY_STREAM;
    execution = dimc_execution_new(program, &options);
    for (int round = 0; round < 2; round++) {
        int failures = 0;
        for (host->blocks_left = 0; look_up_from_the_host(execution) == DIMC_NO_MEMORY; host->blocks_left = 1)
            failures++;
        ck_assert_int_gt(failures, 2);
        ck_floats(dimc_execution_output(execution, 0)->data, looked_up, LENGTH(looked_up));
        dimc_execution_trim(execution);
        ck_assert_int_le(host->lent_blocks, 2);
    }
    dimc_execution_free(execution);
    ck_assert_int_eq(host->lent_blocks, 0);
}

static void use_device_tensors(void *argument)
{
    CudaHost *host = argument;
    host->device = test_device_open(&host->env, TEST_CUDA);
    const Driver *driver = host->device->driver;
    host->queue = driver->queue_new(&host->env, host->device, LEGACY_STREAM);
    host->block = driver->allocate(&host->env, host->device, 256);
    dimc_context *context = dimc_context_new(NULL);
    const dimc_program *program = program_for(context, lookup, "cuda");
    dimc_execution_options options = {
        .size = sizeof options, .stream = LEGACY_STREAM, .device_outputs = true};
    dimc_execution *execution = dimc_execution_new(program, &options);

    /* x lies column by column, and off the vectors' alignment. The index is the host's. */
    int64_t rows[] = {2, 0};
    DLTensor inputs[] = {
        put_on_device(host, 4, host_tensor((float[]){1, 3, 5, 2, 4, 6}, DIMC_F32, SHAPE(3, 2)), 24),
        host_tensor(rows, DIMC_I64, SHAPE(2))};
    inputs[0].strides = (int64_t[]){1, 3};
    ck_assert(dimc_program_accepts(program, inputs, 2) && dimc_program_checks_late(program));
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_OK);
    expect_on_device(host, dimc_execution_output(execution, 0), looked_up);

    inputs[0] = *dimc_execution_output(execution, 0);
    rows[0] = 1;
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_OK);
    expect_on_device(host, dimc_execution_output(execution, 0), (float[]){1, 2, 5, 6});

    inputs[0] = *dimc_execution_output(execution, 0);
    rows[0] = 7;
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_OK);
    ck_assert_int_eq(dimc_execution_wait(execution), DIMC_INVALID);
    ck_contains(dimc_execution_error(execution), "index 7 is out of range");
    ck_assert_int_eq(dimc_execution_wait(execution), DIMC_OK);

    inputs[0].device.device_id = 1;
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_INVALID);
    ck_contains(dimc_execution_error(execution), "nor on the program's device");
    dimc_execution_free(execution);
    fill_device_tensors(host, context, &options);
    use_the_hosts_pool(host, program);
    dimc_context_free(context);
    driver->queue_free(host->queue);
    driver->release(host->device, host->block);
    driver->close(&host->env, host->device);
}

START_TEST(cuda_takes_and_gives_device_tensors)
{
    if (!test_device_is_present((TestDevice)_i))
        return;
    CudaHost host = {0};
    env_init(&host.env, NULL, 0);
    ck_assert_msg(protect(&host.env, use_device_tensors, &host), "%s", host.env.error.message);
    env_finish(&host.env);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, refuses_devices_that_are_unknown_or_absent);
    tcase_add_loop_test(tests, threads_share_a_program, 0, TEST_SIMULATED_CUDA);
    tcase_add_loop_test(tests, survives_each_failed_allocation, 0, LENGTH(device_names));
    tcase_add_test(tests, opencl_keeps_no_tensors_for_the_host);
    tcase_add_loop_test(tests, cuda_takes_and_gives_device_tensors, TEST_CUDA, TEST_NVRTC);
}
