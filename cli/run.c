/* dimc run and dimc plan */
#include "cli/run.h"

#include "cli/model.h"
#include "cli/process.h"
#include "cli/summary.h"
#include "cli/tensor.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_THREADS = 1024 };

/* Frees the graph, so that a run has its memory. */
static dimc_program *plan_model(dimc_context *context, dimc_graph *graph, const Arguments *arguments)
{
    const char *engine = option_value(arguments, OPTION_ENGINE);
    dimc_program_options planning = {.size = sizeof planning, .skip_passes = true};
    planning.engine = engine && strcmp(engine, "reference") == 0 ? DIMC_ENGINE_REFERENCE : DIMC_ENGINE_FUSED;
    planning.device = option_value(arguments, OPTION_DEVICE);
    graph = compile_model(graph, arguments);
    dimc_program *program = dimc_program_new(graph, &planning);
    check(context);
    dimc_graph_free(graph);
    return program;
}

int command_plan(dimc_context *context, const Arguments *arguments)
{
    fputs(dimc_print_plan(plan_model(context, load_model(context, arguments, false), arguments)), stdout);
    check(context);
    return 0;
}

Runner start_runner(dimc_graph *graph, Inputs inputs, const Arguments *arguments)
{
    dimc_execution_options running = {.size = sizeof running,
                                      .threads =
                                          (int)option_number(arguments, OPTION_THREADS, 1, MOST_THREADS, 0),
                                      .profile = option_value(arguments, OPTION_PROFILE) != NULL,
                                      .seed = option_number(arguments, OPTION_SEED, 0, UINT64_MAX, 0),
                                      .timeout = option_seconds(arguments, OPTION_TIMEOUT)};
    Runner runner = {.inputs = inputs};
    while (dimc_graph_update(graph, runner.update_count, NULL))
        runner.update_count++;
    double start = seconds_now();
    runner.program = plan_model(dimc_graph_context(graph), graph, arguments);
    runner.compile_seconds = seconds_now() - start;
    runner.execution = dimc_execution_new(runner.program, &running);
    if (!runner.execution)
        quit(EXIT_INVALID, "out of memory: cannot set up the run and its threads");
    return runner;
}

Runner prepare_runner(dimc_context *context, const Arguments *arguments, bool random_by_default)
{
    /* A wrong command line is reported ahead of a wrong model. */
    option_number(arguments, OPTION_THREADS, 1, MOST_THREADS, 0);
    option_number(arguments, OPTION_SEED, 0, UINT64_MAX, 0);
    option_seconds(arguments, OPTION_TIMEOUT);

    double start = seconds_now();
    dimc_graph *graph = load_model(context, arguments, false);
    double load_seconds = seconds_now() - start;
    Runner runner = start_runner(graph, gather_inputs(graph, arguments, random_by_default), arguments);
    runner.compile_seconds += load_seconds;
    return runner;
}

void run_once(const Runner *runner)
{
    dimc_execution *execution = runner->execution;
    check_execution(execution, dimc_execution_run(execution, runner->inputs.tensors, runner->inputs.count));
}

/* Percent-encoded, so that no name leaves the folder. */
static const char *output_path(const char *folder, const char *name)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.~-";
    char *encoded = allocate(strlen(name) + 1, 3), *end = encoded;
    for (const char *at = name; *at; at++)
        end += snprintf(end, 4, strchr(plain, *at) ? "%c" : "%%%02X", (unsigned char)*at);
    size_t most = NAME_MAX - strlen(".npy");
    if (strlen(encoded) > most)
        quit(EXIT_INVALID,
             "the name of the output '%s' takes %zu bytes when it is encoded, past the limit of %zu for a "
             "file\n"
             "help: `dimc convert` the model to .ir, and give the output a shorter name with `as`",
             printable(name), strlen(encoded), most);
    return format_text("%s/%s.npy", folder, encoded);
}

/* As `mkdir -p`. Returns the folders that it made, outermost first, and leaves any error on the context. */
static Words make_folders(dimc_context *context, const char *path)
{
    Words made = {(const char **)allocate(strlen(path), sizeof(char *)), 0};
    for (size_t length = 1; path[length - 1]; length++) {
        if (path[length] && path[length] != '/')
            continue;
        const char *folder = format_text("%.*s", (int)length, path);
        if (mkdir(folder, 0777) == 0)
            made.items[made.count++] = folder;
        else if (errno != EEXIST)
            dimc_context_fail(context, DIMC_INVALID,
                              format_text("cannot make the folder '%s': %s", folder, strerror(errno)));
    }
    return made;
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
        paths[i] = output_path(folder, dimc_program_output_name(runner->program, i));
        tensors[i] = *dimc_execution_output(runner->execution, i);
    }
    for (size_t update = count - runner->update_count; update < count; update++)
        for (size_t i = 0; i < count - runner->update_count; i++)
            if (strcmp(paths[i], paths[update]) == 0 && !same_tensor(&tensors[i], &tensors[update]))
                quit(EXIT_INVALID,
                     "an output and an updated input would both go to '%s'\n"
                     "help: give the output another name with `as`",
                     printable(paths[i]));
    defer_interrupts(true);
    Words made = make_folders(context, folder);
    dimc_tensors_save(context, paths, tensors, count);
    while (dimc_context_status(context) != DIMC_OK && made.count)
        rmdir(made.items[--made.count]);
    defer_interrupts(false);
}

int command_run(dimc_context *context, const Arguments *arguments)
{
    Runner runner = prepare_runner(context, arguments, false);
    run_once(&runner);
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
