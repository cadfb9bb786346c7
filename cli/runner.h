/* A model that is ready to run, for the commands run, bench and diff. */
#ifndef DIMC_CLI_RUNNER_H
#define DIMC_CLI_RUNNER_H

#include "cli/inputs.h"

typedef struct Runner {
    Inputs inputs;
    dimc_program *program;
    dimc_execution *execution;
    size_t update_count;    /* the last outputs */
    double compile_seconds; /* to load, compile and plan */
} Runner;

/* These two free `graph`, so that a run has its memory. */
dimc_program *plan_model(dimc_graph *graph, const Arguments *arguments);
Runner start_runner(dimc_graph *graph, Inputs inputs, const Arguments *arguments, bool is_timed);

/* Loads the model and its inputs too. A timed one has random inputs by default, and does not count kernels.
 */
Runner prepare_runner(dimc_context *context, const Arguments *arguments, bool is_timed);
void run_once(const Runner *runner);
void run_with_progress(const Runner *runner);

#endif
