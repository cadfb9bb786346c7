#include "report/values.h"

#include "ir/build/builder.h"
#include "report/bodies.h"

enum { MOST_SHOWN_ELEMENTS = 32 };

/* The entry function, or one use of another. */
typedef struct Frame {
    RowIndex *index;
    const Graph *graph;
    const Body *body;
    struct Frame *outer;
    const Node *node;   /* of the outer frame */
    const char *prefix; /* for a name that is taken */
    Instance sizes;     /* of its symbols, in those of the report */
    Pred path;          /* what is known of the sizes where it runs */
    ValueRow **rows;    /* by value id: the first row of that value */
    int *visits;        /* by value id: the last search that came by */
    Map inner;          /* a node, to the frames of its functions */
} Frame;

typedef struct Place {
    Frame *frame;
    Value value;
} Place;

struct RowIndex {
    Arena *arena;
    Facts *facts;
    Inspection *result;
    Map by_name, by_site; /* the second has the rows of bodies, whose ops may share a name with others */
    Map names;            /* those of the entry's values, and of the rows so far */
    Map locals, suffixes; /* the local symbols as a set; a name, to the last number that was put behind it */
    VEC(Site) local_sites;
    int searches;
    VEC(Place) pending;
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

static Dim add_local_symbol(const Frame *frame, Dim own, SymbolSource source, Site site)
{
    RowIndex *index = frame->index;
    Dim symbol = own;
    while (facts_find_symbol(index->facts, dim_symbol_name(symbol)) || map_get(&index->locals, symbol))
        symbol = dim_symbol(frame->graph->pool, numbered(index, dim_symbol_name(own)));
    map_put(index->arena, &index->locals, symbol, symbol);
    PUSH(index->arena, &index->result->local_symbols,
         (SymbolRow){dim_symbol_name(symbol), symbol, source, .body = frame->body});
    PUSH(index->arena, &index->local_sites, site);
    return symbol;
}

static Dim reported_symbol(void *user, Dim own)
{
    Frame *frame = user;
    Dim size = instance_symbol(&frame->sizes, own);
    if (size || !frame->outer)
        return size;
    const Node *definer = graph_definer(frame->graph, own);
    size = add_local_symbol(frame, own, definer ? FROM_DATA : FROM_CARRIED,
                            (definer ? definer : frame->node)->site);
    map_put(frame->index->arena, &frame->sizes.sizes, own, size);
    return size;
}

static Dims reported(Frame *frame, Dims dims, bool simplify)
{
    Dim *items = COPY_ARRAY(frame->index->arena, Dim, dims.items, dims.count);
    for (Dim *dim = items; dim < items + dims.count; dim++) {
        if (frame->outer)
            *dim = dim_substitute(simplify ? facts_simplify(frame->graph->facts, *dim) : *dim,
                                  reported_symbol, frame);
        *dim = simplify ? facts_simplify(frame->index->facts, *dim) : *dim;
    }
    return (Dims){items, dims.count};
}

static void push_values(Frame *frame, Values values)
{
    for (int i = values.count - 1; i >= 0; i--)
        if (values.items[i])
            PUSH(frame->index->arena, &frame->index->pending, (Place){frame, values.items[i]});
}

/* A value without a row is passed through: to its operands, into the functions of its op, or out of its own.
 */
static void push_sources(Frame *frame, Value value)
{
    const Node *node = value->node;
    Frame **inner = (Frame **)map_get(&frame->inner, node);
    for (int i = MOST_FUNCTIONS - 1; inner && i >= 0; i--)
        if (inner[i])
            push_values(inner[i], VALUES(inner[i]->graph->outputs.items[value->index].value));
    push_values(frame, (Values){node->operands, node->operand_count});
    if (!frame->outer || node->op->primitive != PRIM_INPUT)
        return;
    const Node *caller = frame->node;
    int skipped = frame->graph->inputs.count - caller->operand_count;
    for (int i = MAX(skipped, 0); i < frame->graph->inputs.count; i++)
        if (frame->graph->inputs.items[i] == value)
            push_values(frame->outer, VALUES(caller->operands[i - skipped]));
}

/* The next value that the current search has not seen. Its frame is NULL at the end. */
static Place next_place(RowIndex *index)
{
    while (index->pending.count) {
        Place place = index->pending.items[--index->pending.count];
        if (place.frame->visits[place.value->id] == index->searches)
            continue;
        place.frame->visits[place.value->id] = index->searches;
        return place;
    }
    return (Place){0};
}

static void begin_search(Frame *frame, SourceValue source)
{
    frame->index->searches++;
    push_values(frame, VALUES(source.value));
    push_values(frame, source.operands);
}

/* An importer may build several nodes for one source op. The search goes through those, up to earlier rows.
 */
static void find_operands(Frame *frame, ValueRow *row, SourceValue source)
{
    RowIndex *index = frame->index;
    begin_search(frame, source);
    for (Place place = next_place(index); place.frame; place = next_place(index)) {
        if (place.frame->rows[place.value->id])
            PUSH(index->arena, &row->operands, place.frame->rows[place.value->id]);
        else
            push_sources(place.frame, place.value);
    }
}

static bool is_small(Value value)
{
    Tensor shape;
    return type_is_static(value->type, &shape) && tensor_count(&shape) <= MOST_SHOWN_ELEMENTS;
}

typedef struct LocalSearch {
    const Map *locals;
    bool found;
} LocalSearch;

static void look_for_local(void *user, Dim symbol)
{
    LocalSearch *search = user;
    search->found |= map_get(search->locals, symbol) != NULL;
}

static bool has_local(const RowIndex *index, Dims dims)
{
    LocalSearch search = {&index->locals, false};
    for (int i = 0; index->locals.count && i < dims.count; i++)
        dim_visit_symbols(dims.items[i], look_for_local, &search);
    return search.found;
}

static void describe_value(Frame *frame, ValueRow *row, Value value)
{
    Primitive primitive = value->node->op->primitive;
    row->is_input = primitive == PRIM_INPUT && !frame->outer && !frame->rows[value->id];
    Dims shape = reported(frame, shape_of(value), !row->is_input), data;
    row->type = type_with(dtype_of(value), shape);
    row->inferred = frame->outer ? row->type : value->type;
    if (dtype_is_integer(dtype_of(value)) && is_small(value) && known_dims(value, &data))
        row->data = reported(frame, data, true);
    row->is_local = frame->outer && (has_local(frame->index, shape) || has_local(frame->index, row->data));
    row->is_constant = primitive == PRIM_CONST && (value->known.bytes || value->known.missing);
    if (!frame->rows[value->id])
        frame->rows[value->id] = row;
}

static const char *free_name(const Frame *frame, const char *wanted)
{
    RowIndex *index = frame->index;
    if (map_get_string(&index->names, wanted))
        wanted = arena_format(index->arena, "%s%s", frame->prefix, wanted);
    const char *name = wanted;
    while (map_get_string(&index->names, name))
        name = numbered(index, wanted);
    map_put_string(index->arena, &index->names, name, name);
    return name;
}

static void list_bodies(Frame *frame, SourceValue source);

static ValueRow *add_row(Frame *frame, SourceValue source)
{
    RowIndex *index = frame->index;
    if (frame->graph->depth)
        list_bodies(frame, source);
    ValueRow *row = NEW(index->arena, ValueRow);
    *row = (ValueRow){.name = frame->outer ? free_name(frame, source.name) : source.name,
                      .site = source.site,
                      .value = source.value,
                      .body = frame->body,
                      .index = index->result->values.count};
    find_operands(frame, row, source);
    if (source.value)
        describe_value(frame, row, source.value);
    PUSH(index->arena, &index->result->values, row);
    map_put_string(index->arena, &index->by_name, row->name, row);
    const char *key = frame->outer && row->site.value ? site_key(index->arena, row->site) : NULL;
    if (key && !map_get_string(&index->by_site, key))
        map_put_string(index->arena, &index->by_site, key, row);
    return row;
}

static Frame *frame_new(RowIndex *index, const Graph *graph)
{
    Frame *frame = NEW(index->arena, Frame);
    *frame = (Frame){index,
                     graph,
                     .prefix = "",
                     .sizes = {graph, index->arena, {0}},
                     .path = pred_bool(graph->pool, true),
                     .rows = NEW_ARRAY(index->arena, ValueRow *, graph->value_count),
                     .visits = NEW_ARRAY(index->arena, int, graph->value_count)};
    return frame;
}

/* Says when the body runs. For a loop, the outer frame learns what the placeholder of the trip stands for. */
static void describe_path(Frame *frame, Body *body, bool is_first)
{
    Frame *outer = frame->outer;
    const Node *node = frame->node;
    Pred taken = node->op->primitive == PRIM_IF ? condition_pred(node->operands[0]) : NULL;
    if (taken)
        taken = body->condition = pred_substitute(is_first ? taken : pred_not(taken), reported_symbol, outer);
    if (node->op->primitive == PRIM_LOOP) {
        body->trips = reported(outer, DIMS(loop_trips(node)), true).items[0];
        body->trip = add_local_symbol(frame, dim_of(frame->graph->inputs.items[0], 0), FROM_TRIP, node->site);
        map_put(frame->index->arena, &outer->sizes.sizes, trip_placeholder(frame->graph->pool), body->trip);
        taken = pred_lt(body->trip, body->trips);
    }
    frame->path = taken ? pred_and(outer->path, taken) : outer->path;
}

static Frame *enter_function(Frame *outer, const Node *node, const Graph *function, bool is_first)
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
    Frame *frame = frame_new(outer->index, function);
    frame->body = body;
    frame->outer = outer;
    frame->node = node;
    frame->prefix = primitive == PRIM_IF ? arena_format(arena, "%.400s%s/%s/", outer->prefix, owner, role)
                                         : arena_format(arena, "%.400s%s/", outer->prefix, owner);
    describe_path(frame, body, is_first);
    Instance own = sizes_inside(arena, node, function);
    for (int i = 0; i < facts_symbol_count(function->facts); i++) {
        Dim symbol = facts_symbol(function->facts, i)->dim, size = instance_symbol(&own, symbol);
        if (size)
            map_put(arena, &frame->sizes.sizes, symbol, dim_substitute(size, reported_symbol, outer));
    }
    return frame;
}

