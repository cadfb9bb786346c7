/* The cost formulas against counts that are taken while the model runs, one reference kernel at a time. */
#include "ir/walk.h"
#include "passes/decompose.h"
#include "passes/passes.h"
#include "report/cost.h"
#include "runtime/reference/reference.h"
#include "support/workbench.h"

#include <string.h>

static const struct {
    const char *text;
    int64_t parameters;
    bool all_primitives; /* else a run holds temporaries that the formula leaves to fusion */
} models[] = {
    {"func @f(%x: f32[N, 4, H, 9]) {"
     "  %w = const() {value = 0.5} : f32[6, 2, 3, 2]"
     "  %c = conv(%x, %w) {groups = 2, strides = [2, 1]}"
     "  %p = window_sum(%c) {window = [1, 3], strides = [1, 2]}"
     "  %e = exp(%p)  %y = sum(%e) {axes = [2, 3]}  return %y }",
     72, true},
    {"func @f(%x: f32[N, 2, H]) {"
     "  %w = const() {value = 0.5} : f32[2, 5, 4]  %y = conv_transpose(%x, %w) {strides = [3]}  return %y }",
     40, false},
    {"func @f(%q: f32[N, H, 8], %k: f32[N, 8, H]) {"
     "  %s = matmul(%q, %k)  %t = tanh(%s)  %u = matmul(%t, %q)  %y = add(%u, %q)  return %y }",
     0, true},
    {"func @f(%a: f32[N], %b: f32[H]) {"
     "  %wide = expand(%a) {shape = [5, N]}  %i = sum(%wide)  %tall = expand(%i) {shape = [3, H]}"
     "  %y = mul(%tall, %b)  return %y }",
     0, true},
    {"func @f(%x: f32[N, H, 4]) {"
     "  %g = const() {value = [1, 2, 3, 4]} : f32[4]"
     "  %n = layer_norm(%x, %g) {begin_norm_axis = 2}  %y = softmax(%n) {axis = -1}  return %y }",
     4, false},
};

typedef struct Counts {
    int64_t flops, live_bytes, peak_bytes;
} Counts;

static Tensor ones(Value value)
{
    Tensor tensor;
    ck_assert(type_is_static(value->type, &tensor));
    tensor.data = arena_alloc(bench.arena, (size_t)tensor_count(&tensor), dtype_size(tensor.dtype));
    for (int64_t i = 0; i < tensor_count(&tensor); i++)
        scalar_store(tensor.dtype, tensor.data, i, scalar_cast((Scalar){.i = 1}, I64, tensor.dtype));
    return tensor;
}

/* Run on ones, a kernel that adds up terms says in its results how many it added. */
static int64_t run_and_count(const Node *node)
{
    Tensor operands[3], result = ones(node->results[0]);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = ones(node->operands[i]);
    ck_assert(reference_evaluate(node, operands, &result));
    int64_t terms = 0;
    for (int64_t i = 0; i < tensor_count(&result); i++)
        terms += scalar_cast(scalar_load(result.dtype, result.data, i), result.dtype, I64).i;
    switch (node->op->primitive) {
    case PRIM_MATMUL:
    case PRIM_CONV: return 2 * terms;
    case PRIM_SUM:
    case PRIM_WINDOW_SUM: return terms;
    case PRIM_MEAN:
    case PRIM_REDUCE_MAX: return tensor_count(&operands[0]);
    default: return primitive_is_pointwise(node->op->primitive) ? tensor_count(&result) : 0;
    }
}

static int64_t held_bytes(Value value)
{
    Tensor tensor = ones(value);
    return value->node->op->primitive == PRIM_CONST
               ? 0
               : tensor_count(&tensor) * (int64_t)dtype_size(tensor.dtype);
}

static Counts run(const Graph *graph)
{
    Nodes order = graph_order(graph, bench.arena);
    int *readers = NEW_ARRAY(bench.arena, int, graph->value_count);
    for (int at = 0; at < order.count; at++)
        for (int i = 0; i < order.items[at]->operand_count; i++)
            readers[order.items[at]->operands[i]->id]++;
    Counts counts = {0};
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        counts.live_bytes += held_bytes(node->results[0]);
        counts.peak_bytes = MAX(counts.peak_bytes, counts.live_bytes);
        counts.flops += node->operand_count ? run_and_count(node) : 0;
        for (int i = 0; i < node->operand_count; i++)
            if (--readers[node->operands[i]->id] == 0)
                counts.live_bytes -= held_bytes(node->operands[i]);
    }
    return counts;
}

static Dim at_sizes(void *options, Dim symbol)
{
    return fixed_size_of(load_fixed_sizes(options), symbol);
}

static int64_t evaluate(Dim formula, LoadOptions *options)
{
    int64_t value = 0;
    ck_assert(dim_as_int(dim_substitute(formula, at_sizes, options), &value));
    return value;
}

static int64_t largest(Dims formulas, LoadOptions *options)
{
    int64_t value = 0;
    for (int i = 0; i < formulas.count; i++)
        value = MAX(value, evaluate(formulas.items[i], options));
    return value;
}

