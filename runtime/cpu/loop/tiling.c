#include "runtime/cpu/loop/tiling.h"

#include <string.h>

enum {
    MAX_SEGMENT_LENGTH = 128,
    FEW_COLUMNS = 4,
    SHORT_ROW = 128,
    TINY_TILE = 512,          /* in elements */
    SUMMED_ROWS = 64,         /* about so many rows are added in f32 before they go into an f64 total */
    TRANSPOSED_COLUMNS = 128, /* of a tile that is transposed as it is copied */
    CYCLES_FOR_A_TILE = 100,
    MAX_PREFETCHED_FLOATS = 1 << 15,
    SMALLEST_SHARED_CACHE = 4 << 20
};

Tiling *tiling_new(Arena *arena, const Loop *loop)
{
    Tiling *tiling = NEW(arena, Tiling);
    tiling->loop = loop;
    tiling->found_bad_index = NEW(arena, atomic_bool);
    tiling->accesses = loop->accesses;
    tiling->prefetches = NEW_ARRAY(arena, Prefetches, loop->microprograms.count);
    tiling->strides =
        NEW_ARRAY(arena, int64_t, loop->storage_counts[STORAGE_ACCESS] * (loop->accesses->rank + 3));
    return tiling;
}

static int64_t stride_of(const Tiling *tiling, const Frame *frame, int access, int source)
{
    const Access *own = &tiling->accesses[access];
    return source < 0 ? 0 : access_distance(frame, own, frame->slots[own->strides[source]]);
}

/* Whether two neighbouring axes can be one: in every access, the outer goes on where the inner ends. */
static bool continues(const Tiling *tiling, const Frame *frame, const TileAxis *outer, const TileAxis *inner)
{
    for (int i = 0; i < tiling->loop->storage_counts[STORAGE_ACCESS]; i++) {
        int64_t span;
        if (__builtin_mul_overflow(stride_of(tiling, frame, i, inner->source), inner->size, &span) ||
            stride_of(tiling, frame, i, outer->source) != span)
            return false;
    }
    return outer->role == inner->role;
}

/* The axes in the mask get the one role, and the others the other. Axes of size 1 are dropped. */
static void merge_axes(Tiling *tiling, const Frame *frame, uint32_t mask, AxisRole in_mask,
                       AxisRole otherwise)
{
    tiling->rank = 0;
    tiling->segment_length = 0;
    for (int i = 0; i < tiling->accesses->rank; i++) {
        TileAxis axis = {frame->slots[tiling->accesses->shape[i]], 1, has_axis(mask, i) ? in_mask : otherwise,
                         i};
        if (axis.size == 1)
            continue;
        if (tiling->rank && continues(tiling, frame, &tiling->axes[tiling->rank - 1], &axis))
            axis.size *= tiling->axes[--tiling->rank].size;
        tiling->axes[tiling->rank++] = axis;
    }
}

static void insert_axis(Tiling *tiling, int at, TileAxis axis)
{
    for (int i = tiling->rank++; i > at; i--)
        tiling->axes[i] = tiling->axes[i - 1];
    tiling->axes[at] = axis;
}

static TileAxis remove_axis(Tiling *tiling, int at)
{
    TileAxis axis = tiling->axes[at];
    for (int i = at + 1; i < tiling->rank; i++)
        tiling->axes[i - 1] = tiling->axes[i];
    tiling->rank--;
    return axis;
}

/* The innermost axis before `end` with that role, or -1. */
static int find_axis(const Tiling *tiling, int end, AxisRole role)
{
    while (--end >= 0 && tiling->axes[end].role != role) {
    }
    return end;
}

/* Moves axis `at` to the place of the rows. For -1 it adds an axis of size 1 there, with that role. */
static void choose_rows(Tiling *tiling, int at, AxisRole role)
{
    TileAxis axis = at < 0 ? (TileAxis){1, 1, role, -1} : remove_axis(tiling, at);
    insert_axis(tiling, tiling->rank - 1, axis);
}

/* Joins a short reduced axis with the parallel one around it, if another reduced axis can give the rows.
 * Returns the source of the axis that runs from segment to segment, or -1. */
