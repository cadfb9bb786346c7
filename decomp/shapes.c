/* Ops that give the same elements another shape, and the shape itself. */
#include "decomp/reading.h"

#include <string.h>

/* Whether the author wrote `dim == 1`. The prover is asked first only to spare most dims the search. */
static bool is_declared_one(Graph *graph, Dim dim)
{
    Pred is_one = pred_is(dim, 1);
    int count = facts_prove(graph->facts, is_one) ? facts_count(graph->facts) : 0;
    for (int i = 0; i < count; i++)
        if (facts_get(graph->facts, i)->kind == FACT_DECLARED && facts_get(graph->facts, i)->pred == is_one)
            return true;
    return false;
}

/* Only a dim's form and its declaration decide whether its axis goes, never the prover, so that ranks are
 * predictable. */
static bool is_squeezed(Graph *graph, Dim dim, bool listed, bool any_listed)
{
    if (any_listed && !listed)
        return false;
    if (dim_is_constant(dim))
        return dim_is(dim, 1);
    if (!listed && is_declared_one(graph, dim))
        return true;
    if (listed)
        require(graph, pred_is(dim, 1), "squeeze drops this axis, so its size must be 1");
    else
        assume(graph, pred_not(pred_is(dim, 1)), "squeeze without axes would drop this axis at size 1");
    return listed;
}

static Value squeeze(Node *node)
{
    Value x = node->operands[0];
    Ints axes = attr_ints(node, "axes");
    bool listed[MAX_RANK] = {false};
    for (int i = 0; i < axes.count && rank_of(x) > 0; i++)
        listed[normal_axis(node->graph, axes.items[i], rank_of(x))] = true;

    Dim kept[MAX_RANK];
    int64_t dropped[MAX_RANK];
    int kept_count = 0, dropped_count = 0;
    for (int axis = 0; axis < rank_of(x); axis++) {
        if (is_squeezed(node->graph, dim_of(x, axis), listed[axis], axes.count > 0))
            dropped[dropped_count++] = axis;
        else
            kept[kept_count++] = dim_of(x, axis);
    }
    /* An empty list would read back as "every axis of size 1". */
    if (dropped_count > 0)
        node_set_attr(node, (Attr)A_INTS("axes", ((Ints){dropped, dropped_count})));
    return Reshape(x, (Dims){kept, kept_count});
}

static Value unsqueeze(Node *node)
{
    Value x = node->operands[0];
    Ints axes = attr_ints(node, "axes");
    int rank = rank_of(x);
    if (axes.count > MAX_RANK - rank)
        fail(node->graph->env, "unsqueeze adds %d axes to %d, and the limit on a rank is %d", axes.count,
             rank, MAX_RANK);
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = dim_of(x, axis);
    for (int i = 0; i < axes.count; i++, rank++) {
        int axis = normal_axis(node->graph, axes.items[i], rank + 1);
        memmove((void *)(dims + axis + 1), (const void *)(dims + axis), (size_t)(rank - axis) * sizeof(Dim));
        dims[axis] = dim_const(node->graph, 1);
    }
    return Reshape(x, (Dims){dims, rank});
}

static Value flatten(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    if (rank_of(x) == 0)
        x = InsertAxis(x, 0);
    int start = normal_axis(graph, attr_int(node, "start_axis"), rank_of(x));
    int stop = normal_axis(graph, attr_int(node, "stop_axis"), rank_of(x));
    if (start > stop)
        fail(graph->env, "start_axis (%d) must not come after stop_axis (%d)", start, stop);
    Dim merged = facts_simplify(graph->facts, dim_product(graph->pool, dims_between(x, start, stop + 1)));
    return ReshapeAxes(x, start, stop + 1, DIMS(merged));
}

static Value shape(Node *node)
{
    return DimVector(node->graph, shape_of(node->operands[0]));
}

static Value identity(Node *node)
{
    return node->operands[0];
}

static Value depth_to_space(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 4, 4, "x");
    Dim block = dim_const(node->graph, int_attr_from(node, "block", 1));
    Dim n = dim_of(x, 0), c = exact_quotient(node->graph, dim_of(x, 1), dim_mul(block, block),
                                             "the blocks must divide the axis");
    Dim h = dim_of(x, 2), w = dim_of(x, 3);
    Value y = attr_bool(node, "channels_outer")
                  ? Transpose(Reshape(x, DIMS(n, c, block, block, h, w)), INTS(0, 1, 4, 2, 5, 3))
                  : Transpose(Reshape(x, DIMS(n, block, block, c, h, w)), INTS(0, 3, 4, 1, 5, 2));
    return Reshape(y, DIMS(n, c, dim_mul(h, block), dim_mul(w, block)));
}

static Value space_to_depth(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 4, 4, "x");
    Dim block = dim_const(node->graph, int_attr_from(node, "block", 1));
    Dim h = exact_quotient(node->graph, dim_of(x, 2), block, "the blocks must divide the axis");
    Dim w = exact_quotient(node->graph, dim_of(x, 3), block, "the blocks must divide the axis");
    Value blocks = Reshape(x, DIMS(dim_of(x, 0), dim_of(x, 1), h, block, w, block));
    bool outer = attr_bool(node, "channels_outer");
    return MergeAxes(Transpose(blocks, outer ? INTS(0, 1, 3, 5, 2, 4) : INTS(0, 3, 5, 1, 2, 4)), 1, 4);
}

#define BLOCK_SPECS REQUIRED("block", ATTR_INT), DEFAULT(A_BOOL("channels_outer", false))

const OpDef shape_ops[] = {
    {"squeeze", "x",
     .summary =
         "Drops the listed axes, but keeps one whose size is a constant other than 1. Without axes it "
         "drops the dims that are the constant 1 or are declared `== 1`, and assumes that no other dim is 1.",
     .attrs = SPECS({.fallback = {.name = "axes", .kind = ATTR_INTS}}), .operand_attr = "axes",
     .decompose = squeeze, .only_reshapes = true},
    {"unsqueeze", "x",
     .summary = "Inserts axes of size 1 in turn, each counted in the rank so far. -1 appends.",
     .attrs = SPECS(REQUIRED("axes", ATTR_INTS)), .operand_attr = "axes", .decompose = unsqueeze,
     .only_reshapes = true},
    {"flatten", "x",
     .summary = "Merges the axes from `start_axis` to `stop_axis`, both included. A scalar becomes [1].",
     .attrs = SPECS(DEFAULT(A_INT("start_axis", 0)), DEFAULT(A_INT("stop_axis", -1))), .decompose = flatten,
     .only_reshapes = true},
    {"shape", "x", .summary = "The sizes of x, as i64[rank].", .decompose = shape},
    {"identity", "x", .summary = "x itself.", .decompose = identity, .only_reshapes = true},
    {"depth_to_space", "x",
     .summary =
         "[N, block * block * C, H, W] as [N, C, H * block, W * block]. With channels_outer, axis 1 is "
         "read as C * block * block (a pixel shuffle).",
     .attrs = SPECS(BLOCK_SPECS), .decompose = depth_to_space},
    {"space_to_depth", "x", .summary = "The inverse of `depth_to_space`.", .attrs = SPECS(BLOCK_SPECS),
     .decompose = space_to_depth},
    {.name = NULL},
};
