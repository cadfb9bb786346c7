/* Lets the editing of a model (edit/analysis.h) watch its import. A name is given by its address in the
 * decoded model, which tells equal names in different graphs apart. */
#ifndef DIMC_FRONTEND_ONNX_OBSERVER_H
#define DIMC_FRONTEND_ONNX_OBSERVER_H

#include "frontend/onnx/schema/proto.h"
#include "ir/graph.h"

/* A node that `--dynamic` has changed. */
typedef struct ThawedNode {
    const NodeProto *proto;
    const Value *inputs; /* the new ones, and NULL for each that stays */
    bool pads_same;      /* it has got "same" padding */
    bool is_in_function;
} ThawedNode;

typedef struct OnnxObserver {
    void *user;
    void (*begin)(void *user, Graph *graph); /* of each attempt at the model */
    void (*defined)(void *user, const char *name, Value value);
    void (*thawed)(void *user, const ThawedNode *node);
    /* What stands for the output of a node that dimc cannot map, or NULL. With `knows_op`, the cause is not
     * the op itself, but its form or an unknown input. */
    Value (*unmapped_result)(void *user, Graph *graph, const char *name, bool knows_op);
    bool refuses_assumptions; /* a node that needs one counts as unsupported, unless it is about size 0 */
} OnnxObserver;

#endif
