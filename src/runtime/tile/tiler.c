/* Takes one thread through the units and tiles of a loop, and wires each chain to its operands. */
#include "runtime/tile/tiling.h"

/* A value of the unit, with what a reduction needs on the way to it. */
typedef struct UnitHome {
    float values[MAX_UNIT_LANES + 16];
    float parts[TILE_HOME];
    double totals[MAX_UNIT_LANES];
} UnitHome;

typedef struct AccessState {
    char *base;
    int64_t element_size;
    Wire wire; /* in the current tile */
    Patch patch;
} AccessState;

struct Tiler {
    const Tiling *tiling;
    const TileAxis *row_axis, *column_axis;
    int64_t position[MAX_TILE_AXES];
    int64_t rows, columns; /* of the current tile */
    int64_t lanes;         /* the number of each value of the unit */
    int64_t tile;          /* its number in the unit */
    AccessState *accesses;
    Wire *wires;
    float *staging, *blocks, *kept;
    UnitHome *units;
};

static size_t claim(size_t *used, int64_t count, size_t size)
{
    size_t at = *used;
    *used += aligned_size((size_t)count * size);
    return at;
}

/* Lays the tiler out in `scratch`, unless that is NULL, and returns its size. */
static size_t lay_out(const Tiling *tiling, char *scratch)
{
    const Loop *loop = tiling->loop;
    size_t used = aligned_size(sizeof(Tiler));
    size_t accesses = claim(&used, loop->homes[HOME_ACCESS], sizeof(AccessState));
    size_t wires = claim(&used, loop->longest_phase + 1, sizeof(Wire));
    size_t blocks = claim(&used, loop->homes[HOME_BLOCK], BLOCK_FLOATS * sizeof(float));
    size_t units = claim(&used, loop->homes[HOME_UNIT], sizeof(UnitHome));
    size_t staging = claim(&used, loop->homes[HOME_ACCESS], TILE_HOME * sizeof(float));
    size_t kept = claim(&used, loop->homes[HOME_KEPT] * tiling->unit_tiles, TILE_HOME * sizeof(float));
    if (scratch)
        *(Tiler *)(void *)scratch = (Tiler){
            .accesses = (void *)(scratch + accesses),
            .wires = (void *)(scratch + wires),
            .blocks = (void *)(scratch + blocks),
            .units = (void *)(scratch + units),
            .staging = (void *)(scratch + staging),
            .kept = (void *)(scratch + kept),
        };
    return used;
}

size_t tiler_bytes(const Tiling *tiling)
{
    return lay_out(tiling, NULL);
}

Tiler *tiler_begin(const Tiling *tiling, const Frame *frame, void *scratch)
{
    Tiler *tiler = scratch;
    lay_out(tiling, scratch);
    tiler->tiling = tiling;
    tiler->column_axis = &tiling->axes[tiling->rank - 1];
    tiler->row_axis = tiler->column_axis - 1;
    for (int i = 0; i < tiling->loop->homes[HOME_ACCESS]; i++) {
        tiler->accesses[i].base = access_address(frame, &tiling->accesses[i]);
        tiler->accesses[i].element_size = (int64_t)dtype_size(tiling->accesses[i].dtype);
    }
    return tiler;
}

/* The access's part of the tile; between passes, its part of the unit, as one row. */
static void find_patch(const Tiler *tiler, int access, bool is_pass, Patch *patch)
{
    const Tiling *tiling = tiler->tiling;
    const int64_t *strides = tiling_strides(tiling, access);
    int last = tiling->rank - 1;
    int64_t offset = 0;
    for (int i = 0; i < last; i++)
        offset += tiler->position[i] * strides[i];
    bool grouped = tiling->group && strides[last + 1] != strides[last] * tiling->group;
    offset += grouped ? tiler->position[last] / tiling->group * strides[last + 1]
                      : tiler->position[last] * strides[last];
    *patch = (Patch){
        .data = tiler->accesses[access].base + offset * tiler->accesses[access].element_size,
        .dtype = tiling->accesses[access].dtype,
        .rows = is_pass ? tiler->rows : 1,
        .columns = is_pass ? tiler->columns : tiler->lanes,
        .row_stride = strides[last - 1],
        .column_stride = strides[is_pass || !tiler->column_axis->marked ? last : last - 1],
        .group = grouped ? tiling->group : 0,
        .group_stride = strides[last + 1],
    };
}

static float *staging_of(const Tiler *tiler, int access)
{
    return tiler->staging + (ptrdiff_t)access * TILE_HOME;
}

