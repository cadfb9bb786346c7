/* Making groups, and moving values between them and memory. */
#include "runtime/plan/group.h"

bool is_fusable(DType dtype)
{
    return dtype_widened(dtype) == F32 || dtype == BOOL;
}

Group *group_of(const Fused *fused)
{
    Group *group = fused->group;
    while (group->merged_into)
        group = group->merged_into;
    return group;
}

Fused *group_over(Planner *planner, Dims shape, Order order)
{
    Fused *fused = NEW(planner->arena, Fused);
    fused->group = NEW(planner->arena, Group);
    fused->group->site = planner->env->site;
    fused->axes = NEW_ARRAY(planner->arena, Axis *, shape.count);
    for (int i = 0; i < shape.count; i++) {
        if (shape.items[i] != planner->one) {
            fused->axes[i] = NEW(planner->arena, Axis);
            fused->axes[i]->size = shape.items[i];
        }
    }
    Leaves space = leaves_in_order(fused->axes, shape.count, order);
    fused->group->space = axis_join(planner, &space);
    return fused;
}

void group_close(Planner *planner, Group *group)
{
    if (group->closed)
        return;
    group->closed = true;
    Draft *draft = draft_new(planner, NULL, NULL);
    draft->group = group;
    draft->site = group->site;
}

Term *add_term(Planner *planner, Group *group, LinkOp op, Term *a, Term *b)
{
    Term *term = NEW(planner->arena, Term);
    *term = (Term){.op = op, .a = a, .b = b, .source_op = planner->env->site.op};
    PUSH(planner->arena, &group->terms, term);
    return term;
}

Term *add_load(Planner *planner, Group *group, const Layout *layout, Axis **axes)
{
    Term *term = add_term(planner, group, LINK_LOAD, NULL, NULL);
    term->source = COPY_ARRAY(planner->arena, Mapped, (&(Mapped){*layout, axes}), 1);
    layout->storage->last_loader = group;
    return term;
}

Term *add_rounding(Planner *planner, Group *group, Term *term, DType dtype)
{
    if (dtype != F16 && dtype != BF16)
        return term;
    return add_term(planner, group, dtype == F16 ? LINK_TO_F16 : LINK_TO_BF16, term, NULL);
}

void set_fused(Planner *planner, Value value, Fused fused)
{
    place_of(planner, value)->fused = COPY_ARRAY(planner->arena, Fused, &fused, 1);
}

const Fused *fused_load(Planner *planner, const Layout *layout)
{
    Fused *fused = group_over(planner, layout->shape, layout->order);
    fused->term = add_load(planner, fused->group, layout, fused->axes);
    return fused;
}

const Fused *load_beside_others(Planner *planner, const Layout *layout)
{
    Group *group = layout->storage->last_loader;
    if (!group || group->closed || group->merged_into || !group->reduced)
        return NULL;
    int rank = layout->shape.count;
    Dim sizes[MAX_RANK];
    Axis *found[MAX_RANK], **axes = NEW_ARRAY(planner->arena, Axis *, rank);
    for (int i = 0; i < rank; i++)
        sizes[i] = layout->shape.items[layout->order.axes[i]];
    if (!space_carve(planner, group, leaves_of(group->space), (Dims){sizes, rank}, found))
        return NULL;
    for (int i = 0; i < rank; i++)
        axes[layout->order.axes[i]] = found[i];
    return COPY_ARRAY(planner->arena, Fused, (&(Fused){group, add_load(planner, group, layout, axes), axes}),
                      1);
}

const Fused *open_fused(const Planner *planner, Value value)
{
    const Fused *fused = place_of(planner, value)->fused;
    return fused && !group_of(fused)->closed ? fused : NULL;
}

Order fused_order(const Fused *fused, int rank)
{
    Leaves space = leaves_of(group_of(fused)->space);
    int depths[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        Leaves leaves = leaves_of(fused->axes[i]);
        depths[i] = leaves.count ? leaves_find(&space, leaves.items[leaves.count - 1])
                    : i          ? depths[i - 1]
                                 : -1;
    }
    return order_by(depths, rank);
}

bool fused_as_view(Planner *planner, const Fused *fused, Type type, Layout *view)
{
    const Mapped *source = fused->term->source;
    if (!source || source->layout.storage->dtype != type.dtype)
        return false;
    Leaves space = leaves_of(group_of(fused)->space);
    Dim along[MAX_RANK], *strides = NEW_ARRAY(planner->arena, Dim, type.rank);
    leaf_strides(planner, source, &space, along);
    for (int axis = 0; axis < type.rank; axis++) {
        Leaves leaves = leaves_of(fused->axes[axis]);
        strides[axis] = planner->zero;
        for (int i = 0; i < leaves.count; i++) {
            Dim stride = along[leaves_find(&space, leaves.items[i])];
            if (i > 0 && strides[axis] != dim_mul(stride, leaves.items[i]->size))
                return false;
            strides[axis] = stride;
        }
    }
    *view = (Layout){source->layout.storage,
                     {type.dims, type.rank},
                     strides,
                     source->layout.offset,
                     fused_order(fused, type.rank)};
    return true;
}

static void add_store(Planner *planner, const Fused *fused, const Layout *target, bool own)
{
    Group *group = group_of(fused);
    PUSH(planner->arena, &group->stores, (Store){fused->term, {*target, fused->axes}, own});
    group_close(planner, group);
}

void fused_store_into(Planner *planner, const Fused *fused, const Layout *target)
{
    add_store(planner, fused, target, false);
}

/* Values that differ only by a view share one store. */
Layout fused_store(Planner *planner, const Fused *fused, Type type, Order order)
{
    const Group *group = group_of(fused);
    Layout layout = layout_new(planner, type.dtype, (Dims){type.dims, type.rank}, order);
    Leaves wanted = leaves_in_order(fused->axes, type.rank, order);
    for (int i = 0; i < group->stores.count; i++) {
        const Store *store = &group->stores.items[i];
        const Layout *target = &store->target.layout;
        if (store->term != fused->term || !store->own || target->storage->dtype != type.dtype)
            continue;
        Leaves stored = leaves_in_order(store->target.axes, target->shape.count, target->order);
        if (leaves_equal(&stored, &wanted)) {
            layout.storage = target->storage;
            return layout;
        }
    }
    add_store(planner, fused, &layout, true);
    return layout;
}
