#include "frontend/text/print.h"

#include "base/float_text.h"
#include "base/output.h"
#include "frontend/text/naming.h"
#include "frontend/text/version.h"
#include "ir/lists.h"

#include <math.h>
#include <string.h>

enum { MOST_INLINE_ELEMENTS = 64, FLUSHED_BYTES = 1 << 16 };

typedef enum LargeConstants { LARGE_INLINE, LARGE_ELIDED, LARGE_IN_FILE } LargeConstants;

typedef VEC(const Fact *) FactVec;

/* What the functions of one file share. */
typedef struct FilePrinter {
    Arena *arena;
    Text *text;
    OutputFile *output; /* if not NULL, the text is moved to it now and then */
    LargeConstants large;
    const char *weights_name;
    VEC(NamedTensor) weights;
    Map weight_of_bytes; /* the first of `weights` with that data, for constants of other functions */
    Naming keys, functions;
    Map function_names; /* by graph */
} FilePrinter;

typedef struct GraphPrinter {
    FilePrinter *file;
    const Graph *graph;
    Arena *arena;
    Text *text;
    int first_weight; /* of those that it adds to the file's */
    Naming naming;
    int *positions; /* by node id, from 1 */
    int position;   /* of the node that is being printed */
    Value *updates; /* by the input's value id */
} GraphPrinter;

static void print_name(Text *text, char sigil, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    text_add_bytes(text, &sigil, 1);
    if (*name && !name[strspn(name, plain)])
        text_add(text, name);
    else
        text_add_quoted(text, name);
}

static const char *name_of(const GraphPrinter *printer, Value value)
{
    return printer->naming.names[value->id];
}

static void print_value(const GraphPrinter *printer, Value value)
{
    print_name(printer->text, '%', name_of(printer, value));
}

/* The position of the last node that defines one of the symbols, or 0 if the inputs give them all. */
static int last_definer(const GraphPrinter *printer, Dims symbols)
{
    int last = 0;
    for (int i = 0; i < symbols.count; i++) {
        const Node *definer = graph_definer(printer->graph, symbols.items[i]);
        if (definer)
            last = MAX(last, printer->positions[definer->id] ? printer->positions[definer->id] : INT32_MAX);
    }
    return last;
}

static bool is_known_before(const GraphPrinter *printer, Dim dim)
{
    return last_definer(printer, dim_symbols(dim)) < printer->position;
}

/* The dim is simplified, unless that would need a data-dependent symbol, or a constraint on one, that the
 * text defines only later. */
static Dim shown_dim(const GraphPrinter *printer, Dim dim)
{
    if (dim_is_constant(dim) || !is_known_before(printer, dim))
        return dim;
    Dim simple = facts_simplify(printer->graph->facts, dim);
    return simple == dim || is_known_before(printer, simple) ? simple : dim;
}

static void print_dims(const GraphPrinter *printer, const Dim *dims, int64_t count)
{
    text_add(printer->text, "[");
    for (int64_t i = 0; i < count; i++) {
        text_add(printer->text, i ? ", " : "");
        dim_print(printer->text, shown_dim(printer, dims[i]));
    }
    text_add(printer->text, "]");
}

static void print_element(Text *text, DType dtype, const void *elements, int64_t index)
{
    Scalar element = scalar_load(dtype, elements, index);
    char digits[FLOAT_TEXT_SIZE];
    if (dtype_is_float(dtype)) {
        text_add(text, isnan(element.f) && signbit(element.f) ? "-" : "");
        text_add(text, format_float(digits, element.f, dtype != F64));
    } else if (dtype == BOOL) {
        text_add(text, element.u ? "true" : "false");
    } else if (dtype_is_signed(dtype)) {
        text_format(text, "%lld", (long long)element.i);
    } else {
        text_format(text, "%llu", (unsigned long long)element.u);
    }
}

/* Whether a constant can be read from a stored one with the same data. One of 4 bits reads any tensor of
 * bytes. */
static bool may_share(const GraphPrinter *printer, int stored, const Tensor *tensor)
{
    const Tensor *first = &printer->file->weights.items[stored].tensor;
    if (dtype_is_packed(tensor->dtype) && first->dtype == U8)
        return dtype_bytes(tensor->dtype, tensor_count(tensor)) == (size_t)tensor_count(first);
    return stored < printer->first_weight && tensor_same_type(first, tensor);
}

