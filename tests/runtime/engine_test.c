/* What the fused engine promises beyond the reference engine's results: how much it fuses, how exact its own
 * functions are, and how an execution behaves from run to run. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/machine/isa.h"
#include "runtime/execution.h"
#include "runtime/guard.h"
#include "support/workbench.h"

#include <math.h>
#include <stdlib.h>

static const Program *plan(const char *text)
{
    return program_new(graph_keep(run_passes(bench_parse(text), &(Pipeline){0})), ENGINE_FUSED,
                       cpu_target_new(bench.env));
}

static Execution *start(const Program *program)
{
    return execution_new(bench.env, program, &(ExecutionOptions){.threads = 1});
}

static Tensor matrix(int64_t rows, int64_t columns)
{
    return (Tensor){F32, 2, {rows, columns}, NEW_ARRAY(bench.arena, float, rows *columns + 1)};
}

static const float *first_output(Execution *execution, const Tensor *inputs)
{
    execution_run(execution, inputs);
    return execution_output(execution, 0)->data;
}

static const struct {
    const char *body;
    int kernels;
} fusions[] = {
    {"%y = batch_norm(%x, %s, %s, %s, %s)", 1},
    {"%n = group_norm(%x, %s, %s) {groups = 2} %y = silu(%n)", 1},
    {"%y = softmax(%x) {axis = 1}", 1},
    {"%m = mean(%x) {axes = [3], keepdim = true} %c = sub(%x, %m) %a = abs(%c) "
     "%d = mean(%a) {axes = [3], keepdim = true} %y = div(%c, %d)",
     1},
    {"%q = mul(%x, %x) %p = sum(%q) {axes = [2]} %b = sum(%x) {axes = [2]} "
     "%y = add(%p, %b)",
     1},
    {"%t = transpose(%x) {perm = [0, 2, 3, 1]} %r = reshape(%t) {shape = [N*H, W*8]} %y = exp(%r)", 1},
    /* One kernel puts the channels last for the conv, and the last one puts them back. */
    {"%w = const() {value = 0.5} : f32[8, 8, 1, 1] %c = conv(%x, %w) %a = add(%c, %x) %y = gelu(%a)", 2},
    {"%w = const() {value = 0.5} : f32[8, 8, 1, 1] %c = conv(%x, %w) %y = group_norm(%c) {groups = 2}", 3},
};

BENCH_TEST(fuses_into_few_kernels)
{
    const char *text = arena_format(
        bench.arena, "func @main(%%x: f32[N, 8, H, W], %%s: f32[8]) { %s return %%y }", fusions[index].body);
    ck_assert_int_eq(plan(text)->plan->steps.count, fusions[index].kernels);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double inverse_root(double x)
{
    return pow(x, -0.5);
}

static const struct {
    const char *body;
    double (*exact)(double);
    double units; /* of the last place */
} functions[] = {
    {"%y = exp(%x)", exp, 2},
    {"%y = sigmoid(%x)", sigmoid, 3},
    {"%y = tanh(%x)", tanh, 5},
    {"%y = erf(%x)", erf, 5},
    {"%y = floor(%x)", floor, 0},
    {"%y = round(%x)", nearbyint, 0},
    {"%p = const() {value = -0.5} : f32[] %y = pow(%x, %p)", inverse_root, 2},
};

static Tensor arguments(void)
{
    static const float special[] = {0,          0.5F,  1.5F,    2.5F,     88.7F, 88.8F,
                                    8388607.5F, 1e30F, 3.4e38F, INFINITY, NAN};
    enum { STEPS = 40000 };
    Tensor x = matrix(2, COUNT(special) + STEPS);
    float *positive = x.data, *negative = positive + x.shape[1];
    for (int i = 0; i < x.shape[1]; i++) {
        int step = i - COUNT(special);
        positive[i] = step < 0   ? special[i]
                      : step % 4 ? 12.0F * (float)step / STEPS
                                 : 120 * exp2f(-60.0F * (float)step / STEPS);
        negative[i] = -positive[i];
    }
    return x;
}

BENCH_TEST(own_functions_are_within_a_few_units)
{
    Tensor x = arguments();
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!isa_available(isa))
            continue;
        setenv("DIMC_ISA", isa_name(isa), true);
        const char *text =
            arena_format(bench.arena, "func @main(%%x: f32[2, N]) { %s return %%y }", functions[index].body);
        const float *y = first_output(start(plan(text)), &x);
        for (int64_t i = 0; i < tensor_count(&x); i++) {
            double argument = ((const float *)x.data)[i], wanted = functions[index].exact(argument);
            double allowed = functions[index].units * 0x1p-23 * fabs(wanted) + 2e-38;
            bool close = isfinite((float)wanted) ? fabs(y[i] - wanted) <= allowed : y[i] == (float)wanted;
            if (isnan(wanted) ? !isnan(y[i]) : !close)
                ck_abort_msg("%s in %s gives %.9g for %.9g, not %.9g", text, isa_name(isa), y[i], argument,
                             wanted);
        }
    }
}

