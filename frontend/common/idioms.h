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

#endif
