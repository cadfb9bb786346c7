/* The derivatives of the primitives that move elements: each moves the gradient back. */
#ifndef DIMC_DECOMP_DERIVATIVE_MOVEMENT_H
#define DIMC_DECOMP_DERIVATIVE_MOVEMENT_H

#include "decomp/derivative/backward.h"

DerivativeRule derive_reshape, derive_transpose, derive_expand, derive_slice, derive_concat, derive_pad,
    derive_gather, derive_gather_nd, derive_scatter_nd;

/* Undoes Gather(x, index, axis) for an x of that shape. */
Value scatter_gathered(Value g, Value index, int axis, Dims shape);
/* A list attribute of integers or dims. */
Dims list_attr(const Node *node, const char *name);
/* The extent of `count` elements that lie `stride` apart. */
Dim spread_extent(Dim count, Dim stride);
/* Pads with zeros, with `interior` of them between neighbours. */
Value pad_with_zeros(Value x, Dims low, Dims high, Dims interior);

#endif
