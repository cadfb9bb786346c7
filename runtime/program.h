/* Running a graph of primitives: plan once, bind for each set of sizes, and run without allocating.
 *
 *     Program *program = program_new(graph, ENGINE_FUSED, cpu_target_new(env));    plans and compiles
 *     Execution *execution = execution_new(env, program, &options);                one for each thread
 *     execution_run(execution, inputs);                                            binds if the sizes are new
 *     const Tensor *y = execution_output(execution, 0);
 *
 * plan/ makes the plan, kernel/ defines what a plan is, and cpu/ and device/ are the targets that run one. */
#ifndef DIMC_RUNTIME_PROGRAM_H
#define DIMC_RUNTIME_PROGRAM_H

#include "runtime/plan/planner.h"

/* A plan, compiled for a target. It never changes, so threads share it. It keeps what it needs, so the graph
 * may be freed. */
typedef struct Program {
    Env *env;
    Target *target;
    Plan *plan;
} Program;

/* The program takes the target over, also if this fails. */
Program *program_new(const Graph *graph, Engine engine, Target *target);
/* The same where these inputs may be written in place: see runtime/plan/donation.h. */
Program *program_new_donating(const Graph *graph, Engine engine, Target *target, Ints inputs);
void program_free(Program *program);

#endif
