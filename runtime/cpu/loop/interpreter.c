/* Takes one thread through the units and tiles of a loop, and wires each chain to its operands. */
#include "runtime/cpu/loop/interpreter.h"

/* A value of the unit, with what a reduction needs on the way to it. */
typedef struct UnitHome {
    float values[MAX_UNIT_LANES + 16];
    float parts[TILE_HOME];
    double totals[MAX_UNIT_LANES];
} UnitHome;

typedef struct AccessState {
    char *base;
    int64_t element_size;
} AccessState;

/* The wires of a phase are laid for a width of tile. From tile to tile only their addresses change. */
typedef struct Wiring {
    int64_t columns;
    bool flat; /* rows that follow each other in every operand are one long row */
    bool writes_copies;
} Wiring;

struct Tiler {
    const Tiling *tiling;
    const TileAxis *row_axis, *column_axis;
    int64_t position[MAX_TILE_AXES];
    int64_t rows, columns; /* of the current tile */
    int64_t lanes;         /* the number of each value of the unit */
    int64_t tile;          /* its number in the unit */
    AccessState *accesses;
    Wiring *wirings;
    Wire *wires;
    float *staging, *strips, *kept;
    UnitHome *units;
};

static void carve_homes(const Tiling *tiling, Carver *carver, Tiler *tiler)
{
    const Loop *loop = tiling->loop;
    tiler->accesses = carve(carver, loop->homes[HOME_ACCESS], sizeof(AccessState));
    tiler->wires = carve(carver, loop->link_count, sizeof(Wire));
    tiler->wirings = carve(carver, loop->phases.count, sizeof(Wiring));
    tiler->strips = carve(carver, loop->homes[HOME_STRIP], STRIP_HOME * sizeof(float));
    tiler->units = carve(carver, loop->homes[HOME_UNIT], sizeof(UnitHome));
    tiler->staging = carve(carver, loop->homes[HOME_ACCESS], TILE_HOME * sizeof(float));
    tiler->kept =
        carve(carver, loop->homes[HOME_KEPT] * tiling->unit_tiles * tiling->kept_home, sizeof(float));
}

size_t tiler_bytes(const Tiling *tiling)
{
    Tiler unused;
    Carver carver = {NULL, aligned_size(sizeof(Tiler))};
    carve_homes(tiling, &carver, &unused);
    return carver.used;
}

Tiler *tiler_begin(const Tiling *tiling, const Frame *frame, void *scratch)
{
    Tiler *tiler = scratch;
    *tiler = (Tiler){.tiling = tiling};
    carve_homes(tiling, &(Carver){scratch, aligned_size(sizeof(Tiler))}, tiler);
    tiler->column_axis = &tiling->axes[tiling->rank - 1];
    tiler->row_axis = tiler->column_axis - 1;
    for (int i = 0; i < tiling->loop->homes[HOME_ACCESS]; i++) {
        tiler->accesses[i].base = access_pointer(frame, &tiling->accesses[i]);
        tiler->accesses[i].element_size = (int64_t)dtype_size(tiling->accesses[i].dtype);
    }
    for (int i = 0; i < tiling->loop->phases.count; i++)
        tiler->wirings[i].columns = 0;
    return tiler;
}

static bool is_grouped(const Tiling *tiling, const int64_t *strides)
{
    return tiling->group && strides[tiling->rank] != strides[tiling->rank - 1] * tiling->group;
}

static char *address_in_tile(const Tiler *tiler, int access)
{
    const Tiling *tiling = tiler->tiling;
    const int64_t *strides = tiling_strides(tiling, access);
    int last = tiling->rank - 1;
    int64_t offset = is_grouped(tiling, strides) ? tiler->position[last] / tiling->group * strides[last + 1]
                                                 : tiler->position[last] * strides[last];
    for (int i = 0; i < last; i++)
        offset += tiler->position[i] * strides[i];
    return tiler->accesses[access].base + offset * tiler->accesses[access].element_size;
}

/* The access's part of the tile; between passes, its part of the unit, as one row. What a load repeats is in
 * it only once. */
