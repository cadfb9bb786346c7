/* Paddle's ops that make and rearrange tensors. */
#include "frontend/paddle/mapping.h"

static Value combine(PaddleOp *op)
{
    Value *items = NEW_ARRAY(op->arena, Value, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        items[i] = paddle_tensor(op, i);
    return paddle_set_list(op, (Values){items, op->operand_count});
}

static Value set_all_results(PaddleOp *op, Values parts)
{
    if (parts.count != op->result_count)
        fail(op->graph->env, "a list of %d tensors cannot give %d results", parts.count, op->result_count);
    return paddle_set_results(op, parts);
}

static Value split_list(PaddleOp *op)
{
    return set_all_results(op, paddle_list(op, 0));
}

static Value pick_from_list(PaddleOp *op)
{
    Values list = paddle_list(op, 0);
    int64_t index = paddle_int(op, "index", 0);
    if (index < 0 || index >= list.count)
        fail(op->graph->env, "a list of %d tensors has no item %lld", list.count, (long long)index);
    return list.items[index];
}

/* Every result is cast to its stored element type afterwards, so this also serves for `cast`. */
static Value same(PaddleOp *op)
{
    return paddle_tensor(op, 0);
}

static Value full(PaddleOp *op)
{
    Type type = type_with(paddle_result_dtype(op), dims_from_ints(op->graph, paddle_ints(op, "shape")));
    return ConstantFilled(op->graph, type, paddle_scalar(op, "value", type.dtype));
}

static Value full_int_array(PaddleOp *op)
{
    return paddle_constant(op, "value", I64, INTS(paddle_ints(op, "value").count));
}

static Value full_like(PaddleOp *op)
{
    return Expand(paddle_number(op, 1, "value", paddle_result_dtype(op)), shape_of(paddle_tensor(op, 0)));
}

static Value full_with_tensor(PaddleOp *op)
{
    return Expand(paddle_number(op, 0, "value", paddle_result_dtype(op)), paddle_sizes(op, 1, "shape"));
}

/* Paddle leaves the elements open. */
static Value empty(PaddleOp *op)
{
    return Full(op->graph, paddle_result_dtype(op), paddle_sizes(op, 0, "shape"), 0);
}

static Value assign_value(PaddleOp *op)
{
    return paddle_constant(op, "values", paddle_result_dtype(op), paddle_ints(op, "shape"));
}

static Value eye(PaddleOp *op)
{
    Value rows = Iota(op->graph, SizeFrom(paddle_number(op, 0, "num_rows", I64)));
    Value columns = Iota(op->graph, SizeFrom(paddle_number(op, 1, "num_columns", I64)));
    return Equal(InsertAxis(rows, 1), columns);
}

static Value progression(Value start, Value step, Dim count)
{
    return Add(start, Mul(Cast(Iota(start->graph, count), dtype_of(start)), step));
}

/* It has max(ceil((end - start) / step), 0) elements. */
static Value arange(PaddleOp *op)
{
    DType dtype = dtype_is_float(paddle_result_dtype(op)) ? F64 : I64;
    Value start = paddle_number(op, 0, "start", dtype), step = paddle_number(op, 2, "step", dtype);
    Value back = Sub(start, paddle_number(op, 1, "end", dtype));
    Value count = Cast(Neg(Op("floor_div", VALUES(back, step), NO_ATTRS)), I64);
    return progression(start, step, SizeFrom(Maximum(count, Like(count, 0))));
}

static Value linspace(PaddleOp *op)
{
    Value start = paddle_number(op, 0, "start", F64), span = Sub(paddle_number(op, 1, "stop", F64), start);
    Dim count = SizeFrom(paddle_number(op, 2, "number", I64));
    Dim gaps = dim_max(dim_add_int(count, -1), dim_like(count, 1));
    return progression(start, Div(span, DimLike(span, gaps)), count);
}

static Value shape(PaddleOp *op)
{
    return Op("shape", VALUES(paddle_tensor(op, 0)), NO_ATTRS);
}

static Value numel(PaddleOp *op)
{
    return DimScalar(op->graph, element_count(paddle_tensor(op, 0)));
}

/* A 0 copies the size at that position. */
static Value reshape(PaddleOp *op)
{
    Graph *graph = op->graph;
    Value x = paddle_tensor(op, 0);
    Dims target = paddle_sizes(op, 1, "shape");
    for (int i = 0; i < MIN(target.count, rank_of(x)); i++) {
        Dim size = target.items[i], copied = dim_of(x, i);
        if (dim_is(size, 0))
            target = dims_replace(graph, target, i, copied);
        else if (!dim_is_constant(size) && size != copied)
            assume(graph, pred_or(pred_not(pred_is(size, 0)), pred_is(copied, 0)),
                   "a computed size of 0 would copy the operand's size instead");
    }
    return Reshape(x, target);
}

static Value with_axes(PaddleOp *op)
{
    return Op(op->mapping->core, VALUES(paddle_tensor(op, 0)),
              ATTRS(A_INTS("axes", paddle_constants(op, 1, "axis"))));
}

static Value flatten(PaddleOp *op)
{
    return Op("flatten", VALUES(paddle_tensor(op, 0)),
              ATTRS(A_INT("start_axis", paddle_int(op, "start_axis", 1)),
                    A_INT("stop_axis", paddle_int(op, "stop_axis", 1))));
}

static Value transpose(PaddleOp *op)
{
    return Transpose(paddle_tensor(op, 0), paddle_ints(op, "perm"));
}

static Value concat(PaddleOp *op)
{
    return Op("concat", paddle_list(op, 0), ATTRS(A_INT("axis", paddle_one_constant(op, 1, "axis"))));
}

static Value stack(PaddleOp *op)
{
    Values parts = paddle_list(op, 0);
    int axis = normal_axis(op->graph, paddle_int(op, "axis", 0), rank_of(parts.items[0]) + 1);
    Value *raised = NEW_ARRAY(op->arena, Value, parts.count);
    for (int i = 0; i < parts.count; i++) {
        /* Lists of sizes mix scalars with tensors of one element. */
        bool size_like = rank_of(parts.items[0]) == 0 && rank_of(parts.items[i]) == 1;
        raised[i] = size_like ? parts.items[i] : InsertAxis(parts.items[i], axis);
    }
    return Concat((Values){raised, parts.count}, axis);
}

static Value *pieces_of(const PaddleOp *op, Value x, int axis, Dims sizes)
{
    Value *pieces = NEW_ARRAY(op->arena, Value, sizes.count);
    Dim total = dim_const(op->graph, 0), start = total;
    for (int i = 0; i < sizes.count; i++) {
        require(op->graph, pred_at_least(sizes.items[i], 0), "a section cannot be negative");
        total = dim_add(total, sizes.items[i]);
    }
    require_equal(op->graph, dim_of(x, axis), total, "the sections must add up to the axis");
    for (int i = 0; i < sizes.count; i++) {
        pieces[i] = Slice(x, axis, start, dim_add(start, sizes.items[i]), 1);
        start = dim_add(start, sizes.items[i]);
    }
    return pieces;
}

static Dims repeated(const PaddleOp *op, Dim size, int64_t count)
{
    if (count < 1 || count > MAX_UNROLLED_STEPS)
        fail(op->graph->env, "the number of parts must be from 1 up to the limit of %d, not %lld",
             MAX_UNROLLED_STEPS, (long long)count);
    Dim *sizes = NEW_ARRAY(op->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = size;
    return (Dims){sizes, (int)count};
}

/* One section may be -1, for the rest. */
static Value split(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    int axis = normal_axis(op->graph, paddle_one_constant(op, 2, "axis"), rank_of(x)), open = -1;
    Dims sizes = paddle_sizes(op, 1, "sections");
    Dim rest = dim_of(x, axis);
    for (int i = 0; i < sizes.count; i++)
        if (open < 0 && dim_is(sizes.items[i], -1))
            open = i;
        else
            rest = dim_sub(rest, sizes.items[i]);
    sizes = open < 0 ? sizes : dims_replace(op->graph, sizes, open, rest);
    return paddle_set_list(op, (Values){pieces_of(op, x, axis, sizes), sizes.count});
}

static Value split_with_num(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    int axis = normal_axis(op->graph, paddle_one_constant(op, 1, "axis"), rank_of(x));
    int64_t count = paddle_int(op, "num", 0);
    Dims sizes = repeated(op, dim_floordiv_int(dim_of(x, axis), count), count);
    return paddle_set_list(op, (Values){pieces_of(op, x, axis, sizes), sizes.count});
}

static Value slices_without_axis(PaddleOp *op, int64_t count)
{
    Value x = paddle_tensor(op, 0);
    int axis = normal_axis(op->graph, paddle_int(op, "axis", 0), rank_of(x));
    Value *pieces = pieces_of(op, x, axis, repeated(op, dim_const(op->graph, 1), count));
    for (int i = 0; i < count; i++)
        pieces[i] = RemoveAxis(pieces[i], axis);
    return paddle_set_list(op, (Values){pieces, (int)count});
}

static Value unbind(PaddleOp *op)
{
    int64_t count;
    if (!dim_as_int(dim_of(paddle_tensor(op, 0), paddle_int(op, "axis", 0)), &count))
        paddle_unsupported(op, "an axis of dynamic size");
    return slices_without_axis(op, count);
}

static Value unstack(PaddleOp *op)
{
    int64_t count = paddle_int(op, "num", 0);
    return count > 0 ? slices_without_axis(op, count) : unbind(op);
}

/* [size] becomes [times, size] or [size, times], which is then merged. */
static Value repeat_axis(Value x, int axis, Dim times, bool interleaved)
{
    Dims merged = dims_replace(x->graph, shape_of(x), axis, dim_mul(times, dim_of(x, axis)));
    int copies = axis + interleaved;
    x = InsertAxis(x, copies);
    return Reshape(Expand(x, dims_replace(x->graph, shape_of(x), copies, times)), merged);
}

static Value repeat_interleave(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    int axis = normal_axis(op->graph, paddle_int(op, "axis", 0), rank_of(x));
    return repeat_axis(x, axis, dim_const(op->graph, paddle_int(op, "repeats", 1)), true);
}

static Value tile(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    Dims times = paddle_sizes(op, 1, "repeat_times");
    while (rank_of(x) < times.count)
        x = InsertAxis(x, 0);
    for (int i = 0, axis = rank_of(x) - times.count; i < times.count; i++, axis++)
        if (!dim_is(times.items[i], 1))
            x = repeat_axis(x, axis, times.items[i], false);
    return x;
}

/* A -1 keeps the size, which is 1 on a new axis. */
static Value expand(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    Dims target = paddle_sizes(op, 1, paddle_has_attr(op, "target_shape") ? "target_shape" : "shape");
    for (int i = 0; i < target.count; i++)
        if (dim_is(target.items[i], -1))
            target = dims_replace(op->graph, target, i,
                                  target.count - i > rank_of(x) ? dim_const(op->graph, 1)
                                                                : dim_of(x, i - target.count));
    return Expand(x, target);
}

static Value expand_as(PaddleOp *op)
{
    return paddle_has_operand(op, 1) ? Expand(paddle_tensor(op, 0), shape_of(paddle_tensor(op, 1)))
                                     : expand(op);
}

static Value meshgrid(PaddleOp *op)
{
    Values axes = paddle_list(op, 0);
    Dim *sizes = NEW_ARRAY(op->arena, Dim, axes.count);
    Value *grids = NEW_ARRAY(op->arena, Value, axes.count);
    for (int i = 0; i < axes.count; i++)
        sizes[i] = element_count(axes.items[i]);
    for (int i = 0; i < axes.count; i++)
        grids[i] = Expand(Along(axes.items[i], axes.count, i), (Dims){sizes, axes.count});
    return paddle_set_list(op, (Values){grids, axes.count});
}

static Value flip(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    Ints axes = paddle_ints(op, "axis");
    for (int i = 0; i < axes.count; i++)
        x = Flip(x, normal_axis(op->graph, axes.items[i], rank_of(x)));
    return x;
}

/* Element i comes from (i - shift) mod size. */
static Value rolled(Value x, int axis, Dim shift)
{
    Dim size = dim_of(x, axis), one = dim_like(size, 1);
    Value from = Sub(Iota(x->graph, size), DimScalar(x->graph, shift));
    return Gather(x, Op("mod", VALUES(from, DimScalar(x->graph, dim_max(size, one))), NO_ATTRS), axis);
}

static Value roll(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    Ints axes = paddle_ints(op, "axis");
    Dims shifts = paddle_sizes(op, 1, "shifts");
    if (shifts.count != MAX(axes.count, 1))
        fail(op->graph->env, "roll needs one shift for each axis");
    if (axes.count == 0)
        return Reshape(rolled(Reshape(x, DIMS(element_count(x))), 0, shifts.items[0]), shape_of(x));
    for (int i = 0; i < axes.count; i++)
        x = rolled(x, normal_axis(op->graph, axes.items[i], rank_of(x)), shifts.items[i]);
    return x;
}

static Value triangle(const PaddleOp *op, bool upper)
{
    return Op("triangle", VALUES(paddle_tensor(op, 0), paddle_number(op, 1, "diagonal", I64)),
              ATTRS(A_BOOL("upper", upper)));
}

static Value lower_triangle(PaddleOp *op)
{
    return triangle(op, false);
}

static Value upper_triangle(PaddleOp *op)
{
    return triangle(op, true);
}

static Value pad(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    Dims pairs = dims_from_ints(op->graph, paddle_ints(op, "paddings"));
    if (pairs.count != 2 * rank_of(x))
        fail(op->graph->env, "pad needs two amounts for each axis");
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++) {
        low[i] = pairs.items[2 * i];
        high[i] = pairs.items[2 * i + 1];
    }
    return Pad(x, paddle_number(op, 1, "pad_value", dtype_of(x)), (Dims){low, rank_of(x)},
               (Dims){high, rank_of(x)});
}

static Value one_hot(PaddleOp *op)
{
    return Op("one_hot", VALUES(paddle_tensor(op, 0)),
              ATTRS(A_DIM("depth", SizeFrom(paddle_number(op, 1, "num_classes", I64)))));
}

const PaddleMapping PADDLE_TENSOR_OPS[] = {
    {"arange", arange, NULL},
    {"assign", same, NULL},
    {"assign_value", assign_value, NULL},
    {"builtin.combine", combine, NULL},
    {"builtin.slice", pick_from_list, NULL},
    {"builtin.split", split_list, NULL},
    {"cast", same, NULL},
    {"concat", concat, NULL},
    {"empty", empty, NULL},
    {"expand", expand, NULL},
    {"expand_as", expand_as, NULL},
    {"eye", eye, NULL},
    {"flatten", flatten, NULL},
    {"flip", flip, NULL},
    {"full", full, NULL},
    {"full_int_array", full_int_array, NULL},
    {"full_like", full_like, NULL},
    {"full_with_tensor", full_with_tensor, NULL},
    {"linspace", linspace, NULL},
    {"memcpy", same, NULL},
    {"memcpy_d2h", same, NULL},
    {"memcpy_h2d", same, NULL},
    {"meshgrid", meshgrid, NULL},
    {"numel", numel, NULL},
    {"one_hot", one_hot, NULL},
    {"pad", pad, NULL},
    {"repeat_interleave", repeat_interleave, NULL},
    {"reshape", reshape, NULL},
    {"roll", roll, NULL},
    {"shape", shape, NULL},
    {"shape64", shape, NULL},
    {"share_data_", same, NULL},
    {"split", split, NULL},
    {"split_with_num", split_with_num, NULL},
    {"squeeze", with_axes, "squeeze"},
    {"stack", stack, NULL},
    {"tile", tile, NULL},
    {"transpose", transpose, NULL},
    {"tril", lower_triangle, NULL},
    {"triu", upper_triangle, NULL},
    {"unbind", unbind, NULL},
    {"unsqueeze", with_axes, "unsqueeze"},
    {"unstack", unstack, NULL},
    {NULL, NULL, NULL},
};
