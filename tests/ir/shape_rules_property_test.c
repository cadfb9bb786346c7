/* Inferred shapes and constraints against what happens. A random graph is written as text while plain integer
 * arithmetic follows its shapes at every small size. At each of those sizes, the constraints and the
 * reference engine must agree with it on whether the graph runs, and on the shape of every value. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "runtime/execution.h"
#include "support/random_graph.h"
#include "support/workbench.h"
#include "symshape/solved/solve.h"

#include <string.h>

enum { RANK = 3, SIDE = 8, POINTS = SIDE * SIDE, INPUTS = 3, VALUES = 10, LARGEST_COUNT = 20000 };

typedef int64_t Shape[RANK];

typedef struct Model {
    Dice dice;
    Text body;
    int count;
    Shape shapes[VALUES][POINTS];
    bool runs[POINTS];
} Model;

/* The op that is being added: its text, and whether it is defined at each size. */
typedef struct NextOp {
    Model *model;
    int x, y, axis;
    const char *text;
    bool runs[POINTS];
} NextOp;

static int roll(NextOp *next, int low, int high)
{
    return low + dice_below(&next->model->dice, high - low + 1);
}

static int64_t *result_at(NextOp *next, int point)
{
    return next->model->shapes[next->model->count][point];
}

static const int64_t *other_at(const NextOp *next, int point)
{
    return next->model->shapes[next->y][point];
}

typedef struct Size {
    const char *text;
    int a, b, constant, divisor; /* (a*A + b*B + constant) // divisor, never of a negative sum */
} Size;

static int64_t size_at(const Size *size, int point)
{
    return ((size->a * (point % SIDE)) + (size->b * (point / SIDE)) + size->constant) / size->divisor;
}

static const Size *random_size(NextOp *next, bool may_be_negative)
{
    enum { NEGATIVE = 5 };
    static const Size sizes[] = {{"0", 0, 0, 0, 1},      {"1", 0, 0, 1, 1},     {"2", 0, 0, 2, 1},
                                 {"3", 0, 0, 3, 1},      {"A", 1, 0, 0, 1},     {"B", 0, 1, 0, 1},
                                 {"B // 2", 0, 1, 0, 2}, {"A + 1", 1, 0, 1, 1}, {"-1", 0, 0, -1, 1},
                                 {"-3", 0, 0, -3, 1},    {"-A", -1, 0, 0, 1},   {"A - B", 1, -1, 0, 1},
                                 {"B - 2", 0, 1, -2, 1}};
    return &sizes[roll(next, 0, COUNT(sizes) - 1 - (may_be_negative ? 0 : NEGATIVE))];
}

static int64_t slice_bound(int64_t bound, int64_t size, int stride)
{
    int64_t position = bound < 0 ? bound + size : bound;
    return stride > 0 ? MIN(MAX(position, 0), size) : MIN(MAX(position, -1), size - 1);
}

static void add_slice(NextOp *next)
{
    const Size *start = random_size(next, true);
    const Size *end = roll(next, 0, 3) ? random_size(next, true) : NULL;
    int stride = roll(next, 0, 3) ? roll(next, 1, 3) : -roll(next, 1, 2);
    next->text =
        arena_format(bench.arena, "slice(%%v%d) {axes = [%d], starts = [%s], ends = [%s], steps = [%d]}",
                     next->x, next->axis, start->text, end ? end->text : "9223372036854775807", stride);
    for (int point = 0; point < POINTS; point++) {
        int64_t *size = &result_at(next, point)[next->axis];
        int64_t at = slice_bound(size_at(start, point), *size, stride);
        int64_t stop = slice_bound(end ? size_at(end, point) : INT64_MAX, *size, stride);
        for (*size = 0; stride > 0 ? at < stop : at > stop; at += stride)
            ++*size;
    }
}

static void add_reshape(NextOp *next)
{
    const Size *sizes[RANK];
    int unknown = roll(next, 0, 4) ? next->axis : -1;
    for (int i = 0; i < RANK; i++)
        sizes[i] = random_size(next, false);
    next->text = arena_format(bench.arena, "reshape(%%v%d) {shape = [%s, %s, %s]}", next->x,
                              unknown == 0 ? "-1" : sizes[0]->text, unknown == 1 ? "-1" : sizes[1]->text,
                              unknown == 2 ? "-1" : sizes[2]->text);
    for (int point = 0; point < POINTS; point++) {
        int64_t *shape = result_at(next, point);
        int64_t total = shape[0] * shape[1] * shape[2];
        for (int i = 0; i < RANK; i++)
            shape[i] = i == unknown ? 1 : size_at(sizes[i], point);
        int64_t rest = shape[0] * shape[1] * shape[2];
        next->runs[point] &= unknown < 0 ? rest == total : rest > 0 && total % rest == 0;
        if (unknown >= 0 && rest > 0)
            shape[unknown] = total / rest;
    }
}

