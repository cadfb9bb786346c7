#include "support/random_formulas.h"

Value move_unary(Maker *maker, Value x)
{
    int choice = below(maker, maker->exact ? 14 : 10);
    maker->exact &= choice < 3 || choice >= 10;
    switch (choice) {
    case 0: return Neg(x);
    case 1: return Maximum(x, Like(x, 0));
    case 2: return Minimum(Maximum(x, Like(x, -0.5)), Like(x, 0.75));
    case 3: return Tanh(x);
    case 4: return Mul(x, Sigmoid(x));
    case 5: return Erf(x);
    case 6: return Exp(Neg(Abs(x)));
    case 7: return Pow(Add(Pow(x, Like(x, 2)), Like(x, 1)), Like(x, below(maker, 2) ? -0.5 : 0.3));
    case 8: return Log1p(Abs(x));
    case 9: return Sin(Tanh(x));
    case 10: return below(maker, 2) ? Floor(x) : Round(x);
    case 11: return Cast(Abs(Cast(Minimum(Abs(x), Like(x, 99)), below(maker, 2) ? F16 : BF16)), F32);
    case 12:
        return Cast(
            Neg(Transpose(Cast(x, below(maker, 2) ? I32 : F64), ints_range(maker->graph, 0, rank_of(x)))),
            F32);
    default: return Cast(Not(Cast(Floor(x), BOOL)), F32);
    }
}

Value move_binary(Maker *maker, Value x)
{
    int choice = below(maker, maker->exact ? 8 : 7);
    Value y = random_partner(maker, x, choice == 7);
    switch (choice) {
    case 0: return Sub(x, y);
    case 1: return Sub(y, x);
    case 2: return Mul(x, y->known.bytes ? y : Minimum(Abs(y), Like(y, 2)));
    case 3: return Div(x, Add(Abs(y), Like(y, 1)));
    case 4: return Maximum(y, x);
    case 7: {
        Value less = Less(x, y), small = LessEqual(Abs(x), Like(x, 0.5));
        return Where(below(maker, 2) ? And(less, small) : Or(less, small), x, Neg(y));
    }
    default: return Add(x, y);
    }
}

static Value cumprod(Value x, int axis)
{
    return Op("cumprod", VALUES(x), ATTRS(A_INT("axis", axis)));
}

Value move_reduction(Maker *maker, Value x)
{
    Ints axes = random_axes(maker, x);
    bool keepdim = below(maker, 3);
    int choice = below(maker, rank_of(x) ? 7 : 5);
    maker->exact &= choice < 2;
    switch (choice) {
    case 0: return Maximum(Reduce(PRIM_REDUCE_MAX, x, axes, keepdim), Like(x, -9));
    case 1: return Minimum(Reduce(PRIM_REDUCE_MIN, x, axes, keepdim), Like(x, 9));
    case 2:
        return Log1p(Sum(Add(Abs(x), Like(x, 0.125)), axes, keepdim)); /* never a sum of rounding errors */
    case 3: return Reduce(PRIM_PROD, Minimum(Abs(x), Like(x, 1)), axes, keepdim);
    case 5: return Log1p(CumSum(Add(Abs(x), Like(x, 0.125)), below(maker, rank_of(x))));
    case 6: return cumprod(Minimum(Abs(x), Like(x, 1)), below(maker, rank_of(x)));
    default: return Mean(x, axes, keepdim);
    }
}

Value move_normalisation(Maker *maker, Value x)
{
    Ints axes = random_axes(maker, x);
    maker->exact = false;
    if (below(maker, 2)) {
        Value powers = Exp(Sub(x, Reduce(PRIM_REDUCE_MAX, x, axes, true)));
        return Div(powers, Sum(powers, axes, true));
    }
    Value centred = Sub(x, Mean(x, axes, true));
    return Div(centred, Sqrt(Add(Mean(Mul(centred, centred), axes, true), Like(x, 1))));
}

