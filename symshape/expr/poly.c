/* Sums, products and division of polynomials. Atoms are opaque here. */
#include "symshape/expr/poly.h"

#include "base/limits.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTIENT_TERMS = 128, FACTORED_TERMS = 64 };

void sum_begin(Sum *sum, DimPool *pool)
{
    sum->pool = pool;
    sum->terms.items = sum->inline_terms;
    sum->terms.count = 0;
    sum->terms.capacity = INLINE_TERMS;
    sum->constant = num_of(0);
}

static void take_spare_buffer(Sum *sum)
{
    DimPool *pool = sum->pool;
    sum->terms.items = memcpy(pool->spare_terms, sum->terms.items, (size_t)sum->terms.count * sizeof(Term));
    sum->terms.capacity = pool->spare_capacity;
    pool->spare_capacity = 0;
}

void sum_add(Sum *sum, Num coefficient, Dim dim)
{
    Arena *arena = sum->pool->arena;
    if (sum->terms.count + dim->term_count > sum->terms.capacity &&
        sum->pool->spare_capacity > sum->terms.capacity)
        take_spare_buffer(sum);
    for (int i = 0; i < dim->term_count; i++) {
        Term term = {num_mul(arena, coefficient, dim->terms[i].coefficient), dim->terms[i].monomial};
        PUSH(arena, &sum->terms, term);
    }
    sum->constant = num_add(arena, sum->constant, num_mul(arena, coefficient, dim->constant));
}

static int compare_terms(const void *a, const void *b)
{
    return dim_compare(((const Term *)a)->monomial, ((const Term *)b)->monomial);
}

/* Most sums are a few terms, or a few added to many that are in order. Insertion is fastest for both. */
static void sort_terms(Term *terms, int count)
{
    for (int i = 1, moved = 0; i < count; i++) {
        if (compare_terms(&terms[i - 1], &terms[i]) <= 0)
            continue;
        if (++moved > INLINE_TERMS) {
            qsort(terms, (size_t)count, sizeof(Term), compare_terms);
            return;
        }
        Term term = terms[i];
        int at = i;
        for (; at > 0 && compare_terms(&terms[at - 1], &term) > 0; at--)
            terms[at] = terms[at - 1];
        terms[at] = term;
    }
}

Dim sum_finish(Sum *sum)
{
    Term *terms = sum->terms.items;
    sort_terms(terms, sum->terms.count);
    int kept = 0;
    for (int i = 0; i < sum->terms.count;) {
        Term term = terms[i++];
        for (; i < sum->terms.count && terms[i].monomial == term.monomial; i++)
            term.coefficient = num_add(sum->pool->arena, term.coefficient, terms[i].coefficient);
        if (!num_is(term.coefficient, 0))
            terms[kept++] = term;
    }
    if (sum->terms.capacity > MAX(sum->pool->spare_capacity, INLINE_TERMS)) {
        sum->pool->spare_terms = terms;
        sum->pool->spare_capacity = sum->terms.capacity;
    }
    if (kept > MAX_DIM_TERMS)
        fail(sum->pool->arena->env, "a sum of dims passes the limit of %d terms", MAX_DIM_TERMS);
    return kept ? intern_sum(sum->pool, terms, kept, sum->constant) : dim_constant(sum->pool, sum->constant);
}

/* a + factor * b */
static Dim add_multiple(Dim a, Num factor, Dim b)
{
    Sum sum;
    sum_begin(&sum, a->pool);
    sum_add(&sum, num_of(1), a);
    sum_add(&sum, factor, b);
    return sum_finish(&sum);
}

Dim dim_add(Dim a, Dim b)
{
    return add_multiple(a, num_of(1), b);
}

Dim dim_sub(Dim a, Dim b)
{
    return add_multiple(a, num_of(-1), b);
}

Dim poly_scale(Dim dim, Num factor)
{
    return num_is(factor, 1) ? dim : add_multiple(dim_like(dim, 0), factor, dim);
}

