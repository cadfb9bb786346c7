/* Paddle's reductions, scans and orderings. */
#include "frontend/paddle/mapping.h"

#include <math.h>

/* No axes means all. Paddle lets a scalar have the axis 0 or -1. */
static Value reduce_with(const PaddleNode *node, const char *op, Value x, Attr more)
{
    Ints axes = paddle_setting(node, 1, "axis");
    bool all = axes.count == 0 || rank_of(x) == 0 ||
               paddle_bool(node, "reduce_all", paddle_bool(node, "asvector", false));
    bool keepdim = paddle_bool(node, "keepdim", paddle_bool(node, "keep_dim", false));
    return Op(op, VALUES(x), ATTRS(A_INTS(all ? NULL : "axes", axes), A_BOOL("keepdim", keepdim), more));
}

static Value map_reduction(PaddleNode *node)
{
    return reduce_with(node, node->op->core, paddle_input_as_output(node), (Attr){0});
}

/* The result is a bool, although the file says that it has the type of x. */
static Value map_quantifier(PaddleNode *node)
{
    return reduce_with(node, node->op->core, Cast(paddle_input(node, 0), BOOL), (Attr){0});
}

static Value map_p_norm(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    double order = paddle_float(node, "porder", 2);
    if (isinf(order))
        return reduce_with(node, order > 0 ? "reduce_max" : "reduce_min", Abs(x), (Attr){0});
    return reduce_with(node, "lp_norm", x, (Attr)A_FLOAT("p", order));
}

static Value flattened_on_request(const PaddleNode *node, Value x, int *axis)
{
    if (paddle_bool(node, "flatten", false) || rank_of(x) == 0) {
        *axis = 0;
        return Flattened(x);
    }
    *axis = normal_axis(node->graph, paddle_one_setting(node, 1, "axis"), rank_of(x));
    return x;
}

static Value map_position_of_extreme(PaddleNode *node)
{
    int axis;
    Value x = paddle_input(node, 0), flat = flattened_on_request(node, x, &axis);
    Value position = paddle_apply(node, flat, ATTRS(A_INT("axis", axis)));
    while (paddle_bool(node, "keepdims", false) && rank_of(position) < rank_of(x))
        position = InsertAxis(position, axis);
    return position;
}

static Value map_cumsum(PaddleNode *node)
{
    int axis;
    Value x = flattened_on_request(node, paddle_input_as_output(node), &axis);
    return paddle_apply(node, x,
                        ATTRS(A_INT("axis", axis), A_BOOL("exclusive", paddle_bool(node, "exclusive", false)),
                              A_BOOL("reverse", paddle_bool(node, "reverse", false))));
}

static Value map_cumprod(PaddleNode *node)
{
    return Op("cumulate", VALUES(paddle_input(node, 0)),
              ATTRS(A_INT("axis", paddle_int(node, "dim", -1)), A_STRING("reduction", "mul"),
                    A_BOOL("exclusive", paddle_bool(node, "exclusive", false)),
                    A_BOOL("reverse", paddle_bool(node, "reverse", false))));
}

static Value map_topk(PaddleNode *node)
{
    Dims k = paddle_sizes(node, 1, "k");
    if (k.count != 1)
        fail(node->env, "k must be one integer");
    return paddle_set_outputs(node,
                              build(node->graph, "top_k", VALUES(paddle_input(node, 0)),
                                    ATTRS(A_DIM("k", k.items[0]), A_INT("axis", paddle_int(node, "axis", -1)),
                                          A_BOOL("largest", paddle_bool(node, "largest", true)))));
}

static Value map_argsort(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    int axis = normal_axis(node->graph, paddle_int(node, "axis", -1), rank_of(x));
    Value order = ArgSort(x, axis, paddle_bool(node, "descending", false));
    return paddle_set_outputs(node, VALUES(GatherElements(x, order, axis), order));
}

const PaddleOp paddle_reduction_ops[] = {
    {"all", map_quantifier, .core = "reduce_min", .keeps_types = true, .attributes = "axis keepdim"},
    {"amax", map_reduction, .core = "reduce_max", .attributes = "axis keepdim"},
    {"amin", map_reduction, .core = "reduce_min", .attributes = "axis keepdim"},
    {"any", map_quantifier, .core = "reduce_max", .keeps_types = true, .attributes = "axis keepdim"},
    {"argmax", map_position_of_extreme, .core = "argmax", .attributes = "keepdims flatten axis"},
    {"argmin", map_position_of_extreme, .core = "argmin", .attributes = "keepdims flatten axis"},
    {"argsort", .map = map_argsort, .attributes = "axis descending stable"},
    {"cumprod", .map = map_cumprod, .attributes = "dim exclusive reverse"},
    {"cumsum", map_cumsum, .core = "cumulate", .attributes = "flatten exclusive reverse axis"},
    {"logsumexp", map_reduction, .core = "log_sum_exp", .attributes = "axis keepdim reduce_all"},
    {"max", map_reduction, .core = "reduce_max", .attributes = "keepdim axis"},
    {"mean", map_reduction, .core = "mean", .attributes = "keepdim axis"},
    {"min", map_reduction, .core = "reduce_min", .attributes = "keepdim axis"},
    {"p_norm", .map = map_p_norm, .attributes = "porder axis epsilon keepdim asvector"},
    {"prod", map_reduction, .core = "prod", .attributes = "keepdim reduce_all axis keep_dim"},
    {"sum", map_reduction, .core = "sum", .attributes = "keepdim axis"},
    {"topk", .map = map_topk, .attributes = "axis largest sorted k"},
    {.name = NULL},
};
