/* Compares a fused program with the reference engine, on inputs of any element type. */
#ifndef DIMC_TESTS_COMPARISON_H
#define DIMC_TESTS_COMPARISON_H

#include "runtime/execution.h"
#include "support/devices.h"
#include "support/random_graph.h"

/* Fills a tensor with the values that a test is about. */
typedef enum Filling {
    FILL_SMALL,   /* floats from -2 to 2, and integers from -3 to 3, which are also valid indices */
    FILL_WHOLE,   /* the same in whole numbers, so that sums are exact in any order, and there are ties */
    FILL_EXTREME, /* the ends of the types' ranges, zeros, infinities and NaN, in every pairing */
} Filling;

typedef struct Comparison {
    Graph *graph;
    Program *program;
    Execution *fused, *reference;
    Dice dice;
    const int64_t *sizes; /* of A, B, C, D */
    int runs;
} Comparison;

Tensor *make_inputs(Comparison *comparison, const int64_t *sizes, Filling filling);
/* `units` are those in the last place of the wanted number, or of `least` if that is larger. */
void expect_same(Comparison *comparison, const Tensor *inputs, double units, double least);
void expect_no_fallback(const Comparison *comparison);

/* Compiles `.ir` text for the CPU in one instruction set. False if the machine lacks that. */
bool compare_on_cpu(Comparison *comparison, const char *text, int isa);
/* The same for a device that is present. With `as_gpu`, PoCL runs the groups and the chunks of a GPU.
 * TEST_NVRTC gives no executions. */
Comparison compare_on_device(TestDevice kind, const char *text, bool as_gpu);
void end_comparison(Comparison *comparison); /* closes that device */

#endif
