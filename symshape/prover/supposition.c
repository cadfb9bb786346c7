#include "symshape/prover/supposition.h"

static void take_back(void *argument)
{
    const Supposition *supposition = argument;
    Prover *prover = supposition->prover;
    undo_back_to(&prover->undo, supposition->log.latest);
    prover->undo.arena = supposition->log.arena;
    prover->version = supposition->version;
    prover->contradictory = supposition->was_contradictory;
    prover->has_expansions = supposition->had_expansions;
    prover->open_suppositions--;
}

/* Each supposition counts its versions in a range of its own. So what is cached under it never counts again,
 * and what was cached before it counts again afterwards. */
void supposition_begin(Supposition *supposition, Prover *prover, Pred pred)
{
    *supposition = (Supposition){.prover = prover,
                                 .log = prover->undo,
                                 .version = prover->version,
                                 .was_contradictory = prover->contradictory,
                                 .had_expansions = prover->has_expansions};
    prover->undo.arena = scratch_begin(prover->arena.env, &supposition->scratch);
    prover->undo.generation++;
    prover->version = ++prover->suppositions << 32;
    prover->open_suppositions++;
    defer(prover->arena.env, &supposition->cleanup, take_back, supposition);
    prover_assume(prover, pred, true);
}

void supposition_end(Supposition *supposition)
{
    defer_run(supposition->prover->arena.env, &supposition->cleanup);
    scratch_end(&supposition->scratch);
}
