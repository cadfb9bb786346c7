/* The register-blocked kernels of matmul, conv and the windows. */
#include "runtime/contract/kernels.h"
#include "runtime/vector.h"

enum {
    PANEL_VECTORS = VEC_REGISTERS / 8,
    PANEL = PANEL_VECTORS * VEC_LANES,
    ROW_VECTORS = 8, /* a single row spans several panels, to keep as many sums in flight */
};

typedef Vec Sums[TILE_ROWS][ROW_VECTORS];

INLINE int lanes_in(int64_t remaining)
{
    return (int)MIN(remaining, VEC_LANES);
}

INLINE Vec load_some(const float *from, int count)
{
    return count == VEC_LANES ? vec_load(from) : vec_load_part(from, count);
}

INLINE Vec load_unaligned(const char *from, int64_t step, int count)
{
    Vec v = {0};
    if (step == 1 && count == VEC_LANES) {
        memcpy(&v, from, sizeof v);
        return v;
    }
    UNROLLED
    for (int64_t i = 0; i < VEC_LANES; i++) {
        float lane = 0;
        if (i < count)
            memcpy(&lane, from + i * step * 4, sizeof lane);
        v[i] = lane;
    }
    return v;
}

INLINE Vec load_channels(const float *source, const float *padding, int64_t first, int64_t step, int count)
{
    if (step == 1 || source == padding)
        return load_some(source + first, count);
    return load_unaligned((const char *)(source + first * step), step, count);
}

/* Packing. */

static void pack_vector_column(const PackBlock *block, int64_t column, float *to, int64_t width)
{
    int count = lanes_in(block->columns - column);
    const char *from = block->from + column * block->column_stride * 4;
    Vec scale = block->scale ? load_some(block->scale + column, count) : vec_splat(1);
    int64_t row = 0;
    for (; block->row_stride == 1 && count == VEC_LANES && row + VEC_LANES <= block->rows; row += VEC_LANES) {
        Vec square[VEC_LANES];
        UNROLLED
        for (int64_t i = 0; i < VEC_LANES; i++)
            square[i] = load_unaligned(from + (i * block->column_stride + row) * 4, 1, VEC_LANES);
        vec_transpose(square);
        UNROLLED
        for (int64_t i = 0; i < VEC_LANES; i++)
            vec_store(to + (row + i) * width, square[i] * scale);
    }
    for (; row < block->rows; row++)
        vec_store(to + row * width,
                  load_unaligned(from + row * block->row_stride * 4, block->column_stride, count) * scale);
}

static void pack(const PackBlock *whole)
{
    enum { BAND = 16 }; /* rows read side by side, which the prefetcher can follow */
    PackBlock block = *whole;
    int64_t band = block.row_stride == 1 ? block.rows : BAND;
    int64_t padded = (block.columns + VEC_LANES - 1) / VEC_LANES * VEC_LANES;
    for (int64_t row = 0; row < whole->rows; row += band) {
        block.from = whole->from + row * block.row_stride * 4;
        block.rows = MIN(band, whole->rows - row);
        for (int64_t column = 0; column < padded; column += VEC_LANES) {
            int64_t panel = column / PANEL * PANEL, width = MIN(padded - panel, PANEL);
            float *to = block.to + panel * block.depth + (block.first + row) * width + (column - panel);
            pack_vector_column(&block, column, to, width);
        }
    }
}

/* Storing. */

static void store_edge(const Target *target, bool is_max, Vec sum, int64_t at, int64_t column, int count)
{
    if (target->accumulate) {
        Vec earlier = load_some(target->result + at, count);
        sum = is_max ? vec_max(sum, earlier) : sum + earlier;
    }
    if (target->bias)
        sum += load_some(target->bias + column, count);
    if (target->addend)
        sum += load_some(target->addend + at, count);
    if (target->clamp)
        sum = vec_at_most(vec_at_least(sum, vec_splat(target->low)), vec_splat(target->high));
    if (count == VEC_LANES)
        vec_store(target->result + at, sum);
    else
        vec_store_part(target->result + at, sum, count);
}

