#include "passes/repeats.h"

#include "ir/build/rewrite.h"
#include "ir/build/shorthands.h"
#include "passes/rewrites.h"

enum { LONGEST_PATH = 8 }; /* of ops from the expand to the matmul */

/* An axis along which a value is searched for runs of equal elements. */
typedef struct Runs {
    int axis;
    int64_t length; /* of each run, once they are found */
} Runs;

static Value without_repeats(Value x, Runs *runs, int budget);

static Dim elements_after(Value x, int axis)
{
    return dim_product(x->graph->pool, dims_between(x, axis + 1, rank_of(x)));
}

static Dims shortened(Value x, Runs runs)
{
    return dims_replace(x->graph, shape_of(x), runs.axis,
                        dim_floordiv_int(dim_of(x, runs.axis), runs.length));
}

static bool holds_whole_runs(Value x, Runs runs)
{
    Dim size = dim_of(x, runs.axis);
    return dim_mul_int(dim_floordiv_int(size, runs.length), runs.length) == size;
}

static Value before_expand(Value y, Runs *runs)
{
    Value x = y->node->operands[0];
    if (!is_broadcast_along(x, y, runs->axis) || !dim_as_int(dim_of(y, runs->axis), &runs->length) ||
        runs->length < 2)
        return NULL;
    return Expand(x, shortened(y, *runs));
}

/* A step along the axis is a step along that axis of the operand which has as many elements after it. */
static Value before_reshape(Value y, Runs *runs, int budget)
{
    Value x = y->node->operands[0];
    Dim inner = elements_after(y, runs->axis);
    Runs of_x = {rank_of(x) - 1, 0};
    while (of_x.axis >= 0 && (dim_is(dim_of(x, of_x.axis), 1) || elements_after(x, of_x.axis) != inner))
        of_x.axis--;
    Value source = of_x.axis < 0 ? NULL : without_repeats(x, &of_x, budget);
    runs->length = of_x.length;
    if (!source || !holds_whole_runs(y, *runs))
        return NULL;
    /* Unless the counts are the same expression, the reshape would add a constraint. */
    Dims shape = shortened(y, *runs);
    return element_count(source) == dim_product(y->graph->pool, shape) ? Reshape(source, shape) : NULL;
}

static Value before_transpose(Value y, Runs *runs, int budget)
{
    Ints perm = attr_ints(y->node, "perm");
    Runs of_x = {(int)perm.items[runs->axis], 0};
    Value source = without_repeats(y->node->operands[0], &of_x, budget);
    runs->length = of_x.length;
    return source ? Transpose(source, perm) : NULL;
}

/* Only one operand may vary along the axis. */
static Value before_pointwise(Value y, Runs *runs, int budget)
{
    const Node *node = y->node;
    Value operands[3];
    int varying = -1;
    for (int i = 0; i < node->operand_count; i++) {
        operands[i] = node->operands[i];
        if (is_broadcast_along(operands[i], y, runs->axis))
            continue;
        if (varying >= 0 || !type_same(operands[i]->type, type_with(dtype_of(operands[i]), shape_of(y))))
            return NULL;
        varying = i;
    }
    if (varying < 0 || !(operands[varying] = without_repeats(operands[varying], runs, budget)))
        return NULL;
    return node_copy(y->graph, node, operands).items[0];
}

/* x with one element of each run, or NULL. */
static Value without_repeats(Value x, Runs *runs, int budget)
{
    Primitive primitive = x->node->op->primitive;
    if (budget == 0)
        return NULL;
    switch (primitive) {
    case PRIM_EXPAND: return before_expand(x, runs);
    case PRIM_RESHAPE: return before_reshape(x, runs, budget - 1);
    case PRIM_TRANSPOSE: return before_transpose(x, runs, budget - 1);
    default: return primitive_is_pointwise(primitive) ? before_pointwise(x, runs, budget - 1) : NULL;
    }
}

Value matmul_without_repeats(Value x, Value weights, Dims shape)
{
    /* A plain expand is a stride of 0, and needs no memory as it is. */
    if (rank_of(x) < 3 || rank_of(weights) < 3 || dim_of(x, -3) != dim_of(weights, -3) ||
        weights->node->op->primitive == PRIM_EXPAND)
        return NULL;
    Runs runs = {rank_of(weights) - 3, 0};
    Value shared = without_repeats(weights, &runs, LONGEST_PATH);
    if (!shared)
        return NULL;
    int heads = rank_of(x) - 3;
    Dims stacked = dims_replace(x->graph, shortened(x, (Runs){heads, runs.length}), heads + 1,
                                dim_mul_int(dim_of(x, -2), runs.length));
    return Reshape(MatMul(Reshape(x, stacked), shared), shape);
}
