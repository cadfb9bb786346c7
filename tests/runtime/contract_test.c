/* The contractions in each instruction set against plain loops, on seeded random problems. */
#include "runtime/cpu/contract/contract.h"
#include "support/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Operand {
    ContractLayout layout;
    float *data;
} Operand;

typedef struct Problem {
    Env env;
    Arena arena;
    uint64_t seed;
    ContractSpec spec;
    ContractSizes sizes;
    ContractData data;
    Operand x, w;
    int64_t rows, columns, result_size;
} Problem;

static int64_t between(Problem *p, int64_t low, int64_t high)
{
    p->seed = p->seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)((p->seed >> 33) % (uint64_t)(high - low + 1));
}

static bool one_in(Problem *p, int64_t n)
{
    return between(p, 1, n) == 1;
}

static float *random_floats(Problem *p, int64_t count)
{
    float *floats = NEW_ARRAY(&p->arena, float, count);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)between(p, -1000, 1000) / 1000;
    return floats;
}

/* Lays out a shape with one axis innermost, and sometimes with gaps or backwards. */
static void fill_operand(Problem *p, Operand *operand, int innermost)
{
    ContractLayout *layout = &operand->layout;
    int64_t size = 1, first = 0;
    for (int i = layout->rank; i >= 0; i--) {
        int axis = i == layout->rank ? innermost : i;
        if (i == innermost)
            continue;
        layout->strides[axis] = size;
        if (layout->shape[axis] > 0 && one_in(p, 16)) {
            layout->strides[axis] = -size;
            first += size * (layout->shape[axis] - 1);
        }
        size *= layout->shape[axis] + (one_in(p, 12) || layout->shape[axis] == 0);
    }
    operand->data = random_floats(p, size) + first;
}

static void make_constant(Problem *p)
{
    p->spec.weights = p->w.data;
    p->spec.weight_layout = p->w.layout;
    p->spec.column_scale = one_in(p, 2) ? random_floats(p, p->columns) : NULL;
}

static int64_t some_size(Problem *p, int64_t large)
{
    return one_in(p, 3) ? between(p, 1, large) : between(p, one_in(p, 8) ? 0 : 1, 19);
}

static void make_matmul(Problem *p)
{
    bool constant = one_in(p, 2);
    int rank = (int)between(p, 2, 4);
    ContractLayout *x = &p->x.layout, *w = &p->w.layout, *result = &p->sizes.result;
    x->rank = w->rank = result->rank = rank;
    for (int axis = 0; axis < rank - 2; axis++) {
        int64_t size = between(p, 1, 3);
        x->shape[axis] = !constant && one_in(p, 3) ? 1 : size;
        w->shape[axis] = constant || one_in(p, 3) ? 1 : size;
        result->shape[axis] = MAX(x->shape[axis], w->shape[axis]);
    }
    x->shape[rank - 2] = result->shape[rank - 2] = one_in(p, 5) ? 1 : some_size(p, 170);
    x->shape[rank - 1] = w->shape[rank - 2] = some_size(p, 600);
    w->shape[rank - 1] = result->shape[rank - 1] = p->columns = one_in(p, 6) ? 128 : some_size(p, 300);
    fill_operand(p, &p->x, rank - 1 - one_in(p, 4));
    fill_operand(p, &p->w, rank - 1 - one_in(p, 2));
    p->result_size = p->rows = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        result->strides[axis] = p->result_size;
        p->result_size *= result->shape[axis] + one_in(p, 6);
        p->rows *= axis < rank - 1 ? result->shape[axis] : 1;
    }
    if (constant)
        make_constant(p);
}

