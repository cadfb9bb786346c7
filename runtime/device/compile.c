#include "runtime/device/compile.h"

#include "runtime/device/routines/chain.h"
#include "runtime/device/routines/formula.h"
#include "runtime/device/routines/indexing.h"
#include "runtime/device/routines/lines.h"
#include "runtime/device/routines/movement.h"
#include "runtime/device/routines/product.h"
#include "runtime/device/routines/sorting.h"
#include "runtime/device/routines/window.h"
#include "runtime/kernel/blocks.h"
#include "runtime/kernel/fallback.h"

static const DeviceCode on_the_host = {.run = NULL};

static DeviceCode compile_dense(DeviceCompiler *compiler, const Kernel *kernel)
{
    Primitive primitive = kernel->op->primitive;
    if ((primitive == PRIM_GATHER || primitive == PRIM_GATHER_ND) && tuple_length(compiler->plan, kernel) > 0)
        return compile_device_gather(compiler, kernel);
    if (dtype_is_packed(kernel->accesses->dtype))
        return on_the_host;
    switch (primitive) {
    case PRIM_RANDOM_KEY: return compile_device_key(compiler);
    case PRIM_IOTA: return compile_device_iota(compiler, kernel);
    case PRIM_PAD: return compile_device_pad(compiler, kernel);
    case PRIM_ARGMAX:
    case PRIM_CUMSUM:
    case PRIM_CUMPROD: return compile_device_lines(compiler, kernel);
    case PRIM_SCATTER_ND:
        return tuple_length(compiler->plan, kernel) > 0 ? compile_device_scatter(compiler, kernel)
                                                        : on_the_host;
    default: return on_the_host;
    }
}

static DeviceCode compile_kernel(DeviceCompiler *compiler, const Kernel *kernel)
{
    switch (kernel->kind) {
    case KERNEL_FORMULA: return compile_device_formula(compiler, kernel);
    case KERNEL_CONTRACTION:
        return (kernel->contraction->primitive == PRIM_MATMUL ? compile_device_matmul
                                                              : compile_device_window)(compiler, kernel);
    case KERNEL_SIZES: return compile_device_sizes(compiler, kernel);
    case KERNEL_PAD: return compile_device_pad(compiler, kernel);
    case KERNEL_GATHER: return compile_device_gather(compiler, kernel);
    case KERNEL_SORT: return compile_device_sort(compiler, kernel);
    case KERNEL_DENSE: return compile_dense(compiler, kernel);
    default: return on_the_host;
    }
}

static void require_element_types(const DeviceCompiler *compiler, const Kernel *kernel)
{
    bool needs_f64 = false;
    for (int i = 0; i < kernel->access_count; i++)
        needs_f64 |= kernel->accesses[i].dtype == F64;
    for (int i = 0; i < kernel->formula.count; i++)
        needs_f64 |= kernel->formula.instructions[i].dtype == F64;
    if (needs_f64 && !compiler->device->has_f64)
        fail_as(compiler->plan->arena.env, STATUS_UNSUPPORTED,
                "this op needs f64, which the device %s:%d (%s) lacks", compiler->device->driver->kind,
                compiler->device->index, compiler->device->name);
}

static void compile_step(DeviceCompiler *compiler, Step *step)
{
    Plan *plan = compiler->plan;
    plan->arena.env->site = step->kernel.site;
    require_element_types(compiler, &step->kernel);
    DeviceCode code = step->fallback ? on_the_host : compile_kernel(compiler, &step->kernel);
    code.run = step->kernel.chain_length ? run_chain : code.run;
    step->code = COPY_ARRAY(&plan->arena, DeviceCode, &code, 1);
    plan->checks_indices_late |= code.checks_indices;
    if (!code.run && !step->kernel.control)
        fallback_mark(plan, step, "the device");
    arena_clear(compiler->text);
}

static void compile_strided_copies(DeviceTarget *target, DeviceCompiler *compiler)
{
    const Signature *signature = &compiler->plan->entry->signature;
    target->small_upload = compile_number_list(compiler);
    target->strided_copies = NEW_ARRAY(&compiler->plan->arena, DeviceCode,
                                       (size_t)signature->input_count + (size_t)signature->output_count);
    for (int i = 0; i < signature->input_count; i++)
        target->strided_copies[i] =
            compile_strided_copy(compiler, signature->inputs[i].type.dtype, signature->inputs[i].type.rank);
    for (int i = 0; i < signature->output_count; i++)
        target->strided_copies[signature->input_count + i] =
            compile_strided_copy(compiler, signature->outputs[i].type.dtype, signature->outputs[i].type.rank);
}

typedef struct ConstantUpload {
    const Driver *driver;
    Queue *queue;
} ConstantUpload;

static void end_upload(void *argument)
{
    const ConstantUpload *upload = argument;
    upload->driver->queue_free(upload->queue);
}

static void upload_constants(DeviceTarget *target, Plan *plan)
{
    Env *env = plan->arena.env;
    Scratch scratch;
    const int *firsts = plan_first_of_same_bytes(scratch_begin(env, &scratch), plan);
    size_t size = 0;
    for (int i = 0; i < plan->buffers.count; i++) {
        Buffer *buffer = &plan->buffers.items[i];
        buffer->address.offset = firsts[i] == i ? size : plan->buffers.items[firsts[i]].address.offset;
        size += firsts[i] == i ? aligned_size(buffer->bytes.size) : 0;
    }
    const Driver *driver = target->device->driver;
    target->constants = driver->allocate(env, target->device, MAX(size, 1));
    ConstantUpload upload = {driver, driver->queue_new(env, target->device, NULL)};
    Cleanup cleanup;
    defer(env, &cleanup, end_upload, &upload);
    for (int i = 0; i < plan->buffers.count; i++) {
        Buffer *buffer = &plan->buffers.items[i];
        if (buffer->kind != BUFFER_CONSTANT)
            continue;
        buffer->address.block = target->constants;
        if (firsts[i] != i)
            continue;
        plan->weight_bytes += buffer->bytes.size;
        driver->upload(upload.queue, (Address){target->constants, buffer->address.offset}, buffer->bytes.data,
                       buffer->bytes.size);
        blob_rest(buffer->bytes.blob, buffer->bytes.data, buffer->bytes.size);
    }
    defer_run(env, &cleanup);
    scratch_end(&scratch);
}

void device_compile(Target *base, Plan *plan)
{
    DeviceTarget *target = (DeviceTarget *)base;
    Env *env = plan->arena.env;
    Site site = env->site;
    Scratch temporary, text;
    DeviceCompiler compiler = {plan, target->device, &target->table,
                               .temporary = scratch_begin(env, &temporary)};
    compiler.text = scratch_begin(env, &text);
    compiler.prelude = source_prelude(compiler.temporary, target->device);
    for (int i = 0; i < plan->steps.count; i++)
        compile_step(&compiler, &plan->steps.items[i]);
    env->site = site;
    if (target->device->driver->dialect == DIALECT_CUDA)
        compile_strided_copies(target, &compiler);
    scratch_end(&text);
    modules_load(env, target->device, target->table.modules.items, target->table.modules.count);
    scratch_end(&temporary);
    upload_constants(target, plan);
}
