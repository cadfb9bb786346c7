/* The reference engine on small cases whose results follow from the definitions in ir/primitive.h. The
 * operands are inputs, so the builder folds nothing. Every primitive must have a case. */
#include "frontend/text/read.h"
#include "ir/shapes/primitives.h"
#include "runtime/reference/reference.h"
#include "support/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPERANDS = 5 };

typedef struct Case {
    const char *op, *attrs;
    const char *operands[MOST_OPERANDS]; /* each a type, then its elements */
    const char *expected;                /* the elements, or "!" and the problem */
} Case;

#define LOWEST "-9223372036854775808"

#define BOXES "f32[1, 3, 4] 0 0 2 2  0 0 2 3  6 6 5 5", "f32[1, 2, 3] 2 3 1  7 7 -inf"

static const Case CASES[] = {
    {"neg", "", {"i64[2] " LOWEST " 3"}, LOWEST " -3"},
    {"abs", "", {"i8[2] -128 -5"}, "-128 5"},
    {"iota", "size = 3", {NULL}, "0 1 2"},
    {"random_key", "stream = 5", {NULL}, "4958333822027886131"},
    {"random_key", "seed = 5", {NULL}, "1156091090670767287"},
    {"exp", "", {"f32[3] 0 1 -inf"}, "1 2.71828175 0"},
    {"expm1", "", {"f32[2] 0x1p-40 -inf"}, "0x1p-40 -1"},
    {"log", "", {"f32[4] 1 2 0 -1"}, "0 0.693147182 -inf nan"},
    {"log1p", "", {"f32[2] 0x1p-40 -1"}, "0x1p-40 -inf"},
    {"sqrt", "", {"f16[2] 6.25 -1"}, "2.5 nan"},
    {"tanh", "", {"f32[2] 1 -inf"}, "0.761594176 -1"},
    {"erf", "", {"f32[2] 1 -inf"}, "0.842700779 -1"},
    {"sin", "", {"f32[2] 1 inf"}, "0.841470957 nan"},
    {"cos", "", {"f32[2] 1 0"}, "0.540302277 1"},
    {"floor", "", {"f64[2] 1.5 -0.5"}, "1 -1"},
    {"round", "", {"f32[4] 0.5 1.5 2.5 -2.5"}, "0 2 2 -2"},
    {"sigmoid", "", {"f64[3] -1000 0 1000"}, "0 0.5 1"},
    {"logical_not", "", {"u8[2] 0 15"}, "255 240"},
    {"logical_not", "", {"bool[2] 0 1"}, "1 0"},
    {"cast", "to = i8", {"f32[4] nan 1e9 -1e9 -1.9"}, "0 127 -128 -1"},
    {"bitcast", "to = u16", {"f16[2] 1 -2"}, "15360 49152"},
    {"add", "", {"u8[2, 1] 250 1", "u8[2] 10 0"}, "4 250 11 1"},
    {"add", "", {"bf16[2] 256 256", "bf16[2] 1 3"}, "256 260"},
    {"div", "", {"i64[4] -7 7 " LOWEST " 5", "i64[4] 2 -2 -1 0"}, "-3 -3 " LOWEST " 0"},
    {"rem", "", {"i64[4] -7 7 " LOWEST " 5", "i64[4] 2 -2 -1 0"}, "-1 1 0 5"},
    {"pow", "", {"i8[6] 2 3 -1 -1 0 0", "i8[6] 7 -1 -3 -2 0 -1"}, "-128 0 -1 1 1 0"},
    {"maximum", "", {"f32[3] nan 1 1", "f32[3] 1 nan 2"}, "nan nan 2"},
    {"minimum", "", {"i8[2] -1 5", "i8[] 2"}, "-1 2"},
    {"sub", "", {"u16[2] 0 7", "u16[] 1"}, "65535 6"},
    {"mul", "", {"i32[2] 65536 -3", "i32[2] 65536 4"}, "0 -12"},
    {"atan2", "", {"f32[2] 0 1", "f32[2] -1 0"}, "3.14159274 1.57079637"},
    {"logical_and", "", {"u8[] 12", "u8[] 10"}, "8"},
    {"logical_or", "", {"u8[] 12", "u8[] 10"}, "14"},
    {"logical_xor", "", {"bool[2] 0 1", "bool[] 1"}, "1 0"},
    {"equal", "", {"f32[2] nan -0.0", "f32[2] nan 0"}, "0 1"},
    {"shift_left", "", {"i32[4] 1 1 1 -1", "i32[4] 31 32 -1 1"}, "-2147483648 0 0 -2"},
    {"shift_right", "", {"i32[3] -8 -8 8", "i32[3] 1 99 99"}, "-4 -1 0"},
    {"less", "", {"u64[2] 18446744073709551615 0", "u64[] 1"}, "0 1"},
    {"less_equal", "", {"f32[2] nan 1", "f32[] 1"}, "0 1"},
    {"where", "", {"bool[2, 1] 1 0", "f16[2] 1 2", "f16[] 9"}, "1 2 9 9"},
    {"sum", "axes = [0, 2]", {"i32[2, 2, 2] 1 2 3 4 5 6 7 8"}, "14 22"},
    {"sum", "axes = [0]", {"f32[3] 16777216 1 1"}, "16777218"},
    {"mean", "axes = [1]", {"f32[2, 0]"}, "0 0"},
    {"mean", "axes = [0]", {"i8[3] -100 -100 -99"}, "-99"},
    {"prod", "axes = [0]", {"f64[0]"}, "1"},
    {"reduce_max", "axes = [0]", {"i16[0]"}, "-32768"},
    {"reduce_min", "axes = [1]", {"f32[2, 2] 1 nan 4 3"}, "nan 3"},
    {"argmax", "axis = 0", {"f32[3, 2] 1 2 5 nan 5 nan"}, "1 1"},
    {"argsort", "axis = 0", {"f32[5] 2 nan 1 2 -inf"}, "4 2 0 3 1"},
    {"argsort", "axis = 1, descending = true", {"i8[2, 3] 1 3 1 0 0 7"}, "1 0 2 2 0 1"},
    {"cumsum", "axis = 0", {"u8[2, 2] 200 1 100 2"}, "200 1 44 3"},
    {"cumprod", "axis = 1", {"f32[1, 3] 2 3 4"}, "2 6 24"},
    {"reshape", "shape = [2, 1]", {"i8[1, 2] 1 2"}, "1 2"},
    {"transpose", "perm = [1, 0]", {"i16[2, 3] 1 2 3 4 5 6"}, "1 4 2 5 3 6"},
    {"expand", "shape = [2, 2, 2]", {"f64[2, 1] 1 2"}, "1 1 2 2 1 1 2 2"},
    {"slice", "axes = [1], starts = [99], ends = [-99], steps = [-2]", {"u8[2, 3] 1 2 3 4 5 6"}, "3 1 6 4"},
    {"concat", "axis = 1", {"i32[2, 1] 1 2", "i32[2, 0]", "i32[2, 2] 3 4 5 6"}, "1 3 4 2 5 6"},
    {"pad", "low = [-1], high = [2], interior = [1]", {"i32[3] 1 2 3", "i32[] 9"}, "9 2 9 3 9 9"},
    {"pad", "low = [1], high = [1]", {"i32[0]", "i32[] 9"}, "9 9"},
    {"gather", "axis = 1", {"f32[2, 2] 1 2 3 4", "i8[3] -1 0 1"}, "2 1 2 4 3 4"},
    {"gather", "axis = 0", {"f32[2] 1 2", "i64[] -3"}, "!index -3 is out of range for axis 0 of size 2"},
    {"gather", "axis = 0", {"f32[2, 0]", "u64[] 18446744073709551615"}, "!index 18446744073709551615 is out"},
    {"gather_nd", "batch_dims = 1", {"i32[2, 3] 1 2 3 4 5 6", "i32[2, 1] 2 -3"}, "3 4"},
    {"gather_nd", "", {"i32[2] 1 2", "i32[2, 0]"}, "1 2 1 2"},
    {"scatter_nd", "", {"i32[3] 1 2 3", "i32[2, 1] 0 -3", "i32[2] 7 8"}, "8 2 3"},
    {"scatter_nd", "reduction = \"mul\"", {"i32[3] 1 2 3", "i32[2, 1] 1 1", "i32[2] 7 8"}, "1 112 3"},
    {"scatter_nd", "", {"i32[1] 1", "i32[1, 1] 1", "i32[1] 7"}, "!index 1 is out of range"},
    {"matmul", "", {"f32[2] 1 2", "f32[2, 2, 1] 3 4 5 6"}, "11 17"},
    {"matmul", "", {"i8[2, 2] 100 100 1 2", "i8[2] 1 1"}, "-56 3"},
    {"matmul", "", {"f64[1, 0]", "f64[0, 2]"}, "0 0"},
    {"conv", "low = [1], high = [0], strides = [2]", {"f32[1, 1, 4] 1 2 3 4", "f32[1, 1, 2] 10 1"}, "1 23"},
    {"conv",
     "low = [2], high = [-1], input_dilations = [2]",
     {"i32[1, 1, 3] 1 2 3", "i32[1, 1, 3] 100 10 1"},
     "1 10 102 20"},
    {"conv", "groups = 2, dilations = [2]", {"f16[1, 2, 3] 1 2 3 4 5 6", "f16[2, 1, 2] 1 1 1 -1"}, "4 -2"},
    {"window_max", "window = [2], low = [1], high = [2]", {"f32[1, 1, 2] -3 -4"}, "-3 -3 -4 -inf"},
    {"window_sum",
     "window = [2, 2], strides = [1, 2], high = [0, 1]",
     {"i32[1, 1, 2, 3] 1 2 3 4 5 6"},
     "12 9"},
    /* The first two boxes overlap by 2/3, or with inclusive sides by 3/4. */
    {"suppress_boxes", "", {BOXES, "i64[] 5", "f32[] 0.5"}, "0 0 1  0 0 2  0 1 0  0 1 2"},
    {"suppress_boxes", "", {BOXES, "i64[] 2", "f32[] 0.6666667"}, "0 0 1  0 0 0  0 1 0  0 1 1"},
    {"suppress_boxes", "", {BOXES, "i64[] 5", "f32[] 0.7", "f32[] 2"}, "0 0 1  0 1 0  0 1 1"},
    {"suppress_boxes", "inclusive = true", {BOXES, "i64[] 5", "f32[] 0.7", "f32[] 2"}, "0 0 1  0 1 0"},
    {"suppress_boxes", "decay = 0.9", {BOXES, "i64[] 5", "f32[] 0.7", "f32[] 2"}, "0 0 1  0 1 0"},
    {"suppress_boxes", "centred = true", {BOXES, "i64[] 5", "f32[] 0.5", "f32[] 2"}, "0 0 1  0 1 0"},
    {"suppress_boxes", "", {BOXES, "i64[] -1", "f32[] 0.5"}, ""},
    {"suppress_boxes", "", {BOXES, "i64[] 5", "f32[] 1.5"}, "!from 0 to 1, not 1.5"},
    {"nonzero", "", {"f32[2, 2] 0 nan -0.0 3"}, "0 1 1 1"},
    {"extent", "", {"i32[] -1"}, "!the size -1 is negative"},
};

