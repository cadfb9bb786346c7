/* Lets the editing of a model (edit/analysis.h) watch its import. A name is given by its address in the
 * decoded model, which tells equal names in different graphs apart. */
#ifndef DIMC_FRONTEND_ONNX_OBSERVER_H
#define DIMC_FRONTEND_ONNX_OBSERVER_H

#include "ir/graph.h"

typedef struct OnnxObserver {
    void *user;
    void (*begin)(void *user, Graph *graph); /* of each attempt at the model */
    void (*defined)(void *user, const char *name, Value value);
    void (*thawed)(void *user, const char *input, Value value); /* `--dynamic` has replaced a node's input */
    void (*pads_same)(void *user, const char *output);          /* and here has given a node "same" padding */
    /* What stands for the output of a node that dimc cannot map, or NULL. */
    Value (*stand_in)(void *user, Graph *graph, const char *name);
    bool refuses_assumptions; /* a node that needs one counts as unsupported, unless it is about size 0 */
} OnnxObserver;

#endif
