#include "frontend/text/constant.h"

#include "base/nearest.h"
#include "frontend/syntax/element.h"
#include "frontend/tensors/safetensors.h"
#include "frontend/text/attribute.h"

typedef struct StoredTensors {
    NamedTensors all;
    Map by_key;
} StoredTensors;

const void *index_safetensors(Arena *arena, const char *path, const Blob *content)
{
    StoredTensors *stored = NEW(arena, StoredTensors);
    stored->all = safetensors_read(arena, (FileBytes){path, content->data, content->size});
    for (int i = 0; i < stored->all.count; i++)
        map_put_string(arena, &stored->by_key, stored->all.items[i].name, &stored->all.items[i].tensor);
    return stored;
}

static const Tensor *find_tensor(Env *env, const WeightFile *file, const char *key)
{
    const StoredTensors *stored = file->index;
    const Tensor *tensor = map_get_string(&stored->by_key, key);
    if (tensor && tensor->dtype == DTYPE_COUNT)
        fail_as(env, STATUS_UNSUPPORTED, "'%.200s' in '%.400s' has an element type that dimc lacks", key,
                file->path);
    if (tensor)
        return tensor;
    Nearest nearest = {.wanted = key};
    for (int i = 0; i < stored->all.count; i++)
        nearest_offer(&nearest, stored->all.items[i].name);
    fail_begin(env, STATUS_INVALID, "'%.400s' holds no tensor '%.200s'", file->path, key);
    if (nearest.best)
        error_note(&env->error, "help", "did you mean '%.200s', or do the weights belong to another model?",
                   nearest.best);
    fail_raise(env);
}

static Value read_stored(const Resolver *resolver, Graph *graph, const WeightFile *file, const char *key,
                         Type type)
{
    const Tensor *tensor = find_tensor(graph->env, file, key);
    Tensor packed = {0};
    if (dtype_is_packed(type.dtype) && type_is_static(type, &packed) && tensor->dtype == U8) {
        size_t bytes = tensor_checked_bytes(graph->env, &packed);
        if (bytes != (size_t)tensor_count(tensor))
            fail(graph->env, "'%.200s' in '%.400s' has %lld bytes, but %s needs %zu", key, file->path,
                 (long long)tensor_count(tensor), type_string(resolver->arena, type), bytes);
        packed.data = tensor->data;
        return ConstantIn(graph, &packed, file->content);
    }
    Dim dims[MAX_RANK];
    for (int i = 0; i < tensor->rank; i++)
        dims[i] = dim_const(graph, tensor->shape[i]);
    Type stored = {tensor->dtype, tensor->rank, dims};
    if (!type_same(stored, type))
        fail(graph->env, "'%.200s' in '%.400s' is %s, not %s", key, file->path,
             type_string(resolver->arena, stored), type_string(resolver->arena, type));
    return ConstantIn(graph, tensor, file->content);
}

static Value read_listed(Resolver *resolver, Graph *graph, const Syntax *list, Type type)
{
    Tensor tensor;
    if (list->first && list->first->kind == SYNTAX_LIST)
        fail_at(resolver, list->first, "the values of a constant are one flat list, in row-major order");
    if (!type_is_static(type, &tensor))
        fail(graph->env, "a list of values needs a constant shape, not %s",
             type_string(resolver->arena, type));
    size_t bytes = tensor_checked_bytes(graph->env, &tensor);
    if (tensor_count(&tensor) != list->count)
        fail_at(resolver, list, "%s holds %lld elements, but the list has %d",
                type_string(resolver->arena, type), (long long)tensor_count(&tensor), list->count);
    tensor.data = arena_alloc(resolver->arena, bytes, 1);
    int64_t index = 0;
    bool symbolic = false;
    EACH_CHILD (item, list) {
        Scalar element = {0};
        symbolic |= read_element(resolver, item, type.dtype, &element) != NULL;
        scalar_store(type.dtype, tensor.data, index++, element);
    }
    if (!symbolic)
        return Constant(graph, &tensor);
    Dim *dims = NEW_ARRAY(resolver->arena, Dim, list->count), *next = dims;
    EACH_CHILD (item, list)
        *next++ = read_dim(resolver, item);
    return ConstantDims(graph, type, dims);
}

static Value read_filled(Resolver *resolver, Graph *graph, const Syntax *syntax, Type type)
{
    Scalar element = {0};
    Dim dim = read_element(resolver, syntax, type.dtype, &element);
    if (!dim)
        return ConstantFilled(graph, type, element);
    Value scalar = ConstantDims(graph, (Type){.dtype = type.dtype}, &dim);
    Attrs shape = ATTRS(A_DIMS("shape", ((Dims){type.dims, type.rank})));
    return type.rank ? Op("expand", VALUES(scalar), shape) : scalar;
}

Value read_constant(Resolver *resolver, Graph *graph, WeightFiles *files, const Syntax *attributes, Type type)
{
    enum { VALUE, PATH, KEY, ALL };
    const Syntax *found[ALL] = {0};
    match_attributes(resolver, attributes, CHOICES("value", "file", "key"), found);
    if (found[VALUE] ? found[PATH] || found[KEY] : !found[PATH] || !found[KEY])
        fail(graph->env, "const takes either 'value', or 'file' and 'key'");
    if (!found[VALUE]) {
        const WeightFile *file = weight_file_open(files, read_string(resolver, found[PATH]));
        const char *key = read_string(resolver, found[KEY]);
        return file->content ? read_stored(resolver, graph, file, key, type)
                             : missing_weight(files, graph, type, file->problem);
    }
    const Syntax *value = found[VALUE]->first;
    return value->kind == SYNTAX_LIST ? read_listed(resolver, graph, value, type)
                                      : read_filled(resolver, graph, value, type);
}
