#include "runtime/device/executor.h"

#include "runtime/device/compile.h"
#include "runtime/device/drivers/failure.h"
#include "runtime/device/routines/movement.h"
#include "runtime/kernel/blocks.h"
#include "runtime/kernel/fallback.h"
#include "runtime/kernel/memory.h"

#include <string.h>

enum { LAPS_OFFSET = 128, STATUS_BYTES = 256 };

/* Host memory that only grows. */
typedef struct HostCopy {
    char *bytes;
    size_t capacity;
} HostCopy;

typedef struct HostStep {
    Fallback *fallback, *key; /* of a step on the host; of one that draws a random key */
    size_t scratch_bytes;     /* where the step runs */
} HostStep;

typedef struct DeviceExecutor {
    Executor base;
    const DeviceTarget *target;
    const Driver *driver;
    bool device_outputs;
    Queue *queue;
    DevicePool pool;
    Function **functions; /* by entry */
    Memory status;        /* an IndexFault, and then the count of the teams' laps */
    Memory scratch, mail;
    Memory *inputs; /* the copies of those that kernels cannot read in place */
    HostCopy outputs, operands;
    HostStep *host_steps; /* by step */
    bool may_have_fault;  /* a kernel has checked indices since the last look at the IndexFault */
} DeviceExecutor;

static Env *env_of(const DeviceExecutor *executor)
{
    return executor->base.frame->env;
}

static char *reserve_on_host(DeviceExecutor *executor, HostCopy *copy, size_t size)
{
    if (!copy->bytes || size > copy->capacity) {
        env_free(env_of(executor), copy->bytes);
        *copy = (HostCopy){NULL, 0};
        *copy = (HostCopy){env_alloc_buffer(env_of(executor), size), size};
    }
    return copy->bytes;
}

static void clear(DeviceExecutor *executor, void *block, size_t size)
{
    Scratch scratch;
    const void *zeros = arena_alloc(scratch_begin(env_of(executor), &scratch), size, 1);
    executor->driver->upload(executor->queue, (Address){block, 0}, zeros, size);
    scratch_end(&scratch);
}

/* Until it is cleared it counts as too small, so that a failure cannot leave it dirty. */
static void reserve_zeros(DeviceExecutor *executor, Memory *memory, size_t size)
{
    if (memory->block && size <= memory->capacity)
        return;
    memory_reserve(&executor->base, memory, size);
    size_t capacity = memory->capacity;
    memory->capacity = 0;
    clear(executor, memory->block, capacity);
    memory->capacity = capacity;
}

static HostStep host_step_for(Arena *arena, const Step *step)
{
    const DeviceCode *code = step->code;
    return (HostStep){.fallback = step->fallback ? fallback_new(arena, &step->kernel) : NULL,
                      .key = code->draws_key ? fallback_new(arena, &step->kernel) : NULL};
}

static void start(Executor *base, const Target *target, Arena *arena, const ExecutionOptions *options)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    const Plan *plan = base->plan;
    executor->target = (const DeviceTarget *)target;
    const Driver *driver = executor->driver = executor->target->device->driver;
    executor->device_outputs = options->device_outputs;
    if (options->device_outputs && !executor->target->strided_copies)
        fail_as(arena->env, STATUS_UNSUPPORTED, "outputs cannot stay on a device of the kind %s",
                driver->kind);
    const DevicePool *pool = &options->pool;
    if ((pool->allocate || pool->release) && !(pool->allocate && pool->release && options->stream))
        fail_as(arena->env, STATUS_USAGE, "device_allocate and device_release need each other, and a stream");
    executor->pool = *pool;
    executor->queue = driver->queue_new(arena->env, executor->target->device, options->stream);
    const EntryTable *table = &executor->target->table;
    executor->functions = NEW_ARRAY(arena, Function *, table->entries.count);
    for (int i = 0; i < table->entries.count; i++)
        executor->functions[i] = driver->function_new(arena->env, table->entries.items[i]->request->module,
                                                      table->entries.items[i]->name);
    executor->inputs = NEW_ARRAY(arena, Memory, plan->entry->signature.input_count);
    executor->host_steps = NEW_ARRAY(arena, HostStep, plan->steps.count);
    for (int i = 0; i < plan->steps.count; i++)
        executor->host_steps[i] = host_step_for(arena, &plan->steps.items[i]);
    reserve_zeros(executor, &executor->status, STATUS_BYTES);
}

/* A host with a pool may do this after each run, so it keeps what is small and slow to make again. */
static bool trim(Executor *base)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    for (int i = 0; executor->inputs && i < base->plan->entry->signature.input_count; i++)
        memory_free(base, &executor->inputs[i]);
    memory_free(base, &executor->scratch);
    env_free(env_of(executor), executor->outputs.bytes);
    env_free(env_of(executor), executor->operands.bytes);
    executor->outputs = executor->operands = (HostCopy){NULL, 0};
    return true;
}

