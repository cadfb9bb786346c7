/* Dims and predicates as a person writes them. The normal form stores a % b as a - b*(a // b), so remainders
 * have to be recognised again. The nodes for them are made in a pool of the printer's own, which leaves the
 * dim's pool untouched, so that any thread may print. */
#include "symshape/expr/logic.h"

#include <string.h>

enum { FOLDED_TERMS = 48 };

typedef struct DimPrinter {
    Text *text;
    SymbolSizes sizes; /* numbers to print in place of symbols */
    DimPool *pool;     /* once it is needed */
    Scratch scratch;
} DimPrinter;

/* How tightly an expression binds. */
typedef enum Precedence {
    PRECEDENCE_CONDITIONAL,
    PRECEDENCE_SUM,
    PRECEDENCE_DIVISION,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_ATOM
} Precedence;

static int part_count(Dim dim)
{
    return dim->term_count + !num_is(dim->constant, 0);
}

/* `dim` with `quotient` expressed through a % b, if that is shorter than `best`; else `best`. */
static Dim try_remainder(Dim dim, Dim quotient, Dim a, Dim b, Dim best)
{
    Dim expanded = dim_mod(a, b);
    Dim unit = poly_cofactor(expanded, quotient);
    Dim times = dim_is(unit, 0) ? NULL : poly_divide_exactly(poly_cofactor(dim, quotient), unit);
    if (!times)
        return best;
    Dim folded = dim_add(dim, dim_mul(times, dim_sub(intern_atom(NODE_MOD, DIMS(a, b)), expanded)));
    bool is_shorter = folded->term_count < dim->term_count || part_count(folded) < part_count(dim);
    return is_shorter && (best == dim || folded->size < best->size) ? folded : best;
}

/* A quotient a // c may come from a % c, from (c - 1 - a) % c, or from (a // d) % (c / d). */
static Dim try_remainders(Dim dim, Dim quotient, Dim best)
{
    Dim a = quotient->operands.items[0];
    Dim c = quotient->operands.items[1];
    best = try_remainder(dim, quotient, a, c, best);
    if (!is_constant_division(quotient))
        return best;
    best = try_remainder(dim, quotient, dim_sub(dim_add_int(c, -1), a), c, best);
    for (int i = 0; i < dim->term_count; i++) {
        Dim inner = dim->terms[i].monomial;
        Dim ratio = is_constant_division(inner) ? poly_divide_exactly(c, inner->operands.items[1]) : NULL;
        if (ratio && !dim_is(ratio, 1))
            best = try_remainder(dim, quotient, inner, ratio, best);
    }
    return best;
}

/* Whether a term has a division as a factor, and another term that could be its numerator's. */
static bool may_hold_remainder(Dim dim)
{
    if (!dim->depth || part_count(dim) < 2 || dim->term_count > FOLDED_TERMS)
        return false;
    for (int i = 0; i < dim->term_count; i++)
        for (int j = 0; j < dim->terms[i].monomial->factors.count; j++) {
            Dim atom = dim->terms[i].monomial->factors.items[j];
            if (atom->kind == NODE_DIV && (dim->term_count > 1 || !is_constant_division(atom)))
                return true;
        }
    return false;
}

static Dim own_copy(DimPrinter *printer, Dim dim)
{
    if (!printer->pool)
        printer->pool = dim_pool_in(scratch_begin(printer->text->arena->env, &printer->scratch));
    return dim->pool == printer->pool ? dim : dim_import(printer->pool, dim);
}

/* (h + 1) // 2 - 1 is written (h - 1) // 2. */
static Dim with_one_constant(DimPrinter *printer, Dim dim)
{
    if (dim->term_count != 1 || num_is(dim->constant, 0) || !num_is(dim->terms[0].coefficient, 1) ||
        !is_constant_division(dim->terms[0].monomial) ||
        num_is(dim->terms[0].monomial->operands.items[0]->constant, 0))
        return dim;
    Dims operands = dim->terms[0].monomial->operands;
    Dim divisor = own_copy(printer, operands.items[1]);
    Dim numerator = dim_add(own_copy(printer, operands.items[0]), poly_scale(divisor, dim->constant));
    return intern_atom(NODE_DIV, DIMS(numerator, divisor));
}

