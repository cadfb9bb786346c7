#include "report/difference.h"

#include "base/float_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static double number_at(const Tensor *tensor, int64_t index)
{
    return scalar_cast(scalar_load(tensor->dtype, tensor->data, index), tensor->dtype, F64).f;
}

/* The mean magnitude, without the huge numbers that masks hold. */
static double usual_magnitude(const Tensor *tensor)
{
    double sum = 0;
    int64_t counted = 0;
    for (int64_t i = tensor_count(tensor) - 1; i >= 0; i--) {
        double magnitude = fabs(number_at(tensor, i));
        sum += magnitude < 1e8 ? magnitude : 0;
        counted += magnitude < 1e8;
    }
    return counted ? sum / (double)counted : 0;
}

static double default_rtol(DType dtype)
{
    return dtype == BF16 ? 5e-2 : dtype == F16 ? 1e-2 : dtype_is_float(dtype) ? 1e-3 : 0;
}

/* The error of a sum follows the size of its terms, and not that of its result, which may be near 0. So the
 * default atol follows the whole tensor. */
static void choose_tolerances(ValuePair *pair, double atol, double rtol)
{
    double usual = MAX(default_rtol(pair->sides[0].dtype), default_rtol(pair->sides[1].dtype));
    double share = usual > default_rtol(F32) ? usual : usual / 10;
    pair->rtol = rtol >= 0 ? rtol : usual;
    pair->atol = atol >= 0 ? atol : share * MAX(usual_magnitude(&pair->sides[1]), 0.1);
}

static double error_at(const ValuePair *pair, int64_t index)
{
    const Tensor *sides = pair->sides;
    double a = number_at(&sides[0], index), b = number_at(&sides[1], index);
    if (a == b && dtype_is_integer(sides[0].dtype) && dtype_is_integer(sides[1].dtype)) /* past 2^53 too */
        return scalar_load(sides[0].dtype, sides[0].data, index).u !=
               scalar_load(sides[1].dtype, sides[1].data, index).u;
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

void compare_pair(ValuePair *pair, double atol, double rtol)
{
    const Tensor *a = &pair->sides[0], *b = &pair->sides[1];
    for (int side = 0; side < 2; side++)
        for (int64_t i = dtype_is_float(pair->sides[side].dtype) ? tensor_count(&pair->sides[side]) : 0;
             i > 0; i--)
            pair->nans[side] += isnan(number_at(&pair->sides[side], i - 1)) != 0;
    pair->worst = -1;
    pair->departs = pair->shapes_differ =
        a->rank != b->rank || memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) != 0;
    choose_tolerances(pair, atol, rtol);
    for (int64_t i = 0, count = pair->shapes_differ ? 0 : tensor_count(a); i < count; i++) {
        double error = error_at(pair, i);
        bool differs = error > 0 && (isinf(error) || error > pair->atol + pair->rtol * fabs(number_at(b, i)));
        if (differs ? !pair->departs || error > pair->error : !pair->departs && error > pair->error) {
            pair->worst = i;
            pair->error = error;
        }
        pair->differing += differs;
        pair->departs |= differs;
    }
}

/* With three digits. */
static const char *brief(Arena *arena, double number)
{
    double unit = isfinite(number) && number > 0 ? pow(10, floor(log10(number)) - 2) : 0;
    return format_float(NEW_ARRAY(arena, char, FLOAT_TEXT_SIZE),
                        unit > 0 ? round(number / unit) * unit : number, true);
}

static const char *element_text(Arena *arena, const Tensor *tensor, int64_t index)
{
    Scalar element = scalar_load(tensor->dtype, tensor->data, index);
    if (dtype_is_float(tensor->dtype))
        return format_float(NEW_ARRAY(arena, char, FLOAT_TEXT_SIZE), element.f, tensor->dtype != F64);
    return dtype_is_signed(tensor->dtype) ? arena_format(arena, "%" PRId64, element.i)
                                          : arena_format(arena, "%" PRIu64, element.u);
}

