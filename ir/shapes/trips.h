/* How the sizes in a loop's body change from trip to trip.
 *
 * Each trip binds the body's symbols anew, from what the trip before it gave. A body that takes f32[L] and
 * gives f32[L + 2] thus adds 2 to L. A symbol whose increment never changes is regular:
 *
 *     L in trip k = L in trip 0 + 2*k
 *
 * The trip number is regular. So is a steady symbol, whose increment is 0. */
#ifndef DIMC_IR_SHAPES_TRIPS_H
#define DIMC_IR_SHAPES_TRIPS_H

#include "ir/control.h"

typedef struct TripSizes {
    const Node *node;
    Arena *arena;
    LoopParts parts;
    Facts *facts; /* until `trip_sizes_end`: the body's, and that its trip is below the limit */
    Cleanup cleanup;
    const Type *first_arguments, *next_arguments;

    /* These give the body's symbols their sizes. */
    Instance first;     /* in trip 0, in the caller's symbols */
    Instance next;      /* in the next trip, in the body's own symbols */
    Instance steady;    /* as `first`, for the steady ones */
    Instance increment; /* what a trip adds to each regular one, in the caller's symbols */
} TripSizes;

void trip_sizes_begin(TripSizes *sizes, Arena *arena, const Node *loop);
void trip_sizes_end(TripSizes *sizes);
Instance sizes_in_trip(const TripSizes *sizes, Dim number); /* of the regular symbols, in the caller's */

/* `steady` and `sizes_in_trip`, for a caller that needs nothing else. */
Instance loop_steady_sizes(Arena *arena, const Node *loop);
Instance loop_sizes_in_trip(Arena *arena, const Node *loop, Dim number);

#endif
