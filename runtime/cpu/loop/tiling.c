/* Binds a loop: merges the axes that are contiguous in every access, and picks the rows and the columns. */
#include "runtime/cpu/loop/tiling.h"

enum {
    MAX_GROUP = 128,
    SUMMED_ROWS = 64,
    TRANSPOSED_COLUMNS = 128,
    CYCLES_FOR_A_TILE = 100,
    MAX_FETCHED_FLOATS = 1 << 15,
    SMALLEST_SHARED_CACHE = 4 << 20
};

Tiling *tiling_new(Arena *arena, const Loop *loop)
{
    Tiling *tiling = NEW(arena, Tiling);
    tiling->loop = loop;
    tiling->accesses = loop->accesses;
    tiling->strides = NEW_ARRAY(arena, int64_t, loop->homes[HOME_ACCESS] * (loop->accesses->rank + 3));
    return tiling;
}

static int64_t stride_of(const Tiling *tiling, const Frame *frame, int access, int source)
{
    return source < 0 ? 0 : frame->slots[tiling->accesses[access].strides[source]];
}

static bool continues(const Tiling *tiling, const Frame *frame, const TileAxis *outer, const TileAxis *inner)
{
    for (int i = 0; i < tiling->loop->homes[HOME_ACCESS]; i++) {
        int64_t span;
        if (__builtin_mul_overflow(stride_of(tiling, frame, i, inner->source), inner->size, &span) ||
            stride_of(tiling, frame, i, outer->source) != span)
            return false;
    }
    return outer->marked == inner->marked;
}

