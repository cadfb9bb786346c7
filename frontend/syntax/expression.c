#include "frontend/syntax/expression.h"

#include "base/float_text.h"
#include "base/nearest.h"

#include <math.h>
#include <string.h>

void move_site(const Resolver *resolver, const Syntax *syntax)
{
    Site *site = &resolver->context->env->site;
    site->source = resolver->source;
    site->line = syntax->token.line;
    site->column = syntax->token.column;
}

void fail_at(const Resolver *resolver, const Syntax *syntax, const char *format, ...)
{
    Env *env = resolver->context->env;
    move_site(resolver, syntax);
    va_list arguments;
    va_start(arguments, format);
    error_set(&env->error, STATUS_INVALID, &env->site, format, arguments);
    va_end(arguments);
    fail_raise(env);
}

const char *syntax_string(const Resolver *resolver, const Syntax *syntax)
{
    return token_string(resolver->arena, resolver->source, syntax->token);
}

const char *syntax_kind_name(const Syntax *syntax)
{
    switch (syntax->kind) {
    case SYNTAX_INTEGER: return "an integer";
    case SYNTAX_FLOAT: return "a float";
    case SYNTAX_BOOL: return "a truth value";
    case SYNTAX_STRING: return "a string";
    case SYNTAX_WORD: return "a name";
    case SYNTAX_LIST: return "a list";
    case SYNTAX_REFERENCE: return "a function";
    case SYNTAX_COMPARISON:
    case SYNTAX_MEMBERSHIP:
    case SYNTAX_NOT:
    case SYNTAX_LOGIC: return "a predicate";
    default: return "a dim expression";
    }
}

static _Noreturn void fail_unknown_symbol(const Resolver *resolver, const Syntax *word, const char *name)
{
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < facts_symbol_count(resolver->facts); i++)
        nearest_offer(&nearest, facts_symbol(resolver->facts, i)->name);
    move_site(resolver, word);
    fail_unknown(resolver->context->env, STATUS_INVALID, "symbol", &nearest);
}

static Dim fixed_or_itself(const Resolver *resolver, Dim symbol)
{
    Dim fixed = fixed_size_of(resolver->fixed, symbol);
    return fixed ? fixed : symbol;
}

Dim read_symbol(Resolver *resolver, const Syntax *word)
{
    const char *name = syntax_string(resolver, word);
    Dim written = map_get_string(&resolver->written, name);
    if (written)
        return written;
    if (!is_symbol_name(name))
        fail_at(resolver, word, "'%.200s' is a reserved word, and cannot be a symbol", name);
    if (!resolver->facts)
        return dim_symbol(resolver->context->pool, name);
    if (!resolver->new_symbols && !facts_find_symbol(resolver->facts, name))
        fail_unknown_symbol(resolver, word, name);
    return fixed_or_itself(resolver, facts_declare(resolver->facts, name, false));
}

static Dim read_fresh(const Resolver *resolver, const Syntax *mark)
{
    if (!resolver->facts || !resolver->new_symbols)
        fail_at(resolver, mark, "'?' stands only for a dim of an input, or for a whole dim of a result");
    return fixed_or_itself(resolver, facts_declare_fresh(resolver->facts, false));
}

/* As in Python, `G == 0 or C % G == 0` does not divide where G is 0. So an expression is read
 * under the left sides of the `and`s and `or`s around it, which decide whether it is evaluated at all. The
 * constraint on that divisor is then `G == 0 or G != 0`, which always holds. The condition of
 * `a if p else b` guards a as `p and` would, and b as `p or` would. */
typedef struct LeftSide {
    const struct LeftSide *outer;
    Pred pred;
    Infix infix;
} LeftSide;

static Dim read_dim_under(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides);
static Pred read_pred_under(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides);

/* In halves, so that a long list does not take quadratic time. */
static Pred join(const Pred *parts, int count, Infix infix)
{
    if (count == 1)
        return parts[0];
    Pred left = join(parts, count / 2, infix), right = join(parts + count / 2, count - count / 2, infix);
    return infix == INFIX_OR ? pred_or(left, right) : pred_and(left, right);
}

