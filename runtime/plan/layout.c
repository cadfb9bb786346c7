#include "runtime/plan/layout.h"

#include "symshape/expr/unwieldy.h"

Order row_major(void)
{
    Order order;
    for (int i = 0; i < MAX_RANK; i++)
        order.axes[i] = (uint8_t)i;
    return order;
}

Order channels_last(int rank)
{
    Order order = row_major();
    for (int i = 1; i < rank; i++)
        order.axes[i] = (uint8_t)(i + 1 < rank ? i + 1 : 1);
    return order;
}

Order order_by(const int *depths, int rank)
{
    Order order = row_major();
    for (int i = 1; i < rank; i++) {
        int at = i;
        for (; at > 0 && depths[order.axes[at - 1]] > depths[i]; at--)
            order.axes[at] = order.axes[at - 1];
        order.axes[at] = (uint8_t)i;
    }
    return order;
}

void order_depths(Order order, int rank, int *depths)
{
    for (int i = 0; i < rank; i++)
        depths[order.axes[i]] = i;
}

/* Axes of size 1 may stand anywhere. */
static bool is_row_major(Dims shape, Order order)
{
    int last = -1;
    for (int i = 0; i < shape.count; i++) {
        if (dim_is(shape.items[order.axes[i]], 1))
            continue;
        if (order.axes[i] < last)
            return false;
        last = order.axes[i];
    }
    return true;
}

static const Dim *packed_strides(Planner *planner, Dims shape, Order order)
{
    Dim *strides = NEW_ARRAY(planner->arena, Dim, shape.count);
    for (int i = shape.count - 1; i >= 0; i--) {
        int inner = i + 1 < shape.count ? order.axes[i + 1] : -1;
        strides[order.axes[i]] = inner < 0 ? planner->one : dim_mul(strides[inner], shape.items[inner]);
    }
    return strides;
}

static bool is_identity(Order order, int rank)
{
    for (int i = 0; i < rank; i++)
        if (order.axes[i] != i)
            return false;
    return true;
}

Layout layout_new(Planner *planner, DType dtype, Dims shape, Order order)
{
    PendingBuffer *buffer = NEW(planner->arena, PendingBuffer);
    *buffer = (PendingBuffer){.kind = BUFFER_TEMPORARY, .dtype = dtype, .shape = shape};
    const Dim *strides = is_identity(order, shape.count) ? NULL : packed_strides(planner, shape, order);
    return (Layout){buffer, shape, strides, planner->zero, order};
}

const Dim *layout_strides(Planner *planner, const Layout *layout)
{
    return layout->strides ? layout->strides : packed_strides(planner, layout->shape, row_major());
}

bool layout_is_packed(Planner *planner, const Layout *layout, Order order)
{
    if (!layout->strides)
        return is_row_major(layout->shape, order);
    const Dim *packed = packed_strides(planner, layout->shape, order);
    for (int i = 0; i < layout->shape.count; i++)
        if (layout->strides[i] != packed[i] && layout->shape.items[i] != planner->one)
            return false;
    return true;
}

bool layout_is_whole(const Layout *layout, Dims shape)
{
    if (layout->shape.count != shape.count)
        return false;
    for (int i = 0; i < shape.count; i++) {
        bool repeats =
            dim_is(layout->shape.items[i], 1) || (layout->strides && dim_is(layout->strides[i], 0));
        if (repeats && !dim_is(shape.items[i], 1))
            return false;
    }
    return true;
}

Dim advanced_offset(Planner *planner, Dim offset, Dim stride, Dim count)
{
    if (dim_is_long_sum(offset)) {
        const char *name = arena_format(planner->arena, "offset.%zu", planner->named_offsets.count);
        Dim symbol = dim_symbol(planner->graph->pool, name);
        map_put(planner->arena, &planner->named_offsets, symbol, offset);
        offset = symbol;
    }
    return dim_add(offset, dim_mul(stride, count));
}

static void multiply_in_place(void *factors)
{
    Dim *dims = factors;
    dims[0] = dim_mul(dims[0], dims[1]);
}

Dim try_product(const Planner *planner, Dim a, Dim b)
{
    Dim factors[] = {a, b};
    if (protect(planner->env, multiply_in_place, (void *)factors))
        return factors[0];
    if (planner->env->error.status != STATUS_INVALID)
        fail_raise(planner->env);
    return NULL;
}

bool same_size(const Planner *planner, Dim a, Dim b)
{
    return a == b ||
           (!(dim_is_constant(a) && dim_is_constant(b)) && facts_equal(planner->graph->facts, a, b));
}

Layout layout_broadcast(Planner *planner, const Layout *layout, Dims shape)
{
    const Dim *old = layout_strides(planner, layout);
    Dim *strides = NEW_ARRAY(planner->arena, Dim, shape.count);
    int added = shape.count - layout->shape.count, depths[MAX_RANK] = {0};
    order_depths(layout->order, layout->shape.count, depths + added);
    for (int i = 0; i < shape.count; i++) {
        Dim size = i < added ? planner->one : layout->shape.items[i - added];
        if (i < added)
            depths[i] = -1;
        if (size == planner->one)
            strides[i] = planner->zero;
        else if (dim_is_constant(size) || same_size(planner, size, shape.items[i]))
            strides[i] = old[i - added];
        else /* undecided: the stride is 0 where the size turns out to be 1 */
            strides[i] = dim_mul(old[i - added], dim_min(dim_add_int(size, -1), planner->one));
    }
    return (Layout){layout->buffer, shape, strides, layout->offset, order_by(depths, shape.count)};
}