static void merge_axes(Tiling *tiling, const Frame *frame, uint32_t marked)
{
    tiling->rank = 0;
    tiling->group = 0;
    for (int i = 0; i < tiling->accesses->rank; i++) {
        TileAxis axis = {frame->slots[tiling->accesses->shape[i]], 1, marked >> i & 1, i};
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

/* The innermost axis before `end` with that mark, or -1. */
static int find_axis(const Tiling *tiling, int end, bool marked)
{
    while (--end >= 0 && tiling->axes[end].marked != marked) {
    }
    return end;
}

/* Makes axis `at` the one of the rows; for -1, a new one of size 1. */
static void choose_rows(Tiling *tiling, int at, bool marked)
{
    TileAxis axis = at < 0 ? (TileAxis){1, 1, marked, -1} : remove_axis(tiling, at);
    insert_axis(tiling, tiling->rank - 1, axis);
}

/* Returns the source of the axis between the groups, or -1. */
static int join_groups(Tiling *tiling)
{
    if (tiling->rank < 3)
        return -1;
    TileAxis *inner = &tiling->axes[tiling->rank - 1], *outer = inner - 1;
    if (!inner->marked || outer->marked || inner->size == 0 || inner->size > MAX_GROUP ||
        find_axis(tiling, tiling->rank - 2, true) < 0)
        return -1;
    int source = outer->source;
    tiling->group = inner->size;
    *outer = (TileAxis){outer->size * inner->size, 1, false, inner->source};
    tiling->rank--;
    return source;
}

/* Returns whether an access steps across memory along the columns, and through it along the rows. */
static bool read_strides(Tiling *tiling, const Frame *frame, int group_source)
{
    bool transposes = false;
    for (int i = 0; i < tiling->loop->homes[HOME_ACCESS]; i++) {
        int64_t *strides = tiling_strides(tiling, i);
        for (int axis = 0; axis < tiling->rank; axis++)
            strides[axis] = stride_of(tiling, frame, i, tiling->axes[axis].source);
        strides[tiling->rank] = stride_of(tiling, frame, i, group_source);
        transposes |= strides[tiling->rank - 1] > 1 && strides[tiling->rank - 2] == 1;
    }
    return transposes;
}

static void choose_steps(Tiling *tiling, int64_t most_columns)
{
    TileAxis *columns = &tiling->axes[tiling->rank - 1], *rows = columns - 1;
    if (tiling->group)
        most_columns -= most_columns % tiling->group;
    columns->step = MAX(1, MIN(columns->size, most_columns));
    rows->step = MIN(TILE_FLOATS / columns->step, MAX_TILE_ROWS);
    int64_t floats = round_up(MIN(rows->size, rows->step) * columns->step, LINE_FLOATS);
    tiling->kept_home = floats < STRIP_FLOATS ? floats : floats + TILE_PADDING;
}

/* Narrower tiles give more threads a unit each. The rows of a tile stay, so each column sums as it did. */
static void share_columns(Tiling *tiling, int threads)
{
    TileAxis *columns = &tiling->axes[tiling->rank - 1];
    int64_t others = 1, granule = LINE_FLOATS;
    for (const TileAxis *axis = tiling->axes; axis < columns; axis++)
        others *= axis->marked ? 1 : axis->size;
    while (tiling->group && granule % tiling->group)
        granule += LINE_FLOATS;
    int64_t share = divide_up(columns->size, divide_up(threads, others));
    columns->step = MIN(columns->step, round_up(share, granule));
}

/* The innermost axis along which an access is contiguous although it is not along the columns, or -1. */
static int transposed_axis(const Tiling *tiling, const Frame *frame)
{
    for (int i = 0; i < tiling->loop->homes[HOME_ACCESS]; i++) {
        if (stride_of(tiling, frame, i, tiling->axes[tiling->rank - 1].source) <= 1)
            continue;
        for (int axis = tiling->rank - 2; axis >= 0; axis--)
            if (stride_of(tiling, frame, i, tiling->axes[axis].source) == 1)
                return axis;
    }
    return -1;
}

/* While a unit that fits the cache is reread, the next one is fetched. A larger one fetches its next rows. */
static void plan_caching(Tiling *tiling, int64_t elements)
{
    bool small_units = tiling->unit_tiles * TILE_FLOATS <= MAX_FETCHED_FLOATS;
    int rows = tiling->rank - 2;
    tiling->fetched_axis = small_units                 ? find_axis(tiling, tiling->rank, false)
                           : tiling->axes[rows].marked ? rows
                                                       : -1;
    /* At least as much is read as is written. */
    int64_t bytes = 2 * elements * (int64_t)sizeof(float);
    tiling->streams = bytes > SMALLEST_SHARED_CACHE && bytes > shared_cache_bytes();
}

static void count_tiles(Tiling *tiling)
{
    tiling->unit_count = tiling->unit_tiles = 1;
    tiling->reduced_count = MAX(tiling->group, 1);
    for (const TileAxis *axis = tiling->axes; axis < tiling->axes + tiling->rank; axis++) {
        *(axis->marked ? &tiling->unit_tiles : &tiling->unit_count) *= divide_up(axis->size, axis->step);
        tiling->reduced_count *= axis->marked ? axis->size : 1;
    }
}

Work tiling_bind(Tiling *tiling, const Frame *frame, int threads)
{
    const Loop *loop = tiling->loop;
    int64_t elements = access_count(frame, tiling->accesses);
    merge_axes(tiling, frame, loop->marked_axes);
    if (tiling->rank == 0)
        insert_axis(tiling, 0, (TileAxis){1, 1, false, -1});
    int group_source = join_groups(tiling);
    bool across = loop->reduces && !tiling->axes[tiling->rank - 1].marked;
    int rows = across ? find_axis(tiling, tiling->rank - 1, true) : transposed_axis(tiling, frame);
    choose_rows(tiling, rows >= 0 || across ? rows : tiling->rank - 2, across);
    bool transposes = read_strides(tiling, frame, group_source);
    choose_steps(tiling, transposes ? TRANSPOSED_COLUMNS : across ? MAX_UNIT_LANES : TILE_FLOATS);
    tiling->summed_tiles = across ? MAX(SUMMED_ROWS / tiling->axes[tiling->rank - 2].step, 1) : 1;
    if (across && elements > TILE_FLOATS)
        share_columns(tiling, threads);

    count_tiles(tiling);
    /* Over no elements, only what is stored for each unit is left to do. */
    if (elements == 0 && (tiling->unit_count == 0 || !loop->stores_units))
        return (Work){.tasks = 0};
    plan_caching(tiling, elements);
    double tiles = (double)tiling->unit_count * (double)tiling->unit_tiles;
    return (Work){tiling->unit_count, 0, (double)elements * loop->cost + tiles * CYCLES_FOR_A_TILE};
}

void tiling_bind_epilogue(Tiling *tiling, const Frame *frame)
{
    merge_axes(tiling, frame, tiling->loop->marked_axes);
    if (tiling->rank == 0 || !tiling->axes[tiling->rank - 1].marked)
        insert_axis(tiling, tiling->rank, (TileAxis){1, 1, true, -1});
    choose_rows(tiling, find_axis(tiling, tiling->rank, false), false);
    read_strides(tiling, frame, -1);
    tiling->unit_tiles = 1;
}
