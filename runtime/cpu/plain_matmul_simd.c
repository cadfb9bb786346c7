/* One template for the three kinds of element. A tile of sums stays in registers over the whole depth. */
#include "runtime/cpu/machine/vector.h"
#include "runtime/cpu/plain_matmul.h"

enum { ROWS = 4, VECTORS = 2 };

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* `Lanes` is a vector of `Element`, or one alone. */
#define DEFINE_TILE(name, Element, Lanes)                                                                    \
    INLINE void name(const PlainProduct *product, int64_t row, int64_t column, int rows, int vectors)        \
    {                                                                                                        \
        const int64_t depth = product->depth, columns = product->columns;                                    \
        const Element *a = (const Element *)product->a + row * depth;                                        \
        Element *result = (Element *)product->result + row * columns + column;                               \
        Lanes sums[ROWS][VECTORS] = {0};                                                                     \
        for (int64_t k = 0; k < depth; k++) {                                                                \
            const char *b = (const char *)((const Element *)product->b + k * columns + column);              \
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
    INLINE void name##_column(const PlainProduct *product, int64_t column, int vectors)                      \
    {                                                                                                        \
        int64_t row = 0;                                                                                     \
        for (; row + ROWS <= product->rows; row += ROWS)                                                     \
            name(product, row, column, ROWS, vectors);                                                       \
        for (; row < product->rows; row++)                                                                   \
            name(product, row, column, 1, vectors);                                                          \
    }

#define DEFINE_PRODUCT(name, Element)                                                                        \
    typedef Element name##_vector __attribute__((vector_size(sizeof(Vec))));                                 \
    DEFINE_TILE(name##_wide, Element, name##_vector)                                                         \
    DEFINE_TILE(name##_narrow, Element, Element)                                                             \
    static void name(const PlainProduct *product)                                                            \
    {                                                                                                        \
        const int64_t width = VECTORS * sizeof(Vec) / sizeof(Element);                                       \
        int64_t column = 0;                                                                                  \
        for (; column + width <= product->columns; column += width)                                          \
            name##_wide_column(product, column, VECTORS);                                                    \
        for (; column < product->columns; column++)                                                          \
            name##_narrow_column(product, column, 1);                                                        \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* Signed integers wrap as unsigned ones do. */
DEFINE_PRODUCT(multiply_f64, double)
DEFINE_PRODUCT(multiply_u32, uint32_t)
DEFINE_PRODUCT(multiply_u64, uint64_t)

const PlainProducts ISA_NAME(plain_products) = {{[F64] = multiply_f64,
                                                 [I32] = multiply_u32,
                                                 [U32] = multiply_u32,
                                                 [I64] = multiply_u64,
                                                 [U64] = multiply_u64}};
