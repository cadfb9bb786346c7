/* The rewrites behind the built-in passes. Each returns a new graph, as from `graph_begin`. */
#ifndef DIMC_PASSES_REWRITES_H
#define DIMC_PASSES_REWRITES_H

#include "ir/walk.h"
#include "passes/passes.h"

Graph *decompose_composites(const Graph *graph, const PassOptions *options);
Graph *simplify_graph(const Graph *graph);
Graph *fold_constants(const Graph *graph);
Graph *merge_duplicates(const Graph *graph);

/* A RewriteNode that builds each composite as its primitives. It takes no `user`. */
Values copy_as_primitives(void *user, Graph *graph, const Node *old, const Value *operands);

/* `graph_rewrite` onto `rewrite->facts`, which takes over the caller's reference to them, also on failure. */
Graph *rewrite_with_own_facts(const Graph *graph, const Rewrite *rewrite);

/* Ends a scratch arena that was begun before the graph, though cleanups end in reverse order. */
Graph *outlive_scratch(Graph *graph, Scratch *scratch);

/* The answer of a RewriteNode that replaces a node of one result by `value`. */
static inline Values only_result(Value value)
{
    return (Values){&value->node->results[value->index], 1};
}

/* The bytes that `known.bytes` points to. */
size_t known_size(Value value);

#endif
