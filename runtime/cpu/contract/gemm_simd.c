#include "runtime/cpu/contract/gemm_simd.h"

#include "runtime/cpu/contract/register_tile.h"

/* `count` columns of `rows` dense elements become as many rows of a panel. */
INLINE void pack_square(const PackArguments *args, const char *from, int count, int rows, Vec scale,
                        float *to, int64_t width)
{
    Vec square[VEC_LANES];
    UNROLLED
    for (int64_t i = 0; i < VEC_LANES; i++)
        square[i] = i < count ? load_unaligned(from + i * args->column_stride * 4, 1, rows) : (Vec){0};
    vec_transpose(square);
    UNROLLED
    for (int64_t i = 0; i < VEC_LANES; i++)
        if (i < rows)
            vec_store(to + i * width, square[i] * scale);
}

static void pack_vector_column(const PackArguments *args, int64_t column, float *to, int64_t width)
{
    int count = lanes_in(args->columns - column);
    const char *from = args->from + column * args->column_stride * 4;
    Vec scale = args->scale ? load_some(args->scale + column, count) : vec_splat(1);
    int64_t row = 0;
    for (; args->row_stride == 1 && count == VEC_LANES && row + VEC_LANES <= args->rows; row += VEC_LANES)
        pack_square(args, from + row * 4, VEC_LANES, VEC_LANES, scale, to + row * width, width);
    for (; args->row_stride == 1 && args->rows - row >= VEC_LANES / 4; row += VEC_LANES)
        pack_square(args, from + row * 4, count, lanes_in(args->rows - row), scale, to + row * width, width);
    for (; row < args->rows; row++)
        vec_store(to + row * width,
                  load_unaligned(from + row * args->row_stride * 4, args->column_stride, count) * scale);
}

static void pack(const PackArguments *whole)
{
    enum { BAND = 16 }; /* rows read side by side, which the prefetcher can follow */
    PackArguments args = *whole;
    int64_t band = args.row_stride == 1 ? args.rows : BAND;
    int64_t padded = round_up(args.columns, VEC_LANES);
    for (int64_t row = 0; row < whole->rows; row += band) {
        args.from = whole->from + row * args.row_stride * 4;
        args.rows = MIN(band, whole->rows - row);
        for (int64_t column = 0; column < padded; column += VEC_LANES) {
            int64_t panel = column / PANEL * PANEL,
                    width = args.width ? args.width : MIN(padded - panel, PANEL);
            float *to = args.to + panel * args.depth + (args.first + row) * width + (column - panel);
            pack_vector_column(&args, column, to, width);
        }
    }
}

/* With few rows, a product waits for its weights. A core fetches more of them at once from several places
 * than from one: about 17 GB/s against 12 on a Xeon. With many rows, or from the last cache, so many requests
 * only cost time. */
enum { FEW_TILES = 4, MANY_STREAMS = 8 };
enum { MOST_PIECES = 64, SHORTEST_GAP = 4 };

/* What one tile prefetches. To ask for it all at once would stall, so it is spread over the sum. */
typedef struct TilePrefetches {
    /* Packed weights: a little at each term, from `address` on, and from the places `spacing` apart after it
     * if there are several streams. Together the tiles of a call cover its `w_later`. */
    uintptr_t address, step, spacing;
    /* All else: pieces as long as a row of a panel, one after every `gap` terms. */
    int count;
    int64_t gap;
    uintptr_t pieces[MOST_PIECES];
} TilePrefetches;

/* NOLINTBEGIN(performance-no-int-to-ptr) */
INLINE void prefetch_weights(uintptr_t address, uintptr_t spacing, int streams)
{
    if (streams == 1) {
        __builtin_prefetch((const void *)address, 0, 2);
        return;
    }
    UNROLLED
    for (int i = 0; i < streams; i++)
        __builtin_prefetch((const void *)(address + (uintptr_t)i * spacing));
}

INLINE void prefetch_piece(uintptr_t address)
{
    UNROLLED
    for (int64_t at = 0; at < PANEL; at += LINE_FLOATS)
        prefetch_for_later((const float *)address, at);
}
/* NOLINTEND(performance-no-int-to-ptr) */

static void store_ragged_tile(const GemmArguments *args, const RowTile *tile, Sums sums, int64_t first)
{
    for (int i = 0; i < tile->count; i++)
        for (int64_t column = first, v = 0; column < args->columns; column += VEC_LANES, v++)
            store_edge(&args->destination, false, sums[i][v],
                       tile->result_offset + i * tile->result_stride + column, column,
                       lanes_in(args->columns - column));
}

