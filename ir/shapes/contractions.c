#include "ir/shapes/contractions.h"

#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"
#include "ir/shapes/attrs.h"
#include "ir/shapes/elementwise.h"
#include "ir/shapes/views.h"

void infer_matmul(Node *node)
{
    Graph *graph = node->graph;
    Value a = node->operands[0], b = node->operands[1];
    require_same_dtype(node, a, b);
    require_numeric(node, a);
    require_rank(a, 1, MAX_RANK, "the left operand of matmul");
    require_rank(b, 1, MAX_RANK, "the right operand of matmul");
    require_equal(graph, dim_of(a, -1), dim_of(b, rank_of(b) == 1 ? 0 : -2),
                  "matmul needs equal inner sizes");
    Dims shape = broadcast_shapes(graph, dims_between(a, 0, MAX(rank_of(a) - 2, 0)),
                                  dims_between(b, 0, MAX(rank_of(b) - 2, 0)));
    if (rank_of(a) > 1)
        shape = dims_join(graph, shape, DIMS(dim_of(a, -2)));
    if (rank_of(b) > 1)
        shape = dims_join(graph, shape, DIMS(dim_of(b, -1)));
    node_add_result(node, type_with(dtype_of(a), shape));
}

/* positions = (size + low + high - (dilation * (window - 1) + 1)) // stride + 1, and at least one. */
static void add_windowed_result(Node *node, Dim channels, Dims sizes, Dims window)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int count = sizes.count;
    Ints strides = ints_for_each(node, "strides", count, 1),
         dilations = ints_for_each(node, "dilations", count, 1);
    Dims low = dims_for_each(node, "low", count), high = dims_for_each(node, "high", count);
    Dim dims[MAX_RANK] = {dim_of(x, 0), channels};
    for (int i = 0; i < count; i++) {
        require(graph, pred_at_least(window.items[i], 1), "a window cannot be empty");
        Dim padded = dim_add(sizes.items[i], dim_add(low.items[i], high.items[i]));
        Dim reach = dim_add_int(dim_mul_int(dim_add_int(window.items[i], -1), dilations.items[i]), 1);
        require_sides(graph, pred_ge(padded, reach), "the padded input must hold one whole window", padded,
                      reach);
        Dim positions = dim_add_int(dim_floordiv_int(dim_sub(padded, reach), strides.items[i]), 1);
        dims[2 + i] = positions == dim_of(x, 2 + i) ? positions : facts_simplify(graph->facts, positions);
    }
    node_add_result(node, (Type){dtype_of(x), rank_of(x), dims});
}

void infer_conv(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], w = node->operands[1];
    int rank = rank_of(x);
    require_same_dtype(node, x, w);
    require_numeric(node, x);
    require_rank(x, 3, MAX_RANK, "the input of conv");
    require_rank(w, rank, rank, "the weight of conv");
    int64_t groups = attr_int(node, "groups");
    if (groups < 1)
        fail(graph->env, "groups must be 1 or more, not %lld", (long long)groups);
    require_equal(graph, dim_of(x, 1), dim_mul_int(dim_of(w, 1), groups),
                  "the input's channels must be the weight's times the groups");
    Dim divisor = dim_const(graph, groups);
    require_sides(graph, pred_is(dim_mod(dim_of(w, 0), divisor), 0),
                  "the groups must divide the output channels", dim_of(w, 0), divisor);
    Ints input_dilations = ints_for_each(node, "input_dilations", rank - 2, 1);
    Dim sizes[MAX_RANK];
    for (int i = 0; i < rank - 2; i++)
        sizes[i] = dilated_size(dim_of(x, 2 + i), input_dilations.items[i] - 1);
    add_windowed_result(node, dim_of(w, 0), (Dims){sizes, rank - 2}, dims_between(w, 2, rank));
}

void infer_window(Node *node)
{
    Value x = node->operands[0];
    if (node->op->primitive == PRIM_WINDOW_SUM)
        require_numeric(node, x);
    require_rank(x, 3, MAX_RANK, "the input of a pooling");
    Dims window = dims_from_ints(node->graph, ints_for_each(node, "window", rank_of(x) - 2, 1));
    add_windowed_result(node, dim_of(x, 1), dims_between(x, 2, rank_of(x)), window);
}
