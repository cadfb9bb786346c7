/* The builder: values that it follows, ranges of indices, and its state after an error. */
#include "ir/build/rewrite.h"
#include "ir/build/shorthands.h"
#include "ir/verify.h"
#include "passes/passes.h"
#include "support/workbench.h"
#include "symshape/expr/evaluator.h"

#include <math.h>
#include <stdlib.h>

static Graph *graph;
static Dim n;

/* A graph with one input, f32[N]. */
static Value begin(void)
{
    graph = graph_keep(graph_begin(bench.context, "main", NULL));
    n = dim_symbol(graph->pool, "N");
    return graph_add_input(graph, "x", type_with(F32, DIMS(n)));
}

static int64_t slot_at(Evaluator *evaluator, int slot, int64_t size)
{
    int symbol = evaluator_add_dim(evaluator, n);
    int64_t *slots = NEW_ARRAY(bench.arena, int64_t, evaluator_slot_count(evaluator));
    slots[symbol] = size;
    ck_assert(evaluator_run(evaluator, 0, evaluator_position(evaluator), slots));
    return slots[slot];
}

static int64_t value_at(Value value, int64_t size)
{
    Dims elements;
    ck_assert(known_dims(value, &elements));
    Evaluator *evaluator = evaluator_new(bench.arena);
    return slot_at(evaluator, evaluator_add_dim(evaluator, elements.items[0]), size);
}

static bool accepts(int64_t size)
{
    Pred all = pred_bool(graph->pool, true);
    for (int i = 0; i < facts_count(graph->facts); i++)
        all = pred_and(all, facts_get(graph->facts, i)->pred);
    Evaluator *evaluator = evaluator_new(bench.arena);
    return slot_at(evaluator, evaluator_add_pred(evaluator, all), size);
}

BENCH_TEST(integer_arithmetic_follows_c)
{
    begin();
    Value a = DimScalar(graph, dim_add_int(n, -7)), three = Like(a, 3), minus_two = Like(a, -2);
    for (int64_t size = 0; size < 16; size++) {
        int64_t number = size - 7;
        ck_assert_int_eq(value_at(Div(a, three), size), number / 3);
        ck_assert_int_eq(value_at(Div(a, minus_two), size), number / -2);
        ck_assert_int_eq(value_at(Rem(a, three), size), number % 3);
        ck_assert_int_eq(value_at(Where(Equal(a, three), a, Abs(Mul(a, three))), size),
                         number == 3 ? 3 : llabs(3 * number));
        ck_assert_int_eq(value_at(Or(Less(a, minus_two), LessEqual(three, a)), size),
                         number < -2 || number >= 3);
    }
    ck_assert(accepts(0));
}

BENCH_TEST(a_value_that_may_wrap_is_unknown)
{
    begin();
    Dims elements;
    ck_assert(!known_dims(Cast(DimScalar(graph, n), U8), &elements));
    ck_assert(known_dims(Cast(DimScalar(graph, dim_min(n, dim_like(n, 255))), U8), &elements));
}

BENCH_TEST(a_hash_of_sizes_or_positions_is_left_to_the_run)
{
    Value x = begin(), positions = Cast(Iota(graph, n), I32);
    Value hashed = Mul(positions, Like(positions, 73856093)); /* negative at position 30 */
    ck_assert_ptr_null(Less(hashed, Like(hashed, 0))->known.bytes);
    ck_assert(Less(positions, Like(positions, 0))->known.filled);
    Dims elements;
    Value sizes = DimVector(graph, DIMS(n, dim_const(graph, INT64_MAX)));
    ck_assert(!known_dims(Add(sizes, sizes), &elements));
    Value large = Like(x, 1e9); /* in f32, 1 + 1e9 - 1e9 is 0 */
    ck_assert(!known_dims(Cast(Sub(Add(DimLike(x, n), large), large), I64), &elements));
}

