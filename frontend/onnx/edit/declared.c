#include "frontend/onnx/edit/declared.h"

#include "frontend/common/respell.h"
#include "frontend/onnx/dim_params.h"
#include "ir/graph_facts.h"
#include "ir/lists.h"

/* A name or an expression in the inputs' symbols, and otherwise NULL. */
static Dim in_input_symbols(const Graph *graph, const char *text)
{
    Dim dim = onnx_parse_dim(graph->context, text);
    Dims symbols = dim ? dim_symbols(dim) : NO_DIMS;
    for (int i = 0; i < symbols.count; i++) {
        const Symbol *known = facts_find_symbol(graph->facts, dim_symbol_name(symbols.items[i]));
        if (!known || known->from_data)
            return NULL;
    }
    return symbols.count ? dim : NULL;
}

static Dim own_symbol(Declarations *declarations, const char *text)
{
    Graph *graph = declarations->graph;
    const char *name = respell_symbol(declarations->arena, text);
    const Symbol *taken = facts_find_symbol(graph->facts, name);
    Dim symbol =
        taken && taken->from_data ? graph_declare_fresh(graph, false) : graph_declare(graph, name, false);
    map_put_string(declarations->arena, &declarations->symbols, text, symbol);
    return symbol;
}

static Dim declared_dim(Declarations *declarations, const Onnx__Dimension *proto)
{
    const char *text = proto->dim_param;
    if (proto->has_dim_value && proto->dim_value >= 0 && !declarations->distrusts_numbers)
        return dim_const(declarations->graph, proto->dim_value);
    if (onnx_dim_is_unnamed(text))
        return graph_declare_fresh(declarations->graph, false);
    Dim dim = map_get_string(&declarations->symbols, text);
    dim = dim ? dim : in_input_symbols(declarations->graph, text);
    return dim ? dim : own_symbol(declarations, text);
}

Value declared_result(Declarations *declarations, const char *name, const ValueInfoProto *declared)
{
    const Onnx__Shape *shape = onnx_declared_shape(declared);
    DType dtype;
    if (!shape || shape->n_dim > MAX_RANK ||
        !onnx_find_dtype(onnx_declared_tensor(declared)->elem_type, &dtype))
        return NULL;
    Dim dims[MAX_RANK];
    for (size_t axis = 0; axis < shape->n_dim; axis++)
        dims[axis] = declared_dim(declarations, shape->dim[axis]);
    return graph_add_input(declarations->graph, name, (Type){dtype, (int)shape->n_dim, dims});
}

void check_declaration(Declarations *declarations, const ValueInfoProto *declared, Type inferred)
{
    const Onnx__Shape *shape = declared ? onnx_declared_shape(declared) : NULL;
    for (int axis = 0; shape && shape->n_dim == (size_t)inferred.rank && axis < inferred.rank; axis++)
        if (shape->dim[axis]->has_dim_value && !dim_is(inferred.dims[axis], shape->dim[axis]->dim_value))
            declarations->distrusts_numbers = true;
}
