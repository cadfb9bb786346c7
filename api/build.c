/* Building a graph op by op. */
#include "api/attr.h"
#include "api/dlpack.h"
#include "api/rule.h"

dimc_graph *dimc_graph_new(dimc_context *context, const char *name)
{
    ENTER(context, NULL);
    return hand_over_graph(graph_begin(context->ir, intern(context->ir, name ? name : "main"), NULL));
}

void dimc_graph_free(dimc_graph *graph)
{
    if (graph && take_back(context_of(graph), graph))
        graph_free(graph);
}

dimc_context *dimc_graph_context(const dimc_graph *graph)
{
    return context_of(graph);
}

dimc_value dimc_input(dimc_graph *graph, const char *name, dimc_type type)
{
    ENTER_BUILDING(graph, NULL);
    need(call.env, name, "the name of an input");
    stamp_origin(graph, "input");
    return graph_add_input(graph, name, need_type(graph, type));
}

dimc_value dimc_constant(dimc_graph *graph, const DLTensor *tensor)
{
    ENTER(context_of(graph), NULL);
    stamp_origin(graph, "const");
    Tensor dense = dlpack_dense(call.arena, tensor, "const");
    return Constant(graph, &dense);
}

static Value borrow_constant(dimc_graph *graph, const DLTensor *tensor, Lender *lender)
{
    ENTER(context_of(graph), NULL);
    stamp_origin(graph, "const");
    Tensor dense;
    Blob *blob = dlpack_blob(call.env, tensor, "const", &dense, lender);
    Value constant = ConstantIn(graph, &dense, blob);
    blob_end(blob);
    return constant;
}

dimc_value dimc_constant_borrowed(dimc_graph *graph, const DLTensor *tensor, void (*release)(void *user),
                                  void *user)
{
    Lender lender = {release, user};
    Value constant = borrow_constant(graph, tensor, &lender);
    if (lender.release)
        lender.release(user);
    return constant;
}

dimc_value dimc_constant_filled(dimc_graph *graph, dimc_type type, double value)
{
    ENTER_BUILDING(graph, NULL);
    stamp_origin(graph, "const");
    Type checked = need_type(graph, type);
    return ConstantFilled(graph, checked, scalar_cast((Scalar){.f = value}, F64, checked.dtype));
}

dimc_value dimc_constant_repeated(dimc_graph *graph, dimc_type type, const void *element)
{
    ENTER_BUILDING(graph, NULL);
    stamp_origin(graph, "const");
    need(call.env, element, "the element");
    Type checked = need_type(graph, type);
    return ConstantFilled(graph, checked, scalar_load(checked.dtype, element, 0));
}

dimc_value dimc_constant_dims(dimc_graph *graph, const dimc_dim *dims, size_t count)
{
    ENTER_BUILDING(graph, NULL);
    stamp_origin(graph, "const");
    Dims elements = need_dims(graph->context, dims, count);
    return ConstantDims(graph, type_with(I64, DIMS(dim_const(graph, elements.count))), elements.items);
}

static Values need_operands(const Graph *graph, const dimc_value *operands, size_t count)
{
    Values values = {operands, need_list(graph->env, operands, count, "operands")};
    for (int i = 0; i < values.count; i++)
        if (operands[i])
            need_value(graph, operands[i]);
    return values;
}

static Attrs need_attrs(Arena *arena, const Graph *graph, const dimc_attr *attrs, size_t count)
{
    Attr *items = NEW_ARRAY(arena, Attr, need_list(graph->env, attrs, count, "attributes"));
    for (size_t i = 0; i < count; i++)
        items[i] = attr_from_host(graph->context, &attrs[i]);
    return (Attrs){items, (int)count};
}

static Values apply(dimc_graph *graph, const char *op, const dimc_value *operands, size_t operand_count,
                    const dimc_attr *attrs, size_t attr_count, size_t result_count, bool is_trial)
{
    ENTER_BUILDING(graph, NO_VALUES);
    need(call.env, op, "the name of an op");
    const OpDef *definition = context_op(graph->context, op);
    stamp_origin(graph, definition->name);
    Values given = need_operands(graph, operands, operand_count);
    Attrs copies = need_attrs(call.arena, graph, attrs, attr_count);
    Values results = build_op(graph, definition, given, copies);
    for (int i = 0; i < copies.count; i++)
        if (copies.items[i].kind == ATTR_FUNCTION)
            graph_free((Graph *)copies.items[i].function);
    if (is_trial) /* which takes back its symbols and constraints */
        fail_as(call.env, STATUS_CANCELLED, "the op can be applied");
    if (result_count > (size_t)results.count)
        fail_as(call.env, STATUS_USAGE, "%s has no %zu results, only %d", op, result_count, results.count);
    if (definition->in_place && !call.context->rule)
        graph_apply_in_place(results.items[0]->node);
    return results;
}

void dimc_apply_many(dimc_graph *graph, const char *op, const dimc_value *operands, size_t operand_count,
                     const dimc_attr *attrs, size_t attr_count, dimc_value *results, size_t result_count)
{
    Values built = apply(graph, op, operands, operand_count, attrs, attr_count, result_count, false);
    for (size_t i = 0; results && i < result_count; i++)
        results[i] = built.count ? built.items[i] : NULL;
}

dimc_value dimc_apply(dimc_graph *graph, const char *op, const dimc_value *operands, size_t operand_count,
                      const dimc_attr *attrs, size_t attr_count)
{
    dimc_value result;
    dimc_apply_many(graph, op, operands, operand_count, attrs, attr_count, &result, 1);
    return result;
}

bool dimc_has_op(const dimc_context *context, const char *op)
{
    return context && context->ir && op && context_find_op(context->ir, op);
}

dimc_status dimc_can_apply(dimc_graph *graph, const char *op, const dimc_value *operands,
                           size_t operand_count, const dimc_attr *attrs, size_t attr_count)
{
    dimc_context *context = context_of(graph);
    if (dimc_context_status(context) != DIMC_OK)
        return dimc_context_status(context);
    apply(graph, op, operands, operand_count, attrs, attr_count, 0, true);
    dimc_status status = context->status;
    dimc_context_clear(context);
    return status == DIMC_CANCELLED ? DIMC_OK : status;
}

dimc_value dimc_name(dimc_graph *graph, const char *name, dimc_value value)
{
    ENTER(context_of(graph), NULL);
    need(call.env, name, "the name of a value");
    call.env->site = need_value(graph, value)->node->site;
    graph_name_value(graph, name, value);
    return value;
}

void dimc_output(dimc_graph *graph, const char *name, dimc_value value)
{
    ENTER(context_of(graph), NOTHING);
    need(call.env, name, "the name of an output");
    graph_add_output(graph, name, need_value(graph, value));
}

void dimc_update(dimc_graph *graph, dimc_value input, dimc_value value)
{
    ENTER_BUILDING(graph, NOTHING);
    stamp_origin(graph, "update");
    graph_set_update(graph, need_value(graph, input), need_value(graph, value));
}
