/* The routine for argmax, cumsum and cumprod of any type. x is [outer, length, inner], and so has outer *
 * inner lines. A task takes a bundle of neighbouring lines from start to end, a tile at a time (lines.h).
 * Along the last axis, the tiles are transposed as they are copied. */
#include "runtime/cpu/lines.h"
#include "runtime/cpu/loop/micro_op.h"
#include "runtime/cpu/routines.h"
#include "runtime/reference/element.h"

enum {
    TILE_VALUES = 4096,
    WIDEST_BUNDLE = 1024,
    ROWS_IN_PLACE = 8, /* of a tile that is not copied: so many streams are prefetched well */
    LONG_LINE = 256,   /* from here on an argmax is faster along one line than across several */
};

typedef struct LineRoom {
    float values[2 * (TILE_VALUES + LINE_FLOATS)];
    Scalar totals[WIDEST_BUNDLE];
} LineRoom;

/* The lines come in blocks. Within one, they start `spacing` apart. */
typedef struct Lines {
    DType values; /* the type that the loops see */
    int64_t length, step;
    int64_t per_block, spacing;
    int64_t width, bundles; /* the lines of a bundle, and the bundles of a block */
} Lines;

static void *new_lines(Arena *arena, const Job *job)
{
    Lines *lines = NEW(arena, Lines);
    DType dtype = job->kernel->accesses[1].dtype;
    bool only_compares = job->kernel->op->primitive == PRIM_ARGMAX;
    lines->values = dtype_widened(dtype) == F32 || (only_compares && fits_f32(dtype)) ? F32
                    : dtype == F64 || dtype == U64                                    ? dtype
                                                                                      : I64;
    return lines;
}

static Work bind(const Job *job)
{
    Lines *lines = job->state;
    const Access *x = &job->kernel->accesses[1];
    const DecodedOp *op = job->kernel->op;
    int64_t count = access_count(job->frame, x), shape[MAX_RANK];
    if (count == 0)
        return (Work){.tasks = 0};
    access_shape(job->frame, x, shape);
    lines->length = shape[op->axis];
    lines->step = 1;
    for (int i = op->axis + 1; i < x->rank; i++)
        lines->step *= shape[i];
    bool is_last = lines->step == 1;
    lines->per_block = is_last ? count / lines->length : lines->step;
    lines->spacing = is_last ? lines->length : 1;
    int64_t blocks = count / lines->length / lines->per_block;
    int64_t share = divide_up(lines->per_block, divide_up(job->threads, blocks));
    lines->width = MIN(round_up(share, LINE_FLOATS), WIDEST_BUNDLE);
    if (is_last && lines->length >= LONG_LINE &&
        (op->primitive == PRIM_ARGMAX || lines->values != F32 || lines->per_block < LINE_FLOATS))
        lines->width = 1;
    else if (is_last)
        lines->width = MIN(MAX(TILE_VALUES / lines->length / LINE_FLOATS, 1) * LINE_FLOATS, lines->width);
    lines->bundles = divide_up(lines->per_block, lines->width);
    return (Work){blocks * lines->bundles, sizeof(LineRoom), (double)count};
}

/* Takes the next rows of a bundle, which lie at `strided` in x and in a scan's result. `positions` are the
 * results of an argmax, and otherwise NULL. */
static void run_tile(const Job *job, LineTile *tile, StridedTile strided, int64_t *positions)
{
    const Lines *lines = job->state;
    const LineCode *code = job->detail;
    LineRoom *room = job->scratch;
    char *result = access_pointer(job->frame, job->kernel->accesses);
    int64_t floats = 1 + strided.wide, most_rows = TILE_VALUES / tile->columns;
    bool in_place = strided.column_stride == 1 && dtype_size(strided.dtype) == dtype_size(tile->dtype);
    most_rows = in_place ? MAX(most_rows, ROWS_IN_PLACE) : most_rows;
    strided.rows = tile->rows = MIN(most_rows, lines->length - tile->first_row);
    tile->row_stride = in_place ? strided.row_stride : tile->columns;
    tile->values = in_place ? (float *)(void *)strided.data + strided.first * floats : room->values;
    if (!in_place)
        code->copies->read(&strided, room->values, strided.columns);
    if (positions) {
        code->loops->find_largest(tile, room->totals, positions);
        return;
    }
    tile->results = in_place ? (float *)(void *)result + strided.first * floats : room->values;
    code->loops->scan(tile, job->kernel->op->primitive == PRIM_CUMPROD, room->totals);
    strided.data = result;
    if (!in_place)
        code->copies->write(&strided, room->values, strided.columns);
}

static void run_bundle(const Job *job, int64_t block, int64_t line)
{
    const Lines *lines = job->state;
    LineRoom *room = job->scratch;
    const Access *result = &job->kernel->accesses[0], *x = result + 1;
    Primitive primitive = job->kernel->op->primitive;
    LineTile tile = {.dtype = lines->values, .columns = MIN(lines->width, lines->per_block - line)};
    StridedTile strided = {
        access_pointer(job->frame, x), x->dtype,
        .wide = lines->values != F32,  .columns = tile.columns,
        .row_stride = lines->step,     .column_stride = tile.columns == 1 ? 1 : lines->spacing};
    int64_t *positions = NULL;
    if (primitive == PRIM_ARGMAX)
        positions = (int64_t *)(void *)access_pointer(job->frame, result) + block * lines->per_block + line;
    Scalar start = positions
                       ? scalar_lowest(lines->values)
                       : element_identity(primitive == PRIM_CUMSUM ? PRIM_ADD : PRIM_MUL, lines->values);
    for (int64_t i = 0; i < tile.columns; i++)
        room->totals[i] = start;
    for (int64_t i = 0; positions && i < tile.columns; i++)
        positions[i] = 0;
    for (; tile.first_row < lines->length; tile.first_row += tile.rows) {
        strided.first = (block * lines->length + tile.first_row) * lines->step + line * lines->spacing;
        run_tile(job, &tile, strided, positions);
    }
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    const Lines *lines = job->state;
    for (int64_t task = begin; task < end; task++)
        run_bundle(job, task / lines->bundles, task % lines->bundles * lines->width);
}

const Routine along_axis_routine = {.new_state = new_lines, .bind = bind, .run = run};
