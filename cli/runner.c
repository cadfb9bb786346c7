#include "cli/runner.h"

#include "cli/compile.h"
#include "cli/load.h"
#include "cli/process.h"
#include "cli/progress.h"

#include <string.h>

enum { MOST_THREADS = 1024 };

dimc_program *plan_model(dimc_graph *graph, const Arguments *arguments)
{
    const char *engine = option_value(arguments, OPTION_ENGINE);
    dimc_program_options planning = {.size = sizeof planning, .skip_passes = true};
    planning.engine = engine && strcmp(engine, "reference") == 0 ? DIMC_ENGINE_REFERENCE : DIMC_ENGINE_FUSED;
    planning.device = option_value(arguments, OPTION_DEVICE);
    graph = compile_model(graph, arguments);
    progress_begin("planning, and packing the weights");
    dimc_program *program = dimc_program_new(graph, &planning);
    progress_end();
    check(dimc_graph_context(graph));
    dimc_graph_free(graph);
    return program;
}

static dimc_execution_options read_execution_options(const Arguments *arguments)
{
    return (dimc_execution_options){.size = sizeof(dimc_execution_options),
                                    .threads =
                                        (int)option_number(arguments, OPTION_THREADS, 1, MOST_THREADS, 0),
                                    .profile = option_value(arguments, OPTION_PROFILE) != NULL,
                                    .seed = option_number(arguments, OPTION_SEED, 0, UINT64_MAX, 0),
                                    .timeout = option_seconds(arguments, OPTION_TIMEOUT)};
}

static bool count_kernel(void *user)
{
    (void)user;
    progress_step();
    return false;
}

Runner start_runner(dimc_graph *graph, Inputs inputs, const Arguments *arguments, bool is_timed)
{
    dimc_execution_options running = read_execution_options(arguments);
    running.should_stop = is_timed ? NULL : count_kernel;
    Runner runner = {.inputs = inputs};
    while (dimc_graph_update(graph, runner.update_count, NULL))
        runner.update_count++;
    double start = seconds_now();
    runner.program = plan_model(graph, arguments);
    runner.compile_seconds = seconds_now() - start;
    runner.execution = dimc_execution_new(runner.program, &running);
    if (!runner.execution)
        quit(EXIT_INVALID, "out of memory: cannot set up the run and its threads");
    return runner;
}

Runner prepare_runner(dimc_context *context, const Arguments *arguments, bool is_timed)
{
    read_execution_options(arguments); /* a wrong command line is reported ahead of a wrong model */
    double start = seconds_now();
    dimc_graph *graph = load_model(context, arguments, false);
    double load_seconds = seconds_now() - start;
    Runner runner = start_runner(graph, gather_inputs(graph, arguments, is_timed), arguments, is_timed);
    runner.compile_seconds += load_seconds;
    return runner;
}

void run_once(const Runner *runner)
{
    dimc_execution *execution = runner->execution;
    check_execution(execution, dimc_execution_run(execution, runner->inputs.tensors, runner->inputs.count));
}

void run_with_progress(const Runner *runner)
{
    progress_begin_steps("running", "kernel", dimc_program_kernel_count(runner->program));
    run_once(runner);
    progress_end();
}
