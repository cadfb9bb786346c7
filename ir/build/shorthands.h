/* One function for each primitive, and short-hands over them, so that a rule reads like its formula. */
#ifndef DIMC_IR_BUILD_SHORTHANDS_H
#define DIMC_IR_BUILD_SHORTHANDS_H

#include "ir/build/builder.h"
#include "ir/build/unknowns.h"

Value Like(Value x, double number); /* a scalar of x's element type */
Value Number(Graph *graph, DType dtype, double number);
Value Full(Graph *graph, DType dtype, Dims shape, double number);
Value DimScalar(Graph *graph, Dim dim);   /* i64[] */
Value DimVector(Graph *graph, Dims dims); /* i64[count] */
Value DimLike(Value x, Dim dim);          /* a scalar of x's element type */
Value Iota(Graph *graph, Dim size);

Value Pointwise(Primitive primitive, Values operands);
Value Neg(Value x);
Value Abs(Value x);
Value Exp(Value x);
Value Expm1(Value x);
Value Log(Value x);
Value Log1p(Value x);
Value Sqrt(Value x);
Value Tanh(Value x);
Value Sigmoid(Value x);
Value Erf(Value x);
Value Sin(Value x);
Value Cos(Value x);
Value Floor(Value x);
Value Ceil(Value x);
Value Round(Value x);
Value Not(Value x);
Value Cast(Value x, DType to); /* x itself if it has that type */
Value Widened(Value x);        /* f16 and bf16 as f32 */
Value Add(Value a, Value b);
Value Sub(Value a, Value b);
Value Mul(Value a, Value b);
Value Div(Value a, Value b);
Value Rem(Value a, Value b);
Value Pow(Value a, Value b);
Value Maximum(Value a, Value b);
Value Minimum(Value a, Value b);
Value Atan2(Value a, Value b); /* the angle of the point (b, a) */
Value And(Value a, Value b);
Value Or(Value a, Value b);
Value Equal(Value a, Value b);
Value Less(Value a, Value b);
Value LessEqual(Value a, Value b);
Value Where(Value condition, Value a, Value b);

Value Reduce(Primitive primitive, Value x, Ints axes, bool keepdim); /* no axes reduces nothing */
Value Sum(Value x, Ints axes, bool keepdim);
Value Mean(Value x, Ints axes, bool keepdim);
Value ArgMax(Value x, int axis);
Value ArgSort(Value x, int axis, bool descending);
Value CumSum(Value x, int axis);

Value Reshape(Value x, Dims shape); /* these three give x itself where they change nothing */
Value Transpose(Value x, Ints perm);
Value Expand(Value x, Dims shape);
Value InsertAxis(Value x, int axis); /* of size 1; -1 appends */
Value RemoveAxis(Value x, int axis); /* requires size 1 */
Value MoveAxis(Value x, int from, int to);
Value Along(Value vector, int rank, int axis);                    /* a reshape to [1, ..., size, ..., 1] */
Value Slice(Value x, int axis, Dim start, Dim end, int64_t step); /* as NumPy */
Value Flip(Value x, int axis);
Value Concat(Values parts, int axis);
Value Pad(Value x, Value fill, Dims low, Dims high);
Value Gather(Value x, Value index, int axis);
Value GatherNd(Value x, Value index, int batch_dims);
Value ScatterNd(Value x, Value index, Value updates, const char *reduction);
Value MatMul(Value a, Value b);
Value NonZero(Value x);

#endif
