/* Reading ONNX's branches, loops and sequences. tests/peers/test_onnx_control.py compares many more with ONNX
 * Runtime. Each model here has the input x: f32[N] and the output y. */
#include "base/limits.h"
#include "support/onnx_host.h"
#include "support/onnx_wire.h"

#include <string.h>

static Wire op(const char *outputs, const char *name, const char *inputs)
{
    return wire_node(outputs, name, inputs, NO_WIRE);
}

/* Besides the constants there are n = N, `long` for N > 4, and `rises`, which data decide. */
static dimc_graph *load_assuming(Wire nodes, const char *assumption)
{
    Wire constants =
        WIRES(wire_integers("zero", "", "0"), wire_integers("one", "", "1"), wire_integers("three", "", "3"),
              wire_integers("four", "", "4"), wire_integers("first", "1", "0"));
    Wire start = WIRES(wire_input("x", WIRE_FLOAT, "N"), constants, op("n", "Size", "x"),
                       op("long", "Greater", "n,four"), op("x0", "Gather", "x,zero"),
                       op("x1", "Gather", "x,one"), op("rises", "Less", "x0,x1"));
    Wire model = wire_model(18, WIRES(start, nodes, wire_output("y")));
    dimc_load_options options = {
        .size = sizeof options, .assumptions = &assumption, .assumption_count = assumption != NULL};
    return dimc_graph_new_from_file(onnx_context, onnx_write_file("model.onnx", model), &options);
}

static dimc_graph *load(Wire nodes)
{
    return load_assuming(nodes, NULL);
}

/* Both branches define y. */
static Wire if_of(const char *output, const char *condition, Wire then, Wire otherwise)
{
    return wire_node(output, "If", condition,
                     WIRES(wire_graph_attribute("then_branch", WIRES(then, wire_output("y"))),
                           wire_graph_attribute("else_branch", WIRES(otherwise, wire_output("y")))));
}

/* The body makes y from the carried value v and the trip number i. */
static Wire loop_of(const char *output, const char *inputs, Wire nodes)
{
    Wire body = WIRES(wire_input("i", WIRE_INT64, ""), wire_input("go", WIRE_BOOL, ""),
                      wire_input("v", WIRE_FLOAT, "N"), nodes, wire_output("go"), wire_output("y"));
    return wire_node(output, "Loop", inputs, wire_graph_attribute("body", body));
}

static Wire joined(const char *op_name, const char *inputs)
{
    return wire_node("y", op_name, inputs, wire_int_attribute("axis", 0));
}

START_TEST(sizes_decide_a_branch_in_the_run_unless_the_facts_do)
{
    Wire nodes = if_of("y", "long", op("y", "Neg", "x"), joined("Concat", "x,x"));
    CHECK_RESULT(load(nodes), -1, -2, -3, -4, -5, -6);
    check_output_dims(load(nodes), "N if N >= 5 else 2*N");
    check_output_dims(load_assuming(nodes, "N < 5"), "2*N");
}

START_TEST(a_name_in_a_body_may_be_used_again_later)
{
    CHECK_RESULT(
        load(WIRES(if_of("a", "rises", op("y", "Neg", "x"), op("y", "Abs", "x")), op("y", "Mul", "a,x"))), -1,
        -4, -9, -16, -25, -36);
}

START_TEST(branches_that_disagree_are_both_named)
{
    load(if_of("y", "rises", op("y", "Neg", "x"), op("y", "Unsqueeze", "x,first")));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "rank of 'y': f32[N] against f32[1, N]");
    load(if_of("y", "rises", op("y", "Neg", "x"), op("y", "Shape", "x")));
    ck_failed(onnx_context, DIMC_INVALID, "element type of 'y': f32[N] against i64[1]");
}

START_TEST(later_ops_choose_between_two_ranks)
{
    Wire either = if_of("a", "long", op("y", "Neg", "x"), op("y", "Unsqueeze", "x,first"));
    dimc_graph *graph = load(WIRES(either, wire_node("y", "Gemm", "a,a", wire_int_attribute("transA", 1))));
    check_output_dims(graph, "N, N");
    ck_contains(dimc_print_graph(graph, true), "assume(N <= 4)");
}

