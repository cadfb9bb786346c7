/* Einstein summation: the operands are contracted from left to right, each pair by one batched matmul. */
#include "decomp/reading.h"

#include <string.h>

/* A label is a number: the letters in ASCII order, then the axes of "...", from the last one back. */
enum { LETTERS = 52, LABEL_COUNT = LETTERS + MAX_RANK };

typedef struct Labels {
    int items[2 * MAX_RANK];
    int count;
} Labels;

/* An operand, or the product of the first few. */
typedef struct LabelledValue {
    Value value;
    Labels labels; /* one for each axis */
} LabelledValue;

static int find_label(const Labels *labels, int label)
{
    for (int i = 0; i < labels->count; i++)
        if (labels->items[i] == label)
            return i;
    return -1;
}

static void add_label(Env *env, Labels *labels, int label)
{
    if (labels->count == COUNT(labels->items))
        fail(env, "the equation has a term past the limit of %d axes", MAX_RANK);
    labels->items[labels->count++] = label;
}

static void remove_label(Labels *labels, int at)
{
    labels->count--;
    memmove(&labels->items[at], &labels->items[at + 1], (size_t)(labels->count - at) * sizeof(int));
}

static int letter_label(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    return c >= 'a' && c <= 'z' ? c - 'a' + LETTERS / 2 : -1;
}

/* Reads `size` characters, in which "..." stands for `dots` axes. */
static Labels parse_labels(Env *env, const char *text, size_t size, int dots)
{
    Labels labels = {.count = 0};
    bool dotted = false;
    for (size_t i = 0; i < size; i++) {
        if (letter_label(text[i]) >= 0) {
            add_label(env, &labels, letter_label(text[i]));
        } else if (!dotted && strncmp(text + i, "...", 3) == 0) {
            for (int back = dots - 1; back >= 0; back--)
                add_label(env, &labels, LETTERS + back);
            dotted = true;
            i += 2;
        } else if (text[i] != ' ') {
            fail(env, "a term of the equation holds letters and at most one '...'");
        }
    }
    return labels;
}

typedef struct Equation {
    Graph *graph;
    LabelledValue *factors;
    Labels output;
    Dim sizes[LABEL_COUNT];
    int uses[LABEL_COUNT]; /* by the output, and by the factors that are still to be contracted */
} Equation;

/* Operands broadcast against each other, but a diagonal needs a square. */
static void note_size(Equation *equation, Value x, const Labels *labels, int axis)
{
    int label = labels->items[axis];
    Dim size = dim_of(x, axis), first = dim_of(x, find_label(labels, label)),
        *known = &equation->sizes[label];
    if (!dim_is(size, 1) && !dim_is(first, 1))
        size = require_equal(equation->graph, first, size,
                             "the axes of one letter in a term must have one size");
    *known = *known ? broadcast_shapes(equation->graph, DIMS(*known), DIMS(size)).items[0] : size;
}

/* Without "->": the axes of "...", then the letters that appear once. */
static const char *implicit_output(const Equation *equation)
{
    Text text = {.arena = builder_arena(equation->graph)};
    text_add(&text, "...");
    for (int code = 'A'; code <= 'z'; code++) {
        char letter = (char)code;
        if (letter_label(letter) >= 0 && equation->uses[letter_label(letter)] == 1)
            text_add_bytes(&text, &letter, 1);
    }
    return text_string(&text);
}

static void parse_equation(const Node *node, Equation *equation)
{
    Env *env = node->graph->env;
    const char *text = attr_string(node, "equation");
    int most_dots = 0;
    for (int i = 0; i < node->operand_count; i++) {
        Value x = node->operands[i];
        size_t size = strcspn(text, ",-");
        int dots = MAX(rank_of(x) - parse_labels(env, text, size, 0).count, 0);
        Labels labels = parse_labels(env, text, size, dots);
        if (labels.count != rank_of(x))
            fail(env, "term %d of the equation has %d axes, but its operand has %d", i + 1, labels.count,
                 rank_of(x));
        for (int axis = 0; axis < labels.count; axis++) {
            note_size(equation, x, &labels, axis);
            equation->uses[labels.items[axis]]++;
        }
        equation->factors[i] = (LabelledValue){Widened(x), labels};
        most_dots = MAX(most_dots, dots);
        text += size;
        if ((*text == ',') != (i + 1 < node->operand_count))
            fail(env, "the equation needs one term for each of the %d operands", node->operand_count);
        text += *text == ',';
    }
    text = strncmp(text, "->", 2) == 0 ? text + 2 : *text ? text : implicit_output(equation);
    equation->output = parse_labels(env, text, strlen(text), most_dots);
    for (int i = 0; i < equation->output.count; i++) {
        int label = equation->output.items[i];
        if (!equation->sizes[label] || find_label(&equation->output, label) != i)
            fail(env, "each letter of the result must come from an operand, and appear once");
        equation->uses[label]++;
    }
}