/* Gives false at the end of the text. */
static bool read_element(const char **text, DType dtype, Scalar *element)
{
    char *end;
    if (dtype_is_float(dtype))
        element->f = strtod(*text, &end);
    else
        element->u = strtoull(*text, &end, 10);
    bool found = end != *text;
    *text = end;
    return found;
}

static Tensor with_memory(Arena *arena, Tensor tensor)
{
    tensor.data = arena_alloc(arena, tensor_checked_bytes(arena->env, &tensor), 1);
    return tensor;
}

static const Node *parse_case(Context *context, const Case *test)
{
    Text inputs = {.arena = &context->arena}, operands = {.arena = &context->arena};
    for (int i = 0; i < MOST_OPERANDS && test->operands[i]; i++) {
        text_format(&inputs, "%%x%d: %.*s,", i, (int)strcspn(test->operands[i], "]") + 1, test->operands[i]);
        text_format(&operands, "%%x%d,", i);
    }
    const char *source = arena_format(&context->arena, "func @main(%s) { %%y = %s(%s) {%s} return %%y }",
                                      text_string(&inputs), test->op, text_string(&operands), test->attrs);
    Blob *content = blob_keep(blob_begin(context->env, strlen(source)));
    memcpy(content->data, source, content->size);
    Graph *graph = text_load(context, &(ModelFile){.name = test->op, .content = content}, &(LoadOptions){0});
    return graph_keep(graph)->outputs.items[0].value->node;
}

