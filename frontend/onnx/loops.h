/* The one loop behind ONNX's Loop, Scan and SequenceMap. A mapping describes a trip, and this finds a way to
 * build it. The first of these that works is taken:
 *
 *   1. A `loop` of the IR. A sequence that the body only appends to is not carried: each trip gives what it
 *      appends, and the loop joins that (frontend/common/appended.h).
 *   2. Where the first trip changes a rank, as `total = 0; total += x[i]` does, that trip comes before the
 *      loop, which is assumed to have it.
 *   3. Where the body cannot be built, a constraint says that the loop makes no trip.
 *
 * A loop of a constant count is unrolled where the model cannot be typed otherwise, or where it has few trips
 * and their sizes follow no formula (frontend/onnx/choices.h). */
#ifndef DIMC_FRONTEND_ONNX_LOOPS_H
#define DIMC_FRONTEND_ONNX_LOOPS_H

#include "frontend/onnx/node.h"

typedef struct OnnxTrip {
    const void *user;
    Value number; /* an i64 scalar, from 0 */
    /* The trip replaces the first two, and sets the third. */
    Value *goes_on; /* true at first */
    Item *carried;
    Value *emitted;
} OnnxTrip;

typedef struct OnnxLoop {
    /* It gets the node as the body sees it, and may be called any number of times. */
    void (*build_trip)(const OnnxNode *node, const OnnxTrip *trip);
    const void *user;
    Value count;     /* the most trips, or NULL */
    Value condition; /* for the first trip, or NULL */
    const Item *carried;
    int carried_count, emitted_count;
    bool unrolls; /* in any case */
} OnnxLoop;

typedef struct OnnxLoopResults {
    Item *carried;
    Value *emitted; /* stacked along a new first axis; NULL where no trip is built */
} OnnxLoopResults;

OnnxLoopResults onnx_loop(const OnnxNode *node, const OnnxLoop *loop);

#endif
