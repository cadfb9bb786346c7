/* Building, asking about and walking graphs through dimc.h. */
#include "support/host.h"

static dimc_context *context;
static dimc_graph *graph;

static void begin(void)
{
    context = dimc_context_new(NULL);
    graph = dimc_graph_new(context, NULL);
}

static void end(void)
{
    ck_ok(context);
    dimc_context_free(context);
}

static dimc_value binary(const char *op, dimc_value a, dimc_value b)
{
    return dimc_apply(graph, op, (dimc_value[]){a, b}, 2, NULL, 0);
}

static const char *dim_text(dimc_value value, size_t axis)
{
    ck_ok(context);
    return dimc_dim_text(graph, dimc_value_type(value).dims[axis]);
}

START_TEST(infers_shapes_while_building)
{
    dimc_value x = host_input(graph, "x", "N", "6", NULL), y = host_input(graph, "y", "M", "6", NULL);
    dimc_attr axis = dimc_attr_int("axis", 0), shape = dimc_attr_ints("shape", (int64_t[]){-1, 2}, 2);
    dimc_value joined = dimc_apply(graph, "concat", (dimc_value[]){x, y}, 2, &axis, 1);
    dimc_value pairs = dimc_apply(graph, "reshape", &joined, 1, &shape, 1);
    ck_ok(context);
    ck_assert_ptr_eq(dimc_value_type(pairs).dims[0], dimc_dim_parse(graph, "3*(N + M)"));
    ck_assert_str_eq(dim_text(pairs, 1), "2");
}
END_TEST

START_TEST(first_error_sticks_and_can_be_cleared)
{
    dimc_value x = host_input(graph, "x", "2", NULL), y = host_input(graph, "y", "3", NULL);
    dimc_context_set_origin(context, "layer 7", 0);
    dimc_value sum = binary("add", x, y);
    ck_assert_ptr_null(sum);
    dimc_output(graph, "z", binary("no_such_op", sum, sum));
    ck_assert_ptr_null(dimc_program_new(graph, NULL));
    ck_assert_str_eq(dimc_print_graph(graph, false), "");
    ck_assert_uint_eq(dimc_value_type(sum).rank, 0);
    ck_failed(context, DIMC_INVALID, "add 'layer 7'");

    ck_assert_str_eq(dimc_context_error(context), "");
    ck_assert_str_eq(dim_text(binary("add", x, x), 0), "2");
}
END_TEST

START_TEST(takes_null_handles)
{
    size_t count = 1;
    ck_assert_int_eq(dimc_context_status(NULL), DIMC_NO_MEMORY);
    ck_assert_ptr_null(dimc_graph_new(NULL, NULL));
    ck_assert_ptr_null(dimc_apply(NULL, "abs", NULL, 0, NULL, 0));
    ck_assert_ptr_null(dimc_graph_nodes(NULL, &count));
    ck_assert_uint_eq(count, 0);
    ck_assert_ptr_null(dimc_node_attr(NULL, "axis").name);
    ck_assert(!dimc_program_accepts(NULL, NULL, 0));
    ck_assert_int_ne(dimc_execution_run(dimc_execution_new(NULL, NULL), NULL, 0), DIMC_OK);
    dimc_execution_free(NULL);
    dimc_program_free(NULL);
    dimc_tensors_free(NULL);
    dimc_graph_free(NULL);
    dimc_context_free(NULL);
}
END_TEST

START_TEST(refuses_misuse)
{
    dimc_value x = host_input(graph, "x", "N", NULL), results[2];
    dimc_graph *other = dimc_graph_new(context, NULL);
    dimc_apply(other, "abs", &x, 1, NULL, 0);
    ck_failed(context, DIMC_USAGE, "another graph");
    dimc_apply_many(graph, "abs", &x, 1, NULL, 0, results, 2);
    ck_assert_ptr_null(results[0]);
    ck_failed(context, DIMC_USAGE, "results");
    dimc_dim_symbol(graph, "not a word");
    ck_failed(context, DIMC_USAGE, "cannot be a symbol");
    dimc_output(graph, "twice", x);
    dimc_output(graph, "twice", dimc_apply(graph, "abs", &x, 1, NULL, 0));
    ck_failed(context, DIMC_INVALID, "two outputs");
    dimc_give(graph, x);
    ck_failed(context, DIMC_USAGE, "dimc_give");
    dimc_apply(graph, "sofmax", &x, 1, NULL, 0);
    ck_failed(context, DIMC_INVALID, "softmax");

    dimc_context *foreign = dimc_context_new(NULL);
    dimc_dim dim = dimc_dim_int(dimc_graph_new(foreign, NULL), 3);
    dimc_input(graph, "y", (dimc_type){DIMC_F32, 1, &dim});
    ck_failed(context, DIMC_USAGE, "another context");
    dimc_context_free(foreign);
}
END_TEST