INLINE void finish_tile(const GemmArguments *args, const RowTile *tile, Sums sums, int64_t column, int rows,
                        int vectors)
{
    int last_lanes = lanes_in(args->columns - column - (int64_t)(vectors - 1) * VEC_LANES);
    if (HAS_FREE_MASKS || last_lanes == VEC_LANES) {
        store_masked_tile(&args->destination, false, sums,
                          (TileShape){rows, vectors, HAS_FREE_MASKS, last_lanes}, tile->result_offset,
                          tile->result_stride, column);
        return;
    }
    Sums spilled;
    FOR_EACH_SUM (rows, vectors)
        spilled[i][v] = sums[i][v];
    store_ragged_tile(args, tile, spilled, column);
}

INLINE void add_term(Sums sums, const float *const *x, int64_t at, const float *w, int64_t column_size,
                     int rows, int vectors)
{
    Vec b[ROW_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        b[v] = vec_load(w + v / PANEL_VECTORS * PANEL * column_size + v % PANEL_VECTORS * VEC_LANES);
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = vec_fma(vec_splat(x[i][at]), b[v], sums[i][v]);
}

/* The microkernel: sums[i][v] += x[row i][k] * w[k][vector v], for each tap and channel k. `rows`, `vectors`
 * and `streams` are constants, so the sums are registers. */
INLINE void multiply_tile(const GemmArguments *args, const RowTile *tile, int64_t column,
                          const TilePrefetches *prefetches, int rows, int vectors, int streams)
{
    int64_t depth = args->channels, step = tile->channel_stride;
    int64_t w_step = args->w_stride ? args->w_stride : MIN(vectors, PANEL_VECTORS) * (int64_t)VEC_LANES;
    int64_t column_size = args->w_stride ? args->w_column_size : depth * args->taps;
    const float *x[TILE_ROWS], *first_w = args->w + column * column_size;
    uintptr_t later = prefetches->address;
    Sums sums;
    FOR_EACH_SUM (rows, vectors) {
        sums[i][v] = (Vec){0};
        x[i] = tile->rows[i];
    }
    int64_t tap = 0, piece = 0;
    /* The usual tile has a shorter loop for taps of one channel. */
    for (; rows == TILE_ROWS && streams == 1 && depth == 1 && tap < args->taps &&
           tile->offsets[tap] != SKIPPED_TAP;
         tap++) {
        if (tap < prefetches->count)
            prefetch_piece(prefetches->pieces[tap]);
        add_term(sums, x, tile->offsets[tap], first_w + tap * w_step, column_size, rows, vectors);
    }
    for (; tap < args->taps; tap++) {
        int64_t at = tile->offsets[tap];
        const float *w = first_w + tap * depth * w_step;
        for (int64_t rest = at == SKIPPED_TAP ? 0 : depth; rest > 0;) {
            int64_t left = rest;
            if (piece < prefetches->count) {
                prefetch_piece(prefetches->pieces[piece++]);
                left = MIN(rest, prefetches->gap);
            }
            for (rest -= left; left > 0; left--, at += step, w += w_step, later += prefetches->step) {
                prefetch_weights(later, prefetches->spacing, streams);
                add_term(sums, x, at, w, column_size, rows, vectors);
            }
        }
    }
    finish_tile(args, tile, sums, column, rows, vectors);
}

typedef void TileMicrokernel(const GemmArguments *args, const RowTile *tile, int64_t column,
                             const TilePrefetches *prefetches);

#define TILE_MICROKERNEL(rows, vectors, streams)                                                             \
    static void multiply_##rows##_##vectors##_##streams(const GemmArguments *args, const RowTile *tile,      \
                                                        int64_t column, const TilePrefetches *prefetches)    \
    {                                                                                                        \
        multiply_tile(args, tile, column, prefetches, rows, vectors, streams);                               \
    }
#define TILE_NAME(rows, vectors, streams) multiply_##rows##_##vectors##_##streams,
#define ALL_ROWS(X, ...)                                                                                     \
    X(1, __VA_ARGS__)                                                                                        \
    X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__) X(5, __VA_ARGS__) X(6, __VA_ARGS__)
#if VEC_REGISTERS == 32
#define ALL_TILES(X) ALL_ROWS(X, 1, 1) ALL_ROWS(X, 2, 1) ALL_ROWS(X, 3, 1) ALL_ROWS(X, 4, 1)
#else
#define ALL_TILES(X) ALL_ROWS(X, 1, 1) ALL_ROWS(X, 2, 1)
#endif