static const float edge_numbers[] = {
    NAN,  INFINITY, -INFINITY, 0x1p31F, -0x1p31F, 0x1.FFFFFEp30F, -3e9F, 1e19F, 2e19F, -0.9F,
    0.9F, 127.5F,   128,       -128.5F, -129,     255.5F,         256,   65536, -40000};

/* Each number comes once in a whole vector and once in the rest of the line. */
BENCH_TEST(loops_convert_as_a_cast_does)
{
    DType dtype = (DType)index;
    const char *text = arena_format(
        bench.arena,
        "func @main(%%x: f32[1, N]) { %%c = cast(%%x) {to = %s} %%y = cast(%%c) {to = f32} return %%y }",
        dtype_name(dtype));
    Tensor x = matrix(1, 17);
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        setenv("DIMC_ISA", isa_name(isa), true);
        Execution *execution = start(program_new(bench_parse(text), ENGINE_FUSED, cpu_target_new(bench.env)));
        for (int i = 0; i < COUNT(edge_numbers); i++) {
            ((float *)x.data)[5] = ((float *)x.data)[16] = edge_numbers[i];
            double wanted =
                scalar_cast(scalar_cast((Scalar){.f = edge_numbers[i]}, F32, dtype), dtype, F32).f;
            const float *y = first_output(execution, &x);
            if (isnan(wanted) ? !isnan(y[5]) || !isnan(y[16]) : y[5] != wanted || y[16] != wanted)
                ck_abort_msg("%g through %s gives %g and %g in %s", edge_numbers[i], dtype_name(dtype), y[5],
                             y[16], isa_name(isa));
        }
    }
}

/* The line has a run of four vectors, a single one and a rest, and no two of the four are alike. */
BENCH_TEST(stores_convert_as_a_cast_does)
{
    DType dtype = (DType)index;
    const char *text =
        arena_format(bench.arena, "func @main(%%x: f32[1, N]) { %%y = cast(%%x) {to = %s} return %%y }",
                     dtype_name(dtype));
    Tensor x = matrix(1, 83);
    float *numbers = x.data;
    for (int i = 0; i < x.shape[1]; i++)
        numbers[i] = i % 3 ? edge_numbers[i % COUNT(edge_numbers)] : (float)i;
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        setenv("DIMC_ISA", isa_name(isa), true);
        const void *y =
            first_output(start(program_new(bench_parse(text), ENGINE_FUSED, cpu_target_new(bench.env))), &x);
        for (int i = 0; i < x.shape[1]; i++) {
            Scalar wanted = scalar_cast((Scalar){.f = numbers[i]}, F32, dtype),
                   got = scalar_load(dtype, y, i);
            if (dtype_is_float(dtype) && isnan(wanted.f) ? !isnan(got.f) : got.u != wanted.u)
                ck_abort_msg("%g is stored wrongly as %s in %s", numbers[i], dtype_name(dtype),
                             isa_name(isa));
        }
    }
}