static void add_concat(NextOp *next)
{
    next->text = arena_format(bench.arena, "concat(%%v%d, %%v%d) {axis = %d}", next->x, next->y, next->axis);
    for (int point = 0; point < POINTS; point++) {
        for (int i = 0; i < RANK; i++)
            next->runs[point] &= i == next->axis || result_at(next, point)[i] == other_at(next, point)[i];
        result_at(next, point)[next->axis] += other_at(next, point)[next->axis];
    }
}

static void broadcast_axis(NextOp *next, int point, int axis)
{
    int64_t *size = &result_at(next, point)[axis];
    int64_t other = other_at(next, point)[axis];
    next->runs[point] &= *size == other || *size == 1 || other == 1;
    *size = *size == 1 ? other : *size;
}

static void add_sum_of_two(NextOp *next)
{
    next->text = arena_format(bench.arena, "add(%%v%d, %%v%d)", next->x, next->y);
    for (int point = 0; point < POINTS; point++)
        for (int i = 0; i < RANK; i++)
            broadcast_axis(next, point, i);
}

static void add_matmul(NextOp *next)
{
    next->text = arena_format(bench.arena, "matmul(%%v%d, %%v%d)", next->x, next->y);
    for (int point = 0; point < POINTS; point++) {
        broadcast_axis(next, point, 0);
        next->runs[point] &= result_at(next, point)[2] == other_at(next, point)[1];
        result_at(next, point)[2] = other_at(next, point)[2];
    }
}

static void add_transpose(NextOp *next)
{
    next->text = arena_format(bench.arena, "transpose(%%v%d) {perm = [1, 2, 0]}", next->x);
    for (int point = 0; point < POINTS; point++)
        for (int i = 0; i < RANK; i++)
            result_at(next, point)[i] = next->model->shapes[next->x][point][(i + 1) % RANK];
}

static void add_reduction(NextOp *next)
{
    next->text = arena_format(bench.arena, "mean(%%v%d) {axes = [%d], keepdim = true}", next->x, next->axis);
    for (int point = 0; point < POINTS; point++)
        result_at(next, point)[next->axis] = 1;
}

static void add_pooling(NextOp *next)
{
    int window = roll(next, 1, 3);
    int stride = roll(next, 1, 3);
    int padding = roll(next, 0, window / 2);
    bool ceil_mode = roll(next, 0, 1);
    next->text = arena_format(
        bench.arena,
        "avg_pool(%%v%d) {window = [%d], strides = [%d], low = [%d], high = [%d], ceil_mode = %s}", next->x,
        window, stride, padding, padding, ceil_mode ? "true" : "false");
    for (int point = 0; point < POINTS; point++) {
        int64_t *size = &result_at(next, point)[2];
        int64_t count = 0;
        int64_t last_start = *size + padding - window + (ceil_mode ? stride - 1 : 0);
        for (int64_t start = -padding; start <= last_start; start += stride)
            count += !ceil_mode || start < *size || start + stride <= last_start;
        next->runs[point] &= count > 0;
        *size = count;
    }
}

/* An op is kept if the graph still runs at some size. */
static void try_step(Model *model)
{
    static void (*const kinds[])(NextOp *) = {add_slice,     add_slice,      add_reshape,
                                              add_concat,    add_sum_of_two, add_matmul,
                                              add_transpose, add_reduction,  add_pooling};
    NextOp next = {.model = model};
    next.x = roll(&next, MAX(model->count - 3, 0), model->count - 1);
    next.y = roll(&next, 0, model->count - 1);
    next.axis = roll(&next, 0, RANK - 1);
    memcpy(next.runs, model->runs, sizeof next.runs);
    memcpy(model->shapes[model->count], model->shapes[next.x], sizeof model->shapes[0]);
    kinds[roll(&next, 0, COUNT(kinds) - 1)](&next);
    int running = 0;
    for (int point = 0; point < POINTS; point++) {
        const int64_t *shape = result_at(&next, point);
        if ((shape[0] + 1) * (shape[1] + 1) * (shape[2] + 1) > LARGEST_COUNT)
            return;
        running += next.runs[point];
    }
    if (running < 3)
        return;
    text_format(&model->body, "  %%v%d = %s\n", model->count++, next.text);
    memcpy(model->runs, next.runs, sizeof next.runs);
}

