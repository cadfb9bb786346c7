/* A constant is a node without operands whose content is its result's `known`. */
#include "ir/build/constant.h"

#include "ir/building.h"
#include "ir/known/known.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"

#include <string.h>

static Value new_constant(Graph *graph, Type type)
{
    return node_add_result(node_new(graph, graph->context->primitives[PRIM_CONST], NO_VALUES), type);
}

static Value with_bytes(Graph *graph, const Tensor *tensor, const void *bytes, Blob *blob)
{
    Dim dims[MAX_RANK];
    for (int i = 0; i < tensor->rank; i++)
        dims[i] = dim_const(graph, tensor->shape[i]);
    Value value = new_constant(graph, (Type){tensor->dtype, tensor->rank, dims});
    graph_share_blob(graph, blob);
    value->known.bytes = bytes;
    value->known.blob = blob;
    known_complete(value);
    return value;
}

Value Constant(Graph *graph, const Tensor *tensor)
{
    size_t size = tensor_checked_bytes(graph->env, tensor);
    if (tensor_count(tensor) <= MAX_KNOWN_ELEMENTS)
        return with_bytes(graph, tensor, arena_copy(node_arena(graph), tensor->data, size, 1), NULL);
    Blob *blob = blob_begin(graph->env, size);
    Value value = with_bytes(graph, tensor, memcpy(blob->data, tensor->data, size), blob);
    blob_end(blob);
    return value;
}

Value ConstantIn(Graph *graph, const Tensor *tensor, Blob *blob)
{
    if (!blob || tensor_checked_bytes(graph->env, tensor) == 0)
        return Constant(graph, tensor);
    return with_bytes(graph, tensor, tensor->data, blob);
}

Value ConstantFilled(Graph *graph, Type type, Scalar value)
{
    for (int i = 0; i < type.rank; i++)
        require_size(graph, type.dims[i]);
    Value constant = new_constant(graph, type);
    Scalar *element = NEW(node_arena(graph), Scalar);
    scalar_store(type.dtype, element, 0, value);
    constant->known.bytes = element;
    constant->known.filled = true;
    known_complete(constant);
    return constant;
}

static void require_fits(Graph *graph, Dim element, DType dtype)
{
    int64_t number, lowest = scalar_lowest(dtype).i;
    int64_t highest = (int64_t)MIN(scalar_highest(dtype).u, (uint64_t)INT64_MAX);
    if (dim_is_constant(element)) {
        if (!dim_as_int(element, &number) || number < lowest || number > highest)
            fail(graph->env, "%.200s does not fit in %s", dim_string(builder_arena(graph), element),
                 dtype_name(dtype));
    } else if (!dtype_holds_sizes(dtype)) {
        Pred above = pred_at_least(element, lowest), below = pred_le(element, dim_const(graph, highest));
        require(graph, dtype == U64 ? above : pred_and(above, below), "a constant must fit its element type");
    }
}

Value ConstantDims(Graph *graph, Type type, const Dim *elements)
{
    Value value = new_constant(graph, type);
    int64_t count = type_static_count(type);
    if (dtype_is_float(type.dtype) || count < 0)
        fail(graph->env, "a constant that holds dims needs an integer type and a constant shape");
    if (dtype_is_packed(type.dtype))
        fail(graph->env, "a constant of type %s cannot hold symbols", dtype_name(type.dtype));
    for (int64_t i = 0; i < count; i++)
        require_fits(graph, elements[i], type.dtype);
    value->known.elements = COPY_ARRAY(node_arena(graph), Dim, elements, count);
    known_complete(value);
    return value;
}

Value ConstantMissing(Graph *graph, Type type, const char *why)
{
    Value value = new_constant(graph, type);
    value->known.missing = intern(graph->context, why);
    return value;
}

Value ConstantFromKnown(Graph *graph, Value x)
{
    const Known *known = &x->known;
    if (known->bytes && known->filled)
        return ConstantFilled(graph, x->type, scalar_load(dtype_of(x), known->bytes, 0));
    Tensor tensor = {.data = (void *)known->bytes};
    if (!type_is_static(x->type, &tensor) || tensor_count(&tensor) > MAX_KNOWN_ELEMENTS)
        return NULL;
    if (known->bytes)
        return Constant(graph, &tensor);
    Dims elements;
    bool has_dims = known->elements && dtype_is_integer(tensor.dtype) && known_dims(x, &elements);
    return has_dims ? ConstantDims(graph, x->type, elements.items) : NULL;
}