static int join_segments(Tiling *tiling)
{
    if (tiling->rank < 3 || tiling->loop->lookups)
        return -1;
    TileAxis *inner = &tiling->axes[tiling->rank - 1], *outer = inner - 1;
    if (inner->role != AXIS_REDUCED || outer->role == AXIS_REDUCED || inner->size == 0 ||
        inner->size > MAX_SEGMENT_LENGTH || find_axis(tiling, tiling->rank - 2, AXIS_REDUCED) < 0)
        return -1;
    int source = outer->source;
    tiling->segment_length = inner->size;
    *outer = (TileAxis){outer->size * inner->size, 1, AXIS_PARALLEL, inner->source};
    tiling->rank--;
    return source;
}

/* A row of a few columns leaves most of a vector idle, as the colours of an image [H*W, 3] do. The parallel
 * axis around them then gives the columns, although its elements lie apart. */
static void lengthen_columns(Tiling *tiling)
{
    int last = tiling->rank - 1, outer = find_axis(tiling, last, AXIS_PARALLEL);
    if (outer >= 0 && !tiling->segment_length && tiling->axes[last].size <= FEW_COLUMNS &&
        tiling->axes[outer].size >= LINE_FLOATS)
        insert_axis(tiling, last, remove_axis(tiling, outer));
}

/* Returns whether some access is transposed: contiguous from row to row, and not from column to column. */
static bool read_strides(Tiling *tiling, const Frame *frame, int segment_source)
{
    bool transposes = false;
    for (int i = 0; i < tiling->loop->storage_counts[STORAGE_ACCESS]; i++) {
        int64_t *strides = tiling_strides(tiling, i);
        for (int axis = 0; axis < tiling->rank; axis++)
            strides[axis] = stride_of(tiling, frame, i, tiling->axes[axis].source);
        strides[tiling->rank] = stride_of(tiling, frame, i, segment_source);
        transposes |= strides[tiling->rank - 1] > 1 && strides[tiling->rank - 2] == 1;
    }
    return transposes;
}

static void choose_tile_sizes(Tiling *tiling, int64_t most_columns)
{
    TileAxis *columns = &tiling->axes[tiling->rank - 1], *rows = columns - 1;
    if (tiling->segment_length)
        most_columns -= most_columns % tiling->segment_length;
    columns->tile_size = MAX(1, MIN(columns->size, most_columns));
    rows->tile_size = MIN(tiling->loop->tile_floats / columns->tile_size, MAX_TILE_ROWS);
    if (rows->role == AXIS_REDUCED) /* a large tile adds no more rows in f32 than a small one */
        rows->tile_size = MIN(rows->tile_size, MAX(SMALL_TILE_FLOATS / columns->tile_size, SUMMED_ROWS));
    int64_t floats = round_up(MIN(rows->size, rows->tile_size) * columns->tile_size, LINE_FLOATS);
    tiling->saved_floats = floats < SUBTILE_FLOATS ? floats : floats + TILE_PADDING;
}

/* Narrows the tiles until each thread has a task. A tile keeps its rows, so each column sums as it did. */
static void share_columns(Tiling *tiling, int threads)
{
    TileAxis *columns = &tiling->axes[tiling->rank - 1];
    int64_t others = 1, granule = LINE_FLOATS;
    for (const TileAxis *axis = tiling->axes; axis < columns; axis++)
        others *= axis->role == AXIS_REDUCED ? 1 : axis->size;
    while (tiling->segment_length && granule % tiling->segment_length)
        granule += LINE_FLOATS;
    int64_t share = divide_up(columns->size, divide_up(threads, others));
    columns->tile_size = MIN(columns->tile_size, round_up(share, granule));
}

/* The innermost axis along which an access is contiguous although it is not along the columns, or -1. */
static int transposed_axis(const Tiling *tiling, const Frame *frame)
{
    for (int i = 0; i < tiling->loop->storage_counts[STORAGE_ACCESS]; i++) {
        if (stride_of(tiling, frame, i, tiling->axes[tiling->rank - 1].source) <= 1)
            continue;
        for (int axis = tiling->rank - 2; axis >= 0; axis--)
            if (stride_of(tiling, frame, i, tiling->axes[axis].source) == 1)
                return axis;
    }
    return -1;
}

/* Where the two innermost axes are short, as in a pixel shuffle, a tile would cost more to start than to run.
 * A longer axis then gives the rows. The short ones that it passes stay inside it, so memory is still walked
 * once from front to back. Returns the axis of the rows. */
static int lengthen_rows(Tiling *tiling, int rows)
{
    int last = tiling->rank - 1, chosen = rows;
    for (int i = last - 1; i >= 0 && tiling->axes[chosen].size < TINY_TILE / MAX(tiling->axes[last].size, 1);
         i--)
        chosen = tiling->axes[i].size / 2 >= tiling->axes[chosen].size ? i : chosen;
    tiling->axes_inside_rows = chosen == rows ? 0 : last - 1 - chosen;
    return chosen;
}

