/* The devices that tests run on. No driver survives a fork, so only a test itself may call these. */
#ifndef DIMC_TESTS_DEVICES_H
#define DIMC_TESTS_DEVICES_H

#include "runtime/device/device.h"

typedef enum TestDevice {
    TEST_OPENCL,
    TEST_CUDA,
    TEST_SIMULATED_CUDA, /* see simulated_cuda.h */
    TEST_NVRTC,          /* compiles for CUDA and runs nothing, where there is the toolkit but no GPU */
    TEST_DEVICE_COUNT,
} TestDevice;

/* A test asks this first, since it also puts the simulation in place. */
bool test_device_is_present(TestDevice kind);
Device *test_device_open(Env *env, TestDevice kind);

#endif
