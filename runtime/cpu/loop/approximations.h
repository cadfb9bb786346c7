/* The numbers behind our own exp, tanh and erf, for the vector loops and for generated code alike. They are
 * fitted for the least relative error, which tests/runtime/engine_test.c bounds. The coefficients of a
 * polynomial start with the highest power. */
#ifndef DIMC_RUNTIME_CPU_LOOP_APPROXIMATIONS_H
#define DIMC_RUNTIME_CPU_LOOP_APPROXIMATIONS_H

/* exp(x) = 2^(n - 1) * 2 exp(r), where x = n ln 2 + r. The power is built from its bits, which give 0 for
 * n = -126 and infinity for n = 129. So results below 2e-38 are 0. */
static const struct {
    float low, high; /* x is clamped to these */
    float log2_e;
    float shift;           /* adding it rounds, and leaves n + 126 in the low bits */
    float minus_ln2[2];    /* a part with few bits, and the rest */
    float twice_exp_of[7]; /* a polynomial in r */
} EXP_FIT = {-87.5F,
             89.5F,
             1.44269504F,
             0x1.8p23F + 126,
             {-0.693359375F, 2.12194440e-4F},
             {0.00276292039F, 0.0167374307F, 0.0833367758F, 0.333330413F, 0.999999869F, 2, 2}};

/* An odd function that is x P(x^2) / Q(x^2), up to where that passes 1. At `limit` it certainly has. */
typedef struct SaturatingFit {
    float limit;
    int length;
    float p[6], q[6];
} SaturatingFit;

static const SaturatingFit TANH_FIT = {12,
                                       5,
                                       {1.34198249e-08F, 2.06612646e-05F, 0.0034989962F, 0.133839804F, 1},
                                       {7.80473057e-07F, 0.000329103858F, 0.0258902068F, 0.467173019F, 1}};

static const SaturatingFit ERF_FIT = {
    5,
    6,
    {2.05388278e-06F, 0.000284339354F, 0.00374284802F, 0.0526793382F, 0.189879742F, 1.12837917F},
    {3.81022737e-05F, 0.00115693381F, 0.0149240245F, 0.113891472F, 0.501609482F, 1}};

#endif
