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
    return term;
}

Term *add_rounding(Planner *planner, Group *group, Term *term, DType dtype)
{
    if (dtype != F16 && dtype != BF16)
        return term;
    return add_term(planner, group, dtype == F16 ? LINK_TO_F16 : LINK_TO_BF16, term, NULL);
}

const Fused *fused_load(Planner *planner, const Layout *layout)
{
    Fused *fused = group_over(planner, layout->shape, layout->order);
    fused->term = add_load(planner, fused->group, layout, fused->axes);
    return fused;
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

/* The value goes through memory with one axis for each of its leaves, so it keeps its order there even where
 * its own axes could not express that. */
static const Fused *reload_by_leaves(Planner *planner, const Fused *old, Type type)
{
    Group *group = group_of(old);
    Leaves space = leaves_of(group->space);
    uint32_t mask = 0;
    for (int i = 0; i < type.rank; i++)
        mask |= leaves_mask(&space, old->axes[i]);
    Leaves leaves = leaves_select(&space, mask);
    Dim *sizes = NEW_ARRAY(planner->arena, Dim, leaves.count);
    for (int i = 0; i < leaves.count; i++)
        sizes[i] = leaves.items[i]->size;
    Fused flat = {group, old->term, COPY_ARRAY(planner->arena, Axis *, leaves.items, leaves.count)};
    Type flat_type = {type.dtype, leaves.count, sizes};
    Layout layout;
    if (!fused_as_view(planner, &flat, flat_type, &layout))
        layout = fused_store(planner, &flat, flat_type, row_major());
    group_close(planner, group);

    const Fused *loaded = fused_load(planner, &layout);
    Fused *fused = COPY_ARRAY(planner->arena, Fused, loaded, 1);
    fused->axes = NEW_ARRAY(planner->arena, Axis *, type.rank);
    for (int axis = 0; axis < type.rank; axis++) {
        Leaves own = leaves_of(old->axes[axis]), renamed = {.count = 0};
        for (int i = 0; i < own.count; i++) {
            Axis *leaf = loaded->axes[leaves_find(&leaves, own.items[i])];
            if (leaf)
                renamed.items[renamed.count++] = leaf;
        }
        fused->axes[axis] = axis_join(planner, &renamed);
    }
    return fused;
}

const Fused *reload(Planner *planner, Value value)
{
    Place *place = place_of(planner, value);
    if (place->fused && !place->layout)
        return place->fused = reload_by_leaves(planner, place->fused, value->type);
    Layout layout = layout_of(planner, value);
    return fused_load(planner, &layout);
}
