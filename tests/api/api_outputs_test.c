/* Outputs in the host's memory, and donated inputs. */
#include "support/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT ((DLTensor){.ndim = -1})

static dimc_context *context;
static dimc_program *program;
static dimc_execution *execution;

static void start(const char *text, const char *donated, dimc_engine engine)
{
    context = dimc_context_new(NULL);
    dimc_program_options options = {sizeof options, engine, .donated = &donated,
                                    .donated_count = donated != NULL};
    program = dimc_program_new(host_load(context, text), &options);
    ck_ok(context);
    execution =
        dimc_execution_new(program, &(dimc_execution_options){sizeof(dimc_execution_options), .threads = 1});
}

static void stop(void)
{
    dimc_execution_free(execution);
    dimc_context_free(context);
}

static void run(const DLTensor *inputs, size_t count, const DLTensor *outputs, size_t output_count)
{
    ck_assert_msg(dimc_execution_run_into(execution, inputs, count, outputs, output_count) == DIMC_OK, "%s",
                  dimc_execution_error(execution));
}

static DLTensor strided(DLTensor tensor, int64_t *strides)
{
    tensor.strides = strides;
    return tensor;
}

START_TEST(writes_outputs_of_any_strides_and_nothing_beside_them)
{
    start("func @main(%x: f32[A, B]) { %y = neg(%x) return %y, %y as \"again\", %x as \"same\" }", NULL,
          (dimc_engine)_i);
    float x[] = {1, 2, 3, 4, 5, 6}, dense[8] = {9, 9, 9, 9, 9, 9, 9, 9}, transposed[6], backwards[12] = {0};
    DLTensor input = host_tensor(x, DIMC_F32, SHAPE(2, 3));
    DLTensor outputs[] = {host_tensor(dense + 1, DIMC_F32, SHAPE(2, 3)),
                          strided(host_tensor(transposed, DIMC_F32, SHAPE(2, 3)), (int64_t[]){1, 2}),
                          strided(host_tensor(backwards + 11, DIMC_F32, SHAPE(2, 3)), (int64_t[]){-6, -2})};
    run(&input, 1, outputs, 3);
    ck_floats(dense, (float[]){9, -1, -2, -3, -4, -5, -6, 9}, 8);
    ck_floats(transposed, (float[]){-1, -4, -2, -5, -3, -6}, 6);
    ck_floats(backwards, (float[]){0, 6, 0, 5, 0, 4, 0, 3, 0, 2, 0, 1}, 12);
    ck_assert_ptr_null(dimc_execution_output(execution, 0)->data);

    x[0] = 7; /* a plain run must forget the host's tensors */
    ck_assert_int_eq(dimc_execution_run(execution, &input, 1), DIMC_OK);
    ck_assert_float_eq(dense[1], -1);
    ck_assert_float_eq(*(float *)dimc_execution_output(execution, 0)->data, -7);
    stop();
}
END_TEST

START_TEST(needs_no_memory_of_its_own_for_a_dense_output)
{
    start("func @main(%x: f32[N]) { %y = neg(%x) return %y }", NULL, DIMC_ENGINE_FUSED);
    enum { COUNT = 1 << 18 };
    dimc_execution_free(execution);
    dimc_execution_options options = {.size = sizeof options, .threads = 1, .memory.limit = COUNT};
    execution = dimc_execution_new(program, &options);
    float *x = calloc(2 * (size_t)COUNT, sizeof *x);
    DLTensor input = host_tensor(x, DIMC_F32, SHAPE(COUNT)),
             output = host_tensor(x + COUNT, DIMC_F32, SHAPE(COUNT));
    x[COUNT - 1] = 3;
    run(&input, 1, &output, 1);
    ck_assert_float_eq(x[2 * COUNT - 1], -3);
    ck_assert_int_eq(dimc_execution_run(execution, &input, 1), DIMC_NO_MEMORY);
    free(x);
    stop();
}
END_TEST

