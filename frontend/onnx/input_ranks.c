#include "frontend/onnx/input_ranks.h"

#include "frontend/common/words.h"
#include "frontend/onnx/order.h"

#include <string.h>

typedef struct Ranks {
    Arena *arena;
    Map of_value;
    Map constants; /* the TensorProto of each initializer and Constant */
} Ranks;

static int rank_named(const Ranks *ranks, const char *name)
{
    const int *rank = map_get_string(&ranks->of_value, name);
    return rank ? *rank : -1;
}

static int rank_of_input(const Ranks *ranks, const NodeProto *node, size_t input)
{
    return input < node->n_input ? rank_named(ranks, node->input[input]) : -1;
}

static void set_rank(Ranks *ranks, const char *name, int64_t rank)
{
    if (*name && rank >= 0 && rank <= MAX_RANK && rank_named(ranks, name) < 0)
        map_put_string(ranks->arena, &ranks->of_value, name,
                       COPY_ARRAY(ranks->arena, int, &(int){(int)rank}, 1));
}

static void set_constant(Ranks *ranks, const char *name, const TensorProto *tensor)
{
    map_put_string(ranks->arena, &ranks->constants, name, tensor);
    set_rank(ranks, name, (int64_t)tensor->n_dims);
}

/* The length of a list that is an attribute or a constant input, or -1 if it is absent or empty. */
static int64_t list_length(const Ranks *ranks, const NodeProto *node, const char *name, size_t input)
{
    const AttributeProto *attribute = onnx_find_attribute(node, name);
    const TensorProto *tensor =
        input < node->n_input ? map_get_string(&ranks->constants, node->input[input]) : NULL;
    int64_t length = attribute                       ? (int64_t)(attribute->n_ints + attribute->n_floats)
                     : tensor && tensor->n_dims == 1 ? tensor->dims[0]
                                                     : 0;
    return length > 0 && length <= 2 * (int64_t)MAX_RANK ? length : -1;
}

static int64_t einsum_rank(const NodeProto *node, size_t input)
{
    const AttributeProto *equation = onnx_find_attribute(node, "equation");
    int64_t letters = 0;
    for (size_t at = 0, term = 0; equation && at < equation->s.len && equation->s.data[at] != '-'; at++) {
        char character = (char)equation->s.data[at];
        term += character == ',';
        if (term == input && character == '.')
            return -1;
        letters += term == input && character != ',' && character != ' ';
    }
    return equation ? letters : -1;
}

static bool is_elementwise(const char *op)
{
    return has_word("Add Sub Mul Div Pow Max Min Sum Mean Mod Where And Or Xor Equal Less Greater "
                    "LessOrEqual GreaterOrEqual",
                    op);
}

/* Whether the first output has the rank of the first input. */
static bool keeps_rank(const char *op)
{
    return has_word(
        "Abs AveragePool BatchNormalization Cast CastLike Ceil Clip Concat Conv ConvInteger "
        "ConvTranspose Cos CumSum DequantizeLinear Dropout DynamicQuantizeLinear Elu Erf Exp Floor Gelu "
        "GlobalAveragePool GlobalMaxPool GroupNormalization HardSigmoid HardSwish Identity "
        "InstanceNormalization LayerNormalization LeakyRelu Log LogSoftmax LpNormalization LpPool LRN "
        "MaxPool Mish Neg Not Pad PRelu QLinearConv QuantizeLinear Reciprocal Relu Resize Round Selu "
        "Sigmoid Sign Sin Slice Softmax Softplus Split Sqrt Tanh Tile Transpose Upsample",
        op);
}

/* What the op's own settings say of its first input, or -1. */
static int64_t rank_from_settings(const Ranks *ranks, const NodeProto *node)
{
    const char *op = node->op_type;
    int64_t window = list_length(ranks, node, "kernel_shape", SIZE_MAX),
            pads = list_length(ranks, node, "pads", 1);
    if (window > 0)
        return window + 2;
    if (has_word("Conv ConvTranspose ConvInteger DeformConv GatherElements ScatterElements", op))
        return rank_of_input(ranks, node, 1);
    if (has_word("QLinearConv", op))
        return rank_of_input(ranks, node, 3);
    if (has_word("Transpose Tile Upsample", op))
        return MAX(list_length(ranks, node, "perm", 1), list_length(ranks, node, "scales", 1));
    if (has_word("Resize", op) && !onnx_find_attribute(node, "axes"))
        return node->n_input == 2 ? list_length(ranks, node, "", 1)
                                  : MAX(list_length(ranks, node, "", 2), list_length(ranks, node, "", 3));
    if (has_word("Pad", op) && pads > 0 && (node->n_input < 4 || !*node->input[3]))
        return pads / 2;
    return has_word("DepthToSpace SpaceToDepth RoiAlign", op) ? 4 : -1;
}