static void add_position(Text *text, const Tensor *tensor, int64_t index)
{
    int64_t strides[MAX_RANK];
    tensor_strides(tensor, strides);
    text_add(text, "[");
    for (int axis = 0; axis < tensor->rank; axis++)
        text_format(text, "%s%" PRId64, axis ? ", " : "", index / strides[axis] % tensor->shape[axis]);
    text_add(text, "]");
}

static void add_name(Text *text, const ValuePair *pair)
{
    text_format(text, "'%s'", one_line(text->arena, pair->name));
    if (pair->op)
        text_format(text, ", from %s", one_line(text->arena, pair->op));
}

static void print_first(Text *text, const ValuePair *pair, const char *const *labels)
{
    Arena *arena = text->arena;
    const Tensor *a = &pair->sides[0], *b = &pair->sides[1];
    text_add(text, "first to depart: ");
    add_name(text, pair);
    if (pair->shapes_differ) {
        text_format(text, "\n  it is %s in %s, and %s in %s\n", tensor_type_string(arena, a), labels[0],
                    tensor_type_string(arena, b), labels[1]);
        return;
    }
    text_format(text,
                "\n  %" PRId64 " of the %" PRId64 " elements of %s differ by more than atol %s and rtol %s\n",
                pair->differing, tensor_count(a), tensor_type_string(arena, a), brief(arena, pair->atol),
                brief(arena, pair->rtol));
    text_add(text, "  the most at ");
    add_position(text, a, pair->worst);
    text_format(text, ": %s in %s, and %s in %s\n", element_text(arena, a, pair->worst), labels[0],
                element_text(arena, b, pair->worst), labels[1]);
}

static void print_first_nan(Text *text, const ValuePair *pair, const char *const *labels)
{
    text_add(text, "first NaN: ");
    add_name(text, pair);
    text_format(text, "\n  it has %" PRId64 " in %s, and %" PRId64 " in %s\n", pair->nans[0], labels[0],
                pair->nans[1], labels[1]);
}

static void print_totals(Text *text, const Difference *difference)
{
    const ValuePair *worst = NULL;
    for (int i = 0; i < difference->count; i++)
        if (difference->pairs[i].error > (worst ? worst->error : 0))
            worst = &difference->pairs[i];
    text_format(text, "%d of %d values depart", difference->departing, difference->count);
    if (!difference->departing && worst)
        text_format(text, "; the largest error is %s, in '%s'", brief(text->arena, worst->error),
                    one_line(text->arena, worst->name));
    text_add(text, "\n");
}

void print_difference(Text *text, const Difference *difference)
{
    const char *labels[] = {one_line(text->arena, difference->labels[0]),
                            one_line(text->arena, difference->labels[1])};
    if (difference->first)
        print_first(text, difference->first, labels);
    if (difference->first_nan)
        print_first_nan(text, difference->first_nan, labels);
    print_totals(text, difference);
    for (int side = 0; side < 2; side++)
        if (difference->unpaired[side])
            text_format(text, "not compared: %d that only %s has\n", difference->unpaired[side],
                        labels[side]);
}

static void add_json_name(Text *text, const char *key, const ValuePair *pair)
{
    text_format(text, "\"%s\": ", key);
    if (pair)
        text_add_quoted(text, pair->name);
    else
        text_add(text, "null");
    text_add(text, ", ");
}

void print_difference_json(Text *text, const Difference *difference)
{
    text_add(text, "{");
    add_json_name(text, "first", difference->first);
    add_json_name(text, "first_nan", difference->first_nan);
    text_format(text, "\"compared\": %d, \"departing\": %d, \"values\": [", difference->count,
                difference->departing);
    for (int i = 0; i < difference->count; i++) {
        const ValuePair *pair = &difference->pairs[i];
        char error[FLOAT_TEXT_SIZE];
        text_add(text, i ? ",\n  {" : "\n  {");
        add_json_name(text, "name", pair);
        text_format(text,
                    "\"departs\": %s, \"differing\": %" PRId64 ", \"error\": %s, \"nans\": [%" PRId64
                    ", %" PRId64 "]}",
                    pair->departs ? "true" : "false", pair->differing,
                    pair->shapes_differ || isinf(pair->error) ? "null"
                                                              : format_float(error, pair->error, false),
                    pair->nans[0], pair->nans[1]);
    }
    text_add(text, "]}\n");
}
