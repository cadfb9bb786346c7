/* Passes: the built-in ones and the host's. */
#include "api/rule.h"
#include "api/sizes.h"
#include "ir/build/rewrite.h"
#include "ir/verify.h"
#include "passes/hash.h"
#include "passes/specialise.h"

#include <string.h>

typedef struct HostPass {
    dimc_pass function;
    void *user;
} HostPass;

static Graph *run_host_pass(const Pass *pass, const Graph *graph, const PassOptions *options)
{
    (void)options;
    const HostPass *host = pass->host;
    dimc_context *context = context_of(graph);
    Graph *result = host->function(host->user, graph);
    bool is_new = result && result != graph && take_back(context, result);
    if (is_new)
        graph_hold(result);
    raise_host_error(context);
    if (!is_new)
        fail_as(graph->env, STATUS_USAGE, "the pass '%s' returned no new graph", pass->name);
    graph_verify(result);
    return result;
}

static bool names_a_pass(const dimc_context *context, const char *name)
{
    for (const Pass *pass = builtin_passes(); pass->name; pass++)
        if (strcmp(pass->name, name) == 0)
            return true;
    for (int i = 0; i < context->passes.count; i++)
        if (strcmp(context->passes.items[i].name, name) == 0)
            return true;
    return false;
}

void dimc_register_pass(dimc_context *context, const char *name, dimc_pass pass, void *user)
{
    ENTER(context, NOTHING);
    if (!name || !pass)
        fail_as(call.env, STATUS_USAGE, "a pass needs a name and a function");
    if (names_a_pass(context, name))
        fail_as(call.env, STATUS_USAGE, "there is a pass '%s' already", name);
    Arena *arena = &context->ir->arena;
    HostPass *host = NEW(arena, HostPass);
    *host = (HostPass){pass, user};
    PUSH(arena, &context->passes,
         (Pass){.name = intern(context->ir, name), .run = run_host_pass, .host = host});
}

static NameList split_names(Arena *arena, const char *list, const char *what)
{
    VEC(const char *) names = {0};
    for (const char *at = list; at && *(at += strspn(at, ", "));) {
        size_t length = strcspn(at, ", ");
        PUSH(arena, &names, arena_string(arena, at, length));
        at += length;
    }
    if (list && names.count == 0 && what)
        fail_as(arena->env, STATUS_USAGE, "the list of %s is empty", what);
    return (NameList){names.items, names.count};
}

static void show_host(void *user, const Pass *pass, const Graph *graph, double seconds)
{
    const dimc_pass_options *options = user;
    options->after(options->user, pass->name, graph, seconds);
    raise_host_error(context_of(graph));
}

dimc_graph *dimc_graph_new_compiled(const dimc_graph *graph, const dimc_pass_options *options)
{
    ENTER(context_of(graph), NULL);
    dimc_pass_options given;
    read_options(call.env, &given, sizeof given, options);
    graph_require_supported(graph);
    Pipeline pipeline = {.passes = split_names(call.arena, given.passes, "passes"),
                         .options = {.keep = split_names(call.arena, given.keep, NULL),
                                     .only = split_names(call.arena, given.only, "ops to decompose")},
                         .host_passes = call.context->passes.items,
                         .host_pass_count = call.context->passes.count,
                         .after = given.after ? show_host : NULL,
                         .user = &given};
    return hand_over_graph(run_passes(graph, &pipeline));
}

static Values rewrite_by_host(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Values results = call_rule(*(const HostRule *)user, &(RuleCall){.graph = graph}, old, operands);
    if (results.count == 0)
        return node_copy(graph, old, operands);
    if (results.count != old->result_count)
        fail_as(graph->env, STATUS_USAGE, "a rewrite gave %d results for %s, which has %d", results.count,
                old->op->name, old->result_count);
    return results;
}

static Graph *rewrite_function_by_host(void *rule, const Graph *function)
{
    RewriteNode node = ((const HostRule *)rule)->function ? rewrite_by_host : NULL;
    return graph_rewrite(function,
                         &(Rewrite){.node = node, .function = rewrite_function_by_host, .user = rule});
}

dimc_graph *dimc_graph_new_rewritten(const dimc_graph *graph, dimc_rule rule, void *user)
{
    ENTER(context_of(graph), NULL);
    graph_require_supported(graph);
    return hand_over_graph(rewrite_function_by_host(&(HostRule){rule, user}, graph));
}

dimc_graph *dimc_graph_new_specialised(const dimc_graph *graph, const dimc_size *sizes, size_t count)
{
    ENTER(context_of(graph), NULL);
    graph_require_supported(graph);
    const NamedSize *list = need_sizes(call.arena, sizes, count);
    check_sizes(call.arena, graph, list, (int)count);
    return hand_over_graph(specialise(graph, list, (int)count));
}

uint64_t dimc_graph_hash(const dimc_graph *graph)
{
    ENTER(context_of(graph), 0);
    graph_require_supported(graph);
    return graph_hash(graph);
}