static bool uses(const Microprogram *pass, int access)
{
    for (const MicroOp *use = pass->micro_ops.items; use < pass->micro_ops.items + pass->micro_ops.count;
         use++)
        if (use->storage == STORAGE_ACCESS && use->index == access)
            return pass->is_pass;
    return false;
}

static bool is_worth_prefetching(const Tiling *tiling, int access)
{
    const int64_t *strides = tiling_strides(tiling, access);
    return tiling->accesses[access].dtype == F32 && strides[tiling->rank - 1] == 1 &&
           strides[tiling->prefetched_axis] > 0 && !loop_gathers(tiling->loop, access) &&
           !(tiling->saves_in_result && access == tiling->loop->idle_result) &&
           !(tiling->streams && tiling->accesses[access].written);
}

/* The one with the most time for each access that it would then prefetch. */
static int least_burdened_pass(const Tiling *tiling)
{
    int best = 0;
    double most = 0;
    for (int i = 0; i < tiling->loop->microprograms.count; i++) {
        double time = tiling->loop->microprograms.items[i].cost / (tiling->prefetches[i].count + 1);
        best = time > most ? i : best;
        most = MAX(most, time);
    }
    return best;
}

/* Where plain loads read the shared cache at its full rate, only a pass that computes for long, as one with
 * an `exp` does, has time to win back. */
static bool gains_from_prefetches(const Tiling *tiling, const Microprogram *pass)
{
    enum { LONG_PASS = 2 }; /* cycles for an element */
    return !tiling->loop->has_fast_streaming || tiling->streams || pass->cost >= LONG_PASS;
}

/* In a task that fits the cache, most passes leave the memory idle, so they share out the next task's
 * accesses. In a larger task, each pass asks for its own next rows. */
static void choose_prefetches(Tiling *tiling)
{
    const Loop *loop = tiling->loop;
    int rows = tiling->rank - 2;
    bool small_tasks = tiling->tiles_per_task * loop->tile_floats <= MAX_PREFETCHED_FLOATS;
    int axis = small_tasks                               ? find_axis(tiling, tiling->rank, AXIS_PARALLEL)
               : tiling->axes[rows].role == AXIS_REDUCED ? rows
                                                         : -1;
    tiling->prefetched_axis =
        loop->reduced_axes && tiling->task_count * tiling->tiles_per_task > 1 ? axis : -1;
    memset(tiling->prefetches, 0, (size_t)loop->microprograms.count * sizeof(Prefetches));
    for (int access = 0; tiling->prefetched_axis >= 0 && access < loop->storage_counts[STORAGE_ACCESS];
         access++) {
        int chosen = least_burdened_pass(tiling);
        for (int i = 0; is_worth_prefetching(tiling, access) && i < loop->microprograms.count; i++) {
            Prefetches *own = &tiling->prefetches[i];
            if ((small_tasks ? i == chosen : uses(&loop->microprograms.items[i], access)) &&
                own->count < MOST_PREFETCHES && gains_from_prefetches(tiling, &loop->microprograms.items[i]))
                own->accesses[own->count++] = access;
        }
    }
}

/* At least as much is read as is written. */
static bool passes_the_caches(int64_t elements)
{
    int64_t bytes = 2 * elements * (int64_t)sizeof(float);
    return bytes > SMALLEST_SHARED_CACHE && bytes > shared_cache_bytes();
}

/* A softmax that keeps its exponentials where it will put its result needs a third less of the cache. */
static bool can_save_in_result(const Tiling *tiling)
{
    if (tiling->loop->idle_result < 0 || tiling->streams || tiling->segment_length)
        return false;
    const int64_t *strides = tiling_strides(tiling, tiling->loop->idle_result);
    for (int axis = 0; axis < tiling->rank; axis++)
        if (strides[axis] == 0 && tiling->axes[axis].size > 1)
            return false;
    int64_t columns = tiling->axes[tiling->rank - 1].size;
    /* A load waits for a masked store that reached into its vector, as that of a short row before it does. */
    return strides[tiling->rank - 1] == 1 && (columns % LINE_FLOATS == 0 || columns > SHORT_ROW);
}

