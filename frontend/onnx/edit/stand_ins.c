#include "frontend/onnx/edit/stand_ins.h"

#include "frontend/common/respell.h"
#include "frontend/onnx/dim_params.h"
#include "ir/graph_facts.h"
#include "ir/lists.h"

typedef struct SymbolCheck {
    const Facts *facts;
    bool are_of_inputs;
} SymbolCheck;

static void check_symbol(void *user, Dim symbol)
{
    SymbolCheck *check = user;
    const Symbol *known = facts_find_symbol(check->facts, dim_symbol_name(symbol));
    check->are_of_inputs &= known && !known->from_data;
}

/* A name or an expression in the inputs' symbols, and otherwise NULL. */
static Dim in_input_symbols(const Graph *graph, const char *text)
{
    Dim dim = onnx_parse_dim(graph->context, text);
    SymbolCheck check = {graph->facts, dim && !dim_is_constant(dim)};
    if (dim)
        dim_visit_symbols(dim, check_symbol, &check);
    return check.are_of_inputs ? dim : NULL;
}

static Dim own_symbol(StandIns *stand_ins, const char *text)
{
    Graph *graph = stand_ins->graph;
    const char *name = respell_symbol(stand_ins->arena, text);
    const Symbol *taken = facts_find_symbol(graph->facts, name);
    Dim symbol =
        taken && taken->from_data ? graph_declare_fresh(graph, false) : graph_declare(graph, name, false);
    map_put_string(stand_ins->arena, &stand_ins->symbols, text, symbol);
    return symbol;
}

static Dim declared_dim(StandIns *stand_ins, const Onnx__Dimension *proto)
{
    const char *text = proto->dim_param;
    if (proto->has_dim_value && proto->dim_value >= 0 && !stand_ins->distrusts_numbers)
        return dim_const(stand_ins->graph, proto->dim_value);
    if (onnx_dim_is_unnamed(text))
        return graph_declare_fresh(stand_ins->graph, false);
    Dim dim = map_get_string(&stand_ins->symbols, text);
    dim = dim ? dim : in_input_symbols(stand_ins->graph, text);
    return dim ? dim : own_symbol(stand_ins, text);
}

Value stand_in_add(StandIns *stand_ins, const char *name, const ValueInfoProto *declared)
{
    const Onnx__Shape *shape = onnx_declared_shape(declared);
    DType dtype;
    if (!shape || shape->n_dim > MAX_RANK ||
        !onnx_find_dtype(onnx_declared_tensor(declared)->elem_type, &dtype))
        return NULL;
    Dim dims[MAX_RANK];
    for (size_t axis = 0; axis < shape->n_dim; axis++)
        dims[axis] = declared_dim(stand_ins, shape->dim[axis]);
    return graph_add_input(stand_ins->graph, name, (Type){dtype, (int)shape->n_dim, dims});
}

void stand_ins_check_declaration(StandIns *stand_ins, const ValueInfoProto *declared, Type inferred)
{
    const Onnx__Shape *shape = declared ? onnx_declared_shape(declared) : NULL;
    for (int axis = 0; shape && shape->n_dim == (size_t)inferred.rank && axis < inferred.rank; axis++)
        if (shape->dim[axis]->has_dim_value && !dim_is(inferred.dims[axis], shape->dim[axis]->dim_value))
            stand_ins->distrusts_numbers = true;
}
