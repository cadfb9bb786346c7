/* A control group may use `quota` microseconds in each `period`, and is also bound by those above it. Version
 * 2 has both numbers in cpu.max, or "max" for no quota. Version 1 has a file for each, and -1 for no quota.
 */
#include "runtime/cpu/threads/processors.h"

#include "base/env.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 2048 };

/* A file that cannot be read is empty. */
static char *read_text(char text[MOST_BYTES], const char *folder, const char *name)
{
    char path[PATH_MAX];
    int file =
        snprintf(path, sizeof path, "%s%s", folder, name) < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = file < 0 ? 0 : read(file, text, MOST_BYTES - 1);
    text[MAX(size, 0)] = '\0';
    if (file >= 0)
        close(file);
    return text;
}

static int quota_of(const char *folder, bool is_version_1)
{
    char text[MOST_BYTES], *rest;
    long long quota =
        strtoll(read_text(text, folder, is_version_1 ? "/cpu.cfs_quota_us" : "/cpu.max"), &rest, 10);
    if (quota <= 0)
        return INT_MAX;
    long long period = strtoll(is_version_1 ? read_text(text, folder, "/cpu.cfs_period_us") : rest, NULL, 10);
    return period > 0 ? (int)MIN((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

/* In a container the group's own folder is often the root, so all folders up to that are tried. */
static int least_quota(const char *root, const char *group, bool is_version_1)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s/", root, is_version_1 ? "/cpu" : "", group) >= PATH_MAX)
        return INT_MAX;
    int least = INT_MAX;
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        int quota = quota_of(folder, is_version_1);
        least = MIN(least, quota);
    }
    return least;
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and that of version 2 has no controllers. */
int processor_quota(const char *membership, const char *root)
{
    char text[MOST_BYTES], *rest = read_text(text, membership, "");
    int least = INT_MAX;
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        bool is_version_1 = line && *controllers, limits_time = line && !*controllers;
        for (const char *name; is_version_1 && (name = strsep(&controllers, ","));)
            limits_time |= strcmp(name, "cpu") == 0;
        int quota = limits_time ? least_quota(root, line, is_version_1) : INT_MAX;
        least = MIN(least, quota);
    }
    return least;
}

int processor_count(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    int quota = count > 1 ? processor_quota("/proc/self/cgroup", "/sys/fs/cgroup") : 1;
    return MIN(count, quota);
}
