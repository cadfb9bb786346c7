#include "support/host.h"

#include <stdarg.h>
#include <stdlib.h>

const char host_network[] = "func @main(%x: f32[N, 4, H, W], %index: i64[K]) where H % 2 == 0, W >= 1 {\n"
                            "  %steps = iota() {size = 216}\n"
                            "  %real = cast(%steps) {to = f32}\n"
                            "  %wave = sin(%real)\n"
                            "  %w = reshape(%wave) {shape = [6, 4, 3, 3]}\n"
                            "  %c = conv(%x, %w) {low = [1, 1], high = [1, 1]}\n"
                            "  %n = group_norm(%c) {groups = 2}\n"
                            "  %a = gelu(%n)\n"
                            "  %p = reshape(%a) {shape = [N, 6, H // 2, 2*W]}\n"
                            "  %m = mean(%p) {axes = [2, 3]}\n"
                            "  %table = reshape(%wave) {shape = [6, 36]}\n"
                            "  %h = matmul(%m, %table)\n"
                            "  %s = softmax(%h) {axis = -1}\n"
                            "  %y = gather(%s, %index) {axis = 1}\n"
                            "  return %y\n"
                            "}\n";

const char host_decoder[] =
    "func @attend(%x: f32[1, 1, K, 32]) { %y = attention(%x, %x, %x) return %y }\n"
    "func @keep(%x: f32[1, 1, K, 32]) { return %x }\n"
    "func @layer(%trip: bool[i, 0], %x: f32[1, 1, K, 32], %flags: bool[2]) where i < 2 {\n"
    "  %steps = iota() {size = 1024}\n"
    "  %squares = mul(%steps, %steps)\n"
    "  %flat = cast(%squares) {to = i4}\n"
    "  %levels = reshape(%flat) {shape = [32, 32]}\n"
    "  %scales = const() {value = 0.125} : f32[2, 32]\n"
    "  %w = dequantize(%levels, %scales) {axis = 0, block = 16}\n"
    "  %h = matmul(%x, %w)\n"
    "  %flag = slice(%flags) {axes = [0], starts = [i], ends = [i + 1]}\n"
    "  %y = if(%flag, %h) {then = @attend, else = @keep}\n"
    "  %places = nonzero(%flag)\n"
    "  %found = squeeze(%places) {axes = [0]}\n"
    "  return %y, %found\n"
    "}\n"
    "func @main(%x: f32[1, 1, N, 32], %flags: bool[2], %cache: f32[1, 1, P, 32]) {\n"
    "  %y, %found = loop(%x, %flags) {body = @layer, trips = 2, carried = 1, joined = 1}\n"
    "  %longer = concat(%cache, %y) {axis = 2}\n"
    "  return %longer, %found\n"
    "}\n";

void ck_floats(const float *got, const float *want, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(got[i] == want[i], "element %zu is %g, not %g", i, got[i], want[i]);
}

dimc_graph *host_load(dimc_context *context, const char *text)
{
    return dimc_graph_new_from_memory(context, text, strlen(text), NULL);
}

DLTensor host_tensor(void *data, dimc_dtype dtype, size_t rank, int64_t *shape)
{
    return (DLTensor){data, {kDLCPU, 0}, (int)rank, dimc_dtype_to_dlpack(dtype), shape, NULL, 0};
}

dimc_value host_input(dimc_graph *graph, const char *name, ...)
{
    dimc_dim dims[8];
    size_t rank = 0;
    va_list texts;
    va_start(texts, name);
    for (const char *text; rank < LENGTH(dims) && (text = va_arg(texts, const char *));)
        dims[rank++] = dimc_dim_parse(graph, text);
    va_end(texts);
    return dimc_input(graph, name, (dimc_type){DIMC_F32, rank, dims});
}

size_t host_count_ops(dimc_graph *graph, const char *op)
{
    size_t count, found = 0;
    const dimc_node *nodes = dimc_graph_nodes(graph, &count);
    for (size_t i = 0; i < count; i++)
        found += strcmp(dimc_node_op(nodes[i]), op) == 0;
    return found;
}

static void *allocate(void *user, size_t size)
{
    Ledger *ledger = user;
    if (++ledger->calls == ledger->failing)
        return NULL;
    ledger->live_bytes += size;
    return malloc(size);
}

static void release(void *user, void *block, size_t size)
{
    Ledger *ledger = user;
    ledger->live_bytes -= size;
    free(block);
}

dimc_memory ledger_memory(Ledger *ledger)
{
    return (dimc_memory){allocate, release, ledger, 0};
}

static void halves_shape(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user;
    (void)node;
    dimc_type type = dimc_value_type(operands[0]);
    if (type.rank != 1) {
        dimc_context_fail(dimc_graph_context(graph), DIMC_INVALID, "halves takes a vector");
        return;
    }
    dimc_dim two = dimc_dim_int(graph, 2), half = dimc_dim_binary(graph, type.dims[0], DIMC_FLOORDIV, two);
    dimc_pred even =
        dimc_pred_compare(graph, dimc_dim_binary(graph, half, DIMC_MUL, two), DIMC_EQ, type.dims[0]);
    dimc_constrain(graph, even, DIMC_REQUIRED, "the halves must be equally long");
    for (int i = 0; i < 2; i++)
        dimc_give_type(graph, (dimc_type){type.dtype, 1, &half});
}