#define FOR_EACH_SUM(rows, vectors)                                                                          \
    UNROLLED for (int64_t i = 0; i < rows; i++) UNROLLED for (int64_t v = 0; v < vectors; v++)

/* The same for a tile of whole vectors, with each choice made once. */
INLINE void store_tile(const Target *target, bool is_max, Sums sums, int rows, int vectors, int64_t offset,
                       int64_t stride, int64_t column)
{
    float *result = target->result + offset + column;
    if (target->accumulate) {
        FOR_EACH_SUM (rows, vectors) {
            Vec earlier = vec_load(result + i * stride + v * VEC_LANES);
            sums[i][v] = is_max ? vec_max(sums[i][v], earlier) : sums[i][v] + earlier;
        }
    }
    if (target->bias) {
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] += vec_load(target->bias + column + v * VEC_LANES);
    }
    if (target->addend) {
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] += vec_load(target->addend + offset + column + i * stride + v * VEC_LANES);
    }
    if (target->clamp) {
        Vec low = vec_splat(target->low), high = vec_splat(target->high);
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] = vec_at_most(vec_at_least(sums[i][v], low), high);
    }
    FOR_EACH_SUM (rows, vectors)
        vec_store(result + i * stride + v * VEC_LANES, sums[i][v]);
}

/* Products. */

/* The lines that one tile fetches ahead, so that the tiles of a block together cover its later weights. */
typedef struct Ahead {
    uintptr_t address, step;
} Ahead;

static void store_ragged_tile(const ProductBlock *block, const RowTile *tile, Sums sums, int64_t first)
{
    for (int i = 0; i < tile->count; i++)
        for (int64_t column = first, v = 0; column < block->columns; column += VEC_LANES, v++)
            store_edge(&block->target, false, sums[i][v],
                       tile->result_offset + i * tile->result_stride + column, column,
                       lanes_in(block->columns - column));
}

INLINE void multiply_tile(const ProductBlock *block, const RowTile *tile, int64_t column, Ahead ahead,
                          int rows, int vectors)
{
    int64_t depth = block->depth, step = tile->step;
    int64_t w_step = block->w_stride ? block->w_stride : MIN(vectors, PANEL_VECTORS) * (int64_t)VEC_LANES;
    int64_t column_size = block->w_stride ? 1 : depth * block->taps;
    const float *a[TILE_ROWS];
    Sums sums;
    FOR_EACH_SUM (rows, vectors) {
        sums[i][v] = (Vec){0};
        a[i] = tile->rows[i];
    }
    for (int64_t tap = 0; tap < block->taps; tap++) {
        int64_t at = tile->offsets[tap];
        if (at == SKIPPED_TAP)
            continue;
        const float *w = block->w + column * column_size + tap * depth * w_step;
        for (int64_t left = depth;; at += step, w += w_step) {
            Vec b[ROW_VECTORS];
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                b[v] = vec_load(w + v / PANEL_VECTORS * PANEL * column_size + v % PANEL_VECTORS * VEC_LANES);
            if (rows > 1) {
                __builtin_prefetch((const void *)ahead.address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
                ahead.address += ahead.step;
            }
            FOR_EACH_SUM (rows, vectors)
                sums[i][v] = vec_fma(vec_splat(a[i][at]), b[v], sums[i][v]);
            if (--left == 0)
                break;
        }
    }
    if (column + (int64_t)vectors * VEC_LANES <= block->columns) {
        store_tile(&block->target, false, sums, rows, vectors, tile->result_offset, tile->result_stride,
                   column);
        return;
    }
    Sums spilled;
    FOR_EACH_SUM (rows, vectors)
        spilled[i][v] = sums[i][v];
    store_ragged_tile(block, tile, spilled, column);
}

typedef void TileKernel(const ProductBlock *block, const RowTile *tile, int64_t column, Ahead ahead);

#define TILE_KERNEL(rows, vectors)                                                                           \
    static void multiply_##rows##_##vectors(const ProductBlock *block, const RowTile *tile, int64_t column,  \
                                            Ahead ahead)                                                     \
    {                                                                                                        \
        multiply_tile(block, tile, column, ahead, rows, vectors);                                            \
    }