static Patch patch_of(const Tiler *tiler, const Link *link, bool is_pass)
{
    const Tiling *tiling = tiler->tiling;
    const int64_t *strides = tiling_strides(tiling, link->index);
    int last = tiling->rank - 1;
    bool reads = link->op != LINK_STORE, grouped = is_grouped(tiling, strides);
    int64_t column_stride = strides[is_pass || !tiler->column_axis->marked ? last : last - 1];
    return (Patch){
        .data = address_in_tile(tiler, link->index),
        .dtype = tiling->accesses[link->index].dtype,
        .rows = !is_pass || (reads && strides[last - 1] == 0) ? 1 : tiler->rows,
        .columns = reads && column_stride == 0 && !grouped ? 1
                   : is_pass                               ? tiler->columns
                                                           : tiler->lanes,
        .row_stride = strides[last - 1],
        .column_stride = column_stride,
        .group = grouped ? tiling->group : 0,
        .group_stride = strides[last + 1],
    };
}

static float *staging_of(const Tiler *tiler, int access)
{
    return tiler->staging + (ptrdiff_t)access * TILE_HOME;
}

/* How far on the access's part of the tile to fetch lies, or 0. */
static int32_t distance_ahead(const Tiler *tiler, int access, const Phase *phase)
{
    const Tiling *tiling = tiler->tiling;
    int axis = tiling->fetched_axis;
    if (axis < 0 || !(phase->rereads || tiling->axes[axis].marked) ||
        tiler->position[axis] + tiling->axes[axis].step >= tiling->axes[axis].size)
        return 0;
    int64_t distance = tiling_strides(tiling, access)[axis] * tiling->axes[axis].step;
    return distance > 0 && distance <= INT32_MAX ? (int32_t)distance : 0;
}

/* Uses the memory where it lies if it can, and else a copy. */
static Wire wire_access(const Tiler *tiler, const Link *link, const Phase *phase)
{
    Patch patch = patch_of(tiler, link, phase->is_pass);
    bool reads = link->op != LINK_STORE, per_row = reads && patch.column_stride == 0 && !patch.group;
    if (patch.dtype == F32 && !patch.group && (patch.column_stride == 1 || patch.columns == 1)) {
        bool streams = !reads && link->last && phase->is_pass && tiler->tiling->streams;
        return (Wire){.row_stride = patch.row_stride, .per_row = per_row, .streams = streams};
    }
    int64_t row_stride = reads && patch.row_stride == 0 ? 0 : patch.columns;
    return (Wire){
        .data = staging_of(tiler, link->index), .row_stride = row_stride, .per_row = per_row, .copied = true};
}

static Wire wire_unit(const Tiler *tiler, const Link *link, bool is_pass)
{
    UnitHome *home = &tiler->units[link->index];
    bool per_row = is_pass && tiler->column_axis->marked;
    int64_t row_stride = per_row && !tiler->row_axis->marked;
    if (link_reduces(link->op))
        return (Wire){.data = home->parts,
                      .row_stride = row_stride * tiler->tiling->loop->kernels->lanes,
                      .per_row = per_row};
    return (Wire){.data = home->values, .row_stride = row_stride, .per_row = per_row};
}

static void lay_wires(const Tiler *tiler, const Phase *phase, Wiring *wiring, int64_t columns)
{
    Wire *wires = tiler->wires + phase->first_wire;
    *wiring = (Wiring){.columns = columns, .flat = true};
    for (int i = 0; i < phase->links.count; i++) {
        const Link *link = &phase->links.items[i];
        switch (link->home) {
        case HOME_ACCESS:
            wires[i] = link->first == i ? wire_access(tiler, link, phase) : wires[link->first];
            break;
        case HOME_UNIT: wires[i] = wire_unit(tiler, link, phase->is_pass); break;
        case HOME_KEPT: wires[i] = (Wire){.row_stride = columns}; break;
        default:
            wires[i] = (Wire){.data = tiler->strips + (ptrdiff_t)link->index * STRIP_HOME, .local = true};
        }
        wires[i].op = link->op;
        wiring->flat &= wires[i].local || wires[i].row_stride == (wires[i].per_row ? 0 : columns);
        wiring->writes_copies |= wires[i].copied && link->op == LINK_STORE;
    }
}

