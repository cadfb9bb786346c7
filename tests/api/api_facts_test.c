/* Who may change the sizes that a graph accepts: not a call that fails, and not another graph. */
#include "support/host.h"

#include <iso646.h>
#include <stdio.h>
#include <stdlib.h>

static Ledger ledger;
static dimc_context *context;
static dimc_graph *graph;

static void constrain(dimc_graph *target, const char *text)
{
    dimc_constrain(target, dimc_pred_parse(target, text), DIMC_REQUIRED, text);
}

/* States its attribute, defines a data-dependent size, and gives up. */
static void give_up(void *user, dimc_graph *target, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)operands;
    constrain(target, dimc_node_attr(node, "needs").as.string);
    dimc_prove(target, dimc_pred_parse(target, dimc_node_attr(node, "asks").as.string), NULL);
    dimc_dim_symbol(target, NULL);
    dimc_context_fail(context, DIMC_INVALID, "gave up");
}

static void apply_give_up(dimc_value x, const char *needs, const char *asks)
{
    dimc_attr attrs[] = {dimc_attr_string("needs", needs), dimc_attr_string("asks", asks)};
    ck_ok(context);
    ck_assert_ptr_null(dimc_apply(graph, "give_up", &x, 1, attrs, 2));
    ck_assert_int_eq(dimc_context_status(context), DIMC_INVALID);
    dimc_context_clear(context);
}

static void add_op(const char *name, dimc_rule shape, dimc_rule decompose)
{
    dimc_attr attrs[] = {dimc_attr_string("needs", ""), dimc_attr_string("asks", "")};
    dimc_register_op(context, &(dimc_op_definition){sizeof(dimc_op_definition), name, "x", .attrs = attrs,
                                                    .attr_count = 2, .shape = shape, .decompose = decompose});
}

static void begin(void)
{
    ledger = (Ledger){0};
    context = dimc_context_new(&(dimc_context_options){sizeof(dimc_context_options), ledger_memory(&ledger)});
    graph = dimc_graph_new(context, NULL);
    add_op("give_up", give_up, NULL);
}

static void end(void)
{
    ck_ok(context);
    dimc_context_free(context);
    ck_assert_uint_eq(ledger.live_bytes, 0);
}

static const char *constraints_of(const dimc_graph *target)
{
    static char text[1000];
    dimc_constraint constraint;
    size_t size = 0;
    text[0] = '\0';
    for (size_t i = 0; dimc_graph_constraint(target, i, &constraint); i++)
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%s", i ? "; " : "",
                                 dimc_pred_text(target, constraint.pred));
    ck_ok(context);
    return text;
}

static dimc_verdict prove(dimc_graph *target, const char *claim)
{
    return dimc_prove(target, dimc_pred_parse(target, claim), NULL);
}

/* ---- Calls that fail ---- */

/* Each states something about x: f32[N, 2] and y: f32[M, 3], and then fails. */
static void fail_in_a_primitive(dimc_value x, dimc_value y)
{
    dimc_apply(graph, "concat", (dimc_value[]){x, y, dimc_apply(graph, "flatten", &x, 1, NULL, 0)}, 3,
               (dimc_attr[]){dimc_attr_int("axis", 1)}, 1);
}

static void fail_for_too_few_results(dimc_value x, dimc_value y)
{
    dimc_value results[2];
    dimc_apply_many(graph, "concat", (dimc_value[]){x, y}, 2, (dimc_attr[]){dimc_attr_int("axis", 1)}, 1,
                    results, 2);
}

static void fail_in_a_rule(dimc_value x, dimc_value y)
{
    (void)y;
    dimc_attr attrs[] = {dimc_attr_string("needs", "N == M"), dimc_attr_string("asks", "N >= M")};
    dimc_apply(graph, "give_up", &x, 1, attrs, 2);
}

static void fail_in_an_update(dimc_value x, dimc_value y)
{
    dimc_update(graph, x, y);
}

static void fail_in_a_constraint(dimc_value x, dimc_value y)
{
    (void)x, (void)y;
    constrain(graph, "N == M and N*N + M*M == 3 and N % 2 == 0 and M % 2 == 1");
}

static void fail_in_a_text(dimc_value x, dimc_value y)
{
    (void)x, (void)y;
    dimc_dim_parse(graph, "(N // M + K) // 0");
}

