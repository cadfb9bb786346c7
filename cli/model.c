#include "cli/model.h"

#include "cli/process.h"

#include <stdio.h>
#include <string.h>

/* Splits at the last `=` outside the closing brackets. A name may hold one, and so may a conditional dim. */
static const char *split_pair(const char *word, const char *usage, const char **value)
{
    const char *brackets = word[strlen(word) - 1] == ']' ? strrchr(word, '[') : NULL, *equals = NULL;
    for (const char *at = word; *at && at != brackets; at++)
        equals = *at == '=' ? at : equals;
    if (!equals || equals == word || !equals[1])
        quit(EXIT_USAGE, "%s, not '%s'", usage, printable(word));
    *value = equals + 1;
    return format_text("%.*s", (int)(equals - word), word);
}

const dimc_size *read_sizes(Words words)
{
    static const char usage[] = "--dim takes SYMBOL=SIZE with a size from 0 up";
    dimc_size *sizes = allocate(words.count, sizeof *sizes);
    for (size_t i = 0; i < words.count; i++) {
        const char *digits;
        uint64_t size;
        sizes[i].symbol = split_pair(words.items[i], usage, &digits);
        if (!parse_number(digits, INT64_MAX, &size))
            quit(EXIT_USAGE, "%s, not '%s'", usage, printable(words.items[i]));
        sizes[i].size = (int64_t)size;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(sizes[earlier].symbol, sizes[i].symbol) == 0 && sizes[earlier].size != sizes[i].size)
                quit(EXIT_USAGE, "--dim gives %s two sizes", printable(sizes[i].symbol));
    }
    return sizes;
}

static const dimc_input_type *read_input_types(Words words, const char *usage)
{
    dimc_input_type *types = allocate(words.count, sizeof *types);
    for (size_t i = 0; i < words.count; i++)
        types[i].input = split_pair(words.items[i], usage, &types[i].type);
    return types;
}

/* The path of a file may hold a `=`, so there the name ends at the first. */
static dimc_input_value split_value(const char *word, const char **path)
{
    dimc_input_value value = {0};
    value.input = split_pair(word, "--value takes NAME=VALUE", &value.text);
    const char *extension = strrchr(value.text, '.');
    *path = extension && strcmp(extension, ".npy") == 0 ? strchr(word, '=') + 1 : NULL;
    return *path ? (dimc_input_value){.input = format_text("%.*s", (int)(*path - 1 - word), word)} : value;
}

static const dimc_input_value *read_values(dimc_context *context, Words words)
{
    dimc_input_value *values = allocate(words.count, sizeof *values);
    for (size_t i = 0; i < words.count; i++) {
        const char *path;
        values[i] = split_value(words.items[i], &path);
        if (path)
            values[i].tensor = dimc_tensors_get(dimc_tensors_new_from_file(context, path), 0, NULL);
        check(context);
    }
    return values;
}

bool is_made_constant(const Arguments *arguments, const char *input)
{
    Words words = arguments->options[OPTION_VALUE];
    const char *path;
    for (size_t i = 0; i < words.count; i++)
        if (strcmp(split_value(words.items[i], &path).input, input) == 0)
            return true;
    return false;
}

