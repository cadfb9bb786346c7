/* The memory and the error state of one thread of work. Everything else in base/ builds on it.
 *
 * An error leaves by `fail`, which jumps to the innermost Handler with `longjmp`, as in Lua. So no caller
 * checks a result, and no code runs on after a bad input or a failed allocation. Whatever must be released on
 * the way is registered with `defer`. Arenas, blobs and graphs register themselves:
 *
 *     static void load(void *env)
 *     {
 *         Blob *file = file_read(env, "model.ir");    // defers its own release
 *         if (file->size == 0)
 *             fail(env, "the model is empty");        // releases the file, and jumps to `protect`
 *         blob_end(file);
 *     }
 *
 *     if (!protect(&env, load, &env))
 *         error_render(&env.error, text);             // "error: the model is empty"
 *
 * Every block of memory belongs to an Env, which frees what is left when it is finished. A jump must never
 * cross a thread, or a frame of the host or of a library that holds resources. */
#ifndef DIMC_BASE_ENV_H
#define DIMC_BASE_ENV_H

#include "base/error.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* `allocate` aligns as malloc does, and may return NULL. */
typedef struct Allocator {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *block, size_t size);
    void *user;
} Allocator;

typedef struct Cleanup {
    struct Cleanup *outer;
    void (*run)(void *argument);
    void *argument;
} Cleanup;

typedef struct Handler {
    struct Handler *outer;
    Cleanup *cleanups; /* the newest pending one that is older than the handler; unwinding stops there */
    Site site;
    jmp_buf target;
} Handler;

typedef struct Env {
    Allocator allocator;
    size_t limit; /* on `used`; 0 for none */
    size_t used;
    struct BlockHeader *blocks;
    Handler *handler;
    Cleanup *cleanups; /* the pending ones, newest first */
    Site site;         /* the place in the source model that errors, new facts and new nodes record */
    Error error;       /* the last one */
    struct LoadedFiles *loaded; /* the files that models were loaded from, where a context records them */
} Env;

/* A NULL allocator stands for malloc and free. */
void env_init(Env *env, const Allocator *allocator, size_t limit);
void env_finish(Env *env);

enum { BUFFER_ALIGNMENT = 64 };
void *env_alloc(Env *env, size_t size);        /* zeroed */
void *env_alloc_buffer(Env *env, size_t size); /* not zeroed, aligned to BUFFER_ALIGNMENT */
void *env_try_alloc(Env *env, size_t size);    /* not zeroed; NULL on failure, for libraries' hooks */
void env_free(Env *env, void *block);          /* takes NULL too */

/* Checked arithmetic on sizes; an overflow fails. */
int64_t checked_add(Env *env, int64_t a, int64_t b);
int64_t checked_mul(Env *env, int64_t a, int64_t b);

/* Runs `body`, and returns false if it failed; `env->error` then says why, and `env->site` is restored. */
bool protect(Env *env, void (*body)(void *argument), void *argument);
/* The same for work that may be given up, as when an expression grows past a limit. Only STATUS_INVALID makes
 * it return false; any other failure is passed on. */
bool protect_from_invalid(Env *env, void (*body)(void *argument), void *argument);

/* `protect` without a callback:
 *     if (setjmp(*handler_enter(env, &handler)) == 0) { ...; handler_leave(env, &handler); } else { ... } */
jmp_buf *handler_enter(Env *env, Handler *handler);
void handler_leave(Env *env, Handler *handler);

/* Makes `run(argument)` a pending cleanup, which must not fail. `cleanup` stays where it is until it ends.
 *
 * Pending cleanups may be ended in any order, each one once, and under any handler. A failure runs those that
 * were deferred since the innermost handler was entered and are still pending, the newest first. */
void defer(Env *env, Cleanup *cleanup, void (*run)(void *argument), void *argument);
void defer_run(Env *env, Cleanup *cleanup);    /* ends it, and runs it */
void defer_cancel(Env *env, Cleanup *cleanup); /* ends it without running it */

/* The model or the data is wrong. The message is lower case without a full stop; the place is `env->site`. */
_Noreturn void fail(Env *env, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void fail_as(Env *env, Status status, const char *format, ...) PRINTF_LIKE(3, 4);
/* "cannot ACTION 'PATH': " and the words for errno. */
_Noreturn void fail_on_file(Env *env, const char *action, const char *path);

/* A failure with notes: `fail_begin`, then `error_note` on `env->error`, then `fail_raise`.
 * After a `protect` that returned false, `fail_raise` passes the error on. */
void fail_begin(Env *env, Status status, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void fail_raise(Env *env);

#endif
