/* The drivers on each device that is present, the cache on disk, NVRTC, and products as gemm calls.
 * Check runs each test in a process of its own. No driver survives a fork, so `add_tests` touches none. */
#include "base/file.h"
#include "base/path.h"
#include "runtime/device/drivers/cache.h"
#include "runtime/device/drivers/cuda_api.h"
#include "runtime/device/drivers/gemm.h"
#include "runtime/device/drivers/library.h"
#include "runtime/device/drivers/nvrtc.h"
#include "support/workbench.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT_STATUS(statement, expected, words)                                                            \
    do {                                                                                                     \
        EXPECT_FAILURE(statement, words);                                                                    \
        ck_assert_int_eq(bench.env->error.status, expected);                                                 \
    } while (0)

/* y[i] = x[i] * x[i] + (shift >> 32) for i < count. */
static const char *const square_sources[] = {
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

/* Ends only if all groups run at once: each counts itself, and waits for the others. */
static const char meeting_source[] = "extern \"C\" __global__ void meet(unsigned *arrived) {\n"
                                     "    if (threadIdx.x == 0) {\n"
                                     "        atomicAdd(arrived, 1);\n"
                                     "        while (atomicAdd(arrived, 0) < gridDim.x) {}\n"
                                     "    }\n"
                                     "    __syncthreads();\n"
                                     "}\n";

static const char broken_source[] = "int broken = not_declared_anywhere;\n";

static const char *square_source(const Device *device)
{
    return square_sources[device->driver->dialect];
}

static void use_cache(const char *name)
{
    setenv("DIMC_CACHE", bench_path(name), 1);
}

static void on_each_device(void (*test)(Device *device))
{
    const Driver *driver;
    for (int i = 0; (driver = driver_at(i)); i++) {
        char problem[DEVICE_TEXT_SIZE];
        for (int index = 0, count = driver->count(problem); index < count; index++) {
            const char *name = arena_format(bench.arena, "%s:%d", driver->kind, index);
            use_cache(name);
            Device *device = device_open(bench.env, name);
            test(device);
            driver->close(bench.env, device);
        }
    }
}

#define DEVICE_TEST(name)                                                                                    \
    static void name##_on(Device *device);                                                                   \
    BENCH_TEST(name)                                                                                         \
    {                                                                                                        \
        on_each_device(name##_on);                                                                           \
    }                                                                                                        \
    static void name##_on(Device *device)

/* Uploads, launches, copies and downloads, each at an offset. The last element is beyond `count`. */
static void expect_squares_on(Env *env, const Device *device, const Module *module, void *stream)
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
    DeviceAddress addresses[] = {{block, Y_AT}, {block, X_AT}}, copied = {other, COPY_AT};
    int threads = MIN(32, driver->most_group_threads(function));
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

static void expect_squares(Device *device)
{
    Module *module = module_new(bench.env, device, square_source(device));
    expect_squares_on(bench.env, device, module, NULL);
    device->driver->module_free(bench.env, module);
}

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
    DeviceAddress blocks[8];
    for (int i = 0; i < COUNT(blocks); i++) {
        uint64_t place = 1;
        blocks[i] = (DeviceAddress){driver->allocate(bench.env, device, 8 + 24 * (size_t)i), 0};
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
    DeviceAddress nowhere = {0};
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
    DeviceAddress counter = {driver->allocate(bench.env, device, sizeof(uint32_t)), 0};
    int threads = MIN(256, driver->most_group_threads(function)),
        resident = driver->resident_groups(function, threads);
    Launch launch = {.groups = resident + 1,
                     .group_threads = threads,
                     .cooperative = true,
                     .addresses = &counter,
                     .address_count = 1};
    EXPECT_STATUS(driver->launch(queue, function, &launch), STATUS_UNSUPPORTED, "cooperative launch");
    ck_assert(is_cuda ? resident >= device->processors : resident == 0);

    uint32_t arrived = 0;
    launch.groups = resident;
    driver->upload(queue, counter, &arrived, sizeof arrived);
    driver->launch(queue, function, &launch);
    driver->download(queue, &arrived, counter, sizeof arrived);
    ck_assert_int_eq(arrived, resident);
    driver->queue_free(queue);
    driver->release(device, counter.block);
    driver->function_free(bench.env, function);
    driver->module_free(bench.env, module);
}

/* Products. The three matrices lie in one block, each in a region of its own. */

enum { REGION = 256, ELEMENTS = 3 * REGION };
enum {
    ROW_MAJOR,
    COLUMN_MAJOR,
    PADDED_ROWS,
    PADDED_COLUMNS,
    INTERLEAVED_BATCH,
    BROADCAST_BATCH,
    ARRANGEMENTS
};

static DeviceMatrix arrange(int arrangement, int64_t batch, int64_t rows, int64_t columns, size_t offset)
{
    int64_t size = rows * columns;
    const int64_t strides[ARRANGEMENTS][3] = {
        [ROW_MAJOR] = {columns, 1, size},
        [COLUMN_MAJOR] = {1, rows, size},
        [PADDED_ROWS] = {columns + 3, 1, rows * (columns + 3) + 1},
        [PADDED_COLUMNS] = {1, rows + 2, columns * (rows + 2)},
        [INTERLEAVED_BATCH] = {batch * columns, 1, columns},
        [BROADCAST_BATCH] = {columns, 1, 0},
    };
    const int64_t *chosen = strides[arrangement], unused = -7;
    return (DeviceMatrix){{NULL, offset},
                          rows == 1 ? unused : chosen[0],
                          columns == 1 ? unused : chosen[1],
                          batch == 1 ? unused : chosen[2]};
}

static int take_digit(int *number, int base)
{
    int digit = *number % base;
    *number /= base;
    return digit;
}

enum { SAMPLE_PRODUCTS = 16 * ARRANGEMENTS * ARRANGEMENTS * BROADCAST_BATCH };

/* Each size is 1 or more, and each matrix has each arrangement, but the result is never broadcast. */
static MatrixProduct sample_product(DType dtype, int number)
{
    MatrixProduct product = {.dtype = dtype};
    int64_t batch = product.batch = take_digit(&number, 2) ? 2 : 1;
    int64_t rows = product.rows = take_digit(&number, 2) ? 3 : 1;
    int64_t depth = product.depth = take_digit(&number, 2) ? 4 : 1;
    int64_t columns = product.columns = take_digit(&number, 2) ? 5 : 1;
    size_t size = dtype_size(dtype);
    product.a = arrange(take_digit(&number, ARRANGEMENTS), batch, rows, depth, size);
    product.b = arrange(take_digit(&number, ARRANGEMENTS), batch, depth, columns, REGION * size);
    product.result = arrange(number, batch, rows, columns, (2 * REGION + 3) * size);
    return product;
}

/* Small integers, whose products are exact in every float type. */
static void fill(double values[ELEMENTS])
{
    for (int i = 0; i < ELEMENTS; i++)
        values[i] = (i * i * 7 + i * 3) % 11 - 5;
}

static int64_t index_in(const DeviceMatrix *matrix, DType dtype, int64_t batch, int64_t row, int64_t column)
{
    return (int64_t)(matrix->address.offset / dtype_size(dtype)) + batch * matrix->batch_stride +
           row * matrix->row_stride + column * matrix->column_stride;
}

static void multiply_by_definition(const MatrixProduct *product, double *values)
{
    DType dtype = product->dtype;
    for (int n = 0; n < product->batch; n++)
        for (int i = 0; i < product->rows; i++)
            for (int j = 0; j < product->columns; j++) {
                double sum = 0;
                for (int k = 0; k < product->depth; k++)
                    sum += values[index_in(&product->a, dtype, n, i, k)] *
                           values[index_in(&product->b, dtype, n, k, j)];
                values[index_in(&product->result, dtype, n, i, j)] = sum;
            }
}

static double *blas_element(double *values, const GemmMatrix *matrix, int batch, int row, int column)
{
    double *start = values + matrix->address.offset / sizeof(double) + batch * matrix->batch_stride;
    return matrix->transposed ? &start[column + row * matrix->leading]
                              : &start[row + column * matrix->leading];
}

/* dgemm, with its demands on the leading dimensions. */
static void multiply_as_blas(const Gemm *gemm, double *values)
{
    ck_assert(!gemm->c.transposed && gemm->c.leading >= gemm->m &&
              gemm->a.leading >= (gemm->a.transposed ? gemm->k : gemm->m) &&
              gemm->b.leading >= (gemm->b.transposed ? gemm->n : gemm->k));
    for (int n = 0; n < gemm->batch; n++)
        for (int j = 0; j < gemm->n; j++)
            for (int i = 0; i < gemm->m; i++) {
                double *sum = blas_element(values, &gemm->c, n, i, j);
                *sum = 0;
                for (int k = 0; k < gemm->k; k++)
                    *sum +=
                        *blas_element(values, &gemm->a, n, i, k) * *blas_element(values, &gemm->b, n, k, j);
            }
}

static void expect_product(const MatrixProduct *product, int number, const void *found)
{
    double expected[ELEMENTS];
    fill(expected);
    multiply_by_definition(product, expected);
    int at = 0;
    while (at < ELEMENTS && scalar_load(product->dtype, found, at).f == expected[at])
        at++;
    ck_assert_msg(at == ELEMENTS, "%s product %d differs at element %d", dtype_name(product->dtype), number,
                  at);
}

BENCH_TEST(a_product_becomes_the_same_gemm)
{
    for (int number = 0; number < SAMPLE_PRODUCTS; number++) {
        MatrixProduct product = sample_product(F64, number);
        Gemm gemm;
        ck_assert_msg(gemm_from_product(&product, &gemm), "product %d is refused", number);
        double values[ELEMENTS];
        fill(values);
        multiply_as_blas(&gemm, values);
        expect_product(&product, number, values);
    }
}

BENCH_TEST(gemm_refuses_what_it_cannot_express)
{
    const MatrixProduct dense = sample_product(F32, 15); /* 2 of [3, 4] by [4, 5], row-major */
    Gemm gemm;
    ck_assert(gemm_from_product(&dense, &gemm));
    MatrixProduct changed[11];
    for (int i = 0; i < COUNT(changed); i++)
        changed[i] = dense;
    changed[0].dtype = I32;
    changed[1].batch = MOST_GEMM_BATCH + 1;
    changed[2].rows = (INT64_C(1) << 32) + 3;
    changed[3].a.row_stride = 3;
    changed[4].a.row_stride = 0;
    changed[5].a.row_stride = -4;
    changed[6].b.column_stride = 2;
    changed[7].b.batch_stride = -20;
    changed[8].b.row_stride = INT64_C(1) + INT_MAX;
    changed[9].result.batch_stride = 0;
    changed[10].result.row_stride = 4;
    for (int i = 0; i < COUNT(changed); i++)
        ck_assert_msg(!gemm_from_product(&changed[i], &gemm), "change %d is accepted", i);
}

/* `elements` goes to the device, and comes back with the result. Returns what `multiply` does. */
static bool multiply_on(const Device *device, Queue *queue, MatrixProduct product, void *elements,
                        size_t count)
{
    const Driver *driver = device->driver;
    size_t size = count * dtype_size(product.dtype);
    DeviceAddress start = {driver->allocate(bench.env, device, size), 0};
    product.result.address.block = product.a.address.block = product.b.address.block = start.block;
    driver->upload(queue, start, elements, size);
    bool done = driver->multiply(queue, &product);
    driver->download(queue, elements, start, size);
    driver->release(device, start.block);
    return done;
}

/* Each row is `first` and then ones, and each column is all ones. Returns an element of their product. */
static double sum_on(const Device *device, Queue *queue, DType dtype, int64_t depth, double first)
{
    enum { SIDE = 64 };
    size_t size = dtype_size(dtype), operand = SIDE * (size_t)depth, count = 2 * operand + SIDE * SIDE;
    void *elements = arena_alloc(bench.arena, count, size);
    for (int64_t i = 0; i < 2 * SIDE * depth; i++)
        scalar_store(dtype, elements, i, (Scalar){.f = i < SIDE * depth && i % depth == 0 ? first : 1});
    MatrixProduct product = {dtype,
                             1,
                             SIDE,
                             depth,
                             SIDE,
                             .a = arrange(ROW_MAJOR, 1, SIDE, depth, 0),
                             .b = arrange(ROW_MAJOR, 1, depth, SIDE, operand * size),
                             .result = arrange(ROW_MAJOR, 1, SIDE, SIDE, 2 * operand * size)};
    ck_assert(multiply_on(device, queue, product, elements, count));
    return scalar_load(dtype, elements, (int64_t)count - 1).f;
}

static void expect_products(const Device *device, Queue *queue, DType dtype)
{
    for (int number = 0; number < SAMPLE_PRODUCTS; number += 7) {
        MatrixProduct product = sample_product(dtype, number);
        double values[ELEMENTS], elements[ELEMENTS];
        fill(values);
        for (int i = 0; i < ELEMENTS; i++)
            scalar_store(dtype, elements, i, (Scalar){.f = values[i]});
        ck_assert_msg(multiply_on(device, queue, product, elements, ELEMENTS), "%s product %d is refused",
                      dtype_name(dtype), number);
        expect_product(&product, number, elements);
    }
}

DEVICE_TEST(the_vendors_library_multiplies)
{
    if (!device->driver->multiply)
        return;
    Queue *queue = device->driver->queue_new(bench.env, device, NULL);
    double elements[ELEMENTS] = {0};
    ck_assert(!multiply_on(device, queue, sample_product(I32, 15), elements, ELEMENTS));
    bool is_installed = multiply_on(device, queue, sample_product(F32, 15), elements, ELEMENTS);
    printf("%s:%d has %s library for products\n", device->driver->kind, device->index,
           is_installed ? "a" : "no");
    fflush(stdout);
    for (DType dtype = F16; is_installed && dtype <= F64; dtype++)
        if (dtype != BF16 || multiply_on(device, queue, sample_product(BF16, 15), elements, ELEMENTS))
            expect_products(device, queue, dtype); /* older GPUs lack bf16 */
    if (is_installed) {
        ck_assert_double_eq(sum_on(device, queue, F32, 64, 1 + 0x1p-15),
                            64 + 0x1p-15);                                  /* TF32 would lose the bit */
        ck_assert_double_eq(sum_on(device, queue, F16, 513, 32768), 33280); /* f16 sums would lose the ones */
    }
    device->driver->queue_free(queue);
}

/* Faults */

BENCH_TEST(a_wrong_name_is_a_usage_error)
{
    static const char *const names[] = {"",      "gpu",     "cud",     "cudas",      "CUDA",     ":0",
                                        "cuda:", "cuda:-1", "cuda:1x", "opencl:0:0", "opencl: 0"};
    for (volatile int i = 0; i < COUNT(names); i++)
        EXPECT_STATUS(device_open(bench.env, names[i]), STATUS_USAGE, "unknown device");
    ck_assert_str_eq(driver_at(0)->kind, "opencl");
    ck_assert_str_eq(driver_at(1)->kind, "cuda");
    ck_assert_ptr_null(driver_at(2));
}

BENCH_TEST(an_absent_device_gives_the_reason)
{
    const Driver *driver = driver_at(index);
    char problem[DEVICE_TEXT_SIZE] = "";
    int count = driver->count(problem);
    const char *reason =
        count ? arena_format(bench.arena, "the last one is '%s:%d'", driver->kind, count - 1) : problem;
    ck_assert(*reason);
    EXPECT_STATUS(device_open(bench.env, arena_format(bench.arena, "%s:%d", driver->kind, count)),
                  STATUS_UNSUPPORTED, reason);
    EXPECT_STATUS(device_open(bench.env, arena_format(bench.arena, "%s:18446744073709551616", driver->kind)),
                  STATUS_UNSUPPORTED, reason);
}

BENCH_TEST(a_driver_without_devices_says_so)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("OCL_ICD_VENDORS", bench.folder, 1);
    unsetenv("OCL_ICD_FILENAMES");
    EXPECT_STATUS(device_open(bench.env, "opencl"), STATUS_UNSUPPORTED, "installed");
    EXPECT_STATUS(device_open(bench.env, "cuda"), STATUS_UNSUPPORTED, "there is no device 'cuda': ");
}

BENCH_TEST(a_library_may_be_missing_or_old)
{
    typedef struct Maths {
        double (*cbrt)(double);
        double (*not_there)(double);
    } Maths;
    static const LibraryEntry entries[] = {LIBRARY_ENTRY(Maths, not_there), LIBRARY_ENTRY(Maths, cbrt), {0}};
    Maths maths;
    char problem[DEVICE_TEXT_SIZE];
    ck_assert(!library_load("libdimc-absent.so.1", entries, &maths, problem));
    ck_assert_ptr_nonnull(strstr(problem, "libdimc-absent.so.1 is not installed"));
    ck_assert(!library_load("libm.so.6", entries, &maths, problem));
    ck_assert_str_eq(problem, "libm.so.6 is too old: it lacks not_there");
    ck_assert(library_load("libm.so.6", entries + 1, &maths, problem));
    ck_assert_double_eq(maths.cbrt(8), 2);
}

DEVICE_TEST(faults_leave_the_device_usable)
{
    const Driver *driver = device->driver;
    Env *env = bench.env;
    size_t too_much = (size_t)device->memory_bytes + 1;
    const char *its_size = arena_format(bench.arena, "out of memory: cannot allocate %zu bytes", too_much);
    Module *module = module_new(env, device, square_source(device));
    Function *function = driver->function_new(env, module, "square");
    Queue *queue = driver->queue_new(env, device, NULL);
    size_t used = env->used;
    EXPECT_STATUS(driver->allocate(env, device, too_much), STATUS_NO_MEMORY, its_size);
    EXPECT_STATUS(driver->allocate(env, device, SIZE_MAX), STATUS_NO_MEMORY, "out of memory");
    if (driver->dialect == DIALECT_CUDA) /* the context itself takes some */
        EXPECT_STATUS(driver->allocate(env, device, too_much - 1), STATUS_NO_MEMORY, "out of memory");
    EXPECT_STATUS(module_new(env, device, broken_source), STATUS_UNSUPPORTED, "not_declared_anywhere");
    EXPECT_STATUS(driver->function_new(env, module, "cube"), STATUS_UNSUPPORTED, "no function 'cube'");
    ck_assert_ptr_null(driver->module_load(env, device, (Binary){broken_source, sizeof broken_source}));
    Launch wide = {.groups = 1, .group_threads = device->most_group_threads + 1};
    Launch many = {.groups = INT64_C(1) << 40, .group_threads = 1};
    Launch wordy = {.groups = 1, .group_threads = 1, .number_count = MAX_LAUNCH_ARGUMENTS + 1};
    EXPECT_STATUS(driver->launch(queue, function, &wide), STATUS_UNSUPPORTED, "threads, and the limit is");
    EXPECT_STATUS(driver->launch(queue, function, &many), STATUS_UNSUPPORTED, "1099511627776 work-groups");
    EXPECT_STATUS(driver->launch(queue, function, &wordy), STATUS_UNSUPPORTED, "513 arguments");
    ck_assert_uint_eq(env->used, used);
    driver->finish(queue);
    expect_squares_on(env, device, module, NULL);
    driver->queue_free(queue);
    driver->function_free(env, function);
    driver->module_free(env, module);
}

typedef struct LargeUpload {
    const Device *device;
    Queue *queue;
    void *block;
} LargeUpload;

enum { LARGE_BLOCK = 128 << 20 }; /* every OpenCL device allows a block of this size */

static void allocate_and_upload(void *argument)
{
    LargeUpload *upload = argument;
    const Driver *driver = upload->device->driver;
    upload->block = driver->allocate(bench.env, upload->device, LARGE_BLOCK);
    driver->upload(upload->queue, (DeviceAddress){upload->block, 0}, "x", 1);
}

/* A device that uses the host's memory runs out of it here; another may succeed. */
DEVICE_TEST(memory_may_run_out_below_the_devices_size)
{
    const Driver *driver = device->driver;
    if (driver->dialect != DIALECT_OPENCL)
        return;
    LargeUpload upload = {device, driver->queue_new(bench.env, device, NULL), NULL};
    rlim_t used = strtoull(bench_read("/proc/self/statm", NULL), NULL, 10) * (rlim_t)getpagesize();
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &before), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){used + LARGE_BLOCK / 4, before.rlim_max}), 0);
    bool succeeded = protect(bench.env, allocate_and_upload, &upload);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &before), 0);
    if (!succeeded) {
        ck_assert_int_eq(bench.env->error.status, STATUS_NO_MEMORY);
        bench_expect_error("134217728 bytes");
    }
    driver->queue_free(upload.queue);
    if (upload.block)
        driver->release(device, upload.block);
    expect_squares(device);
}

