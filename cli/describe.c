/* The commands that answer a question: shapes, devices, ops, prove and simplify. */
#include "cli/describe.h"

#include "cli/load.h"
#include "cli/process.h"
#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool wants_colour(void)
{
    const char *refused = getenv("NO_COLOR");
    return takes_escapes(STDOUT_FILENO) && !(refused && *refused);
}

static dimc_format chosen_format(const Arguments *arguments)
{
    static const struct {
        const char *name;
        dimc_format format;
    } formats[] = {{"json", DIMC_FORMAT_JSON},
                   {"dot", DIMC_FORMAT_DOT},
                   {"html", DIMC_FORMAT_HTML},
                   {"markdown", DIMC_FORMAT_MARKDOWN}};
    for (size_t i = 0; i < COUNT(formats); i++)
        if (format_is(arguments, formats[i].name))
            return formats[i].format;
    return wants_colour() ? DIMC_FORMAT_COLOUR : DIMC_FORMAT_TEXT;
}

int command_shapes(dimc_context *context, const Arguments *arguments)
{
    const dimc_graph *graph = load_model(context, arguments, true);
    dimc_format format = chosen_format(arguments);
    if (format_is(arguments, "text") && !option_value(arguments, OPTION_ALL))
        format = format == DIMC_FORMAT_COLOUR ? DIMC_FORMAT_COLOUR_SUMMARY : DIMC_FORMAT_SUMMARY;
    progress_begin("solving the constraints");
    print_result(dimc_print_shapes(graph, format, option_value(arguments, OPTION_WHY)));
    dimc_graph_require_supported(graph);
    check(context);
    return 0;
}

int command_devices(dimc_context *context, const Arguments *arguments)
{
    (void)arguments;
    fputs(dimc_print_devices(context), stdout);
    check(context);
    return 0;
}

int command_ops(dimc_context *context, const Arguments *arguments)
{
    const char *name = arguments->operands.count ? arguments->operands.items[0] : NULL;
    fputs(dimc_print_ops(context, name, chosen_format(arguments)), stdout);
    check(context);
    return 0;
}

/* A graph without ops, which holds the assumptions. */
static dimc_graph *assumptions(dimc_context *context, const Arguments *arguments)
{
    dimc_graph *graph = dimc_graph_new(context, NULL);
    Words words = arguments->options[OPTION_ASSUME];
    for (size_t i = 0; i < words.count; i++)
        dimc_constrain(graph, dimc_pred_parse(graph, words.items[i]), DIMC_DECLARED, NULL);
    return graph;
}

static void print_counterexample(const dimc_size *sizes, bool json)
{
    fputs(json ? ", \"counterexample\": {" : sizes->symbol ? "\ncounter-example: " : "", stdout);
    for (const dimc_size *size = sizes; size->symbol; size++)
        printf(json ? "%s\"%s\": %" PRId64 : "%s%s = %" PRId64, size == sizes ? "" : ", ", size->symbol,
               size->size);
    fputs(json ? "}" : "", stdout);
}

int command_prove(dimc_context *context, const Arguments *arguments)
{
    static const char *const words[] = {
        [DIMC_UNKNOWN] = "unknown", [DIMC_PROVED] = "proved", [DIMC_REFUTED] = "refuted"};
    dimc_graph *graph = assumptions(context, arguments);
    dimc_pred claim = dimc_pred_parse(graph, arguments->operands.items[0]);
    dimc_graph_require_consistent(graph);
    const dimc_size *counterexample = NULL;
    dimc_verdict verdict = dimc_prove(graph, claim, &counterexample);
    check(context);
    bool json = format_is(arguments, "json");
    printf(json ? "{\"verdict\": \"%s\"" : "%s", words[verdict]);
    if (counterexample)
        print_counterexample(counterexample, json);
    puts(json ? "}" : "");
    return verdict == DIMC_PROVED ? 0 : EXIT_INVALID;
}

int command_simplify(dimc_context *context, const Arguments *arguments)
{
    dimc_graph *graph = assumptions(context, arguments);
    dimc_dim dim = dimc_dim_parse(graph, arguments->operands.items[0]);
    dimc_graph_require_consistent(graph);
    const char *text = dimc_dim_text(graph, dimc_dim_simplify(graph, dim));
    check(context);
    puts(text);
    return 0;
}
