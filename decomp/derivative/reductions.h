/* The derivatives of the reductions and the scans. */
#ifndef DIMC_DECOMP_DERIVATIVE_REDUCTIONS_H
#define DIMC_DECOMP_DERIVATIVE_REDUCTIONS_H

#include "decomp/derivative/backward.h"

DerivativeRule derive_sum, derive_mean, derive_prod, derive_reduce_extremum, derive_cumsum, derive_cumprod;

#endif
