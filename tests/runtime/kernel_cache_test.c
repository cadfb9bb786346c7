/* The cache of compiled kernels on disk. */
#include "base/file.h"
#include "base/path.h"
#include "runtime/device/drivers/cache.h"
#include "support/drivers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const Driver *counted_driver;
static int compiles;

static Binary count_compile(Arena *arena, Device *device, const char *source)
{
    compiles++;
    return counted_driver->compile(arena, device, source);
}

static int compiles_for_squares(Device *device)
{
    Driver counting = *(counted_driver = device->driver);
    counting.compile = count_compile;
    device->driver = &counting;
    compiles = 0;
    expect_squares(device);
    device->driver = counted_driver;
    return compiles;
}

DEVICE_TEST(a_source_is_compiled_once)
{
    ck_assert_int_eq(compiles_for_squares(device), 1);
    ck_assert_int_eq(compiles_for_squares(device), 0);
    const char *path = cache_path(bench.arena, device->compiler, square_source(device));
    ck_assert_int_eq(truncate(path, 100), 0);
    ck_assert_int_eq(compiles_for_squares(device), 1);
    cache_write(bench.arena, path, (Binary){broken_source, strlen(broken_source) + 1});
    ck_assert_int_eq(compiles_for_squares(device), 1);
    ck_assert_int_eq(compiles_for_squares(device), 0);
    setenv("DIMC_CACHE", "off", 1);
    ck_assert_int_eq(compiles_for_squares(device), 1);
    setenv("DIMC_CACHE", bench_write("file", "", 0), 1);
    ck_assert_int_eq(compiles_for_squares(device), 1);
}

static const char *chosen_folder(void)
{
    const char *path = cache_path(bench.arena, "compiler", "source");
    return path ? path_folder(bench.arena, path) : "none";
}

BENCH_TEST(the_environment_chooses_the_folder)
{
    unsetenv("DIMC_CACHE");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    static const char *const settings[][3] = {
        {"HOME", "", "none"},
        {"HOME", "/home/a", "/home/a/.cache/dimc"},
        {"XDG_CACHE_HOME", "relative", "/home/a/.cache/dimc"},
        {"XDG_CACHE_HOME", "/caches", "/caches/dimc"},
        {"DIMC_CACHE", "here", "here"},
        {"DIMC_CACHE", "", "none"},
        {"DIMC_CACHE", "off", "none"},
    };
    ck_assert_str_eq(chosen_folder(), "none");
    for (int i = 0; i < COUNT(settings); i++) {
        setenv(settings[i][0], settings[i][1], 1);
        ck_assert_str_eq(chosen_folder(), settings[i][2]);
    }
}

BENCH_TEST(only_a_sound_entry_is_read)
{
    Arena *arena = bench.arena;
    use_cache("a/b");
    const char *path = cache_path(arena, "ab", "c"), *name = path + strlen(bench.folder) + 1;
    ck_assert_str_ne(path, cache_path(arena, "a", "bc"));
    ck_assert_str_ne(path, cache_path(arena, "xb", "c"));
    ck_assert_str_ne(path, cache_path(arena, "ab", "x"));
    ck_assert_ptr_null(cache_read(arena, path).bytes);
    cache_write(arena, path, (Binary){"binary", 7});
    ck_assert_uint_eq(cache_read(arena, path).size, 7);
    ck_assert_str_eq(cache_read(arena, path).bytes, "binary");
    struct stat status;
    ck_assert(stat(bench_path("a/b"), &status) == 0 && (status.st_mode & 0777) == 0700);

    size_t size;
    const char *sound = bench_read(path, &size);
    ck_assert_ptr_null(cache_read(arena, bench_write("a/b/other", sound, size)).bytes);
    for (size_t i = 0; i < size; i++) {
        char *damaged = arena_copy(arena, sound, size, 1);
        damaged[i] ^= 1;
        ck_assert_ptr_null(cache_read(arena, bench_write(name, damaged, size)).bytes);
        ck_assert_ptr_null(cache_read(arena, bench_write(name, sound, i)).bytes);
    }
    ck_assert(unlink(path) == 0 && mkfifo(path, 0600) == 0);
    cache_write(arena, path, (Binary){"binary", 7});
    ck_assert_ptr_null(cache_read(arena, path).bytes);
}

enum { WRITERS = 4, ENTRY_UNIT = 30000 };

/* Writer w stores w units of the byte w. After its first write there is always some writer's whole entry. */
static bool write_and_read_often(const char *path, int writer)
{
    size_t size = (size_t)writer * ENTRY_UNIT;
    Binary own = {memset(arena_alloc(bench.arena, size, 1), writer, size), size};
    for (int i = 0; i < 50; i++) {
        cache_write(bench.arena, path, own);
        Binary found = cache_read(bench.arena, path);
        const char *bytes = found.bytes;
        if (!bytes || found.size != (size_t)bytes[0] * ENTRY_UNIT ||
            memcmp(bytes, bytes + 1, found.size - 1) != 0)
            return false;
    }
    return true;
}

BENCH_TEST(processes_share_the_cache)
{
    use_cache("shared/cache");
    const char *path = cache_path(bench.arena, "compiler", "source");
    pid_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        if ((writers[i] = fork()) == 0)
            _exit(!write_and_read_often(path, i + 1));
    for (int i = 0; i < WRITERS; i++) {
        int status = -1;
        ck_assert_int_eq(waitpid(writers[i], &status, 0), writers[i]);
        ck_assert_int_eq(status, 0);
    }
    ck_assert_int_eq(folder_files(bench.arena, bench_path("shared/cache")).count, 1);
}

void add_tests(TCase *tests)
{
    use_drivers(tests);
    tcase_add_test(tests, a_source_is_compiled_once);
    tcase_add_test(tests, the_environment_chooses_the_folder);
    tcase_add_test(tests, only_a_sound_entry_is_read);
    tcase_add_test(tests, processes_share_the_cache);
}
