#include "ir/shapes/views.h"

#include "ir/building.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"
#include "ir/shapes/attrs.h"
#include "ir/shapes/elementwise.h"
#include "ir/streams.h"

Dim dilated_size(Dim size, int64_t gaps)
{
    return gaps ? dim_add(size, dim_mul_int(dim_max(dim_add_int(size, -1), dim_like(size, 0)), gaps)) : size;
}

Pred any_zero(Graph *graph, Dims dims)
{
    Pred any = pred_bool(graph->pool, false);
    for (int i = 0; i < dims.count; i++)
        any = pred_or(any, pred_is(dims.items[i], 0));
    return any;
}

void infer_iota(Node *node)
{
    Dim size = attr_dim(node, "size");
    require_size(node->graph, size);
    node_add_result(node, type_with(I64, DIMS(size)));
}

void infer_random_key(Node *node)
{
    if (attr_given(node, "seed"))
        node->graph->building->random_keys++;
    else
        node_take_stream(node);
    node->is_random = true;
    node_add_result(node, type_with(I64, NO_DIMS));
}

static Dims requested_shape(const Node *node)
{
    Dims shape = attr_dims(node, "shape");
    check_rank(node->graph->env, shape.count);
    return shape;
}

/* The numbers of elements before and after a reshape, without the symbolic dims that stand in both shapes.
 * That keeps the constraint small: [N, C] to [N, 4, K] has N in common, and requires N == 0 or C == 4*K. */
typedef struct ElementCounts {
    Dim shared[MAX_RANK];
    int shared_count;
    Dim before, after;
} ElementCounts;

static ElementCounts cancel_shared(Graph *graph, Dims before, Dims after, int skipped)
{
    ElementCounts counts = {.before = dim_const(graph, 1), .after = dim_const(graph, 1)};
    bool used[MAX_RANK] = {false};
    for (int i = 0; i < after.count; i++) {
        if (i == skipped)
            continue;
        int j = dim_is_constant(after.items[i]) ? before.count : 0;
        while (j < before.count && (used[j] || before.items[j] != after.items[i]))
            j++;
        if (j < before.count) {
            used[j] = true;
            counts.shared[counts.shared_count++] = after.items[i];
        } else {
            require_size(graph, after.items[i]);
            counts.after = dim_mul(counts.after, after.items[i]);
        }
    }
    for (int j = 0; j < before.count; j++)
        if (!used[j])
            counts.before = dim_mul(counts.before, before.items[j]);
    return counts;
}

static int position_of_unknown(Graph *graph, Dims shape)
{
    int unknown = -1;
    for (int i = 0; i < shape.count; i++) {
        int64_t size;
        if (!dim_as_int(shape.items[i], &size) || size >= 0)
            continue;
        if (size != -1)
            fail(graph->env, "reshape cannot take the size %lld", (long long)size);
        if (unknown >= 0)
            fail(graph->env, "reshape can solve only one -1");
        unknown = i;
    }
    return unknown;
}

static Dim solve_unknown(Graph *graph, Dims shape, int unknown, const ElementCounts *counts)
{
    for (int i = 0; i < shape.count; i++)
        if (i != unknown)
            require(graph, pred_at_least(shape.items[i], 1),
                    "reshape can solve -1 only if no other size is 0");
    Dim solved = facts_simplify(graph->facts, dim_floordiv(counts->before, counts->after));
    if (dim_mul(solved, counts->after) == counts->before)
        return solved;
    require_sides(graph, pred_is(dim_mod(counts->before, counts->after), 0),
                  "the other sizes of a reshape must divide the number of elements", counts->before,
                  counts->after);
    solved = facts_simplify(graph->facts, solved);
    /* This follows already. But where no size fits, only this form may show it, and the printed op has it. */
    if (dim_is_constant(solved))
        require_sides(graph, pred_eq(counts->before, dim_mul(solved, counts->after)),
                      "reshape must keep the number of elements", counts->before,
                      dim_mul(solved, counts->after));
    return solved;
}