static Tensor read_operand(Arena *arena, Type type, const char *text)
{
    Tensor tensor;
    ck_assert(type_is_static(type, &tensor));
    tensor = with_memory(arena, tensor);
    text = strchr(text, ']') + 1;
    Scalar element;
    for (int64_t i = 0; read_element(&text, type.dtype, &element); i++)
        scalar_store(type.dtype, tensor.data, i, element);
    return tensor;
}

static bool run_node(Arena *arena, const Node *node, ReferenceCall *call)
{
    const DecodedOp *op = reference_decode(arena, node);
    Dims dims = op->parameters;
    int64_t *parameters = NEW_ARRAY(arena, int64_t, dims.count), measured = 0;
    for (int i = 0; i < dims.count; i++)
        ck_assert(dim_as_int(dims.items[i], &parameters[i]));
    call->parameters = parameters;
    call->scratch = arena_alloc(arena, reference_scratch_bytes(op, call), 1);
    Tensor *kept = call->result;
    call->result = NULL;
    if (node->defines.count > 0 && !reference_measure(op, call, &measured))
        return false;
    call->result = kept;
    Type type = node->results[0]->type;
    Tensor result = {.dtype = type.dtype, .rank = type.rank};
    for (int axis = 0; axis < type.rank; axis++)
        if (!dim_as_int(type.dims[axis], &result.shape[axis]))
            result.shape[axis] = measured;
    *call->result = with_memory(arena, result);
    return reference_run(op, call);
}

