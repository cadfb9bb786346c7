/* The functions of the OpenCL ICD loader that dimc calls, and the devices that it leads to. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_OPENCL_API_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_OPENCL_API_H

#include "runtime/device/drivers/driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* clang-format off */
#define OPENCL_FUNCTIONS(X) \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) \
    X(clCreateContext) X(clReleaseContext) \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramBuildInfo) \
    X(clGetProgramInfo) X(clReleaseProgram) \
    X(clCreateKernel) X(clSetKernelArg) X(clReleaseKernel) \
    X(clCreateBuffer) X(clGetMemObjectInfo) X(clReleaseMemObject) \
    X(clCreateCommandQueue) X(clFinish) X(clReleaseCommandQueue) \
    X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) X(clEnqueueCopyBuffer) X(clEnqueueNDRangeKernel)
/* clang-format on */

typedef struct OpenClApi {
#define POINTER_TO(function) __typeof__(function) *function;
    OPENCL_FUNCTIONS(POINTER_TO)
#undef POINTER_TO
} OpenClApi;

enum { MOST_OPENCL_DEVICES = 64 };

/* Fills `api`, and lists the devices of all platforms, GPUs first. If there are none, `problem` says why. */
int opencl_find_devices(OpenClApi *api, cl_device_id devices[MOST_OPENCL_DEVICES],
                        char problem[DEVICE_TEXT_SIZE]);

const char *opencl_error_name(cl_int error);

#endif