/* With this, a sanitizer's malloc fails as the ordinary one does, and does not end the process. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static void *allocate_until_spent(void *allowed, size_t size)
{
    return (*(int *)allowed)-- > 0 ? malloc(size) : NULL;
}

static void release_block(void *allowed, void *block, size_t size)
{
    (void)allowed, (void)size;
    free(block);
}

typedef struct Opened {
    Env env;
    const Device *like;
    Device *device;
    Module *module;
    Function *function;
    Queue *queue;
} Opened;

static void open_everything(void *argument)
{
    Opened *opened = argument;
    const Driver *driver = opened->like->driver;
    opened->device = driver->open(&opened->env, opened->like->index);
    opened->module = module_new(&opened->env, opened->device, square_source(opened->device));
    opened->function = driver->function_new(&opened->env, opened->module, "square");
    opened->queue = driver->queue_new(&opened->env, opened->device, NULL);
}

static void close_everything(Opened *opened)
{
    const Driver *driver = opened->like->driver;
    if (opened->queue)
        driver->queue_free(opened->queue);
    if (opened->function)
        driver->function_free(&opened->env, opened->function);
    if (opened->module)
        driver->module_free(&opened->env, opened->module);
    if (opened->device)
        driver->close(&opened->env, opened->device);
}

/* The first round compiles and writes the cache, and the second reads it. */
DEVICE_TEST(each_allocation_may_fail)
{
    for (int round = 0; round < 2; round++)
        for (int granted = 0, done = false; !done; granted++) {
            if (round == 0)
                unlink(cache_path(bench.arena, device->compiler, square_source(device)));
            int allowed = granted;
            Opened opened = {.like = device};
            env_init(&opened.env, &(Allocator){allocate_until_spent, release_block, &allowed}, 0);
            done = protect(&opened.env, open_everything, &opened);
            ck_assert_msg(done || opened.env.error.status == STATUS_NO_MEMORY, "%s",
                          opened.env.error.message);
            close_everything(&opened);
            ck_assert_uint_eq(opened.env.used, 0);
        }
}

