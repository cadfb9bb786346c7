/* What one thread keeps while it runs a loop. interpreter.c moves `position` from tile to tile, and
 * operands.c finds the data there. */
#ifndef DIMC_RUNTIME_CPU_LOOP_INTERPRETER_STATE_H
#define DIMC_RUNTIME_CPU_LOOP_INTERPRETER_STATE_H

#include "runtime/cpu/loop/gather.h"
#include "runtime/cpu/loop/interpreter.h"
#include "runtime/cpu/loop/reductions.h"

typedef struct AccessState {
    char *base;
    int64_t element_size;
} AccessState;

/* A microprogram's operands are set up for a width of tile. From tile to tile only their addresses change. */
typedef struct OperandSetup {
    int64_t columns;
    bool flat; /* in every operand each row follows the one before, so the tile can run as one long row */
    bool writes_copies;
    bool only_moves; /* as `can_move_directly` tells */
} OperandSetup;

struct Interpreter {
    const Tiling *tiling;
    const TileAxis *row_axis, *column_axis;
    int64_t position[MAX_TILE_AXES]; /* of the current tile's first element */
    int64_t rows, columns;           /* of the current tile */
    int64_t row_end;                 /* along the axis of the rows: where the work ends */
    int64_t invariant_length;        /* in the current task */
    int64_t tile_number;             /* within the current task */
    AccessState *accesses;
    OperandSetup *setups; /* by microprogram */
    Operand *operands;    /* by micro-op */
    float *copies, *spills, *saved;
    Invariant *invariants;
    const Frame *frame;
    GatherRoom *gather_room;
};

static inline bool is_reduced(const TileAxis *axis)
{
    return axis->role == AXIS_REDUCED;
}

/* The saved values that lie in scratch memory. */
static inline int count_saved(const Tiling *tiling)
{
    return tiling->loop->storage_counts[STORAGE_SAVED] - tiling->saves_in_result;
}

#endif