static Dim with_remainders(DimPrinter *printer, Dim dim)
{
    if (!may_hold_remainder(dim))
        return dim;
    Dim best = own_copy(printer, dim);
    do {
        dim = best;
        for (int i = 0; i < dim->term_count; i++) {
            Dims factors = dim->terms[i].monomial->factors;
            for (int j = 0; j < factors.count; j++)
                if (factors.items[j]->kind == NODE_DIV && factors.items[j]->size <= 4 * FOLDED_TERMS)
                    best = try_remainders(dim, factors.items[j], best);
        }
    } while (best != dim);
    return best;
}

static void print_dim(DimPrinter *printer, Dim dim, Precedence least);
static void print_pred(DimPrinter *printer, Pred pred, bool nested);

static void print_symbol(DimPrinter *printer, Dim symbol)
{
    for (int i = 0; i < printer->sizes.count; i++) {
        SymbolSize size = printer->sizes.items[i];
        if (size.symbol->hash == symbol->hash && strcmp(size.symbol->name, symbol->name) == 0) {
            text_format(printer->text, "%lld", (long long)size.value);
            return;
        }
    }
    text_add(printer->text, symbol->name);
}

static void print_conditional(DimPrinter *printer, Dim conditional, bool wrapped)
{
    text_add(printer->text, wrapped ? "(" : "");
    print_dim(printer, conditional->operands.items[0], PRECEDENCE_SUM);
    text_add(printer->text, " if ");
    print_pred(printer, conditional->condition, false);
    text_add(printer->text, " else ");
    print_dim(printer, conditional->operands.items[1], PRECEDENCE_CONDITIONAL);
    text_add(printer->text, wrapped ? ")" : "");
}

static void print_atom(DimPrinter *printer, Dim atom, bool alone)
{
    Text *text = printer->text;
    if (atom->kind == NODE_SYMBOL) {
        print_symbol(printer, atom);
    } else if (atom->condition) {
        print_conditional(printer, atom, true);
    } else if (is_choice(atom)) {
        static const char *const names[] = {"min(", "max(", "broadcast("};
        for (int i = 0; i < atom->operands.count; i++) {
            text_add(text, i ? ", " : names[atom->kind - NODE_MIN]);
            print_dim(printer, atom->operands.items[i], PRECEDENCE_CONDITIONAL);
        }
        text_add(text, ")");
    } else {
        text_add(text, alone ? "" : "(");
        print_dim(printer, atom->operands.items[0], PRECEDENCE_PRODUCT);
        text_add(text, atom->kind == NODE_DIV ? " // " : " % ");
        print_dim(printer, atom->operands.items[1], PRECEDENCE_ATOM);
        text_add(text, alone ? "" : ")");
    }
}

static void print_sign(Text *text, int sign, bool first)
{
    if (first)
        text_add(text, sign < 0 ? "-" : "");
    else
        text_add(text, sign < 0 ? " - " : " + ");
}

static void print_term(DimPrinter *printer, Term term, int sign, bool first)
{
    Dims factors = term.monomial->factors;
    bool unit = num_is_unit(term.coefficient);
    print_sign(printer->text, sign, first);
    if (!unit)
        num_print_magnitude(printer->text, term.coefficient);
    for (int i = 0; i < factors.count; i++) {
        text_add(printer->text, i || !unit ? "*" : "");
        print_atom(printer, factors.items[i], unit && factors.count == 1 && !(first && sign < 0));
    }
}

