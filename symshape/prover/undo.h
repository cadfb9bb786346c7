/* An undo log, which a SAT solver calls its trail. Each place that is about to change is first copied to the
 * log, and undoing copies the entries back, the latest first. */
#ifndef DIMC_SYMSHAPE_UNDO_H
#define DIMC_SYMSHAPE_UNDO_H

#include "base/arena.h"

typedef struct UndoEntry UndoEntry;

typedef struct UndoLog {
    Arena *arena; /* holds the entries; while it is NULL, nothing is logged */
    const UndoEntry *latest;
    /* It grows with each point to undo to. A place needs saving only once in a generation. */
    uint64_t generation;
} UndoLog;

void undo_save(UndoLog *log, void *place, size_t size);
#define UNDO_SAVE(log, place) undo_save(log, (void *)&(place), sizeof(place))

/* Restores all that was saved since `mark` was the latest entry. It allocates nothing. */
void undo_back_to(UndoLog *log, const UndoEntry *mark);

#endif