/* Uses the memory where it lies if it can, and else a copy. Returns whether it made one. */
static bool wire_access(Tiler *tiler, const Link *link, bool is_pass)
{
    AccessState *access = &tiler->accesses[link->index];
    Patch *patch = &access->patch;
    find_patch(tiler, link->index, is_pass, patch);
    bool reads = link->op != LINK_STORE, per_row = reads && patch->column_stride == 0 && !patch->group;
    access->wire = (Wire){per_row, per_row ? 0 : -1, (float *)(void *)patch->data, patch->row_stride};
    if (patch->dtype == F32 && !patch->group && (per_row || patch->column_stride == 1 || patch->columns == 1))
        return false;
    if (per_row)
        patch->columns = 1;
    if (reads && patch->row_stride == 0)
        patch->rows = 1;
    access->wire.data = staging_of(tiler, link->index);
    access->wire.row_stride = patch->rows > 1 ? patch->columns : 0;
    if (reads)
        tiler->tiling->loop->patches->read(patch, access->wire.data);
    return true;
}

static Wire wire_unit(const Tiler *tiler, const Link *link, bool is_pass)
{
    const TileKernels *kernels = tiler->tiling->loop->kernels;
    UnitHome *home = &tiler->units[link->index];
    bool per_row = is_pass && tiler->column_axis->marked;
    int64_t row_stride = per_row && !tiler->row_axis->marked;
    if (!link_reduces(link->op))
        return (Wire){per_row, per_row ? 0 : -1, home->values, row_stride};
    kernels->start(link->op, home->parts, per_row ? tiler->lanes * kernels->lanes : tiler->lanes);
    return (Wire){per_row, per_row ? 0 : -1, home->parts, row_stride * kernels->lanes};
}

/* Rows that follow each other in every operand are one long row. */
static bool is_flat(const Wire *wire, int64_t columns)
{
    return wire->row_stride == (wire->column_mask ? columns : 0);
}

static void run_chain(Tiler *tiler, const Phase *phase)
{
    const Loop *loop = tiler->tiling->loop;
    int64_t rows = phase->is_pass ? tiler->rows : 1, columns = phase->is_pass ? tiler->columns : tiler->lanes;
    bool flat = true, writes_copies = false;
    Wire *wire = tiler->wires;
    for (const Link *link = phase->links.items; link < phase->links.items + phase->links.count;
         link++, wire++) {
        if (link->home == HOME_ACCESS) {
            if (link->first)
                writes_copies |= wire_access(tiler, link, phase->is_pass) && link->op == LINK_STORE;
            *wire = tiler->accesses[link->index].wire;
        } else if (link->home == HOME_UNIT) {
            *wire = wire_unit(tiler, link, phase->is_pass);
        } else if (link->home == HOME_KEPT) {
            int64_t number = tiler->tile * loop->homes[HOME_KEPT] + link->index;
            *wire = (Wire){0, -1, tiler->kept + number * TILE_HOME, columns};
        } else {
            *wire = (Wire){0, 0, tiler->blocks + (ptrdiff_t)link->index * BLOCK_FLOATS, 0};
        }
        wire->code = WIRE_CODE(link->op, wire->code);
        flat = flat && is_flat(wire, columns);
    }
    *wire = (Wire){WIRE_CODE(LINK_END, false), 0, tiler->blocks, 0};
    loop->kernels->run(tiler->wires, flat ? 1 : rows, flat ? rows * columns : columns);
    for (int i = 0; writes_copies && i < phase->links.count; i++) {
        const Link *link = &phase->links.items[i];
        if (link->op == LINK_STORE && link->home == HOME_ACCESS &&
            tiler->wires[i].data == staging_of(tiler, link->index))
            loop->patches->write(&tiler->accesses[link->index].patch, tiler->wires[i].data);
    }
}

/* Steps to the next tile along the axes with that mark. After the last it is back at the first. */
static void advance(Tiler *tiler, bool marked)
{
    const Tiling *tiling = tiler->tiling;
    for (int i = tiling->rank - 1; i >= 0; i--) {
        if (tiling->axes[i].marked != marked)
            continue;
        tiler->position[i] += tiling->axes[i].step;
        if (tiler->position[i] < tiling->axes[i].size)
            return;
        tiler->position[i] = 0;
    }
}

/* Goes to the tile of that number, counted along the axes with that mark. */
static void seek(Tiler *tiler, int64_t number, bool marked)
{
    const Tiling *tiling = tiler->tiling;
    for (int i = tiling->rank - 1; i >= 0; i--) {
        const TileAxis *axis = &tiling->axes[i];
        if (axis->marked != marked)
            continue;
        int64_t count = axis->step == 1 ? axis->size : (axis->size + axis->step - 1) / axis->step;
        tiler->position[i] = number < count ? number * axis->step : number % count * axis->step;
        number = number < count ? 0 : number / count;
    }
}

