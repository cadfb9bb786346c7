/* Writes the GeneratedFunction for a run of micro-ops:
 *
 *     for each row:
 *         while a whole bank of vectors is left:  all the micro-ops, on those vectors
 *         the same for half a bank, for single vectors, and last for one that is not full
 *         move each cursor to the next row */
#ifndef DIMC_RUNTIME_CPU_GENERATE_FUNCTION_H
#define DIMC_RUNTIME_CPU_GENERATE_FUNCTION_H

#include "runtime/cpu/generate/arithmetic.h"
#include "runtime/cpu/loop/selection.h"

/* The micro-ops [begin, end) of a microprogram, which are those of whole superinstructions. */
typedef struct MicroOpRun {
    const Microprogram *microprogram;
    int begin, end;
} MicroOpRun;

/* Appends the function to the emitter's code, and fills in `operands` as a GeneratedCode has them. Returns
 * their number, or 0 if there would be too many, and then appends nothing. */
int emit_function(Emitter *emitter, MicroOpRun run, int operands[MOST_CURSORS]);

#endif
