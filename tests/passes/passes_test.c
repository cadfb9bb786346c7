/* Each rewrite leaves the expected ops, and changes neither the results nor the accepted sizes. */
#include "base/env.h"
#include "support/samples.h"
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

/* The ops other than inputs and constants, in order, each followed by a space. */
static const char *ops_after(const dimc_graph *graph, dimc_pass_options options)
{
    static char ops[512];
    options.size = sizeof options;
    size_t count = 0, used = 0;
    const dimc_node *nodes = dimc_graph_nodes(dimc_graph_new_compiled(graph, &options), &count);
    expect_no_error();
    ops[0] = 0;
    for (size_t i = 0; i < count && used < sizeof ops; i++) {
        dimc_node_kind kind = dimc_node_kind_of(nodes[i]);
        if (kind != DIMC_NODE_INPUT && kind != DIMC_NODE_CONSTANT)
            used += (size_t)snprintf(ops + used, sizeof ops - used, "%s ", dimc_node_op(nodes[i]));
    }
    return ops;
}

typedef struct Case {
    const char *parameters, *body, *ops;
} Case;

#define X "%x: f64[N, M]"
#define K(number) "%k = const() {value = " #number "} : f64[] "
#define HEADS "%q: f64[6, 2, M], %h: f64[2, 1, N, M]"
#define REPEATED "%e = expand(%h) {shape = [2, 3, N, M]} %r = reshape(%e) {shape = [6, N, M]} "

static const Case cases[] = {
    {X, "%r = reshape(%x) {shape = [M, N]} %y = reshape(%r) {shape = [N * M]}", "reshape "},
    {X, "%r = reshape(%x) {shape = [N, M // 2, 2]} %y = reshape(%r) {shape = [N, M]}", ""},
    {"%x: f64[N]", "%r = reshape(%x) {shape = [N // 2, 2]} %y = flatten(%r)", ""},
    {X, "%t = transpose(%x) {perm = [1, 0]} %y = transpose(%t) {perm = [1, 0]}", ""},
    {"%x: f64[N, M, 2]", "%t = transpose(%x) {perm = [1, 2, 0]} %y = transpose(%t) {perm = [0, 2, 1]}",
     "transpose "},
    {X, "%e = expand(%x) {shape = [1, N, M]} %y = expand(%e) {shape = [3, N, M]}", "expand "},
    {X, "%e = expand(%x) {shape = [2, M]} %y = exp(%e)", "expand exp "},
    {X ", %v: f64[M]", "%e = expand(%v) {shape = [N, M]} %f = exp(%e) %y = add(%f, %x)", "exp add "},
    {X, "%y = slice(%x) {axes = [0], starts = [0], ends = [9223372036854775807]}", ""},
    {X, "%y = slice(%x) {axes = [0], starts = [-1], ends = [-9223372036854775807], steps = [-1]}", "slice "},
    {X, K(0.0) "%y = pad(%x, %k) {low = [0, 0], high = [0, 0]}", ""},
    {X, K(0.0) "%y = pad(%x, %k) {low = [1, 0], high = [-1, 0]}", "pad "},
    {X ", %e: f64[0, 2]", "%y = concat(%x, %x, %e) {axis = 0}", "concat "},
    {X ", %e: f64[0, M]", "%y = concat(%e, %x) {axis = 0}", ""},
    {"%x: f16[N]", "%w = cast(%x) {to = f32} %y = cast(%w) {to = f16}", ""},
    {X, "%w = cast(%x) {to = f32} %y = cast(%w) {to = f64}", "cast cast "},
    {X, "%n = neg(%x) %y = neg(%n)", ""},
    {X, K(1.0) "%p = mul(%k, %x) %q = div(%p, %k) %y = pow(%q, %k)", ""},
    {X, K(1.0) "%y = div(%k, %x)", "div "},
    {X, K(2.0) "%y = pow(%x, %k)", "mul "},
    {X, K(0.0) "%d = sub(%x, %k) %s = add(%d, %k) %y = mul(%s, %k)", "add mul "},
    {X, "%k = const() {value = 1.0} : f64[2] %y = mul(%x, %k)", "mul "},
    {X, K(0.0) "%c = const() {value = false} : bool[] %y = where(%c, %x, %k)", ""},
    {X, "%a = exp(%x) %b = exp(%x) %y = sub(%a, %b)", "exp sub "},
    {X, "%a = sum(%x) {axes = [0]} %b = sum(%x) {axes = [1]} %y = add(%a, %b)", "sum sum add "},
    {X, K(3.0) "%j = const() {value = 3.0} : f64[] %a = mul(%x, %k) %b = mul(%x, %j) %y = add(%a, %b)",
     "mul add "},
    {X, "%a = nonzero(%x) %b = nonzero(%x) %y = concat(%a, %b) {axis = 1}", "nonzero concat "},
    {X, "%a = nonzero(%x) %b = nonzero(%x) : i64[?, K] %y = concat(%a, %b) {axis = 1}",
     "nonzero nonzero concat "},
    {X, "%unused = reshape(%x) {shape = [2, -1]} %y = exp(%x)", "exp "},
    {X, "%s = shape(%x) %p = mul(%s, %s) %y = concat(%s, %p) {axis = 0}", ""},
    {X, "%i = iota() {size = 600} %f = cast(%i) {to = f64} %r = sqrt(%f) %y = cumsum(%r) {axis = 0}", ""},
    /* Heads that share a matrix: each of two has three copies in a row. */
    {HEADS, REPEATED K(3.0) "%t = transpose(%r) {perm = [0, 2, 1]} %s = mul(%k, %t) %y = matmul(%q, %s)",
     "reshape reshape transpose mul matmul reshape "},
    {"%q: f64[6, 2, N], %h: f64[N, 2, 1, M]",
     "%e = expand(%h) {shape = [N, 2, 3, M]} %r = reshape(%e) {shape = [N, 6, M]} "
     "%t = transpose(%r) {perm = [1, 0, 2]} %y = matmul(%q, %t)",
     "reshape reshape transpose matmul reshape "},
    /* The copies take turns, or differ by the time that they are multiplied. */
    {"%q: f64[6, 2, N], %h: f64[1, 2, N, M]",
     "%e = expand(%h) {shape = [3, 2, N, M]} %r = reshape(%e) {shape = [6, N, M]} %y = matmul(%q, %r)",
     "expand reshape matmul "},
    {HEADS ", %b: f64[6, 1, 1]",
     REPEATED "%s = add(%r, %b) %t = transpose(%s) {perm = [0, 2, 1]} %y = matmul(%q, %t)",
     "expand reshape add transpose matmul "},
};