/* The cache */

static const Driver *counted_driver;
static int compiles;

static Binary count_compile(Arena *arena, Device *device, const char *source)
{
    compiles++;
    return counted_driver->compile(arena, device, source);
}

static int compiles_for_squares(Device *device)
{
    Driver counting = *(counted_driver = device->driver);
    counting.compile = count_compile;
    device->driver = &counting;
    compiles = 0;
    expect_squares(device);
    device->driver = counted_driver;
    return compiles;
}

DEVICE_TEST(a_source_is_compiled_once)
{
    ck_assert_int_eq(compiles_for_squares(device), 1);
    ck_assert_int_eq(compiles_for_squares(device), 0);
    const char *path = cache_path(bench.arena, device->compiler, square_source(device));
    ck_assert_int_eq(truncate(path, 100), 0);
    ck_assert_int_eq(compiles_for_squares(device), 1);
    cache_write(bench.arena, path, (Binary){broken_source, sizeof broken_source});
    ck_assert_int_eq(compiles_for_squares(device), 1);
    ck_assert_int_eq(compiles_for_squares(device), 0);
    setenv("DIMC_CACHE", "off", 1);
    ck_assert_int_eq(compiles_for_squares(device), 1);
    setenv("DIMC_CACHE", bench_write("file", "", 0), 1);
    ck_assert_int_eq(compiles_for_squares(device), 1);
}

