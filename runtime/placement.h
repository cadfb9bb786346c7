/* Gives the temporary and the output buffers of a stage their offsets, in one block for each kind. */
#ifndef DIMC_RUNTIME_PLACEMENT_H
#define DIMC_RUNTIME_PLACEMENT_H

#include "runtime/kernel/frame.h"

/* The sizes of the two blocks. */
typedef struct Footprint {
    size_t temporary, output;
} Footprint;

/* A part of one of those blocks, in bytes. */
typedef struct Placement {
    size_t offset, size;
} Placement;

/* Fills in `placements`, which has an item for each buffer of the plan. */
Footprint place_buffers(const Plan *plan, const Stage *stage, const Frame *frame, Placement *placements);

#endif
