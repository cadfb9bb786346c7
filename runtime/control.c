/* A loop's body writes its outputs to one side of its memory, and reads the carried values from the other.
 * The sides change places after each trip, so nothing is copied, and memory does not grow with the trips. */
#include "runtime/control.h"

/* One run of a control step. */
typedef struct ControlRun {
    Runner *runner;
    const Kernel *kernel;
    const Control *control;
    ProcedureState *body;
    int64_t trip, limit;
} ControlRun;

static Address describe(const Frame *frame, const Access *access, Tensor *shape)
{
    shape->dtype = access->dtype;
    shape->rank = access->rank;
    access_shape(frame, access, shape->shape);
    return access_address(frame, access);
}

static void pass_argument(const ControlRun *run, int parameter, const Access *argument)
{
    Tensor shape;
    run->body->input_addresses[parameter] = describe(&run->runner->frame, argument, &shape);
    procedure_set_shape(run->body, parameter, &shape);
}

static bool read_condition(const ControlRun *run, Address address)
{
    Executor *executor = run->runner->executor;
    unsigned char byte;
    executor->functions->read(executor, &byte, address, 1);
    return byte != 0;
}

static const Access *output_of(const ControlRun *run, int result)
{
    return &run->body->procedure->results[result].access;
}

static void give_result(const ControlRun *run, int result, Address address)
{
    if (run->control->results[result] != NO_BUFFER)
        run->runner->frame.addresses[run->control->results[result]] = address;
}

static void give_size(const ControlRun *run, int measure, int64_t size)
{
    run->runner->frame.slots[run->kernel->parameters[control_has_setting(run->kernel) + measure]] = size;
}

static void run_branch(void *argument)
{
    const ControlRun *run = argument;
    const Control *control = run->control;
    const Frame *frame = &run->runner->frame;
    for (int i = 0; i < control->argument_count; i++)
        pass_argument(run, i, &run->kernel->accesses[i]);
    procedure_bind(run->runner, run->body);
    procedure_run(run->runner, run->body);
    for (int i = 0; i < control->result_count; i++)
        give_result(run, i, access_address(frame, output_of(run, i)));
    for (int i = 0; i < control->measure_count; i++)
        give_size(
            run, i,
            frame->slots[output_of(run, control->measures[i].result)->shape[control->measures[i].axis]]);
}

static bool is_joined(const Control *control, int result)
{
    return result >= control->carried + control->stacked;
}

/* Makes room for the next part. A counted loop that stacks knows the final size. Otherwise the memory
 * doubles, so that the copies take linear time in all. */
static Address next_place(const ControlRun *run, int result, size_t bytes)
{
    Collection *all = &run->body->collections[result];
    bool knows_total = !run->control->conditional && !is_joined(run->control, result);
    size_t needed = all->used + bytes;
    if ((knows_total && __builtin_mul_overflow(bytes, (uint64_t)run->limit, &needed)) ||
        needed > (size_t)MAX_TENSOR_BYTES)
        fail(run->runner->frame.env, "a result of the loop passes the limit of %lld bytes",
             (long long)MAX_TENSOR_BYTES);
    if (!all->memory.block || needed > all->memory.capacity)
        memory_grow(run->runner->executor, &all->memory, knows_total ? needed : MAX(needed, 2 * all->used),
                    all->used);
    return (Address){all->memory.block, all->used};
}

/* A row is computed in its place if the stack will not move, and if a buffer could lie there: the row fills
 * the output's buffer, and keeps the next one aligned. */
static void aim_at_stack(const ControlRun *run, int result)
{
    Runner *runner = run->runner;
    const Access *output = output_of(run, result);
    if (run->control->conditional || run->body->procedure->stage_count > 1 ||
        run->control->results[result] == NO_BUFFER)
        return;
    Tensor row;
    describe(&runner->frame, output, &row);
    size_t bytes = tensor_checked_bytes(runner->frame.env, &row);
    bool fits = bytes == runner->placements[output->buffer].size &&
                run->body->collections[result].used == bytes * (size_t)run->trip;
    runner->destinations[output->buffer] = fits ? next_place(run, result, bytes) : (Address){NULL, 0};
}

static void check_part_fits(const ControlRun *run, int result, const Tensor *part)
{
    const Tensor *all = &run->body->collections[result].shape;
    int added = all->rank - part->rank;
    for (int axis = 1; axis < all->rank; axis++)
        if (part->shape[axis - added] != all->shape[axis])
            fail(run->runner->frame.env,
                 "the loop cannot %s '%s': its axis %d has size %lld, but had %lld in the first trip",
                 added ? "stack" : "join", run->body->procedure->signature.outputs[result].name, axis - added,
                 (long long)part->shape[axis - added], (long long)all->shape[axis]);
}