static void measure_tile(Tiler *tiler)
{
    int last = tiler->tiling->rank - 1;
    tiler->rows = MIN(tiler->row_axis->step, tiler->row_axis->size - tiler->position[last - 1]);
    tiler->columns = MIN(tiler->column_axis->step, tiler->column_axis->size - tiler->position[last]);
}

static double divisor_of(const Tiler *tiler, const Link *link)
{
    return link->mean ? (double)MAX(tiler->tiling->reduced_count, 1) : 1;
}

/* Whether the parts of one tile are the whole reduction. Otherwise the tiles' results are combined in f64. */
static bool is_whole(const Tiler *tiler)
{
    return tiler->tiling->unit_tiles == 1 && tiler->column_axis->marked;
}

static void start_totals(Tiler *tiler, const Link *link)
{
    for (int64_t i = 0; !is_whole(tiler) && i < tiler->lanes; i++)
        tiler->units[link->index].totals[i] = reduction_identity(link->op);
}

static void add_parts(Tiler *tiler, const Link *link)
{
    const TileKernels *kernels = tiler->tiling->loop->kernels;
    UnitHome *home = &tiler->units[link->index];
    bool per_row = tiler->column_axis->marked, whole = is_whole(tiler);
    if (per_row)
        kernels->collapse(link->op, home->values, home->parts, tiler->lanes,
                          whole ? (float)divisor_of(tiler, link) : 1);
    if (!whole)
        kernels->accumulate(link->op, home->totals, per_row ? home->values : home->parts, tiler->lanes);
}

static void finish_totals(Tiler *tiler, const Link *link)
{
    UnitHome *home = &tiler->units[link->index];
    int64_t group = MAX(tiler->tiling->group, 1);
    for (int64_t first = 0; !is_whole(tiler) && first < tiler->lanes; first += group) {
        double total = home->totals[first];
        for (int64_t i = 1; i < group; i++)
            total = reduction_combine(link->op, total, home->totals[first + i]);
        float value = (float)(total / divisor_of(tiler, link));
        for (int64_t i = 0; i < group; i++)
            home->values[first + i] = value;
    }
}

static inline void each_reduction(Tiler *tiler, const Phase *phase,
                                  void (*visit)(Tiler *tiler, const Link *link))
{
    for (int i = 0; i < phase->links.count; i++)
        if (link_reduces(phase->links.items[i].op))
            visit(tiler, &phase->links.items[i]);
}

static void run_pass(Tiler *tiler, const Phase *phase)
{
    each_reduction(tiler, phase, start_totals);
    for (tiler->tile = 0; tiler->tile < tiler->tiling->unit_tiles; tiler->tile++) {
        measure_tile(tiler);
        run_chain(tiler, phase);
        each_reduction(tiler, phase, add_parts);
        advance(tiler, true);
    }
    each_reduction(tiler, phase, finish_totals);
}

static void run_units(const Job *job, int64_t begin, int64_t end)
{
    Tiler *tiler = tiler_begin(job->state, job->frame, job->scratch);
    const Loop *loop = tiler->tiling->loop;
    seek(tiler, begin, false);
    for (int64_t unit = begin; unit < end; unit++, advance(tiler, false)) {
        measure_tile(tiler);
        tiler->lanes = !tiler->column_axis->marked ? tiler->columns
                       : !tiler->row_axis->marked  ? tiler->rows
                                                   : 1;
        for (const Phase *phase = loop->phases.items; phase < loop->phases.items + loop->phases.count;
             phase++) {
            if (phase->is_pass)
                run_pass(tiler, phase);
            else
                run_chain(tiler, phase);
        }
    }
}

void tiler_run_region(Tiler *tiler, int64_t row, int64_t rows, int64_t column, int64_t columns)
{
    int last = tiler->tiling->rank - 1;
    for (int64_t c = 0; c < columns; c += tiler->columns) {
        seek(tiler, column + c, true);
        tiler->columns = MIN(MIN(columns - c, TILE_FLOATS), tiler->column_axis->size - tiler->position[last]);
        int64_t most_rows = rows * tiler->columns <= TILE_FLOATS ? rows : TILE_FLOATS / tiler->columns;
        for (int64_t r = 0; r < rows; r += tiler->rows) {
            seek(tiler, row + r, false);
            tiler->rows = MIN(MIN(rows - r, most_rows), tiler->row_axis->size - tiler->position[last - 1]);
            run_chain(tiler, tiler->tiling->loop->phases.items);
        }
    }
}

static void *new_tiling(Arena *arena, const Step *step)
{
    return tiling_new(arena, step->detail, step->accesses);
}

static Work bind_tiling(const Job *job)
{
    return tiling_bind(job->state, job->frame);
}

const StepKind loop_step = {.new_state = new_tiling, .bind = bind_tiling, .run = run_units};