static dimc_type negative_type(dimc_dim dims[2])
{
    dims[0] = dimc_dim_parse(graph, "N - M");
    dims[1] = dimc_dim_parse(graph, "-N - 1");
    return (dimc_type){DIMC_F32, 2, dims};
}

static void fail_in_an_input(dimc_value x, dimc_value y)
{
    (void)x, (void)y;
    dimc_input(graph, "z", negative_type((dimc_dim[2]){0}));
}

static void fail_in_a_constant(dimc_value x, dimc_value y)
{
    (void)x, (void)y;
    dimc_constant_filled(graph, negative_type((dimc_dim[2]){0}), 1);
}

static void (*const failures[])(dimc_value x, dimc_value y) = {
    fail_in_a_primitive,  fail_for_too_few_results, fail_in_a_rule,   fail_in_an_update,
    fail_in_a_constraint, fail_in_a_text,           fail_in_an_input, fail_in_a_constant};

START_TEST(failed_call_leaves_no_constraint)
{
    dimc_value x = host_input(graph, "x", "N", "2", NULL), y = host_input(graph, "y", "M", "3", NULL);
    constrain(graph, "N <= 100");
    ck_ok(context);
    failures[_i](x, y);
    ck_assert_int_ne(dimc_context_status(context), DIMC_OK);
    dimc_context_clear(context);
    ck_assert_str_eq(constraints_of(graph), "N <= 100");
    ck_assert_int_eq(prove(graph, "N <= 101"), DIMC_PROVED);
    ck_assert_int_eq(prove(graph, "N >= M"), DIMC_REFUTED);
    ck_assert_int_eq(prove(graph, "M != 0"), DIMC_REFUTED);
    constrain(graph, "N < M");
    dimc_graph_require_consistent(graph);
}
END_TEST

START_TEST(failed_call_leaves_no_symbol)
{
    dimc_value x = host_input(graph, "x", "N", NULL);
    apply_give_up(x, "K >= 1", "K >= 2");
    dimc_graph_new_specialised(graph, &(dimc_size){"K", 1}, 1);
    ck_failed(context, DIMC_INVALID, "unknown symbol");

    /* The op had taken the name d0 for a size that depends on data. */
    dimc_dim fresh = dimc_dim_symbol(graph, NULL);
    ck_assert_str_eq(dimc_dim_text(graph, fresh), "d0");
    dimc_output(graph, "y", dimc_input(graph, "y", (dimc_type){DIMC_F32, 1, &fresh}));
    constrain(graph, "d0 >= 1");
    ck_assert_uint_eq(host_count_ops(graph, "give_up"), 0);
    dimc_graph_new_specialised(graph, &(dimc_size){"d0", 3}, 1);
}
END_TEST

/* With b == 5, the prover replaces both constraints by simpler ones. */
START_TEST(prover_gets_back_what_it_had_replaced)
{
    dimc_value x = host_input(graph, "x", "a", "b", "c", NULL);
    constrain(graph, "a < b and b < c");
    apply_give_up(x, "b == 5", "a <= 4");
    ck_assert_int_eq(prove(graph, "a + 2 <= c"), DIMC_PROVED);
    ck_assert_str_eq(dimc_dim_text(graph, dimc_dim_simplify(graph, dimc_dim_parse(graph, "max(a, c)"))), "c");
}
END_TEST

START_TEST(failed_op_updates_no_input)
{
    dimc_value x = host_input(graph, "x", "2", "C", NULL), mean = host_input(graph, "mean", "K", NULL);
    dimc_apply(graph, "batch_norm_", (dimc_value[]){x, mean, mean}, 3, NULL, 0);
    ck_failed(context, DIMC_INVALID, "one value cannot be both");
    ck_assert_ptr_null(dimc_graph_update(graph, 0, NULL));
    ck_assert_str_eq(constraints_of(graph), "");

    dimc_value variance = host_input(graph, "variance", "K", NULL), updated;
    dimc_apply(graph, "batch_norm_", (dimc_value[]){x, variance, mean}, 3, NULL, 0);
    ck_assert_ptr_nonnull(dimc_graph_update(graph, 1, &updated));
    ck_assert_ptr_eq(updated, mean);
}
END_TEST

