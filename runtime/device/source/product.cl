/* A batch of products of windows with weights: result[row, column] is the sum over k of x[row, k] *
 * weights[k, column], where a row is an output position and k counts the taps and, within each, the channels.
 * The windows are never written out. A matmul is the case of one tap, with an image for each row.
 *
 * A group computes a tile of the result. It goes along k in slabs: while it multiplies one slab of each operand
 * from local memory, the loads of the next are on their way to its registers. A thread sums OWN_ROWS vectors. */

#define SIDE (1 << THREAD_BITS / 2)
#define TILE_ROWS (8 * SIDE << IS_SLIM)
#define TILE_COLUMNS (4 * SIDE >> IS_SLIM)
#define OWN_ROWS (32 / LANES)
#define DEEP (SIDE / 2 >> IS_SLIM)  /* the vectors in a row of x's slab */
#define ACROSS (TILE_COLUMNS / LANES) /* and in a row of the weights' slab */
#define SLAB (DEEP * LANES)
#define X_LOADS 4 /* the vectors of a slab that a thread loads */
#define WEIGHT_LOADS (2 >> IS_SLIM)

/* Each row of a slab has a spare vector, so that those below each other lie in different banks. */
#define X_SLAB(row, vector) x_slab[(row) * (DEEP + 1) + (vector)]
#define WEIGHT_SLAB(k, vector) weight_slab[(k) * (ACROSS + 1) + (vector)]

/* A GPU keeps an array in registers only if the loops over it are unrolled. For a CPU that would only take long. */
#if IS_CPU
#define REPEAT(i, count) for (int i = 0; i < (count) + OWN_ZERO; i++)
#else
#define REPEAT(i, count) UNROLL for (int i = 0; i < (count); i++)
#endif

FUNCTION uint4 vector_of(const u32 *words)
{
    uint4 vector;
    vector.x = words[0], vector.y = words[1], vector.z = words[2], vector.w = words[3];
    return vector;
}

#if defined(HAS_MATRIX_UNITS) && defined(NARROW_FLOAT)
/* A warp sums a square of 32 x 32, as 2 x 4 products of 16 x 8. Of each, a thread gets two neighbouring columns.
 * Each 32 columns of the weights' slab are stored as the transpose of 4 x 4 pairs, so that its four pairs are
 * one vector of the result. */
#define WARP_ROW (THREAD / 32 % (TILE_ROWS / 32) * 32)
#define WARP_VECTOR (THREAD / TILE_ROWS * 4)
#define OWN_ROW(i) (WARP_ROW + THREAD % 32 / 4 + 8 * (i))
#define OWN_VECTOR (WARP_VECTOR + THREAD % 4)

FUNCTION void put_weights(LOCAL uint4 *weight_slab, int k, int vector, const u32 *words)
{
    UNROLL for (int i = 0; i < 4; i++) ((LOCAL u32 *)&WEIGHT_SLAB(k, vector / 4 * 4 + i))[vector % 4] = words[i];
}

FUNCTION void multiply_slabs(Total totals[][LANES], LOCAL const uint4 *x_slab, LOCAL const uint4 *weight_slab,
                             Index depth)
{
    const int line = THREAD % 16, half = THREAD / 16 % 2;
    UNROLL for (int k = 0; k < SLAB; k += 16) {
        if (k >= depth)
            break;
        u32 a[2][4], b[2][4];
        UNROLL for (int i = 0; i < 2; i++) {
            load_matrices(a[i], &X_SLAB(WARP_ROW + 16 * i + line, k / 8 + half));
            load_transposed_matrices(b[i], &WEIGHT_SLAB(k + line, WARP_VECTOR + 2 * i + half));
        }
        UNROLL for (int i = 0; i < 2; i++)
            UNROLL for (int j = 0; j < 4; j++)
                MULTIPLY_MATRICES(NARROW_FLOAT, totals[2 * i] + 2 * j, totals[2 * i + 1] + 2 * j, a[i],
                                  b[j / 2] + j % 2 * 2);
    }
}
#else
#define OWN_ROW(i) (THREAD / ACROSS + THREADS / ACROSS * (i))
#define OWN_VECTOR (THREAD % ACROSS)

