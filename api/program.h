/* The host's handle on a program. */
#ifndef DIMC_API_PROGRAM_H
#define DIMC_API_PROGRAM_H

#include "api/call.h"
#include "runtime/program.h"

struct dimc_program {
    dimc_context *context;
    Allocator allocator; /* the context's, for other threads */
    Program *compiled;
    const Signature *signature;
    char device_name[32];
    DLDevice
        memory; /* where a host may have tensors beside its own memory: the CUDA device, or else the CPU */
};

#endif