static const char *chosen_folder(void)
{
    const char *path = cache_path(bench.arena, "compiler", "source");
    return path ? path_folder(bench.arena, path) : "none";
}

BENCH_TEST(the_environment_chooses_the_folder)
{
    unsetenv("DIMC_CACHE");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    static const char *const settings[][3] = {
        {"HOME", "", "none"},
        {"HOME", "/home/a", "/home/a/.cache/dimc"},
        {"XDG_CACHE_HOME", "relative", "/home/a/.cache/dimc"},
        {"XDG_CACHE_HOME", "/caches", "/caches/dimc"},
        {"DIMC_CACHE", "here", "here"},
        {"DIMC_CACHE", "", "none"},
        {"DIMC_CACHE", "off", "none"},
    };
    ck_assert_str_eq(chosen_folder(), "none");
    for (int i = 0; i < COUNT(settings); i++) {
        setenv(settings[i][0], settings[i][1], 1);
        ck_assert_str_eq(chosen_folder(), settings[i][2]);
    }
}

BENCH_TEST(only_a_sound_entry_is_read)
{
    Arena *arena = bench.arena;
    use_cache("a/b");
    const char *path = cache_path(arena, "ab", "c"), *name = path + strlen(bench.folder) + 1;
    ck_assert_str_ne(path, cache_path(arena, "a", "bc"));
    ck_assert_str_ne(path, cache_path(arena, "xb", "c"));
    ck_assert_str_ne(path, cache_path(arena, "ab", "x"));
    ck_assert_ptr_null(cache_read(arena, path).bytes);
    cache_write(arena, path, (Binary){"binary", 7});
    ck_assert_uint_eq(cache_read(arena, path).size, 7);
    ck_assert_str_eq(cache_read(arena, path).bytes, "binary");
    struct stat status;
    ck_assert(stat(bench_path("a/b"), &status) == 0 && (status.st_mode & 0777) == 0700);

    size_t size;
    const char *sound = bench_read(path, &size);
    ck_assert_ptr_null(cache_read(arena, bench_write("a/b/other", sound, size)).bytes);
    for (size_t i = 0; i < size; i++) {
        char *damaged = arena_copy(arena, sound, size, 1);
        damaged[i] ^= 1;
        ck_assert_ptr_null(cache_read(arena, bench_write(name, damaged, size)).bytes);
        ck_assert_ptr_null(cache_read(arena, bench_write(name, sound, i)).bytes);
    }
    ck_assert(unlink(path) == 0 && mkfifo(path, 0600) == 0);
    cache_write(arena, path, (Binary){"binary", 7});
    ck_assert_ptr_null(cache_read(arena, path).bytes);
}

