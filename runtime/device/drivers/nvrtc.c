#include "runtime/device/drivers/nvrtc.h"

#include "base/path.h"
#include "runtime/device/drivers/failure.h"
#include "runtime/device/drivers/toolkit.h"

#include <dlfcn.h>

/* The names and numbers are those of NVIDIA's nvrtc.h. */
typedef int NvrtcResult;
typedef struct _nvrtcProgram *NvrtcProgram;

enum { NVRTC_SUCCESS = 0, NVRTC_ERROR_OUT_OF_MEMORY = 1 };

typedef struct NvrtcApi {
    NvrtcResult (*nvrtcVersion)(int *major, int *minor);
    const char *(*nvrtcGetErrorString)(NvrtcResult result);
    NvrtcResult (*nvrtcGetNumSupportedArchs)(int *count);
    NvrtcResult (*nvrtcGetSupportedArchs)(int *architectures);
    NvrtcResult (*nvrtcCreateProgram)(NvrtcProgram *program, const char *source, const char *name,
                                      int header_count, const char *const *headers,
                                      const char *const *header_names);
    NvrtcResult (*nvrtcDestroyProgram)(NvrtcProgram *program);
    NvrtcResult (*nvrtcCompileProgram)(NvrtcProgram program, int option_count, const char *const *options);
    NvrtcResult (*nvrtcGetProgramLogSize)(NvrtcProgram program, size_t *size);
    NvrtcResult (*nvrtcGetProgramLog)(NvrtcProgram program, char *log);
    NvrtcResult (*nvrtcGetCUBINSize)(NvrtcProgram program, size_t *size);
    NvrtcResult (*nvrtcGetCUBIN)(NvrtcProgram program, char *cubin);
    NvrtcResult (*nvrtcGetPTXSize)(NvrtcProgram program, size_t *size);
    NvrtcResult (*nvrtcGetPTX)(NvrtcProgram program, char *ptx);
} NvrtcApi;

static const LibraryEntry entries[] = {
    LIBRARY_ENTRY(NvrtcApi, nvrtcVersion),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetErrorString),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetNumSupportedArchs),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetSupportedArchs),
    LIBRARY_ENTRY(NvrtcApi, nvrtcCreateProgram),
    LIBRARY_ENTRY(NvrtcApi, nvrtcDestroyProgram),
    LIBRARY_ENTRY(NvrtcApi, nvrtcCompileProgram),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetProgramLogSize),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetProgramLog),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetCUBINSize),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetCUBIN),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetPTXSize),
    LIBRARY_ENTRY(NvrtcApi, nvrtcGetPTX),
    {0},
};

static const ToolkitLibrary library = {{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}, entries};

typedef struct Nvrtc {
    Arena *arena;
    NvrtcApi api;
    int major, minor;
    NvrtcProgram program;
} Nvrtc;

bool nvrtc_is_installed(void)
{
    NvrtcApi api;
    char problem[DEVICE_TEXT_SIZE];
    return toolkit_load(&library, NEWEST_CUDA, &api, problem);
}

static void check(const Nvrtc *nvrtc, NvrtcResult result)
{
    if (result != NVRTC_SUCCESS)
        fail_as(nvrtc->arena->env,
                result == NVRTC_ERROR_OUT_OF_MEMORY ? STATUS_NO_MEMORY : STATUS_UNSUPPORTED,
                "NVRTC cannot compile a kernel: %s", nvrtc->api.nvrtcGetErrorString(result));
}

/* NVRTC opens this companion by its bare name, which fails outside the loader's search path unless it is
 * loaded. */
static void load_builtins(const Nvrtc *nvrtc)
{
    Dl_info place;
    if (!dladdr((void *)nvrtc->api.nvrtcVersion, &place))
        return;
    const char *path = arena_format(nvrtc->arena, "%s/libnvrtc-builtins.so.%d.%d",
                                    path_folder(nvrtc->arena, place.dli_fname), nvrtc->major, nvrtc->minor);
    char problem[DEVICE_TEXT_SIZE];
    library_load(path, &(LibraryEntry){0}, NULL, problem);
}

