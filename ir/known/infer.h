/* Chooses how to follow the result of each primitive, and follows the ops that only move elements. */
#ifndef DIMC_IR_KNOWN_INFER_H
#define DIMC_IR_KNOWN_INFER_H

#include "ir/known/known.h"

void known_infer(Node *primitive); /* for the builder, once the node is typed */

/* One element of a tensor. */
typedef struct ElementRef {
    Value value;
    int index; /* row-major */
} ElementRef;

/* For a small primitive that only moves elements: where each one of its result comes from. Otherwise NULL. */
const ElementRef *known_sources(const Node *node);

#endif
