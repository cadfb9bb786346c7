#include "frontend/onnx/edit/analysis.h"

#include "frontend/common/words.h"
#include "frontend/onnx/dim_params.h"
#include "frontend/onnx/edit/declared.h"
#include "frontend/onnx/edit/evaluate.h"
#include "frontend/onnx/import.h"
#include "frontend/onnx/observer.h"
#include "ir/build/shorthands.h"

enum {
    MOST_GROWTH = 1 << 20,     /* the bytes that a constant may have beyond those that it replaces */
    MOST_FILLED = 1 << 12,     /* the same where one number fills it */
    MOST_WORK = (1 << 29) - 1, /* elements that are read and written for one model */
};

/* What one import has found for one value. It is applied only if that import is the one that is kept. */
typedef struct Finding {
    DocValue *value;
    Type type;
    Value analysed;
    const Dim *elements;
    Tensor tensor;     /* without data, unless it is constant */
    bool is_quantised; /* it comes from quantised weights, which must stay so */
    bool constrains, counts_up;
} Finding;

/* The importer may try a model several times. */
typedef struct Attempt {
    struct Attempt *earlier;
    Graph *graph;
    VEC(Finding *) findings;
    Map latest; /* a DocValue, to its finding */
    Map thawed, pads_same;
    const char *unwritable;
    Declarations declarations;
    Evaluation evaluation;
    int fact_count;
} Attempt;

typedef struct Watcher {
    Document *document;
    bool computes, has_new_types;
    Attempt *attempt;
} Watcher;

static void begin_attempt(void *user, Graph *graph)
{
    Watcher *watcher = user;
    Arena *arena = watcher->document->arena;
    Attempt attempt = {watcher->attempt, graph, .evaluation = {arena, .work = MOST_WORK},
                       .declarations = {arena, graph, .distrusts_numbers = watcher->has_new_types}};
    watcher->attempt = COPY_ARRAY(arena, Attempt, &attempt, 1);
}

static bool has_quantised_input(const Attempt *attempt, const DocNode *node)
{
    if (has_word("QuantizeLinear DequantizeLinear", node->proto->op_type))
        return true;
    for (int i = 0; i < node->inputs.count && !doc_node_is(node, "Shape Size"); i++) {
        const Finding *input =
            node->inputs.items[i] ? map_get(&attempt->latest, node->inputs.items[i]) : NULL;
        if (input && input->is_quantised)
            return true;
    }
    return false;
}

/* The bytes of the constants that only this node needs. `*all` tells whether each input is a constant. */
static size_t replaced_bytes(const Attempt *attempt, const DocNode *node, bool *all)
{
    size_t bytes = 0;
    *all = !node->bodies.count;
    for (int i = 0; i < node->inputs.count; i++) {
        const DocValue *input = node->inputs.items[i];
        const Finding *finding = input ? map_get(&attempt->latest, input) : NULL;
        *all &= !input || (finding && finding->tensor.data);
        if (finding && finding->tensor.data && input->uses == 1)
            bytes += dtype_bytes(finding->tensor.dtype, tensor_count(&finding->tensor));
    }
    return bytes;
}

static void find_constant(Watcher *watcher, Finding *finding, Value value)
{
    Attempt *attempt = watcher->attempt;
    const DocNode *node = finding->value->producer;
    Tensor tensor;
    if (finding->value->sparse || (node && onnx_find_attribute(node->proto, "sparse_value")) ||
        !type_is_static(value->type, &tensor))
        return;
    if (node && !doc_node_is(node, "Constant")) {
        bool has_constant_inputs;
        size_t replaced = replaced_bytes(attempt, node, &has_constant_inputs);
        size_t bytes = dtype_bytes(tensor.dtype, tensor_count(&tensor));
        bool widens = doc_node_is(node, "Cast") && bytes > replaced && dtype_is_float(tensor.dtype);
        if (finding->is_quantised ||
            bytes > replaced + (value->known.filled || widens ? MOST_FILLED : MOST_GROWTH))
            return;
        if (!value->known.bytes && !(has_constant_inputs && watcher->computes))
            return;
    }
    /* A body may be freed before the import ends, so what is computed for its values is not kept. */
    Evaluation *evaluation = &attempt->evaluation;
    Map done = evaluation->done;
    if (value->graph != attempt->graph)
        evaluation->done = (Map){0};
    const Tensor *found = evaluate_constant(evaluation, value);
    if (value->graph != attempt->graph)
        evaluation->done = done;
    if (found)
        finding->tensor = *found;
    if (found && value->graph != attempt->graph && found->data == value->known.bytes)
        finding->tensor.data = (void *)ConstantIn(attempt->graph, found, value->known.blob)->known.bytes;
}

