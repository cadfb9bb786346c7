/* The routines that move elements to places that depend on data. They check every index, even where the
 * result is empty. A bad one is reported when the run is waited for. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_INDEXING_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_INDEXING_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_gather(DeviceCompiler *compiler, const Kernel *kernel); /* also a gather_nd */
DeviceCode compile_device_scatter(DeviceCompiler *compiler, const Kernel *kernel);
/* The number of coordinates in each tuple of the index, which is its third access. */
int tuple_length(const Plan *plan, const Kernel *kernel);

#endif
