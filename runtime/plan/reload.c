/* Carries a value from its group into a new one.
 *
 * The new space has one axis for each of the value's leaves, so the value keeps its order in memory even
 * where its own axes could not express that. */
#include "runtime/plan/group.h"

enum { MOST_REPEATED_OPS = 4, MOST_REPEATED_STREAMS = 2 };

typedef struct Transfer {
    Planner *planner;
    Group *from;
    Leaves space; /* of `from` */
    Fused *to;    /* with an axis for each leaf that is carried over */
    Dims shape;
} Transfer;

/* The term in memory, with an axis for each leaf in `mask`. */
static Mapped in_memory(const Transfer *transfer, Term *term, DType dtype, uint32_t mask)
{
    Planner *planner = transfer->planner;
    Leaves leaves = leaves_select(&transfer->space, mask);
    Fused flat = {transfer->from, term, COPY_ARRAY(planner->arena, Axis *, leaves.items, leaves.count)};
    Type type = type_with(dtype, leaves_sizes(planner, &leaves));
    Layout layout;
    if (!fused_as_view(planner, &flat, type, &layout))
        layout = fused_store(planner, &flat, type, row_major());
    return (Mapped){layout, flat.axes};
}

typedef struct Effort {
    int ops, streams;
} Effort;

/* A few additions and multiplications of what is in memory anyway cost less than a store and a load. */
static bool is_cheap(const Transfer *transfer, const Term *term, Effort *effort)
{
    if (term->per_unit)
        return true;
    if (term->source) {
        Dim strides[MAX_RANK];
        leaf_strides(transfer->planner, term->source, &transfer->space, strides);
        bool whole = true;
        for (int i = 0; i < transfer->space.count; i++)
            whole &= strides[i] != transfer->planner->zero;
        effort->streams += whole;
        return effort->streams <= MOST_REPEATED_STREAMS;
    }
    return (term->op == LINK_ADD || term->op == LINK_SUB || term->op == LINK_MUL) &&
           ++effort->ops <= MOST_REPEATED_OPS && is_cheap(transfer, term->a, effort) &&
           is_cheap(transfer, term->b, effort);
}

/* A cheap term again, over the whole space. */
static Term *repeat(const Transfer *transfer, Term *term)
{
    Planner *planner = transfer->planner;
    if (!term->per_unit && !term->source) {
        Term *a = repeat(transfer, term->a), *b = repeat(transfer, term->b);
        return add_term(planner, transfer->to->group, term->op, a, b);
    }
    Mapped source = term->source ? *term->source
                                 : in_memory(transfer, term, F32,
                                             ~leaves_mask(&transfer->space, transfer->from->reduced));
    Dim *strides = NEW_ARRAY(planner->arena, Dim, transfer->space.count);
    leaf_strides(planner, &source, &transfer->space, strides);
    Layout layout = {source.layout.storage, transfer->shape, strides, source.layout.offset, row_major()};
    return add_load(planner, transfer->to->group, &layout, transfer->to->axes);
}

static const Fused *transfer_term(Planner *planner, const Fused *old, Type type)
{
    Transfer transfer = {.planner = planner, .from = group_of(old)};
    transfer.space = leaves_of(transfer.from->space);
    uint32_t mask = 0;
    for (int i = 0; i < type.rank; i++)
        mask |= leaves_mask(&transfer.space, old->axes[i]);
    Leaves leaves = leaves_select(&transfer.space, mask);
    transfer.shape = leaves_sizes(planner, &leaves);
    Fused *fused = transfer.to = group_over(planner, transfer.shape, row_major());
    if (transfer.from->reduced && leaves.count == transfer.space.count &&
        is_cheap(&transfer, old->term, &(Effort){0})) {
        fused->term = repeat(&transfer, old->term);
    } else {
        Mapped stored = in_memory(&transfer, old->term, type.dtype, mask);
        fused->term = add_load(planner, fused->group, &stored.layout, fused->axes);
    }
    group_close(planner, transfer.from);

    Axis **axes = NEW_ARRAY(planner->arena, Axis *, type.rank);
    for (int axis = 0; axis < type.rank; axis++) {
        Leaves own = leaves_of(old->axes[axis]), renamed = {.count = 0};
        for (int i = 0; i < own.count; i++) {
            Axis *leaf = fused->axes[leaves_find(&leaves, own.items[i])];
            if (leaf)
                renamed.items[renamed.count++] = leaf;
        }
        axes[axis] = axis_join(planner, &renamed);
    }
    fused->axes = axes;
    return fused;
}

const Fused *reload(Planner *planner, Value value)
{
    Place *place = place_of(planner, value);
    if (place->fused && !place->layout)
        return place->fused = transfer_term(planner, place->fused, value->type);
    Layout layout = layout_of(planner, value);
    return fused_load(planner, &layout);
}

const Fused *term_of(Planner *planner, Value value)
{
    const Fused *fused = open_fused(planner, value);
    return fused ? fused : reload(planner, value);
}
