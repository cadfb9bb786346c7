#include "ir/build/shorthands.h"

static Value ApplyIn(Graph *graph, Primitive primitive, Values operands, Attrs attrs)
{
    return build_op(graph, graph->context->primitives[primitive], operands, attrs).items[0];
}

static Value Apply(Primitive primitive, Values operands, Attrs attrs)
{
    return ApplyIn(operands.items[0]->graph, primitive, operands, attrs);
}

Value Full(Graph *graph, DType dtype, Dims shape, double number)
{
    return ConstantFilled(graph, type_with(dtype, shape), scalar_cast((Scalar){.f = number}, F64, dtype));
}

Value Number(Graph *graph, DType dtype, double number)
{
    return Full(graph, dtype, NO_DIMS, number);
}

Value Like(Value x, double number)
{
    return Number(x->graph, dtype_of(x), number);
}

Value DimScalar(Graph *graph, Dim dim)
{
    return ConstantDims(graph, type_with(I64, NO_DIMS), &dim);
}

Value DimVector(Graph *graph, Dims dims)
{
    return ConstantDims(graph, type_with(I64, DIMS(dim_const(graph, dims.count))), dims.items);
}

Value DimLike(Value x, Dim dim)
{
    return Cast(DimScalar(x->graph, dim), dtype_of(x));
}

Value Iota(Graph *graph, Dim size)
{
    return ApplyIn(graph, PRIM_IOTA, NO_VALUES, ATTRS(A_DIM("size", size)));
}

Value Pointwise(Primitive primitive, Values operands)
{
    return Apply(primitive, operands, NO_ATTRS);
}

#define UNARY(Name, primitive)                                                                               \
    Value Name(Value x)                                                                                      \
    {                                                                                                        \
        return Pointwise(primitive, VALUES(x));                                                              \
    }
#define BINARY(Name, primitive)                                                                              \
    Value Name(Value a, Value b)                                                                             \
    {                                                                                                        \
        return Pointwise(primitive, VALUES(a, b));                                                           \
    }

UNARY(Neg, PRIM_NEG)
UNARY(Abs, PRIM_ABS)
UNARY(Exp, PRIM_EXP)
UNARY(Expm1, PRIM_EXPM1)
UNARY(Log, PRIM_LOG)
UNARY(Log1p, PRIM_LOG1P)
UNARY(Sqrt, PRIM_SQRT)
UNARY(Tanh, PRIM_TANH)
UNARY(Sigmoid, PRIM_SIGMOID)
UNARY(Erf, PRIM_ERF)
UNARY(Sin, PRIM_SIN)
UNARY(Cos, PRIM_COS)
UNARY(Floor, PRIM_FLOOR)
UNARY(Round, PRIM_ROUND)
UNARY(Not, PRIM_NOT)
BINARY(Add, PRIM_ADD)
BINARY(Sub, PRIM_SUB)
BINARY(Mul, PRIM_MUL)
BINARY(Div, PRIM_DIV)
BINARY(Rem, PRIM_REM)
BINARY(Pow, PRIM_POW)
BINARY(Maximum, PRIM_MAXIMUM)
BINARY(Minimum, PRIM_MINIMUM)
BINARY(Atan2, PRIM_ATAN2)
BINARY(And, PRIM_AND)
BINARY(Or, PRIM_OR)
BINARY(Equal, PRIM_EQUAL)
BINARY(Less, PRIM_LESS)
BINARY(LessEqual, PRIM_LESS_EQUAL)

Value Ceil(Value x)
{
    return Neg(Floor(Neg(x)));
}

Value Cast(Value x, DType to)
{
    return dtype_of(x) == to ? x : Apply(PRIM_CAST, VALUES(x), ATTRS(A_DTYPE("to", to)));
}

Value Widened(Value x)
{
    return Cast(x, dtype_widened(dtype_of(x)));
}

Value Where(Value condition, Value a, Value b)
{
    return Pointwise(PRIM_WHERE, VALUES(condition, a, b));
}

Value Reduce(Primitive primitive, Value x, Ints axes, bool keepdim)
{
    return Apply(primitive, VALUES(x), ATTRS(A_INTS("axes", axes), A_BOOL(keepdim ? "keepdim" : NULL, true)));
}

Value Sum(Value x, Ints axes, bool keepdim)
{
    return Reduce(PRIM_SUM, x, axes, keepdim);
}

Value Mean(Value x, Ints axes, bool keepdim)
{
    return Reduce(PRIM_MEAN, x, axes, keepdim);
}

