#include "report/values.h"

#include "ir/build/builder.h"
#include "report/bodies.h"

enum { MOST_SHOWN_ELEMENTS = 32, MOST_LINKS_OF_A_NODE = 1 << 16 };

/* The entry function, or one use of another. */
typedef struct FunctionUse {
    RowIndex *index;
    const Graph *graph;
    const Body *body;
    struct FunctionUse *outer;
    const Node *node;   /* of the outer use */
    const char *prefix; /* for a name that is taken */
    Instance sizes;     /* of its symbols, in those of the report */
    Pred path;          /* what is known of the sizes where it runs */
    ValueRow **rows;    /* by value id: the first row of that value */
    int *visits;        /* by value id: the last search that came by */
    Map inner;          /* a node, to the uses of its functions */
} FunctionUse;

typedef struct UsedValue {
    FunctionUse *use;
    Value value;
} UsedValue;

struct RowIndex {
    Arena *arena;
    Facts *facts;
    Inspection *result;
    Map by_name, by_site; /* the second has the rows of bodies, whose ops may share a name with others */
    Map names;            /* those of the entry's values, and of the rows so far */
    Map locals, suffixes; /* the local symbols as a set; a name, to the last number that was put behind it */
    VEC(Site) local_sites;
    int searches;
    VEC(UsedValue) pending;
};

static const char *site_key(Arena *arena, Site site)
{
    return arena_format(arena, "%d:%d:%s:%s", site.line, site.column, site.node ? site.node : "", site.value);
}

const ValueRow *row_at(const RowIndex *index, Site site)
{
    if (!site.value)
        return NULL;
    const ValueRow *inner =
        index->by_site.count ? map_get_string(&index->by_site, site_key(index->arena, site)) : NULL;
    return inner ? inner : map_get_string(&index->by_name, site.value);
}

static const char *numbered(RowIndex *index, const char *stem)
{
    int *last = map_get_string(&index->suffixes, stem);
    if (!last) {
        last = COPY_ARRAY(index->arena, int, &(int){1}, 1);
        map_put_string(index->arena, &index->suffixes, stem, last);
    }
    return arena_format(index->arena, "%s_%d", stem, ++*last);
}

static Dim add_local_symbol(const FunctionUse *use, Dim own, SymbolSource source, Site site)
{
    RowIndex *index = use->index;
    Dim symbol = own;
    while (facts_find_symbol(index->facts, dim_symbol_name(symbol)) || map_get(&index->locals, symbol))
        symbol = dim_symbol(use->graph->pool, numbered(index, dim_symbol_name(own)));
    map_put(index->arena, &index->locals, symbol, symbol);
    PUSH(index->arena, &index->result->local_symbols,
         (SymbolRow){dim_symbol_name(symbol), symbol, source, .body = use->body});
    PUSH(index->arena, &index->local_sites, site);
    return symbol;
}

static Dim reported_symbol(void *user, Dim own)
{
    FunctionUse *use = user;
    Dim size = instance_symbol(&use->sizes, own);
    if (size || !use->outer)
        return size;
    const Node *definer = graph_definer(use->graph, own);
    size =
        add_local_symbol(use, own, definer ? FROM_DATA : FROM_CARRIED, (definer ? definer : use->node)->site);
    map_put(use->index->arena, &use->sizes.sizes, own, size);
    return size;
}

static Dims reported(FunctionUse *use, Dims dims, bool simplify)
{
    Dim *items = COPY_ARRAY(use->index->arena, Dim, dims.items, dims.count);
    for (Dim *dim = items; dim < items + dims.count; dim++) {
        if (use->outer)
            *dim = dim_substitute(simplify ? facts_simplify(use->graph->facts, *dim) : *dim, reported_symbol,
                                  use);
        *dim = simplify ? facts_simplify(use->index->facts, *dim) : *dim;
    }
    return (Dims){items, dims.count};
}

static void push_values(FunctionUse *use, Values values)
{
    for (int i = values.count - 1; i >= 0; i--)
        if (values.items[i])
            PUSH(use->index->arena, &use->index->pending, (UsedValue){use, values.items[i]});
}

