/* The fast Fourier transform, as a few small matrix products. */
#ifndef DIMC_DECOMP_FOURIER_H
#define DIMC_DECOMP_FOURIER_H

#include "decomp/reading.h"

/* Two tensors of one shape. The imaginary part is NULL for real numbers. */
typedef struct Complex {
    Value real, imaginary;
} Complex;

/* y[k] = the sum of z[j] * exp(sign * 2 pi i * j * k / n), for each column of z[n, batch] and for k below
 * `wanted`, which is at most n. The sign is 1 or -1. */
Complex fourier_transform(Complex z, Dim wanted, int sign);

#endif
