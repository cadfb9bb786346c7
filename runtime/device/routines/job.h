/* A device runs a kernel with a routine: a function on the host that works out a grid and its arguments from
 * the bound sizes, and launches one compiled function or a few.
 *
 * A bind calls the same routine without a queue. Nothing is launched then, so all that it learns is how much
 * scratch memory the routine asks for, and whether the sizes pass a limit. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_JOB_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_JOB_H

#include "runtime/device/routines/entries.h"
#include "runtime/kernel/frame.h"

typedef struct DeviceJob DeviceJob;

enum {
    MOST_ENTRIES = 6,
    MOST_FOR_32_BITS = 1 << 30, /* elements, so that an index can pass them by a few chunks or tiles */
};

/* A step's `code`. */
typedef struct DeviceCode {
    void (*run)(DeviceJob *job); /* NULL for a step that runs on the host */
    int entries[MOST_ENTRIES];   /* of the plan's EntryTable; each routine says which is which */
    const void *detail;
    const struct NarrowWeights *narrow_weights; /* of a contraction: see narrow.h */
    bool checks_indices, draws_key, has_slim_tiles;
} DeviceCode;

/* What a kernel leaves in the executor's `status` when it finds an index out of range. */
typedef struct IndexFault {
    int64_t found, step, index, axis, size;
} IndexFault;

/* Some of the rows of a chain's matrices, counted over the whole batch. Zeroed, it stands for all. */
typedef struct RowRange {
    int64_t first, count;
    int64_t length; /* of each */
} RowRange;

struct DeviceJob {
    const Plan *plan;
    const Kernel *kernel;
    const DeviceCode *code;
    const Frame *frame;
    int step;
    RowRange rows;        /* that the step is to compute */
    struct Fallback *key; /* of a step that `draws_key`: the host computes that number */
    const Device *device;
    int group_threads;
    Function *const *functions; /* by entry */
    Queue *queue;               /* NULL during a bind */
    Address status, scratch;
    Address mail, laps; /* for teams, which need both to start as zeros: see cuda.cl */
    size_t scratch_used, mail_used;
};

typedef struct LaunchArguments {
    int address_count, number_count;
    Address addresses[MAX_LAUNCH_ARGUMENTS];
    int64_t numbers[MAX_LAUNCH_ARGUMENTS];
} LaunchArguments;

static inline Address job_address(const DeviceJob *job, const Access *access)
{
    return access_address(job->frame, access);
}

Address job_scratch(DeviceJob *job, int64_t count, size_t size);

static inline Address address_plus(Address address, int64_t elements, DType dtype)
{
    return (Address){address.block, address.offset + (size_t)elements * dtype_size(dtype)};
}

/* Whether vectors of that many bytes can start there. A block itself is aligned, unless a host gave it.
 * A bind knows no address yet, and takes each for aligned. */
bool address_is_aligned(const DeviceJob *job, Address address, size_t bytes);

/* A LaunchArguments is large, so it is started with `clear_arguments`, which zeroes only its counts. */
void clear_arguments(LaunchArguments *arguments);
void add_address(LaunchArguments *arguments, Address address);
void add_numbers(LaunchArguments *arguments, const int64_t *numbers, int count);
void add_divisor(LaunchArguments *arguments, int64_t size);                   /* a DIVISOR of prelude.cl */
void add_magics(LaunchArguments *arguments, const int64_t *sizes, int count); /* their second halves */
#define ADD_NUMBERS(arguments, ...)                                                                          \
    add_numbers(arguments, (const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__})))

/* `entry` counts among the code's. The first form returns what the driver's `launch` does, and the second
 * starts at least `threads` threads. */
bool launch_groups(const DeviceJob *job, int entry, const LaunchArguments *arguments, int64_t groups,
                   bool cooperative);
void launch_threads(const DeviceJob *job, int entry, const LaunchArguments *arguments, int64_t threads);

int bits_to_count(int64_t count); /* the least b with 2^b >= count */
/* About the number of threads that keeps the whole device busy. */
int64_t threads_to_fill(const DeviceJob *job);

#endif
