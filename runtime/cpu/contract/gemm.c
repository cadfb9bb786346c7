#include "runtime/cpu/contract/gemm.h"

#include "runtime/cpu/contract/row_tiles.h"

size_t gemm_scratch_bytes(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_gemm_scratch(bound, &carver);
    return carver.used;
}

/* The offset of the weights that are multiplied next: by this task, or else by the one likely to follow. */
static int64_t next_offset(const ContractTask *task, Chunk chunk, int64_t column)
{
    const Filter *filter = &task->bound->filter;
    if (column == task->column + task->columns) {
        if (next_chunk(filter, &chunk)) {
            column = task->column;
        } else {
            chunk = first_chunk(filter);
            column %= filter->columns;
        }
    }
    return packed_offset(task->bound->packed->gemm, filter, chunk, column);
}

/* The weights of a matmul that the task will pack next, once it has got as far as `column`. They are worth
 * prefetching only if their rows or their columns are dense. */
static Runs unpacked_after(const ContractTask *task, Chunk chunk, int64_t column)
{
    const Filter *filter = &task->bound->filter;
    int64_t end = task->column + task->columns;
    if (filter->taps != 1 || (column == end && !next_chunk(filter, &chunk)))
        return (Runs){0};
    column = column == end ? task->column : column;
    int64_t columns = MIN(end - column, CACHED_COLUMNS);
    const float *first = task->w + column * filter->column_stride + chunk.channel * filter->channel_stride;
    if (filter->column_stride == 1)
        return (Runs){first, chunk.channels, columns, filter->channel_stride};
    return filter->channel_stride == 1 ? (Runs){first, columns, chunk.channels, filter->column_stride}
                                       : (Runs){0};
}

/* A matrix times a vector, either way round, where both operands are dense along the sum. */
static bool suits_dots(const BoundContraction *bound)
{
    const Filter *filter = &bound->filter;
    return !bound->sliding && bound->channel_stride == 1 && filter->taps == 1 &&
           filter->channel_stride == 1 && MIN(bound->rows.total, filter->columns) <= 2;
}

/* With few columns, most lanes of a register tile are idle. Dot products along the channels fill them, but
 * each ends in a sum across its lanes, which takes about as long as so many terms. */
static bool has_few_columns(const BoundContraction *bound, const GemmArguments *args)
{
    enum { TERMS_FOR_A_SUM = 10 };
    int64_t terms = args->taps * divide_up(args->channels, bound->packed->gemm->lanes);
    return bound->channel_stride == 1 && bound->filter.columns < bound->packed->gemm->lanes &&
           bound->rows.total >= TILE_ROWS &&
           bound->filter.columns * (terms + TERMS_FOR_A_SUM) < args->taps * args->channels;
}

int64_t kept_panel_width(const BoundContraction *bound)
{
    const GemmMicrokernels *gemm = bound->packed->gemm;
    return MIN(round_up(bound->filter.columns, gemm->lanes), gemm->panel_width);
}

void gemm_keep_weights(const BoundContraction *bound, const float *w, KeptWeights *kept)
{
    const Filter *filter = &bound->filter;
    if (kept->source != w)
        bound->packed->gemm->pack(&(PackArguments){
            (const char *)w, filter->channel_stride, filter->column_stride, filter->channels, filter->columns,
            .to = kept->panels, .depth = filter->channels, .width = kept_panel_width(bound)});
    kept->source = w;
}

/* Points at the kept panels, and prefetches those of the next columns, or else of the next chunk. */
static void use_kept_weights(const ContractTask *task, Chunk chunk, int64_t column, GemmArguments *args)
{
    args->w_stride = kept_panel_width(task->bound);
    args->w_column_size = task->kept_depth;
    args->w = task->kept + column * task->kept_depth + chunk.channel * args->w_stride;
    column += args->columns;
    if (column == task->column + task->columns && next_chunk(&task->bound->filter, &chunk))
        column = task->column;
    if (column < task->bound->filter.columns)
        args->w_later = task->kept + column * task->kept_depth + chunk.channel * args->w_stride;
}

/* Finds the weights for some columns of a chunk, packs them if that repays, and calls the microkernel. */
static void multiply_columns(const ContractTask *task, const GemmScratch *scratch, Chunk chunk,
                             int64_t column, GemmArguments *args)
{
    const PackedContraction *packed = task->bound->packed;
    const GemmMicrokernels *gemm = packed->gemm;
    const Filter *filter = &task->bound->filter;
    void (*multiply)(const GemmArguments *) =
        has_few_columns(task->bound, args) ? gemm->multiply_few_columns : gemm->multiply;
    if (packed->panels) {
        args->w = task->w + packed_offset(gemm, filter, chunk, column);
        args->w_is_in_memory = !packed->spec.weights_stay_cached;
        /* One tile reads the panels once, from front to back. */
        if (scratch->tile_count > 1 || !packed->tuning.has_fast_streaming)
            args->w_later = weights_to_prefetch(
                packed, task->w - packed->panels + next_offset(task, chunk, column + args->columns),
                round_up(args->columns, gemm->panel_width) * chunk.taps * chunk.channels);
    } else if (packed->strips) {
        int64_t strip = task_strip_product(task, 0).strip + (column - task->column) / gemm->lanes;
        args->w = scratch->panels;
        packed->narrow->widen(packed->strips, strip, args->columns,
                              chunk.tap * filter->channels + chunk.channel, chunk.taps * chunk.channels,
                              scratch->panels);
    } else if (suits_dots(task->bound)) {
        args->w = task->w + column * filter->column_stride + chunk.channel;
        args->w_stride = filter->column_stride;
        multiply = gemm->dot;
    } else if (task->kept) {
        use_kept_weights(task, chunk, column, args);
    } else if (scratch->tile_count == 1 && filter->taps == 1 && filter->column_stride == 1 &&
               filter->channel_stride != 0 && args->columns % gemm->lanes == 0) {
        args->w = task->w + column + chunk.channel * filter->channel_stride; /* used once, so not packed */
        args->w_stride = filter->channel_stride;
        args->w_column_size = 1;
    } else if (chunk.taps == 0) {
        args->w = scratch->panels; /* an empty sum reads none */
    } else {
        args->w = scratch->panels;
        args->unpacked_later = unpacked_after(task, chunk, column + args->columns);
        pack_chunk(gemm, filter, chunk, task->w + column * filter->column_stride, args->columns, NULL,
                   scratch->panels);
    }
    multiply(args);
}

