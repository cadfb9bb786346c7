#include "report/bodies.h"

#include "ir/lists.h"
#include "ir/shapes/trips.h"

int node_functions(const Node *node, const Graph *functions[MOST_FUNCTIONS])
{
    int count = 0;
    for (int i = 0; i < node->op->attr_count && count < MOST_FUNCTIONS; i++)
        if (node->attrs[i].kind == ATTR_FUNCTION)
            functions[count++] = node->attrs[i].function;
    return count;
}

Dim in_trip_number(Dim dim, Dim number)
{
    return dim_at(dim, trip_placeholder(dim_pool_of(dim)), number);
}

Instance sizes_inside(Arena *arena, const Node *node, const Graph *function)
{
    if (node->op->primitive == PRIM_LOOP)
        return loop_sizes_in_trip(arena, node, trip_placeholder(function->pool));
    int first = node->op->primitive == PRIM_IF;
    Values arguments = {node->operands + first, node->operand_count - first};
    Instance sizes = instance_new(arena, function, types_of(arena, arguments), arguments.count);
    for (int i = 0; i < node->result_count; i++)
        for (int axis = 0; axis < rank_of(node->results[i]); axis++) {
            Dim inner = dim_of(function->outputs.items[i].value, axis);
            if (dim_symbol_name(inner) && !instance_symbol(&sizes, inner))
                map_put(arena, &sizes.sizes, inner, dim_of(node->results[i], axis));
        }
    return sizes;
}
