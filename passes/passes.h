/* The passes, and the manager that runs them in a row.
 *
 * No function here changes its graph. Each returns a new one, as from `graph_begin`, with the same inputs
 * and the same accepted sizes unless it says otherwise. */
#ifndef DIMC_PASSES_PASSES_H
#define DIMC_PASSES_PASSES_H

#include "ir/graph.h"

typedef struct Names {
    const char *const *items;
    int count;
} Names;

#define NAMES(...) ((Names){(const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))})

/* Zeroed, it decomposes every composite. */
typedef struct PassOptions {
    Names keep; /* composites that stay whole */
    Names only; /* if there are any, all other composites stay whole */
} PassOptions;

typedef struct Pass {
    const char *name; /* NULL ends an array of them */
    Graph *(*run)(const struct Pass *pass, const Graph *graph, const PassOptions *options);
    void *host; /* for a pass that a host registered */
} Pass;

const Pass *builtin_passes(void);

/* Zeroed, it is the default pipeline, which leaves primitives only. */
typedef struct Pipeline {
    Names passes; /* in the order in which they run; none stands for the default ones */
    PassOptions options;
    const Pass *host_passes; /* further ones that `passes` may name */
    int host_pass_count;
    /* If not NULL, it is shown the result of each pass, and the time that the pass took. It may fail. */
    void (*after)(void *user, const Pass *pass, const Graph *graph, double seconds);
    void *user;
} Pipeline;

/* An unknown pass, or an unknown op in the options, fails with STATUS_USAGE before any pass runs. */
Graph *run_passes(const Graph *graph, const Pipeline *pipeline);

/* Puts sizes in place of input symbols; the result has facts of its own. A size that the graph does not
 * accept fails with the constraints that it breaks. */
Graph *specialise(const Graph *graph, const NamedSize *sizes, int count);

/* Of the interface, the ops, the attributes, the constants' bytes and the constraints, but not of inner names
 * or places. The same in every process. */
uint64_t graph_hash(const Graph *graph);

typedef struct GradientRequest {
    Names wrt;         /* inputs and named constants */
    const char *of;    /* an output; NULL for the first */
    bool with_outputs; /* also return the outputs, ahead of the gradients, and keep the updates */
} GradientRequest;

/* The function that takes the inputs and then OF_grad, and returns NAME_grad for each name. It holds
 * primitives only, and is not simplified: run the passes on it. A weight that a pass has absorbed is
 * refused (passes/absorption.h). */
Graph *differentiate(const Graph *graph, const GradientRequest *request);

#endif