static void collect(const ControlRun *run, int result)
{
    Runner *runner = run->runner;
    Collection *all = &run->body->collections[result];
    Tensor part;
    Address from = describe(&runner->frame, output_of(run, result), &part);
    int added = all->shape.rank - part.rank;
    for (int axis = 1; run->trip == 0 && axis < all->shape.rank; axis++)
        all->shape.shape[axis] = part.shape[axis - added];
    check_part_fits(run, result, &part);
    all->shape.shape[0] = checked_add(runner->frame.env, all->shape.shape[0], added ? 1 : part.shape[0]);
    if (run->control->results[result] == NO_BUFFER)
        return;
    size_t bytes = tensor_checked_bytes(runner->frame.env, &part);
    Address to = next_place(run, result, bytes);
    if (to.block != from.block || to.offset != from.offset)
        runner->executor->functions->copy(runner->executor, to, from, bytes);
    all->used += bytes;
}

static void run_trip(const ControlRun *run)
{
    const Control *control = run->control;
    ProcedureState *body = run->body;
    runner_check_cancelled(run->runner);
    Tensor number;
    number.dtype = BOOL;
    number.rank = 2;
    number.shape[0] = run->trip;
    number.shape[1] = 0;
    procedure_set_shape(body, 0, &number);
    procedure_bind(run->runner, body);
    for (int i = control->carried; i < control->carried + control->stacked; i++)
        aim_at_stack(run, i);
    body->side ^= 1;
    procedure_run(run->runner, body);
    for (int i = 0; i < control->result_count; i++)
        if (i < control->carried)
            pass_argument(run, i + 1, output_of(run, i));
        else
            collect(run, i);
}

/* Without a trip a carried value is still the step's argument, whose memory does not last. */
static Address last_carried(const ControlRun *run, int result)
{
    Executor *executor = run->runner->executor;
    Collection *kept = &run->body->collections[result];
    Address address = run->body->input_addresses[result + 1];
    kept->shape = run->body->inputs[result + 1];
    if (run->trip > 0 || run->control->results[result] == NO_BUFFER)
        return address;
    kept->used = tensor_checked_bytes(run->runner->frame.env, &kept->shape);
    memory_reserve(executor, &kept->memory, kept->used);
    executor->functions->copy(executor, (Address){kept->memory.block, 0}, address, kept->used);
    return (Address){kept->memory.block, 0};
}

static void end_loop(const ControlRun *run)
{
    const Control *control = run->control;
    Collection *collections = run->body->collections;
    for (int i = 0; i < control->result_count; i++) {
        if (i >= control->carried && !collections[i].memory.block)
            memory_reserve(run->runner->executor, &collections[i].memory, 0);
        give_result(run, i,
                    i < control->carried ? last_carried(run, i) : (Address){collections[i].memory.block, 0});
    }
    for (int i = 0; i < control->measure_count; i++) {
        Measure measure = control->measures[i];
        give_size(run, i,
                  measure.result < 0 ? run->trip : collections[measure.result].shape.shape[measure.axis]);
    }
}

static void run_loop(void *argument)
{
    ControlRun *run = argument;
    const Control *control = run->control;
    ProcedureState *body = run->body;
    run->limit =
        control_has_setting(run->kernel) ? kernel_parameter(&run->runner->frame, run->kernel, 0) : INT64_MAX;
    body->input_addresses[0] = run->runner->frame.addresses[0]; /* any will do for an empty tensor */
    for (int i = 0; i < control->argument_count; i++)
        pass_argument(run, i + 1, &run->kernel->accesses[i]);
    for (int i = 0; i < control->result_count; i++) {
        const Access *output = output_of(run, i);
        body->collections[i].used = 0;
        body->collections[i].shape =
            (Tensor){.dtype = output->dtype, .rank = output->rank + !is_joined(control, i)};
    }
    for (; run->trip < run->limit && (!control->conditional || read_condition(run, body->input_addresses[1]));
         run->trip++)
        run_trip(run);
    end_loop(run);
}

static const Procedure *chosen_body(const ControlRun *run)
{
    const Kernel *kernel = run->kernel;
    const Frame *frame = &run->runner->frame;
    if (run->control->primitive == PRIM_LOOP)
        return run->control->bodies[0];
    bool holds =
        control_has_setting(kernel)
            ? kernel_parameter(frame, kernel, 0) != 0
            : read_condition(run, access_address(frame, &kernel->accesses[kernel->access_count - 1]));
    return run->control->bodies[!holds];
}

void control_run(Runner *runner, const Kernel *kernel)
{
    Env *env = runner->frame.env;
    ControlRun run = {.runner = runner, .kernel = kernel, .control = kernel->control};
    const Procedure *body = chosen_body(&run);
    run.body = &runner->procedures[body->number];
    bool is_loop = run.control->primitive == PRIM_LOOP;
    if (protect(env, is_loop ? run_loop : run_branch, &run))
        return;
    const char *value = kernel->site.value ? kernel->site.value : body->name;
    if (is_loop)
        error_note(&env->error, "note", "this is in trip %lld of the loop of '%.200s'", (long long)run.trip,
                   value);
    else
        error_note(&env->error, "note", "this is in the %s branch of '%.200s'",
                   body == run.control->bodies[0] ? "then" : "else", value);
    fail_raise(env);
}
