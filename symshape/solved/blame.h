/* Why sizes are refused, and what would mend them. */
#ifndef DIMC_SYMSHAPE_BLAME_H
#define DIMC_SYMSHAPE_BLAME_H

#include "symshape/facts/facts.h"

/* The first constraint that is false at `sizes`, whatever the other symbols are, or NULL. It has a symbol
 * of `sizes`. */
const Fact *facts_first_broken(const Facts *facts, Arena *arena, SymbolSizes sizes);

/* The accepted values of `symbol` that are next to its value in `sizes`, while the other symbols of `sizes`
 * keep theirs. The rest are free, but above 0 where they can be. Each is -1 if none was found. */
typedef struct Neighbours {
    int64_t below, above;
} Neighbours;

Neighbours facts_nearest(const Facts *facts, Arena *arena, SymbolSizes sizes, Dim symbol);

/* A refusal in the terms of the solved form (accepts.h). If h = 32 and w = 33 break the constraint
 * n == 0 or h*w == 16*(h // 4)*(w // 4), the plain reason is n == 0 or w % 4 == 0, and only w is to blame. */
enum { MOST_CULPRITS = 6 };

typedef struct Blame {
    Pred pred; /* the constraint, or what is false of its solved form, if that is simpler */
    int count;
    Dim culprits[MOST_CULPRITS];       /* the symbols that can mend it; if none can, all that it has */
    Neighbours nearest[MOST_CULPRITS]; /* never 0 */
} Blame;

Blame facts_blame(Facts *facts, Arena *arena, SymbolSizes sizes, const Fact *broken);

/* The constraint that stands behind one predicate of the solved form: the first to refuse sizes that only
 * this predicate rules out. NULL if no such sizes are found. */
const Fact *facts_reason_for(const Facts *facts, Arena *arena, Preds accepts, int index);

#endif