/* To link each of n results to each of n operands takes quadratic time. So the last results of a huge loop or
 * branch are linked only to what its functions return, and to the operands by way of those. */
static Values linked_operands(Value value, Values operands)
{
    return value && (int64_t)value->index * operands.count > MOST_LINKS_OF_A_NODE &&
                   node_functions(value->node, (const Graph *[MOST_FUNCTIONS]){0})
               ? NO_VALUES
               : operands;
}

/* The search goes on past a value without a row: to its operands, into the functions of its op, or from a
 * parameter to its argument. */
static void push_sources(FunctionUse *use, Value value)
{
    const Node *node = value->node;
    FunctionUse **inner = (FunctionUse **)map_get(&use->inner, node);
    for (int i = MOST_FUNCTIONS - 1; inner && i >= 0; i--)
        if (inner[i])
            push_values(inner[i], VALUES(inner[i]->graph->outputs.items[value->index].value));
    push_values(use, linked_operands(value, (Values){node->operands, node->operand_count}));
    if (!use->outer || node->op->primitive != PRIM_INPUT)
        return;
    const Node *caller = use->node;
    int skipped = use->graph->inputs.count - caller->operand_count;
    int position = graph_input_position(use->graph, value);
    if (position >= MAX(skipped, 0))
        push_values(use->outer, VALUES(caller->operands[position - skipped]));
}

/* The next value that the current search has not seen. Its use is NULL at the end. */
static UsedValue next_place(RowIndex *index)
{
    while (index->pending.count) {
        UsedValue place = index->pending.items[--index->pending.count];
        if (place.use->visits[place.value->id] == index->searches)
            continue;
        place.use->visits[place.value->id] = index->searches;
        return place;
    }
    return (UsedValue){0};
}

static void begin_search(FunctionUse *use, SourceValue source)
{
    use->index->searches++;
    push_values(use, VALUES(source.value));
    push_values(use, linked_operands(source.value, source.operands));
}

/* An importer may build several nodes for one source op. The search passes those, up to earlier rows. */
static void find_operands(FunctionUse *use, ValueRow *row, SourceValue source)
{
    RowIndex *index = use->index;
    begin_search(use, source);
    for (UsedValue place = next_place(index); place.use; place = next_place(index)) {
        if (place.use->rows[place.value->id])
            PUSH(index->arena, &row->operands, place.use->rows[place.value->id]);
        else
            push_sources(place.use, place.value);
    }
}

static bool has_local(const RowIndex *index, Dims dims)
{
    for (int i = 0; i < dims.count; i++)
        if (dims_any_in(dim_symbols(dims.items[i]), &index->locals))
            return true;
    return false;
}

static void describe_value(FunctionUse *use, ValueRow *row, Value value)
{
    Primitive primitive = value->node->op->primitive;
    row->is_input = primitive == PRIM_INPUT && !use->outer && !use->rows[value->id];
    Dims shape = reported(use, shape_of(value), !row->is_input), data;
    row->type = type_with(dtype_of(value), shape);
    row->inferred = use->outer ? row->type : value->type;
    if (dtype_is_integer(dtype_of(value)) && type_static_count(value->type) <= MOST_SHOWN_ELEMENTS &&
        known_dims(value, &data))
        row->data = reported(use, data, true);
    row->is_local = use->outer && (has_local(use->index, shape) || has_local(use->index, row->data));
    row->is_constant = primitive == PRIM_CONST && (value->known.bytes || value->known.missing);
    if (!use->rows[value->id])
        use->rows[value->id] = row;
}

static const char *free_name(const FunctionUse *use, const char *wanted)
{
    RowIndex *index = use->index;
    if (map_get_string(&index->names, wanted))
        wanted = arena_format(index->arena, "%s%s", use->prefix, wanted);
    const char *name = wanted;
    while (map_get_string(&index->names, name))
        name = numbered(index, wanted);
    map_put_string(index->arena, &index->names, name, name);
    return name;
}

static void list_bodies(FunctionUse *use, SourceValue source);