/* Prints the terms whose coefficients have the sign `which`, with the sign `as`. Returns the new count. */
static int print_terms(DimPrinter *printer, Dim dim, int which, int as, int printed)
{
    for (int i = 0; i < dim->term_count; i++)
        if (num_sign(dim->terms[i].coefficient) == which)
            print_term(printer, dim->terms[i], as, printed++ == 0);
    return printed;
}

/* Prints `sign` times the constant. A 0 is left out after other terms. */
static int print_constant(DimPrinter *printer, Num constant, int sign, int printed)
{
    if (printed && num_is(constant, 0))
        return printed;
    print_sign(printer->text, sign * num_sign(constant), printed == 0);
    num_print_magnitude(printer->text, constant);
    return printed + 1;
}

static bool has_sign(Dim dim, int sign)
{
    for (int i = 0; i < dim->term_count; i++)
        if (num_sign(dim->terms[i].coefficient) == sign)
            return true;
    return false;
}

static Precedence precedence_of(Dim dim)
{
    if (part_count(dim) > 1 || poly_leads_negative(dim) || num_sign(dim->constant) < 0)
        return PRECEDENCE_SUM;
    if (dim->kind == NODE_DIV || dim->kind == NODE_MOD)
        return PRECEDENCE_DIVISION;
    return dim->term_count && dim->kind >= NODE_PRODUCT ? PRECEDENCE_PRODUCT : PRECEDENCE_ATOM;
}

/* What is added comes before what is subtracted: "5 - n". */
static void print_dim(DimPrinter *printer, Dim dim, Precedence least)
{
    if (dim->condition) {
        print_conditional(printer, dim, least > PRECEDENCE_CONDITIONAL);
        return;
    }
    dim = with_one_constant(printer, with_remainders(printer, dim));
    bool wrapped = precedence_of(dim) < least;
    bool constant_first = num_sign(dim->constant) > 0 && !has_sign(dim, 1);
    text_add(printer->text, wrapped ? "(" : "");
    int printed =
        constant_first ? print_constant(printer, dim->constant, 1, 0) : print_terms(printer, dim, 1, 1, 0);
    printed = print_terms(printer, dim, -1, -1, printed);
    if (!constant_first)
        print_constant(printer, dim->constant, 1, printed);
    text_add(printer->text, wrapped ? ")" : "");
}

/* x*y - 2*x - 3*y == 10 is written (x - 3)*(y - 2) == 16. Returns whether the equation has that form. */
static bool print_factored(DimPrinter *printer, Dim dim)
{
    if (dim->term_count != 3 || !num_is(dim->terms[0].coefficient, 1) ||
        dim->terms[0].monomial->factors.count != 2)
        return false;
    dim = own_copy(printer, dim);
    const Dim *atoms = dim->terms[0].monomial->factors.items;
    Dim first = poly_cofactor(dim, atoms[1]), second = poly_cofactor(dim, atoms[0]);
    Dim product = dim_sub(dim_mul(first, second), dim);
    if (!dim_is_constant(product))
        return false;
    print_dim(printer, first, PRECEDENCE_PRODUCT);
    text_add(printer->text, "*");
    print_dim(printer, second, PRECEDENCE_PRODUCT);
    text_add(printer->text, " == ");
    print_dim(printer, product, PRECEDENCE_SUM);
    return true;
}

