/* Constants, questions about the form of a dim, and substitution. */
#include "symshape/expr/conditional.h"

#include <string.h>

DimPool *dim_pool_of(Dim dim)
{
    return dim->pool;
}

Dim dim_int(DimPool *pool, int64_t value)
{
    return dim_constant(pool, num_of(value));
}

Dim dim_from_digits(DimPool *pool, const char *digits, size_t size)
{
    return dim_constant(pool, num_from_digits(pool->arena, digits, size));
}

bool dim_is_constant(Dim dim)
{
    return dim->term_count == 0;
}

bool dim_as_int(Dim dim, int64_t *value)
{
    if (dim->term_count || dim->constant.big)
        return false;
    *value = dim->constant.small;
    return true;
}

bool dim_is(Dim dim, int64_t value)
{
    return dim->term_count == 0 && num_is(dim->constant, value);
}

const char *dim_symbol_name(Dim dim)
{
    return dim->name;
}

uint64_t dim_hash(Dim dim)
{
    return dim->hash;
}

Dim dim_product(DimPool *pool, Dims dims)
{
    Dim product = dim_int(pool, 1);
    for (int i = 0; i < dims.count; i++)
        product = dim_mul(product, dims.items[i]);
    return product;
}

Dim dim_sum(Dims dims)
{
    if (dims.count == 1)
        return dims.items[0];
    int half = (dims.count + 1) / 2;
    Dim head = dim_sum((Dims){dims.items, half});
    return dim_add(head, dim_sum((Dims){dims.items + half, dims.count - half}));
}

Dims dim_symbols(Dim dim)
{
    return dim->symbols;
}

bool dims_any_in(Dims dims, const Map *set)
{
    for (int i = 0; i < dims.count; i++)
        if (map_get(set, dims.items[i]))
            return true;
    return false;
}

bool dims_all_in(Dims dims, const Map *set)
{
    for (int i = 0; i < dims.count; i++)
        if (!map_get(set, dims.items[i]))
            return false;
    return true;
}

void dim_visit_symbols(Dim dim, SymbolVisitor visit, void *user)
{
    for (int i = 0; i < dim->symbols.count; i++)
        visit(user, dim->symbols.items[i]);
}

bool dim_linear_in(Dim dim, Dim symbol, int64_t *coefficient, Dim *rest)
{
    int at = -1;
    for (int i = 0; i < dim->term_count; i++) {
        if (dim->terms[i].monomial == symbol)
            at = i;
        else if (dim_mentions(dim->terms[i].monomial, symbol))
            return false;
    }
    if (at < 0 || dim->terms[at].coefficient.big)
        return false;
    *coefficient = dim->terms[at].coefficient.small;
    *rest = poly_without_term(dim, at);
    return true;
}

typedef struct DimSubstitution {
    DimPool *pool;
    Substitution substitution;
    void *user;
} DimSubstitution;

static Dim replace_in_sum(void *how, Dim dim);

static Dim replace_in_atom(void *user, Dim atom)
{
    const DimSubstitution *how = user;
    if (atom->kind != NODE_SYMBOL)
        return atom_map(how->pool, atom, replace_in_sum, user);
    Dim replaced = how->substitution(how->user, atom);
    return replaced ? replaced : atom;
}

static Dim replace_in_sum(void *how, Dim dim)
{
    return poly_map_atoms(((DimSubstitution *)how)->pool, dim, replace_in_atom, how);
}

Dim dim_substitute(Dim dim, Substitution substitution, void *user)
{
    return replace_in_sum(&(DimSubstitution){dim->pool, substitution, user}, dim);
}

static Dim replace_one(void *pair, Dim symbol)
{
    const Dim *from_to = (const Dim *)pair;
    return symbol == from_to[0] ? from_to[1] : NULL;
}

Dim dim_at(Dim dim, Dim symbol, Dim value)
{
    return dim_substitute(dim, replace_one, (void *)(Dim[]){symbol, value});
}

static Dim symbol_in_pool(void *pool, Dim symbol)
{
    return dim_symbol(pool, symbol->name);
}

Dim dim_import(DimPool *pool, Dim dim)
{
    return replace_in_sum(&(DimSubstitution){pool, symbol_in_pool, pool}, dim);
}

bool is_symbol_name(const char *word)
{
    static const char *const reserved[] = {
        "False", "None",      "True",  "and",    "as",   "assert", "async",  "await",    "break",
        "class", "continue",  "def",   "del",    "elif", "else",   "except", "finally",  "for",
        "from",  "global",    "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
        "or",    "pass",      "raise", "return", "try",  "while",  "with",   "yield",    "min",
        "max",   "broadcast", "true",  "false",  "inf",  "nan"};
    size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");
    if (length == 0 || word[length] || (word[0] >= '0' && word[0] <= '9'))
        return false;
    for (int i = 0; i < COUNT(reserved); i++)
        if (word[0] == reserved[i][0] && strcmp(word, reserved[i]) == 0)
            return false;
    return true;
}

static DimOp split_into(DimOp op, Dim a, Dim b, Dim *left, Dim *right)
{
    *left = a;
    *right = b;
    return op;
}

static DimOp split_sum(Dim dim, Dim *left, Dim *right)
{
    for (int i = 0; i < dim->term_count && dim->kind == NODE_SUM; i++) {
        Dim atom = dim->terms[i].monomial;
        if (is_constant_division(atom) && dim_mod(atom->operands.items[0], atom->operands.items[1]) == dim)
            return split_into(DIM_MOD, atom->operands.items[0], atom->operands.items[1], left, right);
    }
    Term first = dim->terms[0];
    if (dim->term_count == 1 && num_is(dim->constant, 0))
        return split_into(DIM_MUL, dim_constant(dim->pool, first.coefficient), first.monomial, left, right);
    /* Halves keep the tree shallow. */
    int half = (dim->term_count + 1) / 2;
    Dim head = intern_sum(dim->pool, dim->terms, half, num_of(0));
    Dim tail = dim_sub(dim, head);
    if (poly_leads_negative(tail) || (!tail->term_count && num_sign(tail->constant) < 0))
        return split_into(DIM_SUB, head, dim_neg(tail), left, right);
    return split_into(DIM_ADD, head, tail, left, right);
}

DimOp dim_split(Dim dim, Dim *left, Dim *right)
{
    static const DimOp ops[] = {[NODE_DIV] = DIM_FLOORDIV,
                                [NODE_MIN] = DIM_MIN,
                                [NODE_MAX] = DIM_MAX,
                                [NODE_BROADCAST] = DIM_BROADCAST,
                                [NODE_PRODUCT] = DIM_MUL};
    if (!dim->term_count || dim->kind == NODE_SYMBOL)
        return split_into(dim->term_count ? DIM_SYMBOL : DIM_CONSTANT, NULL, NULL, left, right);
    if (dim->kind == NODE_SUM)
        return split_sum(dim, left, right);
    if (dim->condition) {
        conditional_as_sum(dim, left, right);
        return DIM_ADD;
    }
    int half = (dim->operands.count + 1) / 2;
    Dims head = {dim->operands.items, half};
    Dims tail = {dim->operands.items + half, dim->operands.count - half};
    return split_into(ops[dim->kind], head.count > 1 ? intern_atom(dim->kind, head) : head.items[0],
                      tail.count > 1 ? intern_atom(dim->kind, tail) : tail.items[0], left, right);
}