static void multiply_chunk(const ContractTask *task, const GemmScratch *scratch, Chunk chunk)
{
    enum { NEAREST_FLOATS = 8 << 10 };
    const BoundContraction *bound = task->bound;
    int64_t depth = chunk.taps * chunk.channels;
    int64_t channels = channels_of_a_tap(bound, chunk);
    bool large = bound->rows.total * bound->columns.total > NEAREST_FLOATS;
    int64_t end = task->column + task->columns, width = CACHED_COLUMNS;
    if (bound->packed->panels || task->kept) /* shallow weights leave room for more columns */
        width *= MAX(CHUNK_DEPTH / 2 / MAX(depth, 1), 1);
    if (bound->packed->panels && bound->packed->spec.weights_stay_cached && task->rows == 1)
        width = task->columns; /* for the microkernel that spans several panels */
    for (int64_t column = task->column; column < end; column += width) {
        GemmArguments args = {.tiles = scratch->tiles,
                              .tile_count = scratch->tile_count,
                              .taps = depth ? (int)(depth / channels) : 0,
                              .channels = channels,
                              .columns = MIN(end - column, width),
                              .prefetches_result = large,
                              .destination =
                                  task_destination(task, task->row, column, chunk.first, chunk.last)};
        multiply_columns(task, scratch, chunk, column, &args);
    }
}

static void move_to_next_group(ContractTask *task, const GemmScratch *scratch)
{
    const Filter *filter = &task->bound->filter;
    task->first_group++;
    if (!task->bound->packed->strips)
        task->w += group_stride(task->bound->packed, filter);
    task->first_column += filter->columns;
    task->result_offset += filter->columns;
    for (RowTile *tile = scratch->tiles; tile < scratch->tiles + scratch->tile_count; tile++)
        for (int i = 0; i < tile->count; i++)
            tile->rows[i] += filter->channels * tile->channel_stride;
}

/* For so few rows it does not repay to widen narrow weights into a panel. */
static bool multiply_few_rows(const ContractTask *task)
{
    enum { FEW_ROWS = 2 };
    const BoundContraction *bound = task->bound;
    if (!bound->packed->strips || bound->rows.total > FEW_ROWS || bound->sliding ||
        bound->channel_stride != 1)
        return false;
    for (int64_t group = 0; group < task->groups; group++) {
        StripProduct product = task_strip_product(task, group);
        product.x = task->x + task->row * bound->x_stride + group * bound->filter.channels;
        product.x_stride = bound->x_stride;
        bound->packed->narrow->multiply_floats(&product);
    }
    task_finish_rows(task, task->row, task->rows);
    return true;
}

/* For so small a matmul, to lay out tiles and pack the weights would take longer than to multiply. */
static bool multiply_small(const ContractTask *task)
{
    enum { MOST_PRODUCTS = 8 << 10 };
    const BoundContraction *bound = task->bound;
    const Filter *filter = &bound->filter;
    if (bound->packed->spec.kind != CONTRACT_MATMUL || bound->packed->spec.weights ||
        filter->column_stride != 1 || filter->taps == 0 || filter->channels > CHUNK_DEPTH ||
        bound->rows.total <= 2 ||
        bound->rows.total * round_up(filter->columns, LINE_FLOATS) * filter->channels > MOST_PRODUCTS)
        return false;
    bound->packed->gemm->multiply_small(&(SmallProduct){
        task->x + task->row * bound->x_stride, task->w + task->column, task->rows, filter->channels,
        task->columns, bound->x_stride, bound->channel_stride, filter->channel_stride, bound->result_stride,
        task_destination(task, task->row, task->column, true, true)});
    task_finish_rows(task, task->row, task->rows);
    return true;
}

void gemm_run_task(const ContractTask *task)
{
    if (multiply_few_rows(task) || multiply_small(task))
        return;
    const BoundContraction *bound = task->bound;
    GemmScratch scratch = carve_gemm_scratch(bound, &(Carver){.base = task->scratch});
    lay_out_tiles(task, &scratch);
    if (bound->sliding)
        find_positions(bound, task->row, task->rows, scratch.positions);
    Chunk chunk = first_chunk(&bound->filter);
    do {
        Chunk of_all_groups = chunk;
        of_all_groups.channels *= task->groups;
        prepare_tiles(task, &scratch, of_all_groups);
        ContractTask group = *task;
        multiply_chunk(&group, &scratch, chunk);
        for (int64_t i = 1; i < task->groups; i++) {
            move_to_next_group(&group, &scratch);
            multiply_chunk(&group, &scratch, chunk);
        }
    } while (next_chunk(&bound->filter, &chunk));
    task_finish_rows(task, task->row, task->rows);
}
