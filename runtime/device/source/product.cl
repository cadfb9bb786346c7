/* A batch of matrix products with any strides, for where the vendor's library does not serve. A group computes
 * a tile of the result, and keeps a slab of each operand in local memory. A thread sums 4 x 4 elements. */

#define SIDE (1 << THREAD_BITS / 2) /* of the square of threads */
#define TILE (4 * SIDE)
#define SLAB 16

/* slab[k][i] = matrix[first + i, first_k + k]. Neighbouring threads go along the axis that is dense. */
FUNCTION void load_slab(LOCAL Total *slab, GLOBAL const Bits *matrix, i64 first, i64 size, i64 stride,
                        i64 first_k, i64 depth, i64 k_stride)
{
    for (int at = THREAD; at < TILE * SLAB; at += THREADS) {
        int i = k_stride == 1 ? at / SLAB : at % TILE, k = k_stride == 1 ? at % SLAB : at / TILE;
        bool inside = first + i < size && first_k + k < depth;
        slab[k * (TILE + 1) + i] = inside ? (Total)READ(matrix[(first + i) * stride + (first_k + k) * k_stride]) : 0;
    }
}

KERNEL(1) product(ADDRESS(result), ADDRESS(a), ADDRESS(b), i64 rows, i64 depth, i64 columns, DIVISOR(column_tiles),
                  DIVISOR(row_tiles), i64 result_row, i64 result_column, i64 result_batch, i64 a_row, i64 a_column,
                  i64 a_batch, i64 b_row, i64 b_column, i64 b_batch)
{
    LOCATE(result); LOCATE(a); LOCATE(b);
    SHARED Total a_slab[SLAB * (TILE + 1)], b_slab[SLAB * (TILE + 1)];
    i64 batch = GROUP;
    const i64 column = TAKE(batch, column_tiles) * TILE, row = TAKE(batch, row_tiles) * TILE;
    const int x = THREAD % SIDE, y = THREAD / SIDE;
    Total sums[4][4] = {{0}};
    for (i64 first_k = 0; first_k < depth; first_k += SLAB) {
        load_slab(a_slab, &AT(Bits, a, batch * a_batch), row, rows, a_row, first_k, depth, a_column);
        load_slab(b_slab, &AT(Bits, b, batch * b_batch), column, columns, b_column, first_k, depth, b_row);
        BARRIER();
        if (row + y < rows && column + x < columns) {
            Total parts[4][4] = {{0}}; /* a sum in two levels rounds less */
            for (int k = 0; k < SLAB; k++)
                UNROLL for (int i = 0; i < 4; i++)
                    UNROLL for (int j = 0; j < 4; j++)
                        parts[i][j] = MULTIPLY_ADD(a_slab[k * (TILE + 1) + y + i * SIDE],
                                                   b_slab[k * (TILE + 1) + x + j * SIDE], parts[i][j]);
            UNROLL for (int i = 0; i < 4; i++)
                UNROLL for (int j = 0; j < 4; j++) sums[i][j] += parts[i][j];
        }
        BARRIER();
    }
    UNROLL for (int i = 0; i < 4; i++)
        UNROLL for (int j = 0; j < 4; j++) {
            i64 r = row + y + i * SIDE, c = column + x + j * SIDE;
            if (r < rows && c < columns)
                AT(Bits, result, batch * result_batch + r * result_row + c * result_column) = BITS(sums[i][j]);
        }
}
