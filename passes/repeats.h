/* Multiplies with repeated matrices without repeating them.
 *
 * Exporters spell grouped-query attention by giving each query head a copy of its key head:
 *
 *     k = reshape(expand(keys: [B, G, 1, L, D], [B, G, R, L, D]), [B, G*R, L, D])
 *     matmul(q: [B, G*R, M, D], transpose(k) * scale)
 *
 * No strides describe that k, so it would be written out. The R heads of q that share a key head can as well
 * be more rows of one matrix: matmul(reshape(q, [B, G, R*M, D]), transpose(keys) * scale), reshaped back. */
#ifndef DIMC_PASSES_REPEATS_H
#define DIMC_PASSES_REPEATS_H

#include "ir/graph.h"

/* matmul(x, weights), whose result has that shape; or NULL if the weights hold no such repeats. */
Value matmul_without_repeats(Value x, Value weights, Dims shape);

#endif
