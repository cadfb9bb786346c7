/* The table of passes, and running some of them in a row. At most two new graphs live at a time. */
#include "passes/passes.h"

#include "ir/build/rewrite.h"
#include "ir/provenance.h"
#include "passes/cse.h"
#include "passes/decompose.h"
#include "passes/fold.h"
#include "passes/simplify.h"

#include "base/nearest.h"

#include <string.h>
#include <time.h>

static Graph *run_decompose(const Pass *pass, const Graph *graph, const PassOptions *options)
{
    (void)pass;
    return decompose_composites(graph, options);
}

/* A graph is what its roots reach, so a copy is enough. Every other pass drops dead code in the same way. */
static Graph *copy_function(void *user, const Graph *function)
{
    return graph_rewrite(function, &(Rewrite){.function = copy_function, .user = user});
}

static Graph *drop_dead_code(const Graph *graph)
{
    return copy_function(NULL, graph);
}

#define WITHOUT_OPTIONS(rewrite)                                                                             \
    static Graph *run_##rewrite(const Pass *pass, const Graph *graph, const PassOptions *options)            \
    {                                                                                                        \
        (void)pass;                                                                                          \
        (void)options;                                                                                       \
        return rewrite(graph);                                                                               \
    }

WITHOUT_OPTIONS(simplify_graph)
WITHOUT_OPTIONS(fold_constants)
WITHOUT_OPTIONS(merge_duplicates)
WITHOUT_OPTIONS(drop_dead_code)

static const Pass passes[] = {
    {"decompose", run_decompose, NULL}, {"simplify", run_simplify_graph, NULL},
    {"fold", run_fold_constants, NULL}, {"cse", run_merge_duplicates, NULL},
    {"dce", run_drop_dead_code, NULL},  {0},
};

static const char *const default_passes[] = {"decompose", "simplify", "fold", "cse"};

const Pass *builtin_passes(void)
{
    return passes;
}

static const Pass *find_pass(Env *env, const Pipeline *pipeline, const char *name)
{
    Nearest nearest = {.wanted = name};
    int builtin_count = COUNT(passes) - 1;
    for (int i = 0; i < builtin_count + pipeline->host_pass_count; i++) {
        const Pass *pass = i < builtin_count ? &passes[i] : &pipeline->host_passes[i - builtin_count];
        if (strcmp(pass->name, name) == 0)
            return pass;
        nearest_offer(&nearest, pass->name);
    }
    fail_unknown(env, STATUS_USAGE, "pass", &nearest);
}

static void check_op_names(const Context *context, NameList names)
{
    for (int i = 0; i < names.count; i++) {
        if (context_find_op(context, names.items[i]))
            continue;
        Nearest nearest = {.wanted = names.items[i]};
        for (int op = 0; op < context->ops.count; op++)
            nearest_offer(&nearest, context->ops.items[op]->name);
        fail_unknown(context->env, STATUS_USAGE, "op", &nearest);
    }
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

Graph *run_passes(const Graph *graph, const Pipeline *pipeline)
{
    NameList names =
        pipeline->passes.count ? pipeline->passes : (NameList){default_passes, COUNT(default_passes)};
    for (int i = 0; i < names.count; i++)
        find_pass(graph->env, pipeline, names.items[i]);
    check_op_names(graph->context, pipeline->options.keep);
    check_op_names(graph->context, pipeline->options.only);

    Graph *latest = NULL;
    for (int i = 0; i < names.count; i++) {
        const Pass *pass = find_pass(graph->env, pipeline, names.items[i]);
        double start = seconds_now();
        Graph *next = graph_keep(pass->run(pass, latest ? latest : graph, &pipeline->options));
        if (latest)
            graph_free(latest);
        latest = next;
        graph_hold(latest);
        if (pipeline->after)
            pipeline->after(pipeline->user, pass, latest, seconds_now() - start);
    }
    if (latest)
        graph_note_kept(latest, pipeline->options.keep);
    return latest;
}
