#include "runtime/cpu/loop/operands.h"

static bool lies_in_result(const Tiling *tiling, const MicroOp *saved)
{
    return tiling->saves_in_result && saved->index == 0;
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

void gather_into_result(const Interpreter *interpreter)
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

int find_prefetched(const Interpreter *interpreter, const Microprogram *microprogram, Operand *tiles)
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

void set_up_operands(const Interpreter *interpreter, const Microprogram *microprogram, OperandSetup *setup,
                     int64_t columns)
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

void move_directly(const Interpreter *interpreter, const Microprogram *microprogram)
{
    const Operand *from = interpreter->operands + microprogram->first_operand, *to = from + 1;
    const TileCopies *copies = interpreter->tiling->loop->tile_copies;
    const Operand *strided = from->copied ? from : to, *dense = from->copied ? to : from;
    StridedTile tile = whole_tile(interpreter, strided->micro_op->index, false, true);
    (from->copied ? copies->read : copies->write)(&tile, tile_address(interpreter, dense->micro_op->index),
                                                  dense->row_stride);
}

void point_operands(const Interpreter *interpreter, const Microprogram *microprogram)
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

void write_copies(const Interpreter *interpreter, const Microprogram *microprogram)
{
    for (int i = 0; i < microprogram->micro_ops.count; i++) {
        const Operand *operand = &interpreter->operands[microprogram->first_operand + i];
        if (operand->copied && operand->micro_op->opcode == UOP_STORE) {
            StridedTile tile = strided_tile(interpreter, operand->micro_op, microprogram->is_pass);
            interpreter->tiling->loop->tile_copies->write(&tile, operand->data, tile.columns);
        }
    }
}
