#include "support/simulated_cuda.h"

#include "base/file.h"
#include "base/hash.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRONT_MATTER "tests/support/simulated_cuda.cpp"

enum { PROCESSORS = 2, RESIDENT_GROUPS = 20, MOST_ARGUMENTS = 128, BLOCK_ALIGNMENT = 128 };

typedef struct SimulatedModule {
    int file; /* stays open, since the loader knows a library by its path */
    void *library;
} SimulatedModule;

typedef struct SimulatedFunction {
    void *entry;
    void (*launch)(void *entry, const int64_t *arguments, unsigned groups, unsigned threads,
                   bool cooperative);
} SimulatedFunction;

static void close_device(Env *env, Device *device)
{
    env_free(env, device);
}

/* A file in memory, which a child process inherits. */
static int file_of(Env *env, const void *bytes, size_t size, char path[32])
{
    int file = memfd_create("kernel", 0);
    if (file < 0 || write(file, bytes, size) != (ssize_t)size)
        fail(env, "cannot make a file in memory");
    (void)snprintf(path, 32, "/proc/self/fd/%d", file);
    return file;
}

static Binary compile_with_cxx(Arena *arena, Device *device, const char *source)
{
    (void)device;
    char from[32], to[32];
    int files[] = {file_of(arena->env, source, strlen(source), from), file_of(arena->env, "", 0, to)};
    if (system(arena_format(
            arena,
            "g++ -std=c++17 -O1 -w -ffp-contract=off -fno-strict-aliasing -fsanitize=alignment "
            "-fsanitize-undefined-trap-on-error -shared -fPIC -pthread -include %s -x c++ %s -o %s",
            FRONT_MATTER, from, to)) != 0)
        fail(arena->env, "g++ cannot compile a kernel");
    Blob *content = file_read(arena->env, to);
    Binary binary = {arena_copy(arena, content->data, content->size, 1), content->size};
    blob_end(content);
    for (int i = 0; i < COUNT(files); i++)
        close(files[i]);
    return binary;
}

static Module *load_library(Env *env, Device *device, Binary binary)
{
    (void)device;
    char path[32];
    SimulatedModule *module = env_alloc(env, sizeof *module);
    module->file = file_of(env, binary.bytes, binary.size, path);
    module->library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    if (!module->library)
        fail(env, "%s", dlerror());
    return (Module *)module;
}

static void module_free(Env *env, Module *module)
{
    env_free(env, module);
}

static Function *function_new(Env *env, const Module *module, const char *name)
{
    void *library = ((const SimulatedModule *)module)->library, *launch = dlsym(library, "simulate_launch");
    SimulatedFunction *function = env_alloc(env, sizeof *function);
    function->entry = dlsym(library, name);
    memcpy(&function->launch, &launch, sizeof launch);
    return (Function *)function;
}

static void function_free(Env *env, Function *function)
{
    env_free(env, function);
}

static int resident_groups(const Function *function, int group_threads)
{
    (void)function, (void)group_threads;
    return RESIDENT_GROUPS;
}

/* New memory is dirty, as a GPU's is. */
static void *allocate(Env *env, const Device *device, size_t size)
{
    (void)device;
    void *block;
    if (posix_memalign(&block, BLOCK_ALIGNMENT, size) != 0)
        fail_as(env, STATUS_NO_MEMORY, "out of memory");
    return memset(block, 0xA5, size);
}

static void release(const Device *device, void *block)
{
    (void)device;
    free(block);
}

/* All work is done at once, so a queue is only the Env to fail on. */
static Queue *queue_new(Env *env, const Device *device, void *stream)
{
    (void)device, (void)stream;
    return (Queue *)env;
}

static void finish(Queue *queue)
{
    (void)queue;
}

static char *pointer_of(DeviceAddress address)
{
    return (char *)address.block + address.offset;
}

static void upload(Queue *queue, DeviceAddress to, const void *from, size_t size)
{
    (void)queue;
    if (size)
        memcpy(pointer_of(to), from, size);
}

static void download(Queue *queue, void *to, DeviceAddress from, size_t size)
{
    upload(queue, (DeviceAddress){to, 0}, pointer_of(from), size);
}

static void copy(Queue *queue, DeviceAddress to, DeviceAddress from, size_t size)
{
    upload(queue, to, pointer_of(from), size);
}

static void launch_function(Queue *queue, Function *handle, const Launch *launch)
{
    int64_t arguments[MOST_ARGUMENTS] = {0};
    if (launch->address_count + launch->number_count > MOST_ARGUMENTS)
        fail((Env *)queue, "the simulation takes %d arguments at most", MOST_ARGUMENTS);
    if (launch->cooperative && launch->groups > RESIDENT_GROUPS)
        fail((Env *)queue, "a cooperative launch has more groups than the device holds");
    for (int i = 0; i < launch->address_count; i++)
        arguments[i] = (int64_t)(intptr_t)pointer_of(launch->addresses[i]);
    memcpy(arguments + launch->address_count, launch->numbers,
           (size_t)launch->number_count * sizeof(int64_t));
    const SimulatedFunction *function = (const SimulatedFunction *)handle;
    function->launch(function->entry, arguments, (unsigned)launch->groups, (unsigned)launch->group_threads,
                     launch->cooperative);
}

static const Driver simulating_driver = {.kind = "cuda",
                                         .dialect = DIALECT_CUDA,
                                         .close = close_device,
                                         .compile = compile_with_cxx,
                                         .module_load = load_library,
                                         .module_free = module_free,
                                         .function_new = function_new,
                                         .function_free = function_free,
                                         .resident_groups = resident_groups,
                                         .allocate = allocate,
                                         .release = release,
                                         .queue_new = queue_new,
                                         .queue_free = finish,
                                         .upload = upload,
                                         .download = download,
                                         .copy = copy,
                                         .launch = launch_function,
                                         .finish = finish};

Device *simulated_cuda_open(Env *env)
{
    Device *device = env_alloc(env, sizeof *device);
    *device = (Device){.driver = &simulating_driver,
                       .name = "a simulation",
                       .processors = PROCESSORS,
                       .most_group_threads = 1024,
                       .most_argument_bytes = 4096,
                       .has_f64 = true};
    Blob *front_matter = file_read(env, FRONT_MATTER);
    (void)snprintf(device->compiler, sizeof device->compiler, "g++ with %llx",
                   (unsigned long long)hash_bytes(0, front_matter->data, front_matter->size));
    blob_end(front_matter);
    return device;
}
