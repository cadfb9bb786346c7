/* Seeded random graphs of primitives, with symbolic sizes, for comparing the engines. */
#ifndef DIMC_TESTS_RANDOM_GRAPH_H
#define DIMC_TESTS_RANDOM_GRAPH_H

#include "ir/graph.h"

typedef struct Dice {
    uint64_t state;
} Dice;

/* The same in every run, unless the environment variable DIMC_TEST_SEED picks others. */
long test_seed(void);
Dice seeded_dice(int series);
int dice_below(Dice *dice, int count);
double dice_between(Dice *dice, double low, double high);

/* Its inputs' dims are constants, the symbols A, B and C, and multiples of those. Other sizes may depend on
 * data. Inputs and outputs have any element type, and the inputs' elements must lie from -2 to 3. It is
 * defined at all sizes. Every result is well conditioned: an op that jumps reads only values on which all
 * engines agree exactly. */
Graph *random_graph(Context *context, Dice *dice);

#endif
