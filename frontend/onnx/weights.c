#include "frontend/onnx/weights.h"

#include "frontend/onnx/external.h"
#include "frontend/onnx/schema/decode.h"

static Tensor shaped(Env *env, DType dtype, const int64_t *dims, size_t rank)
{
    check_rank(env, rank);
    Tensor tensor = {.dtype = dtype, .rank = (int)rank};
    for (size_t i = 0; i < rank; i++)
        tensor.shape[i] = dims[i];
    tensor_checked_bytes(env, &tensor);
    return tensor;
}

static Value from_bytes(Graph *graph, Tensor tensor, ProtobufCBinaryData bytes, Blob *blob)
{
    size_t size = tensor_checked_bytes(graph->env, &tensor);
    if (bytes.len != size)
        fail(graph->env, "a tensor has %zu bytes of data, but its type needs %zu", bytes.len, size);
    tensor.data = bytes.data;
    return ConstantIn(graph, &tensor, blob);
}

static size_t listed_count(const TensorProto *proto, DType dtype)
{
    switch (dtype) {
    case F32: return proto->n_float_data;
    case F64: return proto->n_double_data;
    case I64: return proto->n_int64_data;
    case U32:
    case U64: return proto->n_uint64_data;
    default: return proto->n_int32_data;
    }
}

static void store_listed(const TensorProto *proto, const Tensor *tensor, int64_t i)
{
    void *data = tensor->data;
    switch (tensor->dtype) {
    case F32: ((float *)data)[i] = proto->float_data[i]; break;
    case F64: ((double *)data)[i] = proto->double_data[i]; break;
    case I64: ((int64_t *)data)[i] = proto->int64_data[i]; break;
    case U32:
    case U64: scalar_store(tensor->dtype, data, i, (Scalar){.u = proto->uint64_data[i]}); break;
    case F16:
    case BF16: ((uint16_t *)data)[i] = (uint16_t)proto->int32_data[i]; break; /* the bits */
    case I4:
    case U4: ((uint8_t *)data)[i] = (uint8_t)proto->int32_data[i]; break; /* two elements */
    default: scalar_store(tensor->dtype, data, i, (Scalar){.i = proto->int32_data[i]}); break;
    }
}

static Value from_list(Graph *graph, Tensor tensor, const TensorProto *proto)
{
    int64_t count = tensor_count(&tensor);
    if (dtype_is_packed(tensor.dtype))
        count = (int64_t)dtype_bytes(tensor.dtype, count);
    if (listed_count(proto, tensor.dtype) != (size_t)count)
        fail(graph->env, "a tensor lists %zu elements, but its shape has %lld",
             listed_count(proto, tensor.dtype), (long long)count);
    Blob *blob = blob_begin(graph->env, tensor_checked_bytes(graph->env, &tensor));
    tensor.data = blob->data;
    for (int64_t i = 0; i < count; i++)
        store_listed(proto, &tensor, i);
    Value value = ConstantIn(graph, &tensor, blob);
    blob_end(blob);
    return value;
}

static Value from_file(Importer *importer, Tensor tensor, const TensorProto *proto)
{
    Graph *graph = importer->graph;
    ExternalData data =
        onnx_external_data(importer->weight_files, proto, tensor_checked_bytes(graph->env, &tensor));
    if (!data.problem)
        return data.bytes.len ? from_bytes(graph, tensor, data.bytes, data.file)
                              : from_list(graph, tensor, proto);
    Dims dims = dims_from_ints(graph, (Ints){tensor.shape, tensor.rank});
    return missing_weight(importer->weight_files, graph, type_with(tensor.dtype, dims), data.problem);
}

Value onnx_weight(Importer *importer, const TensorProto *proto)
{
    Value value = map_get(&importer->tensors, proto);
    if (value)
        return value;
    Env *env = importer->env;
    importer->state.fails_whole = true; /* a damaged or missing weight does, also in a body */
    Tensor tensor = shaped(env, onnx_dtype_of_code(env, proto->data_type), proto->dims, proto->n_dims);
    if (proto->data_location == DATA_IS_EXTERNAL)
        value = from_file(importer, tensor, proto);
    else if (proto->has_raw_data && onnx_raw_data(proto).len)
        value = from_bytes(importer->graph, tensor, onnx_raw_data(proto), importer->file->content);
    else
        value = from_list(importer->graph, tensor, proto);
    importer->state.fails_whole = false;
    map_put(importer->arena, &importer->tensors, proto, value);
    return value;
}

/* Zeros with the values scattered into them. An index is a position in the flat tensor, or a row of
 * coordinates. */
Value onnx_sparse_weight(Importer *importer, const SparseTensorProto *sparse)
{
    Graph *graph = importer->graph;
    if (!sparse->values || !sparse->indices)
        fail(importer->env, "a sparse tensor lacks its values or its indices");
    Value values = onnx_weight(importer, sparse->values), indices = onnx_weight(importer, sparse->indices);
    Tensor dense = shaped(importer->env, dtype_of(values), sparse->dims, sparse->n_dims);
    Dims shape = dims_from_ints(graph, (Ints){dense.shape, dense.rank});
    Value zeros = Full(graph, dense.dtype, shape, 0);
    if (rank_of(indices) != 1)
        return ScatterNd(zeros, indices, values, "none");
    Value flat = Reshape(zeros, DIMS(element_count(zeros)));
    return Reshape(ScatterNd(flat, InsertAxis(indices, -1), values, "none"), shape);
}

/* Initializers. */

typedef struct Weight {
    Importer *importer;
    const TensorProto *dense;
    const SparseTensorProto *sparse;
    Value value;
} Weight;

static void load_weight(void *argument)
{
    Weight *weight = argument;
    weight->value = weight->dense ? onnx_weight(weight->importer, weight->dense)
                                  : onnx_sparse_weight(weight->importer, weight->sparse);
}

static void import_weight(Scope *scope, Map *seen, const char *name, Weight weight)
{
    scope_set_site(scope, "", "Constant", name);
    if (map_get_string(seen, name))
        fail(scope->importer->env, "the weight '%s' is defined twice", name);
    map_put_string(scope->arena, seen, name, name);
    if (map_get_string(&scope->items, name))
        return; /* it is only the default of an input */
    const char *lacking = import_attempt(scope->importer->graph, load_weight, &weight);
    scope_define_source(
        scope, name, lacking ? (Item){.kind = ITEM_UNKNOWN, .lacking = lacking} : tensor_item(weight.value));
}

void onnx_import_weights(Scope *scope, const GraphProto *graph)
{
    Map seen = {0};
    for (size_t i = 0; i < graph->n_initializer; i++)
        import_weight(scope, &seen, graph->initializer[i]->name,
                      (Weight){scope->importer, .dense = graph->initializer[i]});
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const SparseTensorProto *sparse = graph->sparse_initializer[i];
        import_weight(scope, &seen, sparse->values ? sparse->values->name : "",
                      (Weight){scope->importer, .sparse = sparse});
    }
}

Map onnx_weight_names(Arena *arena, const GraphProto *graph)
{
    Map names = {0};
    for (size_t i = 0; i < graph->n_initializer; i++)
        map_put_string(arena, &names, graph->initializer[i]->name, graph);
    for (size_t i = 0; i < graph->n_sparse_initializer; i++)
        if (graph->sparse_initializer[i]->values)
            map_put_string(arena, &names, graph->sparse_initializer[i]->values->name, graph);
    return names;
}
