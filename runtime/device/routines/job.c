#include "runtime/device/routines/job.h"

#include "runtime/kernel/blocks.h"

enum { THREADS_FOR_A_PROCESSOR = 512, SCRATCH_ALIGNMENT = 256 };

Address job_scratch(DeviceJob *job, int64_t count, size_t size)
{
    Address address = {job->scratch.block, job->scratch_used};
    job->scratch_used += (size_t)round_up(count * (int64_t)size, SCRATCH_ALIGNMENT);
    return address;
}

bool address_is_aligned(const DeviceJob *job, Address address, size_t bytes)
{
    uintptr_t start = job->device->driver->dialect == DIALECT_CUDA ? (uintptr_t)address.block : 0;
    return !job->queue || (start + address.offset) % bytes == 0;
}

void clear_arguments(LaunchArguments *arguments)
{
    arguments->address_count = arguments->number_count = 0;
}

/* Those past the limit are only counted, and the launch fails. */
void add_address(LaunchArguments *arguments, Address address)
{
    arguments->addresses[arguments->address_count++ % MAX_LAUNCH_ARGUMENTS] = address;
}

void add_numbers(LaunchArguments *arguments, const int64_t *numbers, int count)
{
    for (int i = 0; i < count; i++)
        arguments->numbers[arguments->number_count++ % MAX_LAUNCH_ARGUMENTS] = numbers[i];
}

int bits_to_count(int64_t count)
{
    return count <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)count - 1);
}

/* For x and size below 2^31, x / size = (x + x * multiplier / 2^32) >> shift, where the multiplier is
 * 2^32 * (2^shift - size) / size + 1. The shift goes in the upper half. */
static int64_t magic_of(int64_t size)
{
    if (size <= 0 || size > INT32_MAX)
        return 0;
    int shift = bits_to_count(size);
    return (int64_t)shift << 32 |
           (int64_t)((((UINT64_C(1) << shift) - (uint64_t)size) << 32) / (uint64_t)size + 1);
}

void add_magics(LaunchArguments *arguments, const int64_t *sizes, int count)
{
    for (int i = 0; i < count; i++)
        ADD_NUMBERS(arguments, magic_of(sizes[i]));
}

void add_divisor(LaunchArguments *arguments, int64_t size)
{
    ADD_NUMBERS(arguments, size, magic_of(size));
}

bool launch_groups(const DeviceJob *job, int entry, const LaunchArguments *arguments, int64_t groups,
                   bool cooperative)
{
    if (arguments->address_count + arguments->number_count > MAX_LAUNCH_ARGUMENTS)
        fail_as(job->frame->env, STATUS_UNSUPPORTED, "a kernel passes the limit of %d arguments on a device",
                MAX_LAUNCH_ARGUMENTS);
    if (groups > INT32_MAX)
        fail(job->frame->env, "a kernel passes the limit of %d work-groups on a device", INT32_MAX);
    Launch launch = {groups,
                     job->group_threads,
                     cooperative,
                     arguments->addresses,
                     arguments->numbers,
                     arguments->address_count,
                     arguments->number_count};
    return !job->queue || groups == 0 ||
           job->device->driver->launch(job->queue, job->functions[job->code->entries[entry]], &launch);
}

void launch_threads(const DeviceJob *job, int entry, const LaunchArguments *arguments, int64_t threads)
{
    launch_groups(job, entry, arguments, divide_up(threads, job->group_threads), false);
}

int64_t threads_to_fill(const DeviceJob *job)
{
    return (int64_t)job->device->processors * THREADS_FOR_A_PROCESSOR;
}
