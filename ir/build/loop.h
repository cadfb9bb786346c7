/* Building a `loop` from a function that builds one trip. This stacks the running sums of the rows of x:
 *
 *     static Trip add_row(void *x, Graph *body, Dim number, Values carried)
 *     {
 *         Value sum = Add(carried.items[0], Gather(capture(body, x), DimScalar(body, number), 0));
 *         return trip_results(body, NULL, VALUES(sum), VALUES(sum));
 *     }
 *
 *     LoopRule rule = {.trip = add_row, .user = x, .trips = dim_of(x, 0), .initial = VALUES(zeros)};
 *     Values sums = build_loop(graph, &rule);
 *
 * The types of the carried values are found by iterating to a fixed point, so the function may be called
 * several times, each time for a new body. Each of their dims is first taken to stay as it is. If a trip
 * changes it, it is taken to grow by that much in every trip, as in P + i. If that fails too, it becomes a
 * symbol of the body. The value of a carried integer is followed in the same way, so a counter is known as a
 * dim. */
#ifndef DIMC_IR_BUILD_LOOP_H
#define DIMC_IR_BUILD_LOOP_H

#include "ir/build/body.h"

/* What one trip gives. These may be values from outside the body. */
typedef struct Trip {
    Value condition; /* whether to go on, in a loop that has a condition */
    Values carried, stacked;
    int joined; /* so many at the end of `stacked` are concatenated along their first axis instead */
} Trip;

Trip trip_results(Graph *body, Value condition, Values carried, Values stacked); /* copies the lists */

/* A loop inside k others is built again for each body of theirs, which makes about 2^k times. With a memory,
 * each build starts from the last one's fixed point, and usually needs one body. Its shapes may be less
 * simple. */
typedef struct LoopMemory {
    Arena *arena; /* set by the caller, who leaves the rest zeroed */
    struct Track *tracks;
    int count;
} LoopMemory;

typedef struct LoopRule {
    /* `body` is an open body, or for a loop of exactly one trip, the loop's own graph. */
    Trip (*trip)(void *user, Graph *body, Dim number, Values carried);
    void *user;
    const char *name;   /* of the body; NULL for "step" */
    Dim trips;          /* the most that it makes, and none if it is negative; NULL for no limit */
    Value condition;    /* whether to make the first trip; NULL for a loop that only counts */
    Values initial;     /* of the carried values */
    LoopMemory *memory; /* or NULL */
} LoopRule;

/* The last carried values, and then the stacked ones, in the builder's arena. Where sizes alone decide the
 * condition, as in `while (k < N) k++`, the loop becomes a counted one. */
Values build_loop(Graph *graph, const LoopRule *rule);

#endif
