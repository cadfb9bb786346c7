#include "frontend/text/constant.h"

#include "base/nearest.h"
#include "base/path.h"
#include "frontend/syntax/element.h"
#include "frontend/tensors/safetensors.h"
#include "frontend/tensors/shards.h"
#include "frontend/text/attribute.h"
#include "frontend/text/weights_note.h"

/* The table of contents of a `.safetensors` file, or of an index of shards. */
typedef struct Contents {
    bool is_index;
    VEC(const char *) keys;
    Map by_key; /* the Tensor, or in an index the name of its shard */
} Contents;

static void add_key(Arena *arena, Contents *contents, const char *key, const void *value)
{
    PUSH(arena, &contents->keys, key);
    map_put_string(arena, &contents->by_key, key, value);
}

const void *index_safetensors(const WeightFiles *files, const WeightFile *file, const Blob *content)
{
    Arena *arena = files->arena;
    FileBytes bytes = {file->path, content->data, content->size};
    Contents *contents = NEW(arena, Contents);
    contents->is_index = shard_index_recognise(bytes);
    if (contents->is_index) {
        ShardIndex index = shard_index_read(arena, bytes);
        int folder = (int)(path_base(file->name) - file->name);
        for (const ShardEntry *entry = index.items; entry && entry < index.items + index.count; entry++)
            add_key(arena, contents, entry->key,
                    arena_format(arena, "%.*s%s", folder, file->name, entry->shard));
        return contents;
    }
    NamedTensors tensors = safetensors_read(arena, bytes);
    check_weights_note(arena, files->model_text, file->name, bytes);
    for (int i = 0; i < tensors.count; i++)
        add_key(arena, contents, tensors.items[i].name, &tensors.items[i].tensor);
    return contents;
}

static const void *find_key(Env *env, const WeightFile *file, const char *key)
{
    const Contents *contents = file->index;
    const void *found = map_get_string(&contents->by_key, key);
    if (found)
        return found;
    Nearest nearest = {.wanted = key};
    for (int i = 0; i < contents->keys.count; i++)
        nearest_offer(&nearest, contents->keys.items[i]);
    fail_begin(env, STATUS_INVALID, "'%.400s' holds no tensor '%.200s'", file->path, key);
    if (nearest.best)
        error_note(&env->error, "help", "did you mean '%.200s', or do the weights belong to another model?",
                   nearest.best);
    fail_raise(env);
}

static bool is_index(const WeightFile *file)
{
    return file->content && ((const Contents *)file->index)->is_index;
}

static const Tensor *find_tensor(Env *env, const WeightFile *file, const char *key)
{
    if (is_index(file))
        fail(env, "'%.400s' is listed as a shard, but is an index itself", file->path);
    const Tensor *tensor = find_key(env, file, key);
    if (tensor->dtype == DTYPE_COUNT)
        fail_as(env, STATUS_UNSUPPORTED, "'%.200s' in '%.400s' has an element type that dimc lacks", key,
                file->path);
    return tensor;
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
        if (is_index(file))
            file = weight_file_open(files, find_key(graph->env, file, key));
        return file->content ? read_stored(resolver, graph, file, key, type)
                             : missing_weight(files, graph, type, file->problem);
    }
    const Syntax *value = found[VALUE]->first;
    return value->kind == SYNTAX_LIST ? read_listed(resolver, graph, value, type)
                                      : read_filled(resolver, graph, value, type);
}
