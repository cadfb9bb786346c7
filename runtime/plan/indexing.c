#include "runtime/plan/indexing.h"

#include "runtime/plan/group.h"
#include "runtime/plan/location.h"

enum { SMALL_SHARE = 4 }; /* of a table: a quarter */

/* Both gathers replace `depth` axes of x, from `first` on, by `added` axes of the index. */
typedef struct Replacement {
    Value x, index, y;
    int first, depth, added;
    bool by_tuples; /* the index also has the axes before `first`, and a last one of `depth` coordinates */
} Replacement;

/* The length of the tuples along the index's last axis. */
static int tuple_length(Value index)
{
    int64_t length = 0;
    dim_as_int(dim_of(index, -1), &length);
    return (int)length;
}

static bool is_gather(const Node *node)
{
    return node->op->primitive == PRIM_GATHER ||
           (node->op->primitive == PRIM_GATHER_ND && tuple_length(node->operands[1]) > 0);
}

static Replacement replacement_of(const Node *node)
{
    Value x = node->operands[0], index = node->operands[1], y = node->results[0];
    bool by_tuples = node->op->primitive == PRIM_GATHER_ND;
    int depth = by_tuples ? tuple_length(index) : 1;
    return (Replacement){x,        index,
                         y,        (int)attr_int(node, by_tuples ? "batch_dims" : "axis"),
                         depth,    rank_of(y) - rank_of(x) + depth,
                         by_tuples};
}

/* The axis of x that an axis of y is, or -1. */
static int axis_of_x(const Replacement *replacement, int axis)
{
    return axis < replacement->first                        ? axis
           : axis < replacement->first + replacement->added ? -1
                                                            : axis - replacement->added + replacement->depth;
}

/* One coordinate of all tuples, without the last axis. Tuples are mostly put together by a concat, and then
 * each coordinate is read where it was before. A coordinate that only counts positions takes no memory so. */
static Layout coordinate_of(Planner *planner, Value index, int coordinate)
{
    const Node *maker = index->node;
    int last = rank_of(index) - 1;
    bool is_joined = maker->op->primitive == PRIM_CONCAT && attr_int(maker, "axis") == last;
    for (int i = 0; is_joined && i < maker->operand_count; i++)
        is_joined = dim_of(maker->operands[i], last) == planner->one;
    Layout layout = layout_of(planner, is_joined ? maker->operands[coordinate] : index);
    int depths[MAX_RANK];
    order_depths(layout.order, last + 1, depths);
    layout.strides = layout_strides(planner, &layout);
    if (!is_joined)
        layout.offset = dim_add(layout.offset, dim_mul_int(layout.strides[last], coordinate));
    layout.shape = dims_between(index, 0, last);
    layout.order = order_by(depths, last);
    return layout;
}

/* A layout with the axes of x, as one with those of y. It stands still along the added ones. */
static Layout across_index(Planner *planner, const Replacement *replacement, const Layout *layout)
{
    const Dim *old = layout_strides(planner, layout);
    Dim *strides = NEW_ARRAY(planner->arena, Dim, rank_of(replacement->y));
    for (int i = 0; i < rank_of(replacement->y); i++)
        strides[i] = axis_of_x(replacement, i) < 0 ? planner->zero : old[axis_of_x(replacement, i)];
    return (Layout){layout->buffer, shape_of(replacement->y), strides, layout->offset, row_major()};
}

/* Likewise for a layout with the axes of the index, which stands still along the others. */
static Layout across_table(Planner *planner, const Replacement *replacement, const Layout *index)
{
    const Dim *old = layout_strides(planner, index);
    Dim *strides = NEW_ARRAY(planner->arena, Dim, rank_of(replacement->y));
    for (int i = 0, own = replacement->by_tuples ? 0 : -replacement->first; i < rank_of(replacement->y);
         i++, own++)
        strides[i] = own >= 0 && own < index->shape.count ? old[own] : planner->zero;
    return (Layout){index->buffer, shape_of(replacement->y), strides, index->offset, row_major()};
}

/* x keeps its order in memory, and the index's axes take the place of the gathered ones. Batches go with the
 * index instead, so that `gather_elements` along any axis walks its index from front to back. */
static Order gathered_order(const Replacement *replacement, Order of_x, Order of_index)
{
    int x_depths[MAX_RANK], index_depths[MAX_RANK], depths[MAX_RANK];
    int indexed = replacement->by_tuples && replacement->first ? replacement->first + replacement->added : 0;
    order_depths(of_x, rank_of(replacement->x), x_depths);
    order_depths(of_index, indexed, index_depths);
    for (int i = 0; i < rank_of(replacement->y); i++) {
        int axis = axis_of_x(replacement, i);
        depths[i] = i < indexed ? index_depths[i] - MAX_RANK : x_depths[axis < 0 ? replacement->first : axis];
    }
    return order_by(depths, rank_of(replacement->y));
}

/* The gather that gives x, if this one can go on from it: nothing else reads x, and the earlier indices do
 * not move along the axes that are gathered now. So an image is padded or resized along all axes in one pass.
 */