static ValueRow *add_row(FunctionUse *use, SourceValue source)
{
    RowIndex *index = use->index;
    if (use->graph->depth)
        list_bodies(use, source);
    ValueRow *row = NEW(index->arena, ValueRow);
    *row = (ValueRow){.name = use->outer ? free_name(use, source.name) : source.name,
                      .site = source.site,
                      .value = source.value,
                      .body = use->body,
                      .index = index->result->values.count};
    find_operands(use, row, source);
    if (source.value)
        describe_value(use, row, source.value);
    PUSH(index->arena, &index->result->values, row);
    map_put_string(index->arena, &index->by_name, row->name, row);
    const char *key = use->outer && row->site.value ? site_key(index->arena, row->site) : NULL;
    if (key && !map_get_string(&index->by_site, key))
        map_put_string(index->arena, &index->by_site, key, row);
    return row;
}

static FunctionUse *use_new(RowIndex *index, const Graph *graph)
{
    FunctionUse *use = NEW(index->arena, FunctionUse);
    *use = (FunctionUse){.index = index,
                         .graph = graph,
                         .prefix = "",
                         .sizes = {graph, index->arena, {0}},
                         .path = pred_bool(graph->pool, true),
                         .rows = NEW_ARRAY(index->arena, ValueRow *, graph->value_count),
                         .visits = NEW_ARRAY(index->arena, int, graph->value_count)};
    return use;
}

/* Says when the body runs. For a loop, the outer use learns what the placeholder of the trip stands for. */
static void describe_path(FunctionUse *use, Body *body, bool is_first)
{
    FunctionUse *outer = use->outer;
    const Node *node = use->node;
    Pred taken = node->op->primitive == PRIM_IF ? condition_pred(node->operands[0]) : NULL;
    if (taken)
        taken = body->condition = pred_substitute(is_first ? taken : pred_not(taken), reported_symbol, outer);
    if (node->op->primitive == PRIM_LOOP) {
        body->trips = reported(outer, DIMS(loop_trips(node)), true).items[0];
        body->trip = add_local_symbol(use, dim_of(use->graph->inputs.items[0], 0), FROM_TRIP, node->site);
        map_put(use->index->arena, &outer->sizes.sizes, trip_placeholder(use->graph->pool), body->trip);
        taken = pred_lt(body->trip, body->trips);
    }
    use->path = taken ? pred_and(outer->path, taken) : outer->path;
}

static FunctionUse *enter_function(FunctionUse *outer, const Node *node, const Graph *function, bool is_first)
{
    Arena *arena = outer->index->arena;
    Primitive primitive = node->op->primitive;
    const char *role = primitive == PRIM_LOOP ? "loop"
                       : primitive != PRIM_IF ? "call"
                       : is_first             ? "then"
                                              : "else";
    const char *owner = node->site.value ? node->site.value : function->name;
    Body *body = NEW(arena, Body);
    *body = (Body){owner, role, outer->body, .depth = outer->body ? outer->body->depth + 1 : 1};
    FunctionUse *use = use_new(outer->index, function);
    use->body = body;
    use->outer = outer;
    use->node = node;
    use->prefix = primitive == PRIM_IF ? arena_format(arena, "%.400s%s/%s/", outer->prefix, owner, role)
                                       : arena_format(arena, "%.400s%s/", outer->prefix, owner);
    describe_path(use, body, is_first);
    Instance own = sizes_inside(arena, node, function);
    for (int i = 0; i < facts_symbol_count(function->facts); i++) {
        Dim symbol = facts_symbol(function->facts, i)->dim, size = instance_symbol(&own, symbol);
        if (size)
            map_put(arena, &use->sizes.sizes, symbol, dim_substitute(size, reported_symbol, outer));
    }
    return use;
}

/* Those that the model's own constraints do not already ensure. */
static void list_inner_constraints(FunctionUse *use)
{
    RowIndex *index = use->index;
    for (int i = 0; i < facts_count(use->graph->facts); i++) {
        Fact fact = *facts_get(use->graph->facts, i);
        if (fact.kind != FACT_REQUIRED && fact.kind != FACT_ASSUMED)
            continue;
        fact.pred = pred_substitute(fact.pred, reported_symbol, use);
        if (!facts_prove(index->facts, pred_or(pred_not(use->path), fact.pred)))
            PUSH(index->arena, &index->result->inner_constraints,
                 (ConstraintRow){COPY_ARRAY(index->arena, Fact, &fact, 1), row_at(index, fact.origin),
                                 use->body});
    }
}

