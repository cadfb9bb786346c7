#include "ir/known/float_steps.h"

#include "ir/building.h"
#include "symshape/expr/num.h"

#include <math.h>

enum {
    MOST_STEPS = 12,
    MOST_SEARCHES = 64, /* for a first miss, in one graph, since one may take some tens of milliseconds */
    /* These are tried whatever the result. They are enough for f64, which errs only where the line meets an
     * integer. */
    ORDINARY_SIZES = 1 << 16,
};

#define LARGEST_NUMBER ((int64_t)1 << 56)

struct FloatSteps {
    const FloatSteps *before;
    FloatStep last;
    int count;
    Line line;
    bool is_tried[TO_INTEGER_COUNT];
    int64_t first_miss[TO_INTEGER_COUNT];
};

/* Returns false if its numbers are too large. */
static bool line_after(Line line, FloatStep step, Line *result)
{
    Wide times = step.primitive == PRIM_MUL ? step.top : step.bottom;
    Wide over = step.primitive == PRIM_DIV ? step.top : step.bottom;
    Wide added = step.primitive == PRIM_ADD ? (Wide)step.top * line.divisor : 0;
    Wide numbers[] = {line.slope * times, line.offset * times + added, line.divisor * over};
    if (numbers[2] == 0)
        return false;
    Wide common = wide_gcd(wide_gcd(numbers[0], numbers[1]), numbers[2]) * (over < 0 ? -1 : 1);
    for (int i = 0; i < COUNT(numbers); i++) {
        numbers[i] /= common;
        if (numbers[i] > LARGEST_NUMBER || numbers[i] < -LARGEST_NUMBER)
            return false;
    }
    *result = (Line){(int64_t)numbers[0], (int64_t)numbers[1], (int64_t)numbers[2]};
    return true;
}

static bool same_steps(const void *stored, const void *wanted)
{
    const FloatSteps *a = stored, *b = wanted;
    return a->before == b->before && a->last.primitive == b->last.primitive && a->last.top == b->last.top &&
           a->last.bottom == b->last.bottom && a->last.dtype == b->last.dtype;
}

FloatSteps *float_steps_then(Context *context, FloatSteps *before, FloatStep step)
{
    FloatSteps wanted = {.before = before, .last = step, .count = before ? before->count + 1 : 1};
    if (wanted.count > MOST_STEPS || !line_after(before ? before->line : (Line){1, 0, 1}, step, &wanted.line))
        return NULL;
    uint64_t hash =
        hash_mix(hash_mix((uintptr_t)before + step.primitive, (uint64_t)step.top), (uint64_t)step.bottom);
    FloatSteps *steps = map_get_hashed(&context->float_steps, hash, &wanted, same_steps);
    if (!steps) {
        steps = COPY_ARRAY(&context->arena, FloatSteps, &wanted, 1);
        map_put_hashed(&context->arena, &context->float_steps, hash, steps, same_steps, steps);
    }
    return steps;
}

Line float_steps_line(const FloatSteps *steps)
{
    return steps->line;
}

static double constant_of(const FloatStep *step)
{
    double constant = (double)step->top / (double)step->bottom;
    return step->dtype == F32 ? (float)constant : constant;
}

/* Rounding an f64 sum, product or quotient of two f32 numbers to f32 gives what f32 arithmetic does. */
static double take_step(const FloatStep *step, double constant, double x)
{
    x = step->primitive == PRIM_ADD   ? x + constant
        : step->primitive == PRIM_MUL ? x * constant
                                      : x / constant;
    return step->dtype == F32 ? (float)x : x;
}

double float_step_apply(FloatStep step, double x)
{
    return take_step(&step, constant_of(&step), x);
}

/* The steps in order, as a run takes them. */
typedef struct Replay {
    FloatStep steps[MOST_STEPS];
    double constants[MOST_STEPS];
    int count;
    bool has_f32;
} Replay;

static Replay replay_of(const FloatSteps *steps)
{
    Replay replay = {.count = steps->count};
    for (; steps; steps = steps->before) {
        replay.steps[steps->count - 1] = steps->last;
        replay.constants[steps->count - 1] = constant_of(&steps->last);
        replay.has_f32 |= steps->last.dtype == F32;
    }
    return replay;
}

static double replay_at(const Replay *replay, int64_t size)
{
    double x = (double)size;
    for (int i = 0; i < replay->count; i++)
        x = take_step(&replay->steps[i], replay->constants[i], x);
    return x;
}

/* A fraction as whole + rest / divisor, with 0 <= rest < divisor. */
typedef struct Mixed {
    int64_t whole, rest;
} Mixed;

static Mixed mixed(int64_t top, int64_t divisor)
{
    int64_t rest = top % divisor;
    return (Mixed){top / divisor - (rest < 0), rest < 0 ? rest + divisor : rest};
}

/* Each step is monotonic. So among the sizes for which the line gives one integer, the first and the last
 * decide. The nearest integer is the floor of the line plus 1/2, less 1 at a tie that this would make odd. */
static int64_t find_first_miss(const FloatSteps *steps, bool to_nearest)
{
    Replay replay = replay_of(steps);
    int64_t divisor = 2 * steps->line.divisor,
            horizon = replay.has_f32 ? FLOAT_STEPS_HORIZON : ORDINARY_SIZES;
    Mixed slope = mixed(2 * steps->line.slope, divisor);
    Mixed at = mixed(2 * steps->line.offset + (to_nearest ? steps->line.divisor : 0), divisor);
    int64_t previous = INT64_MIN, run_start = 0;
    for (int64_t size = 0; size < horizon; size++) {
        int64_t meant = at.whole - (to_nearest && at.rest == 0 && at.whole % 2);
        if (meant != previous || size == horizon - 1) {
            double last = replay_at(&replay, size - 1), first = replay_at(&replay, size);
            if (size > run_start + 1 && (to_nearest ? nearbyint(last) : floor(last)) != (double)previous)
                return run_start + 1;
            if (size > ORDINARY_SIZES && fabs(first) >= FLOAT_STEPS_HORIZON)
                break;
            if ((to_nearest ? nearbyint(first) : floor(first)) != (double)meant || fabs(first) >= 0x1p53)
                return size;
            previous = meant;
            run_start = size;
        }
        at.rest += slope.rest;
        at.whole += slope.whole + (at.rest >= divisor);
        at.rest -= at.rest >= divisor ? divisor : 0;
    }
    return INT64_MAX;
}

int64_t float_steps_first_miss(Graph *graph, FloatSteps *steps, ToInteger rounding)
{
    Map *tried = &graph->building->tried_steps;
    if (!map_get(tried, steps) && tried->count >= MOST_SEARCHES)
        return 0;
    map_put(&graph->arena, tried, steps, steps);
    if (!steps->is_tried[rounding])
        steps->first_miss[rounding] = find_first_miss(steps, rounding == ROUND_TO_NEAREST);
    steps->is_tried[rounding] = true;
    return steps->first_miss[rounding];
}
