/* Computes the values of a graph that depend on constants alone, whatever their size. */
#ifndef DIMC_FRONTEND_ONNX_EDIT_EVALUATE_H
#define DIMC_FRONTEND_ONNX_EDIT_EVALUATE_H

#include "ir/graph.h"

typedef struct Evaluation {
    Arena *arena; /* holds the elements */
    Map done;     /* a value, to its Tensor; that has no data where the value is not constant */
    int64_t work; /* the elements that may still be read and written */
} Evaluation;

/* NULL if it is not constant, or too costly. */
const Tensor *evaluate_constant(Evaluation *evaluation, Value value);

#endif
