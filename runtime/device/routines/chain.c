#include "runtime/device/routines/chain.h"

#include "runtime/device/routines/formula.h"
#include "runtime/device/routines/product.h"

enum {
    MOST_BLOCK_BYTES = 256 << 20,
    BLOCKS_IN_MEMORY = 256, /* at least, which keeps a block small on a small device */
};

/* The job of one of the chain's other steps, counted back from the last. */
static DeviceJob earlier_job(const DeviceJob *job, int back)
{
    DeviceJob earlier = *job;
    earlier.step -= back;
    earlier.kernel = &job->plan->steps.items[earlier.step].kernel;
    earlier.code = job->plan->steps.items[earlier.step].code;
    return earlier;
}

/* Whether the access is the first of its kernel that writes a local buffer. */
static bool makes_local_buffer(const Plan *plan, const Kernel *kernel, const Access *access)
{
    for (const Access *other = kernel->accesses; other < access; other++)
        if (other->written && other->buffer == access->buffer)
            return false;
    return access->written && plan_buffer(plan, access)->kind == BUFFER_LOCAL;
}

/* Gives the local buffers scratch memory for the job's rows, and returns the bytes of one element of each. A
 * buffer's address is where its row 0 would be, so the kernels compute the same indices as for a whole
 * matrix. */
static size_t place_local_buffers(DeviceJob *job)
{
    size_t element_bytes = 0;
    job->scratch_used = 0;
    for (int back = 1; back < job->kernel->chain_length; back++) {
        const Kernel *kernel = earlier_job(job, back).kernel;
        for (const Access *access = kernel->accesses; access < kernel->accesses + kernel->access_count;
             access++) {
            if (!makes_local_buffer(job->plan, kernel, access))
                continue;
            Address block = job_scratch(job, job->rows.count * job->rows.length, dtype_size(access->dtype));
            job->frame->addresses[access->buffer] =
                address_plus(block, -job->rows.first * job->rows.length, access->dtype);
            element_bytes += dtype_size(access->dtype);
        }
    }
    return element_bytes;
}

/* Whole matrices if one fits, since a batch of those is one product. */
static int64_t rows_in_a_block(DeviceJob *job, int64_t length, int64_t matrix_rows)
{
    int64_t bytes = (int64_t)MIN(job->device->memory_bytes / BLOCKS_IN_MEMORY, MOST_BLOCK_BYTES);
    int64_t rows = MAX(bytes / MAX((int64_t)place_local_buffers(job) * length, 1), 1);
    return rows > matrix_rows ? rows - rows % matrix_rows : rows;
}

/* Returns whether the last product has run its epilogue. */
static bool run_block(DeviceJob *job, RowRange rows)
{
    job->rows = rows;
    place_local_buffers(job);
    for (int back = job->kernel->chain_length - 1; back > 0; back--) {
        DeviceJob earlier = earlier_job(job, back);
        earlier.code->run(&earlier);
        job->mail_used = earlier.mail_used;
    }
    return multiply_rows(job);
}

/* A bind tries only the last block and the first, which have all the sizes that there are. */
void run_chain(DeviceJob *job)
{
    const Access *result = &job->kernel->accesses[CONTRACTION_RESULT],
                 *x = &job->kernel->accesses[CONTRACTION_X];
    const int64_t *slots = job->frame->slots;
    int64_t elements = access_count(job->frame, result);
    if (elements == 0)
        return;
    access_count(job->frame, x); /* its indices must not overflow */
    int64_t rows = elements / slots[result->shape[result->rank - 1]], length = slots[x->shape[x->rank - 1]];
    int64_t most = length ? rows_in_a_block(job, length, slots[result->shape[result->rank - 2]]) : rows;
    bool has_finished = false;
    if (!job->queue && rows % most)
        run_block(job, (RowRange){0, rows % most, length});
    for (int64_t first = 0; first < (job->queue ? rows : 1); first += most)
        has_finished = run_block(job, (RowRange){first, MIN(most, rows - first), length});
    job->rows = (RowRange){0};
    if (!has_finished)
        launch_epilogue(job);
}