START_TEST(options_may_be_older_or_newer)
{
    dimc_value x = host_input(graph, "x", "N", NULL);
    dimc_output(graph, "y", dimc_apply(graph, "relu", &x, 1, NULL, 0));
    dimc_pass_options older = {.size = offsetof(dimc_pass_options, keep), .keep = "relu"};
    ck_assert_uint_eq(host_count_ops(dimc_graph_new_compiled(graph, &older), "relu"), 0);
    struct {
        dimc_pass_options known;
        size_t later;
    } newer = {{.size = sizeof newer, .keep = "relu"}, 0};
    ck_assert_uint_eq(host_count_ops(dimc_graph_new_compiled(graph, &newer.known), "relu"), 1);
    newer.later = 1;
    dimc_graph_new_compiled(graph, &newer.known);
    ck_failed(context, DIMC_USAGE, "later version");
    dimc_graph_new_compiled(graph, &(dimc_pass_options){.keep = "relu"});
    ck_failed(context, DIMC_USAGE, "size");
}
END_TEST

START_TEST(proves_and_refutes)
{
    dimc_dim h = dimc_dim_symbol(graph, "H"), four = dimc_dim_int(graph, 4), zero = dimc_dim_int(graph, 0);
    dimc_pred divisible = dimc_pred_compare(graph, dimc_dim_binary(graph, h, DIMC_MOD, four), DIMC_EQ, zero);
    dimc_constrain(graph, dimc_pred_and(graph, divisible, dimc_pred_compare(graph, h, DIMC_GT, zero)),
                   DIMC_DECLARED, NULL);
    ck_assert_int_eq(dimc_prove(graph, dimc_pred_parse(graph, "H >= 4 and H % 2 == 0"), NULL), DIMC_PROVED);
    ck_assert_int_eq(dimc_prove(graph, dimc_pred_or(graph, divisible, dimc_pred_not(graph, divisible)), NULL),
                     DIMC_PROVED);
    ck_assert_ptr_eq(dimc_dim_simplify(graph, dimc_dim_parse(graph, "max(H // 2 * 2, 3)")), h);

    const dimc_size *sizes = NULL;
    ck_assert_int_eq(dimc_prove(graph, dimc_pred_parse(graph, "H % 8 == 0"), &sizes), DIMC_REFUTED);
    ck_assert_str_eq(sizes[0].symbol, "H");
    ck_assert_int_eq(sizes[0].size % 8, 4);
    ck_assert_ptr_null(sizes[1].symbol);

    dimc_constrain(graph, dimc_pred_parse(graph, "H == 6"), DIMC_DECLARED, NULL);
    ck_failed(context, DIMC_INVALID, "H % 4 == 0");
}
END_TEST

START_TEST(question_about_a_new_symbol_leaves_the_graph_whole)
{
    dimc_output(graph, "y", host_input(graph, "x", "N", NULL));
    uint64_t hash = dimc_graph_hash(graph);
    ck_assert_int_eq(dimc_prove(graph, dimc_pred_parse(graph, "N + other >= N"), NULL), DIMC_PROVED);
    ck_assert_uint_eq(dimc_graph_hash(graph), hash);
    ck_assert_ptr_nonnull(dimc_program_new(graph, NULL));

    dimc_dim unbound = dimc_dim_symbol(graph, "other");
    dimc_output(graph, "z", dimc_constant_dims(graph, &unbound, 1));
    dimc_program_new(graph, NULL);
    ck_failed(context, DIMC_INVALID, "other");
}
END_TEST

