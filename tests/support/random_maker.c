#include "support/random_maker.h"

enum { MOST_ELEMENTS = 200000, LARGE_SYMBOL = 20 };

DType random_dtype(const Maker *maker, DType end)
{
    return (DType)below(maker, (int)end);
}

/* A body has no inputs, and an input's size cannot depend on data. There a pattern fills the shape instead.
 */
Value random_input(const Maker *maker, Dims shape)
{
    bool is_pattern = maker->depth > 0;
    for (int i = 0; i < shape.count; i++)
        is_pattern |= graph_depends_on_data(maker->graph, shape.items[i]);
    if (is_pattern) {
        Value count = Iota(maker->graph, dim_product(maker->graph->pool, shape));
        Value pattern = Cast(Rem(count, Like(count, 7)), F32);
        return Reshape(Sub(Mul(pattern, Like(pattern, 0.25)), Like(pattern, 0.75)), shape);
    }
    const char *name = arena_format(maker->arena, "x%d", maker->graph->inputs.count);
    DType dtype = below(maker, 4) ? F32 : random_dtype(maker, DTYPE_COUNT);
    return Cast(graph_add_input(maker->graph, name, type_with(dtype, shape)), F32);
}

/* From 0 to 4: the number of negative elements of an earlier value or of a new input, modulo 5. */
static Dim size_from_data(const Maker *maker)
{
    Item item = maker->items.items[below(maker, maker->items.count)];
    Value x = item.exact && below(maker, 2) ? item.value : random_input(maker, DIMS(size(maker, 6)));
    Value count = Sum(Cast(Less(x, Like(x, 0)), I64), ints_range(maker->graph, 0, rank_of(x)), false);
    return SizeFrom(Rem(count, Like(count, 5)));
}

Dim random_size(const Maker *maker, int64_t value)
{
    return maker->items.count && below(maker, 5) == 0 ? size_from_data(maker) : size(maker, value);
}

Dim random_dim(const Maker *maker)
{
    static const int sizes[] = {1, 1, 2, 3, 4, 6, 8, 12, 17, 32, 70};
    static const char *const symbols[] = {"A", "B", "C"};
    if (below(maker, 2))
        return random_size(maker, sizes[below(maker, COUNT(sizes))]);
    Dim symbol = dim_symbol(maker->graph->pool, symbols[below(maker, 3)]);
    return below(maker, 4) ? symbol : dim_mul_int(symbol, 2);
}

Value random_operand(const Maker *maker, Dims shape)
{
    Tensor tensor;
    if (below(maker, 3) == 0 || !type_is_static(type_with(F32, shape), &tensor))
        return random_input(maker, shape);
    float *data = tensor.data = NEW_ARRAY(maker->arena, float, tensor_count(&tensor) + 1);
    for (int64_t i = 0; i < tensor_count(&tensor); i++)
        data[i] = (float)dice_between(maker->dice, -1, 1);
    return Constant(maker->graph, &tensor);
}

Dim *copied_dims(const Maker *maker, Value x)
{
    Dim *dims = NEW_ARRAY(maker->arena, Dim, MAX_RANK);
    for (int i = 0; i < rank_of(x); i++)
        dims[i] = x->type.dims[i];
    return dims;
}

static bool broadcasts_to(Value small, Value large)
{
    int lead = rank_of(large) - rank_of(small);
    for (int i = 0; lead >= 0 && i < rank_of(small); i++)
        if (!dim_is(small->type.dims[i], 1) && small->type.dims[i] != large->type.dims[lead + i])
            return false;
    return lead >= 0;
}

Value random_partner(Maker *maker, Value x, bool must_be_exact)
{
    for (int tries = below(maker, 3) ? 8 : 0; tries > 0; tries--) {
        Item item = maker->items.items[below(maker, maker->items.count)];
        if ((item.exact || !must_be_exact) &&
            (broadcasts_to(item.value, x) || broadcasts_to(x, item.value))) {
            maker->exact &= item.exact;
            return item.value;
        }
    }
    Dim *dims = copied_dims(maker, x);
    int odds = below(maker, 4), kept = below(maker, MOST_AXES);
    for (int i = 0; i < rank_of(x); i++) {
        if (odds == 3 ? i != kept : odds && below(maker, 2))
            dims[i] = size(maker, 1);
        else if (below(maker, 12) == 0) /* undecided: 1 for an odd size, and else the size */
            dims[i] = dim_max(dim_mul(dims[i], dim_mod(dim_add_int(dims[i], 1), size(maker, 2))),
                              dim_min(dims[i], size(maker, 1)));
    }
    return random_operand(maker, (Dims){dims, rank_of(x)});
}

Ints random_axes(const Maker *maker, Value x)
{
    int64_t *axes = NEW_ARRAY(maker->arena, int64_t, MAX_RANK);
    int count = 0;
    for (int i = 0; i < rank_of(x); i++)
        if (below(maker, 2))
            axes[count++] = i;
    return (Ints){axes, count};
}

Value small_floats(Value y)
{
    y = Cast(y, I64);
    y = Cast(Rem(y, Like(y, 17)), F32);
    return Mul(y, Like(y, 0.125));
}

static Dim large_size(void *maker, Dim symbol)
{
    (void)symbol;
    return size(maker, LARGE_SYMBOL);
}

bool is_modest(Maker *maker, Value x)
{
    double elements = 1;
    for (int i = 0; i < rank_of(x); i++) {
        int64_t length = 0;
        dim_as_int(dim_substitute(x->type.dims[i], large_size, maker), &length);
        elements *= (double)MAX(length, 1);
    }
    return rank_of(x) <= MOST_AXES && elements <= MOST_ELEMENTS;
}

void keep_item(Maker *maker, Item item)
{
    if (is_modest(maker, item.value))
        PUSH(maker->arena, &maker->items, item);
}

void make_move(Maker *maker)
{
    int count = maker->items.count;
    Item x = maker->items.items[below(maker, 4) ? count - 1 : below(maker, count)];
    maker->exact = x.exact;
    Value y = maker->moves[below(maker, maker->move_count)](maker, x.value);
    keep_item(maker, (Item){y, maker->exact});
}
