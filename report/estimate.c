#include "report/estimate.h"

#include "symshape/expr/evaluator.h"

#include <stdlib.h>

/* Adding up n different terms takes quadratic time, so they are counted. */
Dim add_term(Estimate *estimate, Dim sum, Dim term)
{
    if (!dim_is_constant(term))
        map_put(estimate->arena, &estimate->terms, term, term);
    if (estimate->terms.count > MAX_COST_TERMS)
        fail(estimate->graph->env, "the formulas pass the limit of %d different terms", MAX_COST_TERMS);
    return dim_add(sum, term);
}

bool *find_fixed_values(Arena *arena, const Graph *graph, Nodes order)
{
    bool *is_fixed = NEW_ARRAY(arena, bool, graph->value_count);
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        bool from_constants = node->op->primitive != PRIM_INPUT && !node->is_random &&
                              !primitive_is_control(node->op->primitive);
        for (int i = 0; i < node->operand_count; i++)
            from_constants &= !node->operands[i] || is_fixed[node->operands[i]->id];
        for (int i = 0; i < node->result_count; i++) {
            Value value = node->results[i];
            is_fixed[value->id] = node->op->primitive == PRIM_CONST || value->known.elements ||
                                  (from_constants && type_static_count(value->type) >= 0);
        }
    }
    return is_fixed;
}

typedef struct RankedFormula {
    int64_t value;
    int index;
} RankedFormula;

static int compare_ranked(const void *left, const void *right)
{
    const RankedFormula *a = left, *b = right;
    return a->value != b->value ? (a->value < b->value ? 1 : -1) : a->index - b->index;
}

/* The sizes are capped lower and lower while a formula overflows. */
const int *rank_formulas(const Estimate *estimate, const Facts *facts, DimList formulas)
{
    Arena *arena = estimate->scratch;
    Evaluator *evaluator = evaluator_new(arena);
    int *symbol_slots = NEW_ARRAY(arena, int, facts_symbol_count(facts));
    int *positions = NEW_ARRAY(arena, int, formulas.count);
    for (int i = 0; i < facts_symbol_count(facts); i++)
        symbol_slots[i] = evaluator_add_dim(evaluator, facts_symbol(facts, i)->dim);
    for (int i = 0; i < formulas.count; i++)
        positions[i] = evaluator_add_dim(evaluator, formulas.items[i]);
    int64_t *slots = NEW_ARRAY(arena, int64_t, evaluator_slot_count(evaluator));
    for (int64_t cap = INT64_MAX; cap; cap = MIN(cap, 1 << 18) / 4) {
        for (int i = 0; i < facts_symbol_count(facts); i++) {
            const int64_t *size = map_get(&estimate->typical, facts_symbol(facts, i)->dim);
            slots[symbol_slots[i]] = MIN(size ? *size : TYPICAL_SIZE, cap);
        }
        if (evaluator_run(evaluator, 0, evaluator_position(evaluator), slots))
            break;
    }
    RankedFormula *ranking = NEW_ARRAY(arena, RankedFormula, formulas.count);
    for (int i = 0; i < formulas.count; i++)
        ranking[i] = (RankedFormula){slots[positions[i]], i};
    qsort(ranking, (size_t)formulas.count, sizeof *ranking, compare_ranked);
    for (int i = 0; i < formulas.count; i++)
        positions[i] = ranking[i].index;
    return positions;
}
