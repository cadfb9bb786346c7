#include "cli/load.h"

#include "cli/process.h"
#include "cli/progress.h"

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

dimc_load_options read_load_options(dimc_context *context, const Arguments *arguments, bool shapes_only)
{
    const Words *options = arguments->options;
    Words from = option_names(arguments, OPTION_FROM), to = option_names(arguments, OPTION_TO);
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
    const char *path = arguments->operands.items[0];
    if (strcmp(path, "-") != 0) /* else someone may be typing */
        progress_begin("loading");
    dimc_graph *graph = dimc_graph_new_from_file(context, path, &load);
    progress_end();
    check(context);
    const char *note;
    for (size_t i = 0; (note = dimc_graph_note(graph, i)); i++)
        fprintf(stderr, "note: %s\n", note);
    return graph;
}