START_TEST(a_rewrite_keeps_results_and_sizes)
{
    static Samples inputs, before, after;
    dimc_graph *graph = sample_function(cases[_i].parameters, cases[_i].body);
    ck_assert_str_eq(ops_after(graph, (dimc_pass_options){0}), cases[_i].ops);
    const char *text = dimc_print_graph(dimc_graph_new_compiled(graph, NULL), false);
    dimc_program *plain = sample_program(graph, "decompose");
    dimc_program *compiled =
        sample_program(dimc_graph_new_from_memory(sample_context, text, strlen(text), NULL), "dce");
    uint64_t seed = 5;
    for (int i = 0; i < 16; i++) {
        sample_inputs(graph, i / 4, i % 4, &seed, &inputs);
        bool accepted = sample_run(graph, plain, &inputs, &before);
        ck_assert_int_eq(sample_run(graph, compiled, &inputs, &after), accepted);
        ck_assert_int_eq(after.items[0].count, before.items[0].count);
        for (int k = 0; k < after.items[0].count; k++)
            ck_assert_double_eq_tol(after.items[0].at[k], before.items[0].at[k], 1e-15);
    }
}
END_TEST

static const Case unfolded[] = {
    {"", "%y = iota() {size = 100000}", "iota "},
    {"", "%i = iota() {size = 9000} %c = reshape(%i) {shape = [9000, 1]} %y = mul(%i, %c)", "mul "},
    {"", "%i = iota() {size = 9000} %c = concat(%i, %i) {axis = 0} %y = reshape(%c) {shape = [2, 9000]}",
     "reshape "},
};

START_TEST(folding_is_bounded)
{
    dimc_graph *graph = sample_function(unfolded[_i].parameters, unfolded[_i].body);
    ck_assert_str_eq(ops_after(graph, (dimc_pass_options){0}), unfolded[_i].ops);
}
END_TEST

