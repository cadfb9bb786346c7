#include "ir/shapes/boxes.h"

#include "ir/known/known.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"

static void require_one_number(Value x, const char *what)
{
    for (int axis = 0; axis < rank_of(x); axis++)
        require_equal(x->graph, dim_of(x, axis), dim_const(x->graph, 1),
                      arena_format(builder_arena(x->graph), "%s must be one number", what));
}

static void check_threshold(Value threshold, const char *what)
{
    require_float(threshold, what);
    require_one_number(threshold, what);
}

Dim most_kept_boxes(const Node *node)
{
    Value scores = node->operands[SUPPRESS_SCORES];
    Dim each = dim_of(scores, 2);
    Ints limit;
    if (known_ints(node->operands[SUPPRESS_LIMIT], &limit) && limit.items[0] < INT32_MAX)
        each = dim_min(each, dim_like(each, MAX(limit.items[0], 0)));
    return dim_mul(dim_mul(dim_of(scores, 0), dim_of(scores, 1)), each);
}

void infer_suppress_boxes(Node *node)
{
    Graph *graph = node->graph;
    Value boxes = node->operands[SUPPRESS_BOXES], scores = node->operands[SUPPRESS_SCORES];
    require_float(boxes, "boxes");
    require_float(scores, "scores");
    require_rank(scores, 3, 3, "scores");
    require_shape(boxes, DIMS(dim_of(scores, 0), dim_of(scores, 2), dim_const(graph, 4)), "boxes");
    if (dtype_of(node->operands[SUPPRESS_LIMIT]) != I64)
        fail(graph->env, "limit must be i64, not %s", dtype_name(dtype_of(node->operands[SUPPRESS_LIMIT])));
    require_one_number(node->operands[SUPPRESS_LIMIT], "limit");
    check_threshold(node->operands[SUPPRESS_MOST_OVERLAP], "most_overlap");
    if (node->operands[SUPPRESS_LEAST_SCORE])
        check_threshold(node->operands[SUPPRESS_LEAST_SCORE], "least_score");
    Dim count = node_define_symbol(node);
    guarantee(graph, pred_le(count, most_kept_boxes(node)), "a box is kept at most once for each class");
    node_add_result(node, type_with(I64, DIMS(count, dim_const(graph, 3))));
}
