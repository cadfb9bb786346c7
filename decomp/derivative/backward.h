/* What the files of derivative rules share. */
#ifndef DIMC_DECOMP_DERIVATIVE_RULES_H
#define DIMC_DECOMP_DERIVATIVE_RULES_H

#include "decomp/idioms.h"

/* One step backwards through y = op(a, b, ...), where g is the gradient of y. */
typedef struct Step {
    const Node *node;
    Graph *graph;
    Value a, b, y, g;
    int operand; /* whose gradient is wanted */
    Dim offset;  /* in a concat: where that operand starts */
} Step;

/* Gives the operand's gradient, or NULL for zero. That of a pointwise op may have y's shape; it is summed
 * down afterwards. */
typedef Value DerivativeRule(const Step *step);

DerivativeRule derive_neg, derive_abs, derive_exp, derive_expm1, derive_log, derive_log1p, derive_sqrt,
    derive_tanh, derive_sigmoid, derive_erf, derive_sin, derive_cos, derive_cast, derive_add, derive_sub,
    derive_mul, derive_div, derive_rem, derive_pow, derive_extremum, derive_atan2, derive_where;
DerivativeRule derive_sum, derive_mean, derive_prod, derive_reduce_extremum, derive_cumsum, derive_cumprod;
DerivativeRule derive_reshape, derive_transpose, derive_expand, derive_slice, derive_concat, derive_pad,
    derive_gather, derive_gather_nd, derive_scatter_nd;
DerivativeRule derive_matmul, derive_conv, derive_window_max, derive_window_sum;

/* Undoes a broadcast from `shape`, also one that only the sizes of a run decide. */
Value sum_to_shape(Value g, Dims shape);
/* Undoes Gather(x, index, axis) for an x of that shape. */
Value scatter_gathered(Value g, Value index, int axis, Dims shape);
/* A list attribute of integers or dims. */
Dims list_attr(const Node *node, const char *name);
/* The extent of `count` elements that lie `stride` apart. */
Dim spread_extent(Dim count, Dim stride);
/* Pads with zeros, with `interior` of them between neighbours. */
Value pad_with_zeros(Value x, Dims low, Dims high, Dims interior);

#endif
