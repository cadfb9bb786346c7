#include "support/random_movement.h"

Value move_transpose(Maker *maker, Value x)
{
    int64_t perm[MAX_RANK] = {0};
    for (int i = 1; i < rank_of(x); i++) {
        int other = below(maker, i + 1);
        perm[i] = perm[other];
        perm[other] = i;
    }
    return Transpose(x, (Ints){perm, rank_of(x)});
}

/* Merges, splits and regroups neighbouring axes, or goes back to an earlier shape. */
Value move_reshape(Maker *maker, Value x)
{
    Value earlier = maker->items.items[below(maker, maker->items.count)].value;
    if (element_count(earlier) == element_count(x) && !type_same(earlier->type, x->type))
        return Reshape(x, shape_of(earlier));
    Dim dims[MAX_RANK];
    int rank = 0;
    for (int i = 0; i < rank_of(x); i++) {
        Dim dim = x->type.dims[i], factor = size(maker, 1 + below(maker, 4));
        if (rank && below(maker, 3) == 0)
            dim = dim_mul(dims[--rank], dim);
        if (dim_is(dim_mod(dim, factor), 0) && rank + rank_of(x) - i < MOST_AXES) {
            bool first = below(maker, 2);
            dims[rank++] = first ? factor : dim_floordiv(dim, factor);
            dim = first ? dim_floordiv(dim, factor) : factor;
        }
        dims[rank++] = dim;
    }
    return Reshape(x, (Dims){dims, rank});
}

static Value pad(Maker *maker, Value x)
{
    Dim low[MAX_RANK], high[MAX_RANK];
    int64_t interior[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++) {
        int shift = below(maker, 2) ? below(maker, 5) - 2 : 0;
        low[i] = shift ? random_size(maker, shift) : size(maker, 0);
        high[i] = size(maker, below(maker, 2) + MAX(-shift, 0));
        interior[i] = below(maker, 8) == 0;
    }
    int rank = rank_of(x);
    return Op("pad", VALUES(x, Cast(Number(maker->graph, F32, 1.25), dtype_of(x))),
              ATTRS(A_DIMS("low", ((Dims){low, rank})), A_DIMS("high", ((Dims){high, rank})),
                    A_INTS("interior", ((Ints){interior, rank}))));
}

Value random_places(Maker *maker, Value x, int axis)
{
    Value keys;
    if (maker->exact && below(maker, 2)) {
        Value front = MoveAxis(Cast(x, F32), axis, 0);
        keys = Reduce(PRIM_REDUCE_MIN, front, ints_range(maker->graph, 1, rank_of(x)), false);
    } else {
        keys = random_input(maker, DIMS(x->type.dims[axis]));
    }
    return RemoveAxis(NonZero(Less(keys, Like(keys, -0.5))), 0);
}

Value move_along_one_axis(Maker *maker, Value x)
{
    if (rank_of(x) == 0)
        return Expand(x, DIMS(random_dim(maker)));
    int axis = below(maker, rank_of(x));
    Dim length = x->type.dims[axis];
    switch (below(maker, 8)) {
    case 0: {
        Dim start = random_size(maker, below(maker, 3)), end = random_size(maker, 1000);
        return Slice(x, axis, start, end, 1 + below(maker, 2));
    }
    case 1:
        return Slice(x, axis, size(maker, -1 - below(maker, 2)), size(maker, INT64_MIN),
                     -1 - below(maker, 2));
    case 2: {
        Value tail =
            random_operand(maker, dims_replace(maker->graph, shape_of(x), axis, random_size(maker, 3)));
        return Concat(
            VALUES(dtype_is_packed(dtype_of(x)) ? x : Maximum(x, Like(x, 0)), x, Cast(tail, dtype_of(x))),
            axis);
    }
    case 3: return pad(maker, x);
    case 4: {
        Value positions = Iota(maker->graph, dim_mul_int(length, 2));
        return Gather(x,
                      Reshape(Sub(Div(positions, Like(positions, 2)), DimLike(positions, length)),
                              DIMS(size(maker, 2), length)),
                      axis);
    }
    case 5: {
        Value thin = InsertAxis(x, axis);
        return Expand(thin, dims_replace(maker->graph, shape_of(thin), axis, random_dim(maker)));
    }
    case 6: return Gather(x, random_places(maker, x, axis), axis);
    default: return GatherNd(x, InsertAxis(random_places(maker, x, 0), -1), 0);
    }
}

/* Leaves one axis with one element, or adds such an axis. Kernels drop those axes, and so take other paths.
 */
Value move_thin(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || below(maker, 3) == 0)
        return InsertAxis(x, below(maker, rank_of(x) + 1));
    int start = below(maker, 2);
    return Slice(x, below(maker, rank_of(x)), size(maker, start), size(maker, start + 1), 1);
}

/* The same moves on another element type. Every cast is defined for any value. */
Value move_retyped(Maker *maker, Value x)
{
    static const Move moves[] = {move_transpose, move_reshape, move_along_one_axis, move_along_one_axis,
                                 move_thin};
    if (!maker->exact)
        return x;
    Value y = Cast(Minimum(Maximum(x, Like(x, -99)), Like(x, 99)), random_dtype(maker, DTYPE_COUNT));
    for (int count = 1 + below(maker, 2); count > 0; count--)
        y = moves[below(maker, COUNT(moves))](maker, y);
    return Cast(y, F32);
}

/* Replaces some rows, or combines each row with two others, in whole numbers of any type. */
Value move_scatter(Maker *maker, Value x)
{
    static const char *const reductions[] = {"max", "min", "add", "mul"};
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    Value y = Cast(Round(Minimum(Maximum(x, Like(x, -3)), Like(x, 3))), random_dtype(maker, I4));
    bool replaces = dtype_of(y) == BOOL || below(maker, 2);
    Value twice = Iota(maker->graph, dim_mul_int(dim_of(x, 0), 2));
    Value rows = replaces ? random_places(maker, x, 0) : Div(twice, Like(twice, 2));
    Value updates = Gather(Flip(y, 0), rows, 0);
    return small_floats(ScatterNd(y, InsertAxis(rows, -1), updates,
                                  replaces ? "none" : reductions[below(maker, COUNT(reductions))]));
}