static void halves_rule(void *user, dimc_graph *graph, dimc_node node, const dimc_value *operands)
{
    (void)user;
    dimc_type type = dimc_value_type(operands[0]);
    dimc_dim bounds[] = {dimc_dim_int(graph, 0),
                         dimc_dim_binary(graph, type.dims[0], DIMC_FLOORDIV, dimc_dim_int(graph, 2)),
                         type.dims[0]};
    dimc_value gain =
        dimc_constant_filled(graph, (dimc_type){type.dtype, 0, NULL}, dimc_node_attr(node, "gain").as.real);
    for (int i = 0; i < 2; i++) {
        dimc_attr attrs[] = {dimc_attr_int("axes", 0), dimc_attr_dim("starts", bounds[i]),
                             dimc_attr_dim("ends", bounds[i + 1])};
        dimc_value factors[] = {dimc_apply(graph, "slice", operands, 1, attrs, 3), gain};
        dimc_give(graph, dimc_apply(graph, "mul", factors, 2, NULL, 0));
    }
}

void host_register_halves(dimc_context *context)
{
    dimc_attr gain = dimc_attr_float("gain", 1);
    dimc_register_op(context, &(dimc_op_definition){.size = sizeof(dimc_op_definition),
                                                    .name = "halves",
                                                    .operands = "x",
                                                    .results = "front, back",
                                                    .summary = "Cuts a vector in two.",
                                                    .attrs = &gain,
                                                    .attr_count = 1,
                                                    .shape = halves_shape,
                                                    .decompose = halves_rule});
}

dimc_status host_run_network(dimc_execution *execution, int64_t size, float result[NETWORK_RESULTS])
{
    float pixels[2 * 4 * LARGEST_NETWORK_SIZE * LARGEST_NETWORK_SIZE];
    for (int64_t i = 0; i < 2 * 4 * size * size; i++)
        pixels[i] = (float)(i * i % 17) / 8 - 1;
    DLTensor inputs[] = {host_tensor(pixels, DIMC_F32, SHAPE(2, 4, size, size)),
                         host_tensor((int64_t[]){5, 0, 35}, DIMC_I64, SHAPE(3))};
    dimc_status status = dimc_execution_run(execution, inputs, 2);
    if (status == DIMC_OK)
        memcpy(result, dimc_execution_output(execution, 0)->data, NETWORK_RESULTS * sizeof(float));
    return status;
}

/* FNV-1a */
uint64_t host_digest(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001B3U;
    return hash;
}

static size_t bytes_of(const DLTensor *tensor)
{
    size_t bits = tensor->dtype.bits;
    for (int axis = 0; axis < tensor->ndim; axis++)
        bits *= (size_t)tensor->shape[axis];
    return bits / 8; /* without the half of a last byte */
}

/* f32 has numbers from -1 to 1, and each other type 1 and 0 in turn. */
static void fill(DLTensor *tensor, bool is_f32)
{
    size_t size = bytes_of(tensor), step = (tensor->dtype.bits + 7U) / 8;
    unsigned char *bytes = tensor->data = calloc(size + 1, 1);
    for (size_t i = 0; bytes && i < size / step; i++) {
        float number = (float)((i * i + 3) % 17) / 8 - 1;
        if (is_f32)
            memcpy(bytes + i * step, &number, step);
        else
            bytes[i * step] = i % 2 == 0;
    }
}

dimc_status host_run_at(const dimc_program *program, dimc_execution *execution, int64_t size,
                        uint64_t *digest)
{
    enum { MOST_INPUTS = 8, MOST_AXES = 8 };
    DLTensor inputs[MOST_INPUTS];
    int64_t shapes[MOST_INPUTS][MOST_AXES];
    size_t count = 0;
    dimc_dim first_symbol = NULL;
    for (dimc_type type; count < MOST_INPUTS && dimc_program_input(program, count, NULL, &type); count++) {
        for (size_t axis = 0; axis < type.rank; axis++) {
            if (dimc_dim_as_int(type.dims[axis], &shapes[count][axis]))
                continue;
            first_symbol = first_symbol ? first_symbol : type.dims[axis];
            shapes[count][axis] = type.dims[axis] == first_symbol ? size : 2;
        }
        inputs[count] = host_tensor(NULL, type.dtype, type.rank, shapes[count]);
        fill(&inputs[count], type.dtype == DIMC_F32);
    }
    dimc_status status = dimc_execution_run(execution, inputs, count);
    const DLTensor *output;
    for (size_t i = 0; (output = dimc_execution_output(execution, i)); i++)
        *digest = host_digest(*digest + bytes_of(output), output->data, bytes_of(output));
    while (count)
        free(inputs[--count].data);
    return status;
}
