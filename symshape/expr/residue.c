#include "symshape/expr/residue.h"

enum { LONGEST_PERIOD = 4096, LARGEST_DIM = 64 };

int common_period(Wide a, Wide b)
{
    if (a == 0 || b == 0 || a > LONGEST_PERIOD || b > LONGEST_PERIOD)
        return 0;
    Wide multiple = a / wide_gcd(a, b) * b;
    return multiple <= LONGEST_PERIOD ? (int)multiple : 0;
}

/* The period of dim % modulus. That of (a // d) % m is that of a % (d*m). */
static int remainder_period(Dim dim, Wide modulus)
{
    int period = common_period(modulus, 1);
    for (int i = 0; i < dim->term_count; i++) {
        Dims factors = dim->terms[i].monomial->factors;
        for (int j = 0; j < factors.count && period; j++) {
            Dim atom = factors.items[j];
            if (atom->kind == NODE_SYMBOL)
                continue;
            if (!is_constant_division(atom))
                return 0;
            Wide divisor = atom->operands.items[1]->interval.low;
            period = common_period(period, remainder_period(atom->operands.items[0], divisor * modulus));
        }
    }
    return period;
}

/* c * (k*(a // c) + rest) is k*a + c*rest - k*(a % c). So each division, from the deepest, is replaced by its
 * numerator, and the period of its remainder is noted. If all terms cancel, the dim is made of those
 * remainders alone. */
int residue_period(Dim dim)
{
    int period = dim->size <= LARGEST_DIM;
    while (period && dim->term_count) {
        int last = dim->term_count - 1;
        Term term = dim->terms[last];
        if (!is_constant_division(term.monomial) || term.coefficient.big || dim->constant.big)
            return 0;
        Dim a = term.monomial->operands.items[0];
        Dim c = term.monomial->operands.items[1];
        period = common_period(period, remainder_period(a, c->interval.low));
        if (period)
            dim = dim_add(poly_scale(a, term.coefficient), dim_mul(c, poly_without_term(dim, last)));
    }
    return period;
}

int pred_residue_period(Pred pred)
{
    int period = pred->dim ? residue_period(pred->dim) : 1;
    for (int i = 0; i < pred->parts.count && period; i++)
        period = common_period(period, pred_residue_period(pred->parts.items[i]));
    return period;
}
