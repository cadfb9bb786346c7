#include "frontend/onnx/expansion.h"

#include "frontend/common/importing.h"
#include "frontend/onnx/dispatch.h"

typedef struct Counter {
    const Importer *importer;
    /* The nodes of each function. That is 0 while they are counted: recursion is refused elsewhere. */
    Map of_function;
} Counter;

static int64_t inlined_in(Counter *counter, NodeProto *const *nodes, size_t count, int depth);

static int64_t inlined_for(Counter *counter, const FunctionProto *function, int depth)
{
    int64_t *nodes = map_get(&counter->of_function, function);
    if (!nodes) {
        nodes = NEW(counter->importer->arena, int64_t);
        map_put(counter->importer->arena, &counter->of_function, function, nodes);
        *nodes =
            (int64_t)function->n_node + 1 + inlined_in(counter, function->node, function->n_node, depth + 1);
    }
    return *nodes;
}

/* Of two branches, only one may be built. */
static int64_t inlined_in_bodies(Counter *counter, const NodeProto *node, int depth)
{
    int64_t least = -1;
    for (size_t i = 0; i < node->n_attribute; i++) {
        const GraphProto *body = node->attribute[i]->g;
        int64_t nodes = body ? inlined_in(counter, body->node, body->n_node, depth + 1) : least;
        least = least < 0 ? nodes : MIN(least, nodes);
    }
    return MAX(least, 0);
}

/* A lower bound, which stops just past the limit. */
static int64_t inlined_in(Counter *counter, NodeProto *const *nodes, size_t count, int depth)
{
    const Importer *importer = counter->importer;
    int64_t total = 0;
    for (size_t i = 0; i < count && depth <= MAX_RULE_DEPTH; i++) {
        const char *name =
            onnx_full_name(importer->arena, nodes[i]->domain, nodes[i]->op_type, nodes[i]->overload);
        const FunctionProto *function = map_get_string(&importer->functions, name);
        total +=
            function ? inlined_for(counter, function, depth) : inlined_in_bodies(counter, nodes[i], depth);
        total = MIN(total, MAX_EXPANDED_NODES + 1);
    }
    return total;
}

void onnx_check_expansion(const Importer *importer, const GraphProto *graph)
{
    if (importer->functions.count)
        count_expansion(&(ImportState){.arena = importer->arena},
                        inlined_in(&(Counter){.importer = importer}, graph->node, graph->n_node, 0));
}
