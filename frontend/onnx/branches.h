/* The one branch behind ONNX's If and the axes that only a run gives. The first of these that applies is
 * taken:
 *
 *   1. Where the facts decide the condition, only that branch is built, and in the node's own graph.
 *   2. Where one branch cannot be built, a constraint says that the other is taken.
 *   3. Where the branches differ in rank and sizes decide, one is assumed (frontend/onnx/choices.h).
 *   4. Otherwise it is an `if` of the IR. */
#ifndef DIMC_FRONTEND_ONNX_BRANCHES_H
#define DIMC_FRONTEND_ONNX_BRANCHES_H

#include "frontend/onnx/node.h"

typedef struct OnnxBranches {
    /* Gets the node as one branch sees it, and sets its outputs. It may be called twice for a branch. */
    void (*build)(OnnxNode *node, bool is_then, const void *user);
    const void *user;
    bool then_is_meant; /* see `onnx_chooses_else` */
} OnnxBranches;

void onnx_branch(OnnxNode *node, Value condition, const OnnxBranches *branches);

#endif
