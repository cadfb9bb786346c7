#include "ir/streams.h"

#include "base/hash.h"
#include "ir/building.h"
#include "ir/node.h"

void node_take_stream(Node *node)
{
    int number = node->graph->building->random_keys++;
    if (!attr_given(node, "stream"))
        node_set_attr(node, (Attr)A_INT("stream", number));
}

bool node_has_random_function(const Node *node)
{
    for (int i = 0; i < node->op->attr_count; i++)
        if (node->attrs[i].kind == ATTR_FUNCTION && node->attrs[i].function->is_random)
            return true;
    return false;
}

int64_t stream_within(int64_t outer, int64_t inner)
{
    return (int64_t)(frozen_mix(frozen_mix(0, (uint64_t)outer), (uint64_t)inner) >> 1);
}

int64_t branch_stream(int64_t stream, bool is_then)
{
    return stream_within(stream, is_then);
}
