/* Puts the attributes of a slice in normal form. ir/slice.h gives the lengths. */
#include "ir/shapes/slice.h"

#include "ir/lists.h"
#include "ir/node.h"
#include "ir/shapes/attrs.h"
#include "ir/slice.h"

static void normalise(Node *node)
{
    Graph *graph = node->graph;
    Ints given_steps = attr_ints(node, "steps");
    int count = attr_ints(node, "axes").count;
    if (attr_dims(node, "starts").count != count || attr_dims(node, "ends").count != count ||
        (attr_given(node, "steps") && given_steps.count != count))
        fail(graph->env, "'axes', 'starts', 'ends' and 'steps' must have one length");
    set_distinct_axes(node, "axes");
    int64_t steps[MAX_RANK];
    bool all_one = true;
    for (int i = 0; i < count; i++) {
        /* A longer step takes one element at most, as this one does, and could overflow a stride. */
        steps[i] =
            given_steps.count ? MAX(MIN(given_steps.items[i], MAX_TENSOR_BYTES), -MAX_TENSOR_BYTES) : 1;
        if (steps[i] == 0)
            fail(graph->env, "the step of a slice cannot be 0");
        all_one &= steps[i] == 1;
    }
    set_list(node, (Attr)A_INTS("steps", ((Ints){steps, count})), all_one);
}

void infer_slice(Node *node)
{
    normalise(node);
    Value x = node->operands[0];
    Dim *dims = COPY_ARRAY(builder_arena(node->graph), Dim, x->type.dims, rank_of(x));
    Ints axes = attr_ints(node, "axes");
    for (int i = 0; i < axes.count; i++)
        dims[axes.items[i]] = slice_length(node, i);
    node_add_result(node, (Type){dtype_of(x), rank_of(x), dims});
}
