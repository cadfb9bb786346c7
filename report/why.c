/* Behind a value stand the values that it is computed from, the constraints of their ops, what is declared
 * about their symbols, and the facts that simplify its shape. Behind a symbol stand the value that gives it,
 * the facts about it, and the ops that carry it to the origins of those facts. */
#include "report/why.h"

#include "base/nearest.h"
#include "symshape/solved/solve.h"

#include <string.h>

typedef struct Cause {
    Arena *arena;
    Inspection *inspection;
    Facts *facts;
    bool *rows;              /* by index: whether it is kept */
    Map kept_facts, symbols; /* sets */
} Cause;

static void keep_facts(Cause *cause, FactList list)
{
    for (int i = 0; i < list.count; i++)
        map_put(cause->arena, &cause->kept_facts, list.items[i], list.items[i]);
}

static void keep_symbol(void *user, Dim symbol)
{
    Cause *cause = user;
    map_put(cause->arena, &cause->symbols, symbol, symbol);
}

static void keep_symbols_of_row(Cause *cause, const ValueRow *row)
{
    for (int axis = 0; axis < row->type.rank; axis++) {
        dim_visit_symbols(row->type.dims[axis], keep_symbol, cause);
        dim_visit_symbols(row->inferred.dims[axis], keep_symbol, cause);
    }
    for (int i = 0; i < row->data.count; i++)
        dim_visit_symbols(row->data.items[i], keep_symbol, cause);
}

static bool pred_has_kept_symbol(const Cause *cause, Pred pred)
{
    return dims_any_in(pred_symbols(pred), &cause->symbols);
}

static bool dims_have_kept_symbol(const Cause *cause, const Dim *dims, int count)
{
    for (int i = 0; i < count; i++)
        if (dims_any_in(dim_symbols(dims[i]), &cause->symbols))
            return true;
    return false;
}

static bool row_has_kept_symbol(const Cause *cause, const ValueRow *row)
{
    return dims_have_kept_symbol(cause, row->type.dims, row->type.rank) ||
           dims_have_kept_symbol(cause, row->inferred.dims, row->inferred.rank) ||
           dims_have_kept_symbol(cause, row->data.items, row->data.count);
}

/* Operands come before their readers, so one sweep from the end finds all ancestors. */
static void keep_ancestors(const Cause *cause, bool only_with_symbols)
{
    for (int i = cause->inspection->values.count - 1; i >= 0; i--) {
        const ValueRow *row = cause->inspection->values.items[i];
        for (int j = 0; cause->rows[i] && j < row->operands.count; j++)
            if (!only_with_symbols || row_has_kept_symbol(cause, row->operands.items[j]))
                cause->rows[row->operands.items[j]->index] = true;
    }
}

static void keep_givers_of_symbols(const Cause *cause)
{
    for (int i = 0; i < cause->inspection->symbols.count; i++) {
        const SymbolRow *symbol = &cause->inspection->symbols.items[i];
        if (symbol->value && map_get(&cause->symbols, symbol->dim))
            cause->rows[symbol->value->index] = true;
    }
}

static void keep_origins_of_facts(Cause *cause)
{
    for (int i = 0; i < cause->inspection->constraints.count; i++) {
        const ConstraintRow *constraint = &cause->inspection->constraints.items[i];
        if (constraint->value && map_get(&cause->kept_facts, constraint->fact))
            cause->rows[constraint->value->index] = true;
    }
}

static void keep_inner_origins(const Cause *cause)
{
    for (int i = 0; i < cause->inspection->inner_constraints.count; i++) {
        const ConstraintRow *constraint = &cause->inspection->inner_constraints.items[i];
        if (constraint->value && pred_has_kept_symbol(cause, constraint->fact->pred))
            cause->rows[constraint->value->index] = true;
    }
}

static void explain_symbol(Cause *cause, const SymbolRow *symbol)
{
    Dim dim = symbol->dim;
    keep_symbol(cause, dim);
    keep_facts(cause, facts_about(cause->facts, cause->arena, dim));
    if (symbol->value) {
        cause->rows[symbol->value->index] = true;
        keep_ancestors(cause, false);
    }
    for (int i = 0; i < facts_count(cause->facts); i++)
        if (map_get(&cause->kept_facts, facts_get(cause->facts, i)))
            pred_visit_symbols(facts_get(cause->facts, i)->pred, keep_symbol, cause);
    keep_origins_of_facts(cause);
    keep_inner_origins(cause);
    keep_ancestors(cause, true);
    keep_givers_of_symbols(cause);
}

static void keep_facts_of_rows(Cause *cause)
{
    Map ops = {0}; /* the names of the first results of the kept ops */
    for (int i = 0; i < cause->inspection->values.count; i++) {
        const ValueRow *row = cause->inspection->values.items[i];
        if (cause->rows[i] && row->site.value)
            map_put_string(cause->arena, &ops, row->site.value, row);
    }
    for (int i = 0; i < facts_count(cause->facts); i++) {
        const Fact *fact = facts_get(cause->facts, i);
        if (fact->origin.value ? map_get_string(&ops, fact->origin.value) != NULL
                               : pred_has_kept_symbol(cause, fact->pred))
            keep_facts(cause, (FactList){&fact, 1});
    }
}

static void explain_value(Cause *cause, const ValueRow *row)
{
    cause->rows[row->index] = true;
    for (int axis = 0; axis < row->type.rank; axis++) {
        Dim inferred = row->inferred.dims[axis];
        if (inferred != row->type.dims[axis])
            keep_facts(cause,
                       facts_behind(cause->facts, cause->arena, pred_eq(inferred, row->type.dims[axis])));
    }
    keep_symbols_of_row(cause, row);
    keep_givers_of_symbols(cause);
    keep_ancestors(cause, false);
    for (int i = 0; i < cause->inspection->values.count; i++)
        if (cause->rows[i])
            keep_symbols_of_row(cause, cause->inspection->values.items[i]);
    keep_facts_of_rows(cause);
}