static void try_one_way_then_another(void *user, dimc_graph *target, dimc_node node,
                                     const dimc_value *operands)
{
    (void)user, (void)node;
    constrain(target, "N >= 2");
    apply_give_up(operands[0], "N % 2 == 0", "N != 3");
    constrain(target, "N <= 9");
    dimc_give(target, operands[0]);
}

START_TEST(rule_goes_on_after_a_failure_of_its_own)
{
    add_op("persist", NULL, try_one_way_then_another);
    dimc_value x = host_input(graph, "x", "N", NULL);
    dimc_apply(graph, "persist", &x, 1, NULL, 0);
    ck_assert_str_eq(constraints_of(graph), "N >= 2; N <= 9");
    ck_assert_int_eq(prove(graph, "N != 3"), DIMC_REFUTED);
}
END_TEST

START_TEST(failed_allocation_leaves_no_constraint)
{
    dimc_value x = host_input(graph, "x", "N", "C", "H", NULL), scale = host_input(graph, "scale", "K", NULL);
    dimc_attr groups = dimc_attr_int("groups", 4);
    size_t survived = 0;
    for (;; survived++) {
        ledger.failing = ledger.calls + survived + 1;
        if (dimc_apply(graph, "group_norm", (dimc_value[]){x, scale}, 2, &groups, 1))
            break;
        ck_failed(context, DIMC_NO_MEMORY, "memory");
        ck_assert_str_eq(constraints_of(graph), "");
    }
    ledger.failing = 0;
    ck_assert_uint_gt(survived, 1);
    ck_assert_int_eq(prove(graph, "K == C and K % 4 == 0"), DIMC_PROVED);
}
END_TEST

/* Learning all the constraints again would take memory in proportion to their number. */
START_TEST(failure_costs_the_same_after_many_constraints)
{
    enum { CONSTRAINTS = 2000, FAILURES = 200 };
    char text[40];
    dimc_value x = host_input(graph, "x", "N", NULL);
    for (int i = 0; i < CONSTRAINTS; i++) {
        snprintf(text, sizeof text, "s%d >= 2", i);
        constrain(graph, text);
    }
    apply_give_up(x, "N == s7", "N >= 2");
    size_t calls = ledger.calls, bytes = ledger.live_bytes;
    for (int i = 0; i < FAILURES; i++)
        apply_give_up(x, "N == s7", "N >= 2");
    ck_assert_uint_lt(ledger.calls - calls, (size_t)FAILURES * 100);
    ck_assert_uint_lt(ledger.live_bytes - bytes, (size_t)FAILURES * 8000);
}
END_TEST

/* Each is a predicate both for dimc and for C. */
/* clang-format off */
#define CLAIMS(X) \
    X(a == b) X(b == c) X(a == 2*c) X(a + b == c) X(a < b) X(b < c) X(c < a) X(a + b <= 6) X(a + b >= 5) \
    X(a >= 1) X(a >= 4) X(a <= 3) X(b == 2) X(c != 0) X(a % 2 == 0) X(a % 2 == 1) X(b % 3 == 0) \
    X(a*b == c) X(a*b >= 1) X(a == 1 or a == b) X(b == 2 or c == 4) X(c == 0 or a % c == 0) X(a != 1)
/* clang-format on */
#define AS_TEXT(claim) #claim,
#define AS_TRUTH(claim) (claim),

static const char *const claims[] = {CLAIMS(AS_TEXT)};
enum { SIDE = 9, POINTS = SIDE * SIDE * SIDE };

static bool holds(size_t claim, int point)
{
    int a = point % SIDE, b = point / SIDE % SIDE, c = point / SIDE / SIDE;
    return ((bool[]){CLAIMS(AS_TRUTH)})[claim];
}

static size_t random_claim(unsigned *seed)
{
    return (size_t)rand_r(seed) % LENGTH(claims);
}

static void check_accepts(const bool accepted[POINTS])
{
    dimc_program *program = dimc_program_new(
        graph, &(dimc_program_options){sizeof(dimc_program_options), .engine = DIMC_ENGINE_NONE});
    for (int point = 0; point < POINTS; point++) {
        DLTensor x =
            host_tensor(NULL, DIMC_F32, SHAPE(point % SIDE, point / SIDE % SIDE, point / SIDE / SIDE));
        if (dimc_program_accepts(program, &x, 1) != accepted[point])
            ck_abort_msg("point %d under %s", point, constraints_of(graph));
    }
}

