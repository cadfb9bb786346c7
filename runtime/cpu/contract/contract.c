/* Packs and binds a contraction, and cuts it into tasks. The rows are cut by the sizes alone, and the order
 * of a sum depends on its depth alone, so the number of threads changes no result. */
#include "runtime/cpu/contract/contract.h"

#include "runtime/cpu/contract/channelwise.h"
#include "runtime/cpu/contract/gemm.h"
#include "runtime/cpu/contract/integer.h"
#include "runtime/cpu/contract/planar.h"
#include "runtime/cpu/contract/row_tiles.h"
#include "runtime/cpu/contract/winograd.h"

static void pack_floats(Arena *arena, PackedContraction *packed)
{
    packed->filter = filter_from(&packed->spec, &packed->spec.weight_layout, NULL, 0);
    if (winograd_suits(&packed->spec, &packed->filter))
        winograd_pack(arena, packed);
    else
        pack_filter(arena, packed);
}

static bool repays_widening(const ContractSpec *spec, const Filter *filter)
{
    enum { TRANSFORMED_TAPS = 6 * 6 };
    return winograd_suits(spec, filter) &&
           (size_t)(filter->channels * filter->columns) * sizeof(float[TRANSFORMED_TAPS]) <=
               spec->most_widened_bytes;
}

/* Winograd's method needs f32 weights. So do depthwise convs on floats, which have few. */
static void pack_narrow(Arena *arena, PackedContraction *packed)
{
    packed->filter = filter_from(&packed->spec, &packed->spec.weight_layout, NULL, 0);
    if (packed->spec.x_dtype != F32 ||
        (packed->filter.method == METHOD_GEMM && !repays_widening(&packed->spec, &packed->filter))) {
        packed->strips = pack_strips(arena, packed);
        return;
    }
    Scratch scratch;
    ContractSpec widened;
    widen_weights(scratch_begin(arena->env, &scratch), packed, &widened);
    packed->spec = widened;
    pack_floats(arena, packed);
    scratch_end(&scratch);
}

const PackedContraction *contraction_new(Arena *arena, const ContractSpec *spec)
{
    PackedContraction *packed = NEW(arena, PackedContraction);
    packed->spec = *spec;
    packed->tuning = tuning_choose(spec->isa);
    packed->gemm = ISA_SELECT(spec->isa, gemm_microkernels);
    packed->channelwise = ISA_SELECT(spec->isa, channelwise_microkernels);
    packed->winograd = ISA_SELECT(spec->isa, winograd_microkernels);
    packed->narrow = ISA_SELECT(spec->isa, strip_microkernels);
    if (spec->weights)
        (spec->weight_format.dtype == F32 ? pack_floats : pack_narrow)(arena, packed);
    return packed;
}

size_t contraction_float_bytes(const PackedContraction *packed)
{
    return (size_t)packed->panel_floats * sizeof(float);
}

size_t contraction_packed_bytes(const PackedContraction *packed)
{
    return packed->strips ? packed->strips->bytes : contraction_float_bytes(packed);
}

ContractInstance contraction_instance_new(Arena *arena, const PackedContraction *packed)
{
    ContractInstance instance = {.bound = NEW(arena, BoundContraction)};
    instance.bound->packed = packed;
    return instance;
}

static bool is_empty(const ContractLayout *layout)
{
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->shape[axis] == 0)
            return true;
    return false;
}

static int64_t stride_of(const ContractLayout *layout, int axis)
{
    return layout->shape[axis] == 1 || is_empty(layout) ? 0 : layout->strides[axis];
}

static int64_t extent_of(const ContractLayout *layout)
{
    int64_t extent = !is_empty(layout);
    for (int axis = 0; axis < layout->rank; axis++)
        extent += MAX(stride_of(layout, axis), 0) * (layout->shape[axis] - 1);
    return extent;
}

/* Batch axes that share their weights and continue the rows in x and in the result become more rows. */
static void bind_matmul(BoundContraction *bound, const ContractSizes *sizes)
{
    const ContractLayout *x = &sizes->x, *result = &sizes->result;
    int row_axis = x->rank - 2;
    bound->channel_stride = stride_of(x, row_axis + 1);
    bound->rows.total = 1;
    for (int axis = row_axis; axis >= 0; axis--) {
        BatchAxis batch = {result->shape[axis], stride_of(x, axis),
                           axis == row_axis || bound->packed->spec.weights ? 0 : stride_of(&sizes->w, axis),
                           result->strides[axis]};
        int64_t rows = bound->rows.total;
        bool continues =
            batch.x_stride == rows * bound->x_stride && batch.result_stride == rows * bound->result_stride;
        if (batch.size == 1)
            continue;
        if (bound->batch_rank > 0 || batch.w_stride != 0 || (rows > 1 && !continues)) {
            bound->batch[bound->batch_rank++] = batch;
            continue;
        }
        if (rows == 1) {
            bound->x_stride = batch.x_stride;
            bound->result_stride = batch.result_stride;
        }
        bound->rows.total *= batch.size;
    }
}

