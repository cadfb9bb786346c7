/* Plans the common ops whose results are integers or f64, which no term can hold. */
#include "runtime/cpu/product.h"
#include "runtime/plan/group.h"

/* A store converts as a cast does. */
static bool plan_cast(Planner *planner, Value x, Value y)
{
    if (dtype_widened(dtype_of(x)) != F32 || is_fusable(dtype_of(y)))
        return false;
    Layout result = layout_new(planner, dtype_of(y), shape_of(y), result_order(planner, y, x));
    copy_into(planner, x, &result);
    set_layout(planner, y, result);
    return true;
}

static void plan_integers(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    Layout operands[2];
    for (int i = 0; i < COUNT(operands); i++) {
        Layout own = layout_of(planner, node->operands[i]);
        operands[i] = layout_broadcast(planner, &own, shape_of(y));
    }
    add_simple_step(planner, &integer_step, y, row_major(), &operands[0], &operands[1],
                    DIMS(dim_const(planner->graph, node->op->primitive)));
}

static bool plan_product(Planner *planner, const Node *node)
{
    Value a = node->operands[0], b = node->operands[1];
    const PlainProducts *kernels = ISA_SELECT(planner->isa, plain_products);
    if (!kernels->by_type[dtype_of(a)] || rank_of(a) < 2 || rank_of(b) < 2)
        return false;
    Layout left = dense_layout_of(planner, a), right = dense_layout_of(planner, b);
    Draft *draft =
        add_simple_step(planner, &product_step, node->results[0], row_major(), &left, &right, NO_DIMS);
    draft->detail = kernels;
    return true;
}

bool plan_unfused(Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (primitive == PRIM_CAST)
        return plan_cast(planner, node->operands[0], node->results[0]);
    if (primitive == PRIM_MATMUL)
        return plan_product(planner, node);
    if (!primitive_is_pointwise(primitive) || node->operand_count != 2 ||
        (dtype_of(node->operands[0]) != I32 && dtype_of(node->operands[0]) != I64))
        return false;
    plan_integers(planner, node);
    return true;
}
