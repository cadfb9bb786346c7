/* What dimc writes as ONNX, it reads back with the same meaning. tests/peers runs the exports in ONNX
 * Runtime. */
#include "export/primitives.h"
#include "support/onnx_host.h"

static dimc_graph *through_onnx(const char *text)
{
    dimc_graph_save(host_load(onnx_context, text), onnx_path("model.onnx"));
    dimc_graph *graph = dimc_graph_new_from_file(onnx_context, onnx_path("model.onnx"), NULL);
    ck_ok(onnx_context);
    return graph;
}

START_TEST(an_export_keeps_composites_and_constraints)
{
    dimc_graph *graph = through_onnx("func @main(%x: f32[N]) where N <= 40 {\n"
                                     "  %pairs = reshape(%x) {shape = [N // 2, 2]}\n"
                                     "  %y = softmax(%pairs) {axis = 1}\n"
                                     "  return %y\n}");
    check_output_dims(graph, "N // 2, 2");
    ck_assert_uint_eq(host_count_ops(graph, "softmax"), 1);
    ck_contains(dimc_print_graph(graph, true), "N <= 40");
    const float low = 0.26894142F, high = 1 - low; /* 1 / (1 + e) */
    CHECK_RESULT(graph, low, high, low, high, low, high);
}

START_TEST(constraints_follow_renamed_and_data_dependent_symbols)
{
    dimc_graph *graph = through_onnx("func @main(%x: f32[2*N + 1]) where N <= 40 {\n"
                                     "  %y = nonzero(%x) : i64[1, K]\n"
                                     "  require(K <= 3) {reason = \"few\"}\n"
                                     "  return %y\n}");
    ck_contains(dimc_print_graph(graph, true), "require(d0 <= 3) {reason = \"few\"");
    dimc_load_options options = {.size = sizeof options,
                                 .input_types = &(dimc_input_type){"x", "f32[2*M + 11]"},
                                 .input_type_count = 1};
    ck_contains(
        dimc_print_graph(dimc_graph_new_from_file(onnx_context, onnx_path("model.onnx"), &options), true),
        "M <= 35");
}

START_TEST(updates_and_output_names_survive_an_export)
{
    const char *text = dimc_print_graph(through_onnx("func @main(%x: f32[N], %w: f32[N]) { %a = neg(%x) %b = "
                                                     "exp(%x) update %w = %a return %b as \"x\" }"),
                                        true);
    ck_contains(text, "update %w = ");
    ck_contains(text, " as \"x\"\n");
}

START_TEST(an_export_keeps_a_slice_that_ends_at_the_largest_int32)
{
    check_output_dims(
        through_onnx("func @main(%x: u8[3000000000]) {\n"
                     "  %y = slice(%x) {axes = [0], starts = [7], ends = [2147483647]} return %y }"),
        "2147483640");
    CHECK_RESULT(through_onnx("func @main(%x: f32[N]) {\n"
                              "  %y = slice(%x) {axes = [0], starts = [4], ends = [2147483647]} return %y }"),
                 5, 6);
}

/* Those that are left out are exported in the next tests. */
START_TEST(every_primitive_has_a_form_in_onnx)
{
    for (Primitive primitive = PRIM_CONST; primitive < PRIM_COUNT; primitive++) {
        bool is_lowered = primitive == PRIM_EXPM1 || primitive == PRIM_LOG1P || primitive == PRIM_CUMPROD;
        ck_assert_msg(onnx_has_primitive(primitive) != (is_lowered || primitive_is_control(primitive)),
                      "primitive %d has no form", primitive);
    }
}

START_TEST(primitives_that_onnx_lacks_survive_an_export)
{
    CHECK_RESULT(through_onnx("func @main(%x: f32[N]) { %y = cumprod(%x) {axis = 0} return %y }"), 1, 2, 6,
                 24, 120, 720);
    CHECK_RESULT(through_onnx("func @main(%x: f32[N]) { %l = log1p(%x) %y = expm1(%l) return %y }"), 1, 2, 3,
                 4, 5, 6);
    CHECK_RESULT(through_onnx("func @main(%x: f32[N]) { %f = const() {value = 9.0} : f32[]\n"
                              "  %y = pad(%x, %f) {low = [-6], high = [1], interior = [1]} return %y }"),
                 4, 9, 5, 9, 6, 9);
    CHECK_RESULT(through_onnx("func @main(%x: f32[N]) { %r = reshape(%x) {shape = [1, 1, N]}\n"
                              "  %y = window_sum(%r) {window = [2], dilations = [3], low = [1]} return %y }"),
                 3, 5, 7, 9);
}

/* x is 1, ..., 6. */
static const char branches_and_loops[] =
    "func @main(%x: f32[N]) {\n"
    "  %zero = const() {value = 0.0} : f32[]\n"
    "  _, %sums, %heads = loop(%zero, %x) {body = @step, trips = N // 2, carried = 1, joined = 1}\n"
    "  %both = concat(%sums, %heads) {axis = 0}\n"
    "  %first = sum(%x) %c = less(%zero, %first)\n"
    "  %y = if(%c, %both) {then = @negated, else = @doubled} return %y }\n"
    "func @step(%trip: bool[i, 0], %sum: f32[], %x: f32[N]) {\n"
    "  %at = const() {value = i} : i64[] %item = gather(%x, %at) %next = add(%sum, %item)\n"
    "  %head = slice(%x) {axes = [0], starts = [0], ends = [i]} return %next, %next as \"row\", %head }\n"
    "func @negated(%x: f32[K]) { %y = neg(%x) return %y }\n"
    "func @doubled(%x: f32[K]) { %y = concat(%x, %x) {axis = 0} return %y }";

START_TEST(control_flow_survives_an_export)
{
    CHECK_RESULT(through_onnx(branches_and_loops), -1, -3, -6, -1, -1, -2);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, onnx_set_up, onnx_tear_down);
    tcase_add_test(tests, an_export_keeps_composites_and_constraints);
    tcase_add_test(tests, constraints_follow_renamed_and_data_dependent_symbols);
    tcase_add_test(tests, updates_and_output_names_survive_an_export);
    tcase_add_test(tests, an_export_keeps_a_slice_that_ends_at_the_largest_int32);
    tcase_add_test(tests, every_primitive_has_a_form_in_onnx);
    tcase_add_test(tests, control_flow_survives_an_export);
    tcase_add_test(tests, primitives_that_onnx_lacks_survive_an_export);
}
