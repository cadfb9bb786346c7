/* Which files a model may name, and that outputs appear whole or not at all. */
#include "base/output.h"
#include "base/path.h"
#include "support/workbench.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void make_folder(const char *name)
{
    ck_assert_int_eq(mkdir(bench_path(name), 0700), 0);
}

static void make_link(const char *name, const char *target)
{
    ck_assert_int_eq(symlink(target, bench_path(name)), 0);
}

static const char *beside(const char *model, const char *relative)
{
    return bench_read(path_beside_model(bench.arena, bench_path(model), relative), NULL);
}

static int count_files(void)
{
    DIR *folder = opendir(bench.folder);
    int count = -2;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

BENCH_TEST(paths_stay_in_the_folder)
{
    make_folder("m");
    make_folder("m/sub");
    make_folder("m2");
    bench_write("m/model.ir", "", 0);
    bench_write("m/sub/w", "inside", 6);
    const char *outside = bench_write("m2/w", "outside", 7);
    make_link("m/near", "sub/w");
    make_link("m/far", outside);
    make_link("m/door", "../m2");
    ck_assert_int_eq(mkfifo(bench_path("m/pipe"), 0600), 0);
    ck_assert_str_eq(beside("m/model.ir", "./sub/../sub/w"), "inside");
    ck_assert_str_eq(beside("m/model.ir", "near"), "inside");
    EXPECT_FAILURE(beside("m/model.ir", "../m2/w"), "leaves the model's folder");
    EXPECT_FAILURE(beside("m/model.ir", "sub/../../m/sub/w"), "leaves the model's folder");
    EXPECT_FAILURE(beside("m/model.ir", outside), "leaves the model's folder");
    EXPECT_FAILURE(beside("m/model.ir", "far"), "symbolic link");
    EXPECT_FAILURE(beside("m/model.ir", "door/w"), "symbolic link");
    EXPECT_FAILURE(beside("m/model.ir", "door/../m2/w"), "symbolic link");
    EXPECT_FAILURE(beside("m/model.ir", "pipe"), "no regular file");
    EXPECT_FAILURE(beside("m/model.ir", "absent"), "No such file");
}

BENCH_TEST(a_cache_of_links_into_one_store_loads)
{
    make_folder("blobs");
    make_folder("snapshot");
    bench_write("blobs/1", "", 0);
    bench_write("blobs/2", "weights", 7);
    bench_write("token", "private", 7);
    make_link("snapshot/model.ir", "../blobs/1");
    make_link("snapshot/w", "../blobs/2");
    make_link("snapshot/other", "../token");
    ck_assert_str_eq(beside("snapshot/model.ir", "w"), "weights");
    EXPECT_FAILURE(beside("snapshot/model.ir", "other"), "symbolic link");
}

BENCH_TEST(a_cache_with_a_shared_store_loads)
{
    const char *const folders[] = {
        "hub",         "hub/blobs",       "hub/blobs/ab",      "hub/m",
        "hub/m/blobs", "hub/m/snapshots", "hub/m/snapshots/1", "hub/m/snapshots/1/onnx"};
    for (int i = 0; i < COUNT(folders); i++)
        make_folder(folders[i]);
    bench_write("hub/token", "private", 7);
    bench_write("hub/blobs/ab/abc", "weights", 7);
    bench_write("hub/m/blobs/1", "", 0);
    make_link("hub/m/blobs/2", "../../blobs/ab/abc");
    make_link("hub/m/blobs/3", "../../token");
    make_link("hub/m/snapshots/1/onnx/m.onnx", "../../../blobs/1");
    make_link("hub/m/snapshots/1/onnx/w", "../../../blobs/2");
    make_link("hub/m/snapshots/1/onnx/other", "../../../blobs/3");
    make_link("latest.onnx", "hub/m/snapshots/1/onnx/m.onnx");
    ck_assert_str_eq(beside("hub/m/snapshots/1/onnx/m.onnx", "w"), "weights");
    ck_assert_str_eq(beside("latest.onnx", "w"), "weights");
    EXPECT_FAILURE(beside("hub/m/snapshots/1/onnx/m.onnx", "other"), "symbolic link");
}

BENCH_TEST(reading_names_the_cause)
{
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\nsize 3\n";
    EXPECT_FAILURE(bench_read(bench_write("w", pointer, strlen(pointer)), NULL), "Git LFS");
    EXPECT_FAILURE(bench_read(bench.folder, NULL), "directory");
}

BENCH_TEST(paths_split)
{
    ck_assert_str_eq(path_folder(bench.arena, "a"), ".");
    ck_assert_str_eq(path_folder(bench.arena, "/a"), "/");
    ck_assert_str_eq(path_with_extension(bench.arena, "v1.2/model", ".ir"), "v1.2/model.ir");
    ck_assert_str_eq(path_with_extension(bench.arena, "a.b.onnx", ".ir"), "a.b.ir");
    ck_assert(path_has_extension("M.ONNX", ".onnx") && !path_has_extension("m.onnx2", ".onnx"));
}

static OutputFiles *begin_writing(const char *first, const char *second, size_t size)
{
    OutputFiles *files = output_files_begin(bench.env);
    output_file_write(output_file_open(files, bench_path(first)), "new", 3);
    output_file_write(output_file_open(files, bench_path(second)), arena_alloc(bench.arena, size, 1), size);
    return files;
}

BENCH_TEST(a_failure_leaves_no_trace)
{
    const char *kept = bench_write("kept", "old", 3);
    EXPECT_FAILURE(begin_writing("kept", "absent/b", 1), "cannot write");
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, before.rlim_max});
    EXPECT_FAILURE(begin_writing("kept", "b", 1 << 17), "cannot write");
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_str_eq(bench_read(kept, NULL), "old");
    ck_assert_int_eq(count_files(), 1);
}