static const SymbolRow *find_symbol(const SymbolRow *symbols, int count, Nearest *nearest)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(symbols[i].name, nearest->wanted) == 0)
            return &symbols[i];
        nearest_offer(nearest, symbols[i].name);
    }
    return NULL;
}

static const ValueRow *find_value(const Inspection *inspection, const char *name)
{
    const char *bare = name + (*name == '%');
    for (int i = 0; i < inspection->values.count; i++)
        if (strcmp(inspection->values.items[i]->name, name) == 0 ||
            strcmp(inspection->values.items[i]->name, bare) == 0)
            return inspection->values.items[i];
    for (int i = 0; i < inspection->outputs.count; i++)
        if (strcmp(inspection->outputs.items[i].name, bare) == 0)
            return inspection->outputs.items[i].value;
    return NULL;
}

/* A node stands for all its results. */
static void keep_node(const Cause *cause, const char *name)
{
    Inspection *inspection = cause->inspection;
    for (int i = inspection->values.count - 1; i >= 0 && *name; i--) {
        const ValueRow *row = inspection->values.items[i];
        if (row->site.node && strcmp(row->site.node, name) == 0) {
            cause->rows[i] = true;
            inspection->value = row;
        }
    }
}

static _Noreturn void fail_absent(const Cause *cause, Nearest *nearest)
{
    for (int i = 0; i < cause->inspection->values.count; i++) {
        const ValueRow *row = cause->inspection->values.items[i];
        nearest_offer(nearest, row->name);
        if (row->site.node && *row->site.node)
            nearest_offer(nearest, row->site.node);
    }
    fail_unknown(cause->arena->env, STATUS_INVALID, "value, node or symbol", nearest);
}

static void explain(Cause *cause, const char *name)
{
    Inspection *inspection = cause->inspection;
    Nearest nearest = {.wanted = name};
    const SymbolRow *symbol = find_symbol(inspection->symbols.items, inspection->symbols.count, &nearest);
    inspection->value = symbol ? NULL : find_value(inspection, name);
    if (!symbol && !inspection->value)
        keep_node(cause, name);
    if (!symbol && !inspection->value)
        symbol = find_symbol(inspection->local_symbols.items, inspection->local_symbols.count, &nearest);
    if (symbol) {
        inspection->symbol = COPY_ARRAY(cause->arena, SymbolRow, symbol, 1);
        explain_symbol(cause, symbol);
    } else if (inspection->value) {
        explain_value(cause, inspection->value);
    } else {
        fail_absent(cause, &nearest);
    }
}

#define KEEP_IF(vec, i, condition)                                                                           \
    do {                                                                                                     \
        int kept = 0;                                                                                        \
        for (int i = 0; (i) < (vec).count; (i)++)                                                            \
            if (condition)                                                                                   \
                (vec).items[kept++] = (vec).items[i];                                                        \
        (vec).count = kept;                                                                                  \
    } while (0)

/* The solved form stays whole for the symbols that are kept, so the symbols that it ties to them stay too. */
static void narrow_accepts(Cause *cause)
{
    Preds all = cause->inspection->accepts;
    VEC(Pred) kept = {0};
    for (int i = 0; i < all.count; i++)
        if (pred_has_kept_symbol(cause, all.items[i]))
            PUSH(cause->arena, &kept, all.items[i]);
    for (int i = 0; i < kept.count; i++)
        pred_visit_symbols(kept.items[i], keep_symbol, cause);
    cause->inspection->accepts = (Preds){kept.items, kept.count};
}

static void drop_values(const Cause *cause)
{
    Inspection *inspection = cause->inspection;
    KEEP_IF(inspection->values, i, cause->rows[i]);
    KEEP_IF(inspection->inputs, i, cause->rows[inspection->inputs.items[i]->index]);
    KEEP_IF(inspection->outputs, i, cause->rows[inspection->outputs.items[i].value->index]);
}

static void drop_facts(Cause *cause)
{
    Inspection *inspection = cause->inspection;
    KEEP_IF(inspection->constraints, i, map_get(&cause->kept_facts, inspection->constraints.items[i].fact));
    const ConstraintRow *inner = inspection->inner_constraints.items;
    KEEP_IF(inspection->inner_constraints, i, inner[i].value && cause->rows[inner[i].value->index]);
    KEEP_IF(inspection->local_symbols, i, map_get(&cause->symbols, inspection->local_symbols.items[i].dim));
    narrow_accepts(cause);
    for (int i = 0; i < inspection->constraints.count; i++)
        pred_visit_symbols(inspection->constraints.items[i].fact->pred, keep_symbol, cause);
    KEEP_IF(inspection->symbols, i, map_get(&cause->symbols, inspection->symbols.items[i].dim));
}

void narrow_to_cause(Arena *arena, Inspection *inspection, const Graph *graph, const char *name)
{
    Cause cause = {.arena = arena, .inspection = inspection, .facts = graph->facts};
    cause.rows = NEW_ARRAY(arena, bool, inspection->values.count);
    explain(&cause, name);
    drop_values(&cause);
    for (int i = 0; inspection->local_symbols.count && i < inspection->values.count; i++)
        if (inspection->values.items[i]->is_local)
            keep_symbols_of_row(&cause, inspection->values.items[i]);
    drop_facts(&cause);
}
