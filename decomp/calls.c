/* A call is a composite, whose rule builds the function's nodes in its place. */
#include "decomp/reading.h"
#include "ir/build/inline.h"
#include "ir/streams.h"

static Values call(Node *node)
{
    const Graph *function = attr_function(node, "body");
    if (!function->outputs.count)
        fail(function->env, "@%.200s must give a result to be called", function->name);
    if (function->is_random)
        node_take_stream(node);
    return inline_function(node->graph, function, (Values){node->operands, node->operand_count},
                           attr_int(node, "stream"));
}

const OpDef call_ops[] = {
    {"call", "x...?", "y...", .since = 2,
     .summary = "The results of the function `body` of x. The function's constraints become the caller's. "
                "`stream` is as in `loop`.",
     .attrs = SPECS(REQUIRED("body", ATTR_FUNCTION), OPTIONAL("stream", ATTR_INT)), .decompose_many = call},
    {.name = NULL},
};