/* The indices of a sort with many ties, or the first few, and sometimes the elements that they pick. */
Value move_sorting(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    int axis = below(maker, rank_of(x));
    Value order = ArgSort(below(maker, 2) ? Round(x) : x, axis, below(maker, 2));
    if (below(maker, 2))
        order = Slice(order, axis, size(maker, 0), random_size(maker, below(maker, 5)), 1);
    if (axis == rank_of(x) - 1 && below(maker, 2))
        return GatherNd(x, InsertAxis(order, -1), axis);
    return Mul(Cast(Rem(order, Like(order, 16)), F32), Like(x, 0.125));
}

/* Arithmetic on whole numbers, with zero divisors and shifts of any count among them. */
Value move_whole_numbers(Maker *maker, Value x)
{
    static const DType dtypes[] = {I32, I64, I32, I64, U32, U64, F64, U8, I8, I16, U16, F16, BF16};
    static const Primitive ops[] = {PRIM_ADD,   PRIM_SUB,  PRIM_MUL,        PRIM_MAXIMUM,    PRIM_MINIMUM,
                                    PRIM_EQUAL, PRIM_LESS, PRIM_LESS_EQUAL, PRIM_DIV,        PRIM_REM,
                                    PRIM_POW,   PRIM_XOR,  PRIM_SHIFT_LEFT, PRIM_SHIFT_RIGHT};
    if (!maker->exact)
        return x;
    DType dtype = dtypes[below(maker, COUNT(dtypes))];
    Value a = Cast(Round(Mul(x, Like(x, 4))), dtype), y;
    if (rank_of(x) > 0 && dtype == dtype_widened(dtype) && below(maker, 2)) {
        Dims shape = DIMS(dim_of(x, -1), random_dim(maker));
        if (rank_of(x) > 2 && below(maker, 2))
            shape = dims_join(maker->graph, DIMS(below(maker, 2) ? dim_of(x, -3) : size(maker, 1)), shape);
        y = MatMul(a, Cast(Round(Mul(random_operand(maker, shape), Like(x, 4))), dtype));
    } else {
        Value b = Cast(Mul(random_partner(maker, x, true), Like(x, 4)), dtype);
        y = Pointwise(ops[below(maker, dtype_is_float(dtype) ? 8 : COUNT(ops))], VALUES(a, b));
    }
    return small_floats(y);
}

/* A zero in place of an empty axis. */
static Value never_empty(const Maker *maker, Value x, int axis)
{
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        low[i] = high[i] = size(maker, 0);
    high[axis] = dim_max(dim_sub(size(maker, 1), dim_of(x, axis)), size(maker, 0));
    return Pad(x, Like(x, 0), (Dims){low, rank_of(x)}, (Dims){high, rank_of(x)});
}

/* Reductions, scans and sorts in any element type. Sums of small whole numbers are exact in any order, and so
 * are products of 1 and -1, or of integers. */
Value move_along_axes(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    DType dtype = random_dtype(maker, I4);
    int axis = below(maker, rank_of(x));
    Ints axes = random_axes(maker, x);
    bool keepdim = below(maker, 2);
    Value y = Cast(Round(Minimum(Maximum(Add(x, x), Like(x, -5)), Like(x, 5))), dtype);
    Value odd = Cast(Where(Less(x, Like(x, 0)), Like(x, -1), Like(x, dtype_is_float(dtype) ? 1 : 3)), I32);
    switch (below(maker, dtype == BOOL ? 4 : 9)) {
    case 0: return small_floats(Reduce(PRIM_REDUCE_MAX, y, axes, keepdim));
    case 1: return small_floats(Reduce(PRIM_REDUCE_MIN, y, axes, keepdim));
    case 2: return small_floats(ArgMax(never_empty(maker, y, axis), axis));
    case 3: return small_floats(ArgSort(y, axis, below(maker, 2)));
    case 4: return small_floats(Sum(y, axes, keepdim));
    case 5: return small_floats(Reduce(PRIM_PROD, Cast(odd, dtype), axes, keepdim));
    case 6: return small_floats(cumprod(Cast(odd, dtype), axis));
    default: return small_floats(CumSum(y, axis));
    }
}
