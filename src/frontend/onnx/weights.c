/* Turns ONNX tensors into constants, from each of their encodings: raw bytes, lists of numbers, a file beside
 * the model, or sparse. Raw and external bytes stay where they are. */
#include "frontend/onnx/importer.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static Tensor shaped(Env *env, DType dtype, const int64_t *dims, size_t rank)
{
    if (rank > MAX_RANK)
        fail(env, "a tensor has rank %zu, past the limit of %d", rank, MAX_RANK);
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
    default: scalar_store(tensor->dtype, data, i, (Scalar){.i = proto->int32_data[i]}); break;
    }
}

static Value from_list(Graph *graph, Tensor tensor, const TensorProto *proto)
{
    int64_t count = tensor_count(&tensor);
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

static const char *external_entry(const TensorProto *proto, const char *key)
{
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (strcmp(proto->external_data[i]->key, key) == 0)
            return proto->external_data[i]->value;
    return NULL;
}

static size_t external_number(Env *env, const TensorProto *proto, const char *key)
{
    const char *text = external_entry(proto, key);
    if (!text)
        return 0;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < 0)
        fail(env, "the %s of a tensor's external data is '%s', which is no number of bytes", key, text);
    return (size_t)number;
}

/* The content of a file of weights, or NULL if there is no such file. */
static Blob *data_file(Importer *importer, const char *location)
{
    Blob *blob = map_get_string(&importer->data_files, location);
    if (blob || !importer->file->path)
        return blob;
    const char *path = path_beside_model(importer->arena, importer->file->path, location);
    if (!file_exists(path))
        return NULL;
    blob = file_read(importer->env, path);
    map_put_string(importer->arena, &importer->data_files, location, blob);
    PUSH(importer->arena, &importer->blobs, blob);
    return blob_keep(blob);
}

static Value missing_weight(Importer *importer, const Tensor *tensor, const char *location)
{
    Graph *graph = importer->graph;
    const char *why = arena_format(
        importer->arena, "the model keeps its weights in the file '%s', which %s", location,
        importer->file->path ? "is missing from its folder" : "a model that comes from memory cannot open");
    if (!importer->options->shapes_only)
        fail(importer->env, "%s", why);
    Dims dims = dims_from_ints(graph, (Ints){tensor->shape, tensor->rank});
    return ConstantMissing(graph, type_with(tensor->dtype, dims), intern(graph->context, why));
}

static Value from_file(Importer *importer, Tensor tensor, const TensorProto *proto)
{
    Env *env = importer->env;
    const char *location = external_entry(proto, "location");
    if (!location)
        fail(env, "a tensor's data is external, but it names no file");
    Blob *blob = data_file(importer, location);
    if (!blob)
        return missing_weight(importer, &tensor, location);
    size_t offset = external_number(env, proto, "offset"), length = external_number(env, proto, "length");
    if (!length)
        length = tensor_checked_bytes(env, &tensor);
    if (offset > blob->size || length > blob->size - offset)
        fail(env,
             "'%s' is cut short, or belongs to another model: it has %zu bytes, and a tensor needs %zu from "
             "%zu on",
             location, blob->size, length, offset);
    if (!length)
        return from_list(importer->graph, tensor, proto);
    return from_bytes(importer->graph, tensor, (ProtobufCBinaryData){length, (uint8_t *)blob->data + offset},
                      blob);
}

Value onnx_weight(Importer *importer, const TensorProto *proto)
{
    Value value = map_get(&importer->tensors, proto);
    if (value)
        return value;
    Env *env = importer->env;
    Tensor tensor = shaped(env, onnx_dtype_of_code(env, proto->data_type), proto->dims, proto->n_dims);
    if (proto->data_location == DATA_IS_EXTERNAL)
        value = from_file(importer, tensor, proto);
    else if (proto->has_raw_data && onnx_raw_data(proto).len)
        value = from_bytes(importer->graph, tensor, onnx_raw_data(proto), importer->file->content);
    else
        value = from_list(importer->graph, tensor, proto);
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
