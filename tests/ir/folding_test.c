/* What is worth folding under given limits, and what it costs. */
#include "ir/folding.h"
#include "support/workbench.h"

static const FoldLimits limits = {.most_elements = 100000, .small_elements = 1000};

/* The operands are inputs, since the decision reads only their types. A cost of 0 is a refusal. */
static const struct {
    const char *inputs, *op;
    int64_t stored, cost;
} cases[] = {
    {"%a: f32[300, 100], %b: f32[]", "mul(%a, %b)", 30001, 30001 + 30000},
    {"%a: f32[300, 1], %b: f32[100]", "add(%a, %b)", 400, 0},
    {"%a: f32[10, 1], %b: f32[100]", "add(%a, %b)", 110, 110 + 1000},
    {"%a: f32[300, 100]", "transpose(%a) {perm = [1, 0]}", 30000, 0},
    {"%a: f32[2, 30], %b: f32[30, 4]", "matmul(%a, %b)", 180, 180 + 8 + 8 * 30},
    {"%a: f32[1, 1, 50]", "window_sum(%a) {window = [11]}", 50, 50 + 40 + 40 * 11},
    {"%a: f32[100001]", "sum(%a)", 100001, 0},
    {"%a: f32[N]", "sum(%a)", 1, 0},
};

static const Node *node_of(const char *inputs, const char *op)
{
    const char *text = arena_format(bench.arena, "func @main(%s) { %%y = %s return %%y }", inputs, op);
    return bench_parse(text)->outputs.items[0].value->node;
}

BENCH_TEST(pays_exactly_or_not_at_all)
{
    const Node *node = node_of(cases[index].inputs, cases[index].op);
    int64_t cost = cases[index].cost, budget = cost ? cost - 1 : INT32_MAX, before = budget;
    Tensor result;
    ck_assert(!fold_pay(node, cases[index].stored, &limits, &budget, &result));
    ck_assert_int_eq(budget, before);
    budget = cost;
    ck_assert_int_eq(fold_pay(node, cases[index].stored, &limits, &budget, &result), cost > 0);
    ck_assert_int_eq(budget, 0);
}

BENCH_TEST(picks_from_a_large_tensor_only_if_allowed)
{
    const Node *node = node_of("%a: f32[200000], %i: i64[3]", "gather(%a, %i)");
    FoldLimits picking = limits;
    picking.picks_from_any_size = true;
    Tensor result;
    ck_assert(!fold_pay(node, 200003, &limits, NULL, &result));
    ck_assert(fold_pay(node, 200003, &picking, NULL, &result));
    ck_assert_int_eq(tensor_count(&result), 3);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, pays_exactly_or_not_at_all, 0, COUNT(cases));
    tcase_add_test(tests, picks_from_a_large_tensor_only_if_allowed);
}
