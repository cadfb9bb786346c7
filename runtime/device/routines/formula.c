#include "runtime/device/routines/formula.h"

#include "runtime/device/source/formula.h"
#include "runtime/kernel/blocks.h"

#include <stdlib.h>

enum {
    NEIGHBOUR_BITS = 3,           /* 8 vectors fill a cache line, */
    SCALAR_NEIGHBOUR_BITS = 5,    /* and so do 32 floats */
    LEAST_CHUNKS_TO_RELAUNCH = 4, /* a shorter row does not repay a launch for each pass */
};

static int64_t extent_of(const DeviceJob *job, int axis)
{
    return job->frame->slots[job->kernel->formula.extents[axis]];
}

static bool allows_vectors(const DeviceJob *job, const FormulaMapping *mapping, const Access *access,
                           bool is_vector)
{
    int lanes = mapping->lanes[VARIANT_VECTOR];
    double reach = 0;
    for (int axis = 0; axis < access->rank; axis++) {
        int64_t stride = job->frame->slots[access->strides[axis]], extent = extent_of(job, axis);
        reach += (double)llabs(stride) * (double)extent;
        if (is_vector && axis != mapping->vector_axis && extent > 1 && stride % lanes)
            return false;
    }
    size_t bytes = MIN(dtype_bytes(access->dtype, lanes), VECTOR_BYTES);
    return reach < INT32_MAX && (!is_vector || address_is_aligned(job, job_address(job, access), bytes));
}

static Variant choose_variant(const DeviceJob *job, const FormulaMapping *mapping, int64_t elements)
{
    const Formula *formula = &job->kernel->formula;
    if (formula->rank == 0 || elements == 0 || elements > MOST_FOR_32_BITS ||
        extent_of(job, mapping->vector_axis) % mapping->lanes[VARIANT_VECTOR])
        return VARIANT_SCALAR;
    for (int i = 0; i < formula->count; i++)
        if (mapping->instructions[i].uses_memory &&
            !allows_vectors(job, mapping, &job->kernel->accesses[formula->instructions[i].access],
                            mapping->instructions[i].lanes == LANES_DENSE))
            return VARIANT_SCALAR;
    return VARIANT_VECTOR;
}

/* One launch of a formula, while it is worked out. */
typedef struct FormulaLaunch {
    DeviceJob *job;
    const FormulaMapping *mapping;
    Variant variant;
    FormulaGrid grid;
    bool waits;       /* the members of a team wait for each other, within one launch */
    bool was_refused; /* the device has turned such a launch down, so each row gets one group */
} FormulaLaunch;

static int64_t vectors_along(const FormulaLaunch *launch, int axis)
{
    const FormulaMapping *mapping = launch->mapping;
    return extent_of(launch->job, axis) /
           (axis == mapping->vector_axis ? mapping->lanes[launch->variant] : 1);
}

static int64_t vectors_in(const FormulaLaunch *launch, const AxisList *axes)
{
    int64_t count = 1;
    for (int i = 0; i < axes->count; i++)
        count *= vectors_along(launch, axes->items[i]);
    return count;
}

/* Rows interleave where they are made of runs that are shorter than a cache line, with other rows' runs
 * between them, as in an NHWC norm. Returns the logarithm of the number of rows that share a line. */
static int interleaved_row_bits(const FormulaLaunch *launch, int line_bits)
{
    const AxisList *kept = &launch->mapping->kept, *walked = &launch->mapping->walked;
    int64_t run = 1;
    for (int i = 0; i < walked->count; i++)
        if (kept->count == 0 || walked->items[i] > kept->items[kept->count - 1])
            run *= vectors_along(launch, walked->items[i]);
    if (run == launch->grid.length && !launch->mapping->lanes_are_rows)
        return 0;
    return MIN(MAX(line_bits - bits_to_count(run), 0), bits_to_count(launch->grid.rows));
}

/* As few threads for a row as hold it in one chunk each, since combining their totals costs. More if that
 * leaves the device idle, and within the bounds that keep neighbouring threads on one cache line. */
