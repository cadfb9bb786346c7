/* The source of single instructions of a formula, on one vector. formula.c puts the loops around them.
 *
 * A load fetches the whole vector into the registers x3, the arithmetic runs in a loop over the lanes `j`,
 * and a store writes the registers that this loop has filled. */
#ifndef DIMC_RUNTIME_DEVICE_SOURCE_LANES_H
#define DIMC_RUNTIME_DEVICE_SOURCE_LANES_H

#include "runtime/device/source/mapping.h"

typedef struct FormulaWriter {
    Text *text;
    const FormulaMapping *mapping;
    const Instruction *instructions;
    const MappedInstruction *mapped;
    int count;
    bool has_f64;
    bool in_contraction; /* an epilogue within its contraction's kernel, which has the result in `finished` */
    /* Of the variant that is being written. */
    int lanes, chunk_vectors;
    int row_lanes; /* of a value that is the same along a row: `lanes` where those are rows, and else 1 */
    const char *index_type;
} FormulaWriter;

/* Declares the counter of each axis, from a flat position among them. */
void write_counters(const FormulaWriter *writer, const AxisList *axes, const char *position);

/* Each takes the position of an instruction. */
void write_registers(const FormulaWriter *writer, int position); /* for a whole chunk, if it is staged */
void write_load(const FormulaWriter *writer, int position);
void write_before_lanes(const FormulaWriter *writer, int position);
void write_lane(const FormulaWriter *writer, int position); /* of a reduction: its result, from its total */
void write_accumulation(const FormulaWriter *writer, int position);
void write_after_lanes(const FormulaWriter *writer, int position);

#endif
