/* The pool of dims. It interns nodes (hash-consing), and computes the depth, the size, the symbols and the
 * interval of each node once, when the node is made. */
#include "symshape/expr/node.h"

#include "base/limits.h"

#include <stdlib.h>
#include <string.h>

DimPool *dim_pool_new(Env *env)
{
    DimPool *pool = env_alloc(env, sizeof *pool);
    pool->own_arena.env = env;
    pool->arena = &pool->own_arena;
    return pool;
}

void dim_pool_free(DimPool *pool)
{
    if (!pool)
        return;
    Env *env = pool->arena->env;
    arena_free(&pool->own_arena);
    env_free(env, pool);
}

DimPool *dim_pool_in(Arena *arena)
{
    DimPool *pool = NEW(arena, DimPool);
    pool->arena = arena;
    return pool;
}

static int compare_lists(Dims a, Dims b)
{
    for (int i = 0; i < a.count && i < b.count; i++)
        if (a.items[i] != b.items[i])
            return dim_compare(a.items[i], b.items[i]);
    return a.count - b.count;
}

static int compare_sums(Dim a, Dim b)
{
    if (!a->term_count != !b->term_count)
        return b->term_count - a->term_count; /* constants last */
    for (int i = 0; i < a->term_count && i < b->term_count; i++) {
        int order = dim_compare(a->terms[i].monomial, b->terms[i].monomial);
        if (!order)
            order = num_compare(b->terms[i].coefficient, a->terms[i].coefficient);
        if (order)
            return order;
    }
    return a->term_count != b->term_count ? a->term_count - b->term_count
                                          : num_compare(a->constant, b->constant);
}

/* Monomials are in graded lexicographic order: by degree, and then by their factors. Multiplying two
 * monomials by a third keeps their order, which polynomial division relies on. */
int dim_compare(Dim a, Dim b)
{
    if (a == b)
        return 0;
    if (a->kind == NODE_SUM || b->kind == NODE_SUM)
        return compare_sums(a, b);
    if (a->factors.count != b->factors.count)
        return b->factors.count - a->factors.count;
    if (a->kind == NODE_PRODUCT)
        return compare_lists(a->factors, b->factors);
    if (a->depth != b->depth)
        return a->depth - b->depth;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    if (a->condition != b->condition)
        return pred_order(a->condition, b->condition);
    return a->kind == NODE_SYMBOL ? strcmp(a->name, b->name) : compare_lists(a->operands, b->operands);
}

static int compare_entries(const void *a, const void *b)
{
    return dim_compare(*(const Dim *)a, *(const Dim *)b);
}

