#include "symshape/prover/undo.h"

#include <string.h>

struct UndoEntry {
    const UndoEntry *earlier;
    void *place;
    size_t size;
    char bytes[];
};

void undo_save(UndoLog *log, void *place, size_t size)
{
    if (!log->arena)
        return;
    UndoEntry *entry = arena_alloc(log->arena, 1, sizeof *entry + size);
    entry->earlier = log->latest;
    entry->place = place;
    entry->size = size;
    memcpy(entry->bytes, place, size);
    log->latest = entry;
}

void undo_back_to(UndoLog *log, const UndoEntry *mark)
{
    for (; log->latest != mark; log->latest = log->latest->earlier)
        memcpy(log->latest->place, log->latest->bytes, log->latest->size);
}
