/* The code has one evaluation for each node, which reads the slots of the node's parts. A value that does not
 * fit in 64 bits leaves the mark TOO_WIDE in its slot. Whatever reads that mark computes the part again from
 * the symbols, in 128 bits. */
#include "symshape/expr/evaluator.h"

#include "symshape/expr/point.h"

#define TOO_WIDE INT64_MIN

typedef struct NodeEvaluation {
    Dim dim;          /* it computes this, */
    Pred pred;        /* or this */
    const int *parts; /* the slots of its monomials, operands or parts; then that of its condition */
    int slot;
    bool only_checks; /* it computes nothing, and fails unless the dim in the slot fits */
} NodeEvaluation;

typedef struct NodeSlot {
    int index;
    bool checked;
} NodeSlot;

struct Evaluator {
    Arena *arena;
    Map slots; /* of dims and predicates */
    int slot_count;
    VEC(NodeEvaluation) code;
};

Evaluator *evaluator_new(Arena *arena)
{
    Evaluator *evaluator = NEW(arena, Evaluator);
    evaluator->arena = arena;
    return evaluator;
}

static NodeSlot *new_slot(Evaluator *evaluator, const void *node, NodeEvaluation evaluation)
{
    NodeSlot *slot = NEW(evaluator->arena, NodeSlot);
    evaluation.slot = slot->index = evaluator->slot_count++;
    if (evaluation.pred || evaluation.dim->kind != NODE_SYMBOL)
        PUSH(evaluator->arena, &evaluator->code, evaluation);
    map_put(evaluator->arena, &evaluator->slots, node, slot);
    return slot;
}

static NodeSlot *compile_dim(Evaluator *evaluator, Dim dim)
{
    NodeSlot *slot = map_get(&evaluator->slots, dim);
    if (slot)
        return slot;
    bool is_sum = dim->kind == NODE_SUM;
    int count = is_sum ? dim->term_count : dim->operands.count;
    int *parts = NEW_ARRAY(evaluator->arena, int, count + (dim->condition != NULL));
    if (dim->condition)
        parts[count] = evaluator_add_pred(evaluator, dim->condition);
    for (int i = 0; i < count; i++)
        parts[i] = compile_dim(evaluator, is_sum ? dim->terms[i].monomial : dim->operands.items[i])->index;
    return new_slot(evaluator, dim, (NodeEvaluation){.dim = dim, .parts = parts});
}

int evaluator_add_dim(Evaluator *evaluator, Dim dim)
{
    NodeSlot *slot = compile_dim(evaluator, dim);
    bool surely_fits =
        dim->kind == NODE_SYMBOL || (dim->interval.low >= INT64_MIN && dim->interval.high <= INT64_MAX);
    if (!slot->checked && !surely_fits)
        PUSH(evaluator->arena, &evaluator->code,
             (NodeEvaluation){.dim = dim, .slot = slot->index, .only_checks = true});
    slot->checked = true;
    return slot->index;
}

void evaluator_define(Evaluator *evaluator, Dim symbol, Dim dim)
{
    evaluator_add_dim(evaluator, dim);
    map_put(evaluator->arena, &evaluator->slots, symbol, map_get(&evaluator->slots, dim));
}

int evaluator_add_pred(Evaluator *evaluator, Pred pred)
{
    const NodeSlot *slot = map_get(&evaluator->slots, pred);
    if (slot)
        return slot->index;
    int *parts = NEW_ARRAY(evaluator->arena, int, MAX(pred->parts.count, 1));
    if (pred->dim)
        parts[0] = compile_dim(evaluator, pred->dim)->index;
    for (int i = 0; i < pred->parts.count; i++)
        parts[i] = evaluator_add_pred(evaluator, pred->parts.items[i]);
    return new_slot(evaluator, pred, (NodeEvaluation){.pred = pred, .parts = parts})->index;
}

int evaluator_slot_count(const Evaluator *evaluator)
{
    return evaluator->slot_count;
}

int evaluator_position(const Evaluator *evaluator)
{
    return evaluator->code.count;
}

typedef struct SlotValues {
    const Evaluator *evaluator;
    const int64_t *slots;
} SlotValues;

static Wide symbol_value(const void *user, Dim symbol)
{
    const SlotValues *values = user;
    return values->slots[((const NodeSlot *)map_get(&values->evaluator->slots, symbol))->index];
}

static Wide part_value(Point *point, Dim part, int64_t slot)
{
    return slot == TOO_WIDE ? dim_value(point, part) : slot;
}

static int64_t run_dim(Point point, Dim dim, const int *parts, const int64_t *slots)
{
    if (dim->condition)
        return slots[parts[slots[parts[2]] ? 0 : 1]];
    Wide value = 0;
    if (dim->kind == NODE_SUM) {
        point.overflowed = !num_to_wide(dim->constant, &value);
        for (int i = 0; i < dim->term_count; i++) {
            Wide coefficient;
            point.overflowed |= !num_to_wide(dim->terms[i].coefficient, &coefficient);
            Wide part = part_value(&point, dim->terms[i].monomial, slots[parts[i]]);
            part = apply_operation(NODE_PRODUCT, coefficient, part, &point.overflowed);
            value = apply_operation(NODE_SUM, value, part, &point.overflowed);
        }
    }
    for (int i = 0; i < dim->operands.count; i++) {
        Wide part = part_value(&point, dim->operands.items[i], slots[parts[i]]);
        value = i ? apply_operation(dim->kind, value, part, &point.overflowed) : part;
    }
    return point.overflowed || value < INT64_MIN || value > INT64_MAX ? TOO_WIDE : (int64_t)value;
}

static bool run_pred(Point *point, Pred pred, const int *parts, const int64_t *slots)
{
    if (pred->dim)
        return comparison_holds(pred->kind, part_value(point, pred->dim, slots[parts[0]]));
    int holding = 0;
    for (int i = 0; i < pred->parts.count; i++)
        holding += (int)slots[parts[i]];
    return pred->kind == PRED_AND ? holding == pred->parts.count : holding > 0;
}

bool evaluator_run(const Evaluator *evaluator, int begin, int end, int64_t *slots)
{
    SlotValues values = {evaluator, slots};
    Point point = {symbol_value, &values, false};
    for (int at = begin; at < end && !point.overflowed; at++) {
        const NodeEvaluation *evaluation = &evaluator->code.items[at];
        if (evaluation->pred)
            slots[evaluation->slot] = run_pred(&point, evaluation->pred, evaluation->parts, slots);
        else if (!evaluation->only_checks)
            slots[evaluation->slot] = run_dim(point, evaluation->dim, evaluation->parts, slots);
        else if (slots[evaluation->slot] == TOO_WIDE && dim_value(&point, evaluation->dim) != INT64_MIN)
            return false;
    }
    return !point.overflowed;
}
