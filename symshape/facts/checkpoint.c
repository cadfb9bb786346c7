#include "symshape/facts/checkpoint.h"

#include "symshape/facts/record.h"

void checkpoint_save(Facts *facts, void *place, size_t size)
{
    undo_save(&facts->prover.undo, place, size);
}

static void stop_logging_if_outermost(const Checkpoint *checkpoint)
{
    UndoLog *log = &checkpoint->facts->prover.undo;
    if (checkpoint->is_outermost)
        *log = (UndoLog){.generation = log->generation};
}

/* The version goes forwards, so that no answer that was cached in between counts again. */
static void roll_back(void *argument)
{
    const Checkpoint *checkpoint = argument;
    Prover *prover = &checkpoint->facts->prover;
    undo_back_to(&prover->undo, checkpoint->mark);
    prover->contradictory = checkpoint->was_contradictory;
    prover->has_expansions = checkpoint->had_expansions;
    prover->version++;
    stop_logging_if_outermost(checkpoint);
}

void checkpoint_begin(Checkpoint *checkpoint, Facts *facts, Arena *arena)
{
    UndoLog *log = &facts->prover.undo;
    *checkpoint = (Checkpoint){.facts = facts,
                               .is_outermost = !log->arena,
                               .mark = log->latest,
                               .was_contradictory = facts->prover.contradictory,
                               .had_expansions = facts->prover.has_expansions};
    defer(arena->env, &checkpoint->cleanup, roll_back, checkpoint);
    if (checkpoint->is_outermost)
        log->arena = arena;
    log->generation++;
}

void checkpoint_end(Checkpoint *checkpoint)
{
    defer_cancel(checkpoint->facts->prover.arena.env, &checkpoint->cleanup);
    stop_logging_if_outermost(checkpoint);
}

bool facts_have_checkpoint(const Facts *facts)
{
    return facts->prover.undo.arena != NULL;
}