ALL_TILES(TILE_MICROKERNEL)
ALL_ROWS(TILE_MICROKERNEL, PANEL_VECTORS, MANY_STREAMS)
TILE_MICROKERNEL(1, 8, 0)

INLINE void add_piece(TilePrefetches *prefetches, const float *base, int64_t offset)
{
    prefetches->pieces[prefetches->count++] = (uintptr_t)base + (uintptr_t)offset * sizeof(float);
}

INLINE void add_result_pieces(TilePrefetches *prefetches, const Destination *destination, const RowTile *tile,
                              int64_t column)
{
    for (int64_t i = 0, at = tile->result_offset + column; i < tile->count; i++, at += tile->result_stride) {
        add_piece(prefetches, destination->result, at);
        if (destination->addend)
            add_piece(prefetches, destination->addend, at);
    }
}

/* Deals out the pieces of some runs, so that each call of the microkernel gets its share. */
typedef struct RunCursor {
    Runs rest;
    int64_t at, share;
} RunCursor;

static RunCursor begin_runs(const GemmArguments *args)
{
    const Runs *runs = &args->unpacked_later;
    int64_t calls = args->tile_count * divide_up(args->columns, PANEL);
    int64_t share = runs->count ? divide_up(runs->count * divide_up(runs->length, PANEL), calls) : 0;
    return (RunCursor){*runs, 0, MIN(share, MOST_PIECES - 2 * TILE_ROWS)};
}

INLINE void add_run_pieces(TilePrefetches *prefetches, RunCursor *cursor)
{
    for (int64_t i = 0; i < cursor->share && cursor->rest.count; i++) {
        add_piece(prefetches, cursor->rest.first, cursor->at);
        cursor->at += PANEL;
        if (cursor->at >= cursor->rest.length && --cursor->rest.count) {
            cursor->at = 0;
            cursor->rest.first += cursor->rest.stride;
        }
    }
}

static void multiply(const GemmArguments *args)
{
    static TileMicrokernel *const by_shape[] = {ALL_TILES(TILE_NAME)};
    static TileMicrokernel *const streaming[] = {ALL_ROWS(TILE_NAME, PANEL_VECTORS, MANY_STREAMS)};
    static const TilePrefetches none;
    enum { ROW_PANELS = ROW_VECTORS * VEC_LANES, FEWEST_STREAMED = 2048 };
    unsigned tiles = (unsigned)args->tile_count, depth = (unsigned)(args->channels * args->taps);
    bool streams =
        args->w_later && args->w_is_in_memory && depth * PANEL >= FEWEST_STREAMED && tiles <= FEW_TILES;
    unsigned row_bytes = (unsigned)sizeof(float[PANEL]) / (streams ? MANY_STREAMS : 1); /* for each stream */
    uintptr_t share = row_bytes * depth / tiles;
    RunCursor runs = begin_runs(args);
    TilePrefetches prefetches;
    prefetches.address = (uintptr_t)args; /* which is in the cache */
    prefetches.step = args->w_later ? (row_bytes + tiles - 1) / tiles : 0;
    prefetches.spacing = (uintptr_t)row_bytes * depth;
    for (unsigned i = 0; i < tiles; i++) {
        const RowTile *tile = &args->tiles[i];
        int64_t column = 0;
        for (; !streams && tile->count == 1 && column + ROW_PANELS <= args->columns; column += ROW_PANELS)
            multiply_1_8_0(args, tile, column, &none);
        for (; column < args->columns; column += PANEL) {
            int64_t vectors = divide_up(MIN(args->columns - column, PANEL), VEC_LANES);
            if (args->w_later)
                prefetches.address =
                    (uintptr_t)(args->w_later + column * (args->w_stride ? args->w_column_size : depth)) +
                    i * share;
            prefetches.count = 0;
            if (args->prefetches_result && i + 1 < tiles)
                add_result_pieces(&prefetches, &args->destination, tile + 1, column);
            add_run_pieces(&prefetches, &runs);
            prefetches.gap = prefetches.count ? MAX(depth / (unsigned)prefetches.count, SHORTEST_GAP) : 0;
            TileMicrokernel *const *by_rows =
                streams && vectors == PANEL_VECTORS ? streaming : by_shape + (vectors - 1) * TILE_ROWS;
            by_rows[tile->count - 1](args, tile, column, &prefetches);
        }
    }
}

