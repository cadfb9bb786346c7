/* The host's handle on a program. */
#ifndef DIMC_API_PROGRAM_H
#define DIMC_API_PROGRAM_H

#include "api/call.h"
#include "passes/freeze.h"
#include "runtime/program.h"

struct dimc_program {
    dimc_context *context;
    Allocator allocator; /* the context's, for other threads */
    Program *compiled;
    const Signature *signature;
    Graph *interface; /* its inputs and its facts, which explain a refusal */
    char device_name[32];
    const struct Device *cuda; /* its device, if that is one; the target owns it */
    DLDevice
        memory; /* where a host may have tensors beside its own memory: the CUDA device, or else the CPU */
    /* What it was made from. Only a program with weights keeps the graph. */
    Arena arena;
    Graph *source;
    dimc_engine engine;
    bool skip_passes;
    NameList donated;
    VEC(Weight) weights;
};

#endif
