/* A host's own ops, rules and passes. */
#include "support/host.h"

#include <stdio.h>

static dimc_context *context;

static const char halving[] = "func @main(%x: f32[N]) {\n %_a, %y = halves(%x) {gain = 10}\n return %y }";

static void begin(void)
{
    context = dimc_context_new(NULL);
    host_register_halves(context);
}

static void end(void)
{
    ck_ok(context);
    dimc_context_free(context);
}

/* Runs a function of one vector on (-1, 2, -3, 4). */
static void check_result(const dimc_graph *graph, const float *want, int64_t count)
{
    dimc_execution *execution = dimc_execution_new(dimc_program_new(graph, NULL), NULL);
    ck_ok(context);
    DLTensor x = host_tensor((float[]){-1, 2, -3, 4}, DIMC_F32, SHAPE(4));
    ck_assert_msg(dimc_execution_run(execution, &x, 1) == DIMC_OK, "%s", dimc_execution_error(execution));
    const DLTensor *y = dimc_execution_output(execution, 0);
    ck_assert_int_eq(y->shape[0], count);
    ck_floats(y->data, want, (size_t)count);
    dimc_execution_free(execution);
}

START_TEST(own_op_works_in_text)
{
    dimc_graph *graph = host_load(context, halving);
    dimc_constraint constraint;
    ck_assert(dimc_graph_constraint(graph, 0, &constraint));
    ck_assert_str_eq(dimc_pred_text(graph, constraint.pred), "N % 2 == 0");
    ck_assert_str_eq(constraint.op, "halves");
    ck_assert_int_eq(constraint.line, 2);
    check_result(host_load(context, dimc_print_graph(graph, false)), (float[]){-30, 40}, 2);
    ck_contains(dimc_print_ops(context, "halves", DIMC_FORMAT_TEXT), "gain = 1.0");
}
END_TEST

START_TEST(own_op_has_a_gradient)
{
    dimc_gradient_options options = {.size = sizeof options, .wrt = (const char *[]){"x"}, .wrt_count = 1};
    dimc_program *program =
        dimc_program_new(dimc_graph_new_gradient(host_load(context, halving), &options), NULL);
    ck_ok(context);
    dimc_execution *execution = dimc_execution_new(program, NULL);
    DLTensor inputs[] = {host_tensor((float[]){5, 6, 7, 8}, DIMC_F32, SHAPE(4)),
                         host_tensor((float[]){1, 2}, DIMC_F32, SHAPE(2))};
    ck_assert_int_eq(dimc_execution_run(execution, inputs, 2), DIMC_OK);
    ck_floats(dimc_execution_output(execution, 0)->data, (float[]){0, 0, 10, 20}, 4);
    dimc_execution_free(execution);
}
END_TEST

START_TEST(error_in_a_rule_points_at_the_source)
{
    ck_assert_ptr_null(host_load(context, "func @main(%x: f32[2, 2]) {\n %y = halves(%x)\n return %y }"));
    ck_contains(dimc_context_error(context), "<memory>:2:");
    ck_failed(context, DIMC_INVALID, "halves takes a vector");
    ck_assert_ptr_null(host_load(context, "func @main(%x: f32[3]) {\n %y = halves(%x)\n return %y }"));
    ck_failed(context, DIMC_INVALID, "the halves must be equally long");
    check_result(host_load(context, halving), (float[]){-30, 40}, 2);
}
END_TEST

/* Gives `user(operand)`. */
static void apply_named(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)node;
    dimc_give(graph, dimc_apply(graph, user, operands, 1, NULL, 0));
}

static const char rectifying[] = "func @main(%x: f32[N]) { %y = relu(%x) return %y }";

START_TEST(replaces_a_built_in_rule)
{
    dimc_replace_rule(context, "relu", apply_named, "abs");
    check_result(host_load(context, rectifying), (float[]){1, 2, 3, 4}, 4);
    dimc_replace_rule(context, "add", apply_named, "abs");
    ck_failed(context, DIMC_USAGE, "primitive");

    dimc_context_free(context);
    context = dimc_context_new(NULL);
    check_result(host_load(context, rectifying), (float[]){0, 2, 0, 4}, 4);
}
END_TEST

START_TEST(rule_that_never_ends_is_refused)
{
    dimc_replace_rule(context, "relu", apply_named, "relu");
    dimc_graph_new_compiled(host_load(context, rectifying), NULL);
    ck_failed(context, DIMC_INVALID, "limit");
}
END_TEST

static void give_twice(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    apply_named(user, graph, node, operands);
    apply_named(user, graph, node, operands);
}

START_TEST(decomposition_must_keep_the_type)
{
    dimc_replace_rule(context, "halves", _i ? give_twice : apply_named, "abs");
    dimc_graph *graph = host_load(context, halving);
    dimc_constrain(graph, dimc_pred_parse(graph, "N >= 2"), DIMC_DECLARED, NULL);
    ck_assert_ptr_null(dimc_graph_new_compiled(graph, NULL));
    ck_failed(context, _i ? DIMC_INVALID : DIMC_USAGE, "halves");
}
END_TEST

static void any_length(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user;
    (void)node;
    dimc_dim length = dimc_dim_symbol(graph, NULL);
    dimc_type type = dimc_value_type(operands[0]);
    dimc_constrain(graph, dimc_pred_compare(graph, length, DIMC_LE, type.dims[0]), DIMC_GIVEN,
                   "it only drops");
    dimc_give_type(graph, (dimc_type){type.dtype, 1, &length});
}