START_TEST(constraints_have_origins)
{
    dimc_value a = host_input(graph, "a", "N", "K", NULL), b = host_input(graph, "b", "L", "8", NULL);
    dimc_context_set_origin(context, "projection", 12);
    binary("matmul", a, b);
    dimc_constraint found;
    ck_assert(dimc_graph_constraint(graph, 0, &found));
    ck_assert_ptr_eq(found.pred, dimc_pred_parse(graph, "K == L"));
    ck_assert_int_eq(found.kind, DIMC_REQUIRED);
    ck_assert_str_eq(found.op, "matmul");
    ck_assert_str_eq(found.node, "projection");
    ck_assert_int_eq(found.line, 12);
    ck_assert_ptr_nonnull(found.reason);
    ck_assert(!dimc_graph_constraint(graph, 1, &found));
}
END_TEST

static int64_t floor_quotient(int64_t a, int64_t b)
{
    return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0;
}

static int64_t evaluate(dimc_dim dim, int64_t h, int64_t w)
{
    dimc_dim left, right;
    int64_t a = 0;
    dimc_dim_op op = dimc_dim_split(graph, dim, &left, &right);
    if (op == DIMC_SYMBOL)
        return strcmp(dimc_dim_text(graph, dim), "H") == 0 ? h : w;
    if (op == DIMC_CONSTANT)
        return dimc_dim_as_int(dim, &a) ? a : INT32_MIN;
    a = evaluate(left, h, w);
    int64_t b = evaluate(right, h, w), quotient = floor_quotient(a, b);
    const int64_t results[] = {a + b,         a - b,         a * b,         quotient, a - b * quotient,
                               a < b ? a : b, a > b ? a : b, a == 1 ? b : a};
    return results[op - DIMC_ADD];
}

START_TEST(dims_split_into_trees)
{
    dimc_dim dim = dimc_dim_parse(graph, "min((H + 3) // 4, W) * H - W % 3 + max(H, 5) + broadcast(H, W)");
    for (int64_t h = 0; h < 9; h++)
        for (int64_t w = 0; w < 5; w++)
            ck_assert_int_eq(evaluate(dim, h, w), ((h + 3) / 4 < w ? (h + 3) / 4 : w) * h - w % 3 +
                                                      (h > 5 ? h : 5) + (h == 1 ? w : h));
}
END_TEST

START_TEST(walks_ops_attributes_and_constants)
{
    graph = host_load(context, "func @main(%x: f32[N, 2]) {\n"
                               "  %w = const() {value = [1.5, 2.5]} : f32[2]\n"
                               "  %unused = exp(%x)\n"
                               "  %y = layer_norm(%x, none, %w) {epsilon = 0.25}\n"
                               "  %s = shape(%y)\n"
                               "  %found = nonzero(%y)\n"
                               "  return %s, %found as \"where\" }");
    size_t count;
    const dimc_node *nodes = dimc_graph_nodes(graph, &count);
    ck_assert_uint_eq(count, 5);
    ck_assert_int_eq(dimc_node_kind_of(nodes[0]), DIMC_NODE_INPUT);
    ck_assert_int_eq(dimc_node_kind_of(nodes[1]), DIMC_NODE_CONSTANT);
    ck_assert_str_eq(dimc_node_op(nodes[2]), "layer_norm");
    ck_assert_double_eq(dimc_node_attr(nodes[2], "epsilon").as.real, 0.25);
    ck_assert_int_eq(dimc_node_attr(nodes[2], "begin_norm_axis").as.integer, 1);
    ck_assert_ptr_null(dimc_node_attr_at(nodes[2], 2).name);

    const dimc_value *operands = dimc_node_operands(nodes[2], &count);
    ck_assert_uint_eq(count, 3);
    ck_assert_ptr_eq(operands[0], dimc_graph_input(graph, 0));
    ck_assert_ptr_null(operands[1]);
    ck_assert_str_eq(dimc_value_name(operands[2]), "w");
    ck_floats(dimc_value_data(operands[2], NULL), (float[]){1.5F, 2.5F}, 2);

    const dimc_dim *elements = dimc_value_elements(dimc_graph_output(graph, 0, NULL), &count);
    ck_assert_uint_eq(count, 2);
    ck_assert_str_eq(dimc_dim_text(graph, elements[0]), "N");
    const char *name;
    dimc_value found = dimc_graph_output(graph, 1, &name);
    ck_assert_str_eq(name, "where");
    ck_assert_ptr_eq(dimc_node_symbols(dimc_value_node(found), NULL)[0], dimc_value_type(found).dims[1]);
    ck_assert_ptr_null(dimc_graph_output(graph, 2, NULL));
}
END_TEST