/* A weight that several functions have is stored once. */
static const char *store_weight(const GraphPrinter *printer, Value value, Tensor tensor)
{
    FilePrinter *file = printer->file;
    const int *earlier = map_get(&file->weight_of_bytes, tensor.data);
    if (earlier && may_share(printer, *earlier, &tensor))
        return file->weights.items[*earlier].name;
    const char *key = unused_name(&file->keys, name_of(printer, value));
    if (!earlier)
        map_put(file->arena, &file->weight_of_bytes, tensor.data,
                COPY_ARRAY(file->arena, int, &file->weights.count, 1));
    PUSH(file->arena, &file->weights, (NamedTensor){key, tensor});
    return key;
}

static void print_stored(GraphPrinter *printer, Value value, Tensor tensor)
{
    tensor.data = (void *)value->known.bytes;
    const char *key = store_weight(printer, value, tensor);
    text_add(printer->text, "file = ");
    text_add_quoted(printer->text, printer->file->weights_name);
    text_add(printer->text, ", key = ");
    text_add_quoted(printer->text, key);
}

static void print_content(GraphPrinter *printer, Value value)
{
    Text *text = printer->text;
    const Known *known = &value->known;
    Tensor tensor = {0};
    int64_t count = !known->filled && type_is_static(value->type, &tensor) ? tensor_count(&tensor) : 1;
    bool is_large = known->bytes && count > MOST_INLINE_ELEMENTS, is_list = !known->filled && rank_of(value);
    if (printer->file->large == LARGE_ELIDED && (is_large || known->missing)) {
        text_add(text, "elided = true");
    } else if (known->missing) {
        fail(printer->graph->env, "the constant '%.200s' was not loaded: %s", name_of(printer, value),
             known->missing);
    } else if (is_large && printer->file->large == LARGE_IN_FILE) {
        print_stored(printer, value, tensor);
    } else {
        text_add(text, is_list ? "value = [" : "value = ");
        for (int64_t i = 0; i < count; i++) {
            text_add(text, i ? ", " : "");
            if (known->bytes)
                print_element(text, dtype_of(value), known->bytes, i);
            else
                dim_print(text, shown_dim(printer, known->elements[i]));
        }
        text_add(text, is_list ? "]" : "");
    }
}

/* One symbol that stands alone in a result type is named by that. Any others need the attribute `defines`. */
static bool types_name_symbols(const Node *node, int shown)
{
    for (int i = 0; i < shown && node->defines.count == 1; i++)
        for (int axis = 0; axis < rank_of(node->results[i]); axis++)
            if (node->results[i]->type.dims[axis] == node->defines.items[0])
                return true;
    return node->defines.count == 0;
}

static void print_attributes(GraphPrinter *printer, const Node *node, int shown)
{
    Text *text = printer->text;
    const char *separator = " {";
    for (int i = 0; i < node->op->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        if (!attr->given)
            continue;
        text_format(text, "%s%s = ", separator, attr->name);
        if (attr->kind == ATTR_DIMS)
            print_dims(printer, attr->dims.items, attr->dims.count);
        else if (attr->kind == ATTR_DIM)
            dim_print(text, shown_dim(printer, attr->dim));
        else if (attr->kind == ATTR_FUNCTION)
            print_name(text, '@', map_get(&printer->file->function_names, attr->function));
        else
            attr_print(text, attr);
        separator = ", ";
    }
    if (!types_name_symbols(node, shown)) {
        text_format(text, "%sdefines = ", separator);
        print_dims(printer, node->defines.items, node->defines.count);
        separator = ", ";
    }
    text_add(text, *separator == ',' ? "}" : "");
}

/* Reading an op that works in place rebinds its operand's name, and updates the operand if it is an input.
 * Where the graph means neither, the op gets a copy. Returns the copy's name, or NULL. */
static const char *shield_operand(GraphPrinter *printer, const Node *node, int index)
{
    Value operand = node->operands[index];
    if (!operand || index >= node->result_count || !(node->op->in_place >> index & 1))
        return NULL;
    bool is_kept_input = operand->node->op->primitive == PRIM_INPUT && !printer->updates[operand->id];
    bool is_repeated = index > 0 && node->operands[index - 1] == operand;
    if (printer->naming.last_use[operand->id] <= printer->position && !is_kept_input && !is_repeated)
        return NULL;
    const char *copy = unused_name(&printer->naming, name_of(printer, operand));
    text_add(printer->text, "  ");
    print_name(printer->text, '%', copy);
    text_add(printer->text, " = identity(");
    print_value(printer, operand);
    text_format(printer->text, ") : %s", dtype_name(dtype_of(operand)));
    print_dims(printer, operand->type.dims, rank_of(operand));
    text_add(printer->text, "\n");
    return copy;
}

