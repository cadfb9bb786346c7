/* The derivatives of matmul, conv and the window reductions. Those of the linear ones are ops of their own
 * kind, so they run on the same kernels. */
#ifndef DIMC_DECOMP_DERIVATIVE_PRODUCTS_H
#define DIMC_DECOMP_DERIVATIVE_PRODUCTS_H

#include "decomp/derivative/backward.h"

DerivativeRule derive_matmul, derive_conv, derive_window_max, derive_window_sum;

#endif
