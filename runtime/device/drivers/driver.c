/* Finds a device by its name. */
#include "runtime/device/drivers/driver.h"

#include "runtime/device/drivers/cuda.h"
#include "runtime/device/drivers/opencl.h"

#include <stdlib.h>
#include <string.h>

const Driver *driver_at(int index)
{
    static const Driver *const drivers[] = {&opencl_driver, &cuda_driver};
    return index >= 0 && index < COUNT(drivers) ? drivers[index] : NULL;
}

static const Driver *driver_named(const char *kind, size_t size)
{
    const Driver *driver;
    for (int i = 0; (driver = driver_at(i)); i++)
        if (strlen(driver->kind) == size && memcmp(driver->kind, kind, size) == 0)
            break;
    return driver;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

Device *device_open(Env *env, const char *name)
{
    size_t kind_size = strcspn(name, ":");
    const Driver *driver = driver_named(name, kind_size);
    const char *number = name[kind_size] ? name + kind_size + 1 : "0";
    if (!driver || !is_number(number))
        fail_as(env, STATUS_USAGE,
                "unknown device '%.100s': an accelerator is 'opencl' or 'cuda', or either with a number, as "
                "in 'cuda:1'",
                name);
    char problem[DEVICE_TEXT_SIZE];
    int count = driver->count(problem);
    if (count == 0)
        fail_as(env, STATUS_UNSUPPORTED, "there is no device '%.100s': %s", name, problem);
    long index = strtol(number, NULL, 10);
    if (index >= count)
        fail_as(env, STATUS_UNSUPPORTED, "there is no device '%.100s': the last one is '%s:%d'", name,
                driver->kind, count - 1);
    return driver->open(env, (int)index);
}
