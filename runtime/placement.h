/* Gives the temporary and the output buffers of a stage their offsets, in one block for each kind. */
#ifndef DIMC_RUNTIME_PLACEMENT_H
#define DIMC_RUNTIME_PLACEMENT_H

#include "runtime/kernel/frame.h"

/* The sizes of the two blocks. */
typedef struct Footprint {
    size_t temporary, output;
} Footprint;

typedef struct Placement {
    size_t offset, size;
} Placement;

Footprint place_buffers(const Plan *plan, const Stage *stage, const Frame *frame, Placement *placements);

#endif