/* Whether the left sides keep an expression from being evaluated at any size, as after `--dim G=0`. */
static bool is_never_evaluated(const LeftSide *side)
{
    for (; side; side = side->outer)
        if (side->pred == pred_bool(pred_pool_of(side->pred), side->infix == INFIX_OR))
            return true;
    return false;
}

static void require_divisor(const Resolver *resolver, const Syntax *syntax, Dim divisor,
                            const LeftSide *left_sides)
{
    if (dim_is(divisor, 0))
        fail_at(resolver, syntax, "division by zero");
    if (dim_is_constant(divisor) || !resolver->facts)
        return;
    int count = 1;
    for (const LeftSide *side = left_sides; side; side = side->outer)
        count++;
    Pred *cases = NEW_ARRAY(resolver->arena, Pred, count), *next = cases + count;
    *--next = pred_not(pred_is(divisor, 0));
    for (; left_sides; left_sides = left_sides->outer)
        *--next = left_sides->infix == INFIX_OR ? left_sides->pred : pred_not(left_sides->pred);
    facts_add(resolver->facts, join(cases, count, INFIX_OR), resolver->divisor_kind,
              resolver->divisor_kind == FACT_DECLARED ? NULL : "a divisor must not be 0");
}

static Dim read_arithmetic(Resolver *resolver, const Syntax *chain, const LeftSide *left_sides)
{
    static Dim (*const operations[])(Dim, Dim) = {
        [INFIX_MUL] = dim_mul, [INFIX_FLOORDIV] = dim_floordiv, [INFIX_MOD] = dim_mod};
    Dim *summands = NEW_ARRAY(resolver->arena, Dim, chain->count); /* their sum is the value so far */
    int count = 0;
    EACH_CHILD (operand, chain) {
        Dim dim = read_dim_under(resolver, operand, left_sides);
        if (count == 0 || operand->infix == INFIX_ADD || operand->infix == INFIX_SUB) {
            summands[count++] = operand->infix == INFIX_SUB ? dim_neg(dim) : dim;
            continue;
        }
        if (dim_is(dim, 0) && is_never_evaluated(left_sides))
            continue;
        if (operand->infix != INFIX_MUL)
            require_divisor(resolver, operand, dim, left_sides);
        summands[0] = operations[operand->infix](dim_sum((Dims){summands, count}), dim);
        count = 1;
    }
    return dim_sum((Dims){summands, count});
}

static Dim read_call(Resolver *resolver, const Syntax *call, const LeftSide *left_sides)
{
    static const struct {
        const char *name;
        Dim (*apply)(Dims);
    } functions[] = {{"min", dim_least}, {"max", dim_greatest}, {"broadcast", dim_broadcast_all}};
    Nearest nearest = {.wanted = syntax_string(resolver, call)};
    for (int i = 0; i < COUNT(functions); i++) {
        nearest_offer(&nearest, functions[i].name);
        if (!token_is(call->token, functions[i].name))
            continue;
        Dim *arguments = NEW_ARRAY(resolver->arena, Dim, call->count), *next = arguments;
        EACH_CHILD (argument, call)
            *next++ = read_dim_under(resolver, argument, left_sides);
        return functions[i].apply((Dims){arguments, call->count});
    }
    move_site(resolver, call);
    fail_unknown(resolver->context->env, STATUS_INVALID, "function", &nearest);
}

static Dim read_conditional_dim(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides)
{
    Pred condition = read_pred_under(resolver, syntax->first->next, left_sides);
    Dim a = read_dim_under(resolver, syntax->first, &(LeftSide){left_sides, condition, INFIX_AND});
    Dim b = read_dim_under(resolver, syntax->last, &(LeftSide){left_sides, condition, INFIX_OR});
    return dim_select(condition, a, b);
}

