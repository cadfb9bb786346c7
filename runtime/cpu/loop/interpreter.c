#include "runtime/cpu/loop/interpreter.h"

#include "runtime/cpu/loop/gather.h"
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

static bool is_reduced(const TileAxis *axis)
{
    return axis->role == AXIS_REDUCED;
}

/* The saved values that lie in scratch memory. */
static int count_saved(const Tiling *tiling)
{
    return tiling->loop->storage_counts[STORAGE_SAVED] - tiling->saves_in_result;
}

static bool lies_in_result(const Tiling *tiling, const MicroOp *micro_op)
{
    return tiling->saves_in_result && micro_op->storage == STORAGE_SAVED && micro_op->index == 0;
}

static void carve_storage(const Tiling *tiling, Carver *carver, Interpreter *interpreter)
{
    const Loop *loop = tiling->loop;
    size_t value_size = (size_t)loop->widest * sizeof(float);
    interpreter->accesses = carve(carver, loop->storage_counts[STORAGE_ACCESS], sizeof(AccessState));
    interpreter->operands = carve(carver, loop->micro_op_count, sizeof(Operand));
    interpreter->setups = carve(carver, loop->microprograms.count, sizeof(OperandSetup));
    interpreter->spills = carve(carver, loop->storage_counts[STORAGE_SPILL], PADDED_SUBTILE * value_size);
    interpreter->invariants = carve(carver, loop->storage_counts[STORAGE_INVARIANT], sizeof(Invariant));
    interpreter->copies =
        carve(carver, loop->storage_counts[STORAGE_ACCESS], (size_t)padded_tile_floats(loop) * value_size);
    interpreter->gather_room = carve(carver, loop->lookups != NULL, sizeof(GatherRoom));
    interpreter->saved =
        carve(carver, count_saved(tiling) * tiling->tiles_per_task * tiling->saved_floats, value_size);
}

size_t interpreter_bytes(const Tiling *tiling)
{
    Interpreter unused;
    Carver carver = {NULL, aligned_size(sizeof(Interpreter))};
    carve_storage(tiling, &carver, &unused);
    return carver.used;
}

Interpreter *interpreter_begin(const Tiling *tiling, const Frame *frame, void *scratch)
{
    Interpreter *interpreter = scratch;
    *interpreter = (Interpreter){.tiling = tiling, .frame = frame};
    carve_storage(tiling, &(Carver){scratch, aligned_size(sizeof(Interpreter))}, interpreter);
    interpreter->column_axis = &tiling->axes[tiling->rank - 1];
    interpreter->row_axis = interpreter->column_axis - 1;
    interpreter->row_end = interpreter->row_axis->size;
    for (int i = 0; i < tiling->loop->storage_counts[STORAGE_ACCESS]; i++) {
        interpreter->accesses[i].base = access_pointer(frame, &tiling->accesses[i]);
        interpreter->accesses[i].element_size = (int64_t)dtype_size(tiling->accesses[i].dtype);
    }
    for (int i = 0; i < tiling->loop->microprograms.count; i++)
        interpreter->setups[i].columns = 0;
    return interpreter;
}

/* Whether an access's segments do not simply follow each other along the columns. */
static bool has_segment_gaps(const Tiling *tiling, const int64_t *strides)
{
    return tiling->segment_length &&
           strides[tiling->rank] != strides[tiling->rank - 1] * tiling->segment_length;
}

/* In elements, from the start of the access. */
static int64_t offset_of_tile(const Interpreter *interpreter, int access)
{
    const Tiling *tiling = interpreter->tiling;
    const int64_t *strides = tiling_strides(tiling, access);
    int last = tiling->rank - 1;
    int64_t offset = has_segment_gaps(tiling, strides)
                         ? interpreter->position[last] / tiling->segment_length * strides[last + 1]
                         : interpreter->position[last] * strides[last];
    for (int i = 0; i < last; i++)
        offset += interpreter->position[i] * strides[i];
    return offset;
}

/* The elements of an access that a microprogram works on: in a pass the current tile, and otherwise one row
 * of the length of an invariant. A load that is broadcast has only one row, or only one column. */
