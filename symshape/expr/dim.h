/* Dims: the integer expressions that stand for sizes.
 *
 * A dim is a polynomial with integer coefficients. Its variables are atoms: symbols, floor divisions, and
 * min, max, broadcast and conditionals (pred.h), whose operands are dims again. A remainder a % b is stored
 * as a - b*(a // b).
 *
 * Each function here returns a normal form that is interned in a pool, so equal forms are equal pointers.
 * For example, a convolution of stride 2 turns a size h into (h - 1) // 2 + 1, and two of them give
 *
 *     ((h - 1) // 2 + 1 - 1) // 2 + 1    which is the same pointer as    (h + 3) // 4
 *
 * Different pointers may still have equal values, which is a question for symshape/facts/facts.h.
 *
 * Every symbol is an integer from 0 up, and the normal form uses no other fact. Division rounds down, as in
 * Python. Dividing by the constant 0 fails. The caller must constrain a symbolic divisor; where it is 0,
 * a // 0 is 0 and a % 0 is a. An expression that grows past a limit of base/limits.h fails. Dims never
 * change, so any thread may read them.
 *
 * Beside dim.c, the pool is in node.c, sums and products in poly.c, divisions and choices in atom.c,
 * conditionals in conditional.c, and the printer in print.c. */
#ifndef DIMC_SYMSHAPE_DIM_H
#define DIMC_SYMSHAPE_DIM_H

#include "base/map.h"
#include "base/text.h"

typedef struct DimPool DimPool;
typedef const struct DimNode *Dim;

DimPool *dim_pool_new(Env *env);
void dim_pool_free(DimPool *pool);
DimPool *dim_pool_of(Dim dim);

Dim dim_int(DimPool *pool, int64_t value);
Dim dim_from_digits(DimPool *pool, const char *digits, size_t size); /* decimal */
Dim dim_symbol(DimPool *pool, const char *name);

Dim dim_add(Dim a, Dim b);
Dim dim_sub(Dim a, Dim b);
Dim dim_mul(Dim a, Dim b);
Dim dim_neg(Dim a);
Dim dim_floordiv(Dim a, Dim b);
Dim dim_ceildiv(Dim a, Dim b);
Dim dim_mod(Dim a, Dim b);
Dim dim_min(Dim a, Dim b);
Dim dim_max(Dim a, Dim b);
Dim dim_broadcast(Dim a, Dim b); /* b where a == 1, else a */

static inline Dim dim_abs(Dim a)
{
    return dim_max(a, dim_neg(a));
}

/* The constant `value`, in the pool of `dim`. */
static inline Dim dim_like(Dim dim, int64_t value)
{
    return dim_int(dim_pool_of(dim), value);
}

static inline Dim dim_add_int(Dim a, int64_t b)
{
    return dim_add(a, dim_like(a, b));
}

static inline Dim dim_mul_int(Dim a, int64_t b)
{
    return dim_mul(a, dim_like(a, b));
}

static inline Dim dim_floordiv_int(Dim a, int64_t b)
{
    return dim_floordiv(a, dim_like(a, b));
}

bool dim_is_constant(Dim dim);
bool dim_as_int(Dim dim, int64_t *value); /* false unless it is a constant that fits */
bool dim_is(Dim dim, int64_t value);
const char *dim_symbol_name(Dim dim); /* NULL unless it is a symbol alone */
uint64_t dim_hash(Dim dim);           /* of the form and the names: the same in every process */

typedef struct Dims {
    const Dim *items;
    int count;
} Dims;

#define DIMS(...) ((Dims){(const Dim[]){__VA_ARGS__}, COUNT(((const Dim[]){__VA_ARGS__}))})
#define NO_DIMS ((Dims){NULL, 0})

Dim dim_product(DimPool *pool, Dims dims);
/* These take one dim or more. They avoid the quadratic time of combining a long list one dim at a time. */
Dim dim_sum(Dims dims);
Dim dim_least(Dims dims);
Dim dim_greatest(Dims dims);
Dim dim_broadcast_all(Dims dims);

/* Whether it lies from `least` to `most` when every symbol has the value `size`. */
bool dim_fits_at(Dim dim, int64_t size, int64_t least, int64_t most);

/* The symbols in `dim`, each once, in the order of their names. It takes constant time. */
Dims dim_symbols(Dim dim);
bool dims_any_in(Dims dims, const Map *set);
bool dims_all_in(Dims dims, const Map *set);

/* Calls `visit` for each of those symbols. */
typedef void (*SymbolVisitor)(void *user, Dim symbol);
void dim_visit_symbols(Dim dim, SymbolVisitor visit, void *user);

/* Whether dim = coefficient * symbol + rest, with a constant coefficient other than 0 and no `symbol` in
 * rest. */
bool dim_linear_in(Dim dim, Dim symbol, int64_t *coefficient, Dim *rest);

/* Gives what stands for a symbol, or NULL to keep it. */
typedef Dim (*Substitution)(void *user, Dim symbol);
Dim dim_substitute(Dim dim, Substitution substitution, void *user);
Dim dim_at(Dim dim, Dim symbol, Dim value); /* replaces one symbol */

/* A dim as a tree of binary operations, for code generators. Splitting adds the parts to the pool. A
 * conditional is split into arithmetic that has the same value. */
typedef enum DimOp {
    DIM_CONSTANT,
    DIM_SYMBOL,
    DIM_ADD,
    DIM_SUB,
    DIM_MUL,
    DIM_FLOORDIV,
    DIM_MOD,
    DIM_MIN,
    DIM_MAX,
    DIM_BROADCAST,
} DimOp;

DimOp dim_split(Dim dim, Dim *left, Dim *right);

/* As a person writes it, and valid Python: "(H + 31) // 32", "H % 4", "4*batch". Allocates only through the
 * text's arena. */
void dim_print(Text *text, Dim dim);
const char *dim_string(Arena *arena, Dim dim);

/* Whether a word can be a symbol: an ASCII identifier that is not reserved. */
bool is_symbol_name(const char *word);

#endif