static Dim large_size(void *graph, Dim symbol)
{
    const Symbol *known = facts_find_symbol(((const Graph *)graph)->facts, dim_symbol_name(symbol));
    return dim_like(symbol, 1009 + 2 * (known ? known->index : 0));
}

/* Whether the facts from `first` on ask for more than a least size. `H >= 3` holds at a large size, but `H %
 * 2 == 0` and `H == W` do not, since each symbol gets an odd size of its own. */
static bool adds_constraint(const Graph *graph, int first)
{
    for (int i = first; i < facts_count(graph->facts); i++)
        if (pred_substitute(facts_get(graph->facts, i)->pred, large_size, (void *)graph) !=
            pred_bool(graph->pool, true))
            return true;
    return false;
}

static bool counts_up(Value index)
{
    const IndexRange *range = index->known.range;
    if (!range || !range->strides || range->may_wrap || !dim_is(range->first, 0))
        return false;
    Dim stride = dim_const(index->graph, 1);
    for (int axis = rank_of(index) - 1; axis >= 0; stride = dim_mul(stride, dim_of(index, axis--)))
        if (!dim_is(dim_of(index, axis), 1) && range->strides[axis] != stride)
            return false;
    return true;
}

static void see_value(void *user, const char *name, Value value)
{
    Watcher *watcher = user;
    Attempt *attempt = watcher->attempt;
    Arena *arena = watcher->document->arena;
    DocValue *defined = map_get(&watcher->document->definitions, name);
    if (!defined || defined->graph->repeats)
        return;
    Finding *finding = NEW(arena, Finding);
    *finding =
        (Finding){defined, value->type, .constrains = adds_constraint(value->graph, attempt->fact_count),
                  .counts_up = counts_up(value)};
    finding->analysed = value->graph == attempt->graph ? value : NULL;
    finding->type.dims = COPY_ARRAY(arena, Dim, value->type.dims, rank_of(value));
    finding->is_quantised = defined->producer && has_quantised_input(attempt, defined->producer);
    find_constant(watcher, finding, value);
    Dims elements;
    if (!finding->tensor.data && !finding->is_quantised && known_dims(value, &elements))
        finding->elements = COPY_ARRAY(arena, Dim, elements.items, elements.count);
    attempt->fact_count = facts_count(value->graph->facts);
    if (!defined->graph->outer)
        check_declaration(&attempt->declarations, defined->declared, value->type);
    map_put(arena, &attempt->latest, defined, finding);
    PUSH(arena, &attempt->findings, finding);
}

static void see_thawed(void *user, const ThawedNode *node)
{
    Watcher *watcher = user;
    Arena *arena = watcher->document->arena;
    Attempt *attempt = watcher->attempt;
    if (node->is_in_function)
        attempt->unwritable = "a node of a local function";
    if (node->pads_same)
        map_put(arena, &attempt->pads_same, node->proto, node->proto);
    for (size_t i = 0; i < node->proto->n_input; i++) {
        Value value = node->inputs[i];
        Dims elements;
        if (!value)
            continue;
        if (value->graph != attempt->graph && known_dims(value, &elements))
            value = ConstantDims(attempt->graph, value->type, elements.items);
        if (value->graph != attempt->graph)
            attempt->unwritable = "a constant of a branch or a loop";
        map_put(arena, &attempt->thawed, node->proto->input[i], value);
    }
}

/* An optional gets none, since a run may leave it empty. */
static Value unmapped_result(void *user, Graph *graph, const char *name, bool knows_op)
{
    Watcher *watcher = user;
    const DocValue *value = map_get(&watcher->document->definitions, name);
    if (!value)
        return NULL;
    const ValueInfoProto *declared = value->declared;
    Value input = NULL;
    if (declared && declared->type && declared->type->tensor_type && graph == watcher->attempt->graph)
        input = declared_result(&watcher->attempt->declarations, name, declared);
    if (input || !knows_op)
        value->producer->is_opaque = !doc_node_is(value->producer, "Identity If");
    return input;
}

/* The main graph's facts say nothing of a symbol that a branch defines, even if one has the same name. */
static const Dim *simplified(Arena *arena, const Graph *graph, const DocValue *value, const Dim *dims,
                             int64_t count)
{
    Dim *result = COPY_ARRAY(arena, Dim, dims, count);
    for (int64_t i = 0; i < count; i++)
        if (!value->graph->outer || !graph_depends_on_data(graph, dims[i]))
            result[i] = facts_simplify(graph->facts, dims[i]);
    return result;
}

