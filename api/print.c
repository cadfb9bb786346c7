/* A graph as `.ir` text. */
#include "frontend/text/print.h"
#include "api/call.h"

const char *dimc_print_graph(const dimc_graph *graph, bool brief)
{
    ENTER(context_of(graph), "");
    graph_require_supported(graph);
    Text text = begin_printing(call.context);
    (brief ? text_print_brief : text_print)(&text, graph);
    return text_string(&text);
}
