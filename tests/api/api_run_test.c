/* Guards, binding and running on the host's tensors. */
#include "support/host.h"

#include <math.h>

static dimc_context *context;
static dimc_program *program;
static dimc_execution *execution;

static void begin(void)
{
    context = dimc_context_new(NULL);
}

static void end(void)
{
    ck_ok(context);
    dimc_execution_free(execution);
    execution = NULL;
    dimc_context_free(context);
}

static void prepare(const char *text, int engine)
{
    dimc_graph *graph = host_load(context, text);
    program = dimc_program_new(
        graph, &(dimc_program_options){sizeof(dimc_program_options), .engine = (dimc_engine)engine});
    dimc_graph_free(graph);
    ck_ok(context);
    execution = dimc_execution_new(program, NULL);
}

static void check_run(const DLTensor *input, const float *want, size_t count)
{
    ck_assert_msg(dimc_execution_run(execution, input, 1) == DIMC_OK, "%s", dimc_execution_error(execution));
    ck_floats(dimc_execution_output(execution, 0)->data, want, count);
}

static const char negating[] = "func @main(%x: f32[N, M]) where M <= 3 { %y = neg(%x) return %y }";

START_TEST(reads_any_layout)
{
    prepare(negating, _i);
    float data[] = {1, 2, 3, 4, 5, 6, 7, 8};
    DLTensor x = host_tensor(data, DIMC_F32, SHAPE(2, 3));
    check_run(&x, (float[]){-1, -2, -3, -4, -5, -6}, 6);
    x.strides = (int64_t[]){1, 2};
    check_run(&x, (float[]){-1, -3, -5, -2, -4, -6}, 6);
    x.strides = (int64_t[]){0, 1};
    check_run(&x, (float[]){-1, -2, -3, -1, -2, -3}, 6);
    x.byte_offset = 5 * sizeof(float);
    x.strides = (int64_t[]){-4, 1};
    check_run(&x, (float[]){-6, -7, -8, -2, -3, -4}, 6);

    _Alignas(float) char bytes[1 + sizeof data];
    memcpy(bytes + 1, data, sizeof data);
    x = host_tensor(bytes + 1, DIMC_F32, SHAPE(4, 2));
    check_run(&x, (float[]){-1, -2, -3, -4, -5, -6, -7, -8}, 8);
    x = host_tensor(NULL, DIMC_F32, SHAPE(0, 2));
    ck_assert_int_eq(dimc_execution_run(execution, &x, 1), DIMC_OK);
    ck_assert_int_eq(dimc_execution_output(execution, 0)->shape[0], 0);
}
END_TEST

START_TEST(output_feeds_the_next_run)
{
    prepare("func @main(%x: f32[N]) { %n = neg(%x) %y = concat(%n, %x) {axis = 0} return %y }", _i);
    DLTensor x = host_tensor((float[]){1}, DIMC_F32, SHAPE(1));
    check_run(&x, (float[]){-1, 1}, 2);
    check_run(dimc_execution_output(execution, 0), (float[]){1, -1, -1, 1}, 4);
    check_run(dimc_execution_output(execution, 0), (float[]){-1, 1, 1, -1, 1, -1, -1, 1}, 8);
}
END_TEST

START_TEST(bind_gives_shapes_without_data)
{
    prepare("func @main(%x: f32[N, 4], %m: f32[4]) {\n"
            "  %y = flatten(%x) %z = nonzero(%x) %n = neg(%m) update %m = %n return %y, %z }",
            _i);
    DLTensor inputs[] = {host_tensor(NULL, DIMC_F32, SHAPE(5, 4)), host_tensor(NULL, DIMC_F32, SHAPE(4))};
    ck_assert_int_eq(dimc_execution_bind(execution, inputs, 2), DIMC_OK);
    ck_assert_int_eq(dimc_execution_output(execution, 0)->shape[0], 20);
    ck_assert_int_eq(dimc_execution_output(execution, 1)->shape[1], -1);
    ck_assert_str_eq(dimc_program_output_name(program, 2), "m");
    ck_assert_ptr_null(dimc_program_output_name(program, 3));
    ck_assert_ptr_null(dimc_execution_output(execution, 3));
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_USAGE);
    ck_contains(dimc_execution_error(execution), "no data");
}
END_TEST

START_TEST(guard_agrees_with_bind)
{
    prepare("func @main(%x: f32[N, H], %y: f32[2*M + 1, N]) where H % 4 == 0, M <= N { return %x }", _i);
    for (int64_t at = 0; at < 3 * 9 * 8 * 3; at++) {
        int64_t n = at % 3, h = at / 3 % 9, odd = at / 27 % 8, again = at / 216;
        DLTensor inputs[] = {host_tensor(NULL, DIMC_F32, SHAPE(n, h)),
                             host_tensor(NULL, DIMC_F32, SHAPE(odd, again))};
        bool fits = h % 4 == 0 && odd % 2 == 1 && odd / 2 <= n && again == n;
        ck_assert_int_eq(dimc_program_accepts(program, inputs, 2), fits);
        ck_assert_int_eq(dimc_execution_bind(execution, inputs, 2), fits ? DIMC_OK : DIMC_INVALID);
    }
}
END_TEST

