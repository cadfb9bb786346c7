/* Which derivative each primitive has. */
#include "decomp/derivative/derivative.h"

#include "decomp/derivative/movement.h"
#include "decomp/derivative/pointwise.h"
#include "decomp/derivative/products.h"
#include "decomp/derivative/reductions.h"

typedef struct Derivative {
    Differentiability kind;
    DerivativeRule *rule;
} Derivative;

/* clang-format off */
#define RULE(rule) {DERIVATIVE_BY_RULE, rule}
#define ZERO       {DERIVATIVE_ZERO, NULL}
/* clang-format on */

static const Derivative table[PRIM_COUNT] = {
    [PRIM_INPUT] = ZERO,
    [PRIM_CONST] = ZERO,
    [PRIM_IOTA] = ZERO,
    [PRIM_RANDOM_KEY] = ZERO,
    [PRIM_NEG] = RULE(derive_neg),
    [PRIM_ABS] = RULE(derive_abs),
    [PRIM_EXP] = RULE(derive_exp),
    [PRIM_EXPM1] = RULE(derive_expm1),
    [PRIM_LOG] = RULE(derive_log),
    [PRIM_LOG1P] = RULE(derive_log1p),
    [PRIM_SQRT] = RULE(derive_sqrt),
    [PRIM_TANH] = RULE(derive_tanh),
    [PRIM_SIGMOID] = RULE(derive_sigmoid),
    [PRIM_ERF] = RULE(derive_erf),
    [PRIM_SIN] = RULE(derive_sin),
    [PRIM_COS] = RULE(derive_cos),
    [PRIM_FLOOR] = ZERO,
    [PRIM_ROUND] = ZERO,
    [PRIM_NOT] = ZERO,
    [PRIM_CAST] = RULE(derive_cast),
    [PRIM_BITCAST] = {DERIVATIVE_UNDEFINED, NULL},
    [PRIM_ADD] = RULE(derive_add),
    [PRIM_SUB] = RULE(derive_sub),
    [PRIM_MUL] = RULE(derive_mul),
    [PRIM_DIV] = RULE(derive_div),
    [PRIM_REM] = RULE(derive_rem),
    [PRIM_POW] = RULE(derive_pow),
    [PRIM_MAXIMUM] = RULE(derive_extremum),
    [PRIM_MINIMUM] = RULE(derive_extremum),
    [PRIM_ATAN2] = RULE(derive_atan2),
    [PRIM_AND] = ZERO,
    [PRIM_OR] = ZERO,
    [PRIM_XOR] = ZERO,
    [PRIM_SHIFT_LEFT] = ZERO,
    [PRIM_SHIFT_RIGHT] = ZERO,
    [PRIM_EQUAL] = ZERO,
    [PRIM_LESS] = ZERO,
    [PRIM_LESS_EQUAL] = ZERO,
    [PRIM_WHERE] = RULE(derive_where),
    [PRIM_SUM] = RULE(derive_sum),
    [PRIM_MEAN] = RULE(derive_mean),
    [PRIM_PROD] = RULE(derive_prod),
    [PRIM_REDUCE_MAX] = RULE(derive_reduce_extremum),
    [PRIM_REDUCE_MIN] = RULE(derive_reduce_extremum),
    [PRIM_ARGMAX] = ZERO,
    [PRIM_ARGSORT] = ZERO,
    [PRIM_CUMSUM] = RULE(derive_cumsum),
    [PRIM_CUMPROD] = RULE(derive_cumprod),
    [PRIM_RESHAPE] = RULE(derive_reshape),
    [PRIM_TRANSPOSE] = RULE(derive_transpose),
    [PRIM_EXPAND] = RULE(derive_expand),
    [PRIM_SLICE] = RULE(derive_slice),
    [PRIM_CONCAT] = RULE(derive_concat),
    [PRIM_PAD] = RULE(derive_pad),
    [PRIM_GATHER] = RULE(derive_gather),
    [PRIM_GATHER_ND] = RULE(derive_gather_nd),
    [PRIM_SCATTER_ND] = RULE(derive_scatter_nd),
    [PRIM_MATMUL] = RULE(derive_matmul),
    [PRIM_CONV] = RULE(derive_conv),
    [PRIM_WINDOW_MAX] = RULE(derive_window_max),
    [PRIM_WINDOW_SUM] = RULE(derive_window_sum),
    [PRIM_NONZERO] = ZERO,
    [PRIM_EXTENT] = ZERO,
    [PRIM_SUPPRESS_BOXES] = ZERO,
    /* These have several results, so tape.c calls their rules, in branch.c and loop.c. */
    [PRIM_IF] = RULE(NULL),
    [PRIM_LOOP] = RULE(NULL),
};

Differentiability differentiability(Primitive primitive)
{
    return table[primitive].kind;
}

void derive(const Node *node, Value gradient, const bool *wanted, Value *operand_gradients)
{
    Primitive primitive = node->op->primitive;
    Backward back = {.node = node, .graph = node->graph, .y = node->results[0], .g = gradient};
    back.a = node->operands[0];
    back.b = node->operand_count > 1 ? node->operands[1] : NULL;
    back.offset = dim_const(node->graph, 0);
    for (; back.operand < node->operand_count; back.operand++) {
        Value operand = node->operands[back.operand];
        Value g = wanted[back.operand] ? table[primitive].rule(&back) : NULL;
        if (g) {
            operand_gradients[back.operand] = primitive_is_pointwise(primitive)
                                                  ? sum_to_shape(g, shape_of(operand))
                                                  : Reshape(g, shape_of(operand));
        }
        if (primitive == PRIM_CONCAT)
            back.offset = dim_add(back.offset, dim_of(operand, attr_int(node, "axis")));
    }
}