static Words split_at_commas(const char *list)
{
    Words names = {(const char **)allocate(strlen(list) + 1, sizeof(char *)), 0};
    char *copy = format_text("%s", list), *rest;
    for (const char *name = strtok_r(copy, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        names.items[names.count++] = name + strspn(name, " ");
    return names;
}

/* A name that holds a comma is given with \, in its place. */
static Words read_names(const Arguments *arguments, Option option)
{
    const char *list = option_list(arguments, option);
    char *marked = format_text("%s", list ? list : ""), *end = marked;
    for (const char *at = marked; *at; at++)
        *end++ = at[0] == '\\' && at[1] == ',' ? (at++, '\n') : *at;
    *end = '\0';
    Words names = split_at_commas(marked);
    for (size_t i = 0; i < names.count; i++)
        for (char *at = (char *)names.items[i]; (at = strchr(at, '\n'));)
            *at = ',';
    if (list && !names.count)
        quit(EXIT_USAGE, "--from and --to take names with commas between them");
    return names;
}

static dimc_load_options read_load_options(dimc_context *context, const Arguments *arguments,
                                           bool shapes_only)
{
    const Words *options = arguments->options;
    Words from = read_names(arguments, OPTION_FROM), to = read_names(arguments, OPTION_TO);
    return (dimc_load_options){
        .size = sizeof(dimc_load_options),
        .entry = option_value(arguments, OPTION_ENTRY),
        .sizes = read_sizes(options[OPTION_DIM]),
        .size_count = options[OPTION_DIM].count,
        .input_types = read_input_types(options[OPTION_INPUT], "--input takes NAME=TYPE"),
        .input_type_count = options[OPTION_INPUT].count,
        .assumptions = options[OPTION_ASSUME].items,
        .assumption_count = options[OPTION_ASSUME].count,
        .shapes_only = shapes_only,
        .map_files = true,
        .values = read_values(context, options[OPTION_VALUE]),
        .value_count = options[OPTION_VALUE].count,
        .dynamic = read_input_types(options[OPTION_DYNAMIC], "--dynamic takes NAME=TYPE"),
        .dynamic_count = options[OPTION_DYNAMIC].count,
        .from = from.items,
        .from_count = from.count,
        .to = to.items,
        .to_count = to.count,
        .all_values = option_value(arguments, OPTION_ALL_VALUES) != NULL};
}

dimc_graph *load_model(dimc_context *context, const Arguments *arguments, bool shapes_only)
{
    dimc_load_options load = read_load_options(context, arguments, shapes_only);
    dimc_graph *graph = dimc_graph_new_from_file(context, arguments->operands.items[0], &load);
    check(context);
    const char *note;
    for (size_t i = 0; (note = dimc_graph_note(graph, i)); i++)
        fprintf(stderr, "note: %s\n", note);
    return graph;
}

static void show_pass(void *user, const char *pass, const dimc_graph *graph, double seconds)
{
    const Arguments *arguments = user;
    if (option_value(arguments, OPTION_PRINT_AFTER_ALL))
        fprintf(stderr, "# after %s\n%s\n", pass, dimc_print_graph(graph, true));
    if (option_value(arguments, OPTION_TIME_PASSES))
        fprintf(stderr, "%-12s%10.3f ms\n", pass, seconds * 1e3);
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
    dimc_graph *compiled = dimc_graph_new_compiled(graph, &options);
    check(context);
    dimc_graph_free(graph);
    return compiled;
}

static int write_model(const dimc_graph *graph, const Arguments *arguments)
{
    const char *path = option_value(arguments, OPTION_OUTPUT);
    dimc_context_require_unchanged_files(dimc_graph_context(graph));
    if (path && strcmp(path, "-") != 0) {
        defer_interrupts(true);
        dimc_graph_save(graph, path);
        defer_interrupts(false);
    } else {
        fputs(dimc_print_graph(graph, false), stdout);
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
    defer_interrupts(true);
    const char *report = dimc_tidy(context, arguments->operands.items[0], path, &load);
    defer_interrupts(false);
    check(context);
    fputs(report, stderr);
    return 0;
}

int command_grad(dimc_context *context, const Arguments *arguments)
{
    const char *list = option_list(arguments, OPTION_WRT);
    Words wrt = split_at_commas(list ? list : "");
    if (wrt.count == 0)
        quit(EXIT_USAGE, "grad needs --wrt, with the inputs or weights to differentiate by");
    dimc_gradient_options options = {.size = sizeof options,
                                     .wrt = wrt.items,
                                     .wrt_count = wrt.count,
                                     .of = option_value(arguments, OPTION_OF),
                                     .with_outputs = option_value(arguments, OPTION_WITH_OUTPUTS) != NULL};
    dimc_graph *gradient = dimc_graph_new_gradient(load_model(context, arguments, false), &options);
    check(context);
    return write_model(compile_model(gradient, arguments), arguments);
}
