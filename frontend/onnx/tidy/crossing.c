#include "frontend/onnx/tidy/crossing.h"

#include "frontend/onnx/tidy/sizes.h"

/* Whether the node, with its bodies, reads only what the cut has. */
static bool lies_inside(const Map *inside, const DocNode *node)
{
    for (int i = 0; i < node->inputs.count; i++) {
        const DocValue *input = input_of(node, i);
        if (input && !input->graph->outer && !map_get(inside, input))
            return false;
    }
    for (int i = 0; i < node->bodies.count; i++)
        for (int k = 0; k < node->bodies.items[i]->nodes.count; k++)
            if (!lies_inside(inside, node->bodies.items[i]->nodes.items[k]))
                return false;
    return true;
}

static void admit(Editor *editor, Map *inside, DocValues values)
{
    for (int i = 0; i < values.count; i++) {
        if (values.items[i])
            map_put(editor->arena, inside, values.items[i], values.items[i]);
        offer_sizes(editor, values.items[i]);
    }
}

typedef struct Rerouting {
    Editor *editor;
    DocValue *value;
} Rerouting;

static void reroute(void *argument)
{
    const Rerouting *rerouting = argument;
    DocValue *value = rerouting->value;
    Dims dims;
    Ints ints;
    if (holds_sizes(value, &dims))
        replace_value(rerouting->editor, value, add_sizes(rerouting->editor, dims, value->type.rank));
    else if (constant_ints(rerouting->editor, value, &ints) && value->type.dtype == I64 &&
             value->type.rank <= 1)
        replace_value(rerouting->editor, value, add_ints(rerouting->editor, ints, value->type.rank));
}

void reroute_sizes(Document *document, const Graph *analysed, DocValues others)
{
    DocGraph *graph = document->graph;
    Env *env = document->arena->env;
    Editor editor = {document, document->arena, analysed, NULL, graph, .changes = &(int){0}};
    Map inside = {0};
    admit(&editor, &inside, graph->inputs);
    admit(&editor, &inside, others);
    for (int i = 0; i < graph->weights.count; i++)
        map_put(editor.arena, &inside, graph->weights.items[i], graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        DocNode *node = graph->nodes.items[i];
        DocValue *value = only_output(node);
        if (lies_inside(&inside, node)) {
            admit(&editor, &inside, node->outputs);
        } else if (value && !value->replacement) {
            if (!protect(env, reroute, &(Rerouting){&editor, value}) &&
                env->error.status != STATUS_UNSUPPORTED)
                fail_raise(env);
            if (value->replacement)
                map_put(editor.arena, &inside, value->replacement, graph);
        }
        PUSH(editor.arena, &editor.nodes, node);
    }
    graph->nodes = editor.nodes;
}
