/* A view (a reshape, transpose, expand or slice) only changes a layout, or the axes of a value in a group,
 * and so needs no kernel. A concat becomes stores. The other ops have a kind of kernel each. */
#include "runtime/plan/movement.h"

#include "ir/slice.h"
#include "runtime/plan/location.h"
#include "runtime/plan/reload.h"

enum { MAX_VIEW_STEP = 1 << 20 }; /* a larger step of a slice could overflow a stride */

static bool is_only_in_group(const Planner *planner, Value x)
{
    return !location_of(planner, x)->layout && location_of(planner, x)->fused;
}

/* Makes y the same operation as `from`, seen through other axes. A view of a load becomes a plain layout, but
 * in an epilogue it stays in its group, so that later ops can join. */
static void set_view(Planner *planner, Value y, const FusedValue *from, Axis **axes)
{
    FusedValue fused = {from->group, from->operation, axes};
    Layout view;
    FusionGroup *group = group_of(from);
    if (!group->contraction && fused_as_view(planner, &fused, y->type, &view)) {
        set_layout(planner, y, view);
        return;
    }
    set_fused(planner, y, fused);
    if (++group->views > planner->target->most_operations)
        group_close(planner, group);
}

static void plan_reshape(Planner *planner, Value x, Value y)
{
    const Layout *own = location_of(planner, x)->layout;
    if (!own || !layout_is_packed(planner, own, row_major())) {
        const FusedValue *fused =
            is_only_in_group(planner, x) ? in_open_group(planner, x) : reload(planner, x);
        Axis **axes = NEW_ARRAY(planner->arena, Axis *, rank_of(y));
        Leaves run = leaves_in_order(fused->axes, rank_of(x), row_major());
        if (space_split(planner, group_of(fused)->space, run, shape_of(y), axes)) {
            set_view(planner, y, fused, axes);
            return;
        }
    }
    Layout dense = dense_layout_of(planner, x);
    set_layout(planner, y, (Layout){dense.buffer, shape_of(y), NULL, dense.offset, row_major()});
}

static void plan_transpose(Planner *planner, Value x, Value y, Ints perm)
{
    if (is_only_in_group(planner, x)) {
        const FusedValue *fused = in_open_group(planner, x);
        Axis **axes = NEW_ARRAY(planner->arena, Axis *, perm.count);
        for (int i = 0; i < perm.count; i++)
            axes[i] = fused->axes[perm.items[i]];
        set_view(planner, y, fused, axes);
        return;
    }
    Layout layout = layout_of(planner, x);
    const Dim *old = layout_strides(planner, &layout);
    Dim *strides = NEW_ARRAY(planner->arena, Dim, perm.count);
    int old_depths[MAX_RANK], depths[MAX_RANK];
    order_depths(layout.order, perm.count, old_depths);
    for (int i = 0; i < perm.count; i++) {
        strides[i] = old[perm.items[i]];
        depths[i] = old_depths[perm.items[i]];
    }
    set_layout(planner, y,
               (Layout){layout.buffer, shape_of(y), strides, layout.offset, order_by(depths, perm.count)});
}

static void plan_expand(Planner *planner, Value x, Value y)
{
    Layout layout = layout_of(planner, x);
    set_layout(planner, y, layout_broadcast(planner, &layout, shape_of(y)));
}

/* A sort that is read only for its first places need not find the others. A count that depends on data may
 * not be known yet when the sort runs. */
static void shorten_sort(const Planner *planner, Value x, Value y, const SliceWindow *windows)
{
    const Location *location = location_of(planner, x);
    if (!location->sort || location->readers > 1 || location->returned)
        return;
    int64_t axis = attr_int(x->node, "axis");
    if (windows[axis].start != planner->zero || windows[axis].step != 1 ||
        graph_depends_on_data(y->graph, y->type.dims[axis]))
        return;
    Dims old = location->sort->parameters;
    Dim *parameters = COPY_ARRAY(planner->arena, Dim, old.items, old.count);
    parameters[SORT_WANTED] = y->type.dims[axis];
    location->sort->parameters.items = parameters;
}

static bool plan_slice(Planner *planner, const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    SliceWindow windows[MAX_RANK];
    slice_windows(node, windows);
    for (int i = 0; i < rank_of(x); i++)
        if (windows[i].step > MAX_VIEW_STEP || windows[i].step < -MAX_VIEW_STEP)
            return false;
    shorten_sort(planner, x, y, windows);
    Layout layout = layout_of(planner, x);
    Dim *strides = COPY_ARRAY(planner->arena, Dim, layout_strides(planner, &layout), rank_of(x));
    for (int i = 0; i < rank_of(x); i++) {
        layout.offset = advanced_offset(planner, layout.offset, strides[i], windows[i].start);
        strides[i] = dim_mul_int(strides[i], windows[i].step);
    }
    set_layout(planner, y, (Layout){layout.buffer, shape_of(y), strides, layout.offset, layout.order});
    return true;
}

