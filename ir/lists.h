/* Axes, the shapes of values, and the short lists of dims and integers that rules put together. */
#ifndef DIMC_IR_LISTS_H
#define DIMC_IR_LISTS_H

#include "ir/graph.h"

/* A negative axis counts from the end; one out of range fails. */
int normal_axis(Graph *graph, int64_t axis, int rank);
Dim dim_of(Value x, int64_t axis);
Dims dims_between(Value x, int begin, int end);
Dim element_count(Value x);

static inline int rank_of(Value x)
{
    return x->type.rank;
}

static inline DType dtype_of(Value x)
{
    return x->type.dtype;
}

static inline Dims shape_of(Value x)
{
    return (Dims){x->type.dims, x->type.rank};
}

static inline Dim dim_const(const Graph *graph, int64_t value)
{
    return dim_int(graph->pool, value);
}

Values values_copy(Arena *arena, Values values);

/* Lists in the builder's arena. */
Dims dims_join(Graph *graph, Dims a, Dims b);
Dims dims_replace(Graph *graph, Dims dims, int at, Dim dim);
Dims dims_from_ints(Graph *graph, Ints ints);
Ints ints_range(Graph *graph, int begin, int end);

#endif
