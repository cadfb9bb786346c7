#include "ir/shapes/elementwise.h"

#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"
#include "ir/shapes/views.h"

void require_same_dtype(const Node *node, Value a, Value b)
{
    if (dtype_of(a) == dtype_of(b))
        return;
    Env *env = node->graph->env;
    fail_begin(env, STATUS_INVALID, "the operands of %s must have one element type, not %s and %s",
               node->op->name, dtype_name(dtype_of(a)), dtype_name(dtype_of(b)));
    error_note(&env->error, "help", "convert one with cast");
    fail_raise(env);
}

static _Noreturn void fail_dtype(const Node *node, Value x, const char *wanted)
{
    fail(node->graph->env, "%s needs %s, not %s", node->op->name, wanted, dtype_name(dtype_of(x)));
}

void require_numeric(const Node *node, Value x)
{
    if (dtype_of(x) == BOOL)
        fail_dtype(node, x, "numbers");
}

static DType bitcast_dtype(const Node *node, DType from)
{
    DType to = attr_dtype(node, "to");
    if (dtype_bits(to) != dtype_bits(from))
        fail(node->graph->env, "bitcast needs types of one size, not %s and %s", dtype_name(from),
             dtype_name(to));
    return to;
}

static DType pointwise_dtype(const Node *node, Value x)
{
    Primitive primitive = node->op->primitive;
    DType dtype = dtype_of(x);
    if (((primitive >= PRIM_EXP && primitive <= PRIM_ROUND) || primitive == PRIM_ATAN2) &&
        !dtype_is_float(dtype))
        fail_dtype(node, x, "a float type");
    switch (primitive) {
    case PRIM_CAST: return attr_dtype(node, "to");
    case PRIM_BITCAST: return bitcast_dtype(node, dtype);
    case PRIM_EQUAL:
    case PRIM_LESS:
    case PRIM_LESS_EQUAL: return BOOL;
    case PRIM_MAXIMUM:
    case PRIM_MINIMUM: return dtype;
    case PRIM_WHERE:
        if (dtype_of(node->operands[0]) != BOOL)
            fail_dtype(node, node->operands[0], "a bool condition");
        return dtype;
    case PRIM_NOT:
    case PRIM_AND:
    case PRIM_OR:
    case PRIM_XOR:
        if (dtype_is_float(dtype))
            fail_dtype(node, x, "bools or integers");
        return dtype;
    case PRIM_SHIFT_LEFT:
    case PRIM_SHIFT_RIGHT:
        if (!dtype_is_integer(dtype))
            fail_dtype(node, x, "integers");
        return dtype;
    default: require_numeric(node, x); return dtype;
    }
}

void infer_pointwise(Node *node)
{
    Value last = node->operands[node->operand_count - 1];
    if (node->operand_count > 1)
        require_same_dtype(node, node->operands[node->operand_count - 2], last);
    DType dtype = pointwise_dtype(node, last);
    Dims shape = shape_of(node->operands[0]);
    for (int i = 1; i < node->operand_count; i++)
        shape = broadcast_shapes(node->graph, shape, shape_of(node->operands[i]));
    node_add_result(node, type_with(dtype, shape));
}

static uint32_t reduced_axes(const Node *node, int rank)
{
    if (!attr_given(node, "axes"))
        return (1U << rank) - 1;
    uint32_t mask = 0;
    Ints axes = attr_ints(node, "axes");
    for (int i = 0; i < axes.count; i++)
        mask |= 1U << normal_axis(node->graph, axes.items[i], rank);
    return mask;
}

void infer_reduction(Node *node)
{
    Value x = node->operands[0];
    if (node->op->primitive != PRIM_REDUCE_MAX && node->op->primitive != PRIM_REDUCE_MIN)
        require_numeric(node, x);
    uint32_t mask = reduced_axes(node, rank_of(x));
    bool keepdim = attr_bool(node, "keepdim");
    int64_t axes[MAX_RANK];
    Dim dims[MAX_RANK];
    int axis_count = 0, rank = 0;
    for (int i = 0; i < rank_of(x); i++) {
        bool reduced = mask >> i & 1;
        if (reduced)
            axes[axis_count++] = i;
        if (!reduced || keepdim)
            dims[rank++] = reduced ? dim_const(node->graph, 1) : x->type.dims[i];
    }
    node_set_attr(node, (Attr)A_INTS("axes", ((Ints){axes, axis_count})));
    node_add_result(node, (Type){dtype_of(x), rank, dims});
}

void infer_along_axis(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int axis = normal_axis(graph, attr_int(node, "axis"), rank_of(x));
    node_set_attr(node, (Attr)A_INT("axis", axis));
    if (node->op->primitive == PRIM_ARGMAX) {
        Dims kept = dims_join(graph, dims_between(x, 0, axis), dims_between(x, axis + 1, rank_of(x)));
        require(graph, pred_or(pred_at_least(dim_of(x, axis), 1), any_zero(graph, kept)),
                "a maximum has a position only among one element or more");
        node_add_result(node, type_with(I64, kept));
    } else if (node->op->primitive == PRIM_ARGSORT) {
        node_add_result(node, type_with(I64, shape_of(x)));
    } else {
        require_numeric(node, x);
        node_add_result(node, x->type);
    }
}