static void stop(Executor *base)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    trim(base);
    memory_free(base, &executor->mail);
    memory_free(base, &executor->status);
    if (executor->queue)
        executor->driver->queue_free(executor->queue);
    for (int i = 0; executor->functions && i < executor->target->table.entries.count; i++)
        if (executor->functions[i])
            executor->driver->function_free(env_of(executor), executor->functions[i]);
}

static void *allocate(Executor *base, size_t size)
{
    const DeviceExecutor *executor = (DeviceExecutor *)base;
    if (!executor->pool.allocate)
        return executor->driver->allocate(env_of(executor), executor->target->device, MAX(size, 1));
    void *block = executor->pool.allocate(executor->pool.user, MAX(size, 1));
    if (!block)
        fail_device_full(env_of(executor), executor->target->device, size);
    return block;
}

static void drain_queue(void *argument)
{
    const DeviceExecutor *executor = argument;
    executor->driver->finish(executor->queue);
}

/* Queued work may still use the block, so this waits for it, unless the host's pool has it. A release must
 * not fail, and so it ignores an error of that work, which the driver reports again at the next call. */
static void release(Executor *base, void *block)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    if (executor->pool.release) {
        executor->pool.release(executor->pool.user, block);
        return;
    }
    Error pending = env_of(executor)->error;
    protect(env_of(executor), drain_queue, executor);
    env_of(executor)->error = pending;
    executor->driver->release(executor->target->device, block);
}

static DeviceJob job_for(const DeviceExecutor *executor, const DeviceCode *code)
{
    const Device *device = executor->target->device;
    return (DeviceJob){.plan = executor->base.plan,
                       .code = code,
                       .frame = executor->base.frame,
                       .device = device,
                       .group_threads = 1 << group_thread_bits(device),
                       .functions = executor->functions,
                       .queue = executor->queue,
                       .status = {executor->status.block, 0},
                       .laps = {executor->status.block, LAPS_OFFSET},
                       .mail = {executor->mail.block, 0},
                       .scratch = {executor->scratch.block, 0}};
}

static DeviceJob job_of_step(const DeviceExecutor *executor, int index)
{
    const Step *step = &executor->base.plan->steps.items[index];
    DeviceJob job = job_for(executor, step->code);
    job.kernel = &step->kernel;
    job.step = index;
    job.key = executor->host_steps[index].key;
    return job;
}

static void bind(Executor *base, Section steps)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    Env *env = env_of(executor);
    Site site = env->site;
    size_t scratch = 0, mail = 0;
    for (int i = steps.begin; i < steps.end; i++) {
        DeviceJob job = job_of_step(executor, i);
        HostStep *on_host = &executor->host_steps[i];
        job.queue = NULL;
        env->site = job.kernel->site;
        if (!on_host->fallback && !job.kernel->control && !job.kernel->is_chained)
            job.code->run(&job);
        on_host->scratch_bytes =
            on_host->fallback ? fallback_bind(on_host->fallback, base->frame) : job.scratch_used;
        check_scratch_size(env, on_host->scratch_bytes);
        scratch = MAX(scratch, job.scratch_used);
        mail = MAX(mail, job.mail_used);
    }
    env->site = site;
    memory_reserve(base, &executor->scratch, scratch);
    reserve_zeros(executor, &executor->mail, mail);
}

/* A run begins with its first input, or without any, with its first step. If the last one failed before it
 * could look for a fault, that must not count against this one. */
static void begin_run(DeviceExecutor *executor)
{
    if (!executor->may_have_fault || executor->device_outputs)
        return;
    clear(executor, executor->status.block, sizeof(IndexFault));
    executor->may_have_fault = false;
}

/* An upload waits for the queue. So a small input, such as a learning rate or a token, travels as the
 * arguments of a launch instead. */
static void upload_input(const DeviceExecutor *executor, Address to, const void *from, size_t bytes)
{
    int64_t numbers[LISTED_NUMBERS] = {0};
    if (!executor->target->strided_copies || bytes == 0 || bytes > sizeof numbers) {
        executor->driver->upload(executor->queue, to, from, bytes);
        return;
    }
    memcpy(numbers, from, bytes);
    DeviceJob job = job_for(executor, &executor->target->small_upload);
    write_numbers(&job, to, numbers, (int)divide_up((int64_t)bytes, sizeof *numbers));
}

static Address copy_in(Executor *base, int input, const Tensor *tensor, InputPlace place)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    if (input == 0)
        begin_run(executor);
    size_t bytes = tensor_checked_bytes(env_of(executor), tensor);
    if (place.on_device && !place.strides && bytes)
        return (Address){tensor->data, 0};
    memory_reserve(base, &executor->inputs[input], aligned_size(bytes));
    Address copy = {executor->inputs[input].block, 0};
    if (place.on_device && bytes) {
        DeviceJob job = job_for(executor, &executor->target->strided_copies[input]);
        copy_strided(&job, tensor, copy, NULL, (Address){tensor->data, 0}, place.strides);
    } else {
        upload_input(executor, copy, tensor->data, bytes);
    }
    return copy;
}

