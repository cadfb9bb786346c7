#include "base/tensor.h"

#include "base/text.h"

#include <sys/mman.h>
#include <unistd.h>

size_t tensor_checked_bytes(Env *env, const Tensor *tensor)
{
    int64_t bytes = (int64_t)dtype_size(tensor->dtype);
    bool empty = false;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 0)
            fail(env, "a tensor has the negative size %lld on axis %d", (long long)tensor->shape[i], i);
        empty |= tensor->shape[i] == 0;
        bytes = checked_mul(env, bytes, MAX(tensor->shape[i], 1));
    }
    if (!empty && bytes > MAX_TENSOR_BYTES)
        fail(env, "a tensor of %lld bytes passes the limit of %lld", (long long)bytes,
             (long long)MAX_TENSOR_BYTES);
    return empty ? 0 : (size_t)bytes;
}

int64_t tensor_count(const Tensor *tensor)
{
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->shape[i];
    return count;
}

void tensor_strides(const Tensor *tensor, int64_t strides[MAX_RANK])
{
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= tensor->shape[i];
    }
}

const char *tensor_type_string(Arena *arena, const Tensor *tensor)
{
    Text text = {.arena = arena};
    text_format(&text, "%s[", dtype_name(tensor->dtype));
    for (int i = 0; i < tensor->rank; i++)
        text_format(&text, "%s%lld", i ? ", " : "", (long long)tensor->shape[i]);
    text_add(&text, "]");
    return text_string(&text);
}

static void release_deferred(void *blob)
{
    blob_release(blob);
}

static Blob *begin_empty(Env *env, size_t size)
{
    Blob *blob = env_alloc(env, sizeof *blob);
    *blob = (Blob){.env = env, .size = size, .references = 1};
    defer(env, &blob->cleanup, release_deferred, blob);
    return blob;
}

Blob *blob_begin(Env *env, size_t size)
{
    Blob *blob = begin_empty(env, size);
    blob->data = env_alloc_buffer(env, size);
    return blob;
}

Blob *blob_begin_mapped(Env *env, int descriptor, size_t size)
{
    Blob *blob = begin_empty(env, size);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) {
        blob_end(blob);
        return NULL;
    }
    blob->data = data;
    blob->mapped = true;
    return blob;
}

void blob_end(Blob *blob)
{
    defer_run(blob->env, &blob->cleanup);
}

Blob *blob_keep(Blob *blob)
{
    defer_cancel(blob->env, &blob->cleanup);
    return blob;
}

Blob *blob_retain(Blob *blob)
{
    blob->references++;
    return blob;
}

void blob_release(Blob *blob)
{
    if (!blob || --blob->references)
        return;
    if (blob->mapped)
        munmap(blob->data, blob->size);
    else
        env_free(blob->env, blob->data);
    env_free(blob->env, blob);
}

void blob_rest(const Blob *blob, const void *start, size_t size)
{
    if (!blob || !blob->mapped)
        return;
    size_t lead = (uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - lead, size + lead, MADV_DONTNEED);
}