enum { WRITERS = 4, ENTRY_UNIT = 30000 };

/* Writer w stores w units of the byte w. After its first write there is always some writer's whole entry. */
static bool write_and_read_often(const char *path, int writer)
{
    size_t size = (size_t)writer * ENTRY_UNIT;
    Binary own = {memset(arena_alloc(bench.arena, size, 1), writer, size), size};
    for (int i = 0; i < 50; i++) {
        cache_write(bench.arena, path, own);
        Binary found = cache_read(bench.arena, path);
        const char *bytes = found.bytes;
        if (!bytes || found.size != (size_t)bytes[0] * ENTRY_UNIT ||
            memcmp(bytes, bytes + 1, found.size - 1) != 0)
            return false;
    }
    return true;
}

BENCH_TEST(processes_share_the_cache)
{
    use_cache("shared/cache");
    const char *path = cache_path(bench.arena, "compiler", "source");
    pid_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        if ((writers[i] = fork()) == 0)
            _exit(!write_and_read_often(path, i + 1));
    for (int i = 0; i < WRITERS; i++) {
        int status = -1;
        ck_assert_int_eq(waitpid(writers[i], &status, 0), writers[i]);
        ck_assert_int_eq(status, 0);
    }
    ck_assert_int_eq(folder_files(bench.arena, bench_path("shared/cache")).count, 1);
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

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_set_timeout(tests, 300); /* starting a driver and compiling take seconds */
    tcase_add_test(tests, a_kernel_runs);
    tcase_add_test(tests, blocks_are_aligned);
    tcase_add_test(tests, empty_work_does_nothing);
    tcase_add_test(tests, threads_share_a_module);
    tcase_add_test(tests, a_host_lends_its_stream_and_keeps_its_context);
    tcase_add_test(tests, resident_groups_wait_for_each_other);
    tcase_add_test(tests, a_product_becomes_the_same_gemm);
    tcase_add_test(tests, gemm_refuses_what_it_cannot_express);
    tcase_add_test(tests, the_vendors_library_multiplies);
    tcase_add_test(tests, a_wrong_name_is_a_usage_error);
    tcase_add_loop_test(tests, an_absent_device_gives_the_reason, 0, 2);
    tcase_add_test(tests, a_driver_without_devices_says_so);
    tcase_add_test(tests, a_library_may_be_missing_or_old);
    tcase_add_test(tests, faults_leave_the_device_usable);
    tcase_add_test(tests, memory_may_run_out_below_the_devices_size);
    tcase_add_test(tests, each_allocation_may_fail);
    tcase_add_test(tests, a_source_is_compiled_once);
    tcase_add_test(tests, the_environment_chooses_the_folder);
    tcase_add_test(tests, only_a_sound_entry_is_read);
    tcase_add_test(tests, processes_share_the_cache);
    tcase_add_test(tests, nvrtc_compiles_without_a_gpu);
}
