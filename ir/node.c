/* Makes nodes and their results, and reads their attributes. */
#include "ir/node.h"

#include "ir/building.h"
#include "ir/graph_facts.h"
#include "ir/lists.h"

#include <string.h>

Node *node_new(Graph *graph, const OpDef *op, Values operands)
{
    Arena *arena = node_arena(graph);
    Node *node = NEW(arena, Node);
    *node = (Node){.graph = graph, .op = op, .id = graph->node_count++, .site = graph->env->site};
    node->operand_count = MAX(operands.count, op->operand_count);
    node->operands = NEW_ARRAY(arena, Value, node->operand_count);
    for (int i = 0; i < operands.count; i++)
        node->operands[i] = operands.items[i];
    node->attrs = NEW_ARRAY(arena, Attr, op->attr_count);
    return node;
}

Value node_add_result(Node *node, Type type)
{
    Graph *graph = node->graph;
    Arena *arena = node_arena(graph);
    type_check(graph->env, type);
    int count = node->result_count;
    if ((count & (count - 1)) == 0) { /* the array is full at each power of two */
        Value *results = NEW_ARRAY(arena, Value, MAX(2 * count, 1));
        for (int i = 0; i < count; i++)
            results[i] = node->results[i];
        node->results = results;
    }
    Value value = NEW(arena, struct ValueDef);
    type.dims = COPY_ARRAY(arena, Dim, type.dims, type.rank);
    *value = (struct ValueDef){
        .graph = graph, .node = node, .index = count, .id = graph->value_count++, .type = type};
    node->results[node->result_count++] = value;
    return value;
}

void node_adopt_symbols(Node *node, Dims symbols)
{
    Graph *graph = node->graph;
    Building *building = graph->building;
    if (symbols.count == 0)
        return;
    Dims all = dims_join(graph, node->defines, symbols);
    node->defines = (Dims){COPY_ARRAY(node_arena(graph), Dim, all.items, all.count), all.count};
    CHECKPOINT_SAVE(graph->facts, building->trial_symbols);
    for (int i = 0; i < symbols.count; i++)
        if (building->in_trial)
            PUSH(&graph->arena, &building->trial_symbols, symbols.items[i]);
        else
            graph_set_definer(graph, symbols.items[i], node);
    const Dim *known = node->op->primitive == PRIM_EXTENT ? node->operands[0]->known.elements : NULL;
    if (known && known[0] && !building->in_trial)
        map_put(&graph->arena, &building->extent_of_dim, known[0], node);
}

Dim node_define_symbol(Node *node)
{
    Graph *graph = node->graph;
    Dims *names = &graph->building->next_symbols;
    Dim symbol;
    if (names->count) {
        symbol = graph_declare(graph, dim_symbol_name(names->items[0]), true);
        CHECKPOINT_SAVE(graph->facts, *names);
        *names = (Dims){names->items + 1, names->count - 1};
    } else {
        symbol = graph_declare_fresh(graph, true);
    }
    node_adopt_symbols(node, DIMS(symbol));
    PUSH(&graph->arena, &graph->building->defined_symbols, symbol);
    return symbol;
}

Values results_of(const Node *node, Values results)
{
    return values_copy(builder_arena(node->graph), results);
}

void node_set_attr(Node *node, Attr attr)
{
    Graph *graph = node->graph;
    int index = op_attr_index(graph->env, node->op, attr.name);
    const Attr *spec = &node->op->attrs[index].fallback;
    node->attrs[index] = attr_convert(node_arena(graph), graph->pool, &attr, spec->kind);
    node->attrs[index].name = spec->name;
    node->attrs[index].given = true;
    if (spec->kind == ATTR_FUNCTION)
        graph_share_function(graph, attr.function);
}

const Attr *node_attr(const Node *node, const char *name)
{
    return &node->attrs[op_attr_index(node->graph->env, node->op, name)];
}

static const Attr *attr_of_kind(const Node *node, const char *name, AttrKind kind)
{
    const Attr *attr = node_attr(node, name);
    if (attr->kind != kind)
        fail_as(node->graph->env, STATUS_USAGE, "the attribute '%s' of %s is %s, not %s", name,
                node->op->name, attr_kind_name(attr->kind), attr_kind_name(kind));
    return attr;
}

bool attr_given(const Node *node, const char *name)
{
    return node_attr(node, name)->given;
}

int attr_choice(const Node *node, const char *name, const char *const *choices)
{
    const char *chosen = attr_string(node, name);
    chosen = chosen ? chosen : "";
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], chosen) == 0)
            return i;
    Text list = {.arena = builder_arena(node->graph)};
    for (int i = 0; choices[i]; i++)
        text_format(&list, "%s\"%s\"", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    fail(node->graph->env, "%s must be %s, not \"%.200s\"", name, text_string(&list), chosen);
}

int64_t attr_int(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_INT)->integer;
}

Dim attr_dim(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_DIM)->dim;
}

double attr_float(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_FLOAT)->real;
}

bool attr_bool(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_BOOL)->flag;
}

const char *attr_string(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_STRING)->string;
}

DType attr_dtype(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_DTYPE)->dtype;
}

Ints attr_ints(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_INTS)->ints;
}

Dims attr_dims(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_DIMS)->dims;
}

Floats attr_floats(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_FLOATS)->floats;
}

const Graph *attr_function(const Node *node, const char *name)
{
    return attr_of_kind(node, name, ATTR_FUNCTION)->function;
}
