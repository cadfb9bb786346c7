/* What the way backwards through a loop needs to know of each trip: the carried values that the trip began
 * with, and its part of each joined result. A second loop with the same body records that.
 *
 * A carried value of steady shape is stacked. One that changes its shape is flattened and joined, and the
 * sizes that no formula in the trip number gives are stacked too. */
#ifndef DIMC_DECOMP_DERIVATIVE_HISTORY_H
#define DIMC_DECOMP_DERIVATIVE_HISTORY_H

#include "ir/control.h"

typedef struct History {
    const Node *loop;
    Arena *arena;
    Instance steady;
    Value *carried; /* the record of each */
    VEC(Dim) kept;  /* the dims of the body that are recorded */
    Value sizes;    /* i64[trips, kept.count]: their values in each trip */
    Value starts;   /* the same, summed over the trips before */
} History;

History history_record(Arena *arena, const Node *loop);
bool history_is_steady(const History *history, Value value); /* whether a value of the body keeps its shape */

/* One trip, as seen from `graph`, which is the loop's own or an open body inside it. */
typedef struct PastTrip {
    const History *history;
    Graph *graph;
    Value number;
    Instance regular;
    Dim *sizes; /* for each kept dim, once it has been asked for */
} PastTrip;

PastTrip history_trip(const History *history, Graph *graph, Dim number);
Value past_carried(const PastTrip *trip, int index);
/* The trip's part of `whole`, which has the shape of the loop's stacked or joined result `index`. */
Value past_part(const PastTrip *trip, int index, Value whole);

#endif
