#include "runtime/cpu/contract/byte_windows.h"

#include "runtime/cpu/contract/channelwise.h"
#include "runtime/cpu/contract/integer_depthwise_simd.h"
#include "runtime/cpu/contract/taps.h"

#include <string.h>

bool reads_windows_in_place(const BoundContraction *bound)
{
    return bound->filter.method == METHOD_CHANNELWISE && suits_depthwise_microkernel(bound) &&
           !bound->x_is_empty;
}

/* Where each line of the window has its place 0, or NULL for padding. */
static void find_lines(const ContractTask *task, const WindowPosition *position, const char **lines)
{
    const BoundContraction *bound = task->bound;
    for (int64_t i = 0; i < bound->filter.window[0]; i++) {
        for (int64_t j = 0; j < bound->filter.window[1]; j++) {
            int64_t offset = task->x_offset + task->column + position->image;
            bool is_inside = add_line(bound, position, i, j, &offset);
            *lines++ = is_inside ? (const char *)task->data->x + offset : NULL;
        }
    }
}

/* Runs the positions of one line of the result, from `windows->row` up to `end`. */
static void convolve_line(const ContractTask *task, const StripProduct *product, ByteWindows *windows,
                          int64_t end, const char *padding)
{
    const SpatialAxis *axis = &task->bound->axes[LAST_AXIS];
    const char *lines[MOST_DEPTHWISE_LINES] = {0};
    WindowPosition position;
    int64_t start = find_line(task->bound, task->row + windows->row, &position);
    int span = (DEPTHWISE_ROWS - 1) * windows->stride + windows->width;
    find_lines(task, &position, lines);
    for (; windows->row < end; windows->row += windows->count, start += DEPTHWISE_ROWS * axis->stride) {
        for (int line = 0; line < windows->lines; line++) {
            uint64_t places = lines[line] ? (uint64_t)axis->places : 0;
            for (int64_t j = 0, place = start; j < span; j++, place++)
                windows->sources[line][j] =
                    (uint64_t)place < places ? lines[line] + place * axis->x_stride : padding;
        }
        windows->count = (int)MIN(end - windows->row, DEPTHWISE_ROWS);
        ISA_SELECT(task->bound->packed->spec.isa, integer_depthwise_microkernels)
            ->convolve_windows(product, windows);
    }
}

void convolve_byte_windows(const ContractTask *task, StripProduct *product, void *padding)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    ByteWindows windows; /* its sources are many, and are filled in as needed */
    windows.width = (int)bound->filter.window[LAST_AXIS];
    windows.stride = (int)axis->stride;
    windows.lines = (int)bound->filter.taps / windows.width;
    windows.is_signed = bound->packed->spec.x_dtype == I8;
    product->x_zero = task->data->x_zero;
    memset(padding, product->x_zero, (size_t)task->columns);
    for (windows.row = 0; windows.row < task->rows;) {
        int64_t rest_of_line = axis->outputs - (task->row + windows.row) % axis->outputs;
        convolve_line(task, product, &windows, MIN(task->rows, windows.row + rest_of_line), padding);
    }
}