static Dim read_dim_under(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides)
{
    switch (syntax->kind) {
    case SYNTAX_INTEGER:
        return dim_from_digits(resolver->context->pool, syntax->token.text, (size_t)syntax->token.size);
    case SYNTAX_WORD: return read_symbol(resolver, syntax);
    case SYNTAX_FRESH: return read_fresh(resolver, syntax);
    case SYNTAX_NEGATE: return dim_neg(read_dim_under(resolver, syntax->first, left_sides));
    case SYNTAX_ARITHMETIC: return read_arithmetic(resolver, syntax, left_sides);
    case SYNTAX_CALL: return read_call(resolver, syntax, left_sides);
    case SYNTAX_CONDITIONAL: return read_conditional_dim(resolver, syntax, left_sides);
    default: fail_at(resolver, syntax, "expected an integer expression, found %s", syntax_kind_name(syntax));
    }
}

Dim read_dim(Resolver *resolver, const Syntax *syntax)
{
    return read_dim_under(resolver, syntax, NULL);
}

static Pred read_comparison(Resolver *resolver, const Syntax *chain, const LeftSide *left_sides)
{
    typedef Pred (*Relation)(Dim, Dim);
    static const Relation comparisons[] = {[INFIX_EQ] = pred_eq, [INFIX_NE] = pred_ne, [INFIX_LT] = pred_lt,
                                           [INFIX_LE] = pred_le, [INFIX_GT] = pred_gt, [INFIX_GE] = pred_ge};
    Pred result = pred_bool(resolver->context->pool, true);
    Dim left = NULL;
    EACH_CHILD (operand, chain) {
        Dim right = read_dim_under(resolver, operand, left_sides);
        if (left)
            result = pred_and(result, comparisons[operand->infix](left, right));
        left = right;
    }
    return result;
}

static Pred read_membership(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides)
{
    if (syntax->last->count < 2)
        fail_at(resolver, syntax->last, "'in' takes two members or more; compare with one by '=='");
    Dim dim = read_dim_under(resolver, syntax->first, left_sides);
    Pred *parts = NEW_ARRAY(resolver->arena, Pred, syntax->last->count), *next = parts;
    EACH_CHILD (member, syntax->last)
        *next++ = pred_eq(dim, read_dim_under(resolver, member, left_sides));
    return join(parts, syntax->last->count, INFIX_OR);
}

static Pred read_logic(Resolver *resolver, const Syntax *chain, const LeftSide *left_sides)
{
    Pred *run =
        NEW_ARRAY(resolver->arena, Pred, chain->count); /* the operands since the infix last changed */
    run[0] = read_pred_under(resolver, chain->first, left_sides);
    int count = 1;
    const LeftSide *left = left_sides;
    for (const Syntax *operand = chain->first->next; operand; operand = operand->next) {
        left = COPY_ARRAY(resolver->arena, LeftSide, (&(LeftSide){left, run[count - 1], operand->infix}), 1);
        run[count++] = read_pred_under(resolver, operand, left);
        if (!operand->next || operand->next->infix != operand->infix) {
            run[0] = join(run, count, operand->infix);
            count = 1;
            left = left_sides;
        }
    }
    return run[0];
}

static Pred read_conditional_pred(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides)
{
    Pred condition = read_pred_under(resolver, syntax->first->next, left_sides);
    Pred a = read_pred_under(resolver, syntax->first, &(LeftSide){left_sides, condition, INFIX_AND});
    Pred b = read_pred_under(resolver, syntax->last, &(LeftSide){left_sides, condition, INFIX_OR});
    return pred_select(condition, a, b);
}

static Pred read_pred_under(Resolver *resolver, const Syntax *syntax, const LeftSide *left_sides)
{
    switch (syntax->kind) {
    case SYNTAX_BOOL: return pred_bool(resolver->context->pool, token_is(syntax->token, "true"));
    case SYNTAX_COMPARISON: return read_comparison(resolver, syntax, left_sides);
    case SYNTAX_MEMBERSHIP: return read_membership(resolver, syntax, left_sides);
    case SYNTAX_NOT: return pred_not(read_pred_under(resolver, syntax->first, left_sides));
    case SYNTAX_LOGIC: return read_logic(resolver, syntax, left_sides);
    case SYNTAX_CONDITIONAL: return read_conditional_pred(resolver, syntax, left_sides);
    default:
        fail_at(resolver, syntax, "expected a predicate such as 'N >= 1', found %s",
                syntax_kind_name(syntax));
    }
}

