/* Each fault of a driver gives a clear error, and leaves the device usable. */
#include "runtime/device/drivers/cache.h"
#include "runtime/device/drivers/library.h"
#include "support/drivers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

BENCH_TEST(a_wrong_name_is_a_usage_error)
{
    static const char *const names[] = {"",      "gpu",     "cud",     "cudas",      "CUDA",     ":0",
                                        "cuda:", "cuda:-1", "cuda:1x", "opencl:0:0", "opencl: 0"};
    for (volatile int i = 0; i < COUNT(names); i++)
        EXPECT_STATUS(device_open(bench.env, names[i]), STATUS_USAGE, "unknown device");
    ck_assert_str_eq(driver_at(0)->kind, "opencl");
    ck_assert_str_eq(driver_at(1)->kind, "cuda");
    ck_assert_ptr_null(driver_at(2));
}

BENCH_TEST(an_absent_device_gives_the_reason)
{
    const Driver *driver = driver_at(index);
    char problem[DEVICE_TEXT_SIZE] = "";
    int count = driver->count(problem);
    const char *reason =
        count ? arena_format(bench.arena, "the last one is '%s:%d'", driver->kind, count - 1) : problem;
    ck_assert(*reason);
    EXPECT_STATUS(device_open(bench.env, arena_format(bench.arena, "%s:%d", driver->kind, count)),
                  STATUS_UNSUPPORTED, reason);
    EXPECT_STATUS(device_open(bench.env, arena_format(bench.arena, "%s:18446744073709551616", driver->kind)),
                  STATUS_UNSUPPORTED, reason);
}

BENCH_TEST(a_driver_without_devices_says_so)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("OCL_ICD_VENDORS", bench.folder, 1);
    unsetenv("OCL_ICD_FILENAMES");
    EXPECT_STATUS(device_open(bench.env, "opencl"), STATUS_UNSUPPORTED, "installed");
    EXPECT_STATUS(device_open(bench.env, "cuda"), STATUS_UNSUPPORTED, "there is no device 'cuda': ");
}

BENCH_TEST(a_library_may_be_missing_or_old)
{
    typedef struct Maths {
        double (*cbrt)(double);
        double (*not_there)(double);
    } Maths;
    static const LibraryEntry entries[] = {LIBRARY_ENTRY(Maths, not_there), LIBRARY_ENTRY(Maths, cbrt), {0}};
    Maths maths;
    char problem[DEVICE_TEXT_SIZE];
    ck_assert(!library_load("libdimc-absent.so.1", entries, &maths, problem));
    ck_assert_ptr_nonnull(strstr(problem, "libdimc-absent.so.1 is not installed"));
    ck_assert(!library_load("libm.so.6", entries, &maths, problem));
    ck_assert_str_eq(problem, "libm.so.6 is too old: it lacks not_there");
    ck_assert(library_load("libm.so.6", entries + 1, &maths, problem));
    ck_assert_double_eq(maths.cbrt(8), 2);
}

DEVICE_TEST(faults_leave_the_device_usable)
{
    const Driver *driver = device->driver;
    Env *env = bench.env;
    size_t too_much = (size_t)device->memory_bytes + 1;
    const char *its_size = arena_format(bench.arena, "out of memory: cannot allocate %zu bytes", too_much);
    Module *module = module_new(env, device, square_source(device));
    Function *function = driver->function_new(env, module, "square");
    Queue *queue = driver->queue_new(env, device, NULL);
    size_t used = env->used;
    EXPECT_STATUS(driver->allocate(env, device, too_much), STATUS_NO_MEMORY, its_size);
    EXPECT_STATUS(driver->allocate(env, device, SIZE_MAX), STATUS_NO_MEMORY, "out of memory");
    if (driver->dialect == DIALECT_CUDA) /* the context itself takes some */
        EXPECT_STATUS(driver->allocate(env, device, too_much - 1), STATUS_NO_MEMORY, "out of memory");
    EXPECT_STATUS(module_new(env, device, broken_source), STATUS_UNSUPPORTED, "not_declared_anywhere");
    EXPECT_STATUS(driver->function_new(env, module, "cube"), STATUS_UNSUPPORTED, "no function 'cube'");
    Binary broken = {broken_source, strlen(broken_source) + 1};
    Module *refused = driver->module_load(env, device, broken);
    ck_assert_ptr_null(refused);
    Launch wide = {.groups = 1, .group_threads = device->most_group_threads + 1};
    Launch many = {.groups = INT64_C(1) << 40, .group_threads = 1};
    Launch wordy = {.groups = 1, .group_threads = 1, .number_count = MAX_LAUNCH_ARGUMENTS + 1};
    EXPECT_STATUS(driver->launch(queue, function, &wide), STATUS_UNSUPPORTED, "threads, and the limit is");
    EXPECT_STATUS(driver->launch(queue, function, &many), STATUS_UNSUPPORTED, "1099511627776 work-groups");
    EXPECT_STATUS(driver->launch(queue, function, &wordy), STATUS_UNSUPPORTED, "513 arguments");
    ck_assert_uint_eq(env->used, used);
    driver->finish(queue);
    expect_squares_on(env, device, module, NULL);
    driver->queue_free(queue);
    driver->function_free(env, function);
    driver->module_free(env, module);
}