BENCH_TEST(formulas_match_a_run)
{
    Cost cost = estimate_cost(bench.arena, bench_parse(models[index].text), (SymbolSizes){0}, decompose_all);
    ck_assert_msg(!cost.problem, "%s", cost.problem);
    ck_assert_int_eq(cost.parameters, models[index].parameters);
    ck_assert(!cost.is_lower_bound);
    for (int n = 1; n < 30; n = 3 * n + 1)
        for (int h = 3; h < 30; h = 2 * h - 1) {
            LoadOptions options = {.sizes = (NamedSize[]){{"N", n, NULL}, {"H", h, NULL}}, .size_count = 2};
            Counts counts = run(run_passes(bench_load(bench_path("model.ir"), &options),
                                           &(Pipeline){.passes = NAMES("decompose")}));
            ck_assert_int_eq(evaluate(cost.flops, &options), counts.flops);
            if (models[index].all_primitives)
                ck_assert_int_eq(largest(cost.peaks, &options), counts.peak_bytes);
        }
}

static const struct {
    const char *functions, *trip_cost; /* the second is the FLOPs of trip i, for i < N */
} loops[] = {
    {"%y = exp(%x) return %y }", "H"},
    {"%p = slice(%x) {axes = [0], starts = [0], ends = [i]} %e = exp(%p) %y = sum(%e) return %y }",
     "2*min(i, H)"},
    {"%m = expand(%x) {shape = [i, H]} %t = transpose(%m) {perm = [1, 0]} %p = matmul(%m, %t) %y = sum(%p) "
     "return %y }",
     "2*i*i*H + i*i"},
    {"%k = const() {value = i} : i64[] %h = const() {value = H} : i64[] %c = less(%k, %h)"
     "  %y = if(%c, %x) {then = @once, else = @twice} return %y }"
     "func @once(%x: f32[H]) { %y = exp(%x) return %y } func @twice(%x: f32[H]) { %e = exp(%x) %y = neg(%e) "
     "return %y }",
     "H if i < H else 2*H"},
    {"%y = loop(%x) {body = @inner, trips = i, carried = 1} return %y }"
     "func @inner(%trip: bool[j, 0], %x: f32[H]) { %m = expand(%x) {shape = [j, H]} %y = sum(%m) {axes = "
     "[0]} return %y }",
     "H*(i*(i - 1) // 2)"},
};

BENCH_TEST(a_loop_costs_the_sum_of_its_trips)
{
    const Graph *graph = bench_parse(arena_format(
        bench.arena,
        "func @main(%%x: f32[H], %%n: f32[N]) { %%y = loop(%%x) {body = @step, trips = N} return %%y }"
        "func @step(%%trip: bool[i, 0], %%x: f32[H]) { %s",
        loops[index].functions));
    Cost cost = estimate_cost(bench.arena, graph, (SymbolSizes){0}, decompose_all);
    ck_assert(!cost.problem && !cost.omits_flops && !cost.takes_costlier);
    Dim trip_cost = text_parse_dim(bench.context, (Snippet){.label = "test", .text = loops[index].trip_cost});
    for (int h = 0; h < 6; h++)
        for (int64_t n = 0, sum = 0; n < 9; n++) {
            LoadOptions options = {.sizes = (NamedSize[]){{"N", n, NULL}, {"H", h, NULL}, {"i", n, NULL}},
                                   .size_count = 3};
            ck_assert_int_eq(evaluate(cost.flops, &options), sum);
            sum += evaluate(trip_cost, &options);
        }
}

BENCH_TEST(random_numbers_of_a_fixed_shape_are_no_constant)
{
    const Graph *graph =
        bench_parse("func @f() { %r = random_normal() {shape = [1000]} %y = exp(%r) return %y }");
    Cost cost = estimate_cost(bench.arena, graph, (SymbolSizes){0}, decompose_all);
    LoadOptions options = {0};
    ck_assert_int_eq(largest(cost.peaks, &options), 2 * 1000 * 4);
    ck_assert_int_gt(evaluate(cost.flops, &options), 1000);
}

BENCH_TEST(too_many_terms_are_a_problem_and_no_failure)
{
    Graph *graph = graph_begin(bench.context, "main", NULL);
    for (int i = 0; i <= MAX_COST_TERMS; i++) {
        Dim size = facts_declare_fresh(graph->facts, false);
        graph_add_input(graph, dim_symbol_name(size), (Type){F32, 1, &size});
    }
    Cost cost = estimate_cost(bench.arena, graph, (SymbolSizes){0}, decompose_all);
    ck_assert(cost.problem && strstr(cost.problem, "limit") && !cost.flops);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, a_loop_costs_the_sum_of_its_trips, 0, COUNT(loops));
    tcase_add_test(tests, too_many_terms_are_a_problem_and_no_failure);
    tcase_add_test(tests, random_numbers_of_a_fixed_shape_are_no_constant);
    tcase_add_loop_test(tests, formulas_match_a_run, 0, COUNT(models));
}