static void point_wires(const Tiler *tiler, const Phase *phase)
{
    const Loop *loop = tiler->tiling->loop;
    Wire *wire = tiler->wires + phase->first_wire;
    for (int i = 0; i < phase->links.count; i++, wire++) {
        const Link *link = &phase->links.items[i];
        if (link->home == HOME_ACCESS && !wire->copied) {
            wire->data = (float *)(void *)address_in_tile(tiler, link->index);
            if (phase->is_pass && link->op == LINK_LOAD && link->first == i && !wire->per_row)
                wire->ahead = distance_ahead(tiler, link->index, phase);
        } else if (link->home == HOME_ACCESS && link->first == i && link->op != LINK_STORE) {
            Patch patch = patch_of(tiler, link, phase->is_pass);
            loop->patches->read(&patch, wire->data);
        } else if (link->home == HOME_KEPT) {
            int64_t number = tiler->tile * loop->homes[HOME_KEPT] + link->index;
            wire->data = tiler->kept + number * tiler->tiling->kept_home;
        }
    }
}

static void run_segments(const Tiler *tiler, const Phase *phase, int64_t rows, int64_t columns)
{
    const TileKernels *kernels = tiler->tiling->loop->kernels;
    bool whole = phase->cuts.count == 1 || rows * columns <= STRIP_FLOATS;
    int64_t most_columns = whole ? columns : MIN(columns, STRIP_FLOATS),
            most_rows = whole ? rows : STRIP_FLOATS / most_columns;
    Strip strip;
    for (strip.row = 0; strip.row < rows; strip.row += most_rows) {
        strip.rows = MIN(most_rows, rows - strip.row);
        for (strip.column = 0; strip.column < columns; strip.column += most_columns) {
            strip.columns = MIN(most_columns, columns - strip.column);
            for (const Cut *cut = phase->cuts.items; cut < phase->cuts.items + phase->cuts.count; cut++)
                kernels->segments[cut->segment](tiler->wires + phase->first_wire + cut->link, &strip);
        }
    }
}

static void run_chain(Tiler *tiler, const Phase *phase)
{
    const Loop *loop = tiler->tiling->loop;
    int64_t rows = phase->is_pass ? tiler->rows : 1, columns = phase->is_pass ? tiler->columns : tiler->lanes;
    Wiring *wiring = &tiler->wirings[phase - loop->phases.items];
    if (wiring->columns != columns)
        lay_wires(tiler, phase, wiring, columns);
    point_wires(tiler, phase);
    run_segments(tiler, phase, wiring->flat ? 1 : rows, wiring->flat ? rows * columns : columns);
    for (int i = 0; wiring->writes_copies && i < phase->links.count; i++) {
        const Wire *wire = &tiler->wires[phase->first_wire + i];
        if (wire->copied && wire->op == LINK_STORE) {
            Patch patch = patch_of(tiler, &phase->links.items[i], phase->is_pass);
            loop->patches->write(&patch, wire->data);
        }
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
        int64_t count = axis->step == 1 ? axis->size : divide_up(axis->size, axis->step);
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

static void start_parts(Tiler *tiler, const Link *link)
{
    const TileKernels *kernels = tiler->tiling->loop->kernels;
    int64_t count = tiler->lanes * (tiler->column_axis->marked ? kernels->lanes : 1);
    kernels->start(link->op, tiler->units[link->index].parts, count);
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
    int64_t tiles = tiler->tiling->unit_tiles;
    each_reduction(tiler, phase, start_totals);
    for (tiler->tile = 0; tiler->tile < tiles;) {
        each_reduction(tiler, phase, start_parts);
        for (int64_t end = MIN(tiler->tile + tiler->tiling->summed_tiles, tiles); tiler->tile < end;
             tiler->tile++) {
            measure_tile(tiler);
            run_chain(tiler, phase);
            advance(tiler, true);
        }
        each_reduction(tiler, phase, add_parts);
    }
    each_reduction(tiler, phase, finish_totals);
}

void tiler_run_units(Tiler *tiler, int64_t begin, int64_t end)
{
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
    if (tiler->tiling->streams)
        loop->kernels->finish_streams();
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
