/* What the routine of a chain needs of that of a contraction. */
#ifndef DIMC_RUNTIME_CPU_CONTRACTION_H
#define DIMC_RUNTIME_CPU_CONTRACTION_H

#include "runtime/cpu/epilogue.h"
#include "runtime/cpu/loop/interpreter.h"

/* The `state` of its Job. */
typedef struct ContractState {
    ContractInstance instance;
    Tiling *epilogue;
    size_t epilogue_scratch; /* where the interpreter's part of the scratch memory starts */
} ContractState;

/* For the job's tasks on this thread. Its `user` is the epilogue's Interpreter, or NULL. */
ContractData contraction_data(const Job *job);

#endif
