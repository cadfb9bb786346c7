#include "runtime/cpu/cpu.h"

#include "runtime/cpu/compile.h"
#include "runtime/cpu/executor.h"
#include "runtime/cpu/support.h"

/* Compiling a loop takes quadratic time in its instructions. */
enum { MOST_OPERATIONS = 96 };

static void free_target(Target *target, Env *env)
{
    env_free(env, target);
}

Target *cpu_target_new(Env *env)
{
    Target *target = env_alloc(env, sizeof *target);
    *target = (Target){.support = cpu_support,
                       .loads_packed = true,
                       .runs_chains = true,
                       .views_inputs = true,
                       .strided_indices = true,
                       .format = cpu_format,
                       .most_operations = MOST_OPERATIONS,
                       .compile = cpu_compile,
                       .free = free_target,
                       .executor = &cpu_executor};
    return target;
}
