/* Taking back what was added to a set of facts when the work that added it fails.
 *
 * While a checkpoint is open, each place that is about to change is first copied to an undo log. A failure
 * copies the log back, the latest entry first. So both take time in proportion to what changed, however many
 * facts there are. Neither opening a checkpoint nor undoing allocates.
 *
 *     checkpoint_begin(&checkpoint, facts, arena);
 *     facts_add(facts, n_is_even, ...);
 *     facts_add(facts, n_is_7, ...);      fails, and N is no longer known to be even
 *     checkpoint_end(&checkpoint);
 */
#ifndef DIMC_SYMSHAPE_CHECKPOINT_H
#define DIMC_SYMSHAPE_CHECKPOINT_H

#include "symshape/facts/facts.h"
#include "symshape/prover/undo.h"

typedef struct Checkpoint {
    Facts *facts;
    bool is_outermost;                      /* its arena holds the log, which nested checkpoints share */
    const UndoEntry *mark;                  /* the latest entry of the log when it began */
    bool was_contradictory, had_expansions; /* the prover's two flags, which are not logged */
    Cleanup cleanup;
} Checkpoint;

/* Until `checkpoint_end`, a failure puts back the symbols, the constraints and all that was learnt from them.
 * The arena must last that long. Checkpoints nest: what an inner one kept, an outer one can still undo. */
void checkpoint_begin(Checkpoint *checkpoint, Facts *facts, Arena *arena);
void checkpoint_end(Checkpoint *checkpoint);
bool facts_have_checkpoint(const Facts *facts);

/* Logs a place before it is written, if a checkpoint is open. The owner of the facts may log state of its own
 * that must be undone together with them. */
void checkpoint_save(Facts *facts, void *place, size_t size);
#define CHECKPOINT_SAVE(facts, place) checkpoint_save(facts, (void *)&(place), sizeof(place))

#endif
