/* The host's handle on a plan. */
#ifndef DIMC_API_PROGRAM_H
#define DIMC_API_PROGRAM_H

#include "api/call.h"
#include "runtime/program.h"

struct dimc_program {
    dimc_context *context;
    Allocator allocator; /* the context's, for other threads */
    Program *plan;
    const Signature *signature;
};

#endif
