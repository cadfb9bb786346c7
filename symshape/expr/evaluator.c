/* One instruction for each node, reading the slots of its parts. A part that does not fit leaves a mark in
 * its slot, and whatever reads the mark works its own value out from the symbols, in wider arithmetic. */
#include "symshape/expr/evaluator.h"

#include "symshape/expr/point.h"

#define TOO_WIDE INT64_MIN

typedef struct Instruction {
    Dim dim;   /* it computes this, */
    Pred pred; /* or this */
    const int *parts;
    int slot;
    bool only_checks; /* that the dim fits */
} Instruction;

typedef struct Slot {
    int index;
    bool checked;
} Slot;

struct Evaluator {
    Arena *arena;
    Map slots; /* of dims and predicates */
    int slot_count;
    VEC(Instruction) code;
};

Evaluator *evaluator_new(Arena *arena)
{
    Evaluator *evaluator = NEW(arena, Evaluator);
    evaluator->arena = arena;
    return evaluator;
}

static Slot *new_slot(Evaluator *evaluator, const void *node, Instruction instruction)
{
    Slot *slot = NEW(evaluator->arena, Slot);
    instruction.slot = slot->index = evaluator->slot_count++;
    if (instruction.pred || instruction.dim->kind != NODE_SYMBOL)
        PUSH(evaluator->arena, &evaluator->code, instruction);
    map_put(evaluator->arena, &evaluator->slots, node, slot);
    return slot;
}

static Slot *compile_dim(Evaluator *evaluator, Dim dim)
{
    Slot *slot = map_get(&evaluator->slots, dim);
    if (slot)
        return slot;
    bool is_sum = dim->kind == NODE_SUM;
    int count = is_sum ? dim->term_count : dim->operands.count;
    int *parts = NEW_ARRAY(evaluator->arena, int, count);
    for (int i = 0; i < count; i++)
        parts[i] = compile_dim(evaluator, is_sum ? dim->terms[i].monomial : dim->operands.items[i])->index;
    return new_slot(evaluator, dim, (Instruction){.dim = dim, .parts = parts});
}

int evaluator_add_dim(Evaluator *evaluator, Dim dim)
{
    Slot *slot = compile_dim(evaluator, dim);
    bool surely_fits =
        dim->kind == NODE_SYMBOL || (dim->range.low >= INT64_MIN && dim->range.high <= INT64_MAX);
    if (!slot->checked && !surely_fits)
        PUSH(evaluator->arena, &evaluator->code,
             (Instruction){.dim = dim, .slot = slot->index, .only_checks = true});
    slot->checked = true;
    return slot->index;
}

int evaluator_add_pred(Evaluator *evaluator, Pred pred)
{
    const Slot *slot = map_get(&evaluator->slots, pred);
    if (slot)
        return slot->index;
    int *parts = NEW_ARRAY(evaluator->arena, int, MAX(pred->parts.count, 1));
    if (pred->dim)
        parts[0] = compile_dim(evaluator, pred->dim)->index;
    for (int i = 0; i < pred->parts.count; i++)
        parts[i] = evaluator_add_pred(evaluator, pred->parts.items[i]);
    return new_slot(evaluator, pred, (Instruction){.pred = pred, .parts = parts})->index;
}

int evaluator_slot_count(const Evaluator *evaluator)
{
    return evaluator->slot_count;
}

int evaluator_position(const Evaluator *evaluator)
{
    return evaluator->code.count;
}

typedef struct Machine {
    const Evaluator *evaluator;
    const int64_t *slots;
} Machine;

static Wide symbol_value(const void *user, Dim symbol)
{
    const Machine *machine = user;
    return machine->slots[((const Slot *)map_get(&machine->evaluator->slots, symbol))->index];
}

static Wide part_value(Point *point, Dim part, int64_t slot)
{
    return slot == TOO_WIDE ? dim_value(point, part) : slot;
}

static int64_t run_dim(Point point, Dim dim, const int *parts, const int64_t *slots)
{
    Wide value = 0;
    if (dim->kind == NODE_SUM) {
        point.overflowed = !num_to_wide(dim->constant, &value);
        for (int i = 0; i < dim->term_count; i++) {
            Wide coefficient;
            point.overflowed |= !num_to_wide(dim->terms[i].coefficient, &coefficient);
            Wide part = part_value(&point, dim->terms[i].monomial, slots[parts[i]]);
            part = operand_step(NODE_PRODUCT, coefficient, part, &point.overflowed);
            value = operand_step(NODE_SUM, value, part, &point.overflowed);
        }
    }
    for (int i = 0; i < dim->operands.count; i++) {
        Wide part = part_value(&point, dim->operands.items[i], slots[parts[i]]);
        value = i ? operand_step(dim->kind, value, part, &point.overflowed) : part;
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
    Machine machine = {evaluator, slots};
    Point point = {symbol_value, &machine, false};
    for (int at = begin; at < end && !point.overflowed; at++) {
        const Instruction *step = &evaluator->code.items[at];
        if (step->pred)
            slots[step->slot] = run_pred(&point, step->pred, step->parts, slots);
        else if (!step->only_checks)
            slots[step->slot] = run_dim(point, step->dim, step->parts, slots);
        else if (slots[step->slot] == TOO_WIDE && dim_value(&point, step->dim) != INT64_MIN)
            return false;
    }
    return !point.overflowed;
}