void infer_reshape(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    Dims shape = requested_shape(node);
    int unknown = position_of_unknown(graph, shape);
    ElementCounts counts = cancel_shared(graph, shape_of(x), shape, unknown);
    if (unknown >= 0) {
        shape = dims_replace(graph, shape, unknown, solve_unknown(graph, shape, unknown, &counts));
        node_set_attr(node, (Attr)A_DIMS("shape", shape));
    } else if (counts.before != counts.after) {
        Pred empty = any_zero(graph, (Dims){counts.shared, counts.shared_count});
        require_sides(graph, pred_or(empty, pred_eq(counts.before, counts.after)),
                      "reshape must keep the number of elements", element_count(x),
                      dim_product(graph->pool, shape));
    }
    node_add_result(node, type_with(dtype_of(x), shape));
}

void infer_transpose(Node *node)
{
    Value x = node->operands[0];
    require_length(node, "perm", attr_ints(node, "perm").count, rank_of(x));
    Ints perm = set_distinct_axes(node, "perm");
    Dim dims[MAX_RANK];
    for (int i = 0; i < perm.count; i++)
        dims[i] = x->type.dims[perm.items[i]];
    node_add_result(node, (Type){dtype_of(x), perm.count, dims});
}

void infer_expand(Node *node)
{
    Value x = node->operands[0];
    Dims shape = requested_shape(node);
    require_rank(x, 0, shape.count, "the operand of expand");
    int added = shape.count - rank_of(x);
    for (int i = 0; i < shape.count; i++) {
        Dim to = shape.items[i], from = i < added ? NULL : x->type.dims[i - added];
        if (from == to)
            continue;
        require_size(node->graph, to);
        if (from && !dim_is(from, 1))
            require_sides(node->graph, pred_or(pred_eq(from, to), pred_is(from, 1)),
                          "expand can change only a size of 1", from, to);
    }
    node_add_result(node, type_with(dtype_of(x), shape));
}

void infer_concat(Node *node)
{
    Graph *graph = node->graph;
    Value first = node->operands[0];
    int rank = rank_of(first), axis = normal_axis(graph, attr_int(node, "axis"), rank);
    Dim *dims = COPY_ARRAY(builder_arena(graph), Dim, first->type.dims, rank);
    Dim *lengths = NEW_ARRAY(builder_arena(graph), Dim, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) {
        Value part = node->operands[i];
        require_same_dtype(node, first, part);
        require_rank(part, rank, rank, "each operand of concat");
        lengths[i] = dim_of(part, axis);
        for (int j = 0; j < rank; j++)
            if (j != axis)
                dims[j] = require_equal(graph, dims[j], dim_of(part, j),
                                        "concat needs equal sizes on the other axes");
    }
    dims[axis] = facts_simplify(graph->facts, dim_sum((Dims){lengths, node->operand_count}));
    node_set_attr(node, (Attr)A_INT("axis", axis));
    node_add_result(node, (Type){dtype_of(first), rank, dims});
}

void infer_pad(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int rank = rank_of(x);
    require_same_dtype(node, x, node->operands[1]);
    require_rank(node->operands[1], 0, 0, "the fill of pad");
    Dims low = dims_for_each(node, "low", rank), high = dims_for_each(node, "high", rank);
    Ints interior = ints_for_each(node, "interior", rank, 0);
    Dim dims[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        dims[i] =
            dim_add(dilated_size(x->type.dims[i], interior.items[i]), dim_add(low.items[i], high.items[i]));
        if (dims[i] == x->type.dims[i])
            continue;
        require(graph, pred_at_least(dims[i], 0), "padding cannot cut more than there is");
        dims[i] = facts_simplify(graph->facts, dims[i]);
    }
    node_add_result(node, (Type){dtype_of(x), rank, dims});
}
