/* Generates the source of a formula, with the entry points "vector" and "scalar". mapping.h explains the
 * words. Both take, in this order:
 *
 *     an address for each load and store that is no literal, then `mail` and `laps` (see prelude.cl)
 *     the fields of a FormulaGrid
 *     a DIVISOR for each kept axis but the first, and likewise for the walked ones, counted in vectors
 *     the mapping's `strides`
 *
 * In the text, p3 is the memory of access 3, v5 the value of instruction 5, and k2 the counter of axis 2. */
#ifndef DIMC_RUNTIME_DEVICE_SOURCE_FORMULA_H
#define DIMC_RUNTIME_DEVICE_SOURCE_FORMULA_H

#include "runtime/device/source/mapping.h"

/* How the rows are dealt to the threads at given sizes. In a group, 2^bits threads share a row, so the group
 * has a tile of THREADS >> bits rows. A team of several groups shares a tile whose rows are long. */
typedef struct FormulaGrid {
    int64_t rows, length; /* the products of the kept and of the walked extents; a vector counts as one */
    int64_t origin;       /* the first row; without reductions, the first vector of the one row */
    int64_t divisor;      /* of a mean */
    int64_t bits;
    int64_t low_bits; /* of a thread's number, which choose its row where rows interleave in memory; else 0 */
    int64_t tiles, teams;
    int64_t members;    /* of a team */
    int64_t chunks;     /* that each thread takes in a pass */
    int64_t first_pass; /* where teams cannot wait for each other: the one that this launch makes */
} FormulaGrid;

enum { MAIL_BYTES = 32 }; /* for each total of a group: two boxes of two letters */

const char *formula_source(Arena *arena, const FormulaMapping *mapping, bool has_f64);

/* The vector variant of a contraction's epilogue, as the macros that geometry.cl puts into that contraction's
 * kernel. Its parameters are those above, without the mail, the laps and the grid. */
const char *epilogue_source(Arena *arena, const FormulaMapping *mapping, bool has_f64);

#endif
