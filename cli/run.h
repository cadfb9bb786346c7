/* A model that is ready to run, for `dimc run` and `dimc bench`. */
#ifndef DIMC_CLI_RUN_H
#define DIMC_CLI_RUN_H

#include "cli/inputs.h"

typedef struct Runner {
    Inputs inputs;
    dimc_program *program;
    dimc_execution *execution;
    size_t update_count;    /* the last outputs */
    double compile_seconds; /* to load, compile and plan */
} Runner;

Runner prepare_runner(dimc_context *context, const Arguments *arguments, bool random_by_default);
Runner start_runner(dimc_graph *graph, Inputs inputs, const Arguments *arguments); /* frees `graph` */
void run_once(const Runner *runner);

int command_run(dimc_context *context, const Arguments *arguments);
int command_plan(dimc_context *context, const Arguments *arguments);

#endif
