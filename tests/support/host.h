/* For tests that use the library as a host does. */
#ifndef DIMC_TESTS_HOST_H
#define DIMC_TESTS_HOST_H

#include "support/unit.h"

#include <dimc.h>
#include <stdatomic.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define SHAPE(...) LENGTH(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

#define ck_ok(context)                                                                                       \
    ck_assert_msg(dimc_context_status(context) == DIMC_OK, "%s", dimc_context_error(context))
#define ck_contains(text, part) ck_assert_msg(strstr(text, part), "no '%s' in: %s", part, text)
/* Checks the sticky error, and clears it. */
#define ck_failed(context, status, part)                                                                     \
    do {                                                                                                     \
        ck_contains(dimc_context_error(context), part);                                                      \
        ck_assert_int_eq(dimc_context_status(context), status);                                              \
        dimc_context_clear(context);                                                                         \
    } while (0)

void ck_floats(const float *got, const float *want, size_t count);

dimc_graph *host_load(dimc_context *context, const char *text);
DLTensor host_tensor(void *data, dimc_dtype dtype, size_t rank, int64_t *shape); /* end with SHAPE(...) */
/* An f32 input with dims from text, such as "N", "3"; the list ends with NULL. */
dimc_value host_input(dimc_graph *graph, const char *name, ...);
size_t host_count_ops(dimc_graph *graph, const char *op);
/* Adds `front, back = halves(x) {gain = 1.0}`, with a shape rule and a decomposition. */
void host_register_halves(dimc_context *context);

/* Counts what goes through an allocator, and refuses the call with the number `failing` (from 1). */
typedef struct Ledger {
    atomic_size_t calls, live_bytes;
    size_t failing;
} Ledger;

dimc_memory ledger_memory(Ledger *ledger);

/* A network with every family of kernel, and a run of it on two fixed square images of an even size. */
extern const char host_network[];
enum { LARGEST_NETWORK_SIZE = 96, NETWORK_RESULTS = 6 };
dimc_status host_run_network(dimc_execution *execution, int64_t size, float result[NETWORK_RESULTS]);

/* A loop around a branch, with 4-bit weights, attention, a cache that grows and sizes that depend on data. */
extern const char host_decoder[];

uint64_t host_digest(uint64_t hash, const void *bytes, size_t size);
/* Runs any program on fixed inputs, where the first symbol has this size and each other one is 2. Adds the
 * outputs to a digest. Any thread. */
dimc_status host_run_at(const dimc_program *program, dimc_execution *execution, int64_t size,
                        uint64_t *digest);

#endif
