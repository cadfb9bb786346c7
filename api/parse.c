/* Dims and predicates from text. */
#include "api/rule.h"
#include "frontend/syntax/snippet.h"

static Snippet snippet(Graph *graph, const char *label, const char *text)
{
    need(graph->env, text, "the text");
    stamp_origin(graph, NULL);
    return (Snippet){.label = label, .text = text, .facts = graph->facts, .new_symbols = true};
}

dimc_dim dimc_dim_parse(dimc_graph *graph, const char *text)
{
    ENTER_BUILDING(graph, NULL);
    return text_parse_dim(graph->context, snippet(graph, "<expression>", text));
}

dimc_pred dimc_pred_parse(dimc_graph *graph, const char *text)
{
    ENTER_BUILDING(graph, NULL);
    return text_parse_pred(graph->context, snippet(graph, "<predicate>", text));
}
