#include "frontend/dynamic/build.h"

#include "frontend/dynamic/factors.h"
#include "frontend/dynamic/stretch.h"
#include "ir/graph_facts.h"

/* Each attempt stretches more than the one before. */
typedef enum Reach {
    REACH_AS_IT_IS,
    REACH_ALIGNED,   /* axes longer than 1, to the dim that another operand has there, counted from the end */
    REACH_UNITS,     /* axes of size 1 too, among operands of one rank */
    REACH_ANYWHERE,  /* axes longer than 1, to a dim on any axis, as for the mask of an attention op */
    REACH_ALL_UNITS, /* axes of size 1 among operands of any rank, as for the state of a recurrent layer */
    REACH_COUNT
} Reach;

typedef struct Attempt {
    Thaw *thaw;
    const ThawedOp *op;
    Reach reach;
    Value *operands;
    const char *symbols, *why; /* of the first pin */
} Attempt;

static Dim partner_dim(const Attempt *attempt, Value x, int axis)
{
    const ThawedOp *op = attempt->op;
    bool is_unit = dim_is(dim_of(x, axis), 1);
    for (int i = 0; i < op->operand_count &&
                    (!is_unit || attempt->reach == REACH_UNITS || attempt->reach == REACH_ALL_UNITS);
         i++) {
        Value other = op->operands[i];
        for (int at = 0; other && at < rank_of(other); at++) {
            bool is_aligned = rank_of(other) - at == rank_of(x) - axis &&
                              (!is_unit || at == axis || attempt->reach == REACH_ALL_UNITS);
            if ((is_aligned || attempt->reach == REACH_ANYWHERE) &&
                is_frozen_at(attempt->thaw, x, axis, dim_of(other, at)))
                return dim_of(other, at);
        }
    }
    return NULL;
}

/* An axis that matches one in another place may do so by chance, as 16 features match 16 tokens. So a
 * constant that stops such a stretch is not blamed, unless the operand has no freed axis at all. */
static Value stretch_to(const Attempt *attempt, Value x, int axis, Dim dim)
{
    Thaw *thaw = attempt->thaw;
    const char *obstacle = thaw->obstacle;
    Value stretched = thaw_stretch(thaw, x, axis, dim);
    if (attempt->reach >= REACH_ANYWHERE && has_freed_dim(&thaw->frozen, x))
        thaw->obstacle = obstacle;
    return stretched;
}

/* Returns whether an operand has changed. */
static bool stretch_operands(const Attempt *attempt)
{
    bool changed = false;
    for (Value *x = attempt->operands; x < attempt->operands + attempt->op->operand_count; x++) {
        for (int axis = 0; *x && axis < rank_of(*x); axis++) {
            Dim dim = axis == attempt->op->joined_axis ? NULL : partner_dim(attempt, *x, axis);
            Value stretched = dim ? stretch_to(attempt, *x, axis, dim) : NULL;
            *x = stretched ? stretched : *x;
            changed |= stretched != NULL;
        }
    }
    return changed;
}

static void try_building(void *argument)
{
    Attempt *attempt = argument;
    Thaw *thaw = attempt->thaw;
    Graph *graph = attempt->op->graph;
    Scratch scratch;
    Checkpoint checkpoint;
    graph_checkpoint(graph, &checkpoint, scratch_begin(graph->env, &scratch));
    int first = facts_count(graph->facts);
    if (attempt->reach != REACH_AS_IT_IS && !stretch_operands(attempt))
        fail(graph->env, "there is nothing to stretch");
    attempt->op->build(attempt->op->user, attempt->operands);
    const Fact *pin = find_pin(&thaw->frozen, graph->facts, first);
    if (pin && !attempt->why) {
        attempt->symbols = pinned_symbols(&thaw->frozen, pin->pred);
        attempt->why = arena_format(thaw->arena, "needs %s%s%s", pred_string(thaw->arena, pin->pred),
                                    pin->reason ? ", since " : "", pin->reason ? pin->reason : "");
    }
    if (pin)
        fail(graph->env, "the op is tied to the frozen sizes");
    thaw_note_narrowing(thaw, graph, first);
    checkpoint_end(&checkpoint);
    scratch_end(&scratch);
}

void thaw_build(Thaw *thaw, const ThawedOp *op)
{
    Env *env = op->graph->env;
    Attempt attempt = {thaw, op, REACH_AS_IT_IS, NULL, NULL, NULL};
    const Error *first = NULL;
    thaw->obstacle = NULL;
    thaw->stride = NULL;
    thaw->has_refused = false;
    for (; attempt.reach < REACH_COUNT; attempt.reach++) {
        int notes = thaw->graph->provenance.notes.count;
        attempt.operands = COPY_ARRAY(thaw->arena, Value, op->operands, op->operand_count);
        if (protect(env, try_building, &attempt)) {
            for (int i = 0; i < op->operand_count; i++)
                op->operands[i] = attempt.operands[i];
            return;
        }
        if (env->error.status == STATUS_NO_MEMORY || thaw->has_refused)
            fail_raise(env);
        if (!first && !attempt.why)
            first = COPY_ARRAY(thaw->arena, Error, &env->error, 1);
        if (thaw->graph->provenance.notes.count > notes) { /* what the attempt stretched is taken back */
            thaw->graph->provenance.notes.count = notes;
            thaw->stretched = thaw->notes = (Map){0};
        }
    }
    if (attempt.why)
        thaw_refuse(thaw, attempt.symbols, attempt.why);
    env->error = *first;
    fail_raise(env);
}

void thaw_see_result(Thaw *thaw, Value value)
{
    if (!value)
        return;
    thaw_see(thaw, value);
    thaw_see_merges(thaw, value);
}
