/* Sizes that stand in for symbols. They are apart from the parser, so that a host that reads no file does not
 * link it. */
#ifndef DIMC_FRONTEND_SYNTAX_FIXED_SIZES_H
#define DIMC_FRONTEND_SYNTAX_FIXED_SIZES_H

#include "ir/graph.h"

/* Numbers that the caller puts in place of symbols, as `--dim N=4` does. Of two for one symbol, the later
 * counts. */
typedef struct FixedSizes {
    const NamedSize *items;
    int count;
} FixedSizes;

Dim fixed_size_of(FixedSizes fixed, Dim symbol); /* NULL if the symbol stays */

#endif
