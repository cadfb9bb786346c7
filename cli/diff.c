/* Each side of a comparison is a model that is run, or values that are stored. The first model gets its
 * inputs as in `dimc run`, or from the stored values, and the second gets those of the first. */
#include "cli/diff.h"

#include "cli/load.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/runner.h"
#include "cli/stored.h"

#include <string.h>

typedef struct Side {
    const char *path;
    Arguments arguments; /* with its own model as the first operand */
    dimc_graph *graph;   /* NULL for stored values */
    Words input_names, output_names;
    dimc_tensor_list inputs, values;
    dimc_execution *execution;
} Side;

static const char *copy_of(const char *text)
{
    return format_text("%s", text);
}

static Words list_inputs(const dimc_graph *graph)
{
    Words names = {NULL, 0};
    while (dimc_graph_input(graph, names.count))
        names.count++;
    names.items = (const char **)allocate(names.count, sizeof(char *));
    for (size_t i = 0; i < names.count; i++)
        names.items[i] = copy_of(dimc_value_name(dimc_graph_input(graph, i)));
    return names;
}

static Words list_outputs(const dimc_graph *graph)
{
    Words names = {NULL, 0};
    while (dimc_graph_output(graph, names.count, NULL))
        names.count++;
    names.items = (const char **)allocate(names.count, sizeof(char *));
    for (size_t i = 0; i < names.count; i++) {
        dimc_graph_output(graph, i, &names.items[i]);
        names.items[i] = copy_of(names.items[i]);
    }
    return names;
}

static size_t position_of(Words words, const char *word)
{
    size_t at = 0;
    while (at < words.count && strcmp(words.items[at], word) != 0)
        at++;
    return at;
}

/* Two exports of one network may name their inputs or outputs differently. Those are paired by position. */
static const char *name_in(Words others, Words own, size_t at)
{
    bool is_unpaired = own.count == others.count && position_of(others, own.items[at]) == others.count &&
                       position_of(own, others.items[at]) == own.count;
    return is_unpaired ? others.items[at] : own.items[at];
}

static Side open_side(dimc_context *context, const Arguments *arguments, const char *path, Words files)
{
    Side side = {.path = path, .arguments = *arguments};
    if (holds_values(path)) {
        side.inputs = side.values = read_values_of(context, path);
        return side;
    }
    Words *operands = &side.arguments.operands;
    *operands = (Words){(const char **)allocate(files.count + 1, sizeof(char *)), files.count + 1};
    for (size_t i = 0; i < operands->count; i++)
        operands->items[i] = i ? files.items[i - 1] : path;
    side.graph = load_model(context, &side.arguments, false);
    side.input_names = list_inputs(side.graph);
    side.output_names = list_outputs(side.graph);
    side.values.label = path;
    if (!option_value(arguments, OPTION_OUTPUTS_ONLY))
        dimc_graph_expose_values(side.graph);
    return side;
}

static void run_side(Side *side, dimc_tensor_list offered)
{
    Inputs inputs = gather_offered_inputs(side->graph, &side->arguments, offered);
    dimc_named_tensor *named = allocate(inputs.count, sizeof *named);
    for (size_t i = 0; i < inputs.count; i++)
        named[i] = (dimc_named_tensor){side->input_names.items[i], &inputs.tensors[i], NULL};
    side->inputs = (dimc_tensor_list){side->path, named, inputs.count};

    Words names = list_outputs(side->graph);
    dimc_named_tensor *values = allocate(names.count, sizeof *values);
    for (size_t i = 0; i < names.count; i++)
        values[i].op = copy_of(dimc_node_op(dimc_value_node(dimc_graph_output(side->graph, i, NULL))));
    Runner runner = start_runner(side->graph, inputs, &side->arguments, false);
    run_with_progress(&runner);
    for (size_t i = 0; i < names.count; i++) {
        values[i].name = names.items[i];
        values[i].tensor = dimc_execution_output(runner.execution, i);
    }
    side->values.items = values;
    side->values.count = names.count;
    side->execution = runner.execution;
}

/* `own` are the names of some of the values, and `others` those of their counterparts. */
static void rename_values(dimc_tensor_list list, Words own, Words others)
{
    dimc_named_tensor *items = (dimc_named_tensor *)list.items;
    for (size_t i = 0; i < list.count; i++) {
        size_t at = position_of(own, items[i].name);
        if (at < own.count)
            items[i].name = name_in(others, own, at);
        else if ((at = position_of(others, items[i].name)) < others.count && own.count == others.count &&
                 name_in(others, own, at) == others.items[at])
            items[i].name = format_text("%s (no output)", items[i].name);
    }
}

