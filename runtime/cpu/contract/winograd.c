/* 3x3 convs with constant weights by Winograd's F(4x4, 3x3), in a quarter of the multiplications. A task
 * transforms the patches under a few squares of the result, multiplies each of the 36 points by its own
 * matrix of weights, and transforms back. The weights lie as [group of columns][point][panel]. */
#include "runtime/cpu/contract/bound.h"

#include <string.h>

enum {
    FEWEST_CHANNELS = 16,     /* with fewer, the transforms cost what they save */
    MOST_CHANNELS = 512,      /* the depth is one chunk */
    MOST_WEIGHTS = 256 * 256, /* of one tap: the weights grow fourfold, and must come from memory */
    PLANE_GAP = 16,           /* keeps the 36 planes out of each other's cache sets */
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

/* The size of one point's weights for the group that starts at `column`. */
static int64_t plane_size(const PackedContraction *plan, int64_t column)
{
    const Filter *filter = &plan->filter;
    return filter->channels * round_up(MIN(filter->columns - column, GROUP_COLUMNS), plan->kernels->lanes);
}

void winograd_pack(Arena *arena, PackedContraction *plan)
{
    const Filter *filter = &plan->filter;
    const float *scale = plan->spec.column_scale;
    int64_t size = WINOGRAD_POINTS * filter->channels * round_up(filter->columns, plan->kernels->lanes);
    float *packed = arena_alloc_buffer(arena, (size_t)size * sizeof(float));
    Scratch scratch;
    float *taps = arena_alloc_buffer(scratch_begin(arena->env, &scratch),
                                     (size_t)(filter->taps * plane_size(plan, 0)) * sizeof(float));
    for (int64_t column = 0; column < filter->columns; column += GROUP_COLUMNS) {
        const char *w =
            (const char *)plan->spec.weights + column * filter->column_stride * (int64_t)sizeof(float);
        int64_t plane = plane_size(plan, column);
        for (int64_t tap = 0; tap < filter->taps; tap++)
            pack_chunk(plan->kernels, filter, (Chunk){.tap = tap, .taps = 1, .channels = filter->channels}, w,
                       MIN(filter->columns - column, GROUP_COLUMNS), scale ? scale + column : NULL,
                       taps + tap * plane);
        plan->winograd->weights(taps, packed + column * WINOGRAD_POINTS * filter->channels, plane);
    }
    scratch_end(&scratch);
    rest_weights(&plan->spec, 0, filter->columns, filter->column_stride);
    plan->filter.method = METHOD_WINOGRAD;
    plan->packed = packed;
    plan->packed_size = size;
}

static int64_t squares_along(const BoundContraction *bound, int axis)
{
    return divide_up(bound->axes[axis].outputs, WINOGRAD_OUT);
}

int64_t winograd_squares(const BoundContraction *bound, int64_t images)
{
    return images * squares_along(bound, Y) * squares_along(bound, X);
}

/* A square of the result, or the part of it that lies inside. */
typedef struct Square {
    int64_t image, y, x, row;
    int height, width;
} Square;

typedef struct Workspace {
    Square *squares;
    RowTile *tiles;
    float *padding, *inputs, *products; /* the last two are [point][square][channel or column] */
    int64_t input_width, input_plane, product_plane;
} Workspace;

static Workspace carve_workspace(const BoundContraction *bound, Carver *carver)
{
    int64_t squares = bound->rows.size;
    Workspace space = {.input_width = round_up(bound->filter.channels, bound->plan->kernels->lanes)};
    space.input_plane = squares * space.input_width + PLANE_GAP;
    space.product_plane = squares * GROUP_COLUMNS + PLANE_GAP;
    space.squares = carve(carver, squares, sizeof(Square));
    space.tiles = carve(carver, divide_up(squares, TILE_ROWS), sizeof(RowTile));
    space.padding = carve(carver, space.input_width, sizeof(float));
    space.inputs = carve(carver, WINOGRAD_POINTS * space.input_plane, sizeof(float));
    space.products = carve(carver, WINOGRAD_POINTS * space.product_plane, sizeof(float));
    return space;
}

size_t winograd_scratch(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_workspace(bound, &carver);
    return carver.used;
}

static Square square_at(const BoundContraction *bound, int64_t index)
{
    int64_t across = squares_along(bound, X), down = squares_along(bound, Y);
    int64_t height = bound->axes[Y].outputs, width = bound->axes[X].outputs;
    Square square = {.image = index / across / down,
                     .y = index / across % down * WINOGRAD_OUT,
                     .x = index % across * WINOGRAD_OUT};
    square.row = (square.image * height + square.y) * width + square.x;
    square.height = (int)MIN(height - square.y, WINOGRAD_OUT);
    square.width = (int)MIN(width - square.x, WINOGRAD_OUT);
    return square;
}

static void transform_patch(const ContractTask *task, const Workspace *space, int64_t index)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *down = &bound->axes[Y], *across = &bound->axes[X];
    Square square = space->squares[index];
    WinogradPatch patch = {.padding = space->padding,
                           .step = bound->step,
                           .channels = bound->filter.channels,
                           .points = space->inputs + index * space->input_width,
                           .point_stride = space->input_plane};
    const float **source = patch.sources, *image = task->x + square.image * bound->x_stride;
    for (int64_t y = square.y - down->low, i = 0; i < WINOGRAD_IN; i++, y++)
        for (int64_t x = square.x - across->low, j = 0; j < WINOGRAD_IN; j++, x++) {
            bool inside = (uint64_t)y < (uint64_t)down->places && (uint64_t)x < (uint64_t)across->places;
            *source++ = inside ? image + (y * down->x_stride + x * across->x_stride) : space->padding;
        }
    bound->plan->winograd->input(&patch);
}