static void share_rows(FormulaLaunch *launch)
{
    FormulaGrid *grid = &launch->grid;
    int all = bits_to_count(launch->job->group_threads), whole_row = bits_to_count(grid->length);
    int neighbours = MIN(launch->variant == VARIANT_VECTOR ? NEIGHBOUR_BITS : SCALAR_NEIGHBOUR_BITS, all);
    int bits = bits_to_count(divide_up(grid->length, launch->mapping->chunk_vectors[launch->variant]));
    bits = MAX(bits, MIN(bits_to_count(divide_up(threads_to_fill(launch->job), grid->rows)), whole_row));
    int interleaved = interleaved_row_bits(launch, neighbours);
    grid->bits = interleaved ? MIN(bits, all - interleaved) : MIN(MAX(bits, MIN(neighbours, whole_row)), all);
    grid->low_bits = interleaved ? all - grid->bits : 0;
}

/* A row that is read again gets enough groups to stay in their registers, if the device holds so many; the
 * tiles then take turns. Otherwise a row is split only as far as it takes to fill the device. */
static void form_teams(FormulaLaunch *launch, int64_t group_chunks)
{
    const DeviceJob *job = launch->job;
    FormulaGrid *grid = &launch->grid;
    int64_t resident = 0;
    if (group_chunks > 1)
        resident = job->device->driver->resident_groups(job->functions[job->code->entries[launch->variant]],
                                                        job->group_threads);
    int64_t room = resident ? resident : 2 * threads_to_fill(job) / job->group_threads;
    if (resident && launch->mapping->rereads && group_chunks <= resident)
        grid->members = group_chunks;
    else if (resident ||
             (group_chunks >= LEAST_CHUNKS_TO_RELAUNCH && job->device->driver->dialect != DIALECT_CUDA))
        grid->members = MAX(MIN(group_chunks, room / grid->tiles), 1);
    launch->waits = resident && grid->members > 1;
    if (launch->waits) {
        int64_t laps = divide_up(grid->tiles, resident / grid->members);
        grid->teams = divide_up(grid->tiles, laps);
    }
}

static void deal_rows(FormulaLaunch *launch)
{
    const FormulaMapping *mapping = launch->mapping;
    FormulaGrid *grid = &launch->grid;
    grid->bits = bits_to_count(launch->job->group_threads);
    if (launch->job->kernel->formula.reduced_axes)
        share_rows(launch);
    grid->teams = grid->tiles = divide_up(grid->rows, launch->job->group_threads >> grid->bits);
    int64_t group_chunks =
        divide_up(grid->length, (int64_t)mapping->chunk_vectors[launch->variant] << grid->bits);
    grid->members = mapping->reducing_passes ? 1 : MAX(group_chunks, 1);
    launch->waits = false;
    if (mapping->reducing_passes && !launch->was_refused)
        form_teams(launch, group_chunks);
    grid->chunks = divide_up(group_chunks, grid->members);
    int lanes = mapping->lanes_are_rows ? 1 : mapping->lanes[launch->variant];
    grid->divisor = MAX(grid->length * lanes, 1);
}

static void reserve_mail(const FormulaLaunch *launch)
{
    const FormulaMapping *mapping = launch->mapping;
    const FormulaGrid *grid = &launch->grid;
    int64_t rows = (launch->job->group_threads >> grid->bits) *
                   (mapping->lanes_are_rows ? mapping->lanes[launch->variant] : 1);
    int64_t count = grid->members > 1 ? mapping->reduction_count * grid->teams * grid->members * rows : 0;
    launch->job->mail_used = MAX(launch->job->mail_used, (size_t)count * MAIL_BYTES);
}

static void add_divisors(const FormulaLaunch *launch, const AxisList *axes, LaunchArguments *arguments)
{
    for (int i = 1; i < axes->count; i++)
        add_divisor(arguments, vectors_along(launch, axes->items[i]));
}

static void add_addresses(const FormulaLaunch *launch, LaunchArguments *arguments)
{
    const Kernel *kernel = launch->job->kernel;
    for (int i = 0; i < kernel->formula.count; i++)
        if (launch->mapping->instructions[i].uses_memory)
            add_address(arguments,
                        job_address(launch->job, &kernel->accesses[kernel->formula.instructions[i].access]));
}

static void add_sizes(const FormulaLaunch *launch, LaunchArguments *arguments)
{
    const FormulaMapping *mapping = launch->mapping;
    add_divisors(launch, &mapping->kept, arguments);
    add_divisors(launch, &mapping->walked, arguments);
    for (int i = 0; i < mapping->strides.count; i++)
        ADD_NUMBERS(arguments, launch->job->frame->slots[mapping->strides.items[i]]);
}