/* The microkernels compute places without checks for overflow, also a few strides past the last position. */
static void check_reach(Env *env, const SpatialAxis *axis, int64_t window)
{
    int64_t positions = checked_mul(env, axis->outputs + LINE_FLOATS, axis->stride);
    int64_t reach = checked_add(env, positions, checked_mul(env, window, axis->dilation));
    checked_add(env, reach, checked_mul(env, axis->low, -1));
}

static SpatialAxis bind_axis(Env *env, const BoundContraction *bound, const ContractSizes *sizes, int index)
{
    const ContractSpec *spec = &bound->packed->spec;
    int64_t size = sizes->x.shape[2 + index],
            window = bound->filter.window[MAX_SPATIAL - spec->spatial + index];
    SpatialAxis axis = {.outputs = sizes->result.shape[2 + index],
                        .stride = spec->strides[index],
                        .low = sizes->low[index],
                        .dilation = spec->dilations[index],
                        .input_dilation = spec->kind == CONTRACT_CONV ? spec->input_dilations[index] : 1,
                        .x_stride = stride_of(&sizes->x, 2 + index)};
    if (bound->x_is_empty) /* every tap meets padding, wherever it lies */
        return (SpatialAxis){.outputs = axis.outputs, .stride = 1, .dilation = 1, .input_dilation = 1};
    check_reach(env, &axis, window);
    axis.places = checked_add(env, checked_mul(env, size - 1, axis.input_dilation), 1);
    if (axis.input_dilation == 1)
        axis.inside = MAX(axis.places - MAX(window - 1, 0) * axis.dilation, 0);
    return axis;
}

/* Whether a conv reads one element for each row, at even distances: then it is a plain matrix product. */
static bool is_pointwise(const BoundContraction *bound, int64_t images, int64_t *row_stride)
{
    int64_t rows = 1;
    for (int i = MAX_SPATIAL - 1; i >= 0; i--) {
        const SpatialAxis *axis = &bound->axes[i];
        if (axis->low != 0 || axis->stride != 1 || axis->inside < axis->outputs)
            return false;
        if (rows == 1)
            *row_stride = axis->x_stride;
        if (axis->outputs > 1 && axis->x_stride != rows * *row_stride)
            return false;
        rows *= axis->outputs;
    }
    if (rows == 1)
        *row_stride = bound->x_stride;
    return bound->filter.taps == 1 && (images == 1 || bound->x_stride == rows * *row_stride);
}

static void bind_sliding(Env *env, BoundContraction *bound, const ContractSizes *sizes)
{
    int missing = MAX_SPATIAL - bound->packed->spec.spatial;
    int64_t images = sizes->result.shape[0], row_stride = 0;
    bound->x_stride = stride_of(&sizes->x, 0);
    bound->channel_stride = stride_of(&sizes->x, 1);
    bound->result_stride = sizes->result.strides[sizes->result.rank - 1];
    bound->rows.total = images;
    for (int i = 0; i < MAX_SPATIAL; i++) {
        SpatialAxis absent = {
            .outputs = 1, .stride = 1, .dilation = 1, .input_dilation = 1, .places = 1, .inside = 1};
        bound->axes[i] = i < missing ? absent : bind_axis(env, bound, sizes, i - missing);
        bound->rows.total *= bound->axes[i].outputs;
    }
    bound->sliding = bound->filter.method != METHOD_GEMM || !is_pointwise(bound, images, &row_stride);
    if (bound->sliding)
        bound->positions = bound->rows.total / images;
    else
        bound->x_stride = row_stride;
    if (bound->filter.method == METHOD_WINOGRAD)
        bound->rows.total = winograd_square_count(bound, images);
}

/* Each plane is a matrix of the batch, with one column, and a row for each position. */
static void bind_planes(BoundContraction *bound, const ContractSizes *sizes)
{
    int64_t images = sizes->result.shape[0], channels = sizes->result.shape[1];
    int64_t area = bound->rows.total /= images;
    bound->result_stride = 1;
    bound->batch[0] = (BatchAxis){channels, bound->channel_stride, bound->filter.column_stride, area};
    bound->batch[1] = (BatchAxis){images, bound->x_stride, 0, channels * area};
    bound->batch_rank = 2;
}

