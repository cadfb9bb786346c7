#include "ir/build/unknowns.h"

#include "ir/build/shorthands.h"
#include "ir/building.h"
#include "ir/equal_nodes.h"
#include "ir/known/arithmetic.h"
#include "ir/known/infer.h"

#include <string.h>

enum { MOST_TRACED = 200 }; /* nodes, for one element */

/* A dim that lasts as long as the node that defines its newest symbol, which a checkpoint may take back. */
typedef struct Finding {
    Dim dim;
    const Node *definer;
} Finding;

/* An element that cannot be traced further. Until a symbol gives its value, a placeholder stands for it: a
 * symbol of no graph. Unlike the others it may be negative, so it appears only in sums and products. */
typedef struct Unknown {
    ElementRef place;
    Dim placeholder;
    Finding value;
} Unknown;

static bool still_defines(const Node *node)
{
    return node && node->defines.count && graph_definer(node->graph, node->defines.items[0]) == node;
}

static Dim found_dim(const Finding *finding)
{
    return finding && still_defines(finding->definer) ? finding->dim : NULL;
}

/* Rewrites and `.ir` files name the symbols that they expect. */
static bool may_share_symbols(const Graph *graph, int rule_depth)
{
    const Building *building = graph->building;
    return building->rule_depth == rule_depth && !building->rewritten && !building->next_symbols.count;
}

static bool same_place(const void *stored, const void *wanted)
{
    const ElementRef *a = stored, *b = wanted;
    return a->value == b->value && a->index == b->index;
}

static Unknown *unknown_at(ElementRef place)
{
    Graph *graph = place.value->graph;
    Building *building = graph->building;
    place.value = first_equal_value(place.value);
    uint64_t hash = hash_mix((uintptr_t)place.value, (uint64_t)place.index);
    Unknown *unknown = map_get_hashed(&building->unknowns, hash, &place, same_place);
    if (!unknown) {
        const char *name = arena_format(&graph->arena, "#%zu", building->unknowns.count);
        unknown =
            COPY_ARRAY(&graph->arena, Unknown, (&(Unknown){place, dim_symbol(graph->pool, name), {0}}), 1);
        map_put(&graph->arena, &building->unknown_of_placeholder, unknown->placeholder, unknown);
        map_put_hashed(&graph->arena, &building->unknowns, hash, &unknown->place, same_place, unknown);
    }
    return unknown;
}

typedef struct Placeholders {
    Unknown *last;
    int count;
} Placeholders;

static Placeholders placeholders_in(const Graph *graph, Dim dim)
{
    Placeholders found = {0};
    Dims symbols = dim_symbols(dim);
    for (int i = 0; i < symbols.count; i++) {
        Unknown *unknown = map_get(&graph->building->unknown_of_placeholder, symbols.items[i]);
        if (unknown)
            found = (Placeholders){unknown, found.count + 1};
    }
    return found;
}

/* Tracing. */

typedef struct Trace {
    Value start;
    int budget;
    Dim result;
} Trace;

static Dim trace(Trace *tracing, ElementRef place);

/* Whether it gives the elements of its operand in their order. */
static bool keeps_elements(const Node *node)
{
    return node->op->only_reshapes ||
           (node->op->primitive == PRIM_CAST && dtype_holds_sizes(dtype_of(node->operands[0])));
}

/* NULL if the operand is broadcast, other than from one element. */
static Dim trace_operand(Trace *tracing, ElementRef place, int position)
{
    Value operand = place.value->node->operands[position];
    if (dim_is(element_count(operand), 1))
        return trace(tracing, (ElementRef){operand, 0});
    return element_count(operand) == element_count(place.value)
               ? trace(tracing, (ElementRef){operand, place.index})
               : NULL;
}

static Dim trace_arithmetic(Trace *tracing, ElementRef place)
{
    const Node *node = place.value->node;
    Primitive primitive = node->op->primitive;
    Dim a = trace_operand(tracing, place, 0),
        b = a && node->operand_count == 2 ? trace_operand(tracing, place, 1) : a;
    if (!b)
        return NULL;
    bool keeps_signs =
        primitive == PRIM_ADD || primitive == PRIM_SUB || primitive == PRIM_MUL || primitive == PRIM_NEG;
    if (!keeps_signs && (placeholders_in(node->graph, a).count || placeholders_in(node->graph, b).count))
        return NULL;
    return known_arithmetic(node, a, b);
}

