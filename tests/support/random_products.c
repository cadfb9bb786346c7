#include "support/random_products.h"

#include <math.h>

/* Gives the weights of a contraction. */
typedef Value (*WeightRule)(Maker *maker, Dims shape);

/* Any of the type's values. The shape is static. */
static Value random_levels(const Maker *maker, DType dtype, Dims shape)
{
    Tensor tensor;
    type_is_static(type_with(dtype, shape), &tensor);
    size_t size = dtype_bytes(dtype, tensor_count(&tensor));
    uint8_t *bytes = tensor.data = NEW_ARRAY(maker->arena, uint8_t, size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)below(maker, 256);
    if (dtype_is_packed(dtype) && tensor_count(&tensor) % 2)
        bytes[size - 1] &= 0x0F;
    return Constant(maker->graph, &tensor);
}

/* Numbers from `low` to `high`. The shape is static. */
static Value random_floats(const Maker *maker, DType dtype, Dims shape, double low, double high)
{
    Tensor tensor;
    type_is_static(type_with(dtype, shape), &tensor);
    tensor.data = NEW_ARRAY(maker->arena, float, tensor_count(&tensor) + 1);
    for (int64_t i = 0; i < tensor_count(&tensor); i++)
        scalar_store(dtype, tensor.data, i, (Scalar){.f = dice_between(maker->dice, low, high)});
    return Constant(maker->graph, &tensor);
}

/* (levels - zero) * scale. One axis may be split into blocks, and the scales differ along some of the axes.
 */
static Value dequantised_weights(const Maker *maker, Dims shape)
{
    static const DType dtypes[] = {I8, U8, I4, U4};
    DType dtype = dtypes[below(maker, COUNT(dtypes))];
    Dim blocked[MAX_RANK], varying[MAX_RANK], block = size(maker, 4 << below(maker, 4));
    int rank = 0, split = below(maker, shape.count);
    for (int i = 0; i < shape.count; i++) {
        bool has_blocks = i == split && dim_is(dim_mod(shape.items[i], block), 0);
        blocked[rank] = has_blocks ? dim_floordiv(shape.items[i], block) : shape.items[i];
        varying[rank] = below(maker, 2) || has_blocks ? blocked[rank] : size(maker, 1);
        rank++;
        if (has_blocks) {
            blocked[rank] = block;
            varying[rank++] = size(maker, 1);
        }
    }
    Value w = Reshape(Cast(random_levels(maker, dtype, shape), F32), (Dims){blocked, rank});
    if (below(maker, 2))
        w = Sub(w, Cast(random_levels(maker, dtype, (Dims){varying, rank}), F32));
    double step = 1.0 / (1 << dtype_bits(dtype));
    return Reshape(Mul(w, random_floats(maker, F32, (Dims){varying, rank}, step / 2, step)), shape);
}

static bool is_static(Dims shape)
{
    return type_is_static(type_with(F32, shape), &(Tensor){0});
}

/* f32, often widened from fewer bits. */
static Value float_weights(Maker *maker, Dims shape)
{
    int choice = is_static(shape) ? below(maker, 5) : 0;
    if (choice < 2)
        return random_operand(maker, shape);
    if (choice == 2)
        return Cast(random_floats(maker, below(maker, 2) ? F16 : BF16, shape, -1, 1), F32);
    return dequantised_weights(maker, shape);
}

/* 8 bits less a zero point, in `wide`. */
static Value centred_levels(const Maker *maker, Value levels, DType wide)
{
    Value y = Cast(levels, wide);
    return below(maker, 3) ? Sub(y, Cast(random_levels(maker, dtype_of(levels), NO_DIMS), wide)) : y;
}

static Value eight_bits(const Maker *maker, Value x)
{
    bool is_signed = below(maker, 2);
    return Cast(Round(Mul(is_signed ? x : Abs(x), Like(x, 64))), is_signed ? I8 : U8);
}

