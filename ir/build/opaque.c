#include "ir/build/opaque.h"

#include "ir/build/shorthands.h"
#include "ir/building.h"
#include "symshape/expr/unwieldy.h"

/* A rule may only use the symbols that exist. It runs again later, and must then define the same ones. */
static Dim symbol_for(Graph *graph, Dim dim)
{
    const Node *extent = map_get(&graph->building->extent_of_dim, dim);
    if (extent && graph_definer(graph, extent->defines.items[0]) == extent)
        return extent->defines.items[0];
    return graph->building->rule_depth == 1 ? dim_of(Op("extent", VALUES(DimScalar(graph, dim)), NO_ATTRS), 0)
                                            : NULL;
}

/* Returns whether it changed the shape, which belongs to a node that is still being built. */
static bool hide_in_shape(Graph *graph, Dims shape)
{
    Dim *dims = (Dim *)shape.items;
    bool changed = false;
    for (int axis; !graph->building->in_trial && (axis = dims_find_unwieldy(shape)) >= 0; changed = true) {
        Dim dim = dims[axis], symbol = symbol_for(graph, dim);
        if (!symbol)
            break;
        for (int i = 0; i < shape.count; i++)
            dims[i] = dims[i] == dim ? symbol : dims[i];
    }
    return changed;
}

void hide_unwieldy_target(Node *node)
{
    if (node->op->primitive == PRIM_RESHAPE && attr_dims(node, "shape").count <= MAX_RANK)
        hide_in_shape(node->graph, attr_dims(node, "shape"));
}

void hide_unwieldy_results(Node *node)
{
    for (int i = 0; i < node->result_count && !node->defines.count; i++)
        if (hide_in_shape(node->graph, shape_of(node->results[i])))
            node->results[i]->known.range = NULL;
}

Dim opaque_definition(const Node *definer)
{
    const Dim *elements = definer->op->primitive == PRIM_EXTENT ? definer->operands[0]->known.elements : NULL;
    return elements ? elements[0] : NULL;
}
