#include "runtime/device/drivers/opencl_api.h"

#include "runtime/device/drivers/library.h"

#include <stdio.h>

enum { MOST_PLATFORMS = 16 };

#define ENTRY(function) LIBRARY_ENTRY(OpenClApi, function),
static const LibraryEntry entries[] = {OPENCL_FUNCTIONS(ENTRY){0}};

static bool is_gpu(const OpenClApi *api, cl_device_id device)
{
    cl_device_type type = 0;
    api->clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & CL_DEVICE_TYPE_GPU;
}

/* A platform whose hardware is absent answers with an error, and is passed over. */
static int list_devices(const OpenClApi *api, const cl_platform_id *platforms, int platform_count,
                        cl_device_id devices[MOST_OPENCL_DEVICES])
{
    cl_uint count = 0;
    for (int i = 0; i < platform_count && count < MOST_OPENCL_DEVICES; i++) {
        cl_uint room = MOST_OPENCL_DEVICES - count, found = 0;
        if (api->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + count, &found) ==
            CL_SUCCESS)
            count += MIN(found, room);
    }
    return (int)count;
}

int opencl_find_devices(OpenClApi *api, cl_device_id devices[MOST_OPENCL_DEVICES],
                        char problem[DEVICE_TEXT_SIZE])
{
    if (!library_load("libOpenCL.so.1", entries, api, problem))
        return 0;
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (api->clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS ||
        platform_count == 0) {
        snprintf(problem, DEVICE_TEXT_SIZE,
                 "no OpenCL platform, such as PoCL or a GPU's driver, is installed");
        return 0;
    }
    cl_device_id listed[MOST_OPENCL_DEVICES];
    int count = list_devices(api, platforms, (int)MIN(platform_count, MOST_PLATFORMS), listed), placed = 0;
    for (int i = 0; i < count; i++)
        if (is_gpu(api, listed[i]))
            devices[placed++] = listed[i];
    for (int i = 0; i < count; i++)
        if (!is_gpu(api, listed[i]))
            devices[placed++] = listed[i];
    if (count == 0)
        snprintf(problem, DEVICE_TEXT_SIZE, "no installed OpenCL platform has a device");
    return count;
}

const char *opencl_error_name(cl_int error)
{
#define NAMED(code)                                                                                          \
    case code: return #code
    switch (error) {
        NAMED(CL_DEVICE_NOT_AVAILABLE);
        NAMED(CL_COMPILER_NOT_AVAILABLE);
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAMED(CL_OUT_OF_RESOURCES);
        NAMED(CL_OUT_OF_HOST_MEMORY);
        NAMED(CL_MEM_COPY_OVERLAP);
        NAMED(CL_BUILD_PROGRAM_FAILURE);
        NAMED(CL_INVALID_VALUE);
        NAMED(CL_INVALID_COMMAND_QUEUE);
        NAMED(CL_INVALID_MEM_OBJECT);
        NAMED(CL_INVALID_BUILD_OPTIONS);
        NAMED(CL_INVALID_KERNEL_NAME);
        NAMED(CL_INVALID_ARG_INDEX);
        NAMED(CL_INVALID_ARG_SIZE);
        NAMED(CL_INVALID_KERNEL_ARGS);
        NAMED(CL_INVALID_WORK_GROUP_SIZE);
        NAMED(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return "an OpenCL error";
    }
}
