/* Tensors in files, and converting their elements. */
#include "frontend/tensors/tensors.h"
#include "api/dlpack.h"
#include "base/output.h"
#include "frontend/tensors/convert.h"
#include "frontend/tensors/npy.h"
#include "frontend/tensors/shards.h"

struct dimc_tensors {
    Arena arena; /* holds this struct too */
    Blobs files;
    NamedTensors named;
    DLTensor *views;
};

static void release_tensors(void *argument)
{
    const dimc_tensors *tensors = argument;
    for (int i = 0; i < tensors->files.count; i++)
        blob_release(tensors->files.items[i]);
    Arena arena = tensors->arena;
    arena_free(&arena);
}

dimc_tensors *dimc_tensors_new_from_file(dimc_context *context, const char *path)
{
    ENTER(context, NULL);
    need(call.env, path, "the path");
    Arena arena = {.env = call.env};
    dimc_tensors *tensors = NEW(&arena, dimc_tensors);
    tensors->arena = arena;
    Cleanup cleanup;
    defer(call.env, &cleanup, release_tensors, tensors);
    PUSH(&tensors->arena, &tensors->files, blob_keep(file_read(call.env, path)));
    FileBytes file = {path, tensors->files.items[0]->data, tensors->files.items[0]->size};
    tensors->named = shard_index_recognise(file) ? shards_read(&tensors->arena, file, &tensors->files)
                                                 : tensors_read(&tensors->arena, file);
    tensors->views = NEW_ARRAY(&tensors->arena, DLTensor, tensors->named.count);
    for (int i = 0; i < tensors->named.count; i++) {
        const Tensor *tensor = &tensors->named.items[i].tensor;
        tensors->views[i] = dlpack_view(tensor, NEW_ARRAY(&tensors->arena, int64_t, tensor->rank));
    }
    hand_over(context, tensors, release_tensors);
    defer_cancel(call.env, &cleanup);
    return tensors;
}

void dimc_tensors_free(dimc_tensors *tensors)
{
    if (tensors && take_back((dimc_context *)tensors->arena.env, tensors))
        release_tensors(tensors);
}

const DLTensor *dimc_tensors_get(const dimc_tensors *tensors, size_t index, const char **name)
{
    bool exists = tensors && index < (size_t)tensors->named.count;
    if (name)
        *name = exists ? tensors->named.items[index].name : NULL;
    return exists ? &tensors->views[index] : NULL;
}

/* NumPy has no 4-bit types. */
static Tensor unpacked(Arena *arena, Tensor tensor)
{
    if (!dtype_is_packed(tensor.dtype))
        return tensor;
    Tensor bytes = tensor;
    bytes.dtype = dtype_unpacked(tensor.dtype);
    int64_t count = tensor_count(&tensor);
    bytes.data = arena_alloc(arena, (size_t)count, 1);
    for (int64_t i = 0; i < count; i++)
        scalar_store(bytes.dtype, bytes.data, i, scalar_load(tensor.dtype, tensor.data, i));
    return bytes;
}

void dimc_tensors_save(dimc_context *context, const char *const *paths, const DLTensor *tensors, size_t count)
{
    ENTER(context, NOTHING);
    need_list(call.env, paths, count, "paths");
    need_list(call.env, tensors, count, "tensors");
    OutputFiles *files = output_files_begin(call.env);
    for (size_t i = 0; i < count; i++) {
        need(call.env, paths[i], "a path");
        Tensor tensor = unpacked(call.arena, dlpack_dense(call.arena, &tensors[i], paths[i]));
        npy_write(output_file_open(files, paths[i]), &tensor);
    }
    output_files_commit(files);
}

bool dimc_tensor_convert(dimc_context *context, const DLTensor *from, const DLTensor *to)
{
    ENTER(context, false);
    Tensor source = dlpack_dense(call.arena, from, "from"), destination;
    dlpack_check(call.env, to, HOST_MEMORY, "to", &destination);
    int64_t count = tensor_count(&source);
    if (!dlpack_borrow(call.env, to, "to", &destination) || tensor_count(&destination) != count)
        fail_as(call.env, STATUS_USAGE, "a conversion needs a dense, aligned target with as many elements");
    return tensor_convert(&source, &destination);
}
