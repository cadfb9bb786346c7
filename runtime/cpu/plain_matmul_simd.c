/* One template for the three kinds of element. A register tile of sums is kept over the whole depth. */
#include "runtime/cpu/machine/vector.h"
#include "runtime/cpu/plain_matmul.h"

enum { ROWS = 4, VECTORS = 2 };

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* `Lanes` is a vector of `Element`, or one alone. */
#define DEFINE_TILE(name, Element, Lanes)                                                                    \
    INLINE void name(const PlainMatmul *matmul, int64_t row, int64_t column, int rows, int vectors)          \
    {                                                                                                        \
        const int64_t depth = matmul->depth, columns = matmul->columns;                                      \
        const Element *a = (const Element *)matmul->a + row * depth;                                         \
        Element *result = (Element *)matmul->result + row * columns + column;                                \
        Lanes sums[ROWS][VECTORS] = {0};                                                                     \
        for (int64_t k = 0; k < depth; k++) {                                                                \
            const char *b = (const char *)((const Element *)matmul->b + k * columns + column);               \
            UNROLLED for (int v = 0; v < vectors; v++)                                                       \
            {                                                                                                \
                Lanes lanes;                                                                                 \
                memcpy(&lanes, b + v * sizeof lanes, sizeof lanes);                                          \
                UNROLLED for (int i = 0; i < rows; i++) sums[i][v] += a[i * depth + k] * lanes;              \
            }                                                                                                \
        }                                                                                                    \
        UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++) memcpy(           \
            (char *)(result + i * columns) + v * sizeof(Lanes), &(Lanes[]){sums[i][v]}, sizeof(Lanes));      \
    }                                                                                                        \
                                                                                                             \
    INLINE void name##_column(const PlainMatmul *matmul, int64_t column, int vectors)                        \
    {                                                                                                        \
        int64_t row = 0;                                                                                     \
        for (; row + ROWS <= matmul->rows; row += ROWS)                                                      \
            name(matmul, row, column, ROWS, vectors);                                                        \
        for (; row < matmul->rows; row++)                                                                    \
            name(matmul, row, column, 1, vectors);                                                           \
    }

#define DEFINE_MATMUL(name, Element)                                                                         \
    typedef Element name##_vector __attribute__((vector_size(sizeof(Vec))));                                 \
    DEFINE_TILE(name##_wide, Element, name##_vector)                                                         \
    DEFINE_TILE(name##_narrow, Element, Element)                                                             \
    static void name(const PlainMatmul *matmul)                                                              \
    {                                                                                                        \
        const int64_t width = VECTORS * sizeof(Vec) / sizeof(Element);                                       \
        int64_t column = 0;                                                                                  \
        for (; column + width <= matmul->columns; column += width)                                           \
            name##_wide_column(matmul, column, VECTORS);                                                     \
        for (; column < matmul->columns; column++)                                                           \
            name##_narrow_column(matmul, column, 1);                                                         \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* Signed integers wrap as unsigned ones do. */
DEFINE_MATMUL(multiply_f64, double)
DEFINE_MATMUL(multiply_u32, uint32_t)
DEFINE_MATMUL(multiply_u64, uint64_t)

const PlainMatmuls ISA_NAME(plain_matmuls) = {{[F64] = multiply_f64,
                                               [I32] = multiply_u32,
                                               [U32] = multiply_u32,
                                               [I64] = multiply_u64,
                                               [U64] = multiply_u64}};
