/* 3x3 convs with constant weights by Winograd's F(4x4, 3x3), in a quarter of the multiplications.
 *
 * The result is cut into squares of 4x4 positions, each of which reads 6x6 positions of the input. A task
 * takes a few squares. It transforms their inputs to 36 points each, multiplies each point's channels by that
 * point's own matrix of weights, and transforms the products back. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_WINOGRAD_H
#define DIMC_RUNTIME_CPU_CONTRACT_WINOGRAD_H

#include "runtime/cpu/contract/task.h"

bool winograd_suits(const ContractSpec *spec, const Filter *filter);
/* The transformed weights lie as [CACHED_COLUMNS columns at a time][point][panel]. */
void winograd_pack(Arena *arena, PackedContraction *packed);
int64_t winograd_square_count(const BoundContraction *bound, int64_t images);
size_t winograd_scratch_bytes(const BoundContraction *bound);
void winograd_run_task(const ContractTask *task);

#endif
