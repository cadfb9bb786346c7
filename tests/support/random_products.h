/* Moves of contractions and windows, on floats, narrow weights and 8-bit integers. */
#ifndef DIMC_TESTS_RANDOM_PRODUCTS_H
#define DIMC_TESTS_RANDOM_PRODUCTS_H

#include "support/random_maker.h"

Value move_matmul(Maker *maker, Value x);
Value move_attention(Maker *maker, Value x);
Value move_half_precision(Maker *maker, Value x);
Value move_spatial(Maker *maker, Value x);
Value move_integer_product(Maker *maker, Value x);

#endif
