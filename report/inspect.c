/* Lists a model's values, symbols and constraints under their source names. */
#include "report/inspect.h"

#include "ir/bindings.h"
#include "ir/build/builder.h"
#include "report/why.h"
#include "symshape/solved/solve.h"

enum { MOST_SHOWN_ELEMENTS = 32 };

typedef struct Inspector {
    Arena *arena;
    const Graph *graph;
    Inspection *result;
    ValueRow **rows; /* by value id: the first row of that value */
    Map by_name;
    int *visits; /* by value id: 1 + the last row whose search for operands came by */
    VEC(Value) pending;
} Inspector;

static Dims simplified(const Inspector *inspector, Dims dims)
{
    Dim *items = NEW_ARRAY(inspector->arena, Dim, dims.count);
    for (int i = 0; i < dims.count; i++)
        items[i] = facts_simplify(inspector->graph->facts, dims.items[i]);
    return (Dims){items, dims.count};
}

static void push_values(Inspector *inspector, Values values)
{
    for (int i = values.count - 1; i >= 0; i--)
        if (values.items[i])
            PUSH(inspector->arena, &inspector->pending, values.items[i]);
}

/* An importer may build several nodes for one source op. The search goes through those, up to earlier rows.
 */
static void find_operands(Inspector *inspector, ValueRow *row, SourceValue source)
{
    push_values(inspector, VALUES(source.value));
    push_values(inspector, source.operands);
    while (inspector->pending.count) {
        Value next = inspector->pending.items[--inspector->pending.count];
        if (inspector->visits[next->id] > row->index)
            continue;
        inspector->visits[next->id] = row->index + 1;
        if (inspector->rows[next->id])
            PUSH(inspector->arena, &row->operands, inspector->rows[next->id]);
        else
            push_values(inspector, (Values){next->node->operands, next->node->operand_count});
    }
}

static bool is_small(Value value)
{
    Tensor shape;
    return type_is_static(value->type, &shape) && tensor_count(&shape) <= MOST_SHOWN_ELEMENTS;
}

static void describe_value(Inspector *inspector, ValueRow *row, Value value)
{
    Primitive primitive = value->node->op->primitive;
    row->is_input = primitive == PRIM_INPUT && !inspector->rows[value->id];
    row->type =
        row->is_input ? value->type : type_with(dtype_of(value), simplified(inspector, shape_of(value)));
    Dims data;
    if (dtype_is_integer(dtype_of(value)) && is_small(value) && known_dims(value, &data))
        row->data = simplified(inspector, data);
    row->is_constant = primitive == PRIM_CONST && (value->known.bytes || value->known.missing);
    if (!inspector->rows[value->id])
        inspector->rows[value->id] = row;
}

static ValueRow *add_row(Inspector *inspector, SourceValue source)
{
    ValueRow *row = NEW(inspector->arena, ValueRow);
    *row = (ValueRow){.name = source.name,
                      .site = source.site,
                      .value = source.value,
                      .index = inspector->result->values.count};
    find_operands(inspector, row, source);
    if (source.value)
        describe_value(inspector, row, source.value);
    PUSH(inspector->arena, &inspector->result->values, row);
    map_put_string(inspector->arena, &inspector->by_name, row->name, row);
    return row;
}

/* The row of that name if it is this value's, else the value's first one, else a new one. */
static const ValueRow *row_for(Inspector *inspector, const char *name, Value value)
{
    const ValueRow *named = map_get_string(&inspector->by_name, name);
    if (named && named->value == value)
        return named;
    if (value && inspector->rows[value->id])
        return inspector->rows[value->id];
    return add_row(inspector, (SourceValue){name, value, value ? value->node->site : (Site){0}, NO_VALUES});
}