START_TEST(an_output_may_overlap_an_input)
{
    start(
        "func @main(%x: f32[3, 3]) { %y = matmul(%x, %x) %z = transpose(%x) {perm = [1, 0]} return %y, %z }",
        _i ? "x" : NULL, DIMC_ENGINE_FUSED);
    float x[] = {1, 2, 0, 0, 1, 0, 3, 0, 1, 0}, z[9];
    DLTensor input = host_tensor(x, DIMC_F32, SHAPE(3, 3));
    run(&input, 1,
        (DLTensor[]){host_tensor(x + 1, DIMC_F32, SHAPE(3, 3)), host_tensor(z, DIMC_F32, SHAPE(3, 3))}, 2);
    ck_floats(x, (float[]){1, 1, 4, 0, 0, 1, 0, 6, 6, 1}, 10);
    ck_floats(z, (float[]){1, 0, 3, 2, 1, 0, 0, 0, 1}, 9);
    stop();
}
END_TEST

START_TEST(checks_the_hosts_tensors_and_copies_sizes_that_depend_on_data)
{
    start("func @main(%x: f32[N]) { %i = nonzero(%x) %y = neg(%x) return %i, %y }", NULL, DIMC_ENGINE_FUSED);
    float x[] = {0, 5, 6}, y[3] = {0};
    int64_t found[2] = {0};
    DLTensor input = host_tensor(x, DIMC_F32, SHAPE(3)), places = host_tensor(found, DIMC_I64, SHAPE(1, 2));
    DLTensor outputs[] = {KEPT, host_tensor(y, DIMC_F32, SHAPE(2))};
    ck_assert_int_eq(dimc_execution_run_into(execution, &input, 1, outputs, 2), DIMC_INVALID);
    ck_contains(dimc_execution_error(execution), "the output 'y' is f32[3], but the tensor for it is f32[2]");
    ck_assert_int_eq(dimc_execution_run_into(execution, &input, 1, outputs, 1), DIMC_USAGE);
    ck_assert_int_eq(dimc_execution_copy_output(execution, 0, &places), DIMC_USAGE);

    outputs[1].shape[0] = 3;
    run(&input, 1, outputs, 2);
    ck_assert_int_eq(dimc_execution_copy_output(execution, 0, &places), DIMC_OK);
    ck_assert(found[0] == 1 && found[1] == 2 && y[2] == -6);
    ck_assert_int_eq(dimc_execution_copy_output(execution, 1, &outputs[1]), DIMC_USAGE);

    outputs[0] = places;
    x[0] = 1;
    ck_assert_int_eq(dimc_execution_run_into(execution, &input, 1, outputs, 2), DIMC_INVALID);
    ck_contains(dimc_execution_error(execution), "is i64[1, 3], but the tensor for it is i64[1, 2]");
    x[1] = 0;
    run(&input, 1, outputs, 2);
    ck_assert(found[0] == 0 && found[1] == 2);
    stop();
}
END_TEST

/* A cache whose rows are one page each. All are closed but those that a test opens, so a run that touches
 * another row crashes. */
enum { ROWS = 8 };
static int64_t width;

