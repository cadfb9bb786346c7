/* Turns a finished group into a step: a loop, or a contraction with a loop as its epilogue. */
#include "runtime/plan/group.h"

#include <string.h>

typedef struct Lowering {
    Planner *planner;
    Draft *draft;
    Group *group;
    Leaves space;
    Dims shape;
    uint32_t reduced;
    int first_use; /* the loop's, among the draft's */
    VEC(Operation) operations;
} Lowering;

/* A store rounds to its own type anyway. */
static Term *stored_term(const Store *store)
{
    DType dtype = store->target.layout.storage->dtype;
    LinkOp op = store->term->op;
    return (op == LINK_TO_F16 && dtype == F16) || (op == LINK_TO_BF16 && dtype == BF16) ? store->term->a
                                                                                        : store->term;
}

static void add_reader(Term *term, Term *reader)
{
    if (term) {
        term->readers++;
        term->reader = reader;
    }
}

/* Drops the stores that nothing reads, and counts the readers of the terms that the others need. */
static void find_live_terms(Group *group)
{
    int count = 0;
    for (int i = 0; i < group->stores.count; i++) {
        Store store = group->stores.items[i];
        if (store.target.layout.storage->live) {
            store.term = stored_term(&store);
            add_reader(store.term, NULL);
            group->stores.items[count++] = store;
        }
    }
    group->stores.count = count;
    for (int i = group->terms.count - 1; i >= 0; i--) {
        Term *term = group->terms.items[i];
        if (term->readers) {
            add_reader(term->a, term);
            add_reader(term->b, term);
        }
    }
}

static const char *list_sources(Planner *planner, const Group *group)
{
    Text text = {.arena = planner->arena};
    const char *seen[16];
    int count = 0;
    for (int i = 0; i < group->terms.count && count < COUNT(seen); i++) {
        const Term *term = group->terms.items[i];
        bool listed = !term->source_op || (!term->readers && !(group->head && term == group->head->term));
        for (int k = 0; k < count && !listed; k++)
            listed = strcmp(seen[k], term->source_op) == 0;
        if (!listed) {
            text_add(&text, count ? ", " : "");
            text_add(&text, seen[count++] = term->source_op);
        }
    }
    return text_string(&text);
}

static int add_operation(Lowering *lowering, Operation operation)
{
    PUSH(lowering->planner->arena, &lowering->operations, operation);
    return lowering->operations.count - 1;
}

static bool same_memory(const Layout *a, const Layout *b)
{
    return a->storage == b->storage && a->offset == b->offset &&
           memcmp(a->strides, b->strides, (size_t)a->shape.count * sizeof(Dim)) == 0;
}

/* A load, or with a `stored` operation its store. Equal loads are one. */
static int add_access(Lowering *lowering, const Mapped *mapped, int stored)
{
    Planner *planner = lowering->planner;
    Draft *draft = lowering->draft;
    Dim *strides = NEW_ARRAY(planner->arena, Dim, lowering->space.count + 1);
    leaf_strides(planner, mapped, &lowering->space, strides);
    Layout layout = {mapped->layout.storage, lowering->shape, strides, mapped->layout.offset, row_major()};
    for (int i = 0; stored < 0 && i < lowering->operations.count; i++) {
        const Operation *other = &lowering->operations.items[i];
        if (other->op == LINK_LOAD &&
            same_memory(&draft->uses.items[lowering->first_use + other->access].layout, &layout))
            return i;
    }
    uint32_t along = 0;
    for (int i = 0; i < lowering->space.count; i++)
        along |= (uint32_t)(strides[i] != planner->zero) << i;
    for (int i = 0; stored >= 0 && i < mapped->layout.shape.count; i++)
        along |= leaves_mask(&lowering->space, mapped->axes[i]);
    Operation operation = {
        stored < 0 ? LINK_LOAD : LINK_STORE, stored, -1, draft->uses.count - lowering->first_use,
        (along & lowering->reduced) != 0,    false};
    draft_use(planner, draft, &layout, stored >= 0);
    return add_operation(lowering, operation);
}

static const Loop *lower_loop(Lowering *lowering)
{
    const Group *group = lowering->group;
    Planner *planner = lowering->planner;
    lowering->reduced = leaves_mask(&lowering->space, group->reduced);
    lowering->first_use = lowering->draft->uses.count;
    for (int i = 0; i < group->terms.count; i++) {
        Term *term = group->terms.items[i];
        if (term->readers && term->source)
            term->operation = add_access(lowering, term->source, -1);
        else if (term->readers)
            term->operation = add_operation(lowering, (Operation){term->op, term->a->operation,
                                                                  term->b ? term->b->operation : -1, -1,
                                                                  false, term->mean});
    }
    for (int i = 0; i < group->stores.count; i++)
        add_access(lowering, &group->stores.items[i].target, group->stores.items[i].term->operation);
    Formula formula = {lowering->operations.items, lowering->operations.count,
                       lowering->draft->uses.count - lowering->first_use, lowering->reduced,
                       group->reduced != NULL};
    if (group->head)
        formula.marked_axes = leaves_mask(&lowering->space, group->head->columns);
    return loop_compile(&planner->program->arena, &formula, planner->isa);
}

/* If nothing else reads the head's result, the kernel writes it where a store of the same order goes. That
 * store then comes last, after all that reads the result, or not at all if it has nothing to change. */
static void work_in_place(Lowering *lowering)
{
    Group *group = lowering->group;
    Term *head = group->head->term;
    Store *chosen = NULL, *last = &group->stores.items[group->stores.count - 1];
    for (Store *store = group->stores.items; store <= last; store++) {
        const Layout *target = &store->target.layout;
        Leaves order = leaves_in_order(store->target.axes, target->shape.count, target->order);
        if (store->own && target->storage->dtype == F32 && leaves_equal(&order, &lowering->space) &&
            (!chosen || store->term == head))
            chosen = store;
    }
    if (!chosen)
        return;
    Mapped *moved = COPY_ARRAY(lowering->planner->arena, Mapped, head->source, 1);
    moved->layout.storage = lowering->draft->uses.items[0].layout.storage = chosen->target.layout.storage;
    head->source = moved;
    Store store = *chosen;
    *chosen = *last;
    *last = store;
    group->stores.count -= store.term == head;
}

void lower_group(Planner *planner, Draft *draft)
{
    Group *group = draft->group;
    find_live_terms(group);
    bool result_is_read = group->head && group->head->result.storage->live;
    if (!group->stores.count && !result_is_read)
        return;
    Lowering lowering = {
        .planner = planner, .draft = draft, .group = group, .space = leaves_of(group->space)};
    lowering.shape = leaves_sizes(planner, &lowering.space);
    draft->sources = list_sources(planner, group);
    if (!group->head) {
        draft->kind = &loop_step;
        draft->name = group->reduced ? "reduce" : "loop";
        draft->detail = lower_loop(&lowering);
        return;
    }
    ContractStep *step = lower_head(planner, draft);
    if (!result_is_read)
        work_in_place(&lowering);
    if (group->stores.count) {
        step->epilogue_accesses = draft->uses.count;
        step->epilogue = lower_loop(&lowering);
    }
}