static void load(Nvrtc *nvrtc, int cuda_major)
{
    char problem[DEVICE_TEXT_SIZE];
    if (!toolkit_load(&library, cuda_major, &nvrtc->api, problem))
        fail_as(nvrtc->arena->env, STATUS_UNSUPPORTED, "CUDA kernels are compiled with NVRTC, but %s",
                problem);
    check(nvrtc, nvrtc->api.nvrtcVersion(&nvrtc->major, &nvrtc->minor));
    load_builtins(nvrtc);
}

static int newest_architecture_up_to(const Nvrtc *nvrtc, int wanted)
{
    int count = 0, newest = 0;
    check(nvrtc, nvrtc->api.nvrtcGetNumSupportedArchs(&count));
    int *known = NEW_ARRAY(nvrtc->arena, int, count);
    check(nvrtc, nvrtc->api.nvrtcGetSupportedArchs(known));
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted)
            newest = MAX(newest, known[i]);
    if (newest == 0)
        fail_as(nvrtc->arena->env, STATUS_UNSUPPORTED, "compute capability %d.%d is too old for NVRTC %d.%d",
                wanted / 10, wanted % 10, nvrtc->major, nvrtc->minor);
    return newest;
}

/* NVRTC hands out each of its outputs by a pair of calls. */
static Binary read_output(const Nvrtc *nvrtc, NvrtcResult (*get_size)(NvrtcProgram, size_t *),
                          NvrtcResult (*get)(NvrtcProgram, char *))
{
    size_t size = 0;
    check(nvrtc, get_size(nvrtc->program, &size));
    char *bytes = NEW_ARRAY(nvrtc->arena, char, size + 1);
    check(nvrtc, get(nvrtc->program, bytes));
    return (Binary){bytes, size};
}

static void compile_program(const Nvrtc *nvrtc, const char *architecture_option)
{
    const NvrtcApi *api = &nvrtc->api;
    const char *options[] = {architecture_option, NVRTC_ARITHMETIC, "--disable-warnings"};
    NvrtcResult result = api->nvrtcCompileProgram(nvrtc->program, COUNT(options), options);
    if (result != NVRTC_SUCCESS && result != NVRTC_ERROR_OUT_OF_MEMORY) {
        const char *log = read_output(nvrtc, api->nvrtcGetProgramLogSize, api->nvrtcGetProgramLog).bytes;
        if (*log)
            fail_to_compile(nvrtc->arena->env, "NVRTC", log);
    }
    check(nvrtc, result);
}

static void destroy_program(void *argument)
{
    Nvrtc *nvrtc = argument;
    nvrtc->api.nvrtcDestroyProgram(&nvrtc->program);
}

Binary nvrtc_compile_for_driver(Arena *arena, const char *source, int architecture, int cuda_major)
{
    Nvrtc nvrtc = {.arena = arena};
    const NvrtcApi *api = &nvrtc.api;
    load(&nvrtc, cuda_major);
    int known = newest_architecture_up_to(&nvrtc, architecture);
    bool is_native = known == architecture;
    check(&nvrtc, api->nvrtcCreateProgram(&nvrtc.program, source, "kernel.cu", 0, NULL, NULL));
    Cleanup destroying;
    defer(arena->env, &destroying, destroy_program, &nvrtc);
    compile_program(&nvrtc,
                    arena_format(arena, "--gpu-architecture=%s_%d", is_native ? "sm" : "compute", known));
    Binary binary = is_native ? read_output(&nvrtc, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN)
                              : read_output(&nvrtc, api->nvrtcGetPTXSize, api->nvrtcGetPTX);
    defer_run(arena->env, &destroying);
    return binary;
}

Binary nvrtc_compile(Arena *arena, const char *source, int architecture)
{
    return nvrtc_compile_for_driver(arena, source, architecture, NEWEST_CUDA);
}
