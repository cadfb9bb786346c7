/* Making a new graph from an old one, which is how every pass works. The walk visits each live node of the
 * old graph after its operands, and a callback builds what stands for it in the new one:
 *
 *     static Values drop_neg_neg(void *user, Graph *graph, const Node *old, const Value *operands)
 *     {
 *         if (old->op->primitive == PRIM_NEG && operands[0]->node->op->primitive == PRIM_NEG)
 *             return only_result(operands[0]->node->operands[0]);
 *         return node_copy(graph, old, operands);
 *     }
 *
 *     Graph *result = graph_rewrite(graph, &(Rewrite){.node = drop_neg_neg});
 */
#ifndef DIMC_IR_BUILD_REWRITE_H
#define DIMC_IR_BUILD_REWRITE_H

#include "ir/walk.h"

/* Gives the new results of `old`, whose operands in the new graph are `operands`. The Env's site is the
 * node's. */
typedef Values (*RewriteNode)(void *user, Graph *graph, const Node *old, const Value *operands);

/* Gives what stands for a function that a node has, as from `graph_begin`, with the same types. A pass calls
 * itself here. The RewriteNode then sees the old node with the new function. */
typedef Graph *(*RewriteFunction)(void *user, const Graph *function);

typedef struct Rewrite {
    RewriteNode node;         /* NULL copies; inputs are never passed to it */
    RewriteFunction function; /* NULL leaves the functions of calls, branches and loops as they are */
    void *user;
    Facts *facts;            /* what the new graph starts with; NULL for the old graph's */
    Substitution substitute; /* for the inputs' types, with `user`; may be NULL */
    Value *new_values;       /* if not NULL, gets the new value for each old value's id */
    /* May be NULL. Gives what stands for an input, such as a constant or an input of another type, or NULL to
     * keep it. */
    Value (*input)(void *user, Graph *graph, Value old);
    bool keeps_sources; /* the source values stay, for reports, and so do the nodes that only they need */
} Rewrite;

/* A new graph, as from `graph_begin`, with the same inputs, outputs and updates. Names carry over, and the
 * nodes built for an old one reuse its data-dependent symbols. Fails if a result's type provably changes. */
Graph *graph_rewrite(const Graph *old, const Rewrite *rewrite);

/* The answer of a RewriteNode that replaces a node of one result by `value`. */
static inline Values only_result(Value value)
{
    return (Values){&value->node->results[value->index], 1};
}

/* The same op on these operands. The shape rule runs only if their types differ from the old ones. */
Values node_copy(Graph *graph, const Node *old, const Value *operands);
/* The same with a substitution in its attributes and its constant. */
Values node_substitute(Graph *graph, const Node *old, const Value *operands, Substitution substitute,
                       void *user);

#endif
