/* What a task of any method needs: its scratch, and the place of its results. */
#include "runtime/contract/plan.h"

void *carve(Carver *carver, int64_t count, size_t size)
{
    size_t start = carver->used;
    carver->used += (size_t)round_up(count * (int64_t)size, BUFFER_ALIGNMENT);
    return carver->base ? carver->base + start : NULL;
}

Target task_target(const ContractTask *task, int64_t row, int64_t column, bool first, bool last)
{
    const ContractData *data = task->data;
    int64_t offset = task->result_offset + row * task->bound->result_stride + column;
    return (Target){.result = data->result + offset,
                    .accumulate = !first,
                    .bias = last && data->bias ? data->bias + task->first_column + column : NULL,
                    .addend = last && data->addend ? data->addend + offset : NULL,
                    .clamp = last && data->clamp,
                    .low = data->low,
                    .high = data->high};
}

void task_finish_rows(const ContractTask *task, int64_t row, int64_t rows)
{
    if (!task->data->epilogue)
        return;
    ContractTile tile = {.row = task->first_row + row,
                         .rows = rows,
                         .column = task->first_column + task->column,
                         .columns = task->groups * task->columns,
                         .data = task_target(task, row, task->column, true, false).result,
                         .row_stride = task->bound->result_stride};
    task->data->epilogue(task->data->user, &tile);
}
