/* Tensors of 4-bit elements as a host sees them. */
#include "support/devices.h"
#include "support/host.h"

static const char lookup[] =
    "func @main(%table: i4[N, 3], %index: i64[M]) {\n"
    "  %rows = gather(%table, %index) %real = cast(%rows) {to = f32} %y = neg(%real)\n"
    "  return %rows, %y, %table as \"copy\" }";

/* The table is [[1, 2, 3], [-1, -8, 7], [0, 5, -2]]. */
static uint8_t table[] = {0x21, 0xF3, 0x78, 0x50, 0x0E};

START_TEST(packed_inputs_give_packed_outputs)
{
    dimc_program_options targets[] = {
        {0}, {.engine = DIMC_ENGINE_REFERENCE}, {.device = "opencl"}, {.device = "cuda"}};
    if (_i >= 2 && !test_device_is_present(_i == 2 ? TEST_OPENCL : TEST_CUDA))
        return;
    targets[_i].size = sizeof *targets;
    dimc_context *context = dimc_context_new(NULL);
    dimc_execution *execution =
        dimc_execution_new(dimc_program_new(host_load(context, lookup), &targets[_i]), NULL);
    ck_ok(context);
    DLTensor inputs[] = {host_tensor(table, DIMC_I4, SHAPE(3, 3)),
                         host_tensor((int64_t[]){1}, DIMC_I64, SHAPE(1))};
    ck_assert_msg(dimc_execution_run(execution, inputs, 2) == DIMC_OK, "%s", dimc_execution_error(execution));
    ck_assert_int_eq(dimc_execution_output(execution, 0)->dtype.bits, 4);
    ck_assert_mem_eq(dimc_execution_output(execution, 0)->data, ((uint8_t[]){0x8F, 0x07}), 2);
    ck_floats(dimc_execution_output(execution, 1)->data, (float[]){1, 8, -7}, 3);
    ck_assert_mem_eq(dimc_execution_output(execution, 2)->data, table, sizeof table);

    inputs[0].strides = (int64_t[]){1, 3};
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_USAGE);
    ck_contains(dimc_execution_error(execution), "must be dense");
    dimc_execution_free(execution);
    dimc_context_free(context);
}

START_TEST(no_pass_widens_a_weight)
{
    static uint8_t bytes[64 * 64 / 2] = {1};
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *graph = dimc_graph_new(context, NULL);
    DLTensor weight = host_tensor(bytes, DIMC_U4, SHAPE(64, 64)),
             scale = host_tensor((float[]){0.5F}, DIMC_F32, SHAPE(1));
    dimc_value quantised[] = {dimc_constant(graph, &weight), dimc_constant(graph, &scale)};
    dimc_value factors[] = {host_input(graph, "x", "N", "64", NULL),
                            dimc_apply(graph, "dequantize", quantised, 2, NULL, 0)};
    dimc_output(graph, "y", dimc_apply(graph, "matmul", factors, 2, NULL, 0));
    ck_contains(dimc_print_plan(dimc_program_new(graph, NULL)), "u4");
    ck_contains(dimc_print_shapes(graph, DIMC_FORMAT_JSON, NULL), "\"parameters\": 4097");
    dimc_context_free(context);
}

START_TEST(other_uses_are_errors)
{
    static const char *const cases[][2] = {
        {"func @main(%x: f32[4], %i: u4[2]) { %y = gather(%x, %i) return %y }", "the index"},
        {"func @main(%x: i4[4]) { %y = reduce_max(%x) return %y }", "reduce_max cannot take i4"},
        {"func @main(%x: u8[4]) { %y = bitcast(%x) {to = u4} return %y }", "types of one size"},
        {"func @main() { %y = const() {value = 8} : i4[] return %y }", "out of the range of i4"},
        {"func @main(%x: f32[N]) { %y = const() {value = [N]} : u4[1] return %y }", "cannot hold symbols"},
    };
    dimc_context *context = dimc_context_new(NULL);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        dimc_graph_new_from_memory(context, cases[i][0], strlen(cases[i][0]), NULL);
        ck_failed(context, DIMC_INVALID, cases[i][1]);
    }
    dimc_context_free(context);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, packed_inputs_give_packed_outputs, 0, 4);
    tcase_add_test(tests, no_pass_widens_a_weight);
    tcase_add_test(tests, other_uses_are_errors);
}
