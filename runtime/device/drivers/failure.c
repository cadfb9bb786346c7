#include "runtime/device/drivers/failure.h"

#include <stdio.h>
#include <string.h>

void fail_on_device(Env *env, Status status, const Device *device, const char *format, ...)
{
    char text[2 * DEVICE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fail_as(env, status, "%s:%d (%s): %s", device->driver->kind, device->index, device->name, text);
}

void fail_device_full(Env *env, const Device *device, size_t wanted_bytes)
{
    fail_on_device(env, STATUS_NO_MEMORY, device,
                   "out of memory: cannot allocate %zu bytes of the device's %llu", wanted_bytes,
                   (unsigned long long)device->memory_bytes);
}

enum { MOST_LOG_NOTES = 6, LONGEST_LOG_LINE = 240 };

static int shown_size(const char *line)
{
    size_t size = strcspn(line, "\n");
    return (int)MIN(size, LONGEST_LOG_LINE);
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + strspn(line, "\n");
}

void fail_to_compile(Env *env, const char *compiler, const char *log)
{
    const char *line = log + strspn(log, "\n");
    fail_begin(env, STATUS_UNSUPPORTED, "%s cannot compile a kernel: %.*s", compiler, shown_size(line), line);
    for (int i = 0; i < MOST_LOG_NOTES && *(line = next_line(line)); i++)
        error_note(&env->error, "note", "%.*s", shown_size(line), line);
    fail_raise(env);
}

bool launch_has_work(Env *env, const Device *device, const Launch *launch, int64_t most_groups)
{
    int arguments = launch->address_count + launch->number_count;
    if (arguments > MAX_LAUNCH_ARGUMENTS)
        fail_on_device(env, STATUS_UNSUPPORTED, device, "a launch has %d arguments, and the limit is %d",
                       arguments, MAX_LAUNCH_ARGUMENTS);
    if (launch->group_threads < 1 || launch->group_threads > device->most_group_threads)
        fail_on_device(env, STATUS_UNSUPPORTED, device, "a work-group has %d threads, and the limit is %d",
                       launch->group_threads, device->most_group_threads);
    if (launch->groups > most_groups)
        fail_on_device(env, STATUS_UNSUPPORTED, device,
                       "a launch has %lld work-groups, and the limit is %lld", (long long)launch->groups,
                       (long long)most_groups);
    return launch->groups > 0;
}