/* The greatest rank among the other inputs, or -1. `all_known` is cleared if that of one is open. */
static int rank_of_others(const Ranks *ranks, const NodeProto *node, size_t input, bool *all_known)
{
    enum { MOST_COMPARED = 8 };
    int greatest = -1;
    *all_known = node->n_input <= MOST_COMPARED;
    for (size_t i = 0; i < MIN(node->n_input, MOST_COMPARED); i++) {
        if (strcmp(node->input[i], node->input[input]) == 0)
            continue;
        *all_known &= rank_of_input(ranks, node, i) >= 0;
        greatest = MAX(greatest, rank_of_input(ranks, node, i));
    }
    return greatest;
}

/* An operand that is broadcast could have a lower rank, but not if the others are too low for the result. */
static int64_t demanded_rank(const Ranks *ranks, const NodeProto *node, size_t input)
{
    const char *op = node->op_type;
    int result = rank_named(ranks, node->output[0]);
    bool all_known;
    int others = rank_of_others(ranks, node, input, &all_known);
    if (has_word("Einsum", op))
        return einsum_rank(node, input);
    if (has_word("Gemm", op))
        return input < 2 ? 2 : -1;
    if (has_word("NonMaxSuppression", op))
        return input < 2 ? 3 : -1;
    if (has_word("RNN GRU LSTM", op)) /* the lengths, then the bias and the peepholes */
        return input == 4 ? 1 : input == 3 || input == 7 ? 2 : 3;
    if (has_word("Concat", op))
        return MAX(others, result);
    if (is_elementwise(op))
        return all_known && others < result ? result : -1;
    if (input == 0)
        return MAX(rank_from_settings(ranks, node), keeps_rank(op) ? result : -1);
    return input == 1 && has_word("Conv ConvTranspose ConvInteger", op) ? rank_of_input(ranks, node, 0) : -1;
}

static bool is_standard(const NodeProto *node)
{
    return node->n_output && onnx_is_default_domain(node->domain);
}

/* Ranks go forwards from the weights, as through a DequantizeLinear, and then backwards from the readers. */
Map onnx_implied_ranks(Arena *arena, const GraphProto *graph)
{
    Ranks ranks = {.arena = arena};
    for (size_t i = 0; i < graph->n_initializer; i++)
        set_constant(&ranks, graph->initializer[i]->name, graph->initializer[i]);
    for (size_t i = 0; i < graph->n_input; i++)
        if (onnx_declared_shape(graph->input[i]))
            set_rank(&ranks, graph->input[i]->name, (int64_t)onnx_declared_shape(graph->input[i])->n_dim);
    const NodeProto **nodes = onnx_sorted_nodes(arena, graph->node, graph->n_node);
    for (size_t i = 0; i < graph->n_node; i++) {
        const AttributeProto *value = onnx_find_attribute(nodes[i], "value");
        if (is_standard(nodes[i]) && strcmp(nodes[i]->op_type, "Constant") == 0 && value && value->t)
            set_constant(&ranks, nodes[i]->output[0], value->t);
        else if (is_standard(nodes[i]) && keeps_rank(nodes[i]->op_type))
            set_rank(&ranks, nodes[i]->output[0], rank_of_input(&ranks, nodes[i], 0));
    }
    for (size_t i = graph->n_node; i-- > 0;)
        for (size_t k = 0; is_standard(nodes[i]) && k < nodes[i]->n_input; k++)
            if (rank_of_input(&ranks, nodes[i], k) < 0)
                set_rank(&ranks, nodes[i]->input[k], demanded_rank(&ranks, nodes[i], k));
    return ranks.of_value;
}