/* What the prover learnt from a constraint must go with it. The oracle is a grid of sizes. */
START_TEST(prover_forgets_what_was_taken_back)
{
    unsigned seed = (unsigned)_i;
    bool accepted[POINTS];
    memset(accepted, true, sizeof accepted);
    dimc_value x = host_input(graph, "x", "a", "b", "c", NULL);
    for (int round = 0; round < 4; round++) {
        for (int failure = 0; failure < 6; failure++) {
            char needs[100];
            size_t first = random_claim(&seed), second = random_claim(&seed);
            snprintf(needs, sizeof needs, "(%s) and (%s)", claims[first], claims[second]);
            apply_give_up(x, needs, claims[random_claim(&seed)]);
        }
        for (size_t claim = 0; claim < LENGTH(claims); claim++) {
            bool proved = prove(graph, claims[claim]) == DIMC_PROVED;
            for (int point = 0; proved && point < POINTS; point++)
                if (accepted[point] && !holds(claim, point))
                    ck_abort_msg("%s is proved from %s", claims[claim], constraints_of(graph));
        }
        size_t kept = random_claim(&seed);
        int left = 0;
        for (int point = 0; point < POINTS; point++)
            left += accepted[point] && holds(kept, point);
        for (int point = 0; left && point < POINTS; point++)
            accepted[point] &= holds(kept, point);
        if (left)
            constrain(graph, claims[kept]);
        ck_ok(context);
    }
    check_accepts(accepted);
}
END_TEST

/* ---- Graphs that are made of others ---- */

static void through_pairs(void *user, dimc_graph *target, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)node;
    dimc_attr pairs = dimc_attr_ints("shape", (int64_t[]){-1, 2}, 2);
    dimc_attr back = dimc_attr_dims("shape", dimc_value_type(operands[0]).dims, 1);
    dimc_value paired = dimc_apply(target, "reshape", operands, 1, &pairs, 1);
    dimc_give(target, dimc_apply(target, "reshape", &paired, 1, &back, 1));
}

static dimc_graph *pairing_pass(void *user, const dimc_graph *source)
{
    return dimc_graph_new_rewritten(source, through_pairs, user);
}

static dimc_graph *narrow_by_rewrite(void)
{
    return pairing_pass(NULL, graph);
}

static dimc_graph *narrow_by_pass(void)
{
    dimc_register_pass(context, "pair", pairing_pass, NULL);
    return dimc_graph_new_compiled(graph,
                                   &(dimc_pass_options){sizeof(dimc_pass_options), .passes = "pair,cse"});
}

static dimc_graph *narrow_by_replaced_rule(void)
{
    dimc_replace_rule(context, "relu", through_pairs, NULL);
    dimc_print_shapes(graph, DIMC_FORMAT_TEXT, NULL); /* these two decompose as well */
    dimc_program_new(graph, NULL);
    return dimc_graph_new_compiled(graph, NULL);
}

static dimc_graph *narrow_by_building_on(void)
{
    dimc_graph *compiled = dimc_graph_new_compiled(graph, NULL);
    constrain(compiled, "N % 2 == 0");
    return compiled;
}

static dimc_graph *(*const narrowings[])(void) = {narrow_by_rewrite, narrow_by_pass, narrow_by_replaced_rule,
                                                  narrow_by_building_on};

static dimc_value build_relu(void)
{
    dimc_value x = host_input(graph, "x", "N", NULL);
    constrain(graph, "N <= 100");
    dimc_output(graph, "y", dimc_apply(graph, "relu", &x, 1, NULL, 0));
    return x;
}

START_TEST(new_graph_does_not_narrow_its_source)
{
    build_relu();
    uint64_t hash = dimc_graph_hash(graph);
    dimc_graph *narrowed = narrowings[_i]();
    ck_assert_str_eq(constraints_of(narrowed), "N <= 100; N % 2 == 0");
    ck_assert_str_eq(constraints_of(graph), "N <= 100");
    ck_assert_int_eq(prove(graph, "N != 3"), DIMC_REFUTED);
    ck_assert_uint_eq(dimc_graph_hash(graph), hash);
}
END_TEST