Dim dim_neg(Dim a)
{
    return poly_scale(a, num_of(-1));
}

static Dim multiply_monomials(Dim a, Dim b)
{
    Dim factors[MAX_DIM_DEGREE];
    int count = a->factors.count + b->factors.count;
    if (count > MAX_DIM_DEGREE)
        fail(a->pool->arena->env, "a product of dims passes the limit of %d factors", MAX_DIM_DEGREE);
    for (int i = 0, j = 0; i + j < count;) {
        bool from_a = j == b->factors.count ||
                      (i < a->factors.count && dim_compare(a->factors.items[i], b->factors.items[j]) <= 0);
        int at = i + j;
        factors[at] = from_a ? a->factors.items[i++] : b->factors.items[j++];
    }
    return intern_monomial(a->pool, (Dims){factors, count});
}

Dim dim_mul(Dim a, Dim b)
{
    if (!a->term_count || !b->term_count)
        return a->term_count ? poly_scale(a, b->constant) : poly_scale(b, a->constant);
    Arena *arena = a->pool->arena;
    check_expression_limits(arena->env, 0, (int64_t)a->term_count * b->term_count);
    Sum sum;
    sum_begin(&sum, a->pool);
    for (int i = 0; i < a->term_count; i++) {
        Term left = a->terms[i];
        for (int j = 0; j < b->term_count; j++)
            sum_add(&sum, num_mul(arena, left.coefficient, b->terms[j].coefficient),
                    multiply_monomials(left.monomial, b->terms[j].monomial));
        if (!num_is(b->constant, 0))
            sum_add(&sum, num_mul(arena, left.coefficient, b->constant), left.monomial);
    }
    if (!num_is(a->constant, 0))
        sum_add(&sum, a->constant, b);
    return sum_finish(&sum);
}

Dim poly_without_constant(Dim dim)
{
    return num_is(dim->constant, 0) ? dim : intern_sum(dim->pool, dim->terms, dim->term_count, num_of(0));
}

Dim poly_without_term(Dim dim, int index)
{
    Term term = dim->terms[index];
    return add_multiple(dim, num_neg(dim->pool->arena, term.coefficient), term.monomial);
}

Num poly_content(Dim dim)
{
    Num content = num_of(0);
    for (int i = 0; i < dim->term_count && !num_is(content, 1); i++)
        content = num_gcd(dim->pool->arena, content, dim->terms[i].coefficient);
    return content;
}

Dim poly_divide_terms(Dim dim, Num divisor)
{
    if (num_is(divisor, 1))
        return dim;
    Arena *arena = dim->pool->arena;
    Sum sum;
    sum_begin(&sum, dim->pool);
    for (int i = 0; i < dim->term_count; i++)
        sum_add(&sum, num_floordiv(arena, dim->terms[i].coefficient, divisor), dim->terms[i].monomial);
    sum.constant = num_floordiv(arena, dim->constant, divisor);
    return sum_finish(&sum);
}

Dim poly_normalised_sum(Dim dim, Num *scale)
{
    *scale = poly_content(dim);
    if (poly_leads_negative(dim))
        *scale = num_neg(dim->pool->arena, *scale);
    return poly_divide_terms(poly_without_constant(dim), *scale);
}

bool poly_same_terms(Dim a, Dim b, int sign)
{
    if (a->term_count != b->term_count)
        return false;
    for (int i = 0; i < a->term_count; i++) {
        Num left = a->terms[i].coefficient;
        Num right = b->terms[i].coefficient;
        if (a->terms[i].monomial != b->terms[i].monomial ||
            (sign > 0 ? num_compare(left, right) != 0 : !num_opposite(left, right)))
            return false;
    }
    return true;
}