/* Each term goes to the side where it is positive, and a side of constants alone is the right one. */
static void print_comparison(DimPrinter *printer, Pred pred)
{
    static const char *const operators[] = {" == ", " != ", " >= "};
    if (pred->kind == PRED_EQ && print_factored(printer, pred->dim))
        return;
    Dim dim = with_remainders(printer, pred->dim);
    if (pred->kind == PRED_GE && pred->dim->interval.low == -1 && dim->term_count == 1 &&
        dim->terms[0].monomial->kind == NODE_MOD && num_is(dim->terms[0].coefficient, 1) &&
        num_is(dim->constant, -1)) {
        print_atom(printer, dim->terms[0].monomial, true);
        text_add(printer->text, " != 0");
        return;
    }
    int left = has_sign(dim, 1) ? 1 : -1;
    bool two_sided = has_sign(dim, -left);
    bool strict = two_sided && pred->kind == PRED_GE && num_is(dim->constant, -1);
    bool constant_left = two_sided && num_sign(dim->constant) > 0;
    int printed = print_terms(printer, dim, left, 1, 0);
    if (constant_left)
        print_constant(printer, dim->constant, 1, printed);
    if (pred->kind == PRED_GE && (strict || left < 0))
        text_add(printer->text, strict ? " > " : " <= ");
    else
        text_add(printer->text, operators[pred->kind]);
    printed = print_terms(printer, dim, -left, 1, 0);
    if (!constant_left && !strict)
        print_constant(printer, dim->constant, -left, printed);
}

/* How many parts from `first` on are equations that differ only in their constants, in an OR. At least 1. */
static int count_members(Pred pred, int first)
{
    int count = 0;
    for (const Pred *parts = pred->parts.items + first;
         pred->kind == PRED_OR && first + count < pred->parts.count; count++)
        if (parts[count]->kind != PRED_EQ || parts[count]->dim->constant.big ||
            !poly_same_terms(parts[count]->dim, parts[0]->dim, 1))
            break;
    return MAX(count, 1);
}

static void print_membership(DimPrinter *printer, Preds equations)
{
    Dim first = equations.items[0]->dim;
    Dim folded = with_remainders(printer, first);
    int sign = has_sign(folded, 1) ? 1 : -1;
    print_terms(printer, folded, -sign, -1, print_terms(printer, folded, sign, 1, 0));
    for (int i = 0; i < equations.count; i++) {
        Arena *arena = printer->text->arena;
        Num constant = equations.items[sign > 0 ? equations.count - 1 - i : i]->dim->constant;
        Num shift = num_add(arena, constant, num_neg(arena, first->constant));
        text_add(printer->text, i ? ", " : " in (");
        print_constant(printer, num_add(arena, folded->constant, shift), -sign, 0);
    }
    text_add(printer->text, ")");
}

static void print_pred(DimPrinter *printer, Pred pred, bool nested)
{
    if (pred->dim) {
        print_comparison(printer, pred);
    } else if (!pred->parts.count) {
        text_add(printer->text, pred_is_true(pred) ? "0 == 0" : "0 == 1");
    } else if (count_members(pred, 0) == pred->parts.count) {
        print_membership(printer, pred->parts);
    } else {
        text_add(printer->text, nested ? "(" : "");
        for (int i = 0, members; i < pred->parts.count; i += members) {
            if (i)
                text_add(printer->text, pred->kind == PRED_AND ? " and " : " or ");
            members = count_members(pred, i);
            if (members > 1)
                print_membership(printer, (Preds){pred->parts.items + i, members});
            else
                print_pred(printer, pred->parts.items[i], true);
        }
        text_add(printer->text, nested ? ")" : "");
    }
}

static void printer_finish(DimPrinter *printer)
{
    if (printer->pool)
        scratch_end(&printer->scratch);
}

void dim_print(Text *text, Dim dim)
{
    DimPrinter printer = {.text = text};
    print_dim(&printer, dim, PRECEDENCE_CONDITIONAL);
    printer_finish(&printer);
}

void pred_print_at(Text *text, Pred pred, SymbolSizes sizes)
{
    DimPrinter printer = {.text = text, .sizes = sizes};
    print_pred(&printer, pred, false);
    printer_finish(&printer);
}

void pred_print(Text *text, Pred pred)
{
    pred_print_at(text, pred, (SymbolSizes){0});
}

const char *dim_string(Arena *arena, Dim dim)
{
    Text text = {.arena = arena};
    dim_print(&text, dim);
    return text_string(&text);
}

const char *pred_string(Arena *arena, Pred pred)
{
    Text text = {.arena = arena};
    pred_print(&text, pred);
    return text_string(&text);
}
