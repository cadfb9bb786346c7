#include "runtime/device/drivers/modules.h"

#include "runtime/cpu/threads/pool.h"
#include "runtime/cpu/threads/processors.h"
#include "runtime/device/drivers/cache.h"
#include "runtime/device/drivers/failure.h"

#include <stdatomic.h>

enum { MOST_THREADS = 16 }; /* each takes a compiler's memory */

Module *module_new(Env *env, Device *device, const char *source)
{
    const Driver *driver = device->driver;
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    const char *path = cache_path(arena, device->compiler, source);
    Binary binary = cache_read(arena, path);
    Module *module = binary.bytes ? driver->module_load(env, device, binary) : NULL;
    if (!module) {
        binary = driver->compile(arena, device, source);
        cache_write(arena, path, binary);
        module = driver->module_load(env, device, binary);
    }
    if (!module)
        fail_on_device(
            env, STATUS_UNSUPPORTED, device,
            "the driver refuses a binary that was just compiled; it may be older than the compiler");
    scratch_end(&scratch);
    return module;
}

/* One source on its way to a binary. An Env belongs to one thread, so it has its own. */
typedef struct Compilation {
    Env env;
    Arena arena;
    Device *device;
    const char *source;
    Binary binary; /* empty after a failure */
} Compilation;

typedef struct Compilations {
    Compilation *items;
    int count;
    atomic_int next; /* the first that no thread has taken */
} Compilations;

static void find_binary(void *argument)
{
    Compilation *compilation = argument;
    Arena *arena = &compilation->arena;
    const char *path = cache_path(arena, compilation->device->compiler, compilation->source);
    compilation->binary = cache_read(arena, path);
    if (compilation->binary.bytes)
        return;
    compilation->binary =
        compilation->device->driver->compile(arena, compilation->device, compilation->source);
    cache_write(arena, path, compilation->binary);
}

static void take_compilations(void *argument, size_t worker)
{
    (void)worker;
    Compilations *all = argument;
    for (int i; (i = atomic_fetch_add(&all->next, 1)) < all->count;)
        protect(&all->items[i].env, find_binary, &all->items[i]);
}

static void compile_at_once(Arena *arena, Compilations *all)
{
    int threads = MAX(MIN(processor_count(), MIN(all->count, MOST_THREADS)), 1);
    Pool *pool = pool_new(arena, threads);
    pool_run(pool, take_compilations, all, (size_t)threads);
    pool_stop(pool);
}

static void end_compilations(void *argument)
{
    const Compilations *all = argument;
    for (int i = 0; i < all->count; i++)
        env_finish(&all->items[i].env);
}

/* What has failed on another thread is tried again on this one, which then reports the error. */
void modules_load(Env *env, Device *device, ModuleRequest *const *requests, int count)
{
    Scratch scratch;
    Compilations all = {NEW_ARRAY(scratch_begin(env, &scratch), Compilation, count), count, 0};
    for (int i = 0; i < count; i++) {
        all.items[i] = (Compilation){
            .arena = {.env = &all.items[i].env}, .device = device, .source = requests[i]->source};
        env_init(&all.items[i].env, NULL, 0);
    }
    Cleanup cleanup;
    defer(env, &cleanup, end_compilations, &all);
    if (device->driver->compiles_on_threads)
        compile_at_once(&scratch.arena, &all);
    Site site = env->site;
    for (int i = 0; i < count; i++) {
        env->site = requests[i]->site;
        if (all.items[i].binary.bytes)
            requests[i]->module = device->driver->module_load(env, device, all.items[i].binary);
        if (!requests[i]->module)
            requests[i]->module = module_new(env, device, requests[i]->source);
    }
    env->site = site;
    defer_run(env, &cleanup);
    scratch_end(&scratch);
}