static StridedTile strided_tile(const Interpreter *interpreter, const MicroOp *micro_op, bool is_pass)
{
    const Tiling *tiling = interpreter->tiling;
    const int64_t *strides = tiling_strides(tiling, micro_op->index);
    int last = tiling->rank - 1;
    bool reads = micro_op->opcode != UOP_STORE, gaps = has_segment_gaps(tiling, strides);
    int64_t column_stride = strides[is_pass || !is_reduced(interpreter->column_axis) ? last : last - 1];
    return (StridedTile){
        .data = interpreter->accesses[micro_op->index].base,
        .dtype = tiling->accesses[micro_op->index].dtype,
        .wide = micro_op->wide,
        .first = offset_of_tile(interpreter, micro_op->index),
        .rows = !is_pass || (reads && strides[last - 1] == 0) ? 1 : interpreter->rows,
        .columns = reads && column_stride == 0 && !gaps ? 1
                   : is_pass                            ? interpreter->columns
                                                        : interpreter->invariant_length,
        .row_stride = strides[last - 1],
        .column_stride = column_stride,
        .segment_length = gaps ? tiling->segment_length : 0,
        .segment_stride = strides[last + 1],
    };
}

/* The same with all rows and columns, also where they repeat. */
static StridedTile whole_tile(const Interpreter *interpreter, int access, bool wide, bool is_pass)
{
    return strided_tile(interpreter, &(MicroOp){UOP_STORE, .wide = wide, .index = access}, is_pass);
}

static void describe_gather(const Interpreter *interpreter, int access, bool wide, bool is_pass,
                            GatheredTile *tile)
{
    LoopLookups lookups = interpreter->tiling->loop->lookups[access];
    tile->table = whole_tile(interpreter, access, wide, is_pass);
    tile->lookup_count = lookups.count;
    for (int i = 0; i < lookups.count; i++, lookups.parameters += LOOKUP_PARAMETERS) {
        tile->indices[i] = whole_tile(interpreter, access + 1 + i, false, is_pass);
        tile->sizes[i] = interpreter->frame->slots[lookups.parameters[LOOKUP_SIZE]];
        tile->strides[i] = interpreter->frame->slots[lookups.parameters[LOOKUP_STRIDE]];
    }
}

static void read_copy(const Interpreter *interpreter, const MicroOp *micro_op, bool is_pass, float *values)
{
    const Loop *loop = interpreter->tiling->loop;
    if (!loop_gathers(loop, micro_op->index)) {
        StridedTile tile = strided_tile(interpreter, micro_op, is_pass);
        loop->tile_copies->read(&tile, values, tile.columns);
        return;
    }
    GatheredTile tile;
    describe_gather(interpreter, micro_op->index, micro_op->wide, is_pass, &tile);
    if (!gather_values(loop, &tile, interpreter->gather_room, values))
        atomic_store(interpreter->tiling->found_bad_index, true);
}

/* For a loop that only gathers. Its first access is the table, and its last the result. */
static void gather_into_result(const Interpreter *interpreter)
{
    const Loop *loop = interpreter->tiling->loop;
    GatheredTile tile;
    describe_gather(interpreter, 0, false, true, &tile);
    StridedTile result = whole_tile(interpreter, 1 + tile.lookup_count, false, true);
    if (!gather_into(loop, &tile, interpreter->gather_room, &result))
        atomic_store(interpreter->tiling->found_bad_index, true);
}

static float *copy_of(const Interpreter *interpreter, int access)
{
    const Loop *loop = interpreter->tiling->loop;
    return interpreter->copies + access * padded_tile_floats(loop) * loop->widest;
}

/* Points at the tiles that a microprogram prefetches, and returns their number. */
static int find_prefetched(const Interpreter *interpreter, const Microprogram *microprogram, Operand *tiles)
{
    const Tiling *tiling = interpreter->tiling;
    int axis = tiling->prefetched_axis;
    if (axis < 0 || interpreter->position[axis] + tiling->axes[axis].tile_size >= tiling->axes[axis].size)
        return 0;
    const Prefetches *prefetches = &tiling->prefetches[microprogram - tiling->loop->microprograms.items];
    for (int i = 0; i < prefetches->count; i++) {
        int access = prefetches->accesses[i];
        const int64_t *strides = tiling_strides(tiling, access);
        int64_t next = offset_of_tile(interpreter, access) + strides[axis] * tiling->axes[axis].tile_size;
        tiles[i] = (Operand){(float *)(void *)interpreter->accesses[access].base + next,
                             .row_stride = strides[tiling->rank - 2]};
    }
    return prefetches->count;
}

