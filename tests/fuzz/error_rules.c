#include "fuzz/error_rules.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The fused engine regroups sums and products in f32. Below LARGEST none of its partial results overflows,
 * and SMALLEST covers those that underflow. */
static const double LARGEST = 1e9, SMALLEST = 1e-12;
/* Relative to the sum of the magnitudes: a run of some hundred additions in f32. */
static const double SUM_ROUNDING = 3e-5;

size_t count_of(const DLTensor *tensor)
{
    size_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= (size_t)tensor->shape[axis];
    return count;
}

bool holds_floats(const DLTensor *tensor)
{
    return tensor->dtype.code == kDLFloat || tensor->dtype.code == kDLBfloat;
}

/* A sign, an exponent, and so many bits of fraction. */
static double from_16_bits(unsigned bits, int fraction_bits)
{
    int one = 1 << fraction_bits, top = 0x7FFF >> fraction_bits;
    int exponent = (int)(bits >> fraction_bits) & top, fraction = (int)bits % one;
    double magnitude = exponent == top ? (fraction ? NAN : INFINITY)
                       : exponent      ? ldexp(one + fraction, exponent - top / 2 - fraction_bits)
                                       : ldexp(fraction, 1 - top / 2 - fraction_bits);
    return bits >> 15 ? -magnitude : magnitude;
}

double float_element(const DLTensor *tensor, size_t index)
{
    union {
        uint16_t bits;
        float f32;
        double f64;
    } element;
    size_t size = tensor->dtype.bits / 8;
    memcpy(&element, (const char *)tensor->data + tensor->byte_offset + index * size, size);
    if (size == sizeof element.bits)
        return from_16_bits(element.bits, tensor->dtype.code == kDLBfloat ? 7 : 10);
    return size == sizeof element.f32 ? element.f32 : element.f64;
}

/* Rules. Each gives the error of y that the errors of its operands cause, without y's own rounding. */

typedef struct Application {
    dimc_node node;
    const Estimate *a, *b, *y; /* b is a again for an op of one operand */
    double worst;              /* the largest error of any operand */
} Application;

static double as_operands(const Application *op)
{
    return op->worst;
}

/* tanh, sigmoid, erf, sin and cos. The steepest is erf, at 0. */
static double gentle_slope(const Application *op)
{
    return M_2_SQRTPI * op->a->error;
}

static double addition(const Application *op)
{
    return op->a->error + op->b->error + SUM_ROUNDING * (op->a->most + op->b->most);
}

static double product(const Application *op)
{
    return op->a->most * op->b->error + op->b->most * op->a->error + op->a->error * op->b->error;
}

/* The error of x relative to its least magnitude; infinite if x may be 0. */
static double relative_error(const Estimate *x)
{
    return x->least - x->error > SMALLEST ? x->error / (x->least - x->error) : INFINITY;
}

static double quotient(const Application *op)
{
    return (op->a->error + op->y->most * op->b->error) / fmax(op->b->least - op->b->error - SMALLEST, 0);
}

static double exponential(const Application *op)
{
    return (op->y->most + 1) * expm1(op->a->error);
}

static double logarithm(const Application *op)
{
    return relative_error(op->a);
}

static double square_root(const Application *op)
{
    return op->a->is_exact ? 0 : op->y->most * relative_error(op->a);
}

/* a^b = exp(b log a) */
static double power(const Application *op)
{
    if (!op->b->is_exact)
        return INFINITY;
    return op->a->is_exact ? 0 : op->y->most * expm1(op->b->most * relative_error(op->a));
}

static double only_of_exact(const Application *op)
{
    return op->worst == 0 ? 0 : INFINITY;
}

/* For the ops that show the sign of a zero or the bits of a NaN, or whose partial results may overflow. */
static double unbounded(const Application *op)
{
    (void)op;
    return INFINITY;
}

static double mean(const Application *op)
{
    return op->a->error + SUM_ROUNDING * op->a->most;
}

static double elements_per_result(const Application *op)
{
    return (double)count_of(op->a->tensor) / fmax((double)count_of(op->y->tensor), 1);
}

static double sum(const Application *op)
{
    return elements_per_result(op) * mean(op);
}

static double running_sum(const Application *op)
{
    return (double)count_of(op->a->tensor) * mean(op);
}

static double window_sum(const Application *op)
{
    dimc_attr window = dimc_node_attr(op->node, "window");
    double taps = 1;
    for (size_t axis = 0; axis < window.count; axis++)
        taps *= (double)window.as.integers[axis];
    return taps * mean(op);
}

static double reduced_product(const Application *op)
{
    double count = elements_per_result(op), factor = fmax(op->a->most, 1);
    return pow(factor + mean(op), count) - pow(factor, count);
}

