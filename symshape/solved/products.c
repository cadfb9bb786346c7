#include "symshape/solved/products.h"

#include "symshape/expr/logic.h"

enum { MOST_SYMBOLS = 6, MOST_TERMS = 32 };

/* own[0] * rest[0] == own[1] * rest[1], where `own` is in one symbol that `rest` lacks. */
typedef struct Products {
    Dim own[2], rest[2];
} Products;

/* Whether `symbol` occurs in exactly two atoms, and those have no other symbol. */
static bool find_two_atoms(Dim dim, Dim symbol, Dim atoms[2])
{
    int count = 0;
    for (int i = 0; i < dim->term_count; i++)
        for (int k = 0; k < dim->terms[i].monomial->factors.count; k++) {
            Dim atom = dim->terms[i].monomial->factors.items[k];
            if (!dim_mentions(atom, symbol) || dims_find((Dims){atoms, count}, atom) >= 0)
                continue;
            if (count == 2 || atom->symbols.count > 1)
                return false;
            atoms[count++] = atom;
        }
    return count == 2;
}

/* The coefficient of that monomial. */
static Dim coefficient_in(Dim dim, Dim monomial)
{
    for (int i = 0; i < dim->term_count; i++)
        if (dim->terms[i].monomial == monomial)
            return dim_constant(dim->pool, dim->terms[i].coefficient);
    return dim_like(dim, 0);
}

/* How many times `sum` holds `part`, going by a monomial of `part` that `other` lacks. */
static Dim multiple_of(Dim sum, Dim part, Dim other)
{
    for (int i = 0; i < part->term_count; i++)
        if (dim_is(coefficient_in(other, part->terms[i].monomial), 0))
            return dim_floordiv(coefficient_in(sum, part->terms[i].monomial),
                                coefficient_in(part, part->terms[i].monomial));
    return dim_like(sum, 0);
}

/* Dims are multiplied out. With the atoms x and y of the symbol, this finds (x + a)*v + (y + b)*w again. */
static bool find_products(Dim dim, Dim symbol, Products *products)
{
    Dim atoms[2];
    if (!find_two_atoms(dim, symbol, atoms))
        return false;
    Dim v = poly_cofactor(dim, atoms[0]), w = poly_cofactor(dim, atoms[1]);
    Dim free = dim_sub(dim, dim_add(dim_mul(atoms[0], v), dim_mul(atoms[1], w)));
    Dim a = multiple_of(free, v, w), b = multiple_of(free, w, v);
    if (dim_mentions(v, symbol) || dim_mentions(w, symbol) || free != dim_add(dim_mul(a, v), dim_mul(b, w)))
        return false;
    int sign = poly_leads_negative(v) ? -1 : 1;
    *products = (Products){{dim_add(atoms[0], a), dim_add(atoms[1], b)},
                           {dim_mul_int(v, sign), dim_mul_int(w, -sign)}};
    return true;
}

/* What the atom of an own factor divides by: 4 for (h + 3) // 4 - 1, and 1 for h. */
static Dim divisor_of(Dim own)
{
    Dim atom = own->terms[0].monomial;
    return is_constant_division(atom) ? atom->operands.items[1] : dim_like(atom, 1);
}

/* Multiplies both sides by one number, so that the own factors grow equally fast. */
static void match_slopes(Products *products)
{
    Dim divisors[] = {divisor_of(products->own[0]), divisor_of(products->own[1])};
    for (int side = 0; side < 2; side++) {
        products->own[side] = dim_mul(products->own[side], divisors[side]);
        products->rest[side] = dim_mul(products->rest[side], divisors[!side]);
    }
}

static bool is_larger(Facts *known, const Dim factors[2], int side)
{
    return facts_prove(known, pred_ge(factors[side], factors[!side])) &&
           facts_prove(known, pred_at_least(factors[!side], 0));
}

/* Adds clauses for `exemption or equation`, if the equation can be split. */
static bool split_equation(Facts *known, Arena *arena, Pred exemption, Pred equation, PredVec *clauses)
{
    Dims symbols = equation->symbols;
    if (equation->kind != PRED_EQ || equation->divisor_depth || symbols.count < 2 ||
        symbols.count > MOST_SYMBOLS || equation->dim->term_count > MOST_TERMS ||
        equation->dim->terms[0].monomial->kind != NODE_PRODUCT)
        return false;
    for (int i = 0; i < symbols.count; i++) {
        Products products;
        if (!find_products(equation->dim, symbols.items[i], &products))
            continue;
        match_slopes(&products);
        for (int side = 0; side < 2; side++) {
            if (!is_larger(known, products.own, side) || !is_larger(known, products.rest, side))
                continue;
            Pred own_equal = pred_eq(products.own[0], products.own[1]);
            Pred rest_equal = pred_eq(products.rest[0], products.rest[1]);
            PUSH(arena, clauses, pred_or(exemption, pred_or(pred_is(products.rest[side], 0), own_equal)));
            split_products(known, arena,
                           pred_or(exemption, pred_or(pred_is(products.own[side], 0), rest_equal)), clauses);
            return true;
        }
    }
    return false;
}

void split_products(Facts *known, Arena *arena, Pred pred, PredVec *clauses)
{
    Preds parts = pred->kind == PRED_OR && !pred->divisor_depth ? pred->parts : (Preds){&pred, 1};
    for (int i = 0; i < parts.count && parts.count <= MOST_TERMS; i++) {
        if (parts.items[i]->kind != PRED_EQ || parts.items[i]->symbols.count < 2)
            continue;
        Pred *others = COPY_ARRAY(arena, Pred, parts.items, parts.count);
        others[i] = pred_bool(pred->pool, false);
        if (split_equation(known, arena, pred_join(pred->pool, PRED_OR, (Preds){others, parts.count}),
                           parts.items[i], clauses))
            return;
    }
    PUSH(arena, clauses, pred);
}