START_TEST(options_choose_the_composites_and_the_passes)
{
    dimc_graph *graph = sample_function(X, "%r = relu(%x) %y = silu(%r)");
    ck_assert_str_eq(ops_after(graph, (dimc_pass_options){.keep = "silu"}), "maximum silu ");
    ck_assert_str_eq(ops_after(graph, (dimc_pass_options){.only = "silu"}), "relu sigmoid mul ");
    ck_assert_str_eq(ops_after(graph, (dimc_pass_options){.passes = "cse,fold"}), "relu silu ");
    dimc_graph_new_compiled(graph, &(dimc_pass_options){sizeof(dimc_pass_options), .passes = "flod"});
    expect_error(DIMC_USAGE, "fold");
    dimc_graph_new_compiled(graph, &(dimc_pass_options){sizeof(dimc_pass_options), .keep = "sofmax"});
    expect_error(DIMC_USAGE, "softmax");
}
END_TEST

START_TEST(specialising_fixes_sizes_and_keeps_the_other_constraints)
{
    static Samples inputs, outputs;
    dimc_graph *graph =
        sample_function(X, "%r = reshape(%x) {shape = [N // 2, 2, M // 3, 3]} %y = shape(%r)");
    dimc_graph *fixed =
        dimc_graph_new_specialised(dimc_graph_new_compiled(graph, NULL), &(dimc_size){"N", 4}, 1);
    dimc_program *program = sample_program(fixed, NULL);
    uint64_t seed = 6;
    sample_inputs(graph, 4, 9, &seed, &inputs);
    ck_assert(sample_run(fixed, program, &inputs, &outputs));
    ck_assert_mem_eq(outputs.items[0].at, ((double[]){2, 2, 3, 3}), 4 * sizeof(double));
    sample_inputs(graph, 4, 8, &seed, &inputs);
    ck_assert(!sample_run(fixed, program, &inputs, &outputs));
    sample_inputs(graph, 2, 9, &seed, &inputs);
    ck_assert(!sample_run(fixed, program, &inputs, &outputs));

    dimc_graph_new_specialised(sample_function(X, "%y = group_norm(%x) {groups = 2}"), &(dimc_size){"M", 3},
                               1);
    expect_error(DIMC_INVALID, "M % 2 == 0");
}
END_TEST

START_TEST(the_hash_sees_structure_and_not_inner_names)
{
    static const char *const different[] = {
        K(2.0) "%d = sub(%x, %k) %y = sum(%d) {axes = [0]}",
        K(3.0) "%d = sub(%x, %k) %y = sum(%d) {axes = [0]}",
        K(2.0) "%d = sub(%k, %x) %y = sum(%d) {axes = [0]}",
        K(2.0) "%d = sub(%x, %k) %y = mean(%d) {axes = [0]}",
        K(2.0) "%d = sub(%x, %k) %y = sum(%d) {axes = [1]}",
        K(2.0) "%d = sub(%x, %k) %y = sum(%d) {axes = [0]} require(N >= 1)",
        K(2.0) "%d = sub(%x, %k) %y = sum(%d) {axes = [0]} update %x = %d",
        K(2.0) "%d = sub(%x, %k) %z = sum(%d) {axes = [0]} return %z",
    };
    uint64_t hash =
        dimc_graph_hash(sample_function(X, K(2.0) "\n%other = sub(%x, %k) %y = sum(%other) {axes = [0]}"));
    for (int i = 0; i < COUNT(different); i++)
        ck_assert_int_eq(dimc_graph_hash(sample_function(X, different[i])) == hash, i == 0);
    expect_no_error();
}
END_TEST

void add_tests(TCase *tests)
{
    give_each_test_a_context(tests);
    tcase_add_loop_test(tests, a_rewrite_keeps_results_and_sizes, 0, COUNT(cases));
    tcase_add_loop_test(tests, folding_is_bounded, 0, COUNT(unfolded));
    tcase_add_test(tests, options_choose_the_composites_and_the_passes);
    tcase_add_test(tests, specialising_fixes_sizes_and_keeps_the_other_constraints);
    tcase_add_test(tests, the_hash_sees_structure_and_not_inner_names);
}
