/* What a task of any method needs: the place of its results, and the epilogue. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_TASK_H
#define DIMC_RUNTIME_CPU_CONTRACT_TASK_H

#include "runtime/cpu/contract/bound.h"
#include "runtime/cpu/contract/strips_simd.h"

/* One block of the result. Its rows and columns count from the start of its matrix of the batch and of its
 * group, and `x`, `w` and `result_offset` are those of that start. */
typedef struct ContractTask {
    const BoundContraction *bound;
    const ContractData *data;
    const float *x, *w;
    const float *kept; /* the same weights as a KeptWeights has them, from the first term on; or NULL */
    int64_t kept_depth;
    int64_t row, rows, column, columns, groups;
    int64_t first_row, first_column; /* of that start, in the whole result */
    int64_t result_offset;
    int64_t x_offset, first_group; /* of that start too, for narrow operands */
    int64_t w_offset;              /* of its matrix of the batch */
    void *scratch;
} ContractTask;

/* Where the sums of a chunk go, from this row and column on. A chunk after the first adds to the result, and
 * only the last gets the bias, the addend and the clamp. */
Destination task_destination(const ContractTask *task, int64_t row, int64_t column, bool first, bool last);
/* The task's block in one of its groups, as a product with narrow weights. It lacks x. */
StripProduct task_strip_product(const ContractTask *task, int64_t group);
void task_finish_rows(const ContractTask *task, int64_t row, int64_t rows); /* calls the epilogue */

#endif