Value ArgMax(Value x, int axis)
{
    return Apply(PRIM_ARGMAX, VALUES(x), ATTRS(A_INT("axis", axis)));
}

Value ArgSort(Value x, int axis, bool descending)
{
    return Apply(PRIM_ARGSORT, VALUES(x),
                 ATTRS(A_INT("axis", axis), A_BOOL(descending ? "descending" : NULL, true)));
}

Value CumSum(Value x, int axis)
{
    return Apply(PRIM_CUMSUM, VALUES(x), ATTRS(A_INT("axis", axis)));
}

static Value ToShape(Primitive primitive, Value x, Dims shape)
{
    if (type_same(x->type, type_with(dtype_of(x), shape)))
        return x;
    return Apply(primitive, VALUES(x), ATTRS(A_DIMS("shape", shape)));
}

Value Reshape(Value x, Dims shape)
{
    return ToShape(PRIM_RESHAPE, x, shape);
}

Value Expand(Value x, Dims shape)
{
    return ToShape(PRIM_EXPAND, x, shape);
}

Value Transpose(Value x, Ints perm)
{
    bool identity = perm.count == rank_of(x);
    for (int i = 0; i < perm.count; i++)
        identity &= perm.items[i] == i;
    return identity ? x : Apply(PRIM_TRANSPOSE, VALUES(x), ATTRS(A_INTS("perm", perm)));
}

Value InsertAxis(Value x, int axis)
{
    Graph *graph = x->graph;
    axis = normal_axis(graph, axis, rank_of(x) + 1);
    Dims leading = dims_join(graph, dims_between(x, 0, axis), DIMS(dim_const(graph, 1)));
    return Reshape(x, dims_join(graph, leading, dims_between(x, axis, rank_of(x))));
}

Value RemoveAxis(Value x, int axis)
{
    Graph *graph = x->graph;
    axis = normal_axis(graph, axis, rank_of(x));
    require_equal(graph, dim_of(x, axis), dim_const(graph, 1), "an axis that is dropped must have size 1");
    return Reshape(x, dims_join(graph, dims_between(x, 0, axis), dims_between(x, axis + 1, rank_of(x))));
}

Value MoveAxis(Value x, int from, int to)
{
    int rank = rank_of(x);
    int64_t perm[MAX_RANK];
    from = normal_axis(x->graph, from, rank);
    to = normal_axis(x->graph, to, rank);
    for (int i = 0; i < rank; i++) {
        int among_others = i - (i > to);
        perm[i] = i == to ? from : among_others + (among_others >= from);
    }
    return Transpose(x, (Ints){perm, rank});
}

Value Along(Value vector, int rank, int axis)
{
    Graph *graph = vector->graph;
    Dim *dims = NEW_ARRAY(builder_arena(graph), Dim, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = dim_const(graph, 1);
    dims[normal_axis(graph, axis, rank)] = element_count(vector);
    return Reshape(vector, (Dims){dims, rank});
}

Value Slice(Value x, int axis, Dim start, Dim end, int64_t step)
{
    return Apply(
        PRIM_SLICE, VALUES(x),
        ATTRS(A_INT("axes", axis), A_DIM("starts", start), A_DIM("ends", end), A_INT("steps", step)));
}

Value Flip(Value x, int axis)
{
    return Slice(x, axis, dim_const(x->graph, -1), dim_const(x->graph, -INT64_MAX), -1);
}

Value Concat(Values parts, int axis)
{
    return Apply(PRIM_CONCAT, parts, ATTRS(A_INT("axis", axis)));
}

Value Pad(Value x, Value fill, Dims low, Dims high)
{
    return Apply(PRIM_PAD, VALUES(x, fill), ATTRS(A_DIMS("low", low), A_DIMS("high", high)));
}

Value Gather(Value x, Value index, int axis)
{
    return Apply(PRIM_GATHER, VALUES(x, index), ATTRS(A_INT("axis", axis)));
}

Value GatherNd(Value x, Value index, int batch_dims)
{
    return Apply(PRIM_GATHER_ND, VALUES(x, index),
                 ATTRS(A_INT(batch_dims ? "batch_dims" : NULL, batch_dims)));
}

Value ScatterNd(Value x, Value index, Value updates, const char *reduction)
{
    return Apply(PRIM_SCATTER_ND, VALUES(x, index, updates), ATTRS(A_STRING("reduction", reduction)));
}

Value MatMul(Value a, Value b)
{
    return Apply(PRIM_MATMUL, VALUES(a, b), NO_ATTRS);
}

Value NonZero(Value x)
{
    return Apply(PRIM_NONZERO, VALUES(x), NO_ATTRS);
}