static Dim trace(Trace *tracing, ElementRef place)
{
    Value x = place.value;
    const Node *node = x->node;
    if (x->known.elements && x->known.elements[place.index])
        return x->known.elements[place.index];
    const Unknown *unknown = unknown_at(place);
    Dim dim = found_dim(&unknown->value);
    if (dim || !dtype_holds_sizes(dtype_of(x)) || tracing->budget-- <= 0)
        return dim ? dim : unknown->placeholder;
    if (keeps_elements(node))
        return trace(tracing, (ElementRef){node->operands[0], place.index});
    const ElementRef *sources = known_sources(node);
    if (sources)
        return trace(tracing, sources[place.index]);
    if (primitive_is_pointwise(node->op->primitive) && dtype_holds_sizes(dtype_of(node->operands[0])))
        dim = trace_arithmetic(tracing, place);
    return dim ? dim : unknown->placeholder;
}

static void trace_start(void *argument)
{
    Trace *tracing = argument;
    tracing->result = trace(tracing, (ElementRef){tracing->start, 0});
}

/* The element as a dim over symbols and placeholders, or NULL. */
static Dim traced(Value n)
{
    Trace tracing = {n, MOST_TRACED, NULL};
    if (!may_share_symbols(n->graph, 0) || !dtype_is_integer(dtype_of(n)) || !dim_is(element_count(n), 1))
        return NULL;
    protect_from_invalid(n->graph->env, trace_start,
                         &tracing); /* an expression past a limit just stays unknown */
    return tracing.result;
}

/* The traced element with no placeholder left, or NULL. */
static Dim resolved(Graph *graph, Dim form)
{
    if (form && placeholders_in(graph, form).count)
        return found_dim(map_get(&graph->building->symbol_of_form, form));
    return form ? facts_simplify(graph->facts, form) : NULL;
}

/* Where the form is `rest` plus or minus one unknown, the symbol also gives the value of that. */
static void learn(Dim form, const Node *extent)
{
    Graph *graph = extent->graph;
    Dim symbol = extent->defines.items[0], rest;
    map_put(&graph->arena, &graph->building->symbol_of_form, form,
            COPY_ARRAY(&graph->arena, Finding, (&(Finding){symbol, extent}), 1));
    Placeholders found = placeholders_in(graph, form);
    int64_t sign;
    if (found.count == 1 && dim_linear_in(form, found.last->placeholder, &sign, &rest) &&
        (sign == 1 || sign == -1))
        found.last->value = (Finding){dim_mul_int(dim_sub(symbol, rest), sign), extent};
}

Dim size_if_known(Value n)
{
    Dims elements;
    if (known_dims(n, &elements) && elements.count == 1)
        return elements.items[0];
    return resolved(n->graph, traced(n));
}

Dim SizeFrom(Value n)
{
    Dims elements;
    if (known_dims(n, &elements) && elements.count == 1)
        return elements.items[0];
    Dim form = traced(n), size = resolved(n->graph, form);
    if (size) {
        require(n->graph, pred_at_least(size, 0), "a size cannot be negative");
        return size;
    }
    const Node *extent = Op("extent", VALUES(n), NO_ATTRS)->node;
    if (form)
        learn(form, extent);
    return extent->defines.items[0];
}

/* Definers. */

static Map *definers_like(const Node *node)
{
    Building *building = node->graph->building;
    if (!may_share_symbols(node->graph, 1))
        return NULL;
    if (strcmp(node->op->name, "unique") == 0)
        return &building->unique_of_value;
    return node->op->primitive == PRIM_NONZERO  ? &building->nonzero_of_value
           : node->op->primitive == PRIM_EXTENT ? &building->extent_of_value
                                                : NULL;
}

const Node *earlier_definer(const Node *node)
{
    const Map *definers = definers_like(node);
    const Node *earlier = definers ? map_get(definers, first_equal_value(node->operands[0])) : NULL;
    if (!still_defines(earlier))
        return NULL;
    for (int i = 0; i < node->op->attr_count; i++)
        if (!attr_equal(&earlier->attrs[i], &node->attrs[i]))
            return NULL;
    return earlier;
}

void note_definer(const Node *node)
{
    Map *definers = definers_like(node);
    if (definers)
        map_put(&node->graph->arena, definers, first_equal_value(node->operands[0]), node);
}