/* Each is followed exactly as f32 rounds it, or not at all. With a bound on the size, more are. */
BENCH_TEST(sizes_through_floats_round_as_f32)
{
    Value x = begin(), size = DimLike(x, n);
    int64_t largest = index ? 3000 : 4000000;
    require(x->graph, pred_le(n, dim_const(x->graph, largest)), "it is tried up to here");
    int followed = 0;
    for (int hundredths = 1; hundredths < 200; hundredths += index ? 7 : 23) {
        float factor = (float)hundredths / 100;
        Value product = Mul(size, Like(size, factor)), down = Cast(product, I64),
              near = Cast(Round(product), I64);
        Value up = Cast(Ceil(Div(Sub(size, Like(size, 0.1)), Like(size, factor))), I64);
        for (int64_t at = largest; at >= 0; at -= largest / 300 + 1) {
            if (down->known.elements)
                ck_assert_int_eq(value_at(down, at), (int64_t)((float)at * factor));
            if (near->known.elements)
                ck_assert_int_eq(value_at(near, at), (int64_t)nearbyintf((float)at * factor));
            if (up->known.elements)
                ck_assert_int_eq(value_at(up, at), (int64_t)ceilf(((float)at - 0.1F) / factor));
        }
        followed += down->known.elements != NULL;
    }
    ck_assert_int_gt(followed, index ? 15 : 0);
}

BENCH_TEST(a_float_that_departs_only_on_a_long_axis_is_not_followed)
{
    Value x = begin(), size = DimLike(x, n);
    ck_assert_int_ne((int64_t)(2200007.0F * 1.7F), 17 * 2200007 / 10);
    ck_assert_ptr_null(Cast(Mul(size, Like(x, 1.7)), I64)->known.elements);
    Value windows = Cast(Floor(Div(Add(size, Like(x, 0.1)), Like(x, 7))), I64);
    ck_assert_int_eq(value_at(windows, 699), 99);
    ck_assert_int_eq(value_at(windows, 700), 100);
}

BENCH_TEST(one_unknown_is_one_symbol)
{
    Value x = begin(), first = Cast(Sum(x, ints_range(x->graph, 0, rank_of(x)), false), I64);
    Value again = Cast(Sum(x, ints_range(x->graph, 0, rank_of(x)), false), I64);
    Dim more = SizeFrom(Add(first, Like(first, 1)));
    Value both = Concat(VALUES(InsertAxis(Like(first, 5), 0), InsertAxis(Mul(again, Like(again, 2)), 0)), 0);
    ck_assert_ptr_eq(SizeFrom(Gather(both, Like(first, 1), 0)), dim_add_int(dim_mul_int(more, 2), -2));
    ck_assert(facts_prove(x->graph->facts, pred_at_least(more, 1)));
    ck_assert_ptr_eq(NonZero(Neg(x)), NonZero(Neg(x)));
    ck_assert_ptr_ne(NonZero(Neg(x)), NonZero(Abs(x)));
}

BENCH_TEST(known_elements_move_beside_unknown_ones)
{
    begin();
    Value data = graph_add_input(graph, "data", type_with(I64, DIMS(dim_const(graph, 1))));
    Value joined = Flip(Concat(VALUES(data, DimVector(graph, DIMS(n, dim_mul_int(n, 2)))), 0), 0);
    ck_assert_ptr_eq(joined->known.elements[0], dim_mul_int(n, 2));
    ck_assert_ptr_null(joined->known.elements[2]);
    ck_assert_ptr_eq(SizeFrom(Gather(joined, Number(graph, I64, 1), 0)), n);
    ck_assert_ptr_nonnull(graph_definer(graph, SizeFrom(Gather(joined, Number(graph, I64, 2), 0))));
}

static Value table(int64_t rows)
{
    return Full(graph, F32, DIMS(dim_const(graph, rows)), 0);
}

BENCH_TEST(a_look_up_states_its_range)
{
    begin();
    Value i = Iota(graph, n);
    Gather(table(20), Add(Mul(i, Like(i, 3)), Like(i, 2)), 0);
    for (int64_t size = 0; size < 12; size++)
        ck_assert_int_eq(accepts(size), 3 * (size - 1) + 2 < 20);
}

BENCH_TEST(opposite_directions_cancel_in_a_range)
{
    begin();
    Value i = Iota(graph, n);
    Gather(table(5), Add(i, Flip(i, 0)), 0); /* every element is N - 1 */
    for (int64_t size = 0; size < 12; size++)
        ck_assert_int_eq(accepts(size), size <= 5);
}

BENCH_TEST(differences_of_positions_wrap_at_the_low_end)
{
    begin();
    Value i = Iota(graph, n);
    Gather(table(6), Sub(InsertAxis(i, 0), InsertAxis(Mul(i, Like(i, 2)), 1)), 0);
    for (int64_t size = 0; size < 12; size++)
        ck_assert_int_eq(accepts(size), -2 * (size - 1) >= -6);
}

BENCH_TEST(a_sliding_window_keeps_a_short_size)
{
    Value x = begin(), cache = x;
    for (int i = 0; i < 200; i++)
        cache = Slice(Concat(VALUES(cache, x), 0), 0, dim_const(graph, -512), dim_const(graph, INT64_MAX), 1);
    ck_assert_ptr_eq(dim_of(cache, 0), dim_min(dim_mul_int(n, 201), dim_const(graph, 512)));
}

