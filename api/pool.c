#include "api/pool.h"

#include "runtime/cpu/threads/workers.h"

struct dimc_pool {
    Env env;
    Arena arena;
    Workers workers;
    atomic_bool is_busy;
};

static void start_workers(void *argument)
{
    dimc_pool *pool = argument;
    pool->workers = workers_new(&pool->arena, &(ExecutionOptions){.threads = pool->workers.count});
}

dimc_pool *dimc_pool_new(const dimc_pool_options *options)
{
    dimc_pool_options given;
    if (!copy_options(&given, sizeof given, options))
        return NULL;
    Env env;
    init_host_env(&env, &given.memory);
    dimc_pool *pool = env_try_alloc(&env, sizeof *pool);
    if (!pool)
        return NULL;
    *pool =
        (dimc_pool){.env = env, .arena = {.env = &pool->env}, .workers = {.count = MAX(given.threads, 0)}};
    if (protect(&pool->env, start_workers, pool))
        return pool;
    dimc_pool_free(pool);
    return NULL;
}

void dimc_pool_free(dimc_pool *pool)
{
    if (!pool)
        return;
    workers_free(&pool->workers);
    Env env = pool->env; /* the pool is one of its own blocks */
    env_finish(&env);
}

/* The first worker can do all of a step. So an execution that finds the pool busy goes on alone, and none
 * ever waits for another. */
static void share_out(void *user, void (*task)(void *argument, size_t worker), void *argument, size_t count)
{
    dimc_pool *pool = user;
    if (atomic_exchange(&pool->is_busy, true)) {
        task(argument, 0);
        return;
    }
    pool_run(pool->workers.pool, task, argument, count);
    atomic_store(&pool->is_busy, false);
}

void use_shared_pool(ExecutionOptions *options, dimc_pool *pool)
{
    options->threads = options->threads ? MIN(options->threads, pool->workers.count) : pool->workers.count;
    options->parallel_for = share_out;
    options->user = pool;
}
