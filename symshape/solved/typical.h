/* Accepted sizes that are near to wanted ones, at which a report can rank costs and show numbers. For
 *
 *     p + s <= 64,    t >= p + s,    h % 32 == 0
 *
 * and 256 wanted for each, they are p = 32, s = 32, t = 256 and h = 256. */
#ifndef DIMC_SYMSHAPE_TYPICAL_H
#define DIMC_SYMSHAPE_TYPICAL_H

#include "symshape/facts/facts.h"

/* Changes each size, which comes in as the wanted one. Returns false if no accepted input sizes were found. A
 * data-dependent size follows the inputs, and stays as it is if nothing fits those. */
bool facts_typical(const Facts *facts, Arena *arena, SymbolSize *sizes, int count);

#endif