INLINE float dot_product(const float *a, const float *b, int64_t count)
{
    enum { WAYS = 4, STRIDE = WAYS * VEC_LANES };
    Vec sums[WAYS] = {{0}};
    int64_t at = 0;
    for (; at + STRIDE <= count; at += STRIDE) {
        UNROLLED
        for (int64_t v = 0; v < WAYS; v++)
            sums[v] = vec_fma(vec_load(a + at + v * VEC_LANES), vec_load(b + at + v * VEC_LANES), sums[v]);
    }
    for (; at < count; at += VEC_LANES)
        sums[0] = vec_fma(load_some(a + at, lanes_in(count - at)), load_some(b + at, lanes_in(count - at)),
                          sums[0]);
    return vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void dot(const GemmArguments *args)
{
    for (const RowTile *tile = args->tiles; tile < args->tiles + args->tile_count; tile++)
        for (int64_t i = 0; i < tile->count; i++)
            for (int64_t column = 0; column < args->columns; column += VEC_LANES) {
                float sums[VEC_LANES] = {0};
                int count = lanes_in(args->columns - column);
                for (int64_t j = 0; j < count; j++)
                    sums[j] =
                        dot_product(tile->rows[i], args->w + (column + j) * args->w_stride, args->channels);
                store_edge(&args->destination, false, vec_load(sums),
                           tile->result_offset + i * tile->result_stride + column, column, count);
            }
}

/* One column of a tile, whose weights are dense. A short tile repeats its last row. */
static void dot_tile(const GemmArguments *args, const RowTile *tile, const float *w, int64_t column)
{
    const float *x[TILE_ROWS];
    Vec sums[TILE_ROWS] = {{0}};
    FOR_EACH_SUM (TILE_ROWS, 1)
        x[i] = tile->rows[MIN(i, tile->count - 1)];
    int rest = (int)(args->channels % VEC_LANES);
    for (int tap = 0; tap < args->taps; tap++, w += args->channels) {
        int64_t at = tile->offsets[tap], k = 0;
        if (at == SKIPPED_TAP)
            continue;
        for (; k + VEC_LANES <= args->channels; k += VEC_LANES)
            FOR_EACH_SUM (TILE_ROWS, 1)
                sums[i] = vec_fma(vec_load(x[i] + at + k), vec_load(w + k), sums[i]);
        if (rest)
            FOR_EACH_SUM (TILE_ROWS, 1)
                sums[i] = vec_fma(vec_load_part(x[i] + at + k, rest), vec_load_part(w + k, rest), sums[i]);
    }
    FOR_EACH_SUM (TILE_ROWS, 1)
        if (i < tile->count)
            store_number(&args->destination, vec_sum(sums[i]),
                         tile->result_offset + i * tile->result_stride + column, column);
}

static void multiply_few_columns(const GemmArguments *args)
{
    _Alignas(Vec) float w[CHUNK_DEPTH];
    int64_t w_step = args->w_stride ? args->w_stride : VEC_LANES;
    for (int64_t column = 0; column < args->columns; column++) {
        for (int64_t k = 0; k < args->taps * args->channels; k++)
            w[k] = args->w[k * w_step + column];
        for (int i = 0; i < args->tile_count; i++)
            dot_tile(args, &args->tiles[i], w, column);
    }
}

/* A tile at the end repeats its last row. */
static void multiply_small(const SmallProduct *product)
{
    enum { ROWS = 4 };
    for (int64_t column = 0; column < product->columns; column += VEC_LANES) {
        int count = lanes_in(product->columns - column);
        for (int64_t row = 0; row < product->rows; row += ROWS) {
            const float *x[ROWS];
            Vec sums[ROWS] = {{0}};
            FOR_EACH_SUM (ROWS, 1)
                x[i] = product->x + MIN(row + i, product->rows - 1) * product->x_stride;
            for (int64_t k = 0; k < product->depth; k++) {
                Vec w = vec_load_part(product->w + k * product->w_stride + column, count);
                FOR_EACH_SUM (ROWS, 1)
                    sums[i] = vec_fma(vec_splat(x[i][k * product->channel_stride]), w, sums[i]);
            }
            FOR_EACH_SUM (ROWS, 1)
                if (row + i < product->rows)
                    store_edge(&product->destination, false, sums[i],
                               (row + i) * product->result_stride + column, column, count);
        }
    }
}

const GemmMicrokernels ISA_NAME(gemm_microkernels) = {
    VEC_LANES, PANEL, pack, multiply, dot, multiply_few_columns, multiply_small};
