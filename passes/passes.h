/* The passes, and the manager that runs them in a row. The default ones are these, shown on a `batch_norm` of
 * x with a constant mean and variance:
 *
 *     decompose   builds each composite by its rule, here as
 *                 (x - reshape(mean)) * pow(reshape(variance) + epsilon, -0.5)
 *     simplify    merges chains of views, and drops ops that change nothing; here there are none
 *     fold        computes what depends on constants alone, which leaves (x - a) * b
 *     cse         builds equal ops on equal operands once
 *
 * No pass changes its graph. Each is a rewrite (ir/build/rewrite.h) that returns a new one, as from
 * `graph_begin`, with the same inputs and the same accepted sizes. Dead nodes are dropped on the way. */
#ifndef DIMC_PASSES_PASSES_H
#define DIMC_PASSES_PASSES_H

#include "ir/graph.h"

#define NAMES(...)                                                                                           \
    ((NameList){(const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))})

/* Zeroed, it decomposes every composite. */
typedef struct PassOptions {
    NameList keep; /* composites that stay whole */
    NameList only; /* if there are any, all other composites stay whole */
} PassOptions;

typedef struct Pass {
    const char *name; /* NULL ends an array of them */
    Graph *(*run)(const struct Pass *pass, const Graph *graph, const PassOptions *options);
    void *host; /* for a pass that a host registered */
} Pass;

const Pass *builtin_passes(void);

/* Zeroed, it is the default pipeline, which leaves primitives only. */
typedef struct Pipeline {
    NameList passes; /* in the order in which they run; none stands for the default ones */
    PassOptions options;
    const Pass *host_passes; /* further ones that `passes` may name */
    int host_pass_count;
    /* If not NULL, it is shown the result of each pass, and the time that the pass took. It may fail. */
    void (*after)(void *user, const Pass *pass, const Graph *graph, double seconds);
    void *user;
} Pipeline;

/* An unknown pass, or an unknown op in the options, fails with STATUS_USAGE before any pass runs. */
Graph *run_passes(const Graph *graph, const Pipeline *pipeline);

#endif
