/* The undo log of a set of facts. */
#include "symshape/facts/checkpoint.h"

#include "symshape/prover/knowledge.h"

#include <string.h>

typedef struct UndoEntry {
    const struct UndoEntry *earlier;
    void *place;
    size_t size;
    char bytes[];
} UndoEntry;

void checkpoint_save(Facts *facts, void *place, size_t size)
{
    Checkpoint *checkpoint = facts->checkpoint;
    if (!checkpoint)
        return;
    UndoEntry *entry = arena_alloc(checkpoint->arena, 1, sizeof *entry + size);
    entry->earlier = checkpoint->latest;
    entry->place = place;
    entry->size = size;
    memcpy(entry->bytes, place, size);
    checkpoint->latest = entry;
}

/* The version goes forwards, so that no answer that was cached in between counts again. */
static void roll_back(void *argument)
{
    const Checkpoint *checkpoint = argument;
    const UndoEntry *kept = checkpoint->outer ? checkpoint->outer->latest : NULL;
    for (const UndoEntry *entry = checkpoint->latest; entry != kept; entry = entry->earlier)
        memcpy(entry->place, entry->bytes, entry->size);
    checkpoint->facts->checkpoint = checkpoint->outer;
    checkpoint->facts->version++;
}

void checkpoint_begin(Checkpoint *checkpoint, Facts *facts, Arena *arena)
{
    Checkpoint *outer = facts->checkpoint;
    *checkpoint = (Checkpoint){.facts = facts,
                               .outer = outer,
                               .arena = outer ? outer->arena : arena,
                               .latest = outer ? outer->latest : NULL};
    defer(arena->env, &checkpoint->cleanup, roll_back, checkpoint);
    facts->checkpoint = checkpoint;
    facts->checkpoints_begun++;
    CHECKPOINT_SAVE(facts, facts->declared);
    CHECKPOINT_SAVE(facts, facts->next_fresh);
    CHECKPOINT_SAVE(facts, facts->record);
    CHECKPOINT_SAVE(facts, facts->contradictory);
    CHECKPOINT_SAVE(facts, facts->has_expansions);
}

void checkpoint_end(Checkpoint *checkpoint)
{
    defer_cancel(checkpoint->arena->env, &checkpoint->cleanup);
    if (checkpoint->outer)
        checkpoint->outer->latest = checkpoint->latest;
    checkpoint->facts->checkpoint = checkpoint->outer;
}

bool facts_have_checkpoint(const Facts *facts)
{
    return facts->checkpoint != NULL;
}
