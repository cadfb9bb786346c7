#include "cli/compile.h"

#include "cli/load.h"
#include "cli/process.h"
#include "cli/progress.h"

#include <stdio.h>
#include <string.h>

static void show_pass(void *user, const char *pass, const dimc_graph *graph, double seconds)
{
    const Arguments *arguments = user;
    progress_end();
    if (option_value(arguments, OPTION_PRINT_AFTER_ALL))
        fprintf(stderr, "# after %s\n%s\n", pass, dimc_print_graph(graph, true));
    if (option_value(arguments, OPTION_TIME_PASSES))
        fprintf(stderr, "%-12s%10.3f ms\n", pass, seconds * 1e3);
    progress_begin("compiling");
}

dimc_graph *compile_model(dimc_graph *graph, const Arguments *arguments)
{
    dimc_context *context = dimc_graph_context(graph);
    dimc_pass_options options = {.size = sizeof options,
                                 .passes = option_list(arguments, OPTION_PASSES),
                                 .keep = option_list(arguments, OPTION_KEEP),
                                 .only = option_list(arguments, OPTION_ONLY),
                                 .after = show_pass,
                                 .user = (void *)arguments};
    progress_begin("compiling");
    dimc_graph *compiled = dimc_graph_new_compiled(graph, &options);
    progress_end();
    check(context);
    dimc_graph_free(graph);
    return compiled;
}

static int write_model(const dimc_graph *graph, const Arguments *arguments)
{
    const char *path = option_value(arguments, OPTION_OUTPUT);
    dimc_context_require_unchanged_files(dimc_graph_context(graph));
    progress_begin("writing");
    if (path && strcmp(path, "-") != 0) {
        defer_interrupts(true);
        dimc_graph_save(graph, path);
        progress_end();
        defer_interrupts(false);
    } else {
        print_result(dimc_print_graph(graph, false));
    }
    check(dimc_graph_context(graph));
    return 0;
}

/* The ONNX writer decomposes what ONNX has no op for, unless a compilation has marked it as kept. */
int command_convert(dimc_context *context, const Arguments *arguments)
{
    dimc_graph *graph = load_model(context, arguments, false);
    dimc_pass_options options = {
        .size = sizeof options, .passes = "dce", .keep = option_list(arguments, OPTION_KEEP)};
    if (options.keep) {
        graph = dimc_graph_new_compiled(graph, &options);
        check(context);
    }
    return write_model(graph, arguments);
}

int command_compile(dimc_context *context, const Arguments *arguments)
{
    return write_model(compile_model(load_model(context, arguments, false), arguments), arguments);
}

int command_tidy(dimc_context *context, const Arguments *arguments)
{
    const char *path = option_value(arguments, OPTION_OUTPUT);
    if (!path || strcmp(path, "-") == 0)
        quit(EXIT_USAGE, "tidy needs -o, with the file to write");
    dimc_load_options load = read_load_options(context, arguments, false);
    /* An interrupt must not wait for all this work. It leaves the old output or the new one, as a kill does.
     */
    progress_begin("tidying");
    const char *report = dimc_tidy(context, arguments->operands.items[0], path, &load);
    progress_end();
    check(context);
    fputs(report, stderr);
    return 0;
}

int command_grad(dimc_context *context, const Arguments *arguments)
{
    Words wrt = option_names(arguments, OPTION_WRT);
    if (wrt.count == 0)
        quit(EXIT_USAGE, "grad needs --wrt, with the inputs or weights to differentiate by");
    dimc_gradient_options options = {.size = sizeof options,
                                     .wrt = wrt.items,
                                     .wrt_count = wrt.count,
                                     .of = option_value(arguments, OPTION_OF),
                                     .with_outputs = option_value(arguments, OPTION_WITH_OUTPUTS) != NULL};
    const dimc_graph *graph = load_model(context, arguments, false);
    progress_begin("differentiating");
    dimc_graph *gradient = dimc_graph_new_gradient(graph, &options);
    progress_end();
    check(context);
    return write_model(compile_model(gradient, arguments), arguments);
}
