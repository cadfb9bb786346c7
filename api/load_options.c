#include "api/load_options.h"

#include "api/dlpack.h"
#include "api/sizes.h"

static InputValue *input_values(Arena *arena, const dimc_input_value *given, size_t count)
{
    Env *env = arena->env;
    InputValue *values = NEW_ARRAY(arena, InputValue, need_list(env, given, count, "values"));
    for (size_t i = 0; i < count; i++) {
        need(env, given[i].input, "the name of an input");
        if (!given[i].text == !given[i].tensor)
            fail_as(env, STATUS_USAGE, "the value for '%.200s' needs either a text or a tensor",
                    given[i].input);
        values[i] = (InputValue){.input = given[i].input, .text = given[i].text};
        if (given[i].tensor)
            values[i].tensor = dlpack_dense(arena, given[i].tensor, given[i].input);
    }
    return values;
}

static const InputType *input_types(Arena *arena, const dimc_input_type *given, size_t count)
{
    Env *env = arena->env;
    InputType *types = NEW_ARRAY(arena, InputType, need_list(env, given, count, "input types"));
    for (size_t i = 0; i < count; i++) {
        types[i] = (InputType){given[i].input, given[i].type};
        need(env, types[i].input, "the name of an input");
        need(env, types[i].type, "the type of an input");
    }
    return types;
}

/* A symbol must be freed before it can be fixed. */
static void postpone_sizes(Arena *arena, LoadOptions *options)
{
    options->late_sizes = COPY_ARRAY(arena, LateSizes, &(LateSizes){.arena = arena}, 1);
    for (int i = 0; i < options->size_count; i++)
        PUSH(arena, &options->late_sizes->sizes, options->sizes[i]);
    options->size_count = 0;
}

LoadOptions need_load_options(Arena *arena, const dimc_load_options *options)
{
    Env *env = arena->env;
    dimc_load_options given;
    read_options(env, &given, sizeof given, options);
    LoadOptions checked = {
        .entry = given.entry,
        .sizes = need_sizes(arena, given.sizes, given.size_count),
        .size_count = (int)given.size_count,
        .input_types = input_types(arena, given.input_types, given.input_type_count),
        .input_type_count = (int)given.input_type_count,
        .assumptions = given.assumptions,
        .assumption_count = need_names(env, given.assumptions, given.assumption_count, "an assumption").count,
        .values = input_values(arena, given.values, given.value_count),
        .value_count = (int)given.value_count,
        .shapes_only = given.shapes_only,
        .map_files = given.map_files,
        .dynamic = input_types(arena, given.dynamic, given.dynamic_count),
        .dynamic_count = (int)given.dynamic_count,
        .from = need_names(env, given.from, given.from_count, "an input of the cut"),
        .to = need_names(env, given.to, given.to_count, "an output of the cut"),
        .all_values = given.all_values};
    for (int i = 0; i < checked.dynamic_count; i++)
        if (load_input_type(&checked, checked.dynamic[i].input) ||
            load_has_value(&checked, checked.dynamic[i].input))
            fail_as(env, STATUS_USAGE, "the input '%.200s' has --dynamic, and so takes no --input or --value",
                    checked.dynamic[i].input);
    if (checked.dynamic_count)
        postpone_sizes(arena, &checked);
    return checked;
}
