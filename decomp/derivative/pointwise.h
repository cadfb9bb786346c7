/* The derivatives of the pointwise primitives, and of their broadcasts. */
#ifndef DIMC_DECOMP_DERIVATIVE_POINTWISE_H
#define DIMC_DECOMP_DERIVATIVE_POINTWISE_H

#include "decomp/derivative/backward.h"

DerivativeRule derive_neg, derive_abs, derive_exp, derive_expm1, derive_log, derive_log1p, derive_sqrt,
    derive_tanh, derive_sigmoid, derive_erf, derive_sin, derive_cos, derive_cast, derive_add, derive_sub,
    derive_mul, derive_div, derive_rem, derive_pow, derive_extremum, derive_atan2, derive_where;

/* Undoes a broadcast from `shape`, also one that only the sizes of a run decide. */
Value sum_to_shape(Value g, Dims shape);

#endif