static void finish(Executor *base)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    if (!executor->may_have_fault) {
        executor->driver->finish(executor->queue);
        return;
    }
    IndexFault fault;
    executor->driver->download(executor->queue, &fault, (Address){executor->status.block, 0}, sizeof fault);
    if (fault.found)
        clear(executor, executor->status.block, sizeof fault);
    executor->may_have_fault = false;
    if (!fault.found)
        return;
    const Kernel *kernel = &base->plan->steps.items[fault.step].kernel;
    char problem[KERNEL_PROBLEM_SIZE];
    describe_bad_index(problem, kernel->accesses[2].dtype, (Scalar){.i = fault.index}, (int)fault.axis,
                       fault.size);
    env_of(executor)->site = kernel->site;
    fail(env_of(executor), "%s", problem);
}

/* Gives the tensors places in one block of host memory, with `spare` bytes in front of them. */
static char *place_on_host(DeviceExecutor *executor, HostCopy *copy, Tensor *tensors, int count, size_t spare)
{
    size_t size = aligned_size(spare);
    for (int i = 0; i < count; i++)
        size += aligned_size(tensor_checked_bytes(env_of(executor), &tensors[i]));
    char *block = reserve_on_host(executor, copy, size), *next = block + aligned_size(spare);
    for (int i = 0; i < count; i++) {
        tensors[i].data = next;
        next += aligned_size(tensor_checked_bytes(env_of(executor), &tensors[i]));
    }
    return block;
}

/* Between a dense access and its tensor on the host. */
static void transfer(const DeviceExecutor *executor, const Access *access, const Tensor *tensor, bool uploads)
{
    Address on_device = access_address(executor->base.frame, access);
    size_t bytes = tensor_checked_bytes(env_of(executor), tensor);
    if (uploads)
        executor->driver->upload(executor->queue, on_device, tensor->data, bytes);
    else
        executor->driver->download(executor->queue, tensor->data, on_device, bytes);
}

static void run_on_host(DeviceExecutor *executor, const HostStep *step)
{
    const Kernel *kernel = step->fallback->kernel;
    Tensor *tensors = step->fallback->tensors;
    finish(&executor->base);
    void *scratch =
        place_on_host(executor, &executor->operands, tensors, kernel->access_count, step->scratch_bytes);
    for (int i = 0; i < kernel->access_count; i++)
        if (!kernel->accesses[i].written)
            transfer(executor, &kernel->accesses[i], &tensors[i], false);
    fallback_run(step->fallback, executor->base.frame, scratch);
    if (kernel->accesses->written)
        transfer(executor, kernel->accesses, tensors, true);
}

static void launch(Executor *base, int step)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    if (step == 0)
        begin_run(executor);
    if (executor->host_steps[step].fallback) {
        run_on_host(executor, &executor->host_steps[step]);
        return;
    }
    memory_reserve(base, &executor->scratch, executor->host_steps[step].scratch_bytes); /* after a trim */
    DeviceJob job = job_of_step(executor, step);
    executor->may_have_fault |= job.code->checks_indices;
    if (!job.kernel->is_chained)
        job.code->run(&job);
}

static void copy_bytes(Executor *base, Address to, Address from, size_t size)
{
    const DeviceExecutor *executor = (DeviceExecutor *)base;
    executor->driver->copy(executor->queue, to, from, size);
}

/* A bad index may have spoilt the bytes, and a loop that believed them might never end. */
static void read_bytes(Executor *base, void *to, Address from, size_t size)
{
    const DeviceExecutor *executor = (DeviceExecutor *)base;
    if (executor->may_have_fault)
        finish(base);
    executor->driver->download(executor->queue, to, from, size);
}

static void copy_out(Executor *base, Tensor *outputs)
{
    DeviceExecutor *executor = (DeviceExecutor *)base;
    int count = base->plan->entry->signature.output_count;
    if (!executor->device_outputs) {
        finish(base);
        place_on_host(executor, &executor->outputs, outputs, count, 0);
    }
    for (int i = 0; i < count; i++) {
        const Access *result = &base->plan->entry->results[i].access;
        if (executor->device_outputs)
            outputs[i].data = access_pointer(base->frame, result);
        else
            transfer(executor, result, &outputs[i], false);
    }
}

static void write_bytes(Executor *base, Address to, const void *from, size_t size)
{
    const DeviceExecutor *executor = (DeviceExecutor *)base;
    executor->driver->upload(executor->queue, to, from, size);
}

static void copy_output(Executor *base, int output, const Tensor *to, const int64_t *strides, Address from)
{
    const DeviceExecutor *executor = (DeviceExecutor *)base;
    int port = base->plan->entry->signature.input_count + output;
    DeviceJob job = job_for(executor, &executor->target->strided_copies[port]);
    copy_strided(&job, to, (Address){to->data, 0}, strides, from, NULL);
}

const ExecutorFunctions device_executor = {
    .size = sizeof(DeviceExecutor),
    .start = start,
    .stop = stop,
    .allocate = allocate,
    .release = release,
    .bind = bind,
    .copy_in = copy_in,
    .launch = launch,
    .copy = copy_bytes,
    .read = read_bytes,
    .finish = finish,
    .copy_out = copy_out,
    .trim = trim,
    .write = write_bytes,
    .copy_output = copy_output,
};