static const char *write_model(Model *model)
{
    model->body = (Text){.arena = bench.arena};
    text_add(&model->body, "func @main(%v0: f32[A, 2, B], %v1: f32[B, A, 1], %v2: f32[1, B, A + 2]) {\n");
    for (int point = 0; point < POINTS; point++) {
        int64_t a = point % SIDE;
        int64_t b = point / SIDE;
        const Shape inputs[INPUTS] = {{a, 2, b}, {b, a, 1}, {1, b, a + 2}};
        for (int i = 0; i < INPUTS; i++)
            memcpy(model->shapes[i][point], inputs[i], sizeof(Shape));
        model->runs[point] = true;
    }
    for (model->count = INPUTS; model->count < VALUES;)
        try_step(model);
    for (int i = INPUTS; i < VALUES; i++)
        text_format(&model->body, "%s%%v%d", i == INPUTS ? "  return " : ", ", i);
    text_add(&model->body, "\n}\n");
    return text_string(&model->body);
}

typedef struct Trial {
    const Model *model;
    const Graph *graph;
    Execution *execution;
    int point;
} Trial;

static void expect_that(const Trial *trial, bool holds, const char *what)
{
    if (!holds)
        ck_abort_msg("%s at A=%d B=%d in\n%s", what, trial->point % SIDE, trial->point / SIDE,
                     text_string(&trial->model->body));
}

static Dim size_of_symbol(void *user, Dim symbol)
{
    const Trial *trial = user;
    return dim_like(symbol, dim_symbol_name(symbol)[0] == 'A' ? trial->point % SIDE : trial->point / SIDE);
}

static void run(void *argument)
{
    static float zeros[SIDE * (SIDE + 2) * 2];
    const Trial *trial = argument;
    Tensor inputs[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        inputs[i] = (Tensor){.dtype = F32, .rank = RANK, .data = zeros};
        memcpy(inputs[i].shape, trial->model->shapes[i][trial->point], sizeof(Shape));
    }
    execution_run(trial->execution, inputs);
}

static void check_point(Trial *trial, Preds accepts)
{
    bool runs = trial->model->runs[trial->point];
    bool accepted = true;
    for (int i = 0; i < accepts.count; i++)
        accepted &=
            pred_substitute(accepts.items[i], size_of_symbol, trial) == pred_bool(trial->graph->pool, true);
    expect_that(trial, accepted == runs, "the accepted sizes are wrong");
    expect_that(trial, protect(bench.env, run, trial) == runs,
                runs ? bench.env->error.message : "the engine runs");
    for (int i = 0; i < VALUES - INPUTS && runs; i++) {
        const int64_t *shape = trial->model->shapes[INPUTS + i][trial->point];
        const Dim *dims = trial->graph->outputs.items[i].value->type.dims;
        for (int axis = 0; axis < RANK; axis++) {
            Dim simplest = facts_simplify(trial->graph->facts, dims[axis]);
            expect_that(trial, dim_is(dim_substitute(simplest, size_of_symbol, trial), shape[axis]),
                        "a dim is wrong");
            expect_that(trial, execution_output(trial->execution, i)->shape[axis] == shape[axis],
                        "a result is wrong");
        }
    }
}

BENCH_TEST(shapes_and_constraints_match_every_small_size)
{
    Model *model = NEW(bench.arena, Model);
    model->dice = seeded_dice(index);
    for (int round = 0; round < 10; round++) {
        Graph *graph = bench_parse(write_model(model));
        Preds accepts = facts_accepts(graph->facts, bench.arena);
        Program *program =
            program_new(run_passes(graph, &(Pipeline){0}), ENGINE_REFERENCE, cpu_target_new(bench.env));
        Trial trial = {model, graph, execution_new(bench.env, program, &(ExecutionOptions){.threads = 1}), 0};
        for (; trial.point < POINTS; trial.point++)
            check_point(&trial, accepts);
        execution_free(trial.execution);
        program_free(program);
    }
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, shapes_and_constraints_match_every_small_size, 0, 8);
}
