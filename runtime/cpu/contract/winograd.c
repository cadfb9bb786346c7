#include "runtime/cpu/contract/winograd.h"

#include <string.h>

enum {
    FEWEST_CHANNELS = 16,     /* with fewer, the transforms cost what they save */
    MOST_CHANNELS = 512,      /* the whole sum is taken as one chunk */
    MOST_WEIGHTS = 256 * 256, /* of one tap: the weights grow fourfold, and must come from memory */
    POINT_GAP = 16,           /* keeps the 36 points out of each other's cache sets */
    Y = MAX_SPATIAL - 2,
    X = MAX_SPATIAL - 1,
};

bool winograd_suits(const ContractSpec *spec, const Filter *filter)
{
    if (spec->kind != CONTRACT_CONV || spec->spatial != 2 || spec->groups != 1)
        return false;
    for (int axis = 0; axis < 2; axis++)
        if (filter->window[Y + axis] != 3 || spec->strides[axis] != 1 || spec->dilations[axis] != 1 ||
            spec->input_dilations[axis] != 1)
            return false;
    return MIN(filter->channels, filter->columns) >= FEWEST_CHANNELS && filter->channels <= MOST_CHANNELS &&
           filter->channels * filter->columns <= MOST_WEIGHTS;
}

/* The size of one point's weights for the CACHED_COLUMNS columns from `column` on. */
static int64_t point_floats(const PackedContraction *packed, int64_t column)
{
    const Filter *filter = &packed->filter;
    return filter->channels * round_up(MIN(filter->columns - column, CACHED_COLUMNS), packed->gemm->lanes);
}

void winograd_pack(Arena *arena, PackedContraction *packed)
{
    const Filter *filter = &packed->filter;
    const float *scale = packed->spec.column_scale;
    int64_t size = WINOGRAD_POINTS * filter->channels * round_up(filter->columns, packed->gemm->lanes);
    float *panels = arena_alloc_buffer(arena, (size_t)size * sizeof(float));
    Scratch scratch;
    float *taps = arena_alloc_buffer(scratch_begin(arena->env, &scratch),
                                     (size_t)(filter->taps * point_floats(packed, 0)) * sizeof(float));
    for (int64_t column = 0; column < filter->columns; column += CACHED_COLUMNS) {
        const char *w =
            (const char *)packed->spec.weights + column * filter->column_stride * (int64_t)sizeof(float);
        int64_t floats = point_floats(packed, column);
        for (int64_t tap = 0; tap < filter->taps; tap++)
            pack_chunk(packed->gemm, filter, (Chunk){.tap = tap, .taps = 1, .channels = filter->channels}, w,
                       MIN(filter->columns - column, CACHED_COLUMNS), scale ? scale + column : NULL,
                       taps + tap * floats);
        packed->winograd->weights(taps, panels + column * WINOGRAD_POINTS * filter->channels, floats);
    }
    scratch_end(&scratch);
    release_weights(&packed->spec, 0, filter->columns, filter->column_stride);
    packed->filter.method = METHOD_WINOGRAD;
    packed->panels = panels;
    packed->panel_floats = size;
}

static int64_t squares_along(const BoundContraction *bound, int axis)
{
    return divide_up(bound->axes[axis].outputs, WINOGRAD_OUT);
}

int64_t winograd_square_count(const BoundContraction *bound, int64_t images)
{
    return images * squares_along(bound, Y) * squares_along(bound, X);
}

/* A square of the result, or the part of it that lies inside. */
typedef struct ResultSquare {
    int64_t image, y, x, row;
    int height, width;
} ResultSquare;

typedef struct WinogradScratch {
    ResultSquare *squares;
    RowTile *tiles;
    float *padding, *inputs, *products;   /* the last two are [point][square][channel or column] */
    int64_t input_width;                  /* between squares */
    int64_t input_stride, product_stride; /* between points */
} WinogradScratch;

static WinogradScratch carve_scratch(const BoundContraction *bound, Carver *carver)
{
    int64_t squares = bound->rows.size;
    WinogradScratch scratch = {.input_width = round_up(bound->filter.channels, bound->packed->gemm->lanes)};
    scratch.input_stride = squares * scratch.input_width + POINT_GAP;
    scratch.product_stride = squares * CACHED_COLUMNS + POINT_GAP;
    scratch.squares = carve(carver, squares, sizeof(ResultSquare));
    scratch.tiles = carve(carver, divide_up(squares, TILE_ROWS), sizeof(RowTile));
    scratch.padding = carve(carver, scratch.input_width, sizeof(float));
    scratch.inputs = carve(carver, WINOGRAD_POINTS * scratch.input_stride, sizeof(float));
    scratch.products = carve(carver, WINOGRAD_POINTS * scratch.product_stride, sizeof(float));
    return scratch;
}

size_t winograd_scratch_bytes(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_scratch(bound, &carver);
    return carver.used;
}

