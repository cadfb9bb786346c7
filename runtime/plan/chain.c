#include "runtime/plan/chain.h"

enum { LONGEST_CHAIN = 3 };

typedef struct BufferUse {
    PendingKernel *writer; /* the last one */
    int users;             /* the kernels that write it or read it */
    const PendingKernel *last_user;
} BufferUse;

typedef struct Chain {
    Planner *planner;
    PendingKernel *first, *middle, *last; /* `middle` may be NULL */
    Dim rows, columns;                    /* of the matrices between them, over the whole batch */
} Chain;

/* With constant weights, the matrices between grow no faster than the input. */
bool may_start_chain(const Planner *planner, const FusionGroup *group)
{
    const PendingContraction *pending = group ? group->contraction : NULL;
    return planner->target->runs_chains && pending && pending->contraction.primitive == PRIM_MATMUL &&
           dtype_widened(pending->x.buffer->dtype) == F32 &&
           pending->weights.buffer->dtype == pending->x.buffer->dtype &&
           pending->weights.buffer->kind != BUFFER_CONSTANT;
}

static void note_uses(Planner *planner, PendingKernel *kernel)
{
    for (int i = 0; i < kernel->accesses.count; i++) {
        PendingBuffer *buffer = kernel->accesses.items[i].layout.buffer;
        BufferUse *use = buffer->use = buffer->use ? buffer->use : NEW(planner->arena, BufferUse);
        use->users += use->last_user != kernel;
        use->last_user = kernel;
        use->writer = kernel->accesses.items[i].written ? kernel : use->writer;
    }
}

static Dim rows_of(const Planner *planner, Dims shape)
{
    Dim rows = planner->one;
    for (int i = 0; rows && i < shape.count - 1; i++)
        rows = try_product(planner, rows, shape.items[i]);
    return rows;
}

static bool is_dense(Planner *planner, const Layout *layout)
{
    return layout->offset == planner->zero && layout_is_packed(planner, layout, row_major());
}

static bool has_chain_rows(const Chain *chain, Dims shape)
{
    Dim rows = rows_of(chain->planner, shape);
    return rows && same_size(chain->planner, rows, chain->rows) &&
           same_size(chain->planner, shape.items[shape.count - 1], chain->columns);
}

/* Whether only the kernel and the next one of the chain use what the kernel writes, and all in the same rows.
 */
static bool hands_all_on(const Chain *chain, const PendingKernel *kernel, const PendingKernel *next)
{
    for (int i = 0; i < kernel->accesses.count; i++) {
        const PendingBuffer *buffer = kernel->accesses.items[i].layout.buffer;
        if (!kernel->accesses.items[i].written)
            continue;
        bool is_own = buffer->use->users == 1 || (buffer->use->users == 2 && buffer->use->writer == kernel &&
                                                  buffer->use->last_user == next);
        if (buffer->kind != BUFFER_TEMPORARY || !is_own ||
            !is_dense(chain->planner, &kernel->accesses.items[i].layout))
            return false;
    }
    for (int i = 0; i < next->accesses.count; i++) {
        const Layout *layout = &next->accesses.items[i].layout;
        if (layout->buffer->use->writer == kernel &&
            (!is_dense(chain->planner, layout) || (next == chain->last && i != CONTRACTION_X)))
            return false;
    }
    return true;
}

static bool is_row_formula(const Chain *chain, const PendingKernel *kernel)
{
    const Formula *formula = &kernel->kernel.formula;
    return kernel->kernel.kind == KERNEL_FORMULA && formula->rank > 0 && !formula->lookups &&
           formula->reduced_axes == 1U << (formula->rank - 1) && has_chain_rows(chain, kernel->extents);
}

static bool can_be_first(const Chain *chain, const PendingKernel *kernel, const PendingKernel *next)
{
    return kernel && may_start_chain(chain->planner, kernel->group) && !kernel->kernel.chain_length &&
           has_chain_rows(chain, kernel->accesses.items[CONTRACTION_RESULT].layout.shape) &&
           hands_all_on(chain, kernel, next);
}

static bool find_chain(Planner *planner, PendingKernel *last, Chain *chain)
{
    if (!may_start_chain(planner, last->group))
        return false;
    const Layout *x = &last->accesses.items[CONTRACTION_X].layout;
    *chain = (Chain){planner, .last = last, .rows = rows_of(planner, x->shape),
                     x->shape.items[x->shape.count - 1]};
    PendingKernel *writer = x->buffer->use->writer;
    if (!writer || !chain->rows ||
        chain->rows != rows_of(planner, last->accesses.items[CONTRACTION_RESULT].layout.shape))
        return false;
    if (can_be_first(chain, writer, last)) {
        chain->first = writer;
    } else if (is_row_formula(chain, writer) && hands_all_on(chain, writer, last)) {
        chain->middle = writer;
        for (int i = 0; !chain->first && i < writer->accesses.count; i++) {
            PendingKernel *source = writer->accesses.items[i].layout.buffer->use->writer;
            chain->first = can_be_first(chain, source, writer) ? source : NULL;
        }
    }
    return chain->first;
}

/* The last step runs the whole chain, so what the others read must last until then. */
static void join_chain(const Chain *chain, PendingKernel *kernel, PendingKernel **order, int *count)
{
    for (int i = 0; i < kernel->accesses.count; i++) {
        const Layout *layout = &kernel->accesses.items[i].layout;
        if (layout->buffer->use->writer == kernel)
            layout->buffer->kind = BUFFER_LOCAL;
        else if (layout->buffer->kind != BUFFER_LOCAL)
            add_access(chain->planner, chain->last, layout, false);
    }
    order[(*count)++] = kernel;
}

void form_chains(Planner *planner)
{
    PendingKernel **kernels = planner->kernels.items;
    int total = planner->kernels.count, count = 0;
    for (int i = 0; i < total; i++)
        if (kernels[i]->live)
            note_uses(planner, kernels[i]);
    Chain **chains = NEW_ARRAY(planner->arena, Chain *, total);
    for (int i = 0; i < total; i++) {
        Chain chain;
        if (!kernels[i]->live || !find_chain(planner, kernels[i], &chain))
            continue;
        chains[i] = COPY_ARRAY(planner->arena, Chain, &chain, 1);
        chain.first->kernel.is_chained = true;
        if (chain.middle)
            chain.middle->kernel.is_chained = true;
        chain.last->kernel.chain_length = chain.middle ? LONGEST_CHAIN : LONGEST_CHAIN - 1;
    }
    for (int i = 0; i < total; i++) {
        PendingKernel *kernel = kernels[i];
        if (chains[i])
            join_chain(chains[i], chains[i]->first, kernels, &count);
        if (chains[i] && chains[i]->middle)
            join_chain(chains[i], chains[i]->middle, kernels, &count);
        if (!kernel->kernel.is_chained)
            kernels[count++] = kernel;
    }
}
