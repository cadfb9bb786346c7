#include "runtime/plan/location.h"

#include "runtime/plan/reload.h"

Order order_of(const Planner *planner, Value x)
{
    const Location *location = location_of(planner, x);
    return location->layout  ? location->layout->order
           : location->fused ? fused_order(location->fused, rank_of(x))
                             : row_major();
}

Order result_order(const Planner *planner, Value y, Value x)
{
    return location_of(planner, y)->returned ? row_major() : order_of(planner, x);
}

/* A value that is only a load, or a contraction's result, needs no store. Its group is closed all the same,
 * so that the contraction runs before the reader. */
static bool view_in_group(Planner *planner, Value value, Layout *view)
{
    const FusedValue *fused = location_of(planner, value)->fused;
    if (!fused_as_view(planner, fused, value->type, view))
        return false;
    group_close(planner, group_of(fused));
    return true;
}

Layout layout_of(Planner *planner, Value value)
{
    const Location *location = location_of(planner, value);
    if (location->missing)
        fail(planner->env, "%s", location->missing);
    if (location->layout)
        return *location->layout;
    Layout layout;
    if (!view_in_group(planner, value, &layout))
        layout =
            fused_store(planner, location->fused, value->type, fused_order(location->fused, rank_of(value)));
    set_layout(planner, value, layout);
    return layout;
}

void copy_into(Planner *planner, Value value, const Layout *to)
{
    fused_store_into(planner, in_open_group(planner, value), to);
}

static Layout copy_of(Planner *planner, Value value, DType dtype, Order order)
{
    Layout copy = layout_new(planner, dtype, shape_of(value), order);
    copy_into(planner, value, &copy);
    return copy;
}

Layout packed_layout_of(Planner *planner, Value value, DType dtype, Order order)
{
    const Location *location = location_of(planner, value);
    bool same_type = dtype == dtype_of(value);
    Layout layout;
    if (location->fused && !location->layout) {
        if (!same_type || !view_in_group(planner, value, &layout) ||
            !layout_is_packed(planner, &layout, order))
            layout = fused_store(planner, location->fused, type_with(dtype, shape_of(value)), order);
    } else {
        layout = layout_of(planner, value);
        if (!same_type || !layout_is_packed(planner, &layout, order))
            return copy_of(planner, value, dtype, order);
    }
    if (same_type)
        set_layout(planner, value, layout);
    return layout;
}

Layout dense_layout_of(Planner *planner, Value value)
{
    Layout layout = packed_layout_of(planner, value, dtype_of(value), row_major());
    layout.strides = NULL;
    return layout;
}

PendingKernel *add_simple_kernel(Planner *planner, KernelKind kind, Value y, Order order, const Layout *a,
                                 const Layout *b, Dims parameters)
{
    Layout result = layout_new(planner, dtype_of(y), shape_of(y), order);
    result.buffer->raw_bools = a->buffer->dtype == BOOL;
    PendingKernel *kernel = add_kernel(planner, kind, y->node->op->name);
    add_access(planner, kernel, &result, true);
    add_access(planner, kernel, a, false);
    if (b)
        add_access(planner, kernel, b, false);
    kernel->parameters =
        (Dims){COPY_ARRAY(planner->arena, Dim, parameters.items, parameters.count), parameters.count};
    set_layout(planner, y, result);
    return kernel;
}
