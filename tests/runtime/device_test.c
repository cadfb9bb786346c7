/* Each kind of device kernel against the reference engine, on each device that is present. Where there is the
 * CUDA toolkit but no GPU, the same kernels are compiled. differential_test.c adds random graphs. */
#include "runtime/device/compile.h"
#include "runtime/execution.h"
#include "support/comparison.h"
#include "support/devices.h"
#include "support/random_graph.h"
#include "support/workbench.h"

#include <math.h>
#include <string.h>

/* Each statement is "op(operands) {attributes}", and gives an output. Their %a is a value of a fusion group,
 * so they share that group's kernel, which spares compiling one for each. */
static const char *function_of(DType dtype, const char *const *statements, int count)
{
    Text text = {.arena = bench.arena};
    const char *name = dtype_name(dtype);
    text_format(
        &text,
        "func @main(%%x: %s[A], %%b: %s[A], %%c: bool[A], %%d: bool[A]) {\n%%a = where(%%d, %%x, %%b)\n",
        name, name);
    if (dtype_is_float(dtype))
        text_format(&text,
                    "%%root = const() {value = 0.5} : %s[]\n%%inverse_root = const() {value = -0.5} : %s[]\n",
                    name, name);
    for (int i = 0; i < count; i++)
        text_format(&text, "%%y%d = %s\n", i, statements[i]);
    for (int i = 0; i < count; i++)
        text_format(&text, "%s %%y%d as \"%s\"", i ? "," : "return", i, statements[i]);
    text_add(&text, " }");
    return text_string(&text);
}

typedef VEC(const char *) Statements;

static void add_statements(Statements *statements, const char *operands, const char *const *ops)
{
    for (; *ops; ops++)
        PUSH(bench.arena, statements, arena_format(bench.arena, "%s(%s)", *ops, operands));
}

#define OPS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void run_pointwise(TestDevice kind, DType dtype, const Statements *statements, double units)
{
    Comparison comparison =
        compare_on_device(kind, function_of(dtype, statements->items, statements->count), false);
    expect_no_fallback(&comparison);
    for (int64_t size = 4096; comparison.fused && size <= 4097; size++) /* both variants */
        expect_same(&comparison, make_inputs(&comparison, &size, FILL_EXTREME), units,
                    dtype == F16 ? 0x1p-14 : 0x1p-100);
    end_comparison(&comparison);
}

/* The simulation is left out of this test and the next, since its arithmetic is only the host's. */
BENCH_TEST(exact_primitives_give_the_same_bits)
{
    TestDevice kind = (TestDevice)(index / UNPACKED_DTYPE_COUNT);
    DType dtype = (DType)(index % UNPACKED_DTYPE_COUNT);
    if (kind == TEST_SIMULATED_CUDA || !test_device_is_present(kind))
        return;
    Statements statements = {0};
    for (DType to = 0; (int)to < UNPACKED_DTYPE_COUNT; to++)
        if (to != dtype)
            PUSH(bench.arena, &statements, arena_format(bench.arena, "cast(%%a) {to = %s}", dtype_name(to)));
    add_statements(&statements, "%c, %a, %b", OPS("where"));
    add_statements(&statements, "%a, %b", OPS("equal"));
    if (dtype != BOOL) {
        add_statements(&statements, "%a", OPS("neg", "abs"));
        add_statements(&statements, "%a, %b",
                       OPS("add", "sub", "mul", "div", "rem", "maximum", "minimum", "less", "less_equal"));
    }
    if (dtype_is_float(dtype)) {
        add_statements(&statements, "%a", OPS("floor", "round", "sqrt"));
    } else {
        add_statements(&statements, "%a", OPS("logical_not"));
        add_statements(&statements, "%a, %b", OPS("logical_and", "logical_or", "logical_xor"));
    }
    if (dtype_is_integer(dtype))
        add_statements(&statements, "%a, %b", OPS("pow", "shift_left", "shift_right"));
    for (DType to = 0; dtype_is_integer(dtype) && to < BOOL; to++)
        if (to != dtype && dtype_size(to) == dtype_size(dtype))
            PUSH(bench.arena, &statements,
                 arena_format(bench.arena, "bitcast(%%a) {to = %s}", dtype_name(to)));
    run_pointwise(kind, dtype, &statements, 0);
}