static double dot_products(const Application *op, double length)
{
    return length * (product(op) + SUM_ROUNDING * op->a->most * op->b->most);
}

static double matmul(const Application *op)
{
    return dot_products(op, (double)op->a->tensor->shape[op->a->tensor->ndim - 1]);
}

static double conv(const Application *op)
{
    const DLTensor *weights = op->b->tensor;
    return dot_products(op, (double)count_of(weights) / fmax((double)weights->shape[0], 1));
}

typedef struct Rule {
    const char *ops; /* each with a space on both sides */
    double (*error)(const Application *op);
    enum { SELECTS, SAME_BITS, APPROXIMATES } kind; /* SAME_BITS rounds, but alike on both engines */
} Rule;

static const Rule rules[] = {
    {" reshape transpose expand slice concat pad gather gather_nd where ", as_operands, SELECTS},
    {" neg abs maximum minimum reduce_max reduce_min window_max ", as_operands, SELECTS},
    {" cast ", as_operands, SAME_BITS},
    {" add sub ", addition, SAME_BITS},
    {" mul ", product, SAME_BITS},
    {" div ", quotient, APPROXIMATES},
    {" exp expm1 ", exponential, APPROXIMATES},
    {" log ", logarithm, APPROXIMATES},
    {" log1p ", only_of_exact, APPROXIMATES},
    {" sqrt ", square_root, APPROXIMATES},
    {" pow ", power, APPROXIMATES},
    {" tanh sigmoid erf sin cos ", gentle_slope, APPROXIMATES},
    {" mean ", mean, APPROXIMATES},
    {" sum ", sum, APPROXIMATES},
    {" cumsum ", running_sum, APPROXIMATES},
    {" window_sum ", window_sum, APPROXIMATES},
    {" prod ", reduced_product, APPROXIMATES},
    {" matmul ", matmul, APPROXIMATES},
    {" conv ", conv, APPROXIMATES},
    {" atan2 bitcast cumprod ", unbounded, APPROXIMATES},
};

/* An op without a rule, such as `less` or `floor`, must give equal results for equal operands. */
static const Rule *rule_of(dimc_node node)
{
    static const Rule other = {"", only_of_exact, SAME_BITS};
    char word[64];
    snprintf(word, sizeof word, " %s ", dimc_node_op(node));
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (strstr(rules[i].ops, word))
            return &rules[i];
    return &other;
}

static bool is_float(dimc_value value)
{
    return dimc_value_type(value).dtype <= DIMC_F64;
}

bool adds_error(dimc_node node)
{
    return rule_of(node)->kind == APPROXIMATES && is_float(dimc_node_operands(node, NULL)[0]);
}

void measure(Estimate *estimate, const DLTensor *tensor)
{
    size_t count = holds_floats(tensor) ? count_of(tensor) : 0;
    *estimate = (Estimate){estimate->is_exact, tensor, .least = count ? INFINITY : 0};
    for (size_t i = 0; i < count; i++) {
        double magnitude = fabs(float_element(tensor, i));
        estimate->least = fmin(estimate->least, magnitude);
        estimate->most = isnan(magnitude) ? INFINITY : fmax(estimate->most, magnitude);
    }
}

/* Adds y's own rounding on both engines. For f32 and f64 that includes the error of `exp` and its relatives.
 */
static double rounded(double error, const Estimate *y, dimc_dtype dtype)
{
    double relative = dtype == DIMC_BF16 ? 0x1p-7 : dtype == DIMC_F16 ? 0x1p-10 : 4e-6;
    error += relative * (y->most + error) + (dtype == DIMC_F16 ? 0x1p-24 : SMALLEST);
    return y->most + error < (dtype == DIMC_F16 ? 65504 : LARGEST) ? error : INFINITY;
}

double error_of(dimc_value y, const Estimate *estimates)
{
    size_t count;
    dimc_node node = dimc_value_node(y);
    const Rule *rule = rule_of(node);
    const dimc_value *operands = dimc_node_operands(node, &count);
    if (!count || !is_float(y))
        return INFINITY;
    dimc_value a = operands[0], b = operands[count > 1 && operands[1]];
    Application op = {node, &estimates[dimc_value_id(a)], &estimates[dimc_value_id(b)],
                      &estimates[dimc_value_id(y)], 0};
    for (size_t i = 0; i < count; i++) {
        if (!operands[i])
            continue;
        const Estimate *operand = &estimates[dimc_value_id(operands[i])];
        op.worst = operand->most + operand->error < LARGEST ? fmax(op.worst, operand->error) : INFINITY;
    }
    if (isinf(op.worst))
        return INFINITY;
    return rule->kind == SELECTS ? rule->error(&op)
                                 : rounded(rule->error(&op), op.y, dimc_value_type(y).dtype);
}