/* Parts of about equal size, a multiple of `granule`, and at most `most` rounded up to that. */
static Partition partition_evenly(int64_t total, int64_t most, int64_t granule)
{
    int64_t size = round_up(divide_up(total, divide_up(total, MAX(most, 1))), granule);
    return (Partition){total, MIN(size, total), divide_up(total, size)};
}

/* Narrow groups share a task, and with it the work of finding their taps. */
static Partition partition_groups(const Filter *filter)
{
    bool shares = filter->taps > 0 && first_chunk(filter).last;
    return partition_evenly(filter->groups,
                            shares ? CACHED_COLUMNS / MAX(filter->columns, filter->channels) : 1, 1);
}

/* A task's block of the result stays in the second-level cache until its epilogue has run. */
static void partition_result(BoundContraction *bound, int64_t batches, int threads)
{
    enum { GEMM_ROWS = 144, WINOGRAD_ROWS = 24, BLOCK_FLOATS = 36 << 10, CHANNEL_FLOATS = 8 << 10 };
    int64_t rows = bound->rows.total, columns = bound->filter.columns;
    /* Weights that are not constant are packed by each task, which may also gather x. Larger tasks repeat
     * less of that work. */
    int64_t gain = bound->filter.method == METHOD_GEMM && !bound->packed->spec.weights ? 2 : 1;
    if (bound->filter.method == METHOD_CHANNELWISE) {
        int64_t fitting = MIN(MAX(CHANNEL_FLOATS / columns, 4 * (int64_t)TILE_ROWS), 2 * (int64_t)GEMM_ROWS);
        int64_t line = bound->axes[LAST_AXIS].outputs, granule = line <= 2 * fitting ? line : DEPTHWISE_ROWS;
        bound->rows =
            partition_evenly(rows, fitting, suits_depthwise_microkernel(bound) ? granule : TILE_ROWS);
    } else if (bound->filter.method == METHOD_PLANAR) {
        int64_t line = bound->axes[LAST_AXIS].outputs;
        bound->rows = partition_evenly(rows, CHANNEL_FLOATS, line <= CHANNEL_FLOATS ? line : LINE_FLOATS);
    } else if (bound->filter.method == METHOD_WINOGRAD) {
        bound->rows = partition_evenly(rows, WINOGRAD_ROWS, TILE_ROWS);
    } else {
        int64_t granule = TILE_ROWS * (has_images_last(bound) ? bound->positions : 1);
        bound->rows = partition_evenly(rows, gain * GEMM_ROWS, granule);
    }
    int64_t most = MIN(columns, gain * gain * BLOCK_FLOATS / bound->rows.size);
    int64_t wanted = threads > 1 ? divide_up(4 * (int64_t)threads, batches * bound->rows.count) : 1;
    if (bound->filter.method == METHOD_WINOGRAD) /* each part of the columns transforms the input again */
        wanted = MIN(wanted, threads);
    bound->columns = partition_evenly(columns, MIN(most, divide_up(columns, wanted)), CACHED_COLUMNS);
}

void contraction_bind(Env *env, ContractInstance *instance, const ContractSizes *sizes)
{
    BoundContraction *bound = instance->bound;
    const PackedContraction *packed = bound->packed;
    *instance = (ContractInstance){.bound = bound};
    if (is_empty(&sizes->result))
        return;
    *bound = (BoundContraction){
        .packed = packed, .filter = packed->filter, .positions = 1, .x_is_empty = is_empty(&sizes->x)};
    bound->x_extent = extent_of(&sizes->x);
    if (!packed->spec.weights)
        bound->filter = filter_from(&packed->spec, &sizes->w, sizes->window, sizes->x.shape[1]);
    if (packed->spec.kind == CONTRACT_MATMUL)
        bind_matmul(bound, sizes);
    else
        bind_sliding(env, bound, sizes);
    if (packed->spec.planar)
        bind_planes(bound, sizes);

    bound->groups = partition_groups(&bound->filter);
    int64_t batches = bound->groups.count;
    for (int i = 0; i < bound->batch_rank; i++)
        batches *= bound->batch[i].size;
    partition_result(bound, batches, sizes->threads);
    instance->task_count = batches * bound->rows.count * bound->columns.count;
    instance->matrix_rows = bound->rows.total;
    instance->multiply_adds = (double)MAX(bound->filter.taps * bound->filter.channels, 1);
    for (int axis = 0; axis < sizes->result.rank; axis++)
        instance->multiply_adds *= (double)sizes->result.shape[axis];
    if (packed->spec.x_dtype != F32) {
        instance->scratch_bytes = integer_scratch_bytes(bound);
        return;
    }
    switch (bound->filter.method) {
    case METHOD_GEMM: instance->scratch_bytes = gemm_scratch_bytes(bound); break;
    case METHOD_CHANNELWISE: instance->scratch_bytes = channelwise_scratch_bytes(bound); break;
    case METHOD_PLANAR: break;
    case METHOD_WINOGRAD: instance->scratch_bytes = winograd_scratch_bytes(bound); break;
    }
}

