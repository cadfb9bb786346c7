/* Differentiating a graph. */
#include "api/call.h"
#include "passes/differentiate.h"

dimc_graph *dimc_graph_new_gradient(const dimc_graph *graph, const dimc_gradient_options *options)
{
    ENTER(context_of(graph), NULL);
    dimc_gradient_options given;
    read_options(call.env, &given, sizeof given, options);
    NameList wrt = need_names(call.env, given.wrt, given.wrt_count, "a name to differentiate by");
    NameList of = need_names(call.env, given.of_many, given.of_count, "the name of an output");
    if (given.of && of.count)
        fail_as(call.env, STATUS_USAGE, "set either `of` or `of_many`");
    if (given.of)
        of = (NameList){&given.of, 1};
    graph_require_supported(graph);
    return hand_over_graph(differentiate(graph, &(GradientRequest){wrt, of, given.with_outputs}));
}