/* Each part is written straight to its place, by its own group if that is still open. */
static void plan_concat(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    Order order = result_order(planner, y, node->operands[0]);
    Layout whole = layout_new(planner, dtype_of(y), shape_of(y), order), part = whole;
    int64_t axis = attr_int(node, "axis");
    part.strides = layout_strides(planner, &whole);
    for (int i = 0; i < node->operand_count; i++) {
        part.shape = shape_of(node->operands[i]);
        copy_into(planner, node->operands[i], &part);
        part.offset = advanced_offset(planner, part.offset, part.strides[axis], part.shape.items[axis]);
    }
    set_layout(planner, y, whole);
}

static bool plan_pad(Planner *planner, const Node *node)
{
    Ints interior = attr_ints(node, "interior");
    for (int i = 0; i < interior.count; i++)
        if (interior.items[i] != 0)
            return false;
    Value y = node->results[0];
    Layout x = layout_of(planner, node->operands[0]), fill = layout_of(planner, node->operands[1]);
    add_simple_kernel(planner, KERNEL_PAD, y, x.order, &x, &fill, attr_dims(node, "low"));
    return true;
}

/* x keeps its order in memory, and the index's axes take the place of the gathered one. */
static void plan_gather(Planner *planner, const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    int axis = (int)attr_int(node, "axis"), added = rank_of(node->operands[1]) - 1;
    Order order = order_of(planner, x);
    Layout table = packed_layout_of(planner, x, dtype_of(x), order),
           index = dense_layout_of(planner, node->operands[1]);
    int old_depths[MAX_RANK], depths[MAX_RANK];
    order_depths(order, rank_of(x), old_depths);
    for (int i = 0; i < rank_of(y); i++)
        depths[i] = old_depths[i < axis ? i : i > axis + added ? i - added : axis];
    Dim sizes[] = {planner->one, planner->one, planner->one, dim_const(planner->graph, axis)};
    for (int i = 0; i < rank_of(x); i++) {
        int part = old_depths[i] < old_depths[axis] ? GATHER_OUTER : i == axis ? GATHER_LENGTH : GATHER_INNER;
        sizes[part] = dim_mul(sizes[part], x->type.dims[i]);
    }
    add_simple_kernel(planner, KERNEL_GATHER, y, order_by(depths, rank_of(y)), &table, &index,
                      (Dims){sizes, COUNT(sizes)});
}

static void plan_sort(Planner *planner, const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    int depths[MAX_RANK] = {0};
    int64_t axis = attr_int(node, "axis");
    depths[axis] = 1;
    Order order = order_by(depths, rank_of(x));
    Layout keys = packed_layout_of(planner, x, dtype_widened(dtype_of(x)), order);
    Dim length = x->type.dims[axis], descends = attr_bool(node, "descending") ? planner->one : planner->zero;
    location_of(planner, y)->sort =
        add_simple_kernel(planner, KERNEL_SORT, y, order, &keys, NULL, DIMS(length, length, descends));
}

/* The layout as the dense tensor that it is when its axes are listed in their order in memory. */
static Layout as_it_lies(Planner *planner, const Layout *packed)
{
    Dim *sizes = NEW_ARRAY(planner->arena, Dim, packed->shape.count);
    for (int i = 0; i < packed->shape.count; i++)
        sizes[i] = packed->shape.items[packed->order.axes[i]];
    return (Layout){packed->buffer, {sizes, packed->shape.count}, NULL, packed->offset, row_major()};
}

/* An argmax or a scan is a dense kernel on x as it lies, so the channels of a conv's result stay last. */
static void plan_along_axis(Planner *planner, const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    Order order = result_order(planner, rank_of(y) < rank_of(x) ? x : y, x);
    Layout operand = packed_layout_of(planner, x, dtype_of(x), order);
    operand.order = order;
    DecodedOp *op = reference_decode(&planner->plan->arena, node);
    int old_depths[MAX_RANK], depths[MAX_RANK];
    order_depths(order, rank_of(x), old_depths);
    for (int i = 0; i < rank_of(y); i++)
        depths[i] = old_depths[i < op->axis ? i : i + rank_of(x) - rank_of(y)];
    op->axis = old_depths[op->axis];
    Layout result = layout_new(planner, dtype_of(y), shape_of(y), order_by(depths, rank_of(y)));
    Layout written = as_it_lies(planner, &result), read = as_it_lies(planner, &operand);
    PendingKernel *pending = add_kernel(planner, KERNEL_DENSE, node->op->name);
    pending->kernel.op = op;
    add_access(planner, pending, &written, true);
    add_access(planner, pending, &read, false);
    set_layout(planner, y, result);
}

bool plan_movement(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    switch (node->op->primitive) {
    case PRIM_RESHAPE: plan_reshape(planner, node->operands[0], y); return true;
    case PRIM_TRANSPOSE: plan_transpose(planner, node->operands[0], y, attr_ints(node, "perm")); return true;
    case PRIM_EXPAND: plan_expand(planner, node->operands[0], y); return true;
    case PRIM_SLICE: return plan_slice(planner, node);
    case PRIM_CONCAT: plan_concat(planner, node); return true;
    case PRIM_PAD: return plan_pad(planner, node);
    case PRIM_GATHER: plan_gather(planner, node); return true;
    case PRIM_ARGMAX:
    case PRIM_CUMSUM:
    case PRIM_CUMPROD: plan_along_axis(planner, node); return true;
    case PRIM_ARGSORT: plan_sort(planner, node); return true;
    default: return false;
    }
}
