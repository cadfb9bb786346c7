#include "runtime/cpu/contract/integer.h"

#include "runtime/cpu/contract/byte_windows.h"
#include "runtime/cpu/contract/integer_depthwise_simd.h"
#include "runtime/cpu/contract/integer_simd.h"
#include "runtime/cpu/contract/taps.h"

#include <string.h>

/* The microkernels read whole tiles and vectors, and short runs are copied as whole pieces. */
enum { SPARE_ROWS = 2 * TILE_ROWS, PIECE = 32 };

typedef struct IntegerScratch {
    WindowPosition *positions;
    uint8_t *rows;
    int64_t row_bytes;
    int32_t *row_sums;
    float *x_blocks;
    Strips strips; /* of weights that are not constant */
} IntegerScratch;

static bool is_depthwise(const BoundContraction *bound)
{
    return bound->filter.method == METHOD_CHANNELWISE;
}

static IntegerScratch carve_scratch(const BoundContraction *bound, const Levels *levels, Carver *carver)
{
    const Filter *filter = &bound->filter;
    const Strips *strips = bound->packed->strips;
    int64_t rows = bound->rows.size, channels = is_depthwise(bound) ? bound->columns.size : filter->channels;
    IntegerScratch scratch = {.row_bytes = round_up(filter->taps * channels, sizeof(uint32_t))};
    if (strips && strips->dtype == U4) {
        scratch.x_blocks = carve(carver, 2 * (rows + SPARE_ROWS) * strips->blocks, sizeof(float));
        return scratch;
    }
    scratch.positions = carve(carver, bound->sliding ? rows : 0, sizeof(WindowPosition));
    scratch.rows = carve(carver, (rows + SPARE_ROWS) * scratch.row_bytes + PIECE, 1);
    scratch.row_sums = carve(carver, rows, sizeof(int32_t));
    if (!strips)
        scratch.strips = carve_strips(bound->packed, levels, 1, bound->columns.size, carver);
    return scratch;
}

size_t integer_scratch_bytes(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_scratch(bound, &(Levels){.format = bound->packed->spec.weight_format, .filter = &bound->filter},
                  &carver);
    return carver.used;
}

/* The elements of x that one task multiplies. */
typedef struct Channels {
    const uint8_t *x, *end; /* the first channel of the first image, and the end of what may be read */
    int64_t count, stride;
    int zero;
} Channels;

static inline uint8_t *copy_run(uint8_t *to, const Channels *channels, int64_t offset, int64_t count)
{
    const uint8_t *from = channels->x + offset;
    if (channels->stride == 1 && count <= PIECE && channels->end - from >= PIECE)
        memcpy(to, from, PIECE);
    else if (channels->stride == 1)
        memcpy(to, from, (size_t)count);
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i * channels->stride];
    return to + count;
}

/* The taps along the last axis, for one place on the other axes. */
static inline uint8_t *copy_line(uint8_t *to, const BoundContraction *bound, const Channels *channels,
                                 bool is_padding, int64_t offset, int64_t start)
{
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    int64_t taps = bound->filter.window[LAST_AXIS];
    if (!is_padding && (uint64_t)start < (uint64_t)axis->inside && channels->stride == 1 &&
        axis->dilation * axis->x_stride == channels->count)
        return copy_run(to, channels, offset + start * axis->x_stride, taps * channels->count);
    for (int64_t tap = 0; tap < taps; tap++, to += channels->count) {
        int64_t at = offset;
        if (!is_padding && add_place(axis, start + tap * axis->dilation, &at))
            copy_run(to, channels, at, channels->count);
        else
            memset(to, channels->zero, (size_t)channels->count);
    }
    return to;
}

static uint8_t *copy_window(uint8_t *to, const BoundContraction *bound, const Channels *channels,
                            const WindowPosition *position)
{
    for (int64_t i = 0; i < bound->filter.window[0]; i++) {
        for (int64_t j = 0; j < bound->filter.window[1]; j++) {
            int64_t offset = position->image;
            bool is_inside = add_line(bound, position, i, j, &offset);
            to = copy_line(to, bound, channels, !is_inside, offset, position->start[LAST_AXIS]);
        }
    }
    return to;
}

static void copy_rows(const ContractTask *task, const IntegerScratch *scratch, const Channels *channels,
                      StripProduct *product)
{
    const BoundContraction *bound = task->bound;
    const ContractSpec *spec = &bound->packed->spec;
    int64_t terms = bound->filter.taps * channels->count;
    product->x = scratch->rows;
    product->x_stride = round_up(terms, sizeof(uint32_t));
    for (int64_t row = 0; terms && row < task->rows; row++) {
        uint8_t *to = scratch->rows + row * product->x_stride;
        if (bound->sliding)
            copy_window(to, bound, channels, &scratch->positions[row]);
        else
            copy_run(to, channels, (task->row + row) * bound->x_stride, terms);
    }
    if (spec->x_dtype == I8)
        ISA_SELECT(spec->isa, integer_microkernels)
            ->flip_signs(scratch->rows, task->rows * product->x_stride);
}

