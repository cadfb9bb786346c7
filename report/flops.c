#include "report/flops.h"

#include "ir/build/builder.h"
#include "report/bodies.h"
#include "symshape/solved/series.h"

#include <string.h>

enum { HEAVIEST_SHOWN = 5 };

/* Each weight is applied at each output position. Along an axis whose input is dilated, as in a transposed
 * convolution, most of those meet a zero, and it is applied to each input position instead. */
static Dim conv_flops(const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    Ints dilations = attr_ints(node, "input_dilations"), strides = attr_ints(node, "strides");
    Dim products = dim_mul(dim_of(x, 0), element_count(node->operands[1]));
    for (int i = 0; i < dilations.count; i++)
        products = dim_mul(products, dim_of(dilations.items[i] > strides.items[i] ? x : y, 2 + i));
    return dim_mul_int(products, 2);
}

/* One for each arithmetic operation or comparison; moving and converting elements is free. */
static Dim primitive_flops(const Node *node)
{
    Graph *graph = node->graph;
    Primitive primitive = node->op->primitive;
    Dim results = element_count(node->results[0]);
    if (primitive == PRIM_CAST || primitive == PRIM_BITCAST)
        return dim_const(graph, 0);
    if (primitive_is_pointwise(primitive))
        return results;
    if (primitive_is_reduction(primitive) || (primitive >= PRIM_ARGMAX && primitive <= PRIM_CUMPROD))
        return element_count(node->operands[0]);
    switch (primitive) {
    case PRIM_MATMUL: return dim_mul_int(dim_mul(results, dim_of(node->operands[0], -1)), 2);
    case PRIM_CONV: return conv_flops(node);
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM:
        return dim_mul(results, dim_product(graph->pool, dims_from_ints(graph, attr_ints(node, "window"))));
    case PRIM_SCATTER_ND:
        if (strcmp(attr_string(node, "reduction"), "none") != 0)
            return element_count(node->operands[2]);
        return dim_const(graph, 0);
    default: return dim_const(graph, 0);
    }
}

/* The FLOPs of one function, in its own symbols. */
typedef struct Tally {
    Dim total;
    VEC(OpCost *) ops;
    Map by_name;
} Tally;

/* The primitives of one source op share its site, and so one entry. */
static void add_to_op(Arena *arena, Tally *tally, Site site, Dim flops)
{
    const char *key =
        site.value && site.line ? arena_format(arena, "%d:%s", site.line, site.value) : site.value;
    OpCost *entry = key ? map_get_string(&tally->by_name, key) : NULL;
    if (entry) {
        entry->flops = dim_add(entry->flops, flops);
        return;
    }
    entry = COPY_ARRAY(arena, OpCost, (&(OpCost){site, flops, 1}), 1);
    if (key)
        map_put_string(arena, &tally->by_name, key, entry);
    PUSH(arena, &tally->ops, entry);
}

static Tally tally_of(Estimate *estimate, const Graph *graph);

/* Adds the ops of a function as they count where `taken` holds, and returns their sum where it does. */
static Dim add_function(Estimate *estimate, Tally *tally, const Node *node, const Graph *function, Pred taken)
{
    Facts *facts = node->graph->facts;
    Tally inner = tally_of(estimate, function);
    Instance sizes = sizes_inside(estimate->scratch, node, function);
    Dim zero = dim_const(function, 0), sum = zero;
    for (int i = 0; i < inner.ops.count; i++) {
        Dim flops = instance_dim(&sizes, inner.ops.items[i]->flops);
        if (flops && node->op->primitive == PRIM_LOOP)
            flops = facts_sum_over(facts, flops, trip_placeholder(function->pool), loop_trips(node));
        estimate->cost.omits_flops |= !flops;
        if (!flops || dim_is(flops, 0))
            continue;
        flops = facts_simplify(facts, flops);
        sum = add_term(estimate, sum, flops);
        add_to_op(estimate->scratch, tally, inner.ops.items[i]->site,
                  taken ? dim_select(taken, flops, zero) : flops);
    }
    /* The total is less than the sum of the ops if it leaves out the cheaper side of a branch. */
    Dim total = instance_dim(&sizes, inner.total);
    if (total && node->op->primitive == PRIM_LOOP)
        total = facts_sum_over(facts, total, trip_placeholder(function->pool), loop_trips(node));
    return total ? facts_simplify(facts, total) : sum;
}

