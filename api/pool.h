/* A pool of threads that many executions share. */
#ifndef DIMC_API_POOL_H
#define DIMC_API_POOL_H

#include "api/call.h"
#include "runtime/kernel/target.h"

void use_shared_pool(ExecutionOptions *options, dimc_pool *pool);

#endif