START_TEST(in_place_op_records_updates)
{
    dimc_value operands[] = {host_input(graph, "x", "N", "2", NULL), host_input(graph, "mean", "2", NULL),
                             host_input(graph, "variance", "2", NULL)};
    dimc_value results[3], input;
    dimc_apply_many(graph, "batch_norm_", operands, 3, NULL, 0, results, 3);
    ck_ok(context);
    ck_assert_ptr_eq(dimc_graph_update(graph, 1, &input), results[2]);
    ck_assert_ptr_eq(input, operands[2]);
    ck_assert_ptr_null(dimc_graph_update(graph, 2, NULL));
}
END_TEST

START_TEST(built_and_loaded_graphs_hash_alike)
{
    dimc_value x = host_input(graph, "x", "N", "2", NULL);
    DLTensor weights = host_tensor((float[]){1, 2}, DIMC_F32, SHAPE(2));
    dimc_output(graph, "y", binary("mul", x, dimc_name(graph, "gain", dimc_constant(graph, &weights))));
    const char *same =
        "func @main(%x: f32[N, 2]) { %w = const() {value = [1, 2]} : f32[2] %y = mul(%x, %w) return %y }";
    const char *other =
        "func @main(%x: f32[N, 2]) { %w = const() {value = [1, 3]} : f32[2] %y = mul(%x, %w) return %y }";
    uint64_t hash = dimc_graph_hash(graph);
    ck_assert_uint_eq(dimc_graph_hash(host_load(context, same)), hash);
    ck_assert_uint_eq(dimc_graph_hash(host_load(context, dimc_print_graph(graph, false))), hash);
    ck_assert_uint_ne(dimc_graph_hash(host_load(context, other)), hash);
    dimc_constrain(graph, dimc_pred_parse(graph, "N >= 1"), DIMC_DECLARED, NULL);
    ck_assert_uint_ne(dimc_graph_hash(graph), hash);
}
END_TEST

START_TEST(specialises_to_accepted_sizes)
{
    graph = host_load(context,
                      "func @main(%x: f32[N, H]) { %y = reshape(%x) {shape = [N, H // 4, 4]} return %y }");
    dimc_graph *fixed = dimc_graph_new_specialised(graph, &(dimc_size){"H", 12}, 1);
    ck_assert_str_eq(dim_text(dimc_graph_output(fixed, 0, NULL), 0), "N");
    ck_assert_str_eq(dim_text(dimc_graph_output(fixed, 0, NULL), 1), "3");
    dimc_graph_new_specialised(graph, (dimc_size[]){{"N", 1}, {"H", 13}}, 2);
    ck_failed(context, DIMC_INVALID, "H = 12 and H = 16");
}
END_TEST

START_TEST(an_absent_attribute_is_no_zero)
{
    dimc_graph *loaded = host_load(context, "func @main(%x: f32[1, 1, N]) {"
                                            "%y = max_pool(%x) {window = [2], high = [1]} return %y }");
    dimc_node pool = dimc_value_node(dimc_graph_output(loaded, 0, NULL));
    ck_assert_ptr_null(dimc_node_attr(pool, "strides").name);
    dimc_attr attrs[16];
    size_t count = 0;
    while ((attrs[count] = dimc_node_attr_at(pool, count)).name)
        count++;
    dimc_value x = host_input(graph, "x", "1", "1", "N", NULL);
    ck_assert_str_eq(dim_text(dimc_apply(graph, "max_pool", &x, 1, attrs, count), 2), "N");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_test(tests, infers_shapes_while_building);
    tcase_add_test(tests, first_error_sticks_and_can_be_cleared);
    tcase_add_test(tests, takes_null_handles);
    tcase_add_test(tests, refuses_misuse);
    tcase_add_test(tests, options_may_be_older_or_newer);
    tcase_add_test(tests, proves_and_refutes);
    tcase_add_test(tests, question_about_a_new_symbol_leaves_the_graph_whole);
    tcase_add_test(tests, constraints_have_origins);
    tcase_add_test(tests, dims_split_into_trees);
    tcase_add_test(tests, walks_ops_attributes_and_constants);
    tcase_add_test(tests, an_absent_attribute_is_no_zero);
    tcase_add_test(tests, in_place_op_records_updates);
    tcase_add_test(tests, built_and_loaded_graphs_hash_alike);
    tcase_add_test(tests, specialises_to_accepted_sizes);
}