static Value integer_weights(Maker *maker, Dims shape)
{
    Value levels = is_static(shape) && below(maker, 4)
                       ? random_levels(maker, below(maker, 2) ? I8 : U8, shape)
                       : eight_bits(maker, random_input(maker, shape));
    return centred_levels(maker, levels, I32);
}

/* Now and then as a quantised model has them. */
static Value activations(const Maker *maker, Value x)
{
    if (!maker->exact || below(maker, 3))
        return x;
    return Mul(centred_levels(maker, eight_bits(maker, x), F32), Like(x, 0.01));
}

/* Half of the time, pads or crops an axis to a constant size, which constant weights need. */
static Value often_fixed(const Maker *maker, Value x, int axis)
{
    static const int sizes[] = {1, 3, 8, 16, 24, 32, 33, 64};
    if (below(maker, 2))
        return x;
    Dim low[MAX_RANK], high[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        low[i] = high[i] = size(maker, 0);
    high[axis] = dim_sub(size(maker, sizes[below(maker, COUNT(sizes))]), dim_of(x, axis));
    return Pad(x, Like(x, 0.5), (Dims){low, rank_of(x)}, (Dims){high, rank_of(x)});
}

static Value times_matrix(Maker *maker, Value x, WeightRule weights)
{
    Dim inner = dim_of(x, -1),
        outer = below(maker, 2) ? random_dim(maker) : size(maker, 1 + below(maker, 70));
    if (below(maker, 6) == 0)
        return MatMul(x, weights(maker, DIMS(inner)));
    if (below(maker, 3) == 0)
        return MatMul(x, Transpose(weights(maker, DIMS(outer, inner)), INTS(1, 0)));
    return MatMul(x, weights(maker, DIMS(inner, outer)));
}

static Value times_its_transpose(Value x)
{
    return MatMul(x, MoveAxis(Tanh(x), rank_of(x) - 1, rank_of(x) - 2));
}

Value move_matmul(Maker *maker, Value x)
{
    if (rank_of(x) == 0)
        return x;
    Value y =
        rank_of(x) > 1 && below(maker, 5) == 0
            ? times_its_transpose(x)
            : times_matrix(maker, activations(maker, often_fixed(maker, x, rank_of(x) - 1)), float_weights);
    maker->exact = false;
    return Mul(y, Like(x, 0.25));
}

/* A product, a formula over its rows and another product, which the planner chains. */
Value move_attention(Maker *maker, Value x)
{
    if (rank_of(x) < 2)
        return x;
    maker->exact = false;
    Value small = Tanh(x), scores = Tanh(times_its_transpose(small));
    if (!is_modest(maker, scores))
        return small;
    if (below(maker, 2)) {
        Value places = Iota(maker->graph, dim_of(scores, -1));
        scores = Where(LessEqual(places, InsertAxis(places, -1)), scores, Like(x, -INFINITY));
    }
    Ints last = INTS(rank_of(x) - 1);
    Value powers = Exp(Sub(scores, Reduce(PRIM_REDUCE_MAX, scores, last, true)));
    return MatMul(Div(powers, Sum(powers, last, true)), small);
}

/* On small whole numbers every sum is exact, so the engines must round a narrow float alike. */
Value move_half_precision(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    DType dtype = below(maker, 2) ? F16 : BF16;
    Value whole = Cast(Round(Minimum(Maximum(x, Like(x, -3)), Like(x, 3))), dtype);
    Value w = Cast(Round(random_operand(maker, DIMS(dim_of(x, -1), random_dim(maker)))), dtype);
    Value y = below(maker, 2) ? MatMul(whole, w) : Sub(whole, Sum(whole, INTS(rank_of(x) - 1), true));
    y = Add(Mul(y, Like(y, 0.03)), Like(y, 0.1));
    return Cast(below(maker, 2) ? Concat(VALUES(y, Flip(y, 0)), 0) : y, F32);
}

/* The attributes that a conv and a pooling share. The padding always leaves room for one window. */
typedef struct Window {
    int64_t sizes[MAX_RANK], strides[MAX_RANK], dilations[MAX_RANK];
    Dim pads[MAX_RANK];
    Attr attrs[6];
    int count, attr_count;
} Window;

static void choose_window(const Maker *maker, Value x, Window *window)
{
    int count = window->count = rank_of(x) - 2;
    bool is_usual = below(maker, 3) == 0; /* 3 by 3 with a stride of 1, which has kernels of its own */
    for (int i = 0; i < count; i++) {
        window->sizes[i] = is_usual ? 3 : 1 + below(maker, 3);
        window->strides[i] = is_usual ? 1 : 1 + below(maker, 2);
        window->dilations[i] = is_usual || below(maker, 5) ? 1 : 2;
        window->pads[i] =
            dim_add_int(random_size(maker, 0), (window->sizes[i] - 1) * window->dilations[i] / 2 + 1);
    }
    window->attr_count = 0;
    window->attrs[window->attr_count++] = (Attr)A_INTS("strides", ((Ints){window->strides, count}));
    window->attrs[window->attr_count++] = (Attr)A_INTS("dilations", ((Ints){window->dilations, count}));
    window->attrs[window->attr_count++] = (Attr)A_DIMS("low", ((Dims){window->pads, count}));
    window->attrs[window->attr_count++] = (Attr)A_DIMS("high", ((Dims){window->pads, count}));
}

static Value pooling(const Maker *maker, const char *op, Value x)
{
    Window window;
    choose_window(maker, x, &window);
    window.attrs[window.attr_count++] = (Attr)A_INTS("window", ((Ints){window.sizes, window.count}));
    return Op(op, VALUES(x), (Attrs){window.attrs, window.attr_count});
}

static Value convolution(Maker *maker, Value x, WeightRule weights)
{
    Window window;
    choose_window(maker, x, &window);
    int64_t groups = 1, channels = 0, spread[MAX_RANK];
    Dim *shape = copied_dims(maker, x);
    for (int i = 0; i < window.count; i++) {
        shape[2 + i] = size(maker, window.sizes[i]);
        spread[i] = 1 + below(maker, 2);
    }
    if (dim_as_int(shape[1], &channels) && channels > 0 && below(maker, 2))
        groups = channels % 2 == 0 && below(maker, 2) ? channels / (channels % 4 ? 2 : 4) : channels;
    window.attrs[window.attr_count++] = (Attr)A_INT("groups", groups);
    if (below(maker, 5) == 0)
        window.attrs[window.attr_count++] = (Attr)A_INTS("input_dilations", ((Ints){spread, window.count}));
    shape[0] = size(maker, groups == 1 ? 1 + below(maker, 20) : below(maker, 4) ? channels : 3 * groups);
    shape[1] = dim_floordiv_int(shape[1], groups);
    return Op("conv", VALUES(x, weights(maker, (Dims){shape, rank_of(x)})),
              (Attrs){window.attrs, window.attr_count});
}

Value move_spatial(Maker *maker, Value x)
{
    if (rank_of(x) < 3)
        return move_matmul(maker, x);
    if (below(maker, 4) == 0)
        return Maximum(pooling(maker, "window_max", x), Like(x, -9));
    Value y = below(maker, 4)
                  ? convolution(maker, activations(maker, often_fixed(maker, x, 1)), float_weights)
                  : pooling(maker, "window_sum", x);
    maker->exact = false;
    Value bias = Along(random_operand(maker, DIMS(dim_of(y, 1))), rank_of(x), 1);
    return Mul(Sub(y, bias), Mul(bias, Like(x, 0.25)));
}

Value move_integer_product(Maker *maker, Value x)
{
    if (rank_of(x) == 0 || !maker->exact)
        return x;
    bool is_conv = rank_of(x) >= 3 && below(maker, 2);
    x = centred_levels(maker, eight_bits(maker, often_fixed(maker, x, is_conv ? 1 : rank_of(x) - 1)), I32);
    return small_floats((is_conv ? convolution : times_matrix)(maker, x, integer_weights));
}
