/* Moves of pointwise ops, reductions and scans. */
#ifndef DIMC_TESTS_RANDOM_FORMULAS_H
#define DIMC_TESTS_RANDOM_FORMULAS_H

#include "support/random_maker.h"

Value move_unary(Maker *maker, Value x);
Value move_binary(Maker *maker, Value x);
Value move_reduction(Maker *maker, Value x);
Value move_normalisation(Maker *maker, Value x);
Value move_sorting(Maker *maker, Value x);
Value move_whole_numbers(Maker *maker, Value x);
Value move_along_axes(Maker *maker, Value x);

#endif
