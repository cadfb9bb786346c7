/* What the tests of the device drivers share. Check runs each test in a process of its own. No driver
 * survives a fork, so `add_tests` touches none. */
#ifndef DIMC_TESTS_DRIVERS_H
#define DIMC_TESTS_DRIVERS_H

#include "runtime/device/drivers/modules.h"
#include "support/workbench.h"

#define EXPECT_STATUS(statement, expected, words)                                                            \
    do {                                                                                                     \
        EXPECT_FAILURE(statement, words);                                                                    \
        ck_assert_int_eq(bench.env->error.status, expected);                                                 \
    } while (0)

/* Its body runs once for each `device` that is present, with an empty cache. */
#define DEVICE_TEST(name)                                                                                    \
    static void name##_on(Device *device);                                                                   \
    BENCH_TEST(name)                                                                                         \
    {                                                                                                        \
        on_each_device(name##_on, index);                                                                    \
    }                                                                                                        \
    static void name##_on(Device *device)

/* Adds one that also runs on the simulated CUDA device. */
#define ADD_WITH_SIMULATION(tests, name) tcase_add_loop_test(tests, name, 0, 2)

void use_drivers(TCase *tests);
void on_each_device(void (*test)(Device *device), bool simulated);
void use_cache(const char *name); /* a folder of the workbench */

extern const char *const square_sources[]; /* by dialect: a kernel named "square" */
extern const char broken_source[];
const char *square_source(const Device *device);

/* Both run that kernel and check its results. */
void expect_squares_on(Env *env, const Device *device, const Module *module, void *stream);
void expect_squares(Device *device);

#endif
