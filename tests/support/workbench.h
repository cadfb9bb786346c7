/* A context and an empty folder for each test of the readers and the reports. */
#ifndef DIMC_TESTS_WORKBENCH_H
#define DIMC_TESTS_WORKBENCH_H

#include "frontend/syntax/snippet.h"
#include "frontend/text/print.h"
#include "frontend/text/read.h"
#include "support/unit.h"

typedef struct Workbench {
    Env *env;
    Context *context;
    Arena *arena;
    const char *folder;
} Workbench;

extern Workbench bench;

void use_workbench(TCase *tests);

/* As START_TEST and END_TEST, with a `fail` reported as the test's failure. */
#define BENCH_TEST(name)                                                                                     \
    static void name##_body(int index);                                                                      \
    START_TEST(name)                                                                                         \
    {                                                                                                        \
        bench_run(name##_body, _i);                                                                          \
    }                                                                                                        \
    END_TEST                                                                                                 \
    static void name##_body(__attribute__((unused)) int index)

void bench_run(void (*body)(int index), int index);

/* The statement must fail, with `words` in its rendered error. */
#define EXPECT_FAILURE(statement, words)                                                                     \
    do {                                                                                                     \
        Handler handler;                                                                                     \
        if (setjmp(*handler_enter(bench.env, &handler)) == 0) {                                              \
            statement;                                                                                       \
            ck_abort_msg("%s did not fail", #statement);                                                     \
        }                                                                                                    \
        bench_expect_error(words);                                                                           \
    } while (0)

void bench_expect_error(const char *words);

const char *bench_path(const char *name);
const char *bench_write(const char *name, const void *bytes, size_t size); /* returns the path */
const char *bench_read(const char *path, size_t *size);                    /* `size` may be NULL */

/* The graphs last as long as the test. The options may be NULL. */
Graph *bench_load(const char *path, const LoadOptions *options);
Graph *bench_parse(const char *text);
const char *bench_print(const Graph *graph);

#endif
