#include "ir/provenance.h"

#include <string.h>

void graph_add_property(Graph *graph, const char *key, const char *value)
{
    Property property = {intern(graph->context, key), intern(graph->context, value)};
    PUSH(&graph->arena, &graph->provenance.properties, property);
}

void graph_add_note(Graph *graph, const char *note)
{
    const char *line = intern(graph->context, one_line(builder_arena(graph), note));
    PUSH(&graph->arena, &graph->provenance.notes, line);
}

void graph_note_kept(Graph *graph, NameList ops)
{
    Text list = {.arena = builder_arena(graph)};
    for (int i = 0; i < ops.count; i++)
        text_format(&list, "%s%s,", i ? "" : ",", ops.items[i]);
    graph->provenance.kept = ops.count ? intern(graph->context, text_string(&list)) : NULL;
}

bool is_kept(const Provenance *provenance, const OpDef *op)
{
    size_t length = strlen(op->name);
    for (const char *at = provenance->kept; at; at = strchr(at + 1, ','))
        if (strncmp(at + 1, op->name, length) == 0 && at[length + 1] == ',')
            return true;
    return false;
}

void graph_inherit(Graph *graph, const Graph *old)
{
    Provenance own = old->provenance;
    own.properties.items = COPY_ARRAY(&graph->arena, Property, own.properties.items, own.properties.count);
    own.properties.capacity = own.properties.count;
    own.notes.items = COPY_ARRAY(&graph->arena, const char *, (const void *)own.notes.items, own.notes.count);
    own.notes.capacity = own.notes.count;
    graph->provenance = own;
}

static Value new_value(Value old, const Graph *graph, const Value *new_values)
{
    return old && old->graph == graph ? new_values[old->id] : NULL;
}

void graph_carry_sources(Graph *graph, const Graph *old, const Value *new_values)
{
    for (int i = 0; i < old->source_values.count; i++) {
        SourceValue source = old->source_values.items[i];
        source.value = new_value(source.value, old, new_values);
        if (!source.value)
            continue;
        Value *operands = NEW_ARRAY(&graph->arena, Value, source.operands.count);
        for (int k = 0; k < source.operands.count; k++)
            operands[k] = new_value(source.operands.items[k], old, new_values);
        source.operands.items = operands;
        source.value->name = source.value->name ? source.value->name : source.name;
        PUSH(&graph->arena, &graph->source_values, source);
    }
}

void graph_require_true_claims(const Graph *graph)
{
    if (!graph->provenance.false_claim)
        return;
    fail_begin(graph->env, STATUS_INVALID, "%s", graph->provenance.false_claim);
    error_note(&graph->env->error, "help",
               "--dynamic, in place of --input, frees the sizes that an exporter froze");
    fail_raise(graph->env);
}