static void print_operands(const GraphPrinter *printer, const Node *node, const char *const *copies)
{
    int count = node->operand_count;
    while (count && !node->operands[count - 1])
        count--;
    text_add(printer->text, "(");
    for (int i = 0; i < count; i++) {
        text_add(printer->text, i ? ", " : "");
        if (!node->operands[i])
            text_add(printer->text, "none");
        else
            print_name(printer->text, '%',
                       copies && copies[i] ? copies[i] : name_of(printer, node->operands[i]));
    }
    text_add(printer->text, ")");
}

static void print_node(GraphPrinter *printer, const Node *node)
{
    Text *text = printer->text;
    const char **copies =
        node->op->in_place ? NEW_ARRAY(printer->arena, const char *, node->operand_count) : NULL;
    for (int i = 0; copies && i < node->operand_count; i++)
        copies[i] = shield_operand(printer, node, i);
    int shown = node->result_count;
    while (shown > 1 && !name_of(printer, node->results[shown - 1]))
        shown--;
    for (int i = 0; i < shown; i++) {
        text_add(text, i ? ", " : "  ");
        if (name_of(printer, node->results[i]))
            print_value(printer, node->results[i]);
        else
            text_add(text, "_");
    }
    text_format(text, " = %s", node->op->name);
    print_operands(printer, node, copies);
    if (node->op->primitive == PRIM_CONST) {
        text_add(text, " {");
        print_content(printer, node->results[0]);
        text_add(text, "}");
    } else {
        print_attributes(printer, node, shown);
    }
    for (int i = 0; i < shown; i++) {
        text_format(text, "%s%s", i ? ", " : " : ", dtype_name(dtype_of(node->results[i])));
        print_dims(printer, node->results[i]->type.dims, rank_of(node->results[i]));
    }
    text_add(text, "\n");
}

static void print_fact(Text *text, const Fact *fact)
{
    const char *const attributes[][2] = {
        {"reason", fact->reason}, {"op", fact->origin.op}, {"value", fact->origin.value}};
    text_add(text, fact->kind == FACT_ASSUMED ? "  assume(" : "  require(");
    pred_print(text, fact->pred);
    const char *separator = ") {";
    for (int i = 0; i < COUNT(attributes); i++) {
        if (!attributes[i][1])
            continue;
        text_format(text, "%s%s = ", separator, attributes[i][0]);
        text_add_quoted(text, attributes[i][1]);
        separator = ", ";
    }
    text_add(text, *separator == ',' ? "}\n" : ")\n");
}

/* The constraints that follow each position. Those of position 0 open the function. */
static FactVec *place_facts(const GraphPrinter *printer, int node_count, FactVec *declared)
{
    const Facts *facts = printer->graph->facts;
    FactVec *placed = NEW_ARRAY(printer->arena, FactVec, node_count + 1);
    for (int i = 0; i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        int last = last_definer(printer, pred_symbols(fact->pred));
        if (fact->kind == FACT_GIVEN)
            continue;
        FactVec *list = fact->kind == FACT_DECLARED && !last ? declared : &placed[MIN(last, node_count)];
        PUSH(printer->arena, list, fact);
    }
    return placed;
}

static void print_head(const GraphPrinter *printer, const FactVec *declared)
{
    const Graph *graph = printer->graph;
    Text *text = printer->text;
    text_add(text, "\nfunc ");
    print_name(text, '@', map_get(&printer->file->function_names, graph));
    text_add(text, "(");
    for (int i = 0; i < graph->inputs.count; i++) {
        text_add(text, i ? ", " : "");
        print_value(printer, graph->inputs.items[i]);
        text_add(text, ": ");
        type_print(text, graph->inputs.items[i]->type);
    }
    text_add(text, ")");
    for (int i = 0; i < declared->count; i++) {
        text_add(text, i ? ", " : " where ");
        pred_print(text, declared->items[i]->pred);
    }
    text_add(text, " {\n");
}

