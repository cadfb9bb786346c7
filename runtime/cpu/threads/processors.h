/* How many processors this process may keep busy. */
#ifndef DIMC_RUNTIME_CPU_THREADS_PROCESSORS_H
#define DIMC_RUNTIME_CPU_THREADS_PROCESSORS_H

/* Those of its affinity mask, and no more than its control group's quota of time, rounded up. */
int processor_count(void);

/* The quota alone, or INT_MAX. `membership` is a file like /proc/self/cgroup, and `root` a folder like
 * /sys/fs/cgroup. */
int processor_quota(const char *membership, const char *root);

#endif
