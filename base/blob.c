#include "base/blob.h"

#include <sys/mman.h>
#include <unistd.h>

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

Blob *blob_begin_pages(Env *env, size_t size)
{
    Blob *blob = begin_empty(env, size);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        fail_as(env, STATUS_NO_MEMORY, "out of memory: cannot allocate %zu bytes", size);
    madvise(data, size, MADV_HUGEPAGE);
    blob->data = data;
    blob->storage = BLOB_PAGES;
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
    blob->storage = BLOB_MAPPED_FILE;
    return blob;
}

Blob *blob_begin_borrowed(Env *env, void *data, size_t size, Lender *lender)
{
    Blob *blob = begin_empty(env, size);
    blob->data = data;
    blob->storage = BLOB_BORROWED;
    blob->lender = *lender;
    *lender = (Lender){0};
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
    if (blob->storage == BLOB_BLOCK)
        env_free(blob->env, blob->data);
    else if (blob->storage != BLOB_BORROWED)
        munmap(blob->data, blob->size);
    else if (blob->lender.release)
        blob->lender.release(blob->lender.user);
    env_free(blob->env, blob);
}

void blob_rest(const Blob *blob, const void *start, size_t size)
{
    if (!blob || blob->storage != BLOB_MAPPED_FILE)
        return;
    size_t lead = (uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - lead, size + lead, MADV_DONTNEED);
}
