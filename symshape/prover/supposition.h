/* A predicate that the prover takes for a fact for a while, to reason about one case of a conditional. What
 * it learns from it goes through the undo log, and is taken back at the end, or by a failure.
 *
 *     supposition_begin(&supposition, prover, n >= 5);
 *     ...                                                   here, min(n, 4) is 4
 *     supposition_end(&supposition);
 */
#ifndef DIMC_SYMSHAPE_SUPPOSITION_H
#define DIMC_SYMSHAPE_SUPPOSITION_H

#include "symshape/prover/prover.h"

typedef struct Supposition {
    Prover *prover;
    Scratch scratch; /* holds its part of the undo log */
    Cleanup cleanup;
    /* The state of the prover to go back to. */
    UndoLog log;
    int64_t version;
    bool was_contradictory, had_expansions;
} Supposition;

/* Each split into cases doubles the work, so suppositions nest only a few deep. */
static inline bool may_suppose(const Prover *prover)
{
    return prover->open_suppositions < 4;
}

void supposition_begin(Supposition *supposition, Prover *prover, Pred pred);
void supposition_end(Supposition *supposition);

#endif