Pred read_pred(Resolver *resolver, const Syntax *syntax)
{
    bool is_list = syntax->kind == SYNTAX_LIST && syntax->count;
    return is_list ? read_logic(resolver, syntax, NULL) : read_pred_under(resolver, syntax, NULL);
}

void add_constraints(Resolver *resolver, const Syntax *list, FactKind kind, const char *reason)
{
    FactKind outer_kind = resolver->divisor_kind;
    resolver->divisor_kind = kind == FACT_DECLARED ? FACT_DECLARED : FACT_REQUIRED;
    EACH_CHILD (predicate, list) {
        if (resolver->context->env->site.line)
            move_site(resolver, predicate);
        facts_add(resolver->facts, read_pred_under(resolver, predicate, NULL), kind, reason);
    }
    resolver->divisor_kind = outer_kind;
}

double read_float(Resolver *resolver, const Syntax *syntax)
{
    if (syntax->kind == SYNTAX_NEGATE)
        return -read_float(resolver, syntax->first);
    if (syntax->kind == SYNTAX_FLOAT || syntax->kind == SYNTAX_INTEGER) {
        const char *text = syntax_string(resolver, syntax);
        double value = parse_float(text, NULL);
        if (isinf(value) && !token_is(syntax->token, "inf"))
            fail_at(resolver, syntax, "%.40s is too large for a float", text);
        return value;
    }
    int64_t value;
    bool is_computed = syntax->kind == SYNTAX_ARITHMETIC || syntax->kind == SYNTAX_CALL;
    if (!is_computed || !dim_as_int(read_dim(resolver, syntax), &value))
        fail_at(resolver, syntax, "expected a number, found %s", syntax_kind_name(syntax));
    return (double)value;
}

/* Other systems' names are offered in dimc's spelling: "float32" is nearest to "f32". */
static const char *in_own_spelling(Arena *arena, const char *name)
{
    static const char *const prefixes[][2] = {{"float", "f"},  {"fp", "f"},    {"bfloat", "bf"},
                                              {"int", "i"},    {"uint", "u"},  {"double", "f64"},
                                              {"half", "f16"}, {"long", "i64"}};
    for (int i = 0; i < COUNT(prefixes); i++) {
        size_t size = strlen(prefixes[i][0]);
        bool has_width = strlen(name) > size || strlen(prefixes[i][1]) > 2;
        if (strncmp(name, prefixes[i][0], size) == 0)
            return arena_format(arena, "%s%s", prefixes[i][1], has_width ? name + size : "32");
    }
    return name;
}

DType read_dtype(const Resolver *resolver, const Syntax *word)
{
    if (word->kind != SYNTAX_WORD && word->kind != SYNTAX_TYPE && word->kind != SYNTAX_STRING)
        fail_at(resolver, word, "expected an element type, found %s", syntax_kind_name(word));
    const char *name = syntax_string(resolver, word);
    DType dtype;
    if (dtype_from_name(name, &dtype))
        return dtype;
    Nearest nearest = {.wanted = in_own_spelling(resolver->arena, name)};
    nearest_offer(&nearest, dtype_name(F32)); /* first, so that it wins a tie */
    for (int i = 0; i < DTYPE_COUNT; i++)
        nearest_offer(&nearest, dtype_name((DType)i));
    nearest.wanted = name;
    move_site(resolver, word);
    fail_unknown(resolver->context->env, STATUS_INVALID, "element type", &nearest);
}

Type read_type(Resolver *resolver, const Syntax *syntax)
{
    DType dtype = read_dtype(resolver, syntax);
    if (syntax->count > MAX_RANK)
        fail_at(resolver, syntax, "a rank of %d passes the limit of %d", syntax->count, MAX_RANK);
    Dim *dims = NEW_ARRAY(resolver->arena, Dim, syntax->count), *next = dims;
    EACH_CHILD (dim, syntax)
        *next++ = read_dim(resolver, dim);
    return (Type){dtype, syntax->count, dims};
}