/* Points the task at the start of its matrix of the batch, or of its groups. */
static void place_in_batch(ContractTask *task, int64_t batch)
{
    const BoundContraction *bound = task->bound;
    const Filter *filter = &bound->filter;
    const PackedContraction *packed = bound->packed;
    int64_t x_offset = 0, w_offset = 0;
    if (filter->groups > 1) {
        int64_t group = task->first_group = batch * bound->groups.size;
        task->groups = MIN(bound->groups.size, filter->groups - group);
        task->result_offset = task->first_column = group * filter->columns;
        x_offset = group * filter->channels * bound->channel_stride;
        w_offset = group * group_stride(packed, filter);
    } else {
        task->first_row = batch * bound->rows.total;
    }
    for (const BatchAxis *axis = bound->batch; axis < bound->batch + bound->batch_rank; axis++) {
        int64_t index = batch % axis->size;
        batch /= axis->size;
        x_offset += index * axis->x_stride;
        task->w_offset += index * axis->w_stride;
        task->result_offset += index * axis->result_stride;
    }
    task->x_offset = x_offset;
    w_offset += task->w_offset;
    if (packed->spec.x_dtype != F32)
        return;
    /* An empty operand is not read, and may have no address. */
    task->x = bound->x_is_empty ? task->scratch : (const float *)task->data->x + x_offset;
    if (packed->panels)
        task->w = packed->panels + w_offset;
    else if (!packed->strips && packed->spec.kind <= CONTRACT_CONV && filter->taps > 0)
        task->w = (const float *)task->data->w + w_offset;
}

void contraction_run(const ContractInstance *instance, const ContractData *data, int64_t task, void *scratch)
{
    const BoundContraction *bound = instance->bound;
    Partition rows = bound->rows, columns = bound->columns;
    int64_t blocks = rows.count * columns.count, block = task % blocks;
    /* Neighbouring tasks share their part of the larger operand. */
    bool rows_first = rows.total < columns.total;
    ContractTask part = {.bound = bound,
                         .data = data,
                         .groups = 1,
                         .row = (rows_first ? block % rows.count : block / columns.count) * rows.size,
                         .column = (rows_first ? block / rows.count : block % columns.count) * columns.size,
                         .scratch = scratch};
    part.rows = MIN(rows.size, rows.total - part.row);
    part.columns = MIN(columns.size, columns.total - part.column);
    place_in_batch(&part, task / blocks);
    if (bound->packed->spec.x_dtype != F32) {
        integer_run_task(&part);
        return;
    }
    switch (bound->filter.method) {
    case METHOD_GEMM: gemm_run_task(&part); break;
    case METHOD_CHANNELWISE: channelwise_run_task(&part); break;
    case METHOD_PLANAR: planar_run_task(&part); break;
    case METHOD_WINOGRAD: winograd_run_task(&part); break;
    }
}

size_t contraction_kept_bytes(const ContractInstance *instance)
{
    enum { MOST_FLOATS = 1 << 20 };
    const Filter *filter = &instance->bound->filter;
    if (!instance->task_count || filter->channels > MOST_FLOATS / filter->columns)
        return 0;
    return (size_t)(round_up(filter->columns, kept_panel_width(instance->bound)) * filter->channels) *
           sizeof(float);
}

void contraction_run_block(const ContractInstance *instance, const ContractData *data, ResultBlock block,
                           int64_t first, int64_t count, void *scratch)
{
    BoundContraction bound = *instance->bound;
    bound.filter.channels = count;
    bound.filter.taps = count > 0;
    for (int64_t row = block.row, rows; row < block.row + block.rows; row += rows) {
        ContractTask task = {&bound, data, .row = row % bound.rows.total, .groups = 1, .scratch = scratch};
        rows = task.rows =
            MIN(MIN(block.row + block.rows - row, bound.rows.total - task.row), bound.rows.size);
        place_in_batch(&task, row / bound.rows.total);
        if (count > 0) {
            if (data->kept) {
                gemm_keep_weights(instance->bound, task.w, data->kept);
                task.kept = data->kept->panels + first * kept_panel_width(&bound);
                task.kept_depth = instance->bound->filter.channels;
            }
            task.x += first * bound.channel_stride;
            task.w += first * bound.filter.channel_stride;
        }
        for (task.column = block.column; task.column < block.column + block.columns;
             task.column += task.columns) {
            task.columns = MIN(bound.columns.size, block.column + block.columns - task.column);
            gemm_run_task(&task);
        }
    }
}
