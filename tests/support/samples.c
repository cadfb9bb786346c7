#include "support/samples.h"

#include "base/dtype.h"

#include <stdio.h>
#include <string.h>

dimc_context *sample_context;

static void open_context(void)
{
    sample_context = dimc_context_new(NULL);
}

static void close_context(void)
{
    dimc_context_free(sample_context);
}

void give_each_test_a_context(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
}

void expect_no_error(void)
{
    ck_assert_msg(dimc_context_status(sample_context) == DIMC_OK, "%s", dimc_context_error(sample_context));
}

void expect_error(dimc_status status, const char *part)
{
    const char *error = dimc_context_error(sample_context);
    ck_assert_msg(dimc_context_status(sample_context) == status && strstr(error, part),
                  "wanted '%s', got '%s'", part, error);
    dimc_context_clear(sample_context);
}

dimc_graph *sample_function(const char *parameters, const char *body)
{
    char text[2048];
    int size = snprintf(text, sizeof text, "func @main(%s) { %s %s }", parameters, body,
                        strstr(body, "return") ? "" : "return %y");
    ck_assert_int_lt(size, sizeof text);
    return dimc_graph_new_from_memory(sample_context, text, (size_t)size, NULL);
}

dimc_program *sample_program(const dimc_graph *graph, const char *passes)
{
    dimc_pass_options pipeline = {.size = sizeof pipeline, .passes = passes};
    dimc_program_options options = {sizeof options, DIMC_ENGINE_REFERENCE, .skip_passes = true};
    dimc_program *program = dimc_program_new(dimc_graph_new_compiled(graph, &pipeline), &options);
    expect_no_error();
    return program;
}

double sample_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return 0.25 + (double)(*seed >> 11) * 0x1p-53;
}

static int64_t floor_quotient(int64_t a, int64_t b)
{
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t size_at(const dimc_graph *graph, dimc_dim dim, int64_t n, int64_t m)
{
    int64_t constant = 0;
    if (dimc_dim_as_int(dim, &constant))
        return constant;
    dimc_dim left = NULL, right = NULL;
    dimc_dim_op op = dimc_dim_split(graph, dim, &left, &right);
    if (op == DIMC_SYMBOL)
        return strcmp(dimc_dim_text(graph, dim), "N") == 0 ? n : m;
    int64_t a = size_at(graph, left, n, m), b = size_at(graph, right, n, m);
    switch (op) {
    case DIMC_ADD: return a + b;
    case DIMC_SUB: return a - b;
    case DIMC_MUL: return a * b;
    case DIMC_FLOORDIV: return floor_quotient(a, b);
    case DIMC_MOD: return a - b * floor_quotient(a, b);
    case DIMC_MIN: return a < b ? a : b;
    case DIMC_MAX: return a > b ? a : b;
    default: return a == 1 ? b : a;
    }
}

static void set_shape(Sample *sample, int rank, const int64_t *shape)
{
    ck_assert_int_le(rank, SAMPLE_RANK);
    sample->rank = rank;
    sample->count = 1;
    for (int axis = 0; axis < rank; axis++) {
        sample->shape[axis] = shape[axis] > 0 ? shape[axis] : 0;
        sample->count *= (int)sample->shape[axis];
    }
    ck_assert_int_le(sample->count, SAMPLE_ELEMENTS);
}

void sample_inputs(const dimc_graph *graph, int64_t n, int64_t m, uint64_t *seed, Samples *inputs)
{
    for (inputs->count = 0; dimc_graph_input(graph, (size_t)inputs->count); inputs->count++) {
        dimc_type type = dimc_value_type(dimc_graph_input(graph, (size_t)inputs->count));
        ck_assert(inputs->count < SAMPLE_PORTS && type.rank <= SAMPLE_RANK);
        int64_t shape[SAMPLE_RANK];
        for (size_t axis = 0; axis < type.rank; axis++)
            shape[axis] = size_at(graph, type.dims[axis], n, m);
        Sample *input = &inputs->items[inputs->count];
        set_shape(input, (int)type.rank, shape);
        for (int i = 0; i < input->count; i++)
            input->at[i] = sample_random(seed);
    }
}

static DType element_type(DLDataType type)
{
    dimc_dtype dtype = DIMC_F64;
    ck_assert(dimc_dtype_from_dlpack(type, &dtype));
    return (DType)dtype;
}

static void read_outputs(const dimc_execution *execution, Samples *outputs)
{
    for (outputs->count = 0; dimc_execution_output(execution, (size_t)outputs->count); outputs->count++) {
        ck_assert_int_lt(outputs->count, SAMPLE_PORTS);
        const DLTensor *tensor = dimc_execution_output(execution, (size_t)outputs->count);
        Sample *output = &outputs->items[outputs->count];
        DType dtype = element_type(tensor->dtype);
        set_shape(output, tensor->ndim, tensor->shape);
        for (int i = 0; i < output->count; i++)
            output->at[i] = scalar_cast(scalar_load(dtype, tensor->data, i), dtype, F64).f;
    }
}

bool sample_run(const dimc_graph *graph, const dimc_program *program, const Samples *inputs, Samples *outputs)
{
    Samples stored = *inputs;
    DLTensor tensors[SAMPLE_PORTS];
    for (int k = 0; k < inputs->count; k++) {
        Sample *input = &stored.items[k];
        dimc_dtype dtype = dimc_value_type(dimc_graph_input(graph, (size_t)k)).dtype;
        for (int i = 0; i < input->count; i++)
            scalar_store((DType)dtype, input->at, i,
                         scalar_cast((Scalar){.f = inputs->items[k].at[i]}, F64, (DType)dtype));
        tensors[k] = (DLTensor){
            input->at, {kDLCPU, 0}, input->rank, dimc_dtype_to_dlpack(dtype), .shape = input->shape};
    }
    if (!dimc_program_accepts(program, tensors, (size_t)inputs->count))
        return false;
    dimc_execution_options options = {.size = sizeof options, .threads = 1};
    dimc_execution *execution = dimc_execution_new(program, &options);
    dimc_status status = dimc_execution_run(execution, tensors, (size_t)inputs->count);
    ck_assert_msg(status == DIMC_OK, "%s", dimc_execution_error(execution));
    read_outputs(execution, outputs);
    dimc_execution_free(execution);
    return true;
}