START_TEST(source_does_not_narrow_a_new_graph)
{
    dimc_value x = build_relu();
    dimc_graph *compiled = dimc_graph_new_compiled(graph, NULL);
    dimc_constraint first;
    dimc_graph_constraint(graph, 0, &first);
    dimc_apply(graph, "reshape", &x, 1, (dimc_attr[]){dimc_attr_ints("shape", (int64_t[]){-1, 2}, 2)}, 1);
    dimc_apply(graph, "nonzero", &x, 1, NULL, 0);
    ck_assert_str_eq(constraints_of(compiled), "N <= 100");
    ck_assert_str_eq(dimc_dim_text(compiled, dimc_dim_symbol(compiled, NULL)), "d0");
    dimc_graph_free(compiled);
    ck_assert_str_eq(first.reason, "N <= 100"); /* it lasts with the graph */
    ck_assert_int_eq(prove(graph, "N != 3"), DIMC_PROVED);
}
END_TEST

static dimc_graph *copy_from_rule;

static void copy_and_give_up(void *user, dimc_graph *target, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)node, (void)operands;
    constrain(target, "N >= 2");
    copy_from_rule = dimc_graph_new_rewritten(target, NULL, NULL);
    dimc_context_fail(context, DIMC_INVALID, "gave up");
}

START_TEST(failure_does_not_widen_a_new_graph)
{
    dimc_value x = build_relu();
    add_op("copy", copy_and_give_up, NULL);
    dimc_apply(graph, "copy", &x, 1, NULL, 0);
    ck_failed(context, DIMC_INVALID, "gave up");
    ck_assert_str_eq(constraints_of(graph), "N <= 100");
    ck_assert_str_eq(constraints_of(copy_from_rule), "N <= 100; N >= 2");
}
END_TEST

/* The gradient drops the updates that it copied. */
START_TEST(gradient_takes_new_updates)
{
    dimc_value x = build_relu(), count = host_input(graph, "count", "1", NULL), updated = NULL;
    dimc_update(graph, x, x);
    dimc_update(graph, count, count);
    dimc_gradient_options by_x = {.size = sizeof by_x, .wrt = (const char *[]){"x"}, .wrt_count = 1};
    dimc_graph *gradient = dimc_graph_new_gradient(graph, &by_x);
    count = dimc_graph_input(gradient, 1);
    dimc_update(gradient, count, count);
    ck_assert_ptr_eq(dimc_graph_update(gradient, 0, &updated), count);
    ck_assert_ptr_eq(updated, count);
}
END_TEST

/* ---- Handles that belong elsewhere ---- */

#define ck_refused(call, part)                                                                               \
    do {                                                                                                     \
        call;                                                                                                \
        ck_failed(context, DIMC_USAGE, part);                                                                \
    } while (0)

START_TEST(refuses_handles_of_another_context)
{
    static const char other[] = "another context";
    dimc_context *foreign = dimc_context_new(NULL);
    dimc_graph *theirs = dimc_graph_new(foreign, NULL);
    dimc_value value = host_input(theirs, "x", "N", NULL), x = host_input(graph, "x", "N", NULL);
    dimc_dim dim = dimc_dim_symbol(theirs, "N"), n = dimc_dim_symbol(graph, "N");
    dimc_pred pred = dimc_pred_parse(theirs, "N >= 1"), own = dimc_pred_parse(graph, "N >= 1");

    ck_refused(dimc_pred_and(graph, own, pred), other);
    ck_refused(dimc_pred_and(graph, pred, own), other);
    ck_refused(dimc_pred_or(graph, own, pred), other);
    ck_refused(dimc_pred_or(graph, pred, own), other);
    ck_refused(dimc_pred_not(graph, pred), other);
    ck_refused(dimc_pred_text(graph, pred), other);
    ck_refused(dimc_constrain(graph, pred, DIMC_DECLARED, NULL), other);
    ck_refused(dimc_prove(graph, pred, NULL), other);

    ck_refused(dimc_dim_binary(graph, n, DIMC_ADD, dim), other);
    ck_refused(dimc_dim_simplify(graph, dim), other);
    ck_refused(dimc_dim_split(graph, dim, NULL, NULL), other);
    ck_refused(dimc_dim_text(graph, dim), other);
    ck_refused(dimc_pred_compare(graph, dim, DIMC_EQ, n), other);
    ck_refused(dimc_constant_dims(graph, &dim, 1), other);
    ck_refused(dimc_constant_filled(graph, dimc_value_type(value), 0), other);
    dimc_attr size = dimc_attr_dim("size", dim), shape = dimc_attr_dims("shape", &dim, 1);
    ck_refused(dimc_apply(graph, "iota", NULL, 0, &size, 1), other);
    ck_refused(dimc_apply(graph, "reshape", &x, 1, &shape, 1), other);
    ck_refused(
        dimc_register_op(context, &(dimc_op_definition){sizeof(dimc_op_definition), "op", .attrs = &size,
                                                        .attr_count = 1, .shape = give_up}),
        other);

    ck_refused(dimc_apply(graph, "reshape", (dimc_value[]){x, value}, 2, NULL, 0), "another graph");
    ck_refused(dimc_name(graph, "y", value), "another graph");
    ck_refused(dimc_output(graph, "y", value), "another graph");
    ck_refused(dimc_update(graph, x, value), "another graph");
    ck_refused(dimc_update(graph, value, x), "another graph");
    ck_ok(foreign);
    dimc_context_free(foreign);
}
END_TEST

