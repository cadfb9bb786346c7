#include "frontend/common/all_values.h"

#include "ir/graph_facts.h"

#include <string.h>

/* Inputs, weights and constants that the model spells out are not. */
static bool is_computed(SourceValue source)
{
    Primitive primitive = source.value ? source.value->node->op->primitive : PRIM_INPUT;
    const char *op = source.site.op ? source.site.op : "input";
    if (primitive == PRIM_INPUT)
        return source.value && strcmp(source.name, source.value->name) != 0;
    return primitive != PRIM_CONST || (strcmp(op, "Constant") != 0 && strcmp(op, "const") != 0 &&
                                       strcmp(op, "input") != 0 && !source.value->known.blob);
}

void graph_expose_values(Graph *graph)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    int count = graph->outputs.count;
    Output *outputs = COPY_ARRAY(arena, Output, graph->outputs.items, count);
    Map own = {0}, listed = {0};
    for (int i = 0; i < count; i++)
        map_put_string(arena, &own, outputs[i].name, &outputs[i]);
    int capacity = graph->source_values.count + count;
    Output *exposed = NEW_ARRAY(arena, Output, capacity);
    int length = 0;
    for (int i = 0; i < capacity; i++) {
        int at = i - graph->source_values.count;
        SourceValue source = at < 0 ? graph->source_values.items[i] : (SourceValue){.name = outputs[at].name};
        const Output *output = map_get_string(&own, source.name);
        if (map_get_string(&listed, source.name) || (!output && !is_computed(source)))
            continue;
        map_put_string(arena, &listed, source.name, graph);
        exposed[length++] = (Output){source.name, output ? output->value : source.value};
    }
    Checkpoint checkpoint;
    graph_checkpoint(graph, &checkpoint, arena);
    CHECKPOINT_SAVE(graph->facts, graph->outputs);
    graph->outputs.items = NULL;
    graph->outputs.count = graph->outputs.capacity = 0;
    for (int i = 0; i < length; i++)
        graph_add_output(graph, exposed[i].name, exposed[i].value);
    checkpoint_end(&checkpoint);
    scratch_end(&scratch);
}