static void make_axis(Problem *p, int axis, bool plain_3x3)
{
    ContractSpec *spec = &p->spec;
    int64_t window = one_in(p, 3) ? 1 : between(p, 2, spec->spatial == 1 && one_in(p, 2) ? 80 : 7);
    spec->strides[axis] = one_in(p, 3) ? between(p, 2, 3) : 1;
    spec->dilations[axis] = one_in(p, 5) ? 2 : 1;
    spec->input_dilations[axis] =
        spec->kind == CONTRACT_CONV && !spec->planar && one_in(p, 5) ? between(p, 2, 3) : 1;
    if (plain_3x3) {
        window = 3;
        spec->strides[axis] = spec->dilations[axis] = spec->input_dilations[axis] = 1;
    }
    int64_t size = between(p, one_in(p, 9) ? 0 : 1, (int64_t[]){200, 22, 6}[spec->spatial - 1]);
    int64_t low = one_in(p, 2) ? (window - 1) / 2 : between(p, -1, window), high = between(p, 0, window - 1);
    int64_t room =
        (size - 1) * spec->input_dilations[axis] + low + high - (window - 1) * spec->dilations[axis];
    p->x.layout.shape[2 + axis] = size;
    p->w.layout.shape[2 + axis] = p->sizes.window[axis] = window;
    p->sizes.low[axis] = low;
    p->sizes.result.shape[2 + axis] = MAX(room, 0) / spec->strides[axis] + 1;
    p->rows *= p->sizes.result.shape[2 + axis];
}

/* Chooses the groups, and the channels and filters of one. */
static void choose_channels(Problem *p, bool plain_3x3, int64_t *channels, int64_t *filters)
{
    if (plain_3x3) {
        *channels = between(p, 16, 40);
        *filters = between(p, 16, 90);
    } else if (p->spec.planar) {
        p->spec.groups = between(p, 1, 7);
        *channels = *filters = 1;
    } else if (p->spec.kind != CONTRACT_CONV || one_in(p, 4)) {
        p->spec.groups = one_in(p, 2) ? between(p, 1, 150) : 8 * between(p, 1, 12);
        *channels = *filters = 1;
    } else if (one_in(p, 8)) {
        p->spec.groups = between(p, 2, 40);
        *channels = *filters = 4;
    } else if (one_in(p, 10)) {
        *channels = between(p, 257, 300);
        *filters = between(p, 1, 9);
    } else {
        p->spec.groups = one_in(p, 3) ? between(p, 2, 7) : 1;
        *channels = some_size(p, 40);
        *filters = one_in(p, 4) ? between(p, 1, 3) : some_size(p, 80);
    }
}

static void make_sliding(Problem *p)
{
    bool conv = p->spec.kind == CONTRACT_CONV, plain_3x3 = conv && one_in(p, 5);
    int64_t channels, filters;
    p->spec.planar = !plain_3x3 && one_in(p, 5);
    bool has_images_last = conv && one_in(p, 6); /* as in the gradient of weights */
    choose_channels(p, plain_3x3, &channels, &filters);
    p->spec.spatial = plain_3x3 ? 2 : (int)between(p, 1, 3);
    ContractLayout *x = &p->x.layout, *w = &p->w.layout, *result = &p->sizes.result;
    x->rank = w->rank = result->rank = 2 + p->spec.spatial;
    x->shape[0] = result->shape[0] = p->rows =
        has_images_last ? between(p, 6, 14) : between(p, one_in(p, 20) ? 0 : 1, 2);
    x->shape[1] = channels * p->spec.groups;
    w->shape[0] = result->shape[1] = p->columns = filters * p->spec.groups;
    w->shape[1] = channels;
    for (int axis = 0; axis < p->spec.spatial; axis++)
        make_axis(p, axis, plain_3x3);
    fill_operand(p, &p->x, has_images_last ? 0 : one_in(p, 4) != p->spec.planar ? x->rank - 1 : 1);
    fill_operand(p, &p->w, one_in(p, 4) ? 0 : w->rank - 1);
    result->strides[result->rank - 1] = p->columns + (!p->spec.planar && one_in(p, 4));
    p->result_size = p->rows * result->strides[result->rank - 1];
    if (conv && !p->spec.planar && (plain_3x3 || one_in(p, 2)))
        make_constant(p);
}

/* The offset of a row, given as a flat index over the result's axes before the last. */
static int64_t matmul_offset(const Problem *p, const ContractLayout *layout, int64_t row, bool has_rows)
{
    int64_t offset = 0;
    for (int axis = layout->rank - 2; axis >= 0; row /= p->sizes.result.shape[axis--])
        if (layout->shape[axis] > 1 && (has_rows || axis < layout->rank - 2))
            offset += row % p->sizes.result.shape[axis] * layout->strides[axis];
    return offset;
}

