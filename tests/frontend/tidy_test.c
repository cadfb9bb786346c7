/* `dimc_tidy`, cuts and `dynamic` on small ONNX models. The input x is 1, 2, ..., 6. */
#include "support/onnx_host.h"
#include "support/onnx_wire.h"

#include <stdio.h>

enum { NODE_NAME = 3, NODE_DOC = 6, NODE_DOMAIN = 7, VALUE_INFO = 13, METADATA = 14, FUNCTIONS = 25 };

static Wire model_of(Wire graph)
{
    return WIRES(wire_model(18, graph), wire_opset("acme", 1),
                 wire_field(METADATA, WIRES(wire_text(1, "labels"), wire_text(2, "cat,dog"))));
}

static void write_model(Wire model)
{
    onnx_write_file("model.onnx", model);
}

static const char *tidy_in_place(dimc_context *context, const dimc_load_options *options)
{
    char path[512];
    snprintf(path, sizeof path, "%s", onnx_path("model.onnx"));
    return dimc_tidy(context, path, path, options);
}

static dimc_graph *load(const dimc_load_options *options)
{
    return dimc_graph_new_from_file(onnx_context, onnx_path("model.onnx"), options);
}

static bool file_has(const char *text)
{
    char bytes[8192];
    FILE *file = fopen(onnx_path("model.onnx"), "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

/* x as [1, 2, 3], through a convolution with w = [[1, 0], [1, 1]] and a batch norm that gives
 * (c - mean) * scale / 2 + bias, behind a padding of one zero and two casts that cancel. */
static Wire convolution_and_norm(void)
{
    return WIRES(wire_input("x", WIRE_FLOAT, "6"), wire_integers("shape", "3", "1,2,3"),
                 wire_integers("pads", "6", "0,0,1,0,0,0"),
                 wire_weight("w", WIRE_FLOAT, "2,2,1", WIRE_RAW(float, 1, 0, 1, 1)),
                 wire_weight("scale", WIRE_FLOAT, "2", WIRE_RAW(float, 4, -2)),
                 wire_weight("bias", WIRE_FLOAT, "2", WIRE_RAW(float, 1, 0)),
                 wire_weight("mean", WIRE_FLOAT, "2", WIRE_RAW(float, 0, 5)),
                 wire_weight("variance", WIRE_FLOAT, "2", WIRE_RAW(float, 4 - 1e-5F, 4 - 1e-5F)),
                 wire_node("wide", "Cast", "x", wire_int_attribute("to", 11)),
                 wire_node("same", "Cast", "wide", wire_int_attribute("to", 1)),
                 wire_node("image", "Reshape", "same,shape", NO_WIRE),
                 wire_node("padded", "Pad", "image,pads", NO_WIRE),
                 wire_node("c", "Conv", "padded,w",
                           WIRES(wire_text(NODE_NAME, "stem"), wire_text(NODE_DOC, "line 12"))),
                 wire_node("y", "BatchNormalization", "c,scale,bias,mean,variance", NO_WIRE),
                 wire_node("dead", "Neg", "y", NO_WIRE), wire_output("y"));
}

START_TEST(neighbours_go_into_a_convolution_that_keeps_its_name)
{
    write_model(model_of(convolution_and_norm()));
    ck_assert_str_eq(tidy_in_place(onnx_context, NULL), "7 nodes became 2\n");
    CHECK_RESULT(load(NULL), 1, 3, 5, 7, 5, 0, -2, -4);
    ck_assert(file_has("stem") && file_has("line 12") && file_has("cat,dog") &&
              !file_has("BatchNormalization"));
}

START_TEST(an_export_keeps_metadata_and_names)
{
    write_model(model_of(convolution_and_norm()));
    dimc_graph *compiled = dimc_graph_new_compiled(load(NULL), NULL);
    dimc_graph_save(compiled, onnx_path("model.onnx"));
    ck_ok(onnx_context);
    ck_assert(file_has("stem") && file_has("cat,dog"));
}

/* y = -x as [N // 2, 2], with a target that is computed in a branch which the rank of x decides. */
static Wire computed_target(void)
{
    Wire taken = WIRES(wire_node("half", "Div", "size,two", NO_WIRE),
                       wire_node("t", "Concat", "half,two", wire_int_attribute("axis", 0)), wire_output("t"));
    Wire other = WIRES(wire_node("t", "Identity", "size", NO_WIRE), wire_output("t"));
    return WIRES(wire_input("x", WIRE_FLOAT, "N"), wire_integers("two", "1", "2"),
                 wire_node("size", "Shape", "x", NO_WIRE), wire_node("rank", "Shape", "size", NO_WIRE),
                 wire_node("is_list", "Less", "rank,two", NO_WIRE),
                 wire_node("target", "If", "is_list",
                           WIRES(wire_graph_attribute("then_branch", taken),
                                 wire_graph_attribute("else_branch", other))),
                 wire_node("pairs", "Reshape", "x,target", NO_WIRE), wire_node("y", "Neg", "pairs", NO_WIRE),
                 wire_output("y"));
}

START_TEST(shape_arithmetic_and_a_decided_branch_go)
{
    write_model(model_of(computed_target()));
    ck_assert_str_eq(tidy_in_place(onnx_context, NULL), "9 nodes became 2\n");
    check_output_dims(load(NULL), "N // 2, 2");
    CHECK_RESULT(load(NULL), -1, -2, -3, -4, -5, -6);
    ck_assert(file_has("N // 2"));
}

static Wire behind_an_unknown_op(Wire declaration)
{
    return WIRES(wire_input("x", WIRE_FLOAT, "6"), wire_integers("rest", "1", "-1"),
                 wire_node("u", "Mystery", "x",
                           WIRES(wire_text(NODE_DOMAIN, "acme"), wire_text(NODE_NAME, "mystery"))),
                 wire_node("flat", "Reshape", "u,rest", NO_WIRE), wire_node("y", "Neg", "flat", NO_WIRE),
                 declaration, wire_output("y"));
}

START_TEST(an_unknown_op_passes_through)
{
    write_model(model_of(behind_an_unknown_op(NO_WIRE)));
    ck_contains(tidy_in_place(onnx_context, NULL), "3 nodes became 3\n");
    write_model(model_of(behind_an_unknown_op(wire_value_info("u", WIRE_FLOAT, "6"))));
    ck_assert_str_eq(tidy_in_place(onnx_context, NULL),
                     "note: left as it is: acme.Mystery\n3 nodes became 2\n");
    ck_assert(file_has("Mystery") && !file_has("Reshape"));
}

/* d is the shape of u's transpose less that of u. It is a constant only if u is square. */
START_TEST(declared_sizes_without_a_name_need_not_be_equal)
{
    for (int is_named = 0; is_named < 2; is_named++) {
        write_model(model_of(WIRES(
            wire_input("x", WIRE_FLOAT, "6"), wire_node("u", "Mystery", "x", wire_text(NODE_DOMAIN, "acme")),
            wire_value_info("u", WIRE_FLOAT, is_named ? "K,K" : "None,None"),
            wire_node("t", "Transpose", "u", NO_WIRE), wire_node("y", "Shape", "t", NO_WIRE),
            wire_node("z", "Shape", "u", NO_WIRE), wire_node("d", "Sub", "y,z", NO_WIRE), wire_output("d"))));
        tidy_in_place(onnx_context, NULL);
        ck_ok(onnx_context);
        ck_assert_int_eq(file_has("Mystery"), !is_named);
    }
}

START_TEST(unknown_ops_may_be_random_and_are_not_merged)
{
    write_model(model_of(WIRES(wire_input("x", WIRE_FLOAT, "6"), wire_node("a", "Noise", "x", NO_WIRE),
                               wire_node("b", "Noise", "x", NO_WIRE), wire_node("y", "Sub", "a,b", NO_WIRE),
                               wire_output("y"))));
    ck_contains(tidy_in_place(onnx_context, NULL), "3 nodes became 3\n");
}

START_TEST(an_unknown_op_may_declare_an_optional)
{
    enum { TENSOR_TYPE = 1, OPTIONAL_TYPE = 9 };
    Wire scalar = wire_field(TENSOR_TYPE, WIRES(wire_number(1, WIRE_FLOAT), wire_field(2, NO_WIRE)));
    Wire type = wire_field(2, wire_field(OPTIONAL_TYPE, wire_field(1, scalar)));
    write_model(model_of(WIRES(wire_input("x", WIRE_FLOAT, "6"),
                               wire_node("u", "Mystery", "x", wire_text(NODE_DOMAIN, "acme")),
                               wire_field(VALUE_INFO, WIRES(wire_text(1, "u"), type)),
                               wire_node("y", "OptionalHasElement", "u", NO_WIRE), wire_output("y"))));
    ck_contains(tidy_in_place(onnx_context, NULL), "2 nodes became 2\n");
}

static void expect_dynamic_is_refused(Wire model, const char *cause)
{
    dimc_load_options options = {
        .size = sizeof options, .dynamic = &(dimc_input_type){"x", "f32[N]"}, .dynamic_count = 1};
    write_model(model);
    check_output_dims(load(NULL), "6");
    check_output_dims(load(&options), "N");
    tidy_in_place(onnx_context, &options);
    ck_failed(onnx_context, DIMC_UNSUPPORTED, cause);
}

/* It has more parts than a tensor has axes. */
START_TEST(equal_parts_of_a_long_split_stay_equal)
{
    write_model(model_of(WIRES(
        wire_input("x", WIRE_FLOAT, "34"), wire_integers("sizes", "17", "2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2"),
        wire_node("y,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q", "Split", "x,sizes", NO_WIRE), wire_output("y"))));
    dimc_input_type freed = {"x", "f32[N]"};
    check_output_dims(
        load(&(dimc_load_options){sizeof(dimc_load_options), .dynamic = &freed, .dynamic_count = 1}),
        "N // 17");
}

START_TEST(a_frozen_size_that_tidy_cannot_reach_is_refused)
{
    enum { FUNCTION_INPUT = 4, FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7, FUNCTION_DOMAIN = 10 };
    Wire x = wire_input("x", WIRE_FLOAT, "6"),
         table = wire_weight("w", WIRE_FLOAT, "6", WIRE_RAW(float, 2, 2, 2, 2, 2, 2));
    Wire add = WIRES(wire_text(1, "a"), wire_text(1, "b"), wire_text(2, "c"), wire_text(4, "Add"));
    Wire function = WIRES(wire_text(1, "f"), wire_text(FUNCTION_INPUT, "a"), wire_text(FUNCTION_INPUT, "b"),
                          wire_text(FUNCTION_OUTPUT, "c"), wire_field(FUNCTION_NODE, add),
                          wire_text(FUNCTION_DOMAIN, "acme"));
    expect_dynamic_is_refused(
        WIRES(model_of(WIRES(x, table, wire_node("y", "f", "x,w", wire_text(NODE_DOMAIN, "acme")),
                             wire_output("y"))),
              wire_field(FUNCTIONS, function)),
        "a node of a local function");

    Wire branch = WIRES(wire_node("r", "Add", "x,w", NO_WIRE), wire_output("r"));
    Wire branches =
        WIRES(wire_graph_attribute("then_branch", branch), wire_graph_attribute("else_branch", branch));
    expect_dynamic_is_refused(model_of(WIRES(x, wire_input("c", WIRE_BOOL, ""), table,
                                             wire_node("y", "If", "c", branches), wire_output("y"))),
                              "a constant of a branch or a loop");
}

START_TEST(a_cut_leaves_out_an_unknown_op)
{
    write_model(model_of(behind_an_unknown_op(NO_WIRE)));
    dimc_load_options options = {
        .size = sizeof options, .from = (const char *[]){"mystery"}, .from_count = 1};
    load(&options);
    ck_failed(onnx_context, DIMC_INVALID, "the type of 'u' is unknown");
    options.input_types = &(dimc_input_type){"u", "f32[6]"};
    options.input_type_count = 1;
    CHECK_RESULT(load(&options), -1, -2, -3, -4, -5, -6);
}

START_TEST(a_failure_leaves_the_file)
{
    write_model(model_of(WIRES(wire_input("x", WIRE_FLOAT, "6"), wire_node("y", "Neg", "nothing", NO_WIRE),
                               wire_output("y"))));
    ck_assert_str_eq(tidy_in_place(onnx_context, NULL), "");
    ck_failed(onnx_context, DIMC_INVALID, "'nothing' is used");
    ck_assert(file_has("nothing"));
}

START_TEST(each_allocation_may_fail)
{
    dimc_load_options options = {.size = sizeof options,
                                 .dynamic = &(dimc_input_type){"x", "f32[6*N]"},
                                 .dynamic_count = 1,
                                 .to = (const char *[]){"y"},
                                 .to_count = 1};
    dimc_status status = DIMC_NO_MEMORY;
    for (size_t failing = 1; status == DIMC_NO_MEMORY; failing++) {
        write_model(model_of(WIRES(wire_input("x", WIRE_FLOAT, "6"), wire_integers("shape", "2", "3,2"),
                                   wire_node("y", "Reshape", "x,shape", NO_WIRE), wire_output("y"))));
        Ledger ledger = {.failing = failing};
        dimc_context *context =
            dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), ledger_memory(&ledger)});
        tidy_in_place(context, &options);
        status = dimc_context_status(context);
        dimc_context_free(context);
        ck_assert_uint_eq(ledger.live_bytes, 0);
    }
    ck_assert_int_eq(status, DIMC_OK);
    check_output_dims(load(NULL), "3*N, 2");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, onnx_set_up, onnx_tear_down);
    tcase_add_test(tests, neighbours_go_into_a_convolution_that_keeps_its_name);
    tcase_add_test(tests, an_export_keeps_metadata_and_names);
    tcase_add_test(tests, shape_arithmetic_and_a_decided_branch_go);
    tcase_add_test(tests, an_unknown_op_passes_through);
    tcase_add_test(tests, declared_sizes_without_a_name_need_not_be_equal);
    tcase_add_test(tests, unknown_ops_may_be_random_and_are_not_merged);
    tcase_add_test(tests, an_unknown_op_may_declare_an_optional);
    tcase_add_test(tests, equal_parts_of_a_long_split_stay_equal);
    tcase_add_test(tests, a_frozen_size_that_tidy_cannot_reach_is_refused);
    tcase_add_test(tests, a_cut_leaves_out_an_unknown_op);
    tcase_add_test(tests, a_failure_leaves_the_file);
    tcase_add_test(tests, each_allocation_may_fail);
}
