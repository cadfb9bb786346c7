#include "base/env.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Stands just before each block that is handed out, and links it into the list of its Env. */
typedef struct BlockHeader {
    struct BlockHeader *next, *previous;
    void *start;
    size_t size;
} BlockHeader;

static void *system_allocate(void *user, size_t size)
{
    (void)user;
    return malloc(size);
}

static void system_release(void *user, void *block, size_t size)
{
    (void)user;
    (void)size;
    free(block);
}

void env_init(Env *env, const Allocator *allocator, size_t limit)
{
    *env = (Env){.allocator = {.allocate = system_allocate, .release = system_release}, .limit = limit};
    if (allocator)
        env->allocator = *allocator;
}

void env_finish(Env *env)
{
    while (env->blocks)
        env_free(env, env->blocks + 1);
}

static bool exceeds_limit(const Env *env, size_t size)
{
    return env->limit && (size > env->limit || env->used > env->limit - size);
}

static void *try_aligned(Env *env, size_t size, size_t alignment)
{
    size_t padding = alignment > _Alignof(max_align_t) ? alignment : 0;
    if (size > (size_t)PTRDIFF_MAX - sizeof(BlockHeader) - padding)
        return NULL;
    size_t total = size + sizeof(BlockHeader) + padding;
    char *start = exceeds_limit(env, total) ? NULL : env->allocator.allocate(env->allocator.user, total);
    if (!start)
        return NULL;
    char *payload = start + sizeof(BlockHeader);
    payload += -(uintptr_t)payload & (alignment - 1);
    BlockHeader *block = (BlockHeader *)(void *)payload - 1;
    *block = (BlockHeader){.next = env->blocks, .start = start, .size = total};
    if (env->blocks)
        env->blocks->previous = block;
    env->blocks = block;
    env->used += total;
    return payload;
}

static void *or_fail(Env *env, void *block, size_t size)
{
    if (block)
        return block;
    if (exceeds_limit(env, size))
        fail_as(env, STATUS_NO_MEMORY, "out of memory: %zu more bytes would pass the limit of %zu", size,
                env->limit);
    fail_as(env, STATUS_NO_MEMORY, "out of memory: cannot allocate %zu bytes", size);
}

void *env_try_alloc(Env *env, size_t size)
{
    return try_aligned(env, size, _Alignof(max_align_t));
}

void *env_alloc(Env *env, size_t size)
{
    return memset(or_fail(env, env_try_alloc(env, size), size), 0, size);
}

void *env_alloc_buffer(Env *env, size_t size)
{
    enum { HUGE_PAGE = 2 << 20 };
    if (size < HUGE_PAGE || env->limit || env->allocator.allocate != system_allocate)
        return or_fail(env, try_aligned(env, size, BUFFER_ALIGNMENT), size);
    /* Huge pages save page faults and TLB misses. The gap before them is never touched. */
    void *buffer = or_fail(env, try_aligned(env, size, HUGE_PAGE), size);
#ifdef MADV_HUGEPAGE
    madvise(buffer, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return buffer;
}

void env_free(Env *env, void *block)
{
    if (!block)
        return;
    BlockHeader *header = (BlockHeader *)block - 1;
    if (header->next)
        header->next->previous = header->previous;
    if (header->previous)
        header->previous->next = header->next;
    else
        env->blocks = header->next;
    env->used -= header->size;
    env->allocator.release(env->allocator.user, header->start, header->size);
}

int64_t checked_add(Env *env, int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        fail(env, "a size overflows the limit of 64 bits: %lld + %lld", (long long)a, (long long)b);
    return sum;
}

int64_t checked_mul(Env *env, int64_t a, int64_t b)
{
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product))
        fail(env, "a size overflows the limit of 64 bits: %lld * %lld", (long long)a, (long long)b);
    return product;
}

jmp_buf *handler_enter(Env *env, Handler *handler)
{
    handler->outer = env->handler;
    handler->cleanups = env->cleanups;
    handler->site = env->site;
    env->handler = handler;
    return &handler->target;
}

void handler_leave(Env *env, Handler *handler)
{
    env->handler = handler->outer;
}

bool protect(Env *env, void (*body)(void *argument), void *argument)
{
    Handler handler;
    if (setjmp(*handler_enter(env, &handler)) != 0)
        return false;
    body(argument);
    handler_leave(env, &handler);
    return true;
}

bool protect_from_invalid(Env *env, void (*body)(void *argument), void *argument)
{
    if (protect(env, body, argument))
        return true;
    if (env->error.status != STATUS_INVALID)
        fail_raise(env);
    return false;
}

void defer(Env *env, Cleanup *cleanup, void (*run)(void *argument), void *argument)
{
    *cleanup = (Cleanup){env->cleanups, run, argument};
    env->cleanups = cleanup;
}

void defer_cancel(Env *env, Cleanup *cleanup)
{
    Cleanup **link = &env->cleanups;
    while (*link != cleanup)
        link = &(*link)->outer;
    *link = cleanup->outer;
    /* A handler may have been entered right after this cleanup. Its unwinding now stops one further out. */
    for (Handler *handler = env->handler; handler; handler = handler->outer)
        if (handler->cleanups == cleanup)
            handler->cleanups = cleanup->outer;
}

void defer_run(Env *env, Cleanup *cleanup)
{
    defer_cancel(env, cleanup);
    cleanup->run(cleanup->argument);
}

void fail_raise(Env *env)
{
    Handler *handler = env->handler;
    while (env->cleanups != handler->cleanups)
        defer_run(env, env->cleanups);
    env->handler = handler->outer;
    env->site = handler->site;
    longjmp(handler->target, 1);
}

#define SET_ERROR(env, status, format)                                                                       \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        error_set(&(env)->error, status, &(env)->site, format, arguments);                                   \
        va_end(arguments);                                                                                   \
    } while (0)

void fail_begin(Env *env, Status status, const char *format, ...)
{
    SET_ERROR(env, status, format);
}

void fail_as(Env *env, Status status, const char *format, ...)
{
    SET_ERROR(env, status, format);
    fail_raise(env);
}

void fail(Env *env, const char *format, ...)
{
    SET_ERROR(env, STATUS_INVALID, format);
    fail_raise(env);
}

void fail_on_file(Env *env, const char *action, const char *path)
{
    int number = errno;
    fail_begin(env, STATUS_INVALID, "cannot %s '%.400s': %s", action, path, strerror(number));
    env->error.system_error = number;
    fail_raise(env);
}
