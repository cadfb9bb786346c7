#include "runtime/cpu/loop/interpreter.h"

#include "runtime/cpu/loop/operands.h"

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
        move_directly(interpreter, microprogram);
        return;
    }
    point_operands(interpreter, microprogram);
    run_superinstructions(interpreter, microprogram, setup->flat ? 1 : rows,
                          setup->flat ? rows * columns : columns);
    if (setup->writes_copies)
        write_copies(interpreter, microprogram);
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