/* Larger than most caches, and with rows that start off the vectors' alignment. */
BENCH_TEST(streams_a_large_result)
{
    Tensor x = matrix(4500, 2047);
    float *data = x.data;
    for (int row = 0; row < x.shape[0]; row++)
        for (int column = 0; column < x.shape[1]; column++)
            *data++ = (float)(row + column);
    const float *y = first_output(
        start(plan("func @main(%x: f32[R, C]) { %m = reduce_min(%x) {axes = [1], keepdim = true} "
                   "%y = sub(%x, %m) return %y }")),
        &x);
    int64_t wrong = 0;
    for (int64_t i = 0; i < tensor_count(&x); i++)
        wrong += y[i] != (float)(i % 2047);
    ck_assert_int_eq(wrong, 0);
}

BENCH_TEST(divides_by_a_sum_too_small_to_invert)
{
    Tensor x = matrix(1, 4);
    for (int i = 0; i < 4; i++)
        ((float *)x.data)[i] = 0x1p-140F;
    const Program *program = plan(
        "func @main(%x: f32[R, C]) { %s = sum(%x) {axes = [1], keepdim = true} %y = div(%x, %s) return %y }");
    ck_assert_float_eq(first_output(start(program), &x)[3], 0.25F);
}

BENCH_TEST(takes_its_own_output_as_the_next_input)
{
    Execution *execution =
        start(plan("func @main(%x: f32[R, 1]) { %n = neg(%x) %y = concat(%n, %x) {axis = 0} return %y }"));
    Tensor x = matrix(1, 1);
    *(float *)x.data = 1;
    const float *y = first_output(execution, &x);
    for (int round = 1; round < 9; round++)
        y = first_output(execution, execution_output(execution, 0));
    ck_assert_int_eq(execution_output(execution, 0)->shape[0], 512);
    for (unsigned i = 0; i < 512; i++)
        ck_assert_float_eq(y[i], __builtin_parity(i) ? 1 : -1);
}

/* Each output is computed in a stage of its own, and the next run reads a part of one of them. */
BENCH_TEST(takes_a_part_of_any_stage_as_the_next_input)
{
    Execution *execution =
        start(plan("func @main(%x: f32[1, C]) { %a = concat(%x, %x) {axis = 1} "
                   "%i = nonzero(%x) : i64[2, K] %r = iota() {size = 2*K} %b = cast(%r) {to = f32} "
                   "%j = nonzero(%b) : i64[1, L] %s = iota() {size = L + 1} %t = cast(%s) {to = f32} "
                   "%m = reduce_max(%x) %c = add(%t, %m) return %a, %b, %c }"));
    Tensor x = matrix(1, 2);
    ((float *)x.data)[0] = ((float *)x.data)[1] = 1;
    execution_run(execution, &x);
    for (int round = 0; round < 6; round++) {
        float *part = x.data = (float *)execution_output(execution, round % 3)->data + 2, first = part[0],
              second = part[1];
        execution_run(execution, &x);
        ck_assert(part[0] == first && part[1] == second);
        ck_assert_ptr_ne((float *)execution_output(execution, round % 3)->data + 2, part);
    }
}

/* Winograd's method works on squares of 4x4 results. */
BENCH_TEST(an_infinity_spoils_no_result_far_from_it)
{
    enum { SIDE = 24, CHANNELS = 16, AT = 9 };
    Tensor x = matrix(CHANNELS, (int64_t)SIDE * SIDE);
    ((float *)x.data)[AT * SIDE + AT] = INFINITY;
    const float *y =
        first_output(start(plan("func @main(%x: f32[16, 576]) { %r = reshape(%x) {shape = [1, 16, 24, 24]} "
                                "%w = const() {value = 0.5} : f32[16, 16, 3, 3] "
                                "%y = conv(%r, %w) {low = [1, 1], high = [1, 1]} return %y }")),
                     &x);
    for (int i = 0; i < SIDE * SIDE; i++) {
        int distance = MAX(abs(i / SIDE - AT), abs(i % SIDE - AT));
        if (distance <= 1 ? isfinite(y[i]) : distance > 4 && y[i] != 0)
            ck_abort_msg("result %d is %g", i, y[i]);
    }
}