static Dims sizes_of(const Equation *equation, const Labels *labels)
{
    Dim *sizes = NEW_ARRAY(builder_arena(equation->graph), Dim, labels->count);
    for (int i = 0; i < labels->count; i++)
        sizes[i] = equation->sizes[labels->items[i]];
    return (Dims){sizes, labels->count};
}

static void sum_out(LabelledValue *factor, int axis)
{
    factor->value = Sum(factor->value, INTS(axis), false);
    remove_label(&factor->labels, axis);
}

/* Prepares the next factor for its product with `partner`. It is broadcast, and a repeated label becomes a
 * diagonal. A label that neither the partner, nor a later factor, nor the output has is summed away now. */
static LabelledValue next_factor(Equation *equation, LabelledValue factor, const Labels *partner)
{
    factor.value = Expand(factor.value, sizes_of(equation, &factor.labels));
    for (int axis = factor.labels.count - 1; axis >= 0; axis--) {
        int label = factor.labels.items[axis], first = find_label(&factor.labels, label);
        equation->uses[label]--;
        if (first < axis)
            factor.value =
                OrZero(Equal(Positions(factor.value, first), Positions(factor.value, axis)), factor.value);
        if (first < axis || (equation->uses[label] == 0 && find_label(partner, label) < 0))
            sum_out(&factor, axis);
    }
    return factor;
}

static Value arranged(const LabelledValue *factor, const Labels *order)
{
    int64_t perm[COUNT(order->items)];
    for (int i = 0; i < order->count; i++)
        perm[i] = find_label(&factor->labels, order->items[i]);
    return Transpose(factor->value, (Ints){perm, order->count});
}

static Labels joined(Env *env, Labels a, const Labels *b, const Labels *c)
{
    for (int i = 0; i < b->count + c->count; i++)
        add_label(env, &a, i < b->count ? b->items[i] : c->items[i - b->count]);
    return a;
}

/* [batch..., all rows, all columns] */
static Value as_matrices(Env *env, const LabelledValue *factor, const Labels *batch, const Labels *rows,
                         const Labels *columns)
{
    Labels order = joined(env, *batch, rows, columns);
    int split = batch->count + rows->count;
    return MergeAxes(MergeAxes(arranged(factor, &order), split, order.count), batch->count, split);
}

static LabelledValue contract(const Equation *equation, const LabelledValue *a, const LabelledValue *b)
{
    Env *env = equation->graph->env;
    Labels batch = {.count = 0}, inner = batch, rows = batch, columns = batch;
    for (int i = 0; i < a->labels.count; i++) {
        int label = a->labels.items[i];
        Labels *if_shared = equation->uses[label] ? &batch : &inner;
        add_label(env, find_label(&b->labels, label) < 0 ? &rows : if_shared, label);
    }
    for (int i = 0; i < b->labels.count; i++)
        if (find_label(&a->labels, b->labels.items[i]) < 0)
            add_label(env, &columns, b->labels.items[i]);
    Value left = as_matrices(env, a, &batch, &rows, &inner),
          right = as_matrices(env, b, &batch, &inner, &columns);
    LabelledValue product = {.labels = joined(env, batch, &rows, &columns)};
    product.value =
        Reshape(inner.count ? MatMul(left, right) : Mul(left, right), sizes_of(equation, &product.labels));
    return product;
}

static Value einsum(Node *node)
{
    Equation equation = {.graph = node->graph,
                         .factors =
                             NEW_ARRAY(builder_arena(node->graph), LabelledValue, node->operand_count)};
    parse_equation(node, &equation);
    LabelledValue result = next_factor(&equation, equation.factors[0], &(Labels){.count = 0});
    for (int i = 1; i < node->operand_count; i++) {
        LabelledValue factor = next_factor(&equation, equation.factors[i], &result.labels);
        result = contract(&equation, &result, &factor);
    }
    return as_first_operand(node, arranged(&result, &equation.output));
}

const OpDef einsum_ops[] = {
    {"einsum", "x...",
     .summary =
         "Einstein summation as in NumPy, such as \"bij,bjk->bik\", with \"...\" and diagonals. f16 and bf16 "
         "count as f32, so these three may be mixed. The result has the type of the first operand.",
     .attrs = SPECS(REQUIRED("equation", ATTR_STRING)), .decompose = einsum},
    {.name = NULL},
};