static int64_t result_offset(const Problem *p, int64_t row, int64_t column)
{
    const ContractLayout *result = &p->sizes.result;
    if (p->spec.planar) {
        int64_t area = p->rows / result->shape[0];
        return (row / area * p->columns + column) * area + row % area;
    }
    return column + (p->spec.kind == CONTRACT_MATMUL ? matmul_offset(p, result, row, true)
                                                     : row * result->strides[result->rank - 1]);
}

static double plain_matmul(const Problem *p, int64_t row, int64_t column)
{
    const ContractLayout *x = &p->x.layout, *w = &p->w.layout;
    int last = x->rank - 1;
    int64_t in_x = matmul_offset(p, x, row, true),
            in_w = matmul_offset(p, w, row, false) + column * w->strides[last];
    double sum = 0;
    for (int64_t k = 0; k < x->shape[last]; k++)
        sum += (double)p->x.data[in_x + k * x->strides[last]] * p->w.data[in_w + k * w->strides[last - 1]];
    return sum;
}

static bool locate_tap(const Problem *p, int64_t row, int64_t tap, int64_t *in_x, int64_t *in_w)
{
    for (int axis = p->spec.spatial - 1; axis >= 0; axis--) {
        int64_t k = tap % p->sizes.window[axis], position = row % p->sizes.result.shape[2 + axis];
        int64_t place = position * p->spec.strides[axis] + k * p->spec.dilations[axis] - p->sizes.low[axis];
        int64_t element = place / p->spec.input_dilations[axis];
        if (place < 0 || place % p->spec.input_dilations[axis] || element >= p->x.layout.shape[2 + axis])
            return false;
        *in_x += element * p->x.layout.strides[2 + axis];
        *in_w += k * p->w.layout.strides[2 + axis];
        tap /= p->sizes.window[axis];
        row /= p->sizes.result.shape[2 + axis];
    }
    *in_x += row * p->x.layout.strides[0];
    return true;
}

static double plain_sliding(const Problem *p, int64_t row, int64_t column)
{
    const ContractLayout *x = &p->x.layout, *w = &p->w.layout;
    int64_t taps = 1, channel = column / (p->columns / p->spec.groups) * w->shape[1];
    for (int axis = 0; axis < p->spec.spatial; axis++)
        taps *= p->sizes.window[axis];
    double total = p->spec.kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t in_x = channel * x->strides[1], in_w = column * w->strides[0];
        if (!locate_tap(p, row, tap, &in_x, &in_w))
            continue;
        for (int64_t k = 0; k < w->shape[1]; k++) {
            double term = p->x.data[in_x + k * x->strides[1]];
            term *= p->spec.kind == CONTRACT_CONV ? p->w.data[in_w + k * w->strides[1]] : 1;
            total = p->spec.kind == CONTRACT_WINDOW_MAX ? fmax(total, term) : total + term;
        }
    }
    return total;
}

static float marker(int64_t offset)
{
    return (float)(1 + offset % 11);
}

static void add_markers(void *user, const ResultBlock *block)
{
    const Problem *p = user;
    for (int64_t row = block->row; row < block->row + block->rows; row++)
        for (int64_t column = block->column; column < block->column + block->columns; column++) {
            int64_t offset = p->spec.planar ? row : result_offset(p, row, column);
            p->data.result[offset] += marker(offset);
        }
}

static double expected_at(const Problem *p, int64_t row, int64_t column)
{
    double value =
        p->spec.kind == CONTRACT_MATMUL ? plain_matmul(p, row, column) : plain_sliding(p, row, column);
    value *= p->spec.column_scale ? p->spec.column_scale[column] : 1;
    value += p->data.bias ? p->data.bias[column] : 0;
    value += p->data.addend ? p->data.addend[result_offset(p, row, column)] : 0;
    value = p->data.clamp ? fmin(fmax(value, p->data.low), p->data.high) : value;
    return value + (p->data.epilogue ? marker(result_offset(p, row, column)) : 0);
}