static void count_tiles(Tiling *tiling)
{
    tiling->task_count = tiling->tiles_per_task = 1;
    tiling->reduced_count = MAX(tiling->segment_length, 1);
    for (const TileAxis *axis = tiling->axes; axis < tiling->axes + tiling->rank; axis++) {
        bool reduced = axis->role == AXIS_REDUCED;
        *(reduced ? &tiling->tiles_per_task : &tiling->task_count) *= divide_up(axis->size, axis->tile_size);
        tiling->reduced_count *= reduced ? axis->size : 1;
    }
}

Work tiling_bind(Tiling *tiling, const Frame *frame, int threads)
{
    const Loop *loop = tiling->loop;
    int64_t elements = access_count(frame, tiling->accesses);
    tiling->is_empty = elements == 0;
    merge_axes(tiling, frame, loop->reduced_axes, AXIS_REDUCED, AXIS_PARALLEL);
    if (tiling->rank == 0)
        insert_axis(tiling, 0, (TileAxis){1, 1, AXIS_PARALLEL, -1});
    int segment_source = join_segments(tiling);
    lengthen_columns(tiling);
    /* If the columns are parallel, a reduction adds row to row, and the rows must be a reduced axis. */
    bool reduces_rows = loop->reduced_axes && tiling->axes[tiling->rank - 1].role == AXIS_PARALLEL;
    int rows =
        reduces_rows ? find_axis(tiling, tiling->rank - 1, AXIS_REDUCED) : transposed_axis(tiling, frame);
    rows = rows >= 0 || reduces_rows ? rows : tiling->rank - 2;
    tiling->axes_inside_rows = 0;
    choose_rows(tiling, rows >= 0 && !loop->reduced_axes ? lengthen_rows(tiling, rows) : rows,
                reduces_rows ? AXIS_REDUCED : AXIS_PARALLEL);
    bool transposes = read_strides(tiling, frame, segment_source);
    bool has_few_rows = tiling->axes[tiling->rank - 2].size <= FEW_COLUMNS;
    choose_tile_sizes(tiling, transposes && !has_few_rows  ? TRANSPOSED_COLUMNS
                              : transposes || reduces_rows ? MAX_INVARIANT_LENGTH
                                                           : loop->tile_floats);
    tiling->tiles_per_partial =
        reduces_rows ? MAX(SUMMED_ROWS / tiling->axes[tiling->rank - 2].tile_size, 1) : 1;
    if (reduces_rows && elements > loop->tile_floats)
        share_columns(tiling, threads);

    count_tiles(tiling);
    /* Over no elements, only the stores of invariants are left to do, such as a sum of 0. */
    if (elements == 0 && (tiling->task_count == 0 || !loop->stores_invariants))
        return (Work){.tasks = 0};
    tiling->streams = passes_the_caches(elements);
    tiling->saves_in_result = can_save_in_result(tiling);
    choose_prefetches(tiling);
    double tiles = (double)tiling->task_count * (double)tiling->tiles_per_task;
    return (Work){tiling->task_count, 0, (double)elements * loop->cost + tiles * CYCLES_FOR_A_TILE};
}

/* It never `saves_in_result`, since in a chain the result may lie where an operand does. */
void tiling_bind_rows(Tiling *tiling, const Frame *frame)
{
    merge_axes(tiling, frame, tiling->loop->reduced_axes, AXIS_REDUCED, AXIS_PARALLEL);
    if (tiling->rank == 0 || tiling->axes[tiling->rank - 1].role != AXIS_REDUCED)
        insert_axis(tiling, tiling->rank, (TileAxis){1, 1, AXIS_REDUCED, -1});
    choose_rows(tiling, tiling->rank - 2, AXIS_PARALLEL);
    read_strides(tiling, frame, -1);
    choose_tile_sizes(tiling, tiling->loop->tile_floats);
    count_tiles(tiling);
    tiling->tiles_per_partial = 1;
    tiling->prefetched_axis = -1;
}

void tiling_bind_epilogue(Tiling *tiling, const Frame *frame)
{
    merge_axes(tiling, frame, tiling->loop->column_axes, AXIS_RESULT_COLUMN, AXIS_RESULT_ROW);
    if (tiling->rank == 0 || tiling->axes[tiling->rank - 1].role != AXIS_RESULT_COLUMN)
        insert_axis(tiling, tiling->rank, (TileAxis){1, 1, AXIS_RESULT_COLUMN, -1});
    choose_rows(tiling, find_axis(tiling, tiling->rank, AXIS_RESULT_ROW), AXIS_RESULT_ROW);
    read_strides(tiling, frame, -1);
    tiling->prefetched_axis = -1;
    tiling->tiles_per_task = 1;
}
