/* Concurrent use. `make test-tsan` runs this under ThreadSanitizer. */
#include "support/host.h"

#include <dirent.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 3 };
static const int64_t sizes[] = {2, LARGEST_NETWORK_SIZE, 10, 32};

typedef struct Results {
    float at_size[LENGTH(sizes)][NETWORK_RESULTS];
} Results;

typedef struct Worker {
    pthread_t thread;
    const dimc_program *program; /* NULL to compile its own */
    dimc_execution_options options;
    Results results;
    int failures;
} Worker;

static void *work(void *argument)
{
    Worker *worker = argument;
    dimc_context *own = worker->program ? NULL : dimc_context_new(NULL);
    const dimc_program *program =
        own ? dimc_program_new(host_load(own, host_network), NULL) : worker->program;
    dimc_execution *execution = dimc_execution_new(program, &worker->options);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            DLTensor shapes[] = {host_tensor(NULL, DIMC_F32, SHAPE(1, 4, sizes[i], 1)),
                                 host_tensor(NULL, DIMC_I64, SHAPE(1))};
            float unused[NETWORK_RESULTS];
            worker->failures += !dimc_program_accepts(program, shapes, 2);
            worker->failures += host_run_network(execution, 3, unused) != DIMC_INVALID;
            worker->failures += host_run_network(execution, sizes[i], worker->results.at_size[i]) != DIMC_OK;
        }
    }
    dimc_execution_free(execution);
    dimc_context_free(own);
    return NULL;
}

/* Several workers at once get the very bits that one gets alone on one thread. */
static void check_workers(bool share_program, dimc_execution_options options)
{
    dimc_context *context = dimc_context_new(NULL);
    const dimc_program *program = dimc_program_new(host_load(context, host_network), NULL);
    ck_ok(context);
    Worker alone = {.program = program, .options = {.size = sizeof options, .threads = 1}}, workers[THREADS];
    work(&alone);
    ck_assert_int_eq(alone.failures, 0);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.program = share_program ? program : NULL, .options = options};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) /* meanwhile, the context stays in use */
        dimc_program_free(dimc_program_new(host_load(context, host_network), NULL));
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        ck_assert_int_eq(workers[i].failures, 0);
        ck_assert_mem_eq(&workers[i].results, &alone.results, sizeof(Results));
    }
    ck_ok(context);
    dimc_context_free(context);
}

START_TEST(threads_share_a_program)
{
    check_workers(true, (dimc_execution_options){.size = sizeof(dimc_execution_options), .threads = 1});
}
END_TEST

START_TEST(threads_have_a_context_each)
{
    check_workers(false, (dimc_execution_options){.size = sizeof(dimc_execution_options), .threads = 1});
}
END_TEST

START_TEST(executions_have_a_pool_each)
{
    check_workers(true, (dimc_execution_options){.size = sizeof(dimc_execution_options), .threads = 3});
}
END_TEST

typedef struct Loop {
    void (*task)(void *argument, size_t index);
    void *argument;
    size_t count;
    atomic_size_t next;
} Loop;

static void *take_tasks(void *argument)
{
    Loop *loop = argument;
    for (size_t index;
         (index = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed)) < loop->count;)
        loop->task(loop->argument, index);
    return NULL;
}

static void on_two_threads(void *user, void (*task)(void *argument, size_t index), void *argument,
                           size_t count)
{
    ++*(atomic_int *)user;
    Loop loop = {task, argument, count, 0};
    pthread_t helper;
    bool started = pthread_create(&helper, NULL, take_tasks, &loop) == 0;
    take_tasks(&loop);
    if (started)
        pthread_join(helper, NULL);
}

START_TEST(executions_share_a_pool)
{
    dimc_pool_options three = {.size = sizeof three, .threads = 3};
    dimc_execution_options options = {.size = sizeof options, .pool = dimc_pool_new(&three)};
    check_workers(true, options);
    dimc_pool_free(options.pool);
}
END_TEST

typedef struct Decoder {
    pthread_t thread;
    const dimc_program *program;
    dimc_execution_options options;
    uint64_t digest;
    int failures;
} Decoder;

/* Executions come and go, while others use the pool. */
static void *decode(void *argument)
{
    Decoder *decoder = argument;
    for (int round = 0; round < ROUNDS; round++) {
        dimc_execution *execution = dimc_execution_new(decoder->program, &decoder->options);
        decoder->failures += host_run_at(decoder->program, execution, 300, &decoder->digest) != DIMC_OK;
        dimc_execution_cancel(execution);
        decoder->failures +=
            host_run_at(decoder->program, execution, 300, &decoder->digest) != DIMC_CANCELLED;
        dimc_execution_trim(execution);
        decoder->failures += host_run_at(decoder->program, execution, round, &decoder->digest) != DIMC_OK;
        dimc_execution_free(execution);
    }
    return NULL;
}