static const GroupGather *earlier_gather(const Planner *planner, const Replacement *replacement)
{
    const Location *location = location_of(planner, replacement->x);
    if (location->layout || !location->fused || location->readers > 1 || location->returned ||
        !is_gather(replacement->x->node))
        return NULL;
    const GroupGather *gather = location->fused->operation->gather;
    if (gather->lookup_count + replacement->depth > MAX_RANK)
        return NULL;
    for (int i = 0; i < gather->lookup_count; i++)
        for (int axis = replacement->first; axis < replacement->first + replacement->depth; axis++)
            if (gather->lookups[i].index.layout.strides[axis] != planner->zero)
                return NULL;
    return gather;
}

/* Whether it is known to take only a small share of x. A constant number is small beside a symbolic one. */
static bool takes_few(const Planner *planner, const Replacement *replacement)
{
    double share = location_of(planner, replacement->x)->readers;
    int64_t size;
    for (int i = replacement->first; i < replacement->first + replacement->added; i++) {
        if (!dim_as_int(dim_of(replacement->y, i), &size))
            return false;
        share *= (double)size;
    }
    for (int i = replacement->first; i < replacement->first + replacement->depth; i++)
        share = dim_as_int(dim_of(replacement->x, i), &size) && size ? share / (double)size : 0;
    return share * SMALL_SHARE < 1;
}

/* Whole rows are much faster to gather than single elements. So where the rows of x lie scattered in memory,
 * as the channels of a planar image do, x is first copied. */
static Layout table_of(Planner *planner, const Replacement *replacement)
{
    Value x = replacement->x;
    const Layout *stored = location_of(planner, x)->layout;
    int last = rank_of(x) - 1, innermost = order_of(planner, x).axes[last];
    int end = replacement->first + replacement->depth;
    bool is_scattered = innermost >= replacement->first && innermost < end && end <= last;
    if (is_scattered && !(stored && stored->buffer->kind == BUFFER_CONSTANT) &&
        !takes_few(planner, replacement))
        set_layout(planner, x, dense_layout_of(planner, x));
    return layout_of(planner, x);
}

static FusedValue add_gather(Planner *planner, const Node *node)
{
    Replacement replacement = replacement_of(node);
    const GroupGather *earlier = earlier_gather(planner, &replacement);
    Layout table = earlier ? earlier->table.layout : table_of(planner, &replacement), indices[MAX_RANK];
    indices[0] = replacement.by_tuples ? coordinate_of(planner, replacement.index, 0)
                                       : layout_of(planner, replacement.index);
    for (int i = 1; i < replacement.depth; i++)
        indices[i] = coordinate_of(planner, replacement.index, i);
    Order order = gathered_order(&replacement, order_of(planner, replacement.x), indices->order);
    FusedValue fused = *group_over(planner, shape_of(replacement.y), order);

    int kept = earlier ? earlier->lookup_count : 0;
    GroupLookup *lookups = NEW_ARRAY(planner->arena, GroupLookup, kept + replacement.depth);
    for (int i = 0; i < kept; i++) {
        lookups[i] = earlier->lookups[i];
        lookups[i].index =
            (GroupAccess){across_index(planner, &replacement, &lookups[i].index.layout), fused.axes};
    }
    for (int i = 0, axis = replacement.first; i < replacement.depth; i++, axis++)
        lookups[kept + i] = (GroupLookup){{across_table(planner, &replacement, &indices[i]), fused.axes},
                                          dim_of(replacement.x, axis),
                                          layout_strides(planner, &table)[axis],
                                          {axis, node->site}};
    GroupGather *gather = NEW(planner->arena, GroupGather);
    *gather = (GroupGather){
        {across_index(planner, &replacement, &table), fused.axes}, lookups, kept + replacement.depth};
    fused.operation = add_operation(
        planner, fused.group,
        (Operation){OP_GATHER, PRIM_GATHER, dtype_of(replacement.x), .node = node, .gather = gather});
    return fused;
}

static void plan_scatter(Planner *planner, const Node *node)
{
    Value index = node->operands[1];
    Layout x = dense_layout_of(planner, node->operands[0]),
           updates = dense_layout_of(planner, node->operands[2]);
    Layout coordinates[MAX_RANK];
    int depth = tuple_length(index);
    for (int i = 0; i < depth; i++)
        coordinates[i] = coordinate_of(planner, index, i);
    Dim combine = dim_const(planner->graph, reference_decode(planner->arena, node)->combine);
    PendingKernel *kernel = add_simple_kernel(planner, KERNEL_SCATTER, node->results[0], row_major(), &x,
                                              &updates, DIMS(combine));
    for (int i = 0; i < depth; i++)
        add_access(planner, kernel, &coordinates[i], false);
}

bool plan_indexing(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    Primitive primitive = node->op->primitive;
    if (!planner->target->strided_indices || dtype_is_packed(dtype_of(y)))
        return false;
    if (is_gather(node)) {
        set_fused(planner, y, add_gather(planner, node));
    } else if (primitive == PRIM_SCATTER_ND && tuple_length(node->operands[1]) > 0) {
        plan_scatter(planner, node);
    } else if (primitive == PRIM_CAST && dtype_is_packed(dtype_of(node->operands[0])) &&
               is_gather(node->operands[0]->node)) {
        /* No formula can store half a byte, so the gather itself became a dense kernel. It is now unread. */
        FusedValue fused = add_gather(planner, node->operands[0]->node);
        fused.operation = add_cast(planner, fused.group, fused.operation, dtype_of(y));
        set_fused(planner, y, fused);
    } else {
        return false;
    }
    return true;
}
