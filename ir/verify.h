/* Checks what the builder is meant to guarantee, so that a faulty pass or rule is caught where it acts. */
#ifndef DIMC_IR_VERIFY_H
#define DIMC_IR_VERIFY_H

#include "ir/graph.h"

void graph_verify(const Graph *graph); /* fails on a broken invariant */

#endif