START_TEST(bad_tensors_are_refused)
{
    prepare(negating, _i);
    float data[] = {1, 2, 3, 4};
    DLTensor good = host_tensor(data, DIMC_F32, SHAPE(1, 2)),
             bad[] = {good, good, good, good, good, good, good};
    bad[0].dtype = dimc_dtype_to_dlpack(DIMC_I32);
    bad[1].dtype.lanes = 4;
    bad[2].device.device_type = kDLCUDA;
    bad[3].ndim = 1;
    bad[4].ndim = 99;
    bad[5].shape = (int64_t[]){-1, 2};
    bad[6].shape = (int64_t[]){1, 4};
    for (size_t i = 0; i < LENGTH(bad); i++) {
        ck_assert(!dimc_program_accepts(program, &bad[i], 1));
        ck_assert_int_eq(dimc_execution_run(execution, &bad[i], 1), DIMC_INVALID);
        ck_contains(dimc_execution_error(execution), "'x'");
        ck_assert_ptr_null(dimc_execution_output(execution, 0));
        check_run(&good, (float[]){-1, -2}, 2);
    }
    ck_assert(!dimc_program_accepts(program, &good, 0));
    ck_assert_int_eq(dimc_execution_run(execution, &good, 0), DIMC_USAGE);
}
END_TEST

START_TEST(guards_a_program_with_many_inputs)
{
    enum { INPUTS = 300 };
    dimc_graph *graph = dimc_graph_new(context, NULL);
    DLTensor inputs[INPUTS], seven = host_tensor(NULL, DIMC_F32, SHAPE(7));
    for (int i = 0; i < INPUTS; i++) {
        host_input(graph, (char[]){(char)('a' + i / 26), (char)('a' + i % 26), 0}, "N", NULL);
        inputs[i] = seven;
    }
    dimc_output(graph, "y", dimc_graph_input(graph, 0));
    program = dimc_program_new(graph, NULL);
    ck_assert(dimc_program_accepts(program, inputs, INPUTS));
    inputs[INPUTS - 1] = host_tensor(NULL, DIMC_F32, SHAPE(8));
    ck_assert(!dimc_program_accepts(program, inputs, INPUTS));
}
END_TEST

START_TEST(fills_in_inputs_that_fit)
{
    dimc_graph *graph =
        host_load(context, "func @main(%x: f32[2*N], %y: i32[N, M]) where M > N, M % 5 == 0 { return %y }");
    DLTensor inputs[] = {host_tensor(NULL, DIMC_F32, SHAPE(14)), {.ndim = -1}};
    dimc_graph_fit_inputs(graph, inputs, 2);
    ck_ok(context);
    ck_assert_int_eq(inputs[1].dtype.code, kDLInt);
    ck_assert_int_eq(inputs[1].shape[0], 7);
    ck_assert_int_eq(inputs[1].shape[1], 10);
    inputs[0].shape[0] = 15;
    dimc_graph_fit_inputs(graph, inputs, 2);
    ck_failed(context, DIMC_INVALID, "15, which cannot be 2*N");
}
END_TEST

static bool converts(void *value, dimc_dtype from, dimc_dtype to)
{
    uint64_t result;
    DLTensor source = host_tensor(value, from, 0, NULL), target = host_tensor(&result, to, 0, NULL);
    return dimc_tensor_convert(context, &source, &target);
}

START_TEST(conversion_says_whether_values_fit)
{
    ck_assert(converts(&(int64_t){-128}, DIMC_I64, DIMC_I8));
    ck_assert(!converts(&(int64_t){128}, DIMC_I64, DIMC_I8));
    ck_assert(!converts(&(int64_t){-1}, DIMC_I64, DIMC_U64));
    ck_assert(!converts(&(uint64_t){UINT64_MAX}, DIMC_U64, DIMC_I64));
    ck_assert(converts(&(double){0.1}, DIMC_F64, DIMC_F16));
    ck_assert(converts(&(double){INFINITY}, DIMC_F64, DIMC_F16));
    ck_assert(converts(&(double){NAN}, DIMC_F64, DIMC_F32));
    ck_assert(!converts(&(double){1e5}, DIMC_F64, DIMC_F16));
    ck_assert(!converts(&(double){0.5}, DIMC_F64, DIMC_I32));
    ck_assert(!converts(&(double){0x1p63}, DIMC_F64, DIMC_I64));
    ck_assert(!converts(&(int32_t){2}, DIMC_I32, DIMC_BOOL));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_loop_test(tests, reads_any_layout, DIMC_ENGINE_FUSED, DIMC_ENGINE_NONE);
    tcase_add_loop_test(tests, output_feeds_the_next_run, DIMC_ENGINE_FUSED, DIMC_ENGINE_NONE);
    tcase_add_loop_test(tests, bind_gives_shapes_without_data, DIMC_ENGINE_FUSED, DIMC_ENGINE_NONE);
    tcase_add_loop_test(tests, bad_tensors_are_refused, DIMC_ENGINE_FUSED, DIMC_ENGINE_NONE);
    tcase_add_loop_test(tests, guard_agrees_with_bind, DIMC_ENGINE_FUSED, DIMC_ENGINE_NONE + 1);
    tcase_add_test(tests, guards_a_program_with_many_inputs);
    tcase_add_test(tests, fills_in_inputs_that_fit);
    tcase_add_test(tests, conversion_says_whether_values_fit);
}
