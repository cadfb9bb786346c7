/* Strided inputs give what their dense copies give, and are read in place where the plan allows. */
#include "support/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { A = 6, B = 40, C = 20, COUNT = A * B * C, ROOM = 8 * COUNT };

/* Each starts in the middle of the memory. */
static const int64_t layouts[][3] = {
    {(int64_t)B * (C + 3), C + 3, 1}, /* gaps between rows */
    {(int64_t)2 * B * C, C, 1},       /* every second matrix */
    {C, (int64_t)A *C, 1},            /* outer axes swapped */
    {(int64_t)B * C, 1, B},           /* transposed matrices */
    {(int64_t)-B * C, C, -1},
    {(int64_t)2 * B * C, (int64_t)2 * C, 2},
    {0, C, 1},
    {1, 0, 0},
    {(int64_t)B * C, C, 1}, /* dense again */
};

static const char *const bodies[] = {
    "%y = neg(%x)",
    "%y = softmax(%x) {axis = 2}",
    "%y = sum(%x) {axes = [0, 1]}",
    "%r = reshape(%x) {shape = [A, B // 4, 4*C]} %y = reduce_max(%r) {axes = [2]}",
    "%r = reshape(%x) {shape = [A, C, B]} %t = transpose(%r) {perm = [2, 0, 1]} %y = abs(%t)",
    "%s = slice(%x) {axes = [1, 2], starts = [30, 1], ends = [2, 17], steps = [-3, 2]} %y = neg(%s)",
    "%i = cast(%x) {to = i32} %y = concat(%i, %i) {axis = 1}",
    "%t = transpose(%x) {perm = [0, 2, 1]} %y = matmul(%t, %x)",
    "%w = iota() {size = C} %f = cast(%w) {to = f32} %y = matmul(%x, %f)",
    "%t = transpose(%x) {perm = [0, 2, 1]} %p = matmul(%x, %t) %q = relu(%p) %y = matmul(%q, %x)",
    "%t = transpose(%x) {perm = [0, 2, 1]} %p = matmul(%t, %x) %q = matmul(%x, %p) %y = add(%q, %x)",
    "%w = const() {value = 2} : f32[8, 40, 3] %y = conv(%x, %w) {low = [1], high = [1]}",
    "%y = max_pool(%x) {window = [3]}",
    "%i = const() {value = [3, 0]} : i64[2] %y = gather(%x, %i) {axis = 1}",
    "%y = loop(%x) {body = @negate, trips = 3, carried = 1}",
    "%i = nonzero(%x) %m = reduce_max(%i) %f = cast(%m) {to = f32} %y = add(%x, %f)",
};

static dimc_program *compile(dimc_context *context, const char *body)
{
    char text[400];
    snprintf(text, sizeof text,
             "func @main(%%x: f32[A, B, C]) { %s return %%y } "
             "func @negate(%%trip: bool[i, 0], %%x: f32[A, B, C]) { %%y = neg(%%x) return %%y }",
             body);
    dimc_program *program = dimc_program_new(host_load(context, text), NULL);
    ck_ok(context);
    return program;
}

static const DLTensor *result_of(dimc_execution *execution, const DLTensor *x)
{
    ck_assert_msg(dimc_execution_run(execution, x, 1) == DIMC_OK, "%s", dimc_execution_error(execution));
    return dimc_execution_output(execution, 0);
}

static size_t bytes_of(const DLTensor *tensor)
{
    size_t bytes = tensor->dtype.bits / 8;
    for (int i = 0; i < tensor->ndim; i++)
        bytes *= (size_t)tensor->shape[i];
    return bytes;
}

/* Small whole numbers make the sums exact in any order. One execution sees all the layouts in turn. */
START_TEST(any_strides_give_the_dense_result)
{
    static float memory[ROOM], dense[COUNT];
    for (unsigned i = 0; i < ROOM; i++)
        memory[i] = (float)((i * 2654435761U >> 13) % 5) - 2;
    dimc_context *context = dimc_context_new(NULL);
    dimc_program *program = compile(context, bodies[_i]);
    dimc_execution *of_strided = dimc_execution_new(program, NULL),
                   *of_dense = dimc_execution_new(program, NULL);
    for (size_t k = 0; k < LENGTH(layouts); k++) {
        int64_t strides[] = {layouts[k][0], layouts[k][1], layouts[k][2]};
        float *first = memory + ROOM / 2;
        for (int i = 0; i < COUNT; i++)
            dense[i] = first[i / (B * C) * strides[0] + i / C % B * strides[1] + i % C * strides[2]];
        DLTensor x = host_tensor(first, DIMC_F32, SHAPE(A, B, C)), copy = x;
        x.strides = strides;
        copy.data = dense;
        const DLTensor *got = result_of(of_strided, &x), *wanted = result_of(of_dense, &copy);
        ck_assert_msg(memcmp(got->data, wanted->data, bytes_of(wanted)) == 0, "%s, layout %zu", bodies[_i],
                      k);
    }
    dimc_execution_free(of_strided);
    dimc_execution_free(of_dense);
    dimc_context_free(context);
}
END_TEST

static const struct {
    const char *body;
    int64_t strides[3];
    dimc_status status;
} limited[] = {
    {"%y = sum(%x) {axes = [1, 2]}", {1024, 16, 1}, DIMC_OK},
    {"%w = const() {value = 1} : f32[64, 1] %y = matmul(%x, %w)", {1, 1, 64}, DIMC_OK},
    /* Each pass would gather it again, so it is copied. */
    {"%y = sum(%x) {axes = [1, 2]}", {1, 1, 64}, DIMC_NO_MEMORY},
};

/* The limit has no room for a copy of x, whose elements overlap. */
START_TEST(reads_in_place_without_memory_of_its_own)
{
    enum { SIDE = 64, MATRICES = 256 };
    float *memory = calloc((size_t)MATRICES * SIDE * SIDE, sizeof *memory);
    dimc_context *context = dimc_context_new(NULL);
    dimc_execution_options options = {.size = sizeof options, .threads = 1, .memory.limit = 1 << 21};
    dimc_execution *execution = dimc_execution_new(compile(context, limited[_i].body), &options);
    DLTensor x = host_tensor(memory, DIMC_F32, SHAPE(MATRICES, SIDE, SIDE));
    x.strides = (int64_t[]){limited[_i].strides[0], limited[_i].strides[1], limited[_i].strides[2]};
    ck_assert_int_eq(dimc_execution_run(execution, &x, 1), limited[_i].status);
    dimc_execution_free(execution);
    dimc_context_free(context);
    free(memory);
}
END_TEST

/* One row is static and one is on the stack, which most systems put terabytes apart. */
START_TEST(rows_may_lie_far_apart)
{
    static float first[] = {1, 2};
    float second[] = {3, 4};
    dimc_context *context = dimc_context_new(NULL);
    dimc_execution *execution = dimc_execution_new(
        compile(context, "%s = slice(%x) {axes = [0], starts = [1], ends = [2]} %y = neg(%s)"), NULL);
    DLTensor x = host_tensor(first, DIMC_F32, SHAPE(2, 1, 2));
    x.strides = (int64_t[]){((intptr_t)second - (intptr_t)first) / (int64_t)sizeof(float), 2, 1};
    ck_assert_float_eq(((const float *)result_of(execution, &x)->data)[1], -4);
    dimc_execution_free(execution);
    dimc_context_free(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_strides_give_the_dense_result, 0, LENGTH(bodies));
    tcase_add_loop_test(tests, reads_in_place_without_memory_of_its_own, 0, LENGTH(limited));
    tcase_add_test(tests, rows_may_lie_far_apart);
}
