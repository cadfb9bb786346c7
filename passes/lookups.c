#include "passes/lookups.h"

#include "ir/build/rewrite.h"
#include "ir/build/shorthands.h"
#include "passes/rewrites.h"

#include <limits.h>

enum {
    LONGEST_PATH = 6,       /* of ops from the constant to the gather */
    SMALL_TABLE = 16 << 10, /* up to so many elements are better widened once than at each use */
};

/* The bits of an element of the narrowest constant that x is dequantised from, or else INT_MAX. */
static int narrowest_bits(Value x, int budget)
{
    Primitive primitive = x->node->op->primitive;
    if (primitive == PRIM_CONST)
        return dtype_bits(dtype_of(x));
    bool dequantizes =
        primitive == PRIM_CAST || primitive == PRIM_SUB || primitive == PRIM_MUL || primitive == PRIM_RESHAPE;
    int bits = INT_MAX;
    for (int i = 0; dequantizes && budget > 0 && i < x->node->operand_count; i++) {
        int own = narrowest_bits(x->node->operands[i], budget - 1);
        bits = MIN(bits, own);
    }
    return bits;
}

static bool is_widened(Value x, int budget)
{
    return narrowest_bits(x, budget) < dtype_bits(dtype_of(x));
}

static bool have_same_dims_up_to(Value a, Value b, int axis)
{
    for (int i = 0; i <= axis; i++)
        if (i >= rank_of(a) || dim_of(a, i) != dim_of(b, i))
            return false;
    return true;
}

/* gather(x, index) for an index of one axis, so that the rank stays. */
static Value gathered(Value x, Value index, int axis, int budget)
{
    const Node *node = x->node;
    if (!is_widened(x, budget))
        return Gather(x, index, axis);
    if (node->op->primitive == PRIM_RESHAPE) {
        if (!have_same_dims_up_to(node->operands[0], x, axis))
            return Gather(x, index, axis);
        return Reshape(gathered(node->operands[0], index, axis, budget - 1),
                       dims_replace(x->graph, shape_of(x), axis, dim_of(index, 0)));
    }
    Value operands[2];
    for (int i = 0; i < node->operand_count; i++) {
        Value operand = operands[i] = node->operands[i];
        if (!is_broadcast_along(operand, x, axis))
            operands[i] = gathered(operand, index, axis - rank_of(x) + rank_of(operand), budget - 1);
    }
    return node_copy(x->graph, node, operands).items[0];
}

Value gather_before_widening(Value table, Value index, int axis, Dims shape)
{
    int64_t count;
    if (!is_widened(table, LONGEST_PATH) || !dim_as_int(element_count(table), &count) ||
        count <= SMALL_TABLE || dim_is(dim_of(table, axis), 1))
        return NULL;
    return Reshape(gathered(table, Reshape(index, DIMS(element_count(index))), axis, LONGEST_PATH), shape);
}
