/* Comparing the values of two runs. */
#include "api/dlpack.h"
#include "report/difference.h"

static double need_tolerance(Env *env, const double *given)
{
    if (given && !(*given >= 0))
        fail_as(env, STATUS_USAGE, "a tolerance must be 0 or more");
    return given ? *given : -1;
}

static Map by_name(Arena *arena, dimc_tensor_list list)
{
    Map map = {0};
    for (int i = 0, count = need_list(arena->env, list.items, list.count, "values"); i < count; i++) {
        need(arena->env, list.items[i].name, "the name of a value");
        need(arena->env, list.items[i].tensor, "the tensor of a value");
        if (!map_get_string(&map, list.items[i].name))
            map_put_string(arena, &map, list.items[i].name, &list.items[i]);
    }
    return map;
}

static Difference compare_lists(Arena *arena, dimc_tensor_list a, dimc_tensor_list b,
                                const dimc_diff_options *options)
{
    double atol = need_tolerance(arena->env, options->atol), rtol = need_tolerance(arena->env, options->rtol);
    Map of_a = by_name(arena, a), of_b = by_name(arena, b);
    ValuePair *pairs = NEW_ARRAY(arena, ValuePair, a.count);
    Difference found = {{a.label ? a.label : "A", b.label ? b.label : "B"}, .pairs = pairs};
    for (size_t i = 0; i < a.count; i++) {
        const dimc_named_tensor *own = &a.items[i], *other = map_get_string(&of_b, own->name);
        if (!other || map_get_string(&of_a, own->name) != own)
            continue;
        ValuePair *pair = &pairs[found.count++];
        *pair = (ValuePair){own->name, own->op ? own->op : other->op,
                            .sides = {dlpack_dense(arena, own->tensor, own->name),
                                      dlpack_dense(arena, other->tensor, own->name)}};
        compare_pair(pair, atol, rtol);
        found.departing += pair->departs;
        if (!found.first && pair->departs)
            found.first = pair;
        if (!found.first_nan && (pair->nans[0] || pair->nans[1]))
            found.first_nan = pair;
    }
    found.unpaired[0] = (int)of_a.count - found.count;
    found.unpaired[1] = (int)of_b.count - found.count;
    return found;
}

const char *dimc_print_diff(dimc_context *context, dimc_tensor_list a, dimc_tensor_list b,
                            const dimc_diff_options *options, dimc_difference *difference)
{
    ENTER(context, "");
    dimc_diff_options given;
    read_options(call.env, &given, sizeof given, options);
    if (given.format != DIMC_FORMAT_TEXT && given.format != DIMC_FORMAT_JSON)
        fail_as(call.env, STATUS_USAGE, "a comparison is printed as text or JSON");
    Difference found = compare_lists(call.arena, a, b, &given);
    if (!found.count)
        fail(call.env, "%.300s and %.300s have no value of the same name", found.labels[0], found.labels[1]);
    Text text = begin_printing(context);
    (given.format == DIMC_FORMAT_JSON ? print_difference_json : print_difference)(&text, &found);
    if (difference)
        *difference = (dimc_difference){(size_t)found.count, (size_t)found.departing,
                                        found.first ? found.first->name : NULL,
                                        found.first_nan ? found.first_nan->name : NULL};
    return text_string(&text);
}
