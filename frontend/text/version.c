#include "frontend/text/version.h"

#include "ir/known/known.h"
#include "ir/walk.h"

static int dtype_version(DType dtype)
{
    return dtype_is_packed(dtype) ? 2 : 1;
}

/* A dim is printed in its simplest form, unless that may have to wait for a data-dependent size. */
static int dims_version(const Graph *graph, const Dim *dims, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        Dim simple = facts_simplify(graph->facts, dims[i]);
        if (dim_has_conditional(simple) ||
            (dim_has_conditional(dims[i]) &&
             (graph_depends_on_data(graph, dims[i]) || graph_depends_on_data(graph, simple))))
            return 2;
    }
    return 1;
}

static int value_version(Value value)
{
    Primitive primitive = value->node->op->primitive;
    int version =
        MAX(dtype_version(value->type.dtype), dims_version(value->graph, value->type.dims, value->type.rank));
    for (int axis = 0; primitive == PRIM_INPUT && axis < value->type.rank; axis++)
        version = MAX(version, dim_has_conditional(value->type.dims[axis]) ? 2 : 1);
    Dims elements;
    if (primitive == PRIM_CONST && !value->known.bytes && known_dims(value, &elements))
        version = MAX(version, dims_version(value->graph, elements.items, elements.count));
    return version;
}

static int attr_version(const Graph *graph, const AttrSpec *spec, const Attr *attr)
{
    if (!attr->given)
        return 1;
    switch (attr->kind) {
    case ATTR_FUNCTION: return 2;
    case ATTR_DTYPE: return MAX(spec->since, dtype_version(attr->dtype));
    case ATTR_DIM: return MAX(spec->since, dims_version(graph, &attr->dim, 1));
    case ATTR_DIMS: return MAX(spec->since, dims_version(graph, attr->dims.items, attr->dims.count));
    default: return spec->since;
    }
}

static int node_version(const Node *node)
{
    int version = node->op->since;
    for (int i = 0; i < node->op->attr_count; i++)
        version = MAX(version, attr_version(node->graph, &node->op->attrs[i], &node->attrs[i]));
    for (int i = 0; i < node->result_count; i++)
        version = MAX(version, value_version(node->results[i]));
    return version;
}

/* A node with a function needs the newest version already, so there is no need to look inside. */
int text_version(const Graph *graph)
{
    Scratch scratch;
    Nodes order = graph_source_order(graph, scratch_begin(graph->env, &scratch));
    int version = 1;
    for (int i = 0; i < order.count; i++)
        version = MAX(version, node_version(order.items[i]));
    for (int i = 0; i < facts_count(graph->facts); i++) {
        const Fact *fact = facts_get(graph->facts, i);
        version = MAX(version, fact->kind != FACT_GIVEN && pred_has_conditional(fact->pred) ? 2 : 1);
    }
    scratch_end(&scratch);
    return version;
}