/* An access is used in place if its columns are dense and need no conversion, and else through a copy. */
static Operand access_operand(const Interpreter *interpreter, const MicroOp *micro_op,
                              const Microprogram *microprogram)
{
    StridedTile tile = strided_tile(interpreter, micro_op, microprogram->is_pass);
    if (loop_gathers(interpreter->tiling->loop, micro_op->index))
        return (Operand){.data = copy_of(interpreter, micro_op->index),
                         .row_stride =
                             microprogram->is_pass ? interpreter->columns : interpreter->invariant_length,
                         .copied = true};
    bool reads = micro_op->opcode != UOP_STORE,
         per_row = reads && tile.column_stride == 0 && !tile.segment_length;
    /* A single column is as good as dense, and may then let the tile run as one long row. */
    per_row &= !microprogram->is_pass || interpreter->columns > 1 || tile.row_stride == 0;
    bool is_native = tile.wide ? dtype_bits(tile.dtype) == 64 : tile.dtype == F32;
    if (is_native && !tile.segment_length && (tile.column_stride == 1 || tile.columns == 1)) {
        bool streams = !reads && micro_op->last_use && microprogram->is_pass && interpreter->tiling->streams;
        return (Operand){.row_stride = tile.row_stride, .per_row = per_row, .streams = streams};
    }
    int64_t row_stride = reads && tile.row_stride == 0 ? 0 : tile.columns;
    return (Operand){.data = copy_of(interpreter, micro_op->index),
                     .row_stride = row_stride,
                     .per_row = per_row,
                     .copied = true};
}

static Operand invariant_operand(const Interpreter *interpreter, const MicroOp *micro_op, bool is_pass)
{
    Invariant *invariant = &interpreter->invariants[micro_op->index];
    bool per_row = is_pass && is_reduced(interpreter->column_axis);
    int64_t row_stride = per_row && !is_reduced(interpreter->row_axis);
    if (uop_reduces(micro_op->opcode) && !micro_op->wide)
        return (Operand){.data = invariant->partials,
                         .row_stride = row_stride * interpreter->tiling->loop->vector_loops->lanes,
                         .per_row = per_row};
    return (Operand){.data = invariant->values, .row_stride = row_stride, .per_row = per_row};
}

static Operand saved_operand(const Tiling *tiling, const MicroOp *micro_op, int64_t columns)
{
    return (Operand){.row_stride = lies_in_result(tiling, micro_op)
                                       ? tiling_strides(tiling, tiling->loop->idle_result)[tiling->rank - 2]
                                       : columns};
}

/* A pass that only loads and stores, as a transposition or a cast does, needs no copy in scratch memory if
 * one of its two accesses can take that place. */
static bool can_move_directly(const Interpreter *interpreter, const Microprogram *microprogram)
{
    const Operand *from = interpreter->operands + microprogram->first_operand, *to = from + 1;
    if (!microprogram->is_pass || microprogram->micro_ops.count != 2 || interpreter->tiling->loop->lookups ||
        from->micro_op->storage != STORAGE_ACCESS || to->micro_op->storage != STORAGE_ACCESS ||
        to->micro_op->opcode != UOP_STORE || from->copied == to->copied || from->per_row || to->streams)
        return false;
    StridedTile tile =
        whole_tile(interpreter, (from->copied ? from : to)->micro_op->index, from->micro_op->wide, true);
    /* A transposition works on many rows at once. Those that lie whole pages apart evict each other. */
    enum { PAGE_FLOATS = 1024 };
    bool thrashes = tile.row_stride == 1 && (from->copied ? to : from)->row_stride % PAGE_FLOATS == 0;
    return tile_copy_is_exact(&tile) && !thrashes;
}