static void multiply_points(const ContractTask *task, const Workspace *space, int64_t column, int64_t columns)
{
    const PackedContraction *plan = task->bound->plan;
    int64_t offset = 0, plane = plane_size(plan, column);
    ProductBlock block = {.tiles = space->tiles,
                          .taps = 1,
                          .depth = plan->filter.channels,
                          .columns = round_up(columns, plan->kernels->lanes)};
    for (int64_t row = 0; row < task->rows; row += TILE_ROWS) {
        RowTile *tile = &space->tiles[block.tile_count++];
        *tile = (RowTile){.offsets = &offset,
                          .step = 1,
                          .count = (int)MIN(task->rows - row, TILE_ROWS),
                          .result_offset = row * GROUP_COLUMNS,
                          .result_stride = GROUP_COLUMNS};
        for (int i = 0; i < tile->count; i++)
            tile->rows[i] = space->inputs + (row + i) * space->input_width;
    }
    for (int64_t point = 0; point < WINOGRAD_POINTS; point++, offset += space->input_plane) {
        int64_t at = column * WINOGRAD_POINTS * plan->filter.channels + point * plane;
        block.w = plan->packed + at;
        block.w_later = weights_ahead(plan, at + plane, plane);
        block.destination.result = space->products + point * space->product_plane;
        plan->kernels->multiply(&block);
    }
}

static void transform_products(const ContractTask *task, const Workspace *space, int64_t column,
                               int64_t columns)
{
    const BoundContraction *bound = task->bound;
    Destination destination = task_destination(task, 0, column, true, true);
    for (int64_t i = 0; i < task->rows; i++)
        bound->plan->winograd->output(
            &(WinogradSquare){.points = space->products + i * GROUP_COLUMNS,
                              .point_stride = space->product_plane,
                              .columns = columns,
                              .height = space->squares[i].height,
                              .width = space->squares[i].width,
                              .offset = space->squares[i].row * bound->result_stride,
                              .line_stride = bound->axes[X].outputs * bound->result_stride,
                              .result_stride = bound->result_stride,
                              .destination = &destination});
}

/* The epilogue gets each line of a run of squares that lie side by side. */
static void finish_squares(const ContractTask *task, const Square *squares)
{
    int64_t width = task->bound->axes[X].outputs;
    for (int64_t first = 0, count; first < task->rows; first += count) {
        int64_t across = MIN((task->rows - first) * WINOGRAD_OUT, width - squares[first].x);
        count = divide_up(across, WINOGRAD_OUT);
        for (int y = 0; y < squares[first].height; y++)
            task_finish_rows(task, squares[first].row + y * width, across);
    }
}

void winograd_run(const ContractTask *task)
{
    Workspace space = carve_workspace(task->bound, &(Carver){.base = task->scratch});
    memset(space.padding, 0, (size_t)space.input_width * sizeof(float));
    for (int64_t i = 0; i < task->rows; i++) {
        space.squares[i] = square_at(task->bound, task->row + i);
        transform_patch(task, &space, i);
    }
    for (int64_t column = task->column, end = column + task->columns; column < end; column += GROUP_COLUMNS) {
        multiply_points(task, &space, column, MIN(end - column, GROUP_COLUMNS));
        transform_products(task, &space, column, MIN(end - column, GROUP_COLUMNS));
    }
    finish_squares(task, space.squares);
}
