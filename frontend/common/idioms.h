/* Operations that ONNX and Paddle both have and dimc has no single op for. */
#ifndef DIMC_FRONTEND_COMMON_IDIOMS_H
#define DIMC_FRONTEND_COMMON_IDIOMS_H

#include "frontend/common/pieces.h"
#include "frontend/common/ranges.h"
#include "frontend/common/reshape.h"

static inline Value InverseDeviation(Value variance, double epsilon)
{
    return Pow(Add(variance, Like(variance, epsilon)), Like(variance, -0.5));
}

/* Random floats in [0, 1). A seed without a name is left out. */
static inline Value UnitUniform(Graph *graph, DType dtype, Dims shape, Attr seed)
{
    Attrs attrs = ATTRS(A_DIMS("shape", shape), A_DTYPE("dtype", dtype), seed);
    return build(graph, "random_uniform", NO_VALUES, attrs).items[0];
}

/* True with the probability that each element gives. */
static inline Value Bernoulli(Value p, Attr seed)
{
    require_float(p, "the probabilities");
    p = Widened(p);
    return Less(UnitUniform(p->graph, dtype_of(p), shape_of(p), seed), p);
}

#endif
