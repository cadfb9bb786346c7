#include "ir/shapes/indexing.h"

#include "ir/known/index_range.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"
#include "ir/shapes/views.h"

/* Unless there is no index at all: -size <= low and high < size. With unknown indices, the axis cannot be
 * empty. */
static void require_within(Graph *graph, const IndexRange *range, Dim size, Dims index_shape)
{
    Pred none = any_zero(graph, index_shape);
    if (!range) {
        require(graph, pred_or(none, pred_at_least(size, 1)), "an index needs an axis that is not empty");
        return;
    }
    const char *reason = "an index must lie within its axis";
    require_sides(graph, pred_or(none, pred_lt(range->high, size)), reason, range->high, size);
    require_sides(graph, pred_or(none, pred_ge(range->low, dim_neg(size))), reason, range->low, size);
}

void infer_gather(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], index = node->operands[1];
    int axis = normal_axis(graph, attr_int(node, "axis"), rank_of(x));
    node_set_attr(node, (Attr)A_INT("axis", axis));
    require_integers(index, "the index");
    require_within(graph, index_range_of(index), dim_of(x, axis), shape_of(index));
    Dims leading = dims_join(graph, dims_between(x, 0, axis), shape_of(index));
    node_add_result(node,
                    type_with(dtype_of(x), dims_join(graph, leading, dims_between(x, axis + 1, rank_of(x)))));
}

/* index.shape[:-1] + x.shape[batch_dims + K:] */
static Dims gathered_shape(const Node *node, int64_t batch_dims)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], index = node->operands[1];
    require_integers(index, "the index");
    require_rank(index, 1, MAX_RANK, "the index");
    int64_t coordinates;
    if (!dim_as_int(dim_of(index, -1), &coordinates))
        fail(graph->env, "the last size of the index must be a constant, not %.200s",
             dim_string(builder_arena(graph), dim_of(index, -1)));
    if (batch_dims < 0 || batch_dims >= rank_of(index))
        fail(graph->env, "batch_dims must be from 0 to %d, not %lld", rank_of(index) - 1,
             (long long)batch_dims);
    if (coordinates > rank_of(x) - batch_dims)
        fail(graph->env, "%lld batch dims and %lld coordinates are too many for rank %d",
             (long long)batch_dims, (long long)coordinates, rank_of(x));
    Dims leading = dims_between(index, 0, rank_of(index) - 1);
    for (int i = 0; i < batch_dims; i++)
        leading = dims_replace(
            graph, leading, i,
            require_equal(graph, dim_of(x, i), leading.items[i], "the batch dims must be equal"));
    for (int i = 0; i < coordinates; i++)
        require_within(graph, coordinate_range_of(index, i), dim_of(x, batch_dims + i), leading);
    return dims_join(graph, leading, dims_between(x, (int)(batch_dims + coordinates), rank_of(x)));
}

void infer_gather_nd(Node *node)
{
    Dims shape = gathered_shape(node, attr_int(node, "batch_dims"));
    node_add_result(node, type_with(dtype_of(node->operands[0]), shape));
}

void infer_scatter_nd(Node *node)
{
    Value x = node->operands[0];
    attr_choice(node, "reduction", CHOICES("none", "add", "mul", "max", "min"));
    require_type(node->operands[2], type_with(dtype_of(x), gathered_shape(node, 0)), "the updates");
    node_add_result(node, x->type);
}

void infer_nonzero(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    Dim count = node_define_symbol(node);
    guarantee(graph, pred_le(count, element_count(x)), "at most every element is nonzero");
    node_add_result(node, type_with(I64, DIMS(dim_const(graph, rank_of(x)), count)));
}

void infer_extent(Node *node)
{
    Graph *graph = node->graph;
    Value n = node->operands[0];
    require_integers(n, "the count");
    require_equal(graph, element_count(n), dim_const(graph, 1), "extent takes one element");
    node_add_result(node, type_with(BOOL, DIMS(node_define_symbol(node), dim_const(graph, 0))));
}