static void check_elements(const Case *test, const Tensor *result)
{
    const char *text = test->expected;
    int64_t count = 0;
    for (Scalar expected; read_element(&text, result->dtype, &expected); count++) {
        ck_assert_msg(count < tensor_count(result), "%s gives too few elements", test->op);
        expected = scalar_cast(expected, dtype_is_float(result->dtype) ? F64 : result->dtype, result->dtype);
        Scalar got = scalar_load(result->dtype, result->data, count);
        bool same = dtype_is_float(result->dtype) ? got.f == expected.f || (isnan(got.f) && isnan(expected.f))
                                                  : got.u == expected.u;
        ck_assert_msg(same, "%s: element %ld is not that of %s", test->op, (long)count, test->expected);
    }
    ck_assert_int_eq(count, tensor_count(result));
}

static void check_cases(void *argument)
{
    Context *context = context_new(argument, PRIMITIVE_OPS, reference_evaluate);
    bool covered[PRIM_COUNT] = {false};
    for (const Case *test = CASES; test < CASES + COUNT(CASES); test++) {
        const Node *node = parse_case(context, test);
        covered[node->op->primitive] = true;
        Tensor operands[MOST_OPERANDS], result = {0};
        for (int i = 0; i < MOST_OPERANDS && test->operands[i]; i++)
            operands[i] = read_operand(&context->arena, node->operands[i]->type, test->operands[i]);
        ReferenceCall call = {.operands = operands, .result = &result};
        bool valid = run_node(&context->arena, node, &call);
        ck_assert_msg(valid == (test->expected[0] != '!'), "%s: '%s'", test->op, call.problem);
        if (valid)
            check_elements(test, &result);
        else
            ck_assert_msg(strstr(call.problem, test->expected + 1), "%s: %s", test->op, call.problem);
        graph_free(node->graph);
    }
    for (int primitive = PRIM_CONST + 1; primitive < PRIM_COUNT; primitive++)
        ck_assert_msg(covered[primitive] || primitive_is_control(primitive), "primitive %d has no case",
                      primitive);
    context_free(context);
}

START_TEST(primitives_follow_their_definitions)
{
    Env env;
    env_init(&env, NULL, 0);
    bool passed = protect(&env, check_cases, &env);
    ck_assert_msg(passed, "%s", env.error.message);
    env_finish(&env);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, primitives_follow_their_definitions);
}
