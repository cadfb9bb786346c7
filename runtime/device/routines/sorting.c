#include "runtime/device/routines/sorting.h"

enum {
    FIRST_RUN_BITS = 5, /* runs of 32 are sorted by comparing all pairs */
    ENTRY_MAKE_KEYS = SORT_ENTRIES,
};

void add_sort_entries(DeviceCompiler *compiler, DType keys, DeviceCode *code)
{
    TemplateSettings settings = {.dtype = keys};
    code->entries[ENTRY_SORT_RUNS] = add_template_entry(compiler, TEMPLATE_SORT, settings, "sort_runs");
    code->entries[ENTRY_MERGE_RUNS] = add_template_entry(compiler, TEMPLATE_SORT, settings, "merge_runs");
}

/* Each round goes from one pair of buffers to the other. The orders start so that the last lands in place. */
SortedRows sort_rows(DeviceJob *job, SortedRows rows, int64_t count, int64_t length)
{
    int merges = MAX(bits_to_count(length) - FIRST_RUN_BITS, 0);
    Address spare = job_scratch(job, count, sizeof(int64_t));
    SortedRows from = {rows.keys, merges % 2 ? rows.order : spare};
    SortedRows to = {job_scratch(job, count, sizeof(uint64_t)), merges % 2 ? spare : rows.order};
    for (int round = 0; round <= merges; round++) {
        LaunchArguments arguments;
        clear_arguments(&arguments);
        add_address(&arguments, to.keys);
        add_address(&arguments, to.order);
        add_address(&arguments, from.keys);
        add_address(&arguments, from.order);
        ADD_NUMBERS(&arguments, count);
        add_divisor(&arguments, length);
        ADD_NUMBERS(&arguments, (int64_t)1 << (FIRST_RUN_BITS + MAX(round - 1, 0)));
        launch_threads(job, round ? ENTRY_MERGE_RUNS : ENTRY_SORT_RUNS, &arguments, count);
        SortedRows written = to;
        to = from;
        from = written;
    }
    return from;
}

static void run_sort(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    int64_t count = access_count(job->frame, kernel->accesses);
    if (count == 0)
        return;
    SortedRows rows = {job_scratch(job, count, sizeof(uint64_t)), job_address(job, &kernel->accesses[0])};
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, rows.keys);
    add_address(&arguments, job_address(job, &kernel->accesses[1]));
    ADD_NUMBERS(&arguments, count, kernel_parameter(job->frame, kernel, SORT_DESCENDS));
    launch_threads(job, ENTRY_MAKE_KEYS, &arguments, count);
    sort_rows(job, rows, count, kernel_parameter(job->frame, kernel, SORT_LENGTH));
}

DeviceCode compile_device_sort(DeviceCompiler *compiler, const Kernel *kernel)
{
    DeviceCode code = {.run = run_sort};
    DType keys = kernel->accesses[1].dtype;
    add_sort_entries(compiler, keys, &code);
    code.entries[ENTRY_MAKE_KEYS] =
        add_template_entry(compiler, TEMPLATE_SORT, (TemplateSettings){.dtype = keys}, "make_keys");
    return code;
}
