/* The quota of a control group, read from folders that are laid out as Linux lays them out. */
#include "runtime/cpu/threads/processors.h"
#include "support/workbench.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static const char *write_text(const char *name, const char *text)
{
    return bench_write(name, text, strlen(text));
}

BENCH_TEST(the_least_quota_above_the_group_counts)
{
    mkdir(bench_path("a"), 0700);
    mkdir(bench_path("a/b"), 0700);
    const char *membership = write_text("cgroup", "0::/a/b\n");
    write_text("a/b/cpu.max", "max 100000\n");
    ck_assert_int_eq(processor_quota(membership, bench.folder), INT_MAX);
    write_text("a/cpu.max", "250000 100000\n");
    ck_assert_int_eq(processor_quota(membership, bench.folder), 3);
    write_text("cpu.max", "50000 100000\n");
    ck_assert_int_eq(processor_quota(membership, bench.folder), 1);
}

BENCH_TEST(version_1_has_a_folder_for_the_controller)
{
    mkdir(bench_path("cpu"), 0700);
    const char *membership = write_text("cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n");
    write_text("cpu/cpu.cfs_period_us", "100000\n");
    write_text("cpu/cpu.cfs_quota_us", "-1\n");
    ck_assert_int_eq(processor_quota(membership, bench.folder), INT_MAX);
    write_text("cpu/cpu.cfs_quota_us", "400000\n");
    ck_assert_int_eq(processor_quota(membership, bench.folder), 4);
    ck_assert_int_eq(processor_quota(bench_path("absent"), bench.folder), INT_MAX);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_test(tests, the_least_quota_above_the_group_counts);
    tcase_add_test(tests, version_1_has_a_folder_for_the_controller);
}