DEVICE_TEST(a_source_that_fails_among_several_is_blamed)
{
    ModuleRequest sound = {.source = square_source(device)},
                  broken = {broken_source, .site = {.op = "second"}};
    ModuleRequest *requests[] = {&sound, &broken};
    EXPECT_STATUS(modules_load(bench.env, device, requests, COUNT(requests)), STATUS_UNSUPPORTED,
                  "not_declared_anywhere");
    bench_expect_error("second");
    ck_assert_ptr_null(broken.module);
    expect_squares_on(bench.env, device, sound.module, NULL);
    device->driver->module_free(bench.env, sound.module);
}

typedef struct LargeUpload {
    const Device *device;
    Queue *queue;
    void *block;
} LargeUpload;

enum { LARGE_BLOCK = 128 << 20 }; /* every OpenCL device allows a block of this size */

static void allocate_and_upload(void *argument)
{
    LargeUpload *upload = argument;
    const Driver *driver = upload->device->driver;
    upload->block = driver->allocate(bench.env, upload->device, LARGE_BLOCK);
    driver->upload(upload->queue, (Address){upload->block, 0}, "x", 1);
}

/* A device that uses the host's memory runs out of it here; another may succeed. */
DEVICE_TEST(memory_may_run_out_below_the_devices_size)
{
    const Driver *driver = device->driver;
    if (driver->dialect != DIALECT_OPENCL)
        return;
    LargeUpload upload = {device, driver->queue_new(bench.env, device, NULL), NULL};
    rlim_t used = strtoull(bench_read("/proc/self/statm", NULL), NULL, 10) * (rlim_t)getpagesize();
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &before), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){used + LARGE_BLOCK / 4, before.rlim_max}), 0);
    bool succeeded = protect(bench.env, allocate_and_upload, &upload);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &before), 0);
    if (!succeeded) {
        ck_assert_int_eq(bench.env->error.status, STATUS_NO_MEMORY);
        bench_expect_error("134217728 bytes");
    }
    driver->queue_free(upload.queue);
    if (upload.block)
        driver->release(device, upload.block);
    expect_squares(device);
}

/* With this, a sanitizer's malloc fails as the ordinary one does, and does not end the process. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static void *allocate_until_spent(void *allowed, size_t size)
{
    return (*(int *)allowed)-- > 0 ? malloc(size) : NULL;
}

static void release_block(void *allowed, void *block, size_t size)
{
    (void)allowed, (void)size;
    free(block);
}

typedef struct Opened {
    Env env;
    const Device *like;
    Device *device;
    Module *module;
    Function *function;
    Queue *queue;
} Opened;

static void open_everything(void *argument)
{
    Opened *opened = argument;
    const Driver *driver = opened->like->driver;
    opened->device = driver->open(&opened->env, opened->like->index);
    opened->module = module_new(&opened->env, opened->device, square_source(opened->device));
    opened->function = driver->function_new(&opened->env, opened->module, "square");
    opened->queue = driver->queue_new(&opened->env, opened->device, NULL);
}

static void close_everything(Opened *opened)
{
    const Driver *driver = opened->like->driver;
    if (opened->queue)
        driver->queue_free(opened->queue);
    if (opened->function)
        driver->function_free(&opened->env, opened->function);
    if (opened->module)
        driver->module_free(&opened->env, opened->module);
    if (opened->device)
        driver->close(&opened->env, opened->device);
}

/* The first round compiles and writes the cache, and the second reads it. */
DEVICE_TEST(each_allocation_may_fail)
{
    for (int round = 0; round < 2; round++)
        for (int granted = 0, done = false; !done; granted++) {
            if (round == 0)
                unlink(cache_path(bench.arena, device->compiler, square_source(device)));
            int allowed = granted;
            Opened opened = {.like = device};
            env_init(&opened.env, &(Allocator){allocate_until_spent, release_block, &allowed}, 0);
            done = protect(&opened.env, open_everything, &opened);
            ck_assert_msg(done || opened.env.error.status == STATUS_NO_MEMORY, "%s",
                          opened.env.error.message);
            close_everything(&opened);
            ck_assert_uint_eq(opened.env.used, 0);
        }
}

void add_tests(TCase *tests)
{
    use_drivers(tests);
    tcase_add_test(tests, a_wrong_name_is_a_usage_error);
    tcase_add_loop_test(tests, an_absent_device_gives_the_reason, 0, 2);
    tcase_add_test(tests, a_driver_without_devices_says_so);
    tcase_add_test(tests, a_library_may_be_missing_or_old);
    ADD_WITH_SIMULATION(tests, faults_leave_the_device_usable);
    ADD_WITH_SIMULATION(tests, a_source_that_fails_among_several_is_blamed);
    tcase_add_test(tests, memory_may_run_out_below_the_devices_size);
    tcase_add_test(tests, each_allocation_may_fail);
}
