/* The register-blocked kernel of matmul and conv, and the packing of its weights. */
#include "runtime/cpu/contract/register_tile.h"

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
    int64_t padded = round_up(block.columns, VEC_LANES);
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

/* The lines that one tile fetches ahead, so that the tiles of a block together cover its later weights. */
typedef struct Ahead {
    uintptr_t address, step;
} Ahead;

static void store_ragged_tile(const ProductBlock *block, const RowTile *tile, Sums sums, int64_t first)
{
    for (int i = 0; i < tile->count; i++)
        for (int64_t column = first, v = 0; column < block->columns; column += VEC_LANES, v++)
            store_edge(&block->destination, false, sums[i][v],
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
        store_tile(&block->destination, false, sums, rows, vectors, tile->result_offset, tile->result_stride,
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

INLINE void fetch_result(const Destination *destination, const RowTile *tile, int64_t column)
{
    for (int64_t i = 0, at = tile->result_offset + column; i < tile->count; i++, at += tile->result_stride)
        for (int64_t line = 0; line < PANEL; line += LINE_FLOATS) {
            fetch(destination->result, at + line);
            if (destination->addend)
                fetch(destination->addend, at + line);
        }
}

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
            int64_t vectors = divide_up(MIN(block->columns - column, PANEL), VEC_LANES);
            Ahead ahead = {(uintptr_t)tile, 0};
            if (block->w_later)
                ahead = (Ahead){(uintptr_t)(block->w_later + column * depth) + i * share, step};
            if (block->fetches_result && i + 1 < tiles)
                fetch_result(&block->destination, tile + 1, column);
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
                store_edge(&block->destination, false, vec_load(sums),
                           tile->result_offset + i * tile->result_stride + column, column, count);
            }
}

const ProductKernels ISA_NAME(product_kernels) = {VEC_LANES, PANEL, pack, multiply, dot};