static void commit_onto_a_folder(void)
{
    OutputFiles *files = begin_writing("kept", "fresh", 1);
    output_file_open(files, bench_path("last"));
    make_folder("last");
    output_files_commit(files);
}

BENCH_TEST(a_commit_that_fails_midway_is_undone)
{
    const char *kept = bench_write("kept", "old", 3);
    EXPECT_FAILURE(commit_onto_a_folder(), "Is a directory");
    ck_assert_str_eq(bench_read(kept, NULL), "old");
    ck_assert(!file_exists(bench_path("fresh")));
    ck_assert_int_eq(count_files(), 2);
}

BENCH_TEST(a_killed_writer_loses_nothing)
{
    const char *kept = bench_write("kept", "old", 3);
    pid_t child = fork();
    if (child == 0) {
        begin_writing("kept", "b", 1);
        raise(SIGKILL);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    ck_assert_str_eq(bench_read(kept, NULL), "old");
    ck_assert(!file_exists(bench_path("b")));
}

BENCH_TEST(a_commit_keeps_the_mode_and_follows_no_link)
{
    const char *other = bench_write("other", "old", 3);
    make_link("link", other);
    chmod(bench_write("private", "old", 3), 0600);
    output_files_commit(begin_writing("link", "private", 5));
    struct stat status;
    ck_assert_int_eq(stat(bench_path("private"), &status), 0);
    ck_assert(status.st_size == 5 && (status.st_mode & 0777) == 0600);
    ck_assert_str_eq(bench_read(bench_path("link"), NULL), "new");
    ck_assert_str_eq(bench_read(other, NULL), "old");
    ck_assert_int_eq(count_files(), 3);
}

BENCH_TEST(outputs_may_outnumber_descriptors)
{
    enum { FILES = 400 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = FILES / 2;
    setrlimit(RLIMIT_NOFILE, &limit);
    OutputFiles *files = output_files_begin(bench.env);
    OutputFile *first = output_file_open(files, bench_path("0"));
    output_file_write(first, "a", 1);
    for (int i = 1; i < FILES; i++)
        output_file_open(files, bench_path(arena_format(bench.arena, "%d", i)));
    output_file_write(first, "b", 1);
    output_files_commit(files);
    ck_assert_str_eq(bench_read(bench_path("0"), NULL), "ab");
    ck_assert_int_eq(count_files(), FILES);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_test(tests, paths_stay_in_the_folder);
    tcase_add_test(tests, a_cache_of_links_into_one_store_loads);
    tcase_add_test(tests, a_cache_with_a_shared_store_loads);
    tcase_add_test(tests, reading_names_the_cause);
    tcase_add_test(tests, paths_split);
    tcase_add_test(tests, a_failure_leaves_no_trace);
    tcase_add_test(tests, a_commit_that_fails_midway_is_undone);
    tcase_add_test(tests, a_killed_writer_loses_nothing);
    tcase_add_test(tests, a_commit_keeps_the_mode_and_follows_no_link);
    tcase_add_test(tests, outputs_may_outnumber_descriptors);
}