static bool launch_pass(const FormulaLaunch *launch, int first_pass)
{
    const DeviceJob *job = launch->job;
    const FormulaGrid *grid = &launch->grid;
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_addresses(launch, &arguments);
    add_address(&arguments, job->mail);
    add_address(&arguments, job->laps);
    ADD_NUMBERS(&arguments, grid->rows, grid->length, grid->origin, grid->divisor, grid->bits, grid->low_bits,
                grid->tiles, grid->teams, grid->members, grid->chunks, first_pass);
    add_sizes(launch, &arguments);
    return launch_groups(job, (int)launch->variant, &arguments, grid->teams * grid->members, launch->waits);
}

/* A formula in a chain either reduces each of the chain's rows, or is an epilogue over all their elements. */
static void limit_to_rows(FormulaLaunch *launch, RowRange rows)
{
    FormulaGrid *grid = &launch->grid;
    int lanes = launch->mapping->lanes[launch->variant];
    if (launch->job->kernel->formula.reduced_axes) {
        grid->origin = rows.first;
        grid->rows = rows.count;
    } else {
        grid->origin = rows.first * rows.length / lanes;
        grid->length = rows.count * rows.length / lanes;
    }
}

static void launch_variant(DeviceJob *job, const FormulaMapping *mapping, Variant variant)
{
    FormulaLaunch launch = {job, mapping, .variant = variant};
    launch.grid.rows = vectors_in(&launch, &mapping->kept);
    launch.grid.length = vectors_in(&launch, &mapping->walked);
    if (job->rows.count)
        limit_to_rows(&launch, job->rows);
    if (launch.grid.rows == 0 || (launch.grid.length == 0 && !mapping->stores_rows))
        return;
    deal_rows(&launch);
    reserve_mail(&launch);
    int last_pass = launch.grid.members > 1 && !launch.waits ? mapping->reducing_passes : 0;
    for (int pass = 0; pass <= last_pass; pass++)
        launch.was_refused = !launch_pass(&launch, pass);
    if (launch.was_refused) { /* a stream may have only a part of the GPU */
        deal_rows(&launch);
        launch_pass(&launch, 0);
    }
}

/* A bind does not know how the inputs will be aligned, so it makes room for both variants. */
static void run_formula(DeviceJob *job)
{
    const FormulaMapping *mapping = job->code->detail;
    Variant variant = choose_variant(job, mapping, access_count(job->frame, job->kernel->accesses));
    if ((job->rows.first * job->rows.length | job->rows.count * job->rows.length) % mapping->lanes[variant])
        variant = VARIANT_SCALAR;
    launch_variant(job, mapping, variant);
    if (!job->queue && variant != VARIANT_SCALAR)
        launch_variant(job, mapping, VARIANT_SCALAR);
}

DeviceCode compile_formula_of(DeviceCompiler *compiler, const Plan *plan, const Kernel *kernel)
{
    const FormulaMapping *mapping = map_formula(&compiler->plan->arena, plan, kernel, compiler->device);
    const char *source = formula_source(compiler->text, mapping, compiler->device->has_f64);
    DeviceCode code = {run_formula, .detail = mapping};
    code.entries[VARIANT_VECTOR] = add_entry(compiler, source, "vector");
    code.entries[VARIANT_SCALAR] = add_entry(compiler, source, "scalar");
    return code;
}

DeviceCode compile_device_formula(DeviceCompiler *compiler, const Kernel *kernel)
{
    return compile_formula_of(compiler, compiler->plan, kernel);
}

DeviceCode compile_epilogue(DeviceCompiler *compiler, const Kernel *kernel, const char **macros)
{
    *macros = "";
    if (kernel->formula.count == 0)
        return (DeviceCode){0};
    DeviceCode code = compile_device_formula(compiler, kernel);
    if (kernel->formula.rank > 0)
        *macros = epilogue_source(compiler->text, code.detail, compiler->device->has_f64);
    return code;
}

bool epilogue_takes_vectors(const DeviceJob *job)
{
    const FormulaMapping *mapping = job->code->detail;
    return !mapping ||
           choose_variant(job, mapping, access_count(job->frame, job->kernel->accesses)) == VARIANT_VECTOR;
}

void add_epilogue_arguments(DeviceJob *job, LaunchArguments *arguments)
{
    FormulaLaunch launch = {job, job->code->detail, .variant = VARIANT_VECTOR};
    if (job->kernel->formula.rank == 0)
        return;
    add_addresses(&launch, arguments);
    add_sizes(&launch, arguments);
}

void launch_epilogue(DeviceJob *job)
{
    if (job->code->detail)
        run_formula(job);
}