static void list_functions(FunctionUse *use, const Node *node)
{
    const Graph *functions[MOST_FUNCTIONS];
    FunctionUse **inner = NEW_ARRAY(use->index->arena, FunctionUse *, MOST_FUNCTIONS);
    for (int i = 0, count = node_functions(node, functions); i < count; i++) {
        inner[i] = enter_function(use, node, functions[i], i == 0);
        for (int k = 0; k < functions[i]->source_values.count; k++)
            add_row(inner[i], functions[i]->source_values.items[k]);
        list_inner_constraints(inner[i]);
    }
    map_put(use->index->arena, &use->inner, node, (void *)inner);
}

/* Lists the functions of the nodes that were built for this source value. */
static void list_bodies(FunctionUse *use, SourceValue source)
{
    RowIndex *index = use->index;
    VEC(const Node *) found = {0};
    const Graph *functions[MOST_FUNCTIONS];
    begin_search(use, source);
    for (UsedValue place = next_place(index); place.use; place = next_place(index)) {
        const Node *node = place.value->node;
        if (use->rows[place.value->id])
            continue;
        if (node_functions(node, functions))
            PUSH(index->arena, &found, node);
        push_values(use, linked_operands(place.value, (Values){node->operands, node->operand_count}));
    }
    for (int i = found.count - 1; i >= 0; i--)
        if (!map_get(&use->inner, found.items[i]))
            list_functions(use, found.items[i]);
}

/* The row of that name if it is this value's, else the value's first one, else a new one. */
static const ValueRow *row_for(FunctionUse *entry, const char *name, Value value)
{
    const ValueRow *named = map_get_string(&entry->index->by_name, name);
    if (named && named->value == value)
        return named;
    if (value && entry->rows[value->id])
        return entry->rows[value->id];
    return add_row(entry, (SourceValue){name, value, value ? value->node->site : (Site){0}, NO_VALUES});
}

static void reserve_names(RowIndex *index, const Graph *graph)
{
    for (int i = 0; i < graph->inputs.count; i++)
        map_put_string(index->arena, &index->names, graph->inputs.items[i]->name, graph);
    for (int i = 0; i < graph->source_values.count; i++)
        map_put_string(index->arena, &index->names, graph->source_values.items[i].name, graph);
    for (int i = 0; i < graph->outputs.count; i++)
        map_put_string(index->arena, &index->names, graph->outputs.items[i].name, graph);
}

static void list_outputs(FunctionUse *entry)
{
    const Graph *graph = entry->graph;
    Arena *arena = entry->index->arena;
    Inspection *result = entry->index->result;
    for (int i = 0; i < graph->outputs.count; i++) {
        Output output = graph->outputs.items[i];
        PUSH(arena, &result->outputs,
             (OutputRow){output.name, row_for(entry, output.name, output.value), false});
    }
    for (int i = 0; i < graph->updates.count; i++) {
        Update update = graph->updates.items[i];
        const ValueRow *row = entry->rows[update.value->id];
        PUSH(arena, &result->outputs,
             (OutputRow){update.input->name, row ? row : entry->rows[update.input->id], true});
    }
}

const RowIndex *list_values(Arena *arena, const Graph *graph, Inspection *result)
{
    RowIndex *index = NEW(arena, RowIndex);
    *index = (RowIndex){.arena = arena, .facts = graph->facts, .result = result};
    FunctionUse *entry = use_new(index, graph);
    if (graph->depth)
        reserve_names(index, graph);
    for (int i = 0; i < graph->inputs.count; i++)
        PUSH(arena, &result->inputs, row_for(entry, graph->inputs.items[i]->name, graph->inputs.items[i]));
    for (int i = 0; i < graph->source_values.count; i++) {
        SourceValue source = graph->source_values.items[i];
        if (!source.value || graph_find_input(graph, source.name) != source.value)
            add_row(entry, source);
    }
    list_outputs(entry);
    for (int i = 0; i < index->local_sites.count; i++)
        result->local_symbols.items[i].value = row_at(index, index->local_sites.items[i]);
    return index;
}
