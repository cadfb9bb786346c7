/* Moves that only move elements. Apart from the last two, they take any element type, and keep it. */
#ifndef DIMC_TESTS_RANDOM_MOVEMENT_H
#define DIMC_TESTS_RANDOM_MOVEMENT_H

#include "support/random_maker.h"

Value move_transpose(Maker *maker, Value x);
Value move_reshape(Maker *maker, Value x);
Value move_along_one_axis(Maker *maker, Value x);
Value move_thin(Maker *maker, Value x);
Value move_retyped(Maker *maker, Value x);
Value move_scatter(Maker *maker, Value x);

/* Some places along an axis, picked by x's own elements or by a new input's. */
Value random_places(Maker *maker, Value x, int axis);

#endif
