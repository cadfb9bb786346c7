#include "runtime/cpu/threads/pool.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUND_IS_OPEN = 1 << 30,
    SPINS_BETWEEN_CLOCK_READS = 256,
    CACHE_LINE = 64,
};

#define SPIN_SECONDS 0.002 /* waking a thread takes tens of microseconds, which is little after this */

/* A word that threads can wait on. It has a cache line to itself. */
typedef struct Flag {
    atomic_uint value, sleepers;
    char padding[CACHE_LINE];
} Flag;

typedef struct Helper {
    Pool *pool;
    pthread_t thread;
} Helper;

struct Pool {
    Flag round;  /* how many have been opened */
    Flag inside; /* the helpers in the current round, plus ROUND_IS_OPEN while more may enter */
    PoolTask task;
    void *argument;
    size_t count;
    atomic_bool was_helped, stopping;
    pid_t process; /* that started the helpers; 0 before */
    Helper *helpers;
    int wanted, started;
};

static void pause_briefly(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Spins for a while and then sleeps, until the flag has another value than `old`. Returns that value. */
static unsigned await_change(Flag *flag, unsigned old)
{
    unsigned value;
    double sleep_at = 0;
    for (unsigned spins = 1; (value = atomic_load(&flag->value)) == old; spins++) {
        pause_briefly();
        if (spins % SPINS_BETWEEN_CLOCK_READS)
            continue;
        double now = monotonic_seconds();
        sleep_at = sleep_at > 0 ? sleep_at : now + SPIN_SECONDS;
        if (now < sleep_at)
            continue;
        atomic_fetch_add(&flag->sleepers, 1);
        syscall(SYS_futex, &flag->value, FUTEX_WAIT_PRIVATE, old, NULL, NULL, 0);
        atomic_fetch_sub(&flag->sleepers, 1);
    }
    return value;
}

static void change(Flag *flag, int by)
{
    atomic_fetch_add(&flag->value, (unsigned)by);
    if (atomic_load(&flag->sleepers))
        syscall(SYS_futex, &flag->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static bool enter_round(Pool *pool)
{
    unsigned inside = atomic_load(&pool->inside.value);
    while (inside & ROUND_IS_OPEN)
        if (atomic_compare_exchange_weak(&pool->inside.value, &inside, inside + 1))
            return true;
    return false;
}

static void *help(void *argument)
{
    const Helper *helper = argument;
    Pool *pool = helper->pool;
    size_t worker = (size_t)(helper - pool->helpers) + 1;
    for (unsigned round = 0;;) {
        round = await_change(&pool->round, round);
        if (atomic_load(&pool->stopping))
            return NULL;
        if (!enter_round(pool))
            continue;
        atomic_store_explicit(&pool->was_helped, true, memory_order_relaxed);
        if (worker < pool->count)
            pool->task(pool->argument, worker);
        change(&pool->inside, -1);
    }
}

/* Starts as many as the system allows. They leave the host's signals to the host's threads. */
static void start_helpers(Pool *pool)
{
    static const int faults[] = {SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pool->process = getpid();
    atomic_store(&pool->round.sleepers, 0);
    for (pool->started = 0; pool->started < pool->wanted; pool->started++) {
        Helper *helper = &pool->helpers[pool->started];
        helper->pool = pool;
        if (pthread_create(&helper->thread, NULL, help, helper) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Pool *pool_new(Arena *arena, int count)
{
    Pool *pool = NEW(arena, Pool);
    pool->wanted = count - 1;
    pool->helpers = NEW_ARRAY(arena, Helper, pool->wanted);
    return pool;
}

void pool_stop(Pool *pool)
{
    if (!pool->started || pool->process != getpid())
        return;
    atomic_store(&pool->stopping, true);
    change(&pool->round, 1);
    while (pool->started)
        pthread_join(pool->helpers[--pool->started].thread, NULL);
}

void pool_run(Pool *pool, PoolTask task, void *argument, size_t count)
{
    /* After `fork` no helper comes, so only a round without help needs the system call. */
    if (!atomic_exchange_explicit(&pool->was_helped, false, memory_order_relaxed) &&
        pool->process != getpid())
        start_helpers(pool);
    pool->task = task;
    pool->argument = argument;
    pool->count = count;
    atomic_store(&pool->inside.value, ROUND_IS_OPEN);
    change(&pool->round, 1);
    task(argument, 0);
    unsigned inside = atomic_fetch_sub(&pool->inside.value, ROUND_IS_OPEN) - ROUND_IS_OPEN;
    while (inside)
        inside = await_change(&pool->inside, inside);
}
