#include "cli/inputs.h"

#include "cli/load.h"
#include "cli/process.h"
#include "cli/random.h"
#include "cli/tensor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct NamedInput {
    const char *name;
    size_t index;
} NamedInput;

typedef struct Gathering {
    dimc_context *context;
    dimc_graph *graph;
    const Arguments *arguments;
    Inputs inputs;
    NamedInput *named; /* sorted by name */
    size_t first_open; /* all inputs before it are given */
} Gathering;

static const char *input_name(const Gathering *gathering, size_t index)
{
    return dimc_value_name(dimc_graph_input(gathering->graph, index));
}

static bool is_given(const Gathering *gathering, size_t index)
{
    return gathering->inputs.tensors[index].ndim >= 0;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const NamedInput *)a)->name, ((const NamedInput *)b)->name);
}

/* Its index, or the number of inputs. */
static size_t find_input(const Gathering *gathering, const char *name)
{
    const NamedInput *found = bsearch(&(NamedInput){name, 0}, gathering->named, gathering->inputs.count,
                                      sizeof(NamedInput), by_name);
    return found ? found->index : gathering->inputs.count;
}

static const char *list_inputs(const Gathering *gathering, bool missing_only)
{
    enum { MOST_LISTED = 8 };
    const char *list = "";
    for (size_t i = 0, listed = 0; i < gathering->inputs.count; i++) {
        if (missing_only && is_given(gathering, i))
            continue;
        if (listed++ == MOST_LISTED)
            return format_text("%s, ...", list);
        list = format_text("%s%s'%s'", list, *list ? ", " : "", printable(input_name(gathering, i)));
    }
    return *list ? list : "none";
}

/* The data for a whole model also serves a cut of it, which may need less. */
static void pass_over_name(const Gathering *gathering, const char *source, const char *name)
{
    if (option_value(gathering->arguments, OPTION_FROM) || option_value(gathering->arguments, OPTION_TO)) {
        fprintf(stderr, "note: the cut has no input '%s'\n", printable(name));
        return;
    }
    if (is_made_constant(gathering->arguments, name))
        quit(EXIT_USAGE, "%s names '%s', which --value has made a constant", printable(source),
             printable(name));
    quit(EXIT_INVALID, "%s names '%s', which is no input\nnote: the inputs are %s", printable(source),
         printable(name), list_inputs(gathering, false));
}

static bool convertible(dimc_dtype from, dimc_dtype to)
{
    return from != DIMC_BOOL && to != DIMC_BOOL && is_float(from) == is_float(to);
}

static void give(Gathering *gathering, size_t index, const DLTensor *tensor, const char *path)
{
    const char *name = printable(input_name(gathering, index)), *file = printable(path);
    if (is_given(gathering, index))
        quit(EXIT_USAGE, "the input '%s' is given twice", name);
    dimc_dtype from = dtype_of(tensor), to = dimc_value_type(dimc_graph_input(gathering->graph, index)).dtype;
    const char *have = dimc_dtype_name(from), *want = dimc_dtype_name(to);
    DLTensor *input = &gathering->inputs.tensors[index];
    *input = *tensor;
    if (from == to)
        return;
    if (!convertible(from, to))
        quit(EXIT_INVALID, "'%s' holds %s, but the input '%s' is %s", file, have, name, want);
    *input = new_tensor_like(tensor, to);
    bool fits = dimc_tensor_convert(gathering->context, tensor, input);
    check(gathering->context);
    if (!fits)
        quit(EXIT_INVALID, "'%s' holds %s values that do not fit the %s of the input '%s'", file, have, want,
             name);
    fprintf(stderr, "note: converted '%s' from %s to %s for the input '%s'\n", file, have, want, name);
}

static const dimc_tensors *read_file(const Gathering *gathering, const char *path)
{
    const dimc_tensors *file = dimc_tensors_new_from_file(gathering->context, path);
    check(gathering->context);
    if (!dimc_tensors_get(file, 0, NULL))
        quit(EXIT_INVALID, "'%s' holds no tensor", printable(path));
    return file;
}

/* The only tensor of a file, or the one of that name. */
static const DLTensor *pick_tensor(const dimc_tensors *file, const char *path, const char *wanted)
{
    const DLTensor *tensor;
    const char *name;
    for (size_t i = 0; (tensor = dimc_tensors_get(file, i, &name)); i++)
        if (!dimc_tensors_get(file, 1, NULL) || strcmp(name, wanted) == 0)
            return tensor;
    quit(EXIT_INVALID, "'%s' holds several tensors, and none is called '%s'", printable(path),
         printable(wanted));
}

/* NAME=FILE, where either part may hold a `=`. */
static void give_named(Gathering *gathering, const char *word)
{
    const char *first = strchr(word, '=');
    if (!first)
        quit(EXIT_USAGE, "-i takes NAME=FILE.npy, not '%s'", printable(word));
    const char *path = NULL;
    size_t index = 0;
    for (const char *equals = first; equals; equals = strchr(equals + 1, '=')) {
        size_t found = find_input(gathering, format_text("%.*s", (int)(equals - word), word));
        if (found < gathering->inputs.count) {
            index = found;
            path = equals + 1;
        }
    }
    if (!path)
        pass_over_name(gathering, "-i", format_text("%.*s", (int)(first - word), word));
    else
        give(gathering, index, pick_tensor(read_file(gathering, path), path, input_name(gathering, index)),
             path);
}

