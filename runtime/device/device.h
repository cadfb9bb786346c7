/* An accelerator as a target. Every formula, of any element type, becomes generated source, and most other
 * kernels a template; what is left runs on the host, in the reference engine.
 *
 *     source/      the text of the kernels, nearly the same for CUDA and OpenCL
 *     routines/    for each kind of kernel: which text it needs, and its grid and arguments at given sizes
 *     drivers/     compiling, memory and launches, through libraries that are found at run time
 *
 * For `layer_norm(x)`, compile.c generates and compiles one function. At each run, executor.c copies x to the
 * device unless it is there, launches that function with the number and the length of the rows as arguments,
 * and copies the result back unless the host wants it left. docs/devices.md is the manual. */
#ifndef DIMC_RUNTIME_DEVICE_DEVICE_H
#define DIMC_RUNTIME_DEVICE_DEVICE_H

#include "runtime/device/drivers/driver.h"
#include "runtime/kernel/target.h"

/* The target takes the device over, also if this fails. */
Target *device_target_new(Env *env, Device *device);

#endif