FUNCTION void put_weights(LOCAL uint4 *weight_slab, int k, int vector, const u32 *words)
{
    WEIGHT_SLAB(k, vector) = vector_of(words);
}

FUNCTION void read_vector(Total *values, uint4 vector)
{
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
    UNROLL for (int j = 0; j < LANES; j++) values[j] = READ((Bits)LANE(words, j));
}

FUNCTION void multiply_slabs(Total totals[][LANES], LOCAL const uint4 *x_slab, LOCAL const uint4 *weight_slab,
                             Index depth)
{
    const int vectors = (int)min((depth + LANES - 1) / LANES, (Index)DEEP) + OWN_ZERO;
    for (int vector = 0; vector < vectors; vector++) {
        Total a[OWN_ROWS][LANES], b[LANES];
        UNROLL for (int i = 0; i < OWN_ROWS; i++) read_vector(a[i], X_SLAB(OWN_ROW(i), vector));
        REPEAT(k, LANES) {
            read_vector(b, WEIGHT_SLAB(vector * LANES + k, OWN_VECTOR));
            REPEAT(i, OWN_ROWS)
                UNROLL for (int j = 0; j < LANES; j++) totals[i][j] = MULTIPLY_ADD(a[i][k], b[j], totals[i][j]);
        }
    }
}
#endif

/* The window of a row: where its image starts in x, and the place of its first tap along each axis. */
typedef struct Window {
    Index image, start[RANK];
} Window;

/* Loads column k of the thread's rows of x: a whole vector that starts there, or else one element into a lane. */
#define LOAD_X(k, is_vector, lane)                                                                           \
    {                                                                                                        \
        Index rest = k, reach[RANK];                                                                         \
        const Index channel = take_index(&rest, channels, channels_magic) * (Index)channel_stride;           \
        UNROLL for (int axis = RANK - 1; axis >= 0; axis--)                                                  \
            reach[axis] = (axis ? take_index(&rest, windows[axis], window_magics[axis]) : rest) *            \
                          (Index)dilations[axis];                                                            \
        REPEAT(i, X_LOADS) {                                                                                 \
            Index from = own_windows[i].image + channel;                                                     \
            bool inside = k < (Index)depth;                                                                  \
            UNROLL for (int axis = 0; axis < RANK; axis++) {                                                 \
                Index place = own_windows[i].start[axis] + reach[axis];                                      \
                inside &= FIND_ELEMENT(place, axis);                                                         \
                from += place * (Index)x_strides[axis];                                                      \
            }                                                                                                \
            if (inside && is_vector)                                                                         \
                load_words(x_words[i], 4, &AT(const Bits, x, from));                                         \
            else if (inside)                                                                                 \
                SET_LANE(x_words[i], lane, AT(const Bits, x, from));                                         \
        }                                                                                                    \
    }

FUNCTION void load_weights(u32 *words, GLOBAL const Bits *from, bool is_vector, Index columns_left, Index stride)
{
    if (is_vector)
        load_words(words, 4, from);
    else
        UNROLL for (int j = 0; j < LANES; j++)
            if (j < columns_left)
                SET_LANE(words, j, from[j * stride]);
}

/* A tile's rows beyond the last repeat that one, so that no test stands between the loads of the epilogue. They
 * store the same values to the same places. `origin` is the element of `result` at which the first product starts.
 * The last three numbers say which of the matrices lie in aligned vectors. An epilogue needs the result to. */
