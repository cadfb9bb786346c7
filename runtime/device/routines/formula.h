/* Launches a formula: picks its variant, and deals its rows to the threads. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_FORMULA_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_FORMULA_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_formula(DeviceCompiler *compiler, const Kernel *kernel);
/* The same for a kernel whose slots and buffers are those of another plan. */
DeviceCode compile_formula_of(DeviceCompiler *compiler, const Plan *plan, const Kernel *kernel);

/* A contraction's epilogue runs within the contraction's kernel where both work on vectors, and otherwise as
 * a formula after it. The contraction's code starts as that formula's, so its own entries follow these. The
 * functions also take a contraction that has no epilogue. */
enum { EPILOGUE_ENTRIES = 2 };
DeviceCode compile_epilogue(DeviceCompiler *compiler, const Kernel *kernel, const char **macros);
bool epilogue_takes_vectors(const DeviceJob *job);
void add_epilogue_arguments(DeviceJob *job, LaunchArguments *arguments); /* after the contraction's own */
void launch_epilogue(DeviceJob *job);

#endif
