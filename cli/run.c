#include "cli/run.h"

#include "cli/load.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/runner.h"
#include "cli/stored.h"
#include "cli/summary.h"
#include "cli/tensor.h"

#include <stdio.h>
#include <string.h>

int command_plan(dimc_context *context, const Arguments *arguments)
{
    fputs(dimc_print_plan(plan_model(load_model(context, arguments, false), arguments)), stdout);
    check(context);
    return 0;
}

static bool same_tensor(const DLTensor *a, const DLTensor *b)
{
    return dtype_of(a) == dtype_of(b) && a->ndim == b->ndim &&
           memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof(int64_t)) == 0 &&
           (count_elements(a) == 0 ||
            memcmp(a->data, b->data, ((size_t)count_elements(a) * a->dtype.bits + 7) / 8) == 0);
}

static void save_outputs(dimc_context *context, const Runner *runner, const char *folder, size_t count)
{
    const char **paths = (const char **)allocate(count, sizeof(char *));
    DLTensor *tensors = allocate(count, sizeof *tensors);
    for (size_t i = 0; i < count; i++) {
        paths[i] = stored_path(folder, dimc_program_output_name(runner->program, i));
        tensors[i] = *dimc_execution_output(runner->execution, i);
    }
    for (size_t update = count - runner->update_count; update < count; update++)
        for (size_t i = 0; i < count - runner->update_count; i++)
            if (strcmp(paths[i], paths[update]) == 0 && !same_tensor(&tensors[i], &tensors[update]))
                quit(EXIT_INVALID,
                     "an output and an updated input would both go to '%s'\n"
                     "help: give the output another name with `as`",
                     printable(paths[i]));
    progress_begin("writing");
    store_values(context, folder, paths, tensors, count);
    progress_end();
}

int command_run(dimc_context *context, const Arguments *arguments)
{
    Runner runner = prepare_runner(context, arguments, false);
    run_with_progress(&runner);
    dimc_context_require_unchanged_files(context);
    check(context);
    size_t count = 0;
    for (const char *name; (name = dimc_program_output_name(runner.program, count)); count++)
        print_summary(context, name, dimc_execution_output(runner.execution, count));
    flush_output(); /* if that fails, no file has changed */
    const char *folder = option_value(arguments, OPTION_FOLDER);
    if (folder)
        save_outputs(context, &runner, folder, count);
    dimc_execution_free(runner.execution);
    check(context);
    return 0;
}
