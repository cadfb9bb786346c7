/* The state of one thread's runs of a program. It has an Env of its own, and never touches the context. */
#ifndef DIMC_RUNTIME_EXECUTION_H
#define DIMC_RUNTIME_EXECUTION_H

#include "runtime/ports.h"
#include "runtime/program.h"

typedef struct Execution Execution;

Execution *execution_new(Env *env, const Program *program, const ExecutionOptions *options);
void execution_free(Execution *execution);

/* Checks the inputs' types and shapes and the constraints, evaluates the dims and lays out the arena. Reads
 * no data. A failure names the constraint with its numbers, its op, and the input axis that bound each of its
 * symbols. The execution stays usable after any failure. */
void execution_bind(Execution *execution, const Tensor *inputs);
/* Binds first if the shapes are new. The inputs are dense and in host memory, and are not written. */
void execution_run(Execution *execution, const Tensor *inputs);
/* The same for tensors that may lie anywhere: fill in the ports, and then run. */
Ports *execution_ports(Execution *execution);
void execution_run_ports(Execution *execution);
/* After a run: copies an output that is still in the execution's memory. */
void execution_copy_output(Execution *execution, int index, const HostTensor *to);
void execution_seed(Execution *execution, uint64_t seed);
void execution_trim(Execution *execution); /* frees the memory that grows with the sizes, outputs included */
/* Waits for a run whose outputs stay on a device, and fails if it has found bad data. */
void execution_wait(Execution *execution);
/* Its shape after a bind (-1 where it depends on data), and its data after a run, until the next bind or run.
 * It may be passed as an input of the next run. */
const Tensor *execution_output(const Execution *execution, int index);
/* The value that the last bind gave the symbol of one of the signature's bindings. */
int64_t execution_input_size(const Execution *execution, int binding);
size_t execution_arena_bytes(const Execution *execution);
/* With `profile`: over all runs so far. */
double execution_step_seconds(const Execution *execution, int step);

#endif