int poly_only_term(Dim dim, bool (*test)(Dim monomial))
{
    int found = -1;
    for (int i = 0; i < dim->term_count; i++) {
        if (!test(dim->terms[i].monomial))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

int poly_lone_division(Dim dim)
{
    int at = poly_only_term(dim, is_constant_division);
    return at >= 0 && num_is_unit(dim->terms[at].coefficient) ? at : -1;
}

/* a / b, or NULL if b has a factor that a lacks. */
static Dim divide_monomials(Dim a, Dim b)
{
    Dim factors[MAX_DIM_DEGREE];
    int count = 0;
    int matched = 0;
    for (int i = 0; i < a->factors.count; i++) {
        if (matched < b->factors.count && a->factors.items[i] == b->factors.items[matched])
            matched++;
        else
            factors[count++] = a->factors.items[i];
    }
    return matched == b->factors.count ? intern_monomial(a->pool, (Dims){factors, count}) : NULL;
}

Dim poly_cofactor(Dim dim, Dim atom)
{
    Sum sum;
    sum_begin(&sum, dim->pool);
    for (int i = 0; i < dim->term_count; i++) {
        Dim rest = divide_monomials(dim->terms[i].monomial, atom);
        if (rest)
            sum_add(&sum, dim->terms[i].coefficient, rest);
    }
    return sum_finish(&sum);
}

/* The next term of the quotient, or NULL if `lead` goes into no term of `dim`. */
static Dim quotient_term(Dim dim, Term lead)
{
    for (int i = 0; i < dim->term_count; i++) {
        Num times = num_truncdiv(dim->pool->arena, dim->terms[i].coefficient, lead.coefficient);
        Dim rest = num_is(times, 0) ? NULL : divide_monomials(dim->terms[i].monomial, lead.monomial);
        if (rest)
            return poly_scale(rest, times);
    }
    return NULL;
}

/* Coefficients are cut towards 0 and the constant is rounded down. */
static Dim divide_by_constant(Dim a, Num b, Dim *remainder)
{
    Arena *arena = a->pool->arena;
    Sum sum;
    sum_begin(&sum, a->pool);
    for (int i = 0; i < a->term_count; i++)
        sum_add(&sum, num_truncdiv(arena, a->terms[i].coefficient, b), a->terms[i].monomial);
    sum.constant = num_floordiv(arena, a->constant, b);
    Dim quotient = sum_finish(&sum);
    *remainder = dim_is(quotient, 0) ? a : add_multiple(a, num_neg(arena, b), quotient);
    return quotient;
}

Dim poly_divide(Dim a, Dim b, Dim *remainder)
{
    if (!b->term_count)
        return divide_by_constant(a, b->constant, remainder);
    Dim quotient = dim_like(a, 0);
    for (int count = 0; count < MAX_QUOTIENT_TERMS; count++) {
        Dim term = quotient_term(a, b->terms[0]);
        if (!term)
            break;
        quotient = dim_add(quotient, term);
        a = dim_sub(a, dim_mul(term, b));
    }
    *remainder = a;
    return quotient;
}

/* The value with an arbitrary small number for each atom, or 0 if that is too large. If b divides a as a
 * polynomial, then its fingerprint divides that of a, whatever the numbers are. This rejects most pairs
 * without a division. */
static int64_t fingerprint(Dim dim)
{
    int64_t total = dim->constant.small;
    bool too_large = dim->constant.big != NULL;
    for (int i = 0; i < dim->term_count; i++) {
        int64_t term = dim->terms[i].coefficient.small;
        Dims factors = dim->terms[i].monomial->factors;
        for (int j = 0; j < factors.count; j++)
            too_large |= __builtin_mul_overflow(term, 3 + (int64_t)(factors.items[j]->hash % 61), &term);
        too_large |= dim->terms[i].coefficient.big || __builtin_add_overflow(total, term, &total);
    }
    return too_large ? 0 : total;
}

Dim poly_divide_exactly(Dim a, Dim b)
{
    int64_t divisor = fingerprint(b);
    if (divisor != 0 && !num_divides(num_of(divisor), num_of(fingerprint(a))))
        return NULL;
    Dim remainder;
    Dim quotient = poly_divide(a, b, &remainder);
    return dim_is(remainder, 0) ? quotient : NULL;
}

static bool is_in_every_term(Dim dim, Dim atom)
{
    for (int i = 0; i < dim->term_count; i++)
        if (dims_find(dim->terms[i].monomial->factors, atom) < 0)
            return false;
    return num_is(dim->constant, 0);
}

/* The candidates are each atom x of the leading term, and then its cofactor p in dim = x*p + r. That factors
 * every product of sums that share no atom, such as (h + 1)*(w + 2), as numbers of elements are. */
Dim poly_find_factor(Dim dim)
{
    if (!dim->term_count || dim->term_count > FACTORED_TERMS || dim->terms[0].monomial->factors.count < 2)
        return NULL;
    Dims atoms = dim->terms[0].monomial->factors;
    for (int i = 0; i < atoms.count; i++)
        if (is_in_every_term(dim, atoms.items[i]))
            return atoms.items[i];
    for (int i = 0; i < atoms.count; i++) {
        Dim factor = poly_cofactor(dim, atoms.items[i]);
        factor = poly_divide_terms(factor, num_gcd(dim->pool->arena, poly_content(factor), factor->constant));
        if (factor->kind == NODE_SUM && poly_divide_exactly(dim, factor))
            return poly_leads_negative(factor) ? dim_neg(factor) : factor;
    }
    return NULL;
}

static Dim map_monomial(Dim monomial, DimMap map, void *user)
{
    Dim factors[MAX_DIM_DEGREE];
    bool changed = false;
    for (int i = 0; i < monomial->factors.count; i++) {
        factors[i] = map(user, monomial->factors.items[i]);
        changed |= factors[i] != monomial->factors.items[i];
    }
    return changed ? dim_product(factors[0]->pool, (Dims){factors, monomial->factors.count}) : monomial;
}

Dim poly_map_atoms(DimPool *pool, Dim dim, DimMap map, void *user)
{
    if (dim->kind != NODE_SUM)
        return dim->kind == NODE_PRODUCT ? map_monomial(dim, map, user) : map(user, dim);
    Sum sum;
    sum_begin(&sum, pool);
    sum.constant = dim->constant;
    bool changed = pool != dim->pool;
    for (int i = 0; i < dim->term_count; i++) {
        Dim mapped = poly_map_atoms(pool, dim->terms[i].monomial, map, user);
        changed |= mapped != dim->terms[i].monomial;
        sum_add(&sum, dim->terms[i].coefficient, mapped);
    }
    return changed ? sum_finish(&sum) : dim;
}

static Dim swap_atom(void *pair, Dim atom)
{
    const Dim *from_to = (const Dim *)pair;
    return atom == from_to[0] ? from_to[1] : atom;
}

Dim poly_with_atom(Dim dim, Dim atom, Dim value)
{
    return poly_map_atoms(dim->pool, dim, swap_atom, (void *)(Dim[]){atom, value});
}

Dim poly_atom_around(Dim dim, Dim symbol)
{
    for (int i = 0; i < dim->term_count; i++) {
        Dims factors = dim->terms[i].monomial->factors;
        for (int j = 0; j < factors.count; j++)
            if (factors.items[j] != symbol && dim_mentions(factors.items[j], symbol))
                return factors.items[j];
    }
    return NULL;
}

Dim *map_operands(Arena *arena, Dim atom, DimMap map, void *user, Dim buffer[INLINE_OPERANDS])
{
    int count = atom->operands.count;
    Dim *mapped = count <= INLINE_OPERANDS ? buffer : NEW_ARRAY(arena, Dim, count);
    for (int i = 0; i < count; i++)
        mapped[i] = map(user, atom->operands.items[i]);
    return mapped;
}