/* Sizes that the facts have fixed make a constant. */
static void apply_elements(Arena *arena, const Graph *graph, DocValue *value, const Dim *elements)
{
    Tensor tensor;
    if (!type_is_static(value->type, &tensor))
        return;
    int64_t count = tensor_count(&tensor), number;
    value->elements = simplified(arena, graph, value, elements, count);
    tensor.data = NEW_ARRAY(arena, int64_t, count + 1);
    for (int64_t i = 0; i < count; i++) {
        if (!dim_as_int(value->elements[i], &number))
            return;
        scalar_store(tensor.dtype, tensor.data, i, (Scalar){.i = number});
    }
    value->elements = NULL;
    value->tensor = tensor;
}

static void apply(Arena *arena, const Graph *graph, const Finding *finding)
{
    DocValue *value = finding->value;
    value->has_type = true;
    value->type = finding->type;
    if (!value->is_input)
        value->type.dims = simplified(arena, graph, value, finding->type.dims, finding->type.rank);
    value->tensor = finding->tensor;
    value->counts_up = finding->counts_up;
    value->analysed = finding->analysed;
    value->elements = NULL;
    if (finding->elements)
        apply_elements(arena, graph, value, finding->elements);
    value->is_constant = value->tensor.data != NULL;
    if (value->producer)
        value->producer->constrains |= finding->constrains;
}

static void read_input(Document *document, const LoadOptions *options, DocValue *input)
{
    const Onnx__Shape *shape = input->declared ? onnx_declared_shape(input->declared) : NULL;
    if (!input->is_input || !input->has_type)
        return;
    input->is_retyped |= load_input_type(options, input->name) || load_dynamic_type(options, input->name);
    bool is_as_declared = !input->is_retyped && shape && shape->n_dim == (size_t)input->type.rank;
    for (int axis = 0; is_as_declared && axis < input->type.rank; axis++) {
        const Onnx__Dimension *declared = shape->dim[axis];
        Dim dim = input->type.dims[axis];
        if (dim_symbol_name(dim) && !onnx_dim_is_unnamed(declared->dim_param))
            map_put(document->arena, &document->spellings, dim, declared->dim_param);
        input->is_retyped |= options->size_count && dim_is_constant(dim) &&
                             !(declared->has_dim_value && declared->dim_value >= 0);
    }
    if (load_has_value(options, input->name) && input->is_constant) {
        if (!input->initializer)
            PUSH(document->arena, &document->graph->weights, input);
        input->is_input = false;
        input->initializer = NULL;
    }
}

/* A weight that a caller may override is an input like any other. */
static ModelProto *without_defaults(const Document *document)
{
    ModelProto *model = COPY_ARRAY(document->arena, ModelProto, document->model, 1);
    GraphProto *graph = model->graph = COPY_ARRAY(document->arena, GraphProto, model->graph, 1);
    TensorProto **weights = graph->initializer;
    size_t count = graph->n_initializer;
    graph->initializer = NEW_ARRAY(document->arena, TensorProto *, count);
    graph->n_initializer = 0;
    for (size_t i = 0; i < count; i++) {
        const DocValue *value = map_get(&document->definitions, weights[i]->name);
        if (!value->is_input)
            graph->initializer[graph->n_initializer++] = weights[i];
    }
    return model;
}

Analysis document_analyse(Document *document, Context *context, const ModelFile *file, LoadOptions options,
                          bool computes)
{
    Watcher watcher = {document, computes, options.input_type_count || options.dynamic_count, NULL};
    ModelFile decoded = *file;
    decoded.decoded = computes ? without_defaults(document) : document->model;
    options.shapes_only = true;
    load_fit_values(document->arena, onnx_load, context, &decoded, &options);
    options.observer =
        &(OnnxObserver){&watcher, begin_attempt, see_value, see_thawed, unmapped_result, computes};
    Graph *graph = onnx_load(context, &decoded, &options);
    const Attempt *attempt = watcher.attempt;
    while (attempt->graph != graph)
        attempt = attempt->earlier;
    for (int i = 0; i < attempt->findings.count; i++)
        apply(document->arena, graph, attempt->findings.items[i]);
    for (int i = 0; i < document->graph->inputs.count; i++)
        read_input(document, &options, document->graph->inputs.items[i]);
    return (Analysis){graph, attempt->thawed, attempt->pads_same, attempt->unwritable};
}
