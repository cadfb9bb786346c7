/* The list of devices, and memory on one. */
#include "api/program.h"
#include "runtime/device/drivers/driver.h"

typedef struct DeviceQuery {
    Env *env;
    const Driver *driver;
    int index;
    Device found; /* a copy, which is no longer open */
} DeviceQuery;

static void look_at_device(void *argument)
{
    DeviceQuery *query = argument;
    Device *device = query->driver->open(query->env, query->index);
    query->found = *device;
    query->driver->close(query->env, device);
}

/* One device that cannot be opened must not hide the others. */
static void print_device(Text *text, const Driver *driver, int index)
{
    DeviceQuery query = {text->arena->env, driver, .index = index};
    text_format(text, "%-10s", arena_format(text->arena, "%s:%d", driver->kind, index));
    if (protect(query.env, look_at_device, &query))
        text_format(text, "%s, %llu MiB%s\n", query.found.name,
                    (unsigned long long)(query.found.memory_bytes >> 20),
                    query.found.has_f64 ? "" : ", without f64");
    else
        text_format(text, "unusable: %s\n", query.env->error.message);
}

const char *dimc_print_devices(dimc_context *context)
{
    ENTER(context, "");
    Text text = begin_printing(context);
    text_add(&text, "cpu\n");
    for (int kind = 0; driver_at(kind); kind++) {
        const Driver *driver = driver_at(kind);
        char problem[DEVICE_TEXT_SIZE];
        int count = driver->count(problem);
        if (count == 0)
            text_format(&text, "no %s: %s\n", driver->kind, problem);
        for (int index = 0; index < count; index++)
            print_device(&text, driver, index);
    }
    return text_string(&text);
}

typedef struct BlockRequest {
    Env env;
    const Device *device;
    size_t size;
    void *block;
} BlockRequest;

static void allocate_block(void *argument)
{
    BlockRequest *request = argument;
    request->block = request->device->driver->allocate(&request->env, request->device, MAX(request->size, 1));
}

void *dimc_device_block_new(const dimc_program *program, size_t size)
{
    if (!program || !program->cuda)
        return NULL;
    BlockRequest request = {.device = program->cuda, .size = size};
    env_init(&request.env, &program->allocator, 0);
    protect(&request.env, allocate_block, &request);
    env_finish(&request.env);
    return request.block;
}

void dimc_device_block_free(const dimc_program *program, void *block)
{
    if (program && program->cuda && block)
        program->cuda->driver->release(program->cuda, block);
}