static void list_values(Inspector *inspector)
{
    const Graph *graph = inspector->graph;
    Inspection *result = inspector->result;
    for (int i = 0; i < graph->inputs.count; i++) {
        Value input = graph->inputs.items[i];
        PUSH(inspector->arena, &result->inputs, row_for(inspector, input->name, input));
    }
    for (int i = 0; i < graph->source_values.count; i++) {
        SourceValue source = graph->source_values.items[i];
        if (!source.value || graph_find_input(graph, source.name) != source.value)
            add_row(inspector, source);
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        Output output = graph->outputs.items[i];
        PUSH(inspector->arena, &result->outputs,
             (OutputRow){output.name, row_for(inspector, output.name, output.value), false});
    }
    for (int i = 0; i < graph->updates.count; i++) {
        Update update = graph->updates.items[i];
        const ValueRow *row = inspector->rows[update.value->id];
        PUSH(inspector->arena, &result->outputs,
             (OutputRow){update.input->name, row ? row : inspector->rows[update.input->id], true});
    }
}

static const ValueRow *row_at(const Inspector *inspector, Site site)
{
    return site.value ? map_get_string(&inspector->by_name, site.value) : NULL;
}

/* A symbol that was fixed, or whose input got another type, is declared but no part of the model. */
static void list_symbols(const Inspector *inspector)
{
    Arena *arena = inspector->arena;
    const Graph *graph = inspector->graph;
    Inspection *result = inspector->result;
    Binding *bindings;
    Map binding_of = {0}, example_of = {0};
    for (int i = graph_bindings(graph, arena, &bindings) - 1; i >= 0; i--)
        map_put(arena, &binding_of, bindings[i].symbol, &bindings[i]);
    SymbolSizes example = {0};
    result->has_example = facts_example(graph->facts, arena, (SymbolSizes){0}, &example);
    for (int i = 0; result->has_example && i < example.count; i++)
        map_put(arena, &example_of, example.items[i].symbol, &example.items[i].value);

    for (int i = 0; i < facts_symbol_count(graph->facts); i++) {
        const Symbol *symbol = facts_symbol(graph->facts, i);
        const Binding *binding = map_get(&binding_of, symbol->dim);
        const int64_t *size = map_get(&example_of, symbol->dim);
        const Node *definer = graph_definer(graph, symbol->dim);
        if (binding)
            PUSH(arena, &result->symbols,
                 (SymbolRow){symbol->name, false, result->inputs.items[binding->input], binding->axis,
                             size ? *size : 1});
        else if (definer)
            PUSH(arena, &result->symbols,
                 (SymbolRow){symbol->name, true, row_at(inspector, definer->site), 0, 0});
    }
}

static void list_constraints(const Inspector *inspector)
{
    const Facts *facts = inspector->graph->facts;
    for (int i = 0; i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        if (fact->kind != FACT_GIVEN)
            PUSH(inspector->arena, &inspector->result->constraints,
                 (ConstraintRow){fact, row_at(inspector, fact->origin)});
    }
}

static const char *model_name(const Graph *graph)
{
    const Source *source = graph->source_values.count ? graph->source_values.items[0].site.source : NULL;
    return source ? source->name : graph->name ? graph->name : "main";
}

const Inspection *inspect(Arena *arena, const Graph *graph, const char *why, Decomposer decompose)
{
    facts_check_consistent(graph->facts);
    Inspection *result = NEW(arena, Inspection);
    result->model = model_name(graph);
    result->unsupported = graph->unsupported.items;
    result->unsupported_count = graph->unsupported.count;
    Inspector inspector = {
        .arena = arena,
        .graph = graph,
        .result = result,
        .rows = NEW_ARRAY(arena, ValueRow *, graph->value_count),
        .visits = NEW_ARRAY(arena, int, graph->value_count),
    };
    list_values(&inspector);
    list_symbols(&inspector);
    list_constraints(&inspector);
    result->accepts = facts_accepts(graph->facts, arena);
    if (why)
        narrow_to_cause(arena, result, graph, why);
    else
        result->cost = estimate_cost(arena, graph, decompose);
    return result;
}
