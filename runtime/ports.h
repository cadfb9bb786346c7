/* The host's tensors in one run, and which of them the kernels can use where they lie.
 *
 * An output is computed in the host's tensor if that is dense, aligned, in the target's memory, and overlaps
 * no other tensor of the run. Otherwise it is computed in the execution's memory and copied at the end, so
 * any overlap is safe. The one overlap that needs no copy is that of a donated input with its output. */
#ifndef DIMC_RUNTIME_PORTS_H
#define DIMC_RUNTIME_PORTS_H

#include "runtime/runner.h"

typedef struct HostTensor {
    Tensor tensor;
    InputPlace place;
    bool is_given;    /* an input always is */
    bool is_in_place; /* kernels use its memory */
} HostTensor;

typedef struct Ports {
    HostTensor *inputs, *outputs;
    struct Span *spans; /* room for one a tensor */
} Ports;

Ports ports_new(Arena *arena, const Signature *signature);
/* Before the bind: sets `is_in_place`, the runner's destinations, and the spare rows of donations. */
void ports_place(const Ports *ports, Runner *runner);

#endif