START_TEST(the_rest_is_built_in_each_branch_where_both_ranks_work)
{
    Wire either = if_of("a", "long", op("y", "Unsqueeze", "x,first"), op("y", "Neg", "x"));
    dimc_graph *graph = load(WIRES(either, joined("Flatten", "a")));
    check_output_dims(graph, "1, N");
    CHECK_RESULT(graph, 1, 2, 3, 4, 5, 6);
    ck_assert_ptr_null(strstr(dimc_print_graph(graph, true), "assume"));
}

START_TEST(a_branch_that_cannot_run_becomes_a_constraint)
{
    dimc_graph *graph = load(if_of("y", "long", op("y", "Neg", "x"), op("y", "Squeeze", "x,first")));
    ck_ok(onnx_context);
    ck_contains(dimc_print_graph(graph, true), "require(N >= 5) {reason = \"its other branch cannot run");
    load(if_of("y", "long", op("y", "Neg", "x"), op("y", "Neg", "nothing")));
    ck_failed(onnx_context, DIMC_INVALID, "nothing defines it");
}

START_TEST(a_loop_takes_any_count)
{
    Wire add = op("y", "Add", "v,x");
    CHECK_RESULT(load(loop_of("y", "n,,x", add)), 7, 14, 21, 28, 35, 42);
    CHECK_RESULT(load(WIRES(wire_integers("many", "", "4999"), loop_of("y", "many,,x", add))), 5000, 10000,
                 15000, 20000, 25000, 30000);
    check_output_dims(load(loop_of("y", "n,,x", joined("Concat", "v,x"))), "N*N + N");
}

START_TEST(a_constant_count_is_unrolled_where_nothing_else_types_it)
{
    check_output_dims(load(loop_of("y", "three,,x", joined("Concat", "v,v"))), "8*N");
    check_output_dims(load(loop_of("y", "three,,x", op("y", "Unsqueeze", "v,first"))), "1, 1, 1, N");
    load(loop_of("y", "n,,x", op("y", "Unsqueeze", "v,first")));
    ck_failed(onnx_context, DIMC_UNSUPPORTED, "changes the rank of a carried value");
}

/* Even trips add an axis and odd ones drop it, so only the unrolled loop has types. */
START_TEST(a_loop_is_unrolled_up_to_the_limit)
{
    Wire toggle = WIRES(op("bit", "BitwiseAnd", "i,one"), op("odd", "Equal", "bit,one"),
                        if_of("y", "odd", op("y", "Squeeze", "v,first"), op("y", "Unsqueeze", "v,first")));
    dimc_graph *graph =
        load(WIRES(wire_integers("many", "", _i ? "4098" : "4096"), loop_of("y", "many,,x", toggle)));
    if (_i)
        ck_failed(onnx_context, DIMC_UNSUPPORTED, "number of trips is no constant up to 4096");
    else
        CHECK_RESULT(graph, 1, 2, 3, 4, 5, 6);
}

/* Of 8 axes there are 256 sets. */
START_TEST(axes_from_data_may_be_so_many_sets)
{
    const char *shape = _i ? "1,1,1,1,1,1,1,1,-1" : "1,1,1,1,1,1,1,-1";
    Wire axes = WIRES(wire_input("axes", WIRE_INT64, "K"), wire_integers("shape", _i ? "9" : "8", shape));
    load(WIRES(axes, op("a", "Reshape", "x,shape"), op("y", "ReduceSum", "a,axes")));
    if (_i)
        ck_failed(onnx_context, DIMC_UNSUPPORTED, "more sets than the limit of 256");
    else
        ck_ok(onnx_context);
}