static ResultSquare square_at(const BoundContraction *bound, int64_t index)
{
    int64_t across = squares_along(bound, X), down = squares_along(bound, Y);
    int64_t height = bound->axes[Y].outputs, width = bound->axes[X].outputs;
    ResultSquare square = {.image = index / across / down,
                           .y = index / across % down * WINOGRAD_OUT,
                           .x = index % across * WINOGRAD_OUT};
    square.row = (square.image * height + square.y) * width + square.x;
    square.height = (int)MIN(height - square.y, WINOGRAD_OUT);
    square.width = (int)MIN(width - square.x, WINOGRAD_OUT);
    return square;
}

static void transform_input_square(const ContractTask *task, const WinogradScratch *scratch, int64_t index)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *down = &bound->axes[Y], *across = &bound->axes[X];
    ResultSquare square = scratch->squares[index];
    WinogradInput input = {.padding = scratch->padding,
                           .channel_stride = bound->channel_stride,
                           .channels = bound->filter.channels,
                           .points = scratch->inputs + index * scratch->input_width,
                           .point_stride = scratch->input_stride};
    const float **source = input.sources, *image = task->x + square.image * bound->x_stride;
    for (int64_t y = square.y - down->low, i = 0; i < WINOGRAD_IN; i++, y++)
        for (int64_t x = square.x - across->low, j = 0; j < WINOGRAD_IN; j++, x++) {
            bool inside = (uint64_t)y < (uint64_t)down->places && (uint64_t)x < (uint64_t)across->places;
            *source++ = inside ? image + (y * down->x_stride + x * across->x_stride) : scratch->padding;
        }
    bound->packed->winograd->input(&input);
}

static void multiply_points(const ContractTask *task, const WinogradScratch *scratch, int64_t column,
                            int64_t columns)
{
    const PackedContraction *packed = task->bound->packed;
    int64_t offset = 0, floats = point_floats(packed, column);
    GemmArguments args = {.tiles = scratch->tiles,
                          .taps = 1,
                          .channels = packed->filter.channels,
                          .columns = round_up(columns, packed->gemm->lanes)};
    for (int64_t row = 0; row < task->rows; row += TILE_ROWS) {
        RowTile *tile = &scratch->tiles[args.tile_count++];
        *tile = (RowTile){.offsets = &offset,
                          .channel_stride = 1,
                          .count = (int)MIN(task->rows - row, TILE_ROWS),
                          .result_offset = row * CACHED_COLUMNS,
                          .result_stride = CACHED_COLUMNS};
        for (int i = 0; i < tile->count; i++)
            tile->rows[i] = scratch->inputs + (row + i) * scratch->input_width;
    }
    for (int64_t point = 0; point < WINOGRAD_POINTS; point++, offset += scratch->input_stride) {
        int64_t at = column * WINOGRAD_POINTS * packed->filter.channels + point * floats;
        args.w = packed->panels + at;
        args.w_is_in_memory = !packed->spec.weights_stay_cached;
        args.w_later = weights_to_prefetch(packed, at + floats, floats);
        args.destination.result = scratch->products + point * scratch->product_stride;
        packed->gemm->multiply(&args);
    }
}

static void transform_products(const ContractTask *task, const WinogradScratch *scratch, int64_t column,
                               int64_t columns)
{
    const BoundContraction *bound = task->bound;
    Destination destination = task_destination(task, 0, column, true, true);
    for (int64_t i = 0; i < task->rows; i++)
        bound->packed->winograd->output(
            &(WinogradOutput){.points = scratch->products + i * CACHED_COLUMNS,
                              .point_stride = scratch->product_stride,
                              .columns = columns,
                              .height = scratch->squares[i].height,
                              .width = scratch->squares[i].width,
                              .offset = scratch->squares[i].row * bound->result_stride,
                              .line_stride = bound->axes[X].outputs * bound->result_stride,
                              .result_stride = bound->result_stride,
                              .destination = &destination});
}

/* The epilogue gets each line of a run of squares that lie side by side. */
static void finish_squares(const ContractTask *task, const ResultSquare *squares)
{
    int64_t width = task->bound->axes[X].outputs;
    for (int64_t first = 0, count; first < task->rows; first += count) {
        int64_t across = MIN((task->rows - first) * WINOGRAD_OUT, width - squares[first].x);
        count = divide_up(across, WINOGRAD_OUT);
        for (int y = 0; y < squares[first].height; y++)
            task_finish_rows(task, squares[first].row + y * width, across);
    }
}

void winograd_run_task(const ContractTask *task)
{
    WinogradScratch scratch = carve_scratch(task->bound, &(Carver){.base = task->scratch});
    memset(scratch.padding, 0, (size_t)scratch.input_width * sizeof(float));
    for (int64_t i = 0; i < task->rows; i++) {
        scratch.squares[i] = square_at(task->bound, task->row + i);
        transform_input_square(task, &scratch, i);
    }
    for (int64_t column = task->column, end = column + task->columns; column < end;
         column += CACHED_COLUMNS) {
        multiply_points(task, &scratch, column, MIN(end - column, CACHED_COLUMNS));
        transform_products(task, &scratch, column, MIN(end - column, CACHED_COLUMNS));
    }
    finish_squares(task, scratch.squares);
}