static float *closed_cache(void)
{
    width = sysconf(_SC_PAGESIZE) / (int64_t)sizeof(float);
    return mmap(NULL, ROWS * (size_t)width * sizeof(float), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static float *open_row(float *cache, int64_t row)
{
    ck_assert_int_eq(mprotect(cache + row * width, (size_t)width * sizeof(float), PROT_READ | PROT_WRITE), 0);
    return cache + row * width;
}

static void close_cache(float *cache)
{
    munmap(cache, ROWS * (size_t)width * sizeof(float));
}

#define ROW_FUNCTION                                                                                         \
    "func @main(%x: f32[8, W], %v: f32[], %i: i64[1, 1]) { %row = expand(%v) {shape = [1, W]}\n"
static const char *const row_writers[] = {
    ROW_FUNCTION "%y = scatter_nd(%x, %i, %row) return %y }",
    ROW_FUNCTION "%y = scatter_nd(%x, %i, %row) update %x = %y return }",
    ROW_FUNCTION "%old = gather_nd(%x, %i) %new = add(%old, %row) %y = scatter_nd(%x, %i, %new) return %y }",
    ROW_FUNCTION
    "%t = scatter_nd(%x, %i, %row) %y = scatter_nd(%t, %i, %row) {reduction = \"max\"} return %y }",
    ROW_FUNCTION "%a = slice(%x) {axes = [0], starts = [0], ends = [5]} %b = slice(%x) {axes = [0], starts = "
                 "[6], ends = [8]}"
                 "%old = slice(%x) {axes = [0], starts = [5], ends = [6]} %new = add(%old, %row)"
                 "%y = concat(%a, %new, %b) {axis = 0} update %x = %y return }",
    ROW_FUNCTION "%n = reshape(%i) {shape = [1]} %e = extent(%n) : bool[k, 0] require(k < 8)"
                 "%a = slice(%x) {axes = [0], starts = [0], ends = [k]} %b = slice(%x) {axes = [0], starts = "
                 "[k + 1], ends = [8]}"
                 "%y = concat(%a, %row, %b) {axis = 0} update %x = %y return }",
    ROW_FUNCTION
    "%at = expand(%i) {shape = [1, W]} %y = scatter_elements(%x, %at, %row) {axis = 0} return %y }",
};

START_TEST(writing_one_row_of_a_donated_input_touches_no_other)
{
    start(row_writers[_i], "x", DIMC_ENGINE_FUSED);
    size_t output = 9;
    ck_assert_msg(dimc_program_donation(program, 0, &output) && output == 0, "%s", dimc_print_plan(program));
    float *cache = closed_cache(), *row = open_row(cache, 5);
    DLTensor inputs[] = {host_tensor(cache, DIMC_F32, SHAPE(ROWS, width)),
                         host_tensor(&(float){2}, DIMC_F32, 0, NULL),
                         host_tensor(&(int64_t){5}, DIMC_I64, SHAPE(1, 1))};
    run(inputs, 3, inputs, 1);
    ck_assert(row[0] == 2 && row[width - 1] == 2);
    close_cache(cache);
    stop();
}
END_TEST

/* Two heads with room for four rows each. */
START_TEST(appending_to_a_donated_cache_touches_only_the_new_rows)
{
    start("func @main(%past: f32[H, P, W], %v: f32[H, 1, 1]) { %new = expand(%v) {shape = [H, 1, W]}"
          "%present = concat(%past, %new) {axis = 1} return %present }",
          "past", DIMC_ENGINE_FUSED);
    float *cache = closed_cache(), values[] = {3, 4};
    int64_t heads = 1 + _i, strides[] = {4 * width, width, 1};
    for (int64_t past = 0; past < 4; past++) {
        DLTensor inputs[] = {strided(host_tensor(cache, DIMC_F32, SHAPE(heads, past, width)), strides),
                             host_tensor(values, DIMC_F32, SHAPE(heads, 1, 1))};
        DLTensor present = strided(host_tensor(cache, DIMC_F32, SHAPE(heads, past + 1, width)), strides);
        float *rows[] = {open_row(cache, past), open_row(cache, 4 + past)};
        run(inputs, 2, &present, 1);
        ck_assert(rows[0][width - 1] == 3 && rows[1][0] == (heads == 2 ? 4 : 0));
        ck_assert_int_eq(mprotect(cache, ROWS * (size_t)width * sizeof(float), PROT_NONE), 0);
    }
    close_cache(cache);
    stop();
}
END_TEST

#define SLICE(name, from, to) name " = slice(%x) {axes = [1], starts = [" #from "], ends = [" #to "]}\n"
#define GRID                                                                                                 \
    "func @main(%x: f32[2, 3, 2], %r: f32[2, 1, 2]) { %i = const() {value = [1, 2]} : i64[1, 2]\n"           \
    "%u = const() {value = [-1.0, -2.0]} : f32[1, 2]\n"
static const struct {
    const char *text;
    bool is_in_place;
} hazards[] = {
    {GRID "%y = concat(%x, %r) {axis = 1} %t = transpose(%y) {perm = [0, 2, 1]} %z = matmul(%t, %y) return "
          "%y, %z }",
     true},
    {GRID "%y = concat(%x, %r) {axis = 1} %z = reshape(%x) {shape = [12]} return %y, %z }", true},
    {GRID "%y = concat(%x, %x, %r) {axis = 1} return %y, %y as \"z\" }", true},
    {GRID "%y = concat(%r, %x) {axis = 1} %z = neg(%r) return %y, %z }", false},
    {GRID SLICE("%a", 1, 3) "%y = concat(%a, %r) {axis = 1} %z = neg(%r) return %y, %z }", false},
    {GRID SLICE("%a", 0, 2) "%y = concat(%a, %r) {axis = 1} %z = cumsum(%y) {axis = 1} return %y, %z }",
     true},
    {GRID SLICE("%a", 0, 2) "%y = concat(%a, %r) {axis = 1} %z = sub(%y, %x) return %y, %z }", false},
    {GRID "%y = scatter_nd(%x, %i, %u) %z = sub(%y, %x) return %y, %z }", false},
    {GRID "%y = scatter_nd(%x, %i, %u) return %y, %x as \"z\" }", false},
    {GRID "%t = scatter_nd(%x, %i, %u) %y = scatter_nd(%t, %i, %u) {reduction = \"add\"} %z = mul(%t, %y) "
          "return %y, %z }",
     false},
};

/* The oracle is the reference engine without a donation. Each case is run in one memory, in two, and with the
 * output left to the execution. */
START_TEST(donating_never_changes_a_result)
{
    float x[12], r[] = {20, 21, 22, 23}, want[2][64];
    for (int i = 0; i < 12; i++)
        x[i] = (float)i + 1;
    DLTensor inputs[] = {host_tensor(x, DIMC_F32, SHAPE(2, 3, 2)), host_tensor(r, DIMC_F32, SHAPE(2, 1, 2))};
    start(hazards[_i].text, NULL, DIMC_ENGINE_REFERENCE);
    run(inputs, 2, NULL, 0);
    int64_t rows = dimc_execution_output(execution, 0)->shape[1], counts[] = {4 * rows, 1};
    for (int axis = 0; axis < dimc_execution_output(execution, 1)->ndim; axis++)
        counts[1] *= dimc_execution_output(execution, 1)->shape[axis];
    for (size_t k = 0; k < 2; k++)
        memcpy(want[k], dimc_execution_output(execution, k)->data, (size_t)counts[k] * sizeof(float));
    stop();

    start(hazards[_i].text, "x", DIMC_ENGINE_FUSED);
    ck_assert_msg(dimc_program_donation(program, 0, NULL) == hazards[_i].is_in_place, "%s",
                  dimc_print_plan(program));
    for (int way = 0; way < 6; way++) {
        float memories[2][64] = {{0}}, *home = memories[way % 3 == 1];
        int64_t strides[] = {2 * rows + (way < 3 ? 0 : 4), 2, 1};
        memcpy(memories[0], x, 6 * sizeof *x);
        memcpy(memories[0] + strides[0], x + 6, 6 * sizeof *x);
        inputs[0] = strided(inputs[0], strides);
        inputs[0].data = memories[0];
        DLTensor y = strided(host_tensor(home, DIMC_F32, SHAPE(2, rows, 2)), strides);
        run(inputs, 2, (DLTensor[]){way % 3 == 2 ? KEPT : y, KEPT}, 2);
        if (way % 3 == 2)
            ck_assert_int_eq(dimc_execution_copy_output(execution, 0, &y), DIMC_OK);
        ck_floats(home, want[0], 2 * (size_t)rows);
        ck_floats(home + strides[0], want[0] + 2 * rows, 2 * (size_t)rows);
        ck_floats(dimc_execution_output(execution, 1)->data, want[1], (size_t)counts[1]);
    }
    stop();
}
END_TEST

START_TEST(names_a_donated_input_that_does_not_exist)
{
    dimc_context *own = dimc_context_new(NULL);
    dimc_program_options options = {
        .size = sizeof options, .donated = (const char *[]){"cahce"}, .donated_count = 1};
    dimc_program_new(host_load(own, "func @main(%cache: f32[2]) { return %cache }"), &options);
    ck_failed(own, DIMC_USAGE, "'cache'");
    dimc_context_free(own);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, writes_outputs_of_any_strides_and_nothing_beside_them, 0, 2);
    tcase_add_test(tests, needs_no_memory_of_its_own_for_a_dense_output);
    tcase_add_loop_test(tests, an_output_may_overlap_an_input, 0, 2);
    tcase_add_test(tests, checks_the_hosts_tensors_and_copies_sizes_that_depend_on_data);
    tcase_add_loop_test(tests, writing_one_row_of_a_donated_input_touches_no_other, 0, LENGTH(row_writers));
    tcase_add_loop_test(tests, appending_to_a_donated_cache_touches_only_the_new_rows, 0, 2);
    tcase_add_loop_test(tests, donating_never_changes_a_result, 0, LENGTH(hazards));
    tcase_add_test(tests, names_a_donated_input_that_does_not_exist);
}