BENCH_TEST(thousands_of_sizes_can_be_joined)
{
    Value parts[4000] = {begin()};
    for (int i = 1; i < COUNT(parts); i++) {
        Dim size = facts_declare_fresh(graph->facts, false);
        parts[i] = graph_add_input(graph, dim_symbol_name(size), type_with(F32, DIMS(size)));
    }
    ck_assert(dim_fits_at(dim_of(Concat((Values){parts, COUNT(parts)}, 0), 0), 3, 12000, 12000));
}

BENCH_TEST(the_builder_works_on_after_an_error_in_a_rule)
{
    Value x = begin();
    EXPECT_FAILURE(Op("softmax", VALUES(x), ATTRS(A_INT("axis", 3))), "axis 3");
    Value y = Op("softmax", VALUES(x), ATTRS(A_INT("axis", 0)));
    ck_assert_str_eq(y->node->op->name, "softmax");
    graph_add_output(graph, "y", y);
    graph_verify(graph);
}

BENCH_TEST(a_size_keeps_the_op_that_defines_it)
{
    Dim count = dim_of(NonZero(begin()), 1);
    graph_add_output(graph, "y", Iota(graph, count));
    Nodes order = graph_order(graph, bench.arena);
    ck_assert_int_eq(order.count, 3);
    ck_assert_ptr_eq(order.items[1], graph_definer(graph, count));
}

static Values drop_nonzero(void *user, Graph *rewritten, const Node *old, const Value *operands)
{
    (void)user;
    if (old->op->primitive != PRIM_NONZERO)
        return node_copy(rewritten, old, operands);
    return (Values){Full(rewritten, I64, shape_of(old->results[0]), 0)->node->results, 1};
}

BENCH_TEST(the_verifier_finds_a_size_without_a_definer)
{
    Value positions = NonZero(begin());
    graph_add_output(graph, "y", positions);
    EXPECT_FAILURE(graph_verify(graph_rewrite(graph, &(Rewrite){.node = drop_nonzero})),
                   "nothing gives the symbol");
}

BENCH_TEST(a_deep_graph_needs_no_deep_stack)
{
    enum { DEPTH = 200000 };
    Value x = begin();
    for (int i = 0; i < DEPTH; i++)
        x = Neg(x);
    graph_add_output(graph, "y", x);
    ck_assert_int_eq(graph_order(graph_keep(graph_rewrite(graph, &(Rewrite){0})), bench.arena).count,
                     DEPTH + 1);
}

BENCH_TEST(built_in_passes_do_not_copy_the_facts)
{
    Graph *source = bench_parse("func @main(%x: f32[N, C, H], %scale: f32[K]) {"
                                " %y = group_norm(%x, %scale) {groups = 4} %z = nonzero(%y) return %z }");
    Graph *compiled = run_passes(source, &(Pipeline){0});
    ck_assert_int_gt(facts_count(source->facts), 2);
    ck_assert_ptr_eq(compiled->facts, source->facts);
    graph_free(compiled);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_test(tests, integer_arithmetic_follows_c);
    tcase_add_test(tests, a_value_that_may_wrap_is_unknown);
    tcase_add_test(tests, a_hash_of_sizes_or_positions_is_left_to_the_run);
    tcase_add_loop_test(tests, sizes_through_floats_round_as_f32, 0, 2);
    tcase_add_test(tests, a_float_that_departs_only_on_a_long_axis_is_not_followed);
    tcase_add_test(tests, one_unknown_is_one_symbol);
    tcase_add_test(tests, known_elements_move_beside_unknown_ones);
    tcase_add_test(tests, a_look_up_states_its_range);
    tcase_add_test(tests, opposite_directions_cancel_in_a_range);
    tcase_add_test(tests, differences_of_positions_wrap_at_the_low_end);
    tcase_add_test(tests, a_sliding_window_keeps_a_short_size);
    tcase_add_test(tests, thousands_of_sizes_can_be_joined);
    tcase_add_test(tests, the_builder_works_on_after_an_error_in_a_rule);
    tcase_add_test(tests, a_size_keeps_the_op_that_defines_it);
    tcase_add_test(tests, the_verifier_finds_a_size_without_a_definer);
    tcase_add_test(tests, a_deep_graph_needs_no_deep_stack);
    tcase_add_test(tests, built_in_passes_do_not_copy_the_facts);
}