static void set_up_operands(const Interpreter *interpreter, const Microprogram *microprogram,
                            OperandSetup *setup, int64_t columns)
{
    Operand *operands = interpreter->operands + microprogram->first_operand;
    ptrdiff_t spill_floats = (ptrdiff_t)PADDED_SUBTILE * interpreter->tiling->loop->widest;
    *setup = (OperandSetup){.columns = columns, .flat = true};
    for (int i = 0; i < microprogram->micro_ops.count; i++) {
        const MicroOp *micro_op = &microprogram->micro_ops.items[i];
        switch (micro_op->storage) {
        case STORAGE_ACCESS:
            operands[i] = micro_op->first_use == i ? access_operand(interpreter, micro_op, microprogram)
                                                   : operands[micro_op->first_use];
            break;
        case STORAGE_INVARIANT:
            operands[i] = invariant_operand(interpreter, micro_op, microprogram->is_pass);
            break;
        case STORAGE_SAVED: operands[i] = saved_operand(interpreter->tiling, micro_op, columns); break;
        default:
            operands[i] =
                (Operand){.data = interpreter->spills + micro_op->index * spill_floats, .spilled = true};
        }
        operands[i].micro_op = micro_op;
        setup->flat &= operands[i].spilled || operands[i].row_stride == (operands[i].per_row ? 0 : columns);
        setup->writes_copies |= operands[i].copied && micro_op->opcode == UOP_STORE;
    }
    setup->only_moves = can_move_directly(interpreter, microprogram);
}

static float *tile_address(const Interpreter *interpreter, int access)
{
    const AccessState *state = &interpreter->accesses[access];
    return (float *)(void *)(state->base + offset_of_tile(interpreter, access) * state->element_size);
}

static float *saved_address(const Interpreter *interpreter, const MicroOp *micro_op)
{
    const Tiling *tiling = interpreter->tiling;
    if (lies_in_result(tiling, micro_op))
        return tile_address(interpreter, tiling->loop->idle_result);
    int64_t number =
        interpreter->tile_number * count_saved(tiling) + micro_op->index - tiling->saves_in_result;
    return interpreter->saved + number * tiling->saved_floats * tiling->loop->widest;
}

static void move_directly(const Interpreter *interpreter, const Operand *from, const Operand *to)
{
    const TileCopies *copies = interpreter->tiling->loop->tile_copies;
    const Operand *strided = from->copied ? from : to, *dense = from->copied ? to : from;
    StridedTile tile = whole_tile(interpreter, strided->micro_op->index, false, true);
    (from->copied ? copies->read : copies->write)(&tile, tile_address(interpreter, dense->micro_op->index),
                                                  dense->row_stride);
}

/* Gives the operands their addresses in the current tile, and fills the copies that are read. */
static void point_operands(const Interpreter *interpreter, const Microprogram *microprogram)
{
    Operand *operand = interpreter->operands + microprogram->first_operand;
    for (int i = 0; i < microprogram->micro_ops.count; i++, operand++) {
        const MicroOp *micro_op = &microprogram->micro_ops.items[i];
        if (micro_op->storage == STORAGE_ACCESS && !operand->copied) {
            operand->data = tile_address(interpreter, micro_op->index);
        } else if (micro_op->storage == STORAGE_ACCESS && micro_op->first_use == i &&
                   micro_op->opcode != UOP_STORE) {
            read_copy(interpreter, micro_op, microprogram->is_pass, operand->data);
        } else if (micro_op->storage == STORAGE_SAVED) {
            operand->data = saved_address(interpreter, micro_op);
        }
    }
}

static void run_dispatches(const Microprogram *microprogram, const Operand *operands, Subtile subtile)
{
    for (const Dispatch *dispatch = microprogram->dispatches.items;
         dispatch < microprogram->dispatches.items + microprogram->dispatches.count; dispatch++) {
        int prefetched = dispatch->generated ? subtile.prefetch_count : MIN(subtile.prefetch_count, 1);
        if (dispatch->generated)
            run_generated(dispatch->generated, operands + dispatch->first_micro_op, &subtile);
        else
            dispatch->run(operands + dispatch->first_micro_op, &subtile);
        subtile.prefetched += prefetched;
        subtile.prefetch_count -= prefetched;
    }
}