static const char *engine_label(const Arguments *arguments)
{
    const char *engine = option_value(arguments, OPTION_ENGINE),
               *device = option_value(arguments, OPTION_DEVICE);
    return device ? device : format_text("the %s engine", engine ? engine : "fused");
}

/* `--engine` and `--device` are for the second model. A single one is checked against the other engine. */
static void run_models(Side *a, Side *b, bool is_one_model)
{
    static const char *reference[] = {"reference"};
    const char *engine = option_value(&b->arguments, OPTION_ENGINE);
    bool needs_reference = is_one_model && !(engine && strcmp(engine, reference[0]) == 0);
    a->arguments.options[OPTION_ENGINE] = (Words){reference, needs_reference};
    a->arguments.options[OPTION_DEVICE].count = 0;
    if (strcmp(a->path, b->path) == 0) {
        a->values.label = engine_label(&a->arguments);
        b->values.label = engine_label(&b->arguments);
    }
    run_side(a, (dimc_tensor_list){0});
    b->arguments.operands.count = 1;
    b->arguments.options[OPTION_FILE].count = 0;
    rename_values(a->inputs, a->input_names, b->input_names);
    for (size_t i = 0; i < b->input_names.count; i++)
        if (name_in(a->input_names, b->input_names, i) == b->input_names.items[i] &&
            position_of(a->input_names, b->input_names.items[i]) == a->input_names.count)
            quit(EXIT_INVALID,
                 "'%s' has the input '%s', which '%s' lacks\nhelp: --from can give both the same inputs",
                 printable(b->path), printable(b->input_names.items[i]), printable(a->path));
    run_side(b, a->inputs);
    rename_values(b->values, b->output_names, a->output_names);
}

static void run_beside_stored(Side *model, const Side *stored)
{
    Words given = {(const char **)allocate(stored->values.count, sizeof(char *)), stored->values.count};
    for (size_t i = 0; i < given.count; i++)
        given.items[i] = stored->values.items[i].name;
    const Arguments *arguments = &model->arguments;
    bool has_own_data = arguments->operands.count > 1 || option_value(arguments, OPTION_FILE) ||
                        option_value(arguments, OPTION_RANDOM);
    for (size_t i = 0; i < model->input_names.count && !has_own_data; i++)
        if (position_of(given, model->input_names.items[i]) == given.count)
            quit(EXIT_INVALID,
                 "'%s' lacks the input '%s'\nhelp: store it there too, or give it with -i NAME=FILE.npy",
                 printable(stored->path), printable(model->input_names.items[i]));
    run_side(model, stored->values);
}

/* Stored inputs are no values of the model, and so do not count as left out. */
static dimc_tensor_list without_inputs(dimc_tensor_list list, const Side *model)
{
    dimc_named_tensor *items = allocate(list.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        if (position_of(model->input_names, list.items[i].name) == model->input_names.count)
            items[count++] = list.items[i];
    return (dimc_tensor_list){list.label, items, count};
}

int command_diff(dimc_context *context, const Arguments *arguments)
{
    dimc_diff_options options = {sizeof options, option_tolerance(arguments, OPTION_ATOL),
                                 option_tolerance(arguments, OPTION_RTOL),
                                 format_is(arguments, "json") ? DIMC_FORMAT_JSON : DIMC_FORMAT_TEXT};
    Words operands = arguments->operands;
    size_t sides = operands.count > 1 && !has_extension(operands.items[1], ".npy") ? 2 : 1;
    Words files = {operands.items + sides, operands.count - sides};
    if (sides == 1 && holds_values(operands.items[0]))
        quit(EXIT_USAGE, "diff needs a model or more values to compare '%s' with",
             printable(operands.items[0]));
    Side a = open_side(context, arguments, operands.items[0], files);
    Side b = open_side(context, arguments, operands.items[sides - 1], files);
    if (a.graph && b.graph) {
        run_models(&a, &b, sides == 1);
    } else if (a.graph || b.graph) {
        if (b.graph) { /* the order of the values is the model's */
            Side stored = a;
            a = b;
            b = stored;
        }
        run_beside_stored(&a, &b);
        b.values = without_inputs(b.values, &a);
    }
    dimc_difference difference = {0};
    progress_begin("comparing");
    print_result(dimc_print_diff(context, a.values, b.values, &options, &difference));
    dimc_execution_free(a.execution);
    dimc_execution_free(b.execution);
    check(context);
    return difference.departing ? EXIT_INVALID : 0;
}
