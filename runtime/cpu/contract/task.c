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

StripProduct task_strip_product(const ContractTask *task, int64_t group)
{
    const BoundContraction *bound = task->bound;
    const Strips *strips = bound->packed->strips;
    int64_t column = group * bound->filter.columns + task->column;
    StripProduct product = {strips,
                            .columns = task->columns,
                            .rows = task->rows,
                            .destination = task_destination(task, task->row, column, true, true),
                            .result_stride = bound->result_stride,
                            .data = task->data};
    if (strips)
        product.strip = (task->first_group + group) * (strips->count / bound->filter.groups) +
                        task->column / strips->lanes;
    if (task->data->levels)
        product.levels = task->data->levels + (product.destination.result - task->data->result);
    return product;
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