/* A single dispatch spills nothing for another, so it needs no subtiles. */
static void run_superinstructions(const Interpreter *interpreter, const Microprogram *microprogram,
                                  int64_t rows, int64_t columns)
{
    const Operand *operands = interpreter->operands + microprogram->first_operand;
    bool whole = microprogram->dispatches.count == 1 || rows * columns <= SUBTILE_FLOATS;
    int64_t most_columns = whole ? columns : MIN(columns, SUBTILE_FLOATS),
            most_rows = whole ? rows : SUBTILE_FLOATS / most_columns;
    Operand prefetched[MOST_PREFETCHES];
    Subtile subtile = {.prefetched = prefetched,
                       .prefetch_count = find_prefetched(interpreter, microprogram, prefetched),
                       .avoids_division = interpreter->tiling->loop->avoids_division};
    for (subtile.row = 0; subtile.row < rows; subtile.row += most_rows) {
        subtile.rows = MIN(most_rows, rows - subtile.row);
        for (subtile.column = 0; subtile.column < columns; subtile.column += most_columns) {
            subtile.columns = MIN(most_columns, columns - subtile.column);
            run_dispatches(microprogram, operands, subtile);
        }
    }
}

static void run_microprogram(Interpreter *interpreter, const Microprogram *microprogram)
{
    const Loop *loop = interpreter->tiling->loop;
    int64_t rows = microprogram->is_pass ? interpreter->rows : 1,
            columns = microprogram->is_pass ? interpreter->columns : interpreter->invariant_length;
    OperandSetup *setup = &interpreter->setups[microprogram - loop->microprograms.items];
    if (setup->columns != columns)
        set_up_operands(interpreter, microprogram, setup, columns);
    if (setup->only_moves) {
        const Operand *from = interpreter->operands + microprogram->first_operand;
        move_directly(interpreter, from, from + 1);
        return;
    }
    point_operands(interpreter, microprogram);
    run_superinstructions(interpreter, microprogram, setup->flat ? 1 : rows,
                          setup->flat ? rows * columns : columns);
    for (int i = 0; setup->writes_copies && i < microprogram->micro_ops.count; i++) {
        const Operand *operand = &interpreter->operands[microprogram->first_operand + i];
        if (operand->copied && operand->micro_op->opcode == UOP_STORE) {
            StridedTile tile =
                strided_tile(interpreter, &microprogram->micro_ops.items[i], microprogram->is_pass);
            loop->tile_copies->write(&tile, operand->data, tile.columns);
        }
    }
}

/* The axis at that depth of the loops over tiles. */
static int axis_at_depth(const Tiling *tiling, int depth)
{
    int rows = tiling->rank - 2, of_rows = rows - tiling->axes_inside_rows;
    return depth < of_rows || depth > rows ? depth : depth == of_rows ? rows : depth - 1;
}

/* Moves to the next tile along the axes with that role. After the last it is back at the first. */
static void advance(Interpreter *interpreter, AxisRole role)
{
    const Tiling *tiling = interpreter->tiling;
    for (int depth = tiling->rank - 1; depth >= 0; depth--) {
        int i = axis_at_depth(tiling, depth);
        if (tiling->axes[i].role != role)
            continue;
        interpreter->position[i] += tiling->axes[i].tile_size;
        if (interpreter->position[i] < tiling->axes[i].size)
            return;
        interpreter->position[i] = 0;
    }
}

/* Goes to the tile of that number, counted along the axes with that role. */
static void seek(Interpreter *interpreter, int64_t number, AxisRole role)
{
    const Tiling *tiling = interpreter->tiling;
    for (int depth = tiling->rank - 1; depth >= 0; depth--) {
        int i = axis_at_depth(tiling, depth);
        const TileAxis *axis = &tiling->axes[i];
        if (axis->role != role)
            continue;
        int64_t count = axis->tile_size == 1 ? axis->size : divide_up(axis->size, axis->tile_size);
        interpreter->position[i] =
            number < count ? number * axis->tile_size : number % count * axis->tile_size;
        number = number < count ? 0 : number / count;
    }
}