KERNEL(2) product(ADDRESS(result), ADDRESS(x), ADDRESS(weights), EPILOGUE_ADDRESSES WINDOW_PARAMETERS,
                  DIVISOR(channels), DIVISOR(column_tiles), DIVISOR(row_tiles), i64 rows, i64 depth, i64 columns,
                  i64 origin, i64 result_row, i64 result_batch, i64 x_batch, i64 weight_row, i64 weight_column,
                  i64 weight_batch, i64 x_has_vectors, i64 weights_have_vectors, i64 result_has_vectors EPILOGUE_NUMBERS)
{
    LOCATE(result); LOCATE(x); LOCATE(weights); LOCATE_EPILOGUE;
    WINDOW_ARRAYS;
    SHARED uint4 x_slab[TILE_ROWS * (DEEP + 1)], weight_slab[SLAB * (ACROSS + 1)];
    Index batch = GROUP;
    const Index first_column = take_index(&batch, column_tiles, column_tiles_magic) * TILE_COLUMNS;
    const Index first_row = take_index(&batch, row_tiles, row_tiles_magic) * TILE_ROWS, last_row = (Index)rows - 1;
    const Index loaded_column = first_column + THREAD % ACROSS * LANES, column = first_column + OWN_VECTOR * LANES;
    GLOBAL const Bits *own_weights =
        &AT(const Bits, weights, batch * (Index)weight_batch + loaded_column * (Index)weight_column);

    Window own_windows[X_LOADS];
    REPEAT(i, X_LOADS) {
        Index rest = min(first_row + THREAD / DEEP + THREADS / DEEP * i, last_row);
        UNROLL for (int axis = RANK - 1; axis >= 0; axis--)
            own_windows[i].start[axis] =
                take_index(&rest, outputs[axis], output_magics[axis]) * (Index)strides[axis] - (Index)lows[axis];
        own_windows[i].image = batch * (Index)x_batch + rest * (Index)image_stride;
    }

    Total totals[OWN_ROWS][LANES] = {{0}};
    for (Index next = 0; next < (Index)depth + SLAB; next += SLAB) {
        u32 x_words[X_LOADS][4] = {{0}}, weight_words[WEIGHT_LOADS][4] = {{0}};
        const Index own_k = next + THREAD % DEEP * LANES;
        if (own_k < (Index)depth && x_has_vectors)
            LOAD_X(own_k, true, 0)
        else if (own_k < (Index)depth)
            REPEAT(lane, LANES) LOAD_X(own_k + lane, false, lane)
        UNROLL for (int i = 0; i < WEIGHT_LOADS; i++) {
            const int k = THREAD / ACROSS + THREADS / ACROSS * i;
            if (k < SLAB && next + k < (Index)depth && loaded_column < (Index)columns)
                load_weights(weight_words[i], own_weights + (next + k) * (Index)weight_row, weights_have_vectors,
                             (Index)columns - loaded_column, (Index)weight_column);
        }
        if (next > 0)
            multiply_slabs(totals, x_slab, weight_slab, (Index)depth - (next - SLAB));
        BARRIER();
        UNROLL for (int i = 0; i < X_LOADS; i++)
            X_SLAB(THREAD / DEEP + THREADS / DEEP * i, THREAD % DEEP) = vector_of(x_words[i]);
        UNROLL for (int i = 0; i < WEIGHT_LOADS; i++)
            if (THREAD / ACROSS < SLAB)
                put_weights(weight_slab, THREAD / ACROSS + THREADS / ACROSS * i, THREAD % ACROSS, weight_words[i]);
        BARRIER();
    }

    if (column >= (Index)columns)
        return;
    const Index corner = (Index)origin + batch * (Index)result_batch + column;
#define OWN_ELEMENT(i) (corner + min(first_row + OWN_ROW(i), last_row) * (Index)result_row)
    if (result_has_vectors)
        REPEAT(i, OWN_ROWS) FINISH_VECTOR(totals[i], OWN_ELEMENT(i))
    else
        REPEAT(i, OWN_ROWS)
            UNROLL for (int j = 0; j < LANES; j++)
                if (column + j < (Index)columns)
                    AT(Bits, result, OWN_ELEMENT(i) + j) = BITS(totals[i][j]);
}