void dims_sort(Dim *items, int count)
{
    int sorted = 1;
    while (sorted < count && dim_compare(items[sorted - 1], items[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort((void *)items, (size_t)count, sizeof(Dim), compare_entries);
}

int dims_sort_unique(Dim *items, int count)
{
    dims_sort(items, count);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (!kept || items[i] != items[kept - 1])
            items[kept++] = items[i];
    return kept;
}

int dims_find(Dims dims, Dim dim)
{
    for (int i = 0; i < dims.count; i++)
        if (dims.items[i] == dim)
            return i;
    return -1;
}

/* The number of symbols in a sorted list that come before `symbol`. */
static int count_before(Dims symbols, Dim symbol)
{
    int low = 0;
    for (int high = symbols.count; low < high;) {
        int middle = low + ((high - low) / 2);
        if (dim_compare(symbols.items[middle], symbol) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int symbols_find(Dims symbols, Dim symbol)
{
    enum { SHORT_LIST = 32 };
    if (symbols.count <= SHORT_LIST)
        return dims_find(symbols, symbol);
    int at = count_before(symbols, symbol);
    return at < symbols.count && symbols.items[at] == symbol ? at : -1;
}

void symbols_add(Arena *arena, SymbolUnion *all, Dims symbols)
{
    if (symbols.items == all->largest.items)
        return;
    if (symbols.count > all->largest.count) {
        Dims smaller = all->largest;
        all->largest = symbols;
        symbols = smaller;
    }
    /* The entry after the last match often matches too, which saves a search. */
    for (int i = 0, at = -1; i < symbols.count; i++) {
        bool is_next = at + 1 < all->largest.count && all->largest.items[at + 1] == symbols.items[i];
        at = is_next ? at + 1 : symbols_find(all->largest, symbols.items[i]);
        if (at < 0)
            PUSH(arena, &all->others, symbols.items[i]);
    }
}

/* The others are usually few, so each is put in its place in a copy of the largest list. */
Dims symbols_finish(Arena *arena, SymbolUnion *all)
{
    Dims largest = all->largest;
    if (!all->others.items)
        return largest;
    Dims others = {all->others.items, dims_sort_unique(all->others.items, all->others.count)};
    Dim *merged = NEW_ARRAY(arena, Dim, largest.count + others.count);
    int count = 0;
    int taken = 0;
    for (int i = 0; i < others.count; i++) {
        for (int end = count_before(largest, others.items[i]); taken < end;)
            merged[count++] = largest.items[taken++];
        if (taken == largest.count || largest.items[taken] != others.items[i])
            merged[count++] = others.items[i];
    }
    while (taken < largest.count)
        merged[count++] = largest.items[taken++];
    return (Dims){merged, count};
}

void check_expression_limits(Env *env, int depth, int64_t size)
{
    if (depth > MAX_DIM_DEPTH)
        fail(env, "a dim expression passes the limit of %d levels of nesting", MAX_DIM_DEPTH);
    if (size > MAX_DIM_SIZE)
        fail(env, "a dim expression passes the limit of %d parts", MAX_DIM_SIZE);
}

/* A product is looked up with its factors as operands. */
static bool nodes_equal(const void *stored, const void *wanted)
{
    Dim a = stored;
    Dim b = wanted;
    if (a->kind != b->kind || a->condition != b->condition)
        return false;
    if (a->kind == NODE_SYMBOL)
        return strcmp(a->name, b->name) == 0;
    if (a->kind != NODE_SUM)
        return compare_lists(a->operands, b->operands) == 0;
    return compare_sums(a, b) == 0;
}

static void compute_properties(Arena *arena, struct DimNode *node)
{
    bool is_sum = node->kind == NODE_SUM;
    int64_t size = is_sum ? !num_is(node->constant, 0) || !node->term_count : node->kind != NODE_PRODUCT;
    SymbolUnion symbols = {0};
    if (node->condition) {
        size += node->condition->size;
        node->depth = node->condition->dim_depth;
        node->divisor_depth = node->condition->divisor_depth;
        node->has_conditional = true;
        symbols_add(arena, &symbols, node->condition->symbols);
    }
    for (int i = 0; i < (is_sum ? node->term_count : node->operands.count); i++) {
        Dim part = is_sum ? node->terms[i].monomial : node->operands.items[i];
        size += part->size + (is_sum && !num_is(node->terms[i].coefficient, 1));
        node->depth = MAX(node->depth, part->depth);
        node->divisor_depth = MAX(node->divisor_depth, part->divisor_depth);
        node->has_conditional |= part->has_conditional;
        symbols_add(arena, &symbols, part->symbols);
    }
    node->depth += node->kind > NODE_SYMBOL && node->kind < NODE_PRODUCT;
    node->divisor_depth += node->kind == NODE_DIV && interval_contains(node->operands.items[1]->interval, 0);
    check_expression_limits(arena->env, node->depth, size);
    node->size = (int)size;
    node->symbols = node->kind == NODE_SYMBOL ? node->factors : symbols_finish(arena, &symbols);
    node->interval = interval_from_parts(node, NULL, NULL);
}

static Dim intern(const struct DimNode *key)
{
    DimPool *pool = key->pool;
    Dim found = map_get_hashed(&pool->dims, key->hash, key, nodes_equal);
    if (found)
        return found;
    Arena *arena = pool->arena;
    struct DimNode *node = COPY_ARRAY(arena, struct DimNode, key, 1);
    if (node->kind == NODE_SUM) {
        node->terms = COPY_ARRAY(arena, Term, key->terms, key->term_count);
    } else {
        node->self = (Term){num_of(1), node};
        node->terms = &node->self;
        node->term_count = 1;
        node->name = key->name ? arena_string(arena, key->name, strlen(key->name)) : NULL;
        node->operands.items = COPY_ARRAY(arena, Dim, (const void *)key->operands.items, key->operands.count);
        node->factors = node->kind == NODE_PRODUCT ? node->operands : (Dims){&node->self.monomial, 1};
    }
    compute_properties(arena, node);
    map_put_hashed(arena, &pool->dims, node->hash, node, nodes_equal, node);
    return node;
}

Dim dim_symbol(DimPool *pool, const char *name)
{
    uint64_t hash = hash_bytes(NODE_SYMBOL, name, strlen(name));
    return intern(&(struct DimNode){.pool = pool, .hash = hash, .kind = NODE_SYMBOL, .name = name});
}

Dim intern_atom(NodeKind kind, Dims operands)
{
    DimPool *pool = operands.items[0]->pool;
    if (operands.count > MAX_DIM_TERMS)
        fail(pool->arena->env, "a min, max or broadcast passes the limit of %d operands", MAX_DIM_TERMS);
    uint64_t hash = kind;
    for (int i = 0; i < operands.count; i++)
        hash = hash_mix(hash, operands.items[i]->hash);
    return intern(&(struct DimNode){.pool = pool, .hash = hash, .kind = kind, .operands = operands});
}

Dim intern_conditional(Pred condition, Dim a, Dim b)
{
    uint64_t hash = hash_mix(hash_mix(condition->hash, a->hash), b->hash);
    return intern(&(struct DimNode){.pool = a->pool,
                                    .hash = hash,
                                    .kind = NODE_CONDITIONAL,
                                    .condition = condition,
                                    .operands = DIMS(a, b)});
}

Dim intern_monomial(DimPool *pool, Dims factors)
{
    if (factors.count > 1)
        return intern_atom(NODE_PRODUCT, factors);
    return factors.count ? factors.items[0] : dim_int(pool, 1);
}

Dim intern_sum(DimPool *pool, const Term *terms, int count, Num constant)
{
    if (count == 1 && num_is(terms[0].coefficient, 1) && num_is(constant, 0))
        return terms[0].monomial;
    uint64_t hash = hash_mix(NODE_SUM, num_hash(constant));
    for (int i = 0; i < count; i++)
        hash = hash_mix(hash ^ terms[i].monomial->hash, num_hash(terms[i].coefficient));
    return intern(&(struct DimNode){.pool = pool,
                                    .hash = hash,
                                    .kind = NODE_SUM,
                                    .terms = terms,
                                    .term_count = count,
                                    .constant = constant});
}

Dim dim_constant(DimPool *pool, Num value)
{
    if (value.big || value.small < -1 || value.small >= SMALL_CONSTANTS - 1)
        return intern_sum(pool, NULL, 0, value);
    Dim *known = &pool->small[value.small + 1];
    if (!*known)
        *known = intern_sum(pool, NULL, 0, value);
    return *known;
}

Dim dim_wide(DimPool *pool, Wide value)
{
    return dim_constant(pool, num_from_wide(pool->arena, value));
}
