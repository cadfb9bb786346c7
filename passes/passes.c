/* The table of passes, and running some of them in a row. At most two new graphs live at a time. */
#include "passes/passes.h"

#include "ir/build/rewrite.h"
#include "ir/provenance.h"
#include "passes/cse.h"
#include "passes/decompose.h"
#include "passes/fold.h"
#include "passes/simplify.h"

#include "base/clock.h"
#include "base/nearest.h"

#include <string.h>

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
    {.name = "decompose", .run = run_decompose}, {.name = "simplify", .run = run_simplify_graph},
    {.name = "fold", .run = run_fold_constants}, {.name = "cse", .run = run_merge_duplicates},
    {.name = "dce", .run = run_drop_dead_code},  {.name = NULL},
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
    for (int i = 0; i < names.count; i++)
        if (!context_find_op(context, names.items[i]))
            fail_unknown_op(context, STATUS_USAGE, names.items[i]);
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
        double start = monotonic_seconds();
        Graph *next = graph_keep(pass->run(pass, latest ? latest : graph, &pipeline->options));
        graph_free(latest);
        latest = next;
        graph_hold(latest);
        if (pipeline->after)
            pipeline->after(pipeline->user, pass, latest, monotonic_seconds() - start);
    }
    if (latest)
        graph_note_kept(latest, pipeline->options.keep);
    return latest;
}