static void print_end(const GraphPrinter *printer)
{
    const Graph *graph = printer->graph;
    Text *text = printer->text;
    for (int i = 0; i < graph->inputs.count; i++) {
        Value input = graph->inputs.items[i];
        if (!printer->updates[input->id])
            continue;
        text_add(text, "  update ");
        print_value(printer, input);
        text_add(text, " = ");
        print_value(printer, printer->updates[input->id]);
        text_add(text, "\n");
    }
    text_add(text, "  return");
    for (int i = 0; i < graph->outputs.count; i++) {
        const Output *output = &graph->outputs.items[i];
        text_add(text, i ? ", " : " ");
        print_value(printer, output->value);
        if (strcmp(output->name, name_of(printer, output->value)) != 0) {
            text_add(text, " as ");
            text_add_quoted(text, output->name);
        }
    }
    text_add(text, "\n}\n");
}

static void flush(const GraphPrinter *printer, size_t least)
{
    if (!printer->file->output || printer->text->size < least)
        return;
    output_file_write(printer->file->output, printer->text->bytes, printer->text->size);
    printer->text->size = 0;
}

static void print_function(GraphPrinter *printer, Nodes order)
{
    const Graph *graph = printer->graph;
    printer->naming = name_values(printer->arena, graph, order);
    printer->positions = NEW_ARRAY(printer->arena, int, graph->node_count);
    for (int at = 0; at < order.count; at++)
        printer->positions[order.items[at]->id] = at + 1;
    printer->updates = NEW_ARRAY(printer->arena, Value, graph->value_count);
    for (int i = 0; i < graph->updates.count; i++)
        printer->updates[graph->updates.items[i].input->id] = graph->updates.items[i].value;

    FactVec declared = {0};
    const FactVec *placed = place_facts(printer, order.count, &declared);
    print_head(printer, &declared);
    for (int at = 0; at <= order.count; at++) {
        printer->position = at;
        if (at && order.items[at - 1]->op->primitive != PRIM_INPUT)
            print_node(printer, order.items[at - 1]);
        for (int i = 0; i < placed[at].count; i++)
            print_fact(printer->text, placed[at].items[i]);
        flush(printer, FLUSHED_BYTES);
    }
    print_end(printer);
    flush(printer, 0);
}

/* The functions that a graph uses come before it. */
static void print_with_functions(FilePrinter *file, const Graph *graph, const char *name)
{
    if (map_get(&file->function_names, graph))
        return;
    map_put(file->arena, &file->function_names, graph, unused_name(&file->functions, name));
    Nodes order = graph_source_order(graph, file->arena);
    for (Node **node = order.items; graph->depth && node < order.items + order.count; node++)
        for (const Attr *attr = (*node)->attrs; attr < (*node)->attrs + (*node)->op->attr_count; attr++)
            if (attr->kind == ATTR_FUNCTION)
                print_with_functions(file, attr->function, attr->function->name);
    print_function(&(GraphPrinter){file, graph, file->arena, file->text, .first_weight = file->weights.count},
                   order);
}

/* Among several functions, a reader takes @main for the entry. */
static void print_file(FilePrinter *file, const Graph *graph)
{
    graph_require_supported(graph);
    file->keys.arena = file->functions.arena = file->arena;
    unused_name(&file->keys, "__metadata__"); /* safetensors keeps that key for itself */
    text_format(file->text, "version %d\n", text_version(graph));
    print_with_functions(file, graph, graph->name && !graph->depth ? graph->name : "main");
}

static void print_to_text(Text *text, const Graph *graph, LargeConstants large)
{
    Scratch scratch;
    print_file(&(FilePrinter){scratch_begin(graph->env, &scratch), text, .large = large}, graph);
    scratch_end(&scratch);
}

void text_print(Text *text, const Graph *graph)
{
    print_to_text(text, graph, LARGE_INLINE);
}

void text_print_brief(Text *text, const Graph *graph)
{
    print_to_text(text, graph, LARGE_ELIDED);
}

NamedTensors print_to_file(Arena *arena, OutputFile *file, const Graph *graph, const char *weights_name)
{
    FilePrinter printer = {arena, &(Text){.arena = arena}, file, weights_name ? LARGE_IN_FILE : LARGE_INLINE,
                           .weights_name = weights_name};
    print_file(&printer, graph);
    return (NamedTensors){printer.weights.items, printer.weights.count};
}
