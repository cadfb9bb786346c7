/* Products as calls of gemm: against their definition, and in the vendor's library where there is one. */
#include "runtime/device/drivers/gemm.h"
#include "support/drivers.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The three matrices lie in one block, each in a region of its own. */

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
    Address start = {driver->allocate(bench.env, device, size), 0};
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

void add_tests(TCase *tests)
{
    use_drivers(tests);
    tcase_add_test(tests, a_product_becomes_the_same_gemm);
    tcase_add_test(tests, gemm_refuses_what_it_cannot_express);
    ADD_WITH_SIMULATION(tests, the_vendors_library_multiplies);
}