/* OpenCL allows its functions up to 16 units in the last place. */
BENCH_TEST(functions_are_within_a_few_units)
{
    TestDevice kind = (TestDevice)(index / (F64 + 1));
    if (kind == TEST_SIMULATED_CUDA || !test_device_is_present(kind))
        return;
    Statements statements = {0};
    add_statements(&statements, "%a",
                   OPS("exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf", "sin", "cos"));
    add_statements(&statements, "%a, %b", OPS("pow", "atan2"));
    add_statements(&statements, "%a, %root", OPS("pow"));
    add_statements(&statements, "%a, %inverse_root", OPS("pow"));
    run_pointwise(kind, (DType)(index % (F64 + 1)), &statements, 16);
}

enum { MOST_SIZES = 6, SIMULATED_CASES = 17 /* the first ones, since the simulation is slow to compile */ };

/* The sizes of A, B, C and D end at a row of zeros. They reach both variants, and rows that are shorter than
 * a warp, that fill a group, and that need a team. */
static const struct {
    const char *text;
    int64_t sizes[MOST_SIZES][4];
    Filling filling;
    double units;
    bool as_gpu;
} cases[] = {
    {"(%x: f32[A, B], %s: f32[B]) { %y, %m, %v = layer_norm(%x, %s, %s) return %y, %m, %v }",
     {{5, 3}, {300, 64}, {9, 1000}, {7, 70000}, {2, 100003}, {3, 0}},
     FILL_SMALL,
     .units = 64},
    {"(%x: f16[A, B], %s: f16[B]) { %y = rms_norm(%x, %s) return %y }",
     {{33, 768}, {2, 200000}, {7, 13}},
     FILL_SMALL,
     .units = 64},
    {"(%x: bf16[A, B]) { %y = softmax(%x) {axis = 1} return %y }",
     {{40, 128}, {3, 50257}},
     FILL_SMALL,
     .units = 64},
    {"(%x: f32[A, B, C], %s: f32[B]) { %y, %m, %v = batch_norm(%x, %s, %s, %s, %s) return %y, %m, %v }",
     {{8, 6, 3136}, {2, 70, 49}, {0, 3, 4}},
     FILL_SMALL,
     .units = 64},
    {"(%x: f32[A, B], %s: f32[B]) { %y, %m = batch_norm(%x, %s, %s, %s, %s) {data_format = \"NHWC\"} return "
     "%y, %m }",
     {{20000, 64}, {50, 4}, {9001, 37}, {3, 2000}},
     FILL_SMALL,
     .units = 64},
    {"(%x: f16[A, B, 32], %s: f32[32]) { %n = group_norm(%x, %s) {groups = 4, data_format = \"NHWC\"} "
     "%y = silu(%n) return %y }",
     {{2, 5000}, {3, 7}},
     FILL_SMALL,
     .units = 64},
    {"(%x: f32[A, B]) { %m = reduce_max(%x) {axes = [1], keepdim = true} %y = sub(%x, %m) return %y }",
     {{70, 24}, {5, 3000}, {2, 80000}, {1, 20001}},
     FILL_SMALL,
     .units = 0,
     .as_gpu = true},
    {"(%x: f32[A, B]) { %y = sum(%x) {axes = [0]} return %y }",
     {{30000, 8}, {100, 1001}, {0, 4}},
     FILL_WHOLE,
     .units = 0,
     .as_gpu = true},
    {"(%x: f64[A, B]) { %y = mean(%x) %z = prod(%x) {axes = [0]} return %y, %z }",
     {{8, 40000}, {3, 5}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: i8[A, B]) { %y = mean(%x) {axes = [1]} %z = reduce_min(%x) {axes = [1]} %w = sum(%x) {axes = [1]} "
     "return %y, %z, %w }",
     {{5, 3000}, {4, 3}, {2, 0}},
     FILL_EXTREME,
     .units = 0},
    {"(%x: u64[A, B]) { %y = reduce_max(%x) {axes = [0]} return %y }",
     {{3, 40}, {900, 3}},
     FILL_EXTREME,
     .units = 0},
    {"(%x: f16[A, B, 32], %s: f16[32]) { %y = group_norm(%x, %s) {groups = 8, data_format = \"NHWC\"} return "
     "%y }",
     {{2, 3000}, {3, 7}},
     FILL_SMALL,
     .units = 64},
    {"(%x: f16[A, 24, B, C], %w: f16[D, 24, 3, 2], %b: f16[D, 1, 1]) { "
     "%c = conv(%x, %w) {low = [1, 0], high = [1, 1]} %s = add(%c, %b) %y = relu(%s) return %y }",
     {{2, 9, 8, 72}, {1, 2, 3, 5}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: bf16[A, 3, B], %w: bf16[24, 3, 7]) { %c = conv(%x, %w) {strides = [2]} "
     "%y = cast(%c) {to = i8} %z = neg(%c) return %c, %y, %z }",
     {{2, 300}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: f32[A, B, C]) { %y = transpose(%x) {perm = [0, 2, 1]} "
     "%z = slice(%x) {axes = [2], starts = [-1], ends = [0], steps = [-2]} return %y, %z }",
     {{2, 16, 36}, {3, 5, 7}},
     FILL_SMALL,
     .units = 0},

    {"(%x: f32[A, B, C], %w: f32[D, C]) { %t = transpose(%w) {perm = [1, 0]} %y = matmul(%x, %t) return %y }",
     {{2, 70, 33, 130}, {1, 1, 5, 1}, {3, 1, 8, 4}, {2, 2, 0, 3}},
     FILL_WHOLE,
     .units = 0,
     .as_gpu = true},
    {"(%q: f16[A, B, C, D], %k: f16[A, B, C, D]) { %a = transpose(%q) {perm = [0, 2, 1, 3]} "
     "%b = transpose(%k) {perm = [0, 2, 3, 1]} %y = matmul(%a, %b) return %y }",
     {{2, 19, 3, 8}, {1, 4, 2, 3}},
     FILL_WHOLE,
     .units = 0},
    {"(%a: i32[A, 1, C, D], %b: i32[B, D, C], %v: i32[D]) { %y = matmul(%a, %b) %z = matmul(%a, %v) return "
     "%y, %z }",
     {{2, 3, 5, 20}, {4, 2, 1, 1}},
     FILL_EXTREME,
     .units = 0},
    {"(%a: f64[A, B], %b: f64[B, C], %c: f64[A, 1]) { %p = matmul(%a, %b) %y = add(%p, %c) return %y }",
     {{9, 40, 17}, {40, 7, 18}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: f32[A, 16, B, C], %w: f32[6, 8, 3, 2], %p: f32[5, 16, 1, 1]) { "
     "%y = conv(%x, %w) {groups = 2, strides = [2, 1], dilations = [1, 2], low = [1, 2], high = [2, 0]} "
     "%z = conv(%x, %p) return %y, %z }",
     {{2, 9, 7}, {1, 1, 1}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: f32[A, 8, B, C], %w: f32[32, 8, 3, 3], %d: f32[32, 1, 3, 3], %v: f32[D, 32, 1, 1], %b: f32[32, 1, "
     "1]) { "
     "%c = conv(%x, %w) {low = [1, 1], high = [1, 1]} %r = relu(%c) "
     "%e = conv(%r, %d) {groups = 32, low = [1, 1], high = [1, 1]} %f = add(%e, %b) %g = sub(%f, %r) "
     "%h = conv(%g, %v) %y = abs(%h) return %y }",
     {{3, 90, 70, 68}, {1, 2, 1, 3}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: bf16[A, 3, B], %w: bf16[4, 3, 3]) { %y = conv(%x, %w) {input_dilations = [2], low = [2], high = "
     "[2]} return %y }",
     {{2, 11}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: f32[A, 8, B, C], %w: f32[16, 1, 3, 3]) { %y = conv(%x, %w) {groups = 8, low = [1, 1], high = [1, "
     "1]} "
     "%z = window_sum(%x) {window = [2, 3], strides = [2, 2], low = [1, 1], high = [1, 1]} return %y, %z }",
     {{2, 6, 5}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: f16[A, 16, B, C], %w: f16[16, 1, 5, 3]) { "
     "%y = conv(%x, %w) {groups = 16, strides = [1, 2], dilations = [1, 2], low = [2, 3], high = [2, 3]} "
     "return %y }",
     {{2, 6, 9}, {1, 1, 1}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: i8[A, 2, B, C, D]) { %y = window_max(%x) {window = [2, 2, 2], dilations = [1, 2, 1], low = [0, 3, "
     "1]} return %y }",
     {{2, 3, 4, 5}},
     FILL_EXTREME,
     .units = 0},

    {"(%x: f16[A, B, C], %f: f16[]) { %t = transpose(%x) {perm = [2, 0, 1]} "
     "%y = pad(%t, %f) {low = [1, -1, 0], high = [0, 2, 3]} %z = pad(%x, %f) {interior = [0, 2, 1], low = "
     "[0, -2, 1]} "
     "return %y, %z }",
     {{3, 4, 5}, {1, 2, 1}},
     FILL_SMALL,
     .units = 0},
    {"(%x: f32[A, 4, B], %i: i64[C], %j: i8[A, C, 1]) { %y = gather(%x, %i) {axis = 1} "
     "%z = gather_nd(%x, %j) {batch_dims = 1} return %y, %z }",
     {{3, 5, 700}, {2, 0, 3}, {1, 1, 0}},
     FILL_SMALL,
     .units = 0},
    {"(%x: f32[4, 5, A], %i: i32[B, 2], %u: f32[B, A]) { %y = scatter_nd(%x, %i, %u) "
     "%z = scatter_nd(%x, %i, %u) {reduction = \"add\"} return %y, %z }",
     {{3, 300}, {1, 2}, {2, 0}},
     FILL_SMALL,
     .units = 0},
    {"(%x: f32[A, B]) { %y = argsort(%x) {axis = 1} %z = argsort(%x) {axis = 0, descending = true} "
     "%w = argmax(%x) {axis = 1} %v = argmax(%x) {axis = 0} return %y, %z, %w, %v }",
     {{3, 1000}, {70, 33}, {1, 1}},
     FILL_EXTREME,
     .units = 0},
    {"(%x: i64[A, B]) { %y = cumsum(%x) {axis = 1} %z = cumprod(%x) {axis = 0} %w = argsort(%x) {axis = 1} "
     "%i = iota() {size = A*B} %s = shape(%x) return %y, %z, %w, %i, %s }",
     {{3, 5000}, {40, 2}},
     FILL_EXTREME,
     .units = 0},

    {"(%past: f32[A, 4], %x: f32[B, 4]) { %cache, %totals = loop(%past, %x) {body = @step, trips = B, "
     "carried = 1} "
     "return %cache, %totals } "
     "func @step(%trip: bool[i, 0], %before: f32[L, 4], %x: f32[T, 4]) { "
     "%row = slice(%x) {axes = [0], starts = [i], ends = [i + 1]} %after = concat(%before, %row) {axis = 0} "
     "%total = sum(%after) {axes = [0]} return %after, %total }",
     {{2, 40}, {0, 3}, {5, 0}},
     FILL_WHOLE,
     .units = 0},
    {"(%x: i32[A, B]) { %on = const() {value = true} : bool[] "
     "%_, %y, %seen = loop(%on, %x) {body = @step, conditional = true, carried = 2} return %y, %seen } "
     "func @step(%trip: bool[i, 0], %on: bool[], %x: i32[M, N]) { %top = reduce_max(%x) "
     "%limit = const() {value = 100} : i32[] %more = less(%top, %limit) "
     "%y = if(%more, %x) {then = @grow, else = @flip} return %more, %y, %top } "
     "func @grow(%x: i32[M, N]) { %a = abs(%x) %y = add(%a, %a) return %y } "
     "func @flip(%x: i32[M, N]) { %y = neg(%x) return %y }",
     {{3, 50}, {9, 8}},
     FILL_SMALL,
     .units = 0},
    {"(%x: i4[A, 5, B], %i: i32[C], %j: i64[A, C, 1]) { %g = gather(%x, %i) {axis = 1} "
     "%h = gather_nd(%x, %j) {batch_dims = 1} %y = cast(%g) {to = f16} %z = cast(%h) {to = i32} "
     "%k = random_key() return %y, %z, %k }",
     {{3, 7, 5}, {2, 16, 3}, {1, 3, 0}},
     FILL_SMALL,
     .units = 0},
};

static void run_case(TestDevice kind, int index)
{
    if ((kind == TEST_SIMULATED_CUDA && index >= SIMULATED_CASES) || !test_device_is_present(kind))
        return;
    Comparison comparison = compare_on_device(
        kind, arena_format(bench.arena, "func @main%s", cases[index].text), cases[index].as_gpu);
    expect_no_fallback(&comparison);
    for (int i = 0;
         comparison.fused && i < MOST_SIZES && (cases[index].sizes[i][0] || cases[index].sizes[i][1]); i++)
        expect_same(&comparison, make_inputs(&comparison, cases[index].sizes[i], cases[index].filling),
                    cases[index].units, 1);
    end_comparison(&comparison);
}

BENCH_TEST(kernels_agree_with_the_reference)
{
    run_case((TestDevice)(index / COUNT(cases)), index % COUNT(cases));
}

BENCH_TEST(a_size_from_the_data_is_measured_on_the_host)
{
    if (!test_device_is_present((TestDevice)index))
        return;
    Comparison comparison = compare_on_device(
        (TestDevice)index,
        "func @main(%x: f32[A]) { %n = neg(%x) %i = nonzero(%n) %y = gather(%n, %i) return %y }", false);
    int on_host = 0;
    for (int i = 0; i < comparison.program->plan->steps.count; i++)
        on_host += comparison.program->plan->steps.items[i].fallback != NULL;
    ck_assert_int_eq(on_host, 2);
    for (int64_t size = 100; size >= 0; size -= 50)
        expect_same(&comparison, make_inputs(&comparison, &size, FILL_WHOLE), 0, 0);
    end_comparison(&comparison);
}

BENCH_TEST(outputs_hold_true_as_one)
{
    if (!test_device_is_present((TestDevice)index))
        return;
    Comparison comparison = compare_on_device(
        (TestDevice)index,
        "func @main(%x: bool[4], %u: bool[2], %f: bool[], %i: i64[2, 1]) { %s = scatter_nd(%x, %i, %u) "
        "%p = pad(%x, %f) {interior = [1]} %g = gather_nd(%x, %i) return %s, %p, %g }",
        false);
    Tensor *inputs = make_inputs(&comparison, NULL, FILL_SMALL);
    for (int i = 0; i < 3; i++)
        memset(inputs[i].data, 0x80 + i, (size_t)tensor_count(&inputs[i]));
    execution_run(comparison.fused, inputs);
    for (int i = 0; i < comparison.graph->outputs.count; i++) {
        const Tensor *output = execution_output(comparison.fused, i);
        for (int64_t k = 0; k < tensor_count(output); k++)
            ck_assert_int_eq(((const uint8_t *)output->data)[k], 1);
    }
    end_comparison(&comparison);
}

BENCH_TEST(stays_usable_after_faults)
{
    if (!test_device_is_present((TestDevice)index))
        return;
    Comparison comparison =
        compare_on_device((TestDevice)index,
                          "func @main(%x: i64[4], %i: i64[A], %e: f32[B, 0]) { %y = gather(%x, %i) "
                          "%z = expand(%x) {shape = [B, 4]} return %y, %z }",
                          false);
    Tensor *inputs = make_inputs(&comparison, (int64_t[]){1000, 2}, FILL_SMALL);
    ((int64_t *)inputs[1].data)[777] = -5;
    EXPECT_FAILURE(execution_run(comparison.fused, inputs), "index -5 is out of range for axis 0 of size 4");
    ((int64_t *)inputs[1].data)[777] = 0;
    expect_same(&comparison, inputs, 0, 0);
    inputs[2].shape[0] = 8000000000; /* 256 GB of output */
    EXPECT_FAILURE(execution_run(comparison.fused, inputs), "memory");
    ck_assert_int_eq(bench.env->error.status, STATUS_NO_MEMORY);
    inputs[2].shape[0] = 3;
    expect_same(&comparison, inputs, 0, 0);
    end_comparison(&comparison);
}

enum { SMALL_DEVICE_BYTES = 1 << 16 };

static void *allocate_little(Env *env, const Device *device, size_t size)
{
    if (size > SMALL_DEVICE_BYTES)
        fail_as(env, STATUS_NO_MEMORY, "the device is full");
    return driver_at(device->driver->dialect == DIALECT_CUDA ? TEST_CUDA : TEST_OPENCL)
        ->allocate(env, device, size);
}

BENCH_TEST(grows_to_sizes_that_only_just_fit)
{
    if (!test_device_is_present((TestDevice)index))
        return;
    Comparison comparison =
        compare_on_device((TestDevice)index, "func @main(%x: f32[A]) { %y = neg(%x) return %y }", false);
    Device *device = ((DeviceTarget *)comparison.program->target)->device;
    Driver small = *device->driver;
    small.allocate = allocate_little;
    device->driver = &small;
    execution_free(comparison.fused);
    comparison.fused = execution_new(bench.env, comparison.program, &(ExecutionOptions){.threads = 1});
    expect_same(&comparison, make_inputs(&comparison, (int64_t[]){8}, FILL_SMALL), 0, 0);
    expect_same(&comparison,
                make_inputs(&comparison, (int64_t[]){SMALL_DEVICE_BYTES / sizeof(float)}, FILL_SMALL), 0, 0);
    end_comparison(&comparison);
}

static int promise_too_many(const Function *function, int group_threads)
{
    return function ? (1 << 30) / group_threads : 0;
}

/* Each row asks for a team of at least 4 groups, and all together are more than a GPU holds. */
BENCH_TEST(a_refused_team_leaves_its_row_to_one_group)
{
    if (!test_device_is_present((TestDevice)index))
        return;
    Comparison comparison = compare_on_device((TestDevice)index,
                                              "func @main(%x: f32[A, B]) { %m = reduce_max(%x) {axes = [1], "
                                              "keepdim = true} %y = sub(%x, %m) return %y }",
                                              false);
    Device *device = ((DeviceTarget *)comparison.program->target)->device;
    Driver boastful = *device->driver;
    boastful.resident_groups = promise_too_many;
    device->driver = &boastful;
    expect_same(&comparison, make_inputs(&comparison, (int64_t[]){400, 8193}, FILL_SMALL), 0, 0);
    end_comparison(&comparison);
}

BENCH_TEST(refuses_f64_where_the_device_lacks_it)
{
    if (!test_device_is_present((TestDevice)index))
        return;
    const char *const texts[] = {
        "func @main(%x: i64[A]) { %y = cast(%x) {to = f16} return %y }",
        "func @main(%x: f32[A]) { %d = cast(%x) {to = f64} %y = less(%d, %d) return %y }"};
    Target *targets[2];
    for (int i = 0; i < COUNT(targets); i++) {
        Device *device = test_device_open(bench.env, (TestDevice)index);
        device->has_f64 = false;
        targets[i] = device_target_new(bench.env, device);
    }
    program_free(program_new(bench_parse(texts[0]), ENGINE_FUSED, targets[0]));
    EXPECT_FAILURE(program_new(bench_parse(texts[1]), ENGINE_FUSED, targets[1]), "needs f64");
    ck_assert_int_eq(bench.env->error.status, STATUS_UNSUPPORTED);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, exact_primitives_give_the_same_bits, 0,
                        TEST_DEVICE_COUNT * UNPACKED_DTYPE_COUNT);
    tcase_add_loop_test(tests, functions_are_within_a_few_units, 0, TEST_DEVICE_COUNT * (F64 + 1));
    tcase_add_loop_test(tests, kernels_agree_with_the_reference, 0, TEST_DEVICE_COUNT * COUNT(cases));
    tcase_add_loop_test(tests, a_size_from_the_data_is_measured_on_the_host, 0, TEST_NVRTC);
    tcase_add_loop_test(tests, outputs_hold_true_as_one, 0, TEST_NVRTC);
    tcase_add_loop_test(tests, stays_usable_after_faults, 0, TEST_NVRTC);
    tcase_add_loop_test(tests, grows_to_sizes_that_only_just_fit, 0, TEST_NVRTC);
    tcase_add_loop_test(tests, a_refused_team_leaves_its_row_to_one_group, 0, TEST_NVRTC);
    tcase_add_loop_test(tests, refuses_f64_where_the_device_lacks_it, 0, TEST_DEVICE_COUNT);
}
