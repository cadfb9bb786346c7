/* Each value has a box with its op and the op's constraints. The edges show the shapes. */
#include "report/formats/dot.h"

#include "report/formats/labels.h"

/* Within a quoted label, Graphviz gives a meaning to quotes, backslashes and HTML entities. */
static void add_escaped(Text *text, Arena *arena, const char *string)
{
    for (const char *at = shown_name(arena, string); *at; at++) {
        text_add(text, *at == '"' || *at == '\\' ? "\\" : "");
        text_add_bytes(text, at, 1);
        text_add(text, *at == '&' ? "amp;" : "");
    }
}

static void add_edge(Text *text, Arena *arena, const ValueRow *from, char kind, int to)
{
    text_format(text, "  v%d -> %c%d [label=\" %s\"];\n", from->index, kind, to, row_type(arena, from));
}

/* The lines that each row's constraints add to its label. */
static Map constraint_labels(Arena *arena, const Inspection *inspection)
{
    Map labels = {0};
    for (int i = 0; i < count_all_constraints(inspection); i++) {
        const ConstraintRow *constraint = any_constraint(inspection, i);
        if (!constraint->value)
            continue;
        Text *label = map_get(&labels, constraint->value);
        if (!label) {
            label = COPY_ARRAY(arena, Text, &(Text){.arena = arena}, 1);
            map_put(arena, &labels, constraint->value, label);
        }
        text_format(label, "\\n%s: ", fact_kind_name(constraint->fact->kind));
        pred_print(label, constraint->fact->pred);
    }
    return labels;
}

static void add_value(Text *text, Arena *arena, const ValueRow *row, const Text *constraints)
{
    text_format(text, "  v%d [label=\"", row->index);
    add_escaped(text, arena, row->name);
    text_add(text, "\\n");
    add_escaped(text, arena, row_op(row));
    text_format(text, "%s\"%s];\n", constraints ? text_string(constraints) : "",
                constraints        ? ", fillcolor=\"#fff1c2\""
                : row->is_input    ? ", shape=ellipse, fillcolor=\"#dcebff\""
                : row->is_constant ? ", color=gray, fontcolor=gray40"
                                   : "");
}

/* A body is a cluster. Its box lies in those of the bodies around it, which may be opened again and again. */
static void open_clusters(Text *text, Arena *arena, const Body *body, Map *numbers)
{
    if (!body)
        return;
    open_clusters(text, arena, body->outer, numbers);
    int next = (int)numbers->count, number = *map_number(arena, numbers, body, next);
    text_format(text, "  subgraph cluster%d {", number);
    if (number != next)
        return;
    text_add(text, " color=gray; label=\"");
    add_escaped(text, arena, body_string(arena, body));
    text_add(text, "\";");
}

void report_dot(Text *text, const Inspection *inspection)
{
    Scratch scratch;
    Arena *arena = scratch_begin(text->arena->env, &scratch);
    text_add(text, "digraph model {\n  labelloc=t;\n  label=\"");
    for (int i = 0; i < inspection->accepts.count; i++) {
        text_add(text, i ? ", " : "accepts ");
        pred_print(text, inspection->accepts.items[i]);
    }
    text_add(text, "\";\n  node [shape=box, style=filled, fillcolor=white];\n  edge [fontsize=11];\n");
    Map labels = constraint_labels(arena, inspection), shown = {0}, clusters = {0};
    for (int i = 0; i < inspection->values.count; i++) {
        const ValueRow *row = inspection->values.items[i];
        open_clusters(text, arena, row->body, &clusters);
        add_value(text, arena, row, map_get(&labels, row));
        for (const Body *body = row->body; body; body = body->outer)
            text_add(text, body->outer ? "  }" : "  }\n");
        map_put(arena, &shown, row, row);
        for (int j = 0; j < row->operands.count; j++)
            if (map_get(&shown, row->operands.items[j]))
                add_edge(text, arena, row->operands.items[j], 'v', row->index);
    }
    for (int i = 0; i < inspection->outputs.count; i++) {
        const OutputRow *output = &inspection->outputs.items[i];
        text_format(text, "  o%d [label=\"", i);
        add_escaped(text, arena, output->name);
        text_format(text, "\\n%s\", shape=ellipse, fillcolor=\"#dcf5e0\"];\n",
                    output->is_update ? "update" : "output");
        add_edge(text, arena, output->value, 'o', i);
    }
    text_add(text, "}\n");
    scratch_end(&scratch);
}
