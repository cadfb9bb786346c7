/* Differentiating a graph. */
#include "api/call.h"
#include "passes/differentiate.h"

dimc_graph *dimc_graph_new_gradient(const dimc_graph *graph, const dimc_gradient_options *options)
{
    ENTER(context_of(graph), NULL);
    dimc_gradient_options given;
    read_options(call.env, &given, sizeof given, options);
    NameList wrt = {given.wrt, need_list(call.env, given.wrt, given.wrt_count, "names")};
    for (int i = 0; i < wrt.count; i++)
        need(call.env, wrt.items[i], "a name to differentiate by");
    graph_require_supported(graph);
    return hand_over_graph(differentiate(graph, &(GradientRequest){wrt, given.of, given.with_outputs}));
}