static void give_next(Gathering *gathering, const DLTensor *tensor, const char *path)
{
    size_t index = gathering->first_open;
    while (index < gathering->inputs.count && is_given(gathering, index))
        index++;
    gathering->first_open = index;
    if (index == gathering->inputs.count)
        quit(EXIT_INVALID, "no input is left for '%s'\nnote: the inputs are %s", printable(path),
             list_inputs(gathering, false));
    give(gathering, index, tensor, path);
}

/* Gives the tensors with a name, or those without. NumPy calls the latter arr_0, arr_1, ... in an archive. */
static void give_file(Gathering *gathering, const dimc_tensors *file, const char *path, bool named)
{
    const DLTensor *tensor;
    const char *name;
    for (size_t i = 0; (tensor = dimc_tensors_get(file, i, &name)); i++) {
        size_t index = name ? find_input(gathering, name) : gathering->inputs.count;
        bool is_input = index < gathering->inputs.count;
        bool is_unknown = name && !is_input && strncmp(name, "arr_", 4) != 0;
        if (is_unknown && named)
            pass_over_name(gathering, format_text("'%s'", path), name);
        else if (is_input && named)
            give(gathering, index, tensor, path);
        else if (!is_input && !is_unknown && !named)
            give_next(gathering, tensor, path);
    }
}

static void give_files(Gathering *gathering)
{
    const Arguments *arguments = gathering->arguments;
    Words named = arguments->options[OPTION_FILE], paths = arguments->operands;
    for (size_t i = 0; i < named.count; i++)
        give_named(gathering, named.items[i]);
    const dimc_tensors **files = (const dimc_tensors **)allocate(paths.count, sizeof(dimc_tensors *));
    for (size_t i = 1; i < paths.count; i++) {
        files[i] = read_file(gathering, paths.items[i]);
        give_file(gathering, files[i], paths.items[i], true);
    }
    for (size_t i = 1; i < paths.count; i++)
        give_file(gathering, files[i], paths.items[i], false);
}

static Gathering begin_gathering(dimc_graph *graph, const Arguments *arguments)
{
    Gathering gathering = {.context = dimc_graph_context(graph), .graph = graph, .arguments = arguments};
    size_t count = 0;
    while (dimc_graph_input(graph, count))
        count++;
    gathering.inputs = (Inputs){allocate(count, sizeof(DLTensor)), count};
    gathering.named = allocate(count, sizeof(NamedInput));
    for (size_t i = 0; i < count; i++) {
        gathering.inputs.tensors[i].ndim = -1;
        gathering.named[i] = (NamedInput){input_name(&gathering, i), i};
    }
    qsort(gathering.named, count, sizeof(NamedInput), by_name);
    return gathering;
}

static Inputs gather(dimc_graph *graph, const Arguments *arguments, bool random_by_default,
                     dimc_tensor_list offered)
{
    uint64_t seed = option_number(arguments, OPTION_RANDOM, 0, UINT64_MAX, 0);
    Gathering gathering = begin_gathering(graph, arguments);
    Inputs *inputs = &gathering.inputs;
    give_files(&gathering);
    for (size_t i = 0; i < offered.count; i++) {
        size_t index = find_input(&gathering, offered.items[i].name);
        if (index < inputs->count && !is_given(&gathering, index))
            give(&gathering, index, offered.items[i].tensor, offered.label);
    }

    bool *missing = allocate(inputs->count, sizeof(bool));
    for (size_t i = 0; i < inputs->count; i++) {
        missing[i] = !is_given(&gathering, i);
        if (missing[i] && !random_by_default && !option_value(arguments, OPTION_RANDOM))
            quit(EXIT_INVALID,
                 "no data for %s\nhelp: give an input with -i NAME=FILE.npy, or add --random SEED",
                 list_inputs(&gathering, true));
    }
    dimc_graph_fit_inputs(graph, inputs->tensors, inputs->count);
    check(gathering.context);
    for (size_t i = 0; i < inputs->count; i++) {
        if (!missing[i])
            continue;
        inputs->tensors[i] = new_tensor_like(&inputs->tensors[i], dtype_of(&inputs->tensors[i]));
        fill_randomly(gathering.context, &inputs->tensors[i], seed + i * 0xD1B54A32D192ED03U);
    }
    return *inputs;
}

Inputs gather_inputs(dimc_graph *graph, const Arguments *arguments, bool random_by_default)
{
    return gather(graph, arguments, random_by_default, (dimc_tensor_list){0});
}

Inputs gather_offered_inputs(dimc_graph *graph, const Arguments *arguments, dimc_tensor_list offered)
{
    return gather(graph, arguments, true, offered);
}