BENCH_TEST(writes_true_as_one)
{
    Execution *execution =
        start(plan("func @main(%x: bool[N], %i: i64[1]) { %f = const() {value = false} : bool[] "
                   "%g = gather(%x, %i) %p = pad(%x, %f) {high = [1]} return %g, %p }"));
    execution_run(execution, (Tensor[]){{BOOL, 1, {1}, (uint8_t[]){200}}, {I64, 1, {1}, (int64_t[]){0}}});
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(*(const uint8_t *)execution_output(execution, i)->data, 1);
}

BENCH_TEST(explains_a_refusal_and_stays_usable)
{
    const Program *program = plan("func @main(%x: f32[R, C], %z: f32[R + 1, 2*K]) { %y = reshape(%x) {shape "
                                  "= [R, C // 4, 4]} return %y }");
    Execution *execution = start(program);
    Tensor good[] = {matrix(2, 8), matrix(3, 2)}, uneven[] = {matrix(2, 6), good[1]};
    Tensor longer[] = {good[0], matrix(4, 2)}, odd[] = {good[0], matrix(3, 3)};
    ck_assert(plan_accepts(program->plan, good));
    ck_assert(!plan_accepts(program->plan, uneven) && !plan_accepts(program->plan, longer) &&
              !plan_accepts(program->plan, odd));
    EXPECT_FAILURE(execution_bind(execution, uneven), "C = 6 comes from axis 1 of input 'x'");
    EXPECT_FAILURE(execution_bind(execution, longer), "axis 0 has size 4, not 3");
    EXPECT_FAILURE(execution_bind(execution, odd), "2*K cannot be 3");
    execution_run(execution, good);
    ck_assert_int_eq(execution_output(execution, 0)->shape[1], 2);
}

BENCH_TEST(checks_a_size_from_the_data_once_it_is_known)
{
    Execution *execution =
        start(plan("func @main(%x: f32[1, C]) { %y = nonzero(%x) : i64[2, K] require(K <= 1) return %y }"));
    Tensor x = matrix(1, 3);
    execution_bind(execution, &x);
    ck_assert_int_eq(execution_output(execution, 0)->shape[1], -1);
    ((float *)x.data)[0] = ((float *)x.data)[2] = 1;
    EXPECT_FAILURE(execution_run(execution, &x), "K = 2 comes from the data");
    ((float *)x.data)[0] = 0;
    execution_run(execution, &x);
    ck_assert_int_eq(((const int64_t *)execution_output(execution, 0)->data)[1], 2);
}

BENCH_TEST(reuses_the_memory_of_dead_values)
{
    Text text = {.arena = bench.arena};
    text_add(&text, "func @main(%v0: f32[N, N]) {");
    for (int i = 0; i < 50; i++)
        text_format(&text, " %%v%d = matmul(%%v%d, %%v0)", i + 1, i);
    text_add(&text, " return %v50 }");
    Execution *execution = start(plan(text_string(&text)));
    Tensor x = matrix(16, 16);
    execution_bind(execution, &x);
    ck_assert_uint_eq(execution_arena_bytes(execution), sizeof(float) * 3 * 16 * 16);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, fuses_into_few_kernels, 0, COUNT(fusions));
    tcase_add_loop_test(tests, own_functions_are_within_a_few_units, 0, COUNT(functions));
    tcase_add_loop_test(tests, loops_convert_as_a_cast_does, 0, UNPACKED_DTYPE_COUNT);
    tcase_add_loop_test(tests, stores_convert_as_a_cast_does, 0, UNPACKED_DTYPE_COUNT);
    tcase_add_test(tests, streams_a_large_result);
    tcase_add_test(tests, divides_by_a_sum_too_small_to_invert);
    tcase_add_test(tests, takes_its_own_output_as_the_next_input);
    tcase_add_test(tests, takes_a_part_of_any_stage_as_the_next_input);
    tcase_add_test(tests, an_infinity_spoils_no_result_far_from_it);
    tcase_add_test(tests, writes_true_as_one);
    tcase_add_test(tests, explains_a_refusal_and_stays_usable);
    tcase_add_test(tests, checks_a_size_from_the_data_once_it_is_known);
    tcase_add_test(tests, reuses_the_memory_of_dead_values);
}