START_TEST(back_end_keeps_its_ops_whole)
{
    dimc_attr mode = dimc_attr_string("mode", NULL);
    dimc_op_definition sieve = {sizeof sieve,       "sieve",         "x",
                                .attrs = &mode,     .attr_count = 1, .required_attr_count = 1,
                                .shape = any_length};
    dimc_register_op(context, &sieve);
    dimc_graph *graph =
        host_load(context, "func @main(%x: f32[N]) where N <= 8 {\n"
                           "  %s = sieve(%x) {mode = \"odd\"} %g = gelu(%s) %y = relu(%g) return %y }");
    dimc_graph *compiled = dimc_graph_new_compiled(
        graph, &(dimc_pass_options){sizeof(dimc_pass_options), .keep = "sieve, gelu"});
    ck_ok(context);
    ck_assert_uint_eq(host_count_ops(compiled, "sieve") + host_count_ops(compiled, "gelu"), 2);
    ck_assert_uint_eq(host_count_ops(compiled, "relu"), 0);
    dimc_dim length = dimc_value_type(dimc_graph_output(compiled, 0, NULL)).dims[0];
    ck_assert_int_eq(
        dimc_prove(compiled, dimc_pred_compare(compiled, length, DIMC_LE, dimc_dim_int(compiled, 8)), NULL),
        DIMC_PROVED);

    dimc_program *guards = dimc_program_new(
        compiled, &(dimc_program_options){sizeof(dimc_program_options), .engine = DIMC_ENGINE_NONE});
    ck_ok(context);
    DLTensor fits = host_tensor(NULL, DIMC_F32, SHAPE(8)), too_long = host_tensor(NULL, DIMC_F32, SHAPE(9));
    ck_assert(dimc_program_accepts(guards, &fits, 1));
    ck_assert(!dimc_program_accepts(guards, &too_long, 1));

    dimc_program_new(graph, NULL);
    ck_failed(context, DIMC_UNSUPPORTED, "sieve has no decomposition");
    dimc_register_op(context, &sieve);
    ck_assert_int_ne(dimc_context_status(context), DIMC_OK);
    dimc_context_clear(context);
    host_load(context, "func @main(%x: f32[N]) { %y = sieve(%x) return %y }");
    ck_failed(context, DIMC_INVALID, "mode");
}
END_TEST

static void maximum_to_minimum(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user;
    if (strcmp(dimc_node_op(node), "maximum") == 0)
        dimc_give(graph, dimc_apply(graph, "minimum", operands, 2, NULL, 0));
}

static dimc_graph *flip(void *user, const dimc_graph *graph)
{
    return dimc_graph_new_rewritten(graph, maximum_to_minimum, user);
}

static dimc_graph *give_up(void *user, const dimc_graph *graph)
{
    dimc_graph *copy = dimc_graph_new_rewritten(graph, NULL, NULL);
    dimc_context_fail(dimc_graph_context(graph), DIMC_UNSUPPORTED, user);
    return copy;
}

static dimc_graph *return_the_same(void *user, const dimc_graph *graph)
{
    (void)user;
    return (dimc_graph *)graph;
}

enum { LOG_SIZE = 100 };

static void log_pass(void *user, const char *pass, const dimc_graph *graph, double seconds)
{
    ck_assert_double_ge(seconds, 0);
    size_t used = strlen(user);
    snprintf((char *)user + used, LOG_SIZE - used, "%s%s ", pass,
             strstr(dimc_print_graph(graph, true), "minimum") ? "!" : "");
}

START_TEST(own_pass_runs_among_the_built_in_ones)
{
    dimc_register_pass(context, "flip", flip, NULL);
    dimc_graph *graph =
        host_load(context, "func @main(%x: f32[N]) { %n = neg(%x) %y = maximum(%x, %n) return %y }");
    char log[LOG_SIZE] = "";
    dimc_pass_options options = {sizeof options, "decompose,flip,cse", .after = log_pass, .user = log};
    check_result(dimc_graph_new_compiled(graph, &options), (float[]){-1, -2, -3, -4}, 4);
    ck_assert_str_eq(log, "decompose flip! cse! ");
    check_result(graph, (float[]){1, 2, 3, 4}, 4);
}
END_TEST

START_TEST(own_pass_can_fail)
{
    dimc_register_pass(context, "give_up", give_up, "not on this device");
    dimc_register_pass(context, "same", return_the_same, NULL);
    dimc_graph *graph = host_load(context, rectifying);
    dimc_graph_new_compiled(graph,
                            &(dimc_pass_options){sizeof(dimc_pass_options), .passes = "decompose,give_up"});
    ck_failed(context, DIMC_UNSUPPORTED, "not on this device");
    dimc_graph_new_compiled(graph, &(dimc_pass_options){sizeof(dimc_pass_options), .passes = "same"});
    ck_failed(context, DIMC_USAGE, "no new graph");
    dimc_register_pass(context, "fold", flip, NULL);
    ck_failed(context, DIMC_USAGE, "already");
    check_result(graph, (float[]){0, 2, 0, 4}, 4);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_test(tests, own_op_works_in_text);
    tcase_add_test(tests, own_op_has_a_gradient);
    tcase_add_test(tests, error_in_a_rule_points_at_the_source);
    tcase_add_test(tests, replaces_a_built_in_rule);
    tcase_add_test(tests, rule_that_never_ends_is_refused);
    tcase_add_loop_test(tests, decomposition_must_keep_the_type, 0, 2);
    tcase_add_test(tests, back_end_keeps_its_ops_whole);
    tcase_add_test(tests, own_pass_runs_among_the_built_in_ones);
    tcase_add_test(tests, own_pass_can_fail);
}