static Dim add_control(Estimate *estimate, Tally *tally, const Node *node)
{
    if (node->op->primitive == PRIM_LOOP)
        return add_function(estimate, tally, node, loop_parts(node).body, NULL);
    Pred condition = condition_pred(node->operands[0]);
    Dim then = add_function(estimate, tally, node, if_branch(node, true), condition);
    Dim otherwise =
        add_function(estimate, tally, node, if_branch(node, false), condition ? pred_not(condition) : NULL);
    estimate->cost.takes_costlier |= !condition && then != otherwise;
    return facts_simplify(node->graph->facts,
                          condition ? dim_select(condition, then, otherwise) : dim_max(then, otherwise));
}

static Tally tally_of(Estimate *estimate, const Graph *graph)
{
    Nodes order = graph_order(graph, estimate->scratch);
    const bool *is_fixed = find_fixed_values(estimate->scratch, graph, order);
    Tally tally = {.total = dim_const(graph, 0)};
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        if (primitive_is_control(node->op->primitive)) {
            tally.total = add_term(estimate, tally.total, add_control(estimate, &tally, node));
            continue;
        }
        Dim flops =
            is_fixed[node->results[0]->id] ? NULL : facts_simplify(graph->facts, primitive_flops(node));
        if (!flops || dim_is(flops, 0))
            continue;
        tally.total = add_term(estimate, tally.total, flops);
        add_to_op(estimate->scratch, &tally, node->site, flops);
    }
    return tally;
}

/* The first op of each name and cost stands for all such. */
static Tally merge_alike(Arena *arena, const Tally *tally)
{
    Tally kinds = {.total = tally->total};
    for (int i = 0; i < tally->ops.count; i++) {
        const OpCost *op = tally->ops.items[i];
        const char *key =
            arena_format(arena, "%p %s", (const void *)op->flops, op->site.op ? op->site.op : "");
        OpCost *kind = map_get_string(&kinds.by_name, key);
        if (!kind) {
            kind = COPY_ARRAY(arena, OpCost, (&(OpCost){op->site, op->flops, 0}), 1);
            map_put_string(arena, &kinds.by_name, key, kind);
            PUSH(arena, &kinds.ops, kind);
        }
        kind->count++;
    }
    for (int i = 0; i < kinds.ops.count; i++)
        kinds.ops.items[i]->flops = dim_mul_int(kinds.ops.items[i]->flops, kinds.ops.items[i]->count);
    return kinds;
}

static const int *rank_ops(const Estimate *estimate, const Graph *graph, const Tally *tally)
{
    DimList formulas = {0};
    for (int i = 0; i < tally->ops.count; i++)
        PUSH(estimate->scratch, &formulas, tally->ops.items[i]->flops);
    return rank_formulas(estimate, graph->facts, formulas);
}

void count_flops(Estimate *estimate, const Graph *primitives)
{
    Cost *cost = &estimate->cost;
    Tally tally = tally_of(estimate, primitives), kinds = merge_alike(estimate->scratch, &tally);
    cost->flops = tally.total;
    const int *ranking = rank_ops(estimate, primitives, &tally);
    for (int rank = 0; rank < MIN(HEAVIEST_SHOWN, tally.ops.count); rank++)
        PUSH(estimate->arena, &cost->heaviest, *tally.ops.items[ranking[rank]]);
    ranking = rank_ops(estimate, primitives, &kinds);
    for (int rank = 0; rank < MIN(HEAVIEST_SHOWN, kinds.ops.count); rank++)
        PUSH(estimate->arena, &cost->heaviest_kinds, *kinds.ops.items[ranking[rank]]);
}