/* Runs the tasks backwards, on scratch and a result that are full of NaNs. */
static float *run_tasks(Problem *p, ContractInstance *instance, int threads)
{
    p->sizes.threads = threads;
    contraction_bind(&p->env, instance, &p->sizes);
    p->data.result = NEW_ARRAY(&p->arena, float, p->result_size);
    memset(p->data.result, 0xFF, (size_t)p->result_size * sizeof(float));
    void *scratch = memset(env_alloc_buffer(&p->env, instance->scratch_bytes), 0xFF, instance->scratch_bytes);
    for (int64_t task = instance->task_count - 1; task >= 0; task--)
        contraction_run(instance, &p->data, task, scratch);
    return p->data.result;
}

/* Compares every element of a small result, and a spread of those of a large one. */
static void check_values(Problem *p, const float *result, int seed)
{
    int64_t written = 0, count = p->rows * p->columns;
    for (int64_t i = 0; i < p->result_size; i++)
        written += !isnan(result[i]);
    ck_assert_msg(written == count, "seed %d wrote %ld of %ld", seed, (long)written, (long)count);
    for (int64_t i = count - 1; i >= 0; i -= between(p, 1, 1 + count / 400)) {
        int64_t row = i / p->columns, column = i % p->columns;
        double expected = expected_at(p, row, column), got = result[result_offset(p, row, column)];
        if (got != expected && !(fabs(got - expected) <= 1e-4))
            ck_abort_msg("%s, seed %d, [%ld, %ld]: %g is not %g", isa_name(p->spec.isa), seed, (long)row,
                         (long)column, got, expected);
    }
}

static void check_problem(Isa isa, ContractKind kind, int seed)
{
    Problem problem = {
        .seed = (uint64_t)seed * 7919 + kind,
        .spec = {.kind = kind, .isa = isa, .groups = 1, .x_dtype = F32, .weight_format.dtype = F32}};
    Problem *p = &problem;
    setenv("DIMC_TUNING", seed % 2 ? "amd" : "intel", true);
    env_init(&p->env, NULL, 0);
    p->arena.env = &p->env;
    if (kind == CONTRACT_MATMUL)
        make_matmul(p);
    else
        make_sliding(p);
    p->sizes.x = p->x.layout;
    p->sizes.w = p->w.layout;
    p->data = (ContractData){.x = p->x.data, .w = p->w.data, .clamp = one_in(p, 3), .low = -2, .high = 3};
    p->data.bias = !p->spec.planar && one_in(p, 2) ? random_floats(p, p->columns) : NULL;
    p->data.addend = one_in(p, 2) ? random_floats(p, p->result_size) : NULL;
    p->data.epilogue = one_in(p, 2) ? add_markers : NULL;
    p->data.user = p;
    ContractInstance instance = contraction_instance_new(&p->arena, contraction_new(&p->arena, &p->spec));
    const float *alone = run_tasks(p, &instance, 1), *shared = run_tasks(p, &instance, 5);
    check_values(p, alone, seed);
    ck_assert_msg(memcmp(alone, shared, (size_t)p->result_size * sizeof(float)) == 0,
                  "seed %d depends on the threads", seed);
    arena_free(&p->arena);
    env_finish(&p->env);
}

static void check_kind(ContractKind kind, int count)
{
    for (Isa isa = ISA_PORTABLE; isa < ISA_COUNT; isa++)
        for (int seed = 0; isa_available(isa) && seed < count; seed++)
            check_problem(isa, kind, seed);
}

START_TEST(matmul_matches_plain_loops)
{
    check_kind(CONTRACT_MATMUL, 300);
}
END_TEST

START_TEST(conv_matches_plain_loops)
{
    check_kind(CONTRACT_CONV, 600);
}
END_TEST

START_TEST(windows_match_plain_loops)
{
    check_kind(CONTRACT_WINDOW_MAX, 80);
    check_kind(CONTRACT_WINDOW_SUM, 80);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, matmul_matches_plain_loops);
    tcase_add_test(tests, conv_matches_plain_loops);
    tcase_add_test(tests, windows_match_plain_loops);
}