/* Those that the model's own constraints do not already ensure. */
static void list_inner_constraints(Frame *frame)
{
    RowIndex *index = frame->index;
    for (int i = 0; i < facts_count(frame->graph->facts); i++) {
        Fact fact = *facts_get(frame->graph->facts, i);
        if (fact.kind != FACT_REQUIRED && fact.kind != FACT_ASSUMED)
            continue;
        fact.pred = pred_substitute(fact.pred, reported_symbol, frame);
        if (!facts_prove(index->facts, pred_or(pred_not(frame->path), fact.pred)))
            PUSH(index->arena, &index->result->inner_constraints,
                 (ConstraintRow){COPY_ARRAY(index->arena, Fact, &fact, 1), row_at(index, fact.origin),
                                 frame->body});
    }
}

static void list_functions(Frame *frame, const Node *node)
{
    const Graph *functions[MOST_FUNCTIONS];
    Frame **inner = NEW_ARRAY(frame->index->arena, Frame *, MOST_FUNCTIONS);
    for (int i = 0, count = node_functions(node, functions); i < count; i++) {
        inner[i] = enter_function(frame, node, functions[i], i == 0);
        for (int k = 0; k < functions[i]->source_values.count; k++)
            add_row(inner[i], functions[i]->source_values.items[k]);
        list_inner_constraints(inner[i]);
    }
    map_put(frame->index->arena, &frame->inner, node, (void *)inner);
}

/* Lists the functions of the nodes that were built for this source value. */
static void list_bodies(Frame *frame, SourceValue source)
{
    RowIndex *index = frame->index;
    VEC(const Node *) found = {0};
    const Graph *functions[MOST_FUNCTIONS];
    begin_search(frame, source);
    for (Place place = next_place(index); place.frame; place = next_place(index)) {
        const Node *node = place.value->node;
        if (frame->rows[place.value->id])
            continue;
        if (node_functions(node, functions))
            PUSH(index->arena, &found, node);
        push_values(frame, (Values){node->operands, node->operand_count});
    }
    for (int i = found.count - 1; i >= 0; i--)
        if (!map_get(&frame->inner, found.items[i]))
            list_functions(frame, found.items[i]);
}

/* The row of that name if it is this value's, else the value's first one, else a new one. */
static const ValueRow *row_for(Frame *entry, const char *name, Value value)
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

static void list_outputs(Frame *entry)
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
    Frame *entry = frame_new(index, graph);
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
