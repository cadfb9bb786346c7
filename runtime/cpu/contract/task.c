#include "runtime/cpu/contract/task.h"

Destination task_destination(const ContractTask *task, int64_t row, int64_t column, bool first, bool last)
{
    const ContractData *data = task->data;
    int64_t offset = task->result_offset + row * task->bound->result_stride + column;
    return (Destination){.result = data->result + offset,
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
    ResultBlock block = {.row = task->first_row + row,
                         .rows = rows,
                         .column = task->first_column + task->column,
                         .columns = task->groups * task->columns};
    task->data->epilogue(task->data->user, &block);
}