#define TILE_NAME(rows, vectors) multiply_##rows##_##vectors,
#define ALL_ROWS(X, vectors)                                                                                 \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#if VEC_REGISTERS == 32
#define ALL_TILES(X) ALL_ROWS(X, 1) ALL_ROWS(X, 2) ALL_ROWS(X, 3) ALL_ROWS(X, 4)
#else
#define ALL_TILES(X) ALL_ROWS(X, 1) ALL_ROWS(X, 2)
#endif

ALL_TILES(TILE_KERNEL)
TILE_KERNEL(1, 8)

static void multiply(const ProductBlock *block)
{
    static TileKernel *const kernels[] = {ALL_TILES(TILE_NAME)};
    enum { ROW_PANELS = ROW_VECTORS * VEC_LANES };
    unsigned tiles = (unsigned)block->tile_count, depth = (unsigned)(block->depth * block->taps);
    uintptr_t step = ((unsigned)sizeof(float[PANEL]) + tiles - 1) / tiles;
    uintptr_t share = (unsigned)sizeof(float[PANEL]) * depth / tiles;
    for (unsigned i = 0; i < tiles; i++) {
        const RowTile *tile = &block->tiles[i];
        int64_t column = 0;
        for (; tile->count == 1 && column + ROW_PANELS <= block->columns; column += ROW_PANELS)
            multiply_1_8(block, tile, column, (Ahead){0, 0});
        for (; column < block->columns; column += PANEL) {
            int64_t vectors = (MIN(block->columns - column, PANEL) + VEC_LANES - 1) / VEC_LANES;
            Ahead ahead = {(uintptr_t)tile, 0};
            if (block->w_later)
                ahead = (Ahead){(uintptr_t)(block->w_later + column * depth) + i * share, step};
            kernels[(vectors - 1) * TILE_ROWS + tile->count - 1](block, tile, column, ahead);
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

static void dot(const ProductBlock *block)
{
    for (const RowTile *tile = block->tiles; tile < block->tiles + block->tile_count; tile++)
        for (int64_t i = 0; i < tile->count; i++)
            for (int64_t column = 0; column < block->columns; column += VEC_LANES) {
                float sums[VEC_LANES] = {0};
                int count = lanes_in(block->columns - column);
                for (int64_t j = 0; j < count; j++)
                    sums[j] =
                        dot_product(tile->rows[i], block->w + (column + j) * block->w_stride, block->depth);
                store_edge(&block->target, false, vec_load(sums),
                           tile->result_offset + i * tile->result_stride + column, column, count);
            }
}

/* Depthwise convs and windows. */

INLINE Vec combine(ContractKind kind, Vec sum, Vec x, const float *w)
{
    if (kind == CONTRACT_CONV)
        return vec_fma(x, vec_load(w), sum);
    return kind == CONTRACT_WINDOW_MAX ? vec_max(sum, x) : sum + x;
}

INLINE void combine_panel(const ChannelBlock *block, ContractKind kind, int64_t column)
{
    const int rows = TILE_ROWS, vectors = PANEL_VECTORS;
    Sums sums;
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = vec_splat(kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0);
    for (int64_t tap = 0; tap < block->taps; tap++) {
        const float *const *sources = block->sources[tap];
        const float *w =
            kind == CONTRACT_CONV ? block->w + column * block->taps + tap * PANEL : block->padding;
        if (sources[0]) {
            FOR_EACH_SUM (rows, vectors)
                sums[i][v] = combine(kind, sums[i][v], vec_load(sources[i] + column + v * VEC_LANES),
                                     w + v * VEC_LANES);
        }
    }
    store_tile(&block->target, kind == CONTRACT_WINDOW_MAX, sums, rows, vectors, 0, block->result_stride,
               column);
}

/* One vector of channels, for any step and any number of rows and lanes. */
INLINE void combine_vector(const ChannelBlock *block, ContractKind kind, int64_t column)
{
    int count = lanes_in(block->channels - column);
    int64_t panel = column / PANEL * PANEL;
    int64_t width = MIN((block->channels - panel + VEC_LANES - 1) / VEC_LANES * VEC_LANES, PANEL);
    for (int64_t i = 0; i < block->count; i++) {
        Vec sum = vec_splat(kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0);
        for (int64_t tap = 0; tap < block->taps; tap++)
            if (block->sources[tap][0])
                sum = combine(
                    kind, sum,
                    load_channels(block->sources[tap][i], block->padding, column, block->step, count),
                    kind == CONTRACT_CONV ? block->w + panel * block->taps + tap * width + (column - panel)
                                          : NULL);
        store_edge(&block->target, kind == CONTRACT_WINDOW_MAX, sum, i * block->result_stride + column,
                   column, count);
    }
}

INLINE void combine_kind(const ChannelBlock *block, ContractKind kind)
{
    int64_t column = 0;
    for (; block->step == 1 && block->count == TILE_ROWS && column + PANEL <= block->channels;
         column += PANEL)
        combine_panel(block, kind, column);
    for (; column < block->channels; column += VEC_LANES)
        combine_vector(block, kind, column);
}

static void combine_channels(const ChannelBlock *block)
{
    if (block->kind == CONTRACT_CONV)
        combine_kind(block, CONTRACT_CONV);
    else if (block->kind == CONTRACT_WINDOW_MAX)
        combine_kind(block, CONTRACT_WINDOW_MAX);
    else
        combine_kind(block, CONTRACT_WINDOW_SUM);
}

/* Winograd's transforms, by interpolation at 0, a, -a, b, -b and infinity. These two points are exact in
 * binary, and lose fewer bits than the usual 1 and 2. Each transform is applied down, then across. */
#define POINT_A 0.625F
#define POINT_B 1.5F
#define A_SQUARED (POINT_A * POINT_A)
#define B_SQUARED (POINT_B * POINT_B)

INLINE Vec add_times(Vec x, float factor, Vec y)
{
    return vec_fma(vec_splat(factor), y, x);
}

/* g(p) over the product of p's distances from the other finite points. */
INLINE void transform_weights(const Vec g[3], Vec *u, int64_t step)
{
    const float for_a = 1 / (2 * A_SQUARED * (A_SQUARED - B_SQUARED));
    const float for_b = 1 / (2 * B_SQUARED * (B_SQUARED - A_SQUARED));
    Vec even_a = add_times(g[0], A_SQUARED, g[2]), even_b = add_times(g[0], B_SQUARED, g[2]);
    u[0] = g[0] * (1 / (A_SQUARED * B_SQUARED));
    u[step] = add_times(even_a, POINT_A, g[1]) * for_a;
    u[2 * step] = add_times(even_a, -POINT_A, g[1]) * for_a;
    u[3 * step] = add_times(even_b, POINT_B, g[1]) * for_b;
    u[4 * step] = add_times(even_b, -POINT_B, g[1]) * for_b;
    u[5 * step] = g[2];
}

INLINE void transform_input(const Vec d[WINOGRAD_IN], Vec *u, int64_t step)
{
    Vec even_a = add_times(d[4], -B_SQUARED, d[2]), odd_a = add_times(d[3], -B_SQUARED, d[1]);
    Vec even_b = add_times(d[4], -A_SQUARED, d[2]), odd_b = add_times(d[3], -A_SQUARED, d[1]);
    u[0] = add_times(even_a, -A_SQUARED, add_times(d[2], -B_SQUARED, d[0]));
    u[step] = add_times(even_a, POINT_A, odd_a);
    u[2 * step] = add_times(even_a, -POINT_A, odd_a);
    u[3 * step] = add_times(even_b, POINT_B, odd_b);
    u[4 * step] = add_times(even_b, -POINT_B, odd_b);
    u[5 * step] = add_times(add_times(d[5], -B_SQUARED, d[3]), -A_SQUARED, odd_a);
}

/* y[i] is the sum of p^i * m(p). */
INLINE void transform_output(const Vec m[WINOGRAD_IN], Vec *y, int64_t step)
{
    Vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[step] = add_times(odd_a * POINT_A, POINT_B, odd_b);
    y[2 * step] = add_times(even_a * A_SQUARED, B_SQUARED, even_b);
    y[3 * step] = add_times(add_times(m[5], POINT_A * A_SQUARED, odd_a), POINT_B * B_SQUARED, odd_b);
}

INLINE void store_line(float *points, int64_t stride, const Vec line[WINOGRAD_IN])
{
    UNROLLED
    for (int64_t x = 0; x < WINOGRAD_IN; x++)
        vec_store(points + x * stride, line[x]);
}

static void winograd_weights(const float *taps, float *points, int64_t size)
{
    for (int64_t at = 0; at < size; at += VEC_LANES) {
        Vec half[WINOGRAD_IN * 3], line[WINOGRAD_IN];
        for (int64_t x = 0; x < 3; x++) {
            const float *g = taps + x * size + at;
            transform_weights((Vec[]){vec_load(g), vec_load(g + 3 * size), vec_load(g + 6 * size)}, half + x,
                              3);
        }
        for (int64_t y = 0; y < WINOGRAD_IN; y++) {
            transform_weights(half + 3 * y, line, 1);
            store_line(points + y * WINOGRAD_IN * size + at, size, line);
        }
    }
}

INLINE void winograd_input_vector(const WinogradPatch *patch, int64_t channel, int64_t step, int count)
{
    Vec half[WINOGRAD_POINTS], line[WINOGRAD_IN];
    float *points = patch->points + channel;
    int64_t stride = patch->point_stride;
    for (int x = 0; x < WINOGRAD_IN; x++) {
        UNROLLED
        for (int y = 0; y < WINOGRAD_IN; y++)
            line[y] =
                load_channels(patch->sources[y * WINOGRAD_IN + x], patch->padding, channel, step, count);
        transform_input(line, half + x, WINOGRAD_IN);
    }
    for (int64_t y = 0; y < WINOGRAD_IN; y++) {
        transform_input(half + y * WINOGRAD_IN, line, 1);
        store_line(points + y * WINOGRAD_IN * stride, stride, line);
    }
}

static void winograd_input(const WinogradPatch *patch)
{
    int64_t channel = 0;
    for (; patch->step == 1 && channel + VEC_LANES <= patch->channels; channel += VEC_LANES)
        winograd_input_vector(patch, channel, 1, VEC_LANES);
    for (; channel < patch->channels; channel += VEC_LANES)
        winograd_input_vector(patch, channel, patch->step, lanes_in(patch->channels - channel));
}

static void winograd_output(const WinogradSquare *square)
{
    for (int64_t column = 0; column < square->columns; column += VEC_LANES) {
        Vec half[WINOGRAD_OUT * WINOGRAD_IN], line[WINOGRAD_IN];
        for (int64_t x = 0; x < WINOGRAD_IN; x++) {
            UNROLLED
            for (int64_t y = 0; y < WINOGRAD_IN; y++)
                line[y] = vec_load(square->points + (y * WINOGRAD_IN + x) * square->point_stride + column);
            transform_output(line, half + x, WINOGRAD_IN);
        }
        int count = lanes_in(square->columns - column);
        for (int64_t y = 0; y < square->height; y++) {
            int64_t offset = square->offset + y * square->line_stride;
            transform_output(half + y * WINOGRAD_IN, line, 1);
            if (count == VEC_LANES && square->width == WINOGRAD_OUT) {
                Sums sums;
                UNROLLED
                for (int x = 0; x < WINOGRAD_OUT; x++)
                    sums[x][0] = line[x];
                store_tile(square->target, false, sums, WINOGRAD_OUT, 1, offset, square->result_stride,
                           column);
                continue;
            }
            UNROLLED
            for (int64_t x = 0; x < WINOGRAD_OUT; x++)
                if (x < square->width)
                    store_edge(square->target, false, line[x], offset + x * square->result_stride + column,
                               column, count);
        }
    }
}

const ContractKernels ISA_NAME(contract_kernels) = {
    VEC_LANES,      PANEL,           pack, multiply, dot, combine_channels, winograd_weights,
    winograd_input, winograd_output,
};
