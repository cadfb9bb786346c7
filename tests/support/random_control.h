/* Moves that are a branch or a loop, with further moves in their bodies. */
#ifndef DIMC_TESTS_RANDOM_CONTROL_H
#define DIMC_TESTS_RANDOM_CONTROL_H

#include "support/random_maker.h"

Value move_branch(Maker *maker, Value x);
Value move_loop(Maker *maker, Value x);

#endif
