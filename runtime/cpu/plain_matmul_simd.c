/* One template for the three kinds of element. A part of b is copied to a dense panel that stays in the
 * cache, and a register tile of sums is kept over that part's depth. */
#include "base/env.h"
#include "runtime/cpu/machine/vector.h"
#include "runtime/cpu/plain_matmul.h"

enum {
    ROWS = 6,
    VECTORS = VEC_REGISTERS / 8,
    PANEL_BYTES = VECTORS * sizeof(Vec),
    PANEL_DEPTH = (24 << 10) / PANEL_BYTES
};

typedef double Doubles __attribute__((vector_size(sizeof(Vec))));
typedef uint64_t Words __attribute__((vector_size(sizeof(Vec))));

/* sum + a * b, where `a` is one element. Signed integers wrap as unsigned ones do. */
INLINE Words multiply_add(DType dtype, const char *a, Words b, Words sum)
{
    union {
        double f64;
        uint64_t u64;
        uint32_t u32;
    } element;
    memcpy(&element, a, dtype == U32 ? 4 : 8);
    if (dtype != F64)
        return dtype == U32 ? (Words)((VecBits)sum + element.u32 * (VecBits)b) : sum + element.u64 * b;
#if defined(X86)
    return (Words)X86(fmadd_pd)(element.f64 - (Doubles){0}, (Doubles)b, (Doubles)sum);
#else
    return (Words)((Doubles)sum + element.f64 * (Doubles)b);
#endif
}

/* A part of the product: the terms from `first` on, in the columns of one panel. */
typedef struct Part {
    const PlainMatmul *matmul;
    int64_t first, depth;
    size_t offset, bytes; /* of those columns in a row */
    Words panel[PANEL_DEPTH][VECTORS];
} Part;

/* A tile at the end repeats its last row. */
INLINE void multiply_tile(DType dtype, const Part *part, int64_t row, int rows)
{
    const PlainMatmul *matmul = part->matmul;
    const int64_t size = dtype == U32 ? 4 : 8, count = MIN(rows, matmul->rows - row);
    char *result = (char *)matmul->result + row * matmul->columns * size + part->offset;
    const char *a[ROWS];
    Words sums[ROWS][VECTORS], spilled[ROWS][VECTORS] = {{{0}}};
    for (int64_t i = 0; part->first && i < count; i++)
        memcpy(spilled[i], result + i * matmul->columns * size, part->bytes);
    UNROLLED
    for (int i = 0; i < rows; i++) {
        a[i] = (const char *)matmul->a + ((row + MIN(i, count - 1)) * matmul->depth + part->first) * size;
        UNROLLED
        for (int v = 0; v < VECTORS; v++)
            sums[i][v] = spilled[i][v];
    }
    for (int64_t k = 0; k < part->depth; k++) {
        UNROLLED
        for (int i = 0; i < rows * VECTORS; i++)
            sums[i / VECTORS][i % VECTORS] =
                multiply_add(dtype, a[i / VECTORS] + k * size, part->panel[k][i % VECTORS],
                             sums[i / VECTORS][i % VECTORS]);
    }
    UNROLLED
    for (int i = 0; i < rows * VECTORS; i++)
        spilled[i / VECTORS][i % VECTORS] = sums[i / VECTORS][i % VECTORS];
    for (int64_t i = 0; i < count; i++)
        memcpy(result + i * matmul->columns * size, spilled[i], part->bytes);
}

static void fill_panel(Part *part, size_t row_bytes)
{
    const char *b = (const char *)part->matmul->b + (size_t)part->first * row_bytes + part->offset;
    for (int64_t k = 0; k < part->depth; k++, b += row_bytes) {
        if (part->bytes == PANEL_BYTES)
            memcpy(part->panel[k], b, PANEL_BYTES);
        else
            memcpy(memset(part->panel[k], 0, PANEL_BYTES), b, part->bytes);
    }
}

INLINE void multiply(DType dtype, const PlainMatmul *matmul)
{
    size_t row_bytes = (size_t)matmul->columns * (dtype == U32 ? 4 : 8);
    Part part;
    part.matmul = matmul;
    for (part.first = 0; part.first < MAX(matmul->depth, 1); part.first += PANEL_DEPTH) {
        part.depth = MIN(matmul->depth - part.first, (int64_t)PANEL_DEPTH);
        for (part.offset = 0; part.offset < row_bytes; part.offset += PANEL_BYTES) {
            part.bytes = MIN(row_bytes - part.offset, (size_t)PANEL_BYTES);
            fill_panel(&part, row_bytes);
            int64_t row = 0;
            for (; row + 1 < matmul->rows; row += ROWS)
                multiply_tile(dtype, &part, row, ROWS);
            if (row < matmul->rows)
                multiply_tile(dtype, &part, row, 1);
        }
    }
}

static void multiply_f64(const PlainMatmul *matmul)
{
    multiply(F64, matmul);
}

static void multiply_u32(const PlainMatmul *matmul)
{
    multiply(U32, matmul);
}

static void multiply_u64(const PlainMatmul *matmul)
{
    multiply(U64, matmul);
}

const PlainMatmuls ISA_NAME(plain_matmuls) = {{[F64] = multiply_f64,
                                               [I32] = multiply_u32,
                                               [U32] = multiply_u32,
                                               [I64] = multiply_u64,
                                               [U64] = multiply_u64}};