static void use_scratch_graph(void *user, dimc_graph *target, dimc_node node, const dimc_value *operands)
{
    (void)user, (void)node;
    dimc_dim_symbol(dimc_graph_new(context, NULL), NULL);
    dimc_give_type(target, dimc_value_type(operands[0]));
}

START_TEST(fresh_symbol_goes_to_the_graph_that_is_named)
{
    add_op("think", use_scratch_graph, NULL);
    dimc_value x = host_input(graph, "x", "N", NULL);
    size_t symbols = 1;
    dimc_node_symbols(dimc_value_node(dimc_apply(graph, "think", &x, 1, NULL, 0)), &symbols);
    ck_assert_uint_eq(symbols, 0);
}
END_TEST

/* A decomposition that only gives the types is thrown away with its values. */
static void keep_inner_value(void *user, dimc_graph *target, dimc_node node, const dimc_value *operands)
{
    (void)user;
    dimc_value inner = dimc_name(target, "inner", dimc_apply(target, "neg", operands, 1, NULL, 0));
    if (*dimc_node_attr(node, "needs").as.string)
        dimc_output(target, "inner", inner);
    dimc_give(target, inner);
}

START_TEST(graph_keeps_no_value_of_a_decomposition)
{
    add_op("keep", NULL, keep_inner_value);
    dimc_value x = host_input(graph, "x", "N", NULL);
    dimc_output(graph, "y", dimc_apply(graph, "keep", &x, 1, NULL, 0));
    ck_assert_ptr_null(strstr(dimc_print_shapes(graph, DIMC_FORMAT_JSON, NULL), "inner"));
    ck_refused(dimc_apply(graph, "keep", &x, 1, (dimc_attr[]){dimc_attr_string("needs", "an output")}, 1),
               "cannot add an output");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_loop_test(tests, failed_call_leaves_no_constraint, 0, LENGTH(failures));
    tcase_add_test(tests, failed_call_leaves_no_symbol);
    tcase_add_test(tests, prover_gets_back_what_it_had_replaced);
    tcase_add_test(tests, failed_op_updates_no_input);
    tcase_add_test(tests, rule_goes_on_after_a_failure_of_its_own);
    tcase_add_test(tests, failed_allocation_leaves_no_constraint);
    tcase_add_test(tests, failure_costs_the_same_after_many_constraints);
    tcase_add_loop_test(tests, prover_forgets_what_was_taken_back, 0, 100);
    tcase_add_loop_test(tests, new_graph_does_not_narrow_its_source, 0, LENGTH(narrowings));
    tcase_add_test(tests, source_does_not_narrow_a_new_graph);
    tcase_add_test(tests, failure_does_not_widen_a_new_graph);
    tcase_add_test(tests, gradient_takes_new_updates);
    tcase_add_test(tests, refuses_handles_of_another_context);
    tcase_add_test(tests, fresh_symbol_goes_to_the_graph_that_is_named);
    tcase_add_test(tests, graph_keeps_no_value_of_a_decomposition);
}