START_TEST(programs_with_loops_share_a_pool)
{
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *graph = host_load(context, host_decoder);
    const dimc_program *programs[] = {dimc_program_new(graph, NULL), dimc_program_new(graph, NULL)};
    ck_ok(context);
    dimc_execution_options options = {.size = sizeof options, .threads = 1};
    Decoder alone = {.program = programs[0], .options = options}, decoders[THREADS];
    decode(&alone);
    options.threads = 0;
    options.pool = dimc_pool_new(&(dimc_pool_options){.size = sizeof(dimc_pool_options), .threads = 3});
    for (int i = 0; i < THREADS; i++) {
        decoders[i] = (Decoder){.program = programs[i % 2], .options = options};
        ck_assert_int_eq(pthread_create(&decoders[i].thread, NULL, decode, &decoders[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(decoders[i].thread, NULL);
        ck_assert_int_eq(alone.failures + decoders[i].failures, 0);
        ck_assert_uint_eq(decoders[i].digest, alone.digest);
    }
    dimc_pool_free(options.pool);
    dimc_context_free(context);
}
END_TEST

START_TEST(host_brings_its_parallel_for)
{
    atomic_int loops = 0;
    check_workers(true, (dimc_execution_options){.size = sizeof(dimc_execution_options),
                                                 .parallel_for = on_two_threads,
                                                 .user = &loops,
                                                 .threads = 2});
    ck_assert_int_gt(loops, 0);
}
END_TEST

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = -2;
    while (tasks && readdir(tasks))
        count++;
    if (tasks)
        closedir(tasks);
    return count;
}

static dimc_execution *execution_on(const dimc_program *program, int threads)
{
    return dimc_execution_new(
        program, &(dimc_execution_options){.size = sizeof(dimc_execution_options), .threads = threads});
}

static bool runs_to(dimc_execution *execution, const float want[NETWORK_RESULTS])
{
    float got[NETWORK_RESULTS];
    bool same = host_run_network(execution, LARGEST_NETWORK_SIZE, got) == DIMC_OK;
    for (int i = 0; same && i < NETWORK_RESULTS; i++)
        same = got[i] == want[i];
    return same;
}

START_TEST(a_run_goes_on_where_no_thread_can_start)
{
    dimc_context *context = dimc_context_new(NULL);
    const dimc_program *program = dimc_program_new(host_load(context, host_network), NULL);
    dimc_execution *alone = execution_on(program, 1), *refused = execution_on(program, THREADS);
    float want[NETWORK_RESULTS];
    ck_assert_int_eq(host_run_network(alone, LARGEST_NETWORK_SIZE, want), DIMC_OK);
    pthread_attr_t usual, huge;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, (size_t)1 << 60);
    ck_assert_int_eq(pthread_setattr_default_np(&huge), 0);
    int before = count_threads();
    ck_assert(runs_to(refused, want));
    ck_assert_int_eq(count_threads(), before);
    pthread_setattr_default_np(&usual);
    dimc_execution_free(alone);
    dimc_execution_free(refused);
    dimc_context_free(context);
}
END_TEST

static int count_wakeful_threads(void)
{
    glob_t files;
    int count = 0;
    ck_assert_int_eq(glob("/proc/self/task/*/stat", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char state = 0;
        FILE *file = fopen(files.gl_pathv[i], "r");
        ck_assert_ptr_nonnull(file);
        ck_assert_int_eq(fscanf(file, "%*s (%*[^)]) %c", &state), 1);
        ck_assert_int_eq(fclose(file), 0);
        count += state != 'S';
    }
    globfree(&files);
    return count;
}

/* A thread that is still starting may hold a lock of AddressSanitizer's allocator, and a child would then
 * never get it. A run need not wait for its helpers, so this does, until they sleep. */
static pid_t fork_among_sleeping_threads(void)
{
    while (count_wakeful_threads() > 1)
        usleep(1000);
    return fork();
}

START_TEST(a_child_runs_and_frees_the_executions_of_its_parent)
{
    dimc_context *context = dimc_context_new(NULL);
    const dimc_program *program = dimc_program_new(host_load(context, host_network), NULL);
    dimc_execution *used = execution_on(program, 2), *unused = execution_on(program, 2);
    float want[NETWORK_RESULTS];
    ck_assert_int_eq(host_run_network(unused, LARGEST_NETWORK_SIZE, want), DIMC_OK);
    ck_assert(runs_to(used, want));
    pid_t child = fork_among_sleeping_threads();
    if (child == 0) {
        int before = count_threads();
        bool right = runs_to(used, want);
        right = right && runs_to(used, want) && count_threads() == before + 1;
        dimc_execution_free(used);
        dimc_execution_free(unused);
        _exit(!right);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert(runs_to(used, want));
    dimc_execution_free(used);
    dimc_execution_free(unused);
    dimc_context_free(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, threads_share_a_program);
    tcase_add_test(tests, threads_have_a_context_each);
    tcase_add_test(tests, executions_have_a_pool_each);
    tcase_add_test(tests, executions_share_a_pool);
    tcase_add_test(tests, programs_with_loops_share_a_pool);
    tcase_add_test(tests, host_brings_its_parallel_for);
    tcase_add_test(tests, a_run_goes_on_where_no_thread_can_start);
#ifndef __SANITIZE_THREAD__ /* which lets no child of a process with threads start one */
    tcase_add_test(tests, a_child_runs_and_frees_the_executions_of_its_parent);
#endif
}