static void measure_tile(Interpreter *interpreter)
{
    int last = interpreter->tiling->rank - 1;
    interpreter->rows =
        MIN(interpreter->row_axis->tile_size, interpreter->row_end - interpreter->position[last - 1]);
    interpreter->columns = MIN(interpreter->column_axis->tile_size,
                               interpreter->column_axis->size - interpreter->position[last]);
}

static void run_pass(Interpreter *interpreter, const Microprogram *microprogram)
{
    int64_t tiles = interpreter->tiling->tiles_per_task;
    const Reductions reductions = {interpreter->tiling, microprogram, interpreter->invariants,
                                   interpreter->invariant_length};
    reductions_start(&reductions);
    for (interpreter->tile_number = 0; interpreter->tile_number < tiles;) {
        reductions_start_partials(&reductions);
        for (int64_t end = MIN(interpreter->tile_number + interpreter->tiling->tiles_per_partial, tiles);
             interpreter->tile_number < end; interpreter->tile_number++) {
            measure_tile(interpreter);
            run_microprogram(interpreter, microprogram);
            advance(interpreter, AXIS_REDUCED);
        }
        reductions_add_partials(&reductions);
    }
    reductions_finish(&reductions);
}

static void run_task(Interpreter *interpreter)
{
    const Loop *loop = interpreter->tiling->loop;
    measure_tile(interpreter);
    if (loop->only_gathers) {
        gather_into_result(interpreter);
        return;
    }
    interpreter->invariant_length = !is_reduced(interpreter->column_axis) ? interpreter->columns
                                    : !is_reduced(interpreter->row_axis)  ? interpreter->rows
                                                                          : 1;
    for (const Microprogram *microprogram = loop->microprograms.items;
         microprogram < loop->microprograms.items + loop->microprograms.count; microprogram++) {
        if (microprogram->is_pass && loop->reduced_axes)
            run_pass(interpreter, microprogram);
        else
            run_microprogram(interpreter, microprogram);
    }
}

void interpreter_run_tasks(Interpreter *interpreter, int64_t begin, int64_t end)
{
    seek(interpreter, begin, AXIS_PARALLEL);
    for (int64_t task = begin; task < end; task++, advance(interpreter, AXIS_PARALLEL))
        run_task(interpreter);
    if (interpreter->tiling->streams)
        interpreter->tiling->loop->vector_loops->finish_streams();
}

void interpreter_run_rows(Interpreter *interpreter, int64_t row, int64_t rows)
{
    const Tiling *tiling = interpreter->tiling;
    for (int64_t end = row + rows; row < end; row += interpreter->rows) {
        int64_t rest = row;
        for (int i = tiling->rank - 2; i >= 0; rest /= tiling->axes[i--].size)
            interpreter->position[i] = rest % tiling->axes[i].size;
        interpreter->row_end =
            MIN(interpreter->row_axis->size, interpreter->position[tiling->rank - 2] + end - row);
        run_task(interpreter);
    }
}

void interpreter_move_buffer(Interpreter *interpreter, int buffer, char *base)
{
    for (int i = 0; i < interpreter->tiling->loop->storage_counts[STORAGE_ACCESS]; i++)
        if (interpreter->tiling->accesses[i].buffer == buffer)
            interpreter->accesses[i].base = base;
}

void interpreter_run_block(Interpreter *interpreter, int64_t row, int64_t rows, int64_t column,
                           int64_t columns)
{
    int last = interpreter->tiling->rank - 1;
    int64_t tile_floats = interpreter->tiling->loop->tile_floats;
    for (int64_t c = 0; c < columns; c += interpreter->columns) {
        seek(interpreter, column + c, AXIS_RESULT_COLUMN);
        interpreter->columns =
            MIN(MIN(columns - c, tile_floats), interpreter->column_axis->size - interpreter->position[last]);
        int64_t most_rows =
            rows * interpreter->columns <= tile_floats ? rows : tile_floats / interpreter->columns;
        for (int64_t r = 0; r < rows; r += interpreter->rows) {
            seek(interpreter, row + r, AXIS_RESULT_ROW);
            interpreter->rows =
                MIN(MIN(rows - r, most_rows), interpreter->row_axis->size - interpreter->position[last - 1]);
            run_microprogram(interpreter, interpreter->tiling->loop->microprograms.items);
        }
    }
}