static void find_rows(const ContractTask *task, const IntegerScratch *scratch, int64_t first_channel,
                      StripProduct *product)
{
    const BoundContraction *bound = task->bound;
    const uint8_t *x = bound->x_is_empty ? task->scratch : task->data->x;
    Channels channels = {x + (bound->x_is_empty ? 0 : task->x_offset + first_channel * bound->channel_stride),
                         x + bound->x_extent, is_depthwise(bound) ? task->columns : bound->filter.channels,
                         bound->channel_stride, task->data->x_zero};
    if (!bound->sliding && channels.stride == 1 && channels.count % 4 == 0 &&
        bound->packed->spec.x_dtype == U8) {
        product->x = channels.x + task->row * bound->x_stride;
        product->x_stride = bound->x_stride;
    } else {
        copy_rows(task, scratch, &channels, product);
    }
}

static void multiply_group(const ContractTask *task, IntegerScratch *scratch, const Levels *levels,
                           int64_t group)
{
    const BoundContraction *bound = task->bound;
    const Filter *filter = &bound->filter;
    const IntegerMicrokernels *microkernels = ISA_SELECT(bound->packed->spec.isa, integer_microkernels);
    StripProduct product = task_strip_product(task, group);
    if (!product.strips) {
        fill_strips(&scratch->strips, levels, (task->first_group + group) * filter->columns + task->column,
                    task->columns, 0);
        product.strips = &scratch->strips;
    }
    if (reads_windows_in_place(bound)) {
        convolve_byte_windows(task, &product, scratch->rows);
        return;
    }
    const Strips *strips = product.strips;
    product.x_zero = task->data->x_zero + (bound->packed->spec.x_dtype == I8 ? 128 : 0);
    find_rows(task, scratch, is_depthwise(bound) ? task->column : group * filter->channels, &product);
    if (strips->dtype == I8 && (strips->zeros || strips->zero != 0)) {
        for (int64_t row = 0; row < task->rows; row++)
            scratch->row_sums[row] = microkernels->sum_bytes(
                (const uint8_t *)product.x + row * product.x_stride, strips->terms, false);
        product.row_sums = scratch->row_sums;
    }
    if (is_depthwise(bound))
        ISA_SELECT(bound->packed->spec.isa, integer_depthwise_microkernels)->convolve_rows(&product);
    else
        microkernels->multiply_bytes(&product);
}

static void multiply_blocks(const ContractTask *task, const IntegerScratch *scratch)
{
    const IntegerMicrokernels *microkernels = ISA_SELECT(task->bound->packed->spec.isa, integer_microkernels);
    StripProduct product = task_strip_product(task, 0);
    const Strips *strips = product.strips;
    int64_t first = task->x_offset + task->row * task->bound->x_stride, count = task->rows * strips->blocks;
    const uint8_t *x = product.x = (const uint8_t *)task->data->x + first;
    const float *scales = task->data->x_scales + first / strips->block;
    product.x_stride = strips->terms;
    product.x_blocks = scratch->x_blocks;
    for (int64_t i = 0; i < count; i++) {
        scratch->x_blocks[2 * i] = scales[i];
        scratch->x_blocks[2 * i + 1] =
            scales[i] * (float)microkernels->sum_bytes(x + i * strips->block, strips->block, true);
    }
    memset(scratch->x_blocks + 2 * count, 0, (size_t)(2 * strips->blocks * SPARE_ROWS) * sizeof(float));
    microkernels->multiply_blocks(&product);
}

void integer_run_task(const ContractTask *task)
{
    const BoundContraction *bound = task->bound;
    Levels levels = {.format = bound->packed->spec.weight_format, .filter = &bound->filter};
    levels.format.zeros = task->data->w_zeros;
    if (!bound->packed->strips && bound->filter.taps)
        levels.data = (const char *)task->data->w + task->w_offset;
    IntegerScratch scratch = carve_scratch(bound, &levels, &(Carver){.base = task->scratch});
    if (bound->sliding && !reads_windows_in_place(bound))
        find_positions(bound, task->row, task->rows, scratch.positions);
    if (scratch.x_blocks)
        multiply_blocks(task, &scratch);
    for (int64_t group = 0; !scratch.x_blocks && group < task->groups; group++)
        multiply_group(task, &scratch, &levels, group);
    task_finish_rows(task, task->row, task->rows);
}
