/* How a formula is mapped onto a device's threads, as far as that holds for all sizes.
 *
 * The axes are of two kinds. Each point of the kept axes is a row, and the threads that share a row divide
 * its walked axes among them. The walked axes are the reduced ones; a formula without any walks all its axes,
 * as one long row. A row takes one pass for each round of reductions, and a last one for what follows them:
 *
 *     layer norm    pass 0: load x, sum it    pass 1: sum (x - mean)^2    pass 2: store (x - mean) * ...
 *
 * A thread loads a chunk of several vectors at a time, and keeps it in registers from pass to pass. So where
 * a row has enough threads for one chunk each, x is read from memory once. A vector lies along the innermost
 * axis. If that is a kept one, as the channels of an NHWC batch norm are, then each lane is a row of its own.
 */
#ifndef DIMC_RUNTIME_DEVICE_SOURCE_MAPPING_H
#define DIMC_RUNTIME_DEVICE_SOURCE_MAPPING_H

#include "runtime/device/drivers/driver.h"
#include "runtime/kernel/plan.h"

enum { VECTOR_BYTES = 16 }; /* the most that a thread loads or stores at once */

typedef struct AxisList {
    int items[MAX_RANK], count; /* the outermost first */
} AxisList;

/* How an access moves from one lane of a vector to the next. */
typedef enum LaneStride { LANES_SAME, LANES_DENSE, LANES_STRIDED } LaneStride;

typedef struct MappedInstruction {
    bool walks; /* it differs along the walked axes */
    int pass;   /* the first pass in which it is known; for a reduction, the one that computes it */
    bool is_literal;
    Scalar literal;
    bool uses_memory; /* it has an access, and is no literal; the rest is only for those */
    LaneStride lanes;
    bool staged; /* a chunk's loads are all issued before their first use, and kept for the next pass */
} MappedInstruction;

/* Each formula is compiled twice. The vector variant has 32-bit indices, and needs aligned accesses. */
typedef enum Variant { VARIANT_VECTOR, VARIANT_SCALAR, VARIANT_COUNT } Variant;

typedef struct FormulaMapping {
    const Plan *plan;
    const Kernel *kernel;
    AxisList kept, walked;
    int vector_axis;     /* or -1 where there is no axis */
    bool lanes_are_rows; /* the vector axis is kept */
    MappedInstruction *instructions;
    int reducing_passes, reduction_count;
    bool rereads;     /* a pass after the first walks the row again */
    bool stores_rows; /* some result has one value for each row */
    int lanes[VARIANT_COUNT], chunk_vectors[VARIANT_COUNT];
    int resident_groups; /* on one processor: the compiler leaves registers for so many */
    VEC(Slot) strides;   /* those that are arguments: all but the constants 0 and 1 */
} FormulaMapping;

const FormulaMapping *map_formula(Arena *arena, const Plan *plan, const Kernel *kernel, const Device *device);

#endif
