/* The routine that multiplies matrices of f64 or of integers. A task is a band of rows of one matrix. */
#include "runtime/cpu/plain_matmul.h"
#include "runtime/cpu/routines.h"

enum { BAND_ROWS = 132 };

static int64_t size_from_end(const Frame *frame, const Access *access, int place)
{
    return place <= access->rank ? frame->slots[access->shape[access->rank - place]] : 1;
}

static Work bind(const Job *job)
{
    const Access *result = &job->kernel->accesses[0], *a = result + 1;
    int64_t count = access_count(job->frame, result), rows = size_from_end(job->frame, result, 2);
    if (count == 0)
        return (Work){.tasks = 0};
    int64_t matrices = count / rows / size_from_end(job->frame, result, 1);
    return (Work){.tasks = matrices * divide_up(rows, BAND_ROWS),
                  .cost = (double)count * (double)size_from_end(job->frame, a, 1) / 4};
}

/* The operand's row for a row of one of the result's matrices. A batch axis of size 1 is broadcast. */
static char *row_address(const Frame *frame, const Access *operand, const Access *result, int64_t matrix,
                         int64_t row)
{
    int64_t stride = size_from_end(frame, operand, 2);
    for (int place = 3; place <= result->rank; place++) {
        int64_t size = size_from_end(frame, operand, place), count = size_from_end(frame, result, place);
        row += size > 1 ? matrix % count * stride : 0;
        matrix /= count;
        stride *= size;
    }
    return access_pointer(frame, operand) +
           row * size_from_end(frame, operand, 1) * (int64_t)dtype_size(operand->dtype);
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    const Frame *frame = job->frame;
    const PlainMatmuls *matmuls = job->detail;
    const Access *result = &job->kernel->accesses[0], *a = result + 1, *b = result + 2;
    int64_t rows = size_from_end(frame, result, 2), bands = divide_up(rows, BAND_ROWS);
    for (int64_t task = begin; task < end; task++) {
        int64_t matrix = task / bands, row = task % bands * BAND_ROWS;
        PlainMatmul matmul = {.result = row_address(frame, result, result, matrix, row),
                              .a = row_address(frame, a, result, matrix, row),
                              .b = row_address(frame, b, result, matrix, 0),
                              .rows = MIN(rows - row, BAND_ROWS),
                              .depth = size_from_end(frame, a, 1),
                              .columns = size_from_end(frame, b, 1)};
        matmuls->by_type[result->dtype](&matmul);
    }
}

const Routine plain_matmul_routine = {.bind = bind, .run = run};