START_TEST(a_sequence_grows_by_parts_of_any_size)
{
    Wire prefix = WIRES(op("end", "Unsqueeze", "i,first"), op("part", "Slice", "x,first,end"));
    for (int in_front = 0; in_front < 2; in_front++) {
        Wire insert = op("y", "SequenceInsert", in_front ? "v,part,zero" : "v,part");
        dimc_graph *graph = load(WIRES(
            op("empty", "SequenceEmpty", ""), wire_node("count", "Min", "n,four", NO_WIRE),
            loop_of("parts", "count,,empty", WIRES(prefix, insert)), joined("ConcatFromSequence", "parts")));
        if (in_front)
            CHECK_RESULT(graph, 1, 2, 3, 1, 2, 1);
        else
            CHECK_RESULT(graph, 1, 1, 2, 1, 2, 3);
    }
}

START_TEST(an_axis_may_come_from_data)
{
    Wire axis = wire_node("axis", "Cast", "rises", wire_int_attribute("to", WIRE_INT64));
    CHECK_RESULT(load(WIRES(axis, op("row", "Unsqueeze", "x,first"), op("y", "CumSum", "row,axis"))), 1, 3, 6,
                 10, 15, 21);
}

START_TEST(bodies_nest_up_to_the_limit)
{
    Wire nodes = op("y", "Add", "v,x");
    for (int depth = 1; depth < MAX_FUNCTION_DEPTH; depth++)
        nodes = depth % 8 ? if_of("y", "rises", nodes, op("y", "Neg", "x")) : loop_of("y", "three,,v", nodes);
    CHECK_RESULT(load(loop_of("y", "n,,x", nodes)), 163, 326, 489, 652, 815, 978);
    nodes = op("y", "Abs", "x");
    for (int depth = 0; depth <= MAX_FUNCTION_DEPTH; depth++)
        nodes = if_of("y", "rises", nodes, op("y", "Neg", "x"));
    load(nodes);
    ck_failed(onnx_context, DIMC_INVALID, "nest deeper than the limit of 32");
}

/* Each loop needs two bodies to find how its size grows, which must not multiply. */
START_TEST(deep_loops_keep_exact_shapes)
{
    Wire nodes = joined("Concat", "v,x");
    for (int depth = 1; depth < 24; depth++)
        nodes = loop_of("y", "two,,v", nodes);
    check_output_dims(load(WIRES(wire_integers("two", "", "2"), loop_of("y", "two,,x", nodes))),
                      "16777217*N");
}

START_TEST(a_condition_from_outside_a_body_prints_so_that_it_reads_back)
{
    dimc_graph *graph =
        load(loop_of("y", "n,,x", if_of("y", "long", op("y", "Add", "v,x"), op("y", "Neg", "v"))));
    ck_ok(onnx_context);
    const char *text = dimc_print_graph(graph, true);
    CHECK_RESULT(dimc_graph_new_from_memory(onnx_context, text, strlen(text), NULL), 7, 14, 21, 28, 35, 42);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, onnx_set_up, onnx_tear_down);
    tcase_add_test(tests, sizes_decide_a_branch_in_the_run_unless_the_facts_do);
    tcase_add_test(tests, a_name_in_a_body_may_be_used_again_later);
    tcase_add_test(tests, branches_that_disagree_are_both_named);
    tcase_add_test(tests, later_ops_choose_between_two_ranks);
    tcase_add_test(tests, the_rest_is_built_in_each_branch_where_both_ranks_work);
    tcase_add_test(tests, deep_loops_keep_exact_shapes);
    tcase_add_test(tests, a_branch_that_cannot_run_becomes_a_constraint);
    tcase_add_test(tests, a_loop_takes_any_count);
    tcase_add_test(tests, a_constant_count_is_unrolled_where_nothing_else_types_it);
    tcase_add_test(tests, a_sequence_grows_by_parts_of_any_size);
    tcase_add_test(tests, an_axis_may_come_from_data);
    tcase_add_test(tests, a_condition_from_outside_a_body_prints_so_that_it_reads_back);
    tcase_add_loop_test(tests, a_loop_is_unrolled_up_to_the_limit, 0, 2);
    tcase_add_loop_test(tests, axes_from_data_may_be_so_many_sets, 0, 2);
    tcase_add_test(tests, bodies_nest_up_to_the_limit);
}
