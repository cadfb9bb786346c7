#include "frontend/text/version.h"

#include "ir/walk.h"

static int dtype_version(DType dtype)
{
    return dtype_is_packed(dtype) ? 2 : 1;
}

static int attr_version(const AttrSpec *spec, const Attr *attr)
{
    if (!attr->given)
        return 1;
    if (attr->kind == ATTR_FUNCTION)
        return 2;
    return MAX(spec->since, attr->kind == ATTR_DTYPE ? dtype_version(attr->dtype) : 1);
}

static int node_version(const Node *node)
{
    int version = node->op->since;
    for (int i = 0; i < node->op->attr_count; i++)
        version = MAX(version, attr_version(&node->op->attrs[i], &node->attrs[i]));
    for (int i = 0; i < node->result_count; i++)
        version = MAX(version, dtype_version(node->results[i]->type.dtype));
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
    scratch_end(&scratch);
    return version;
}
