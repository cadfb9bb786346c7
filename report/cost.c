/* FLOPs are counted on the primitives of the decomposed graph, so no composite needs a formula of its own.
 * Parameters and activations are counted on the graph as it was loaded. */
#include "report/cost.h"

#include "ir/build/builder.h"
#include "ir/walk.h"
#include "symshape/expr/evaluator.h"

#include <stdlib.h>
#include <string.h>

enum { HEAVIEST_SHOWN = 5, MOST_PEAKS = 64, MOST_PEAK_AMOUNTS = 2000, RANKING_SIZE = 256 };

typedef VEC(Dim) DimList;

typedef struct Estimate {
    Arena *arena;
    const Graph *graph;
    Decomposer decompose;
    Map terms; /* the symbolic terms of all the formulas, as a set */
    Cost cost;
} Estimate;

/* Adding up n different terms takes quadratic time, so they are counted. */
static Dim add_term(Estimate *estimate, Dim sum, Dim term)
{
    if (!dim_is_constant(term))
        map_put(estimate->arena, &estimate->terms, term, term);
    if (estimate->terms.count > MAX_COST_TERMS)
        fail(estimate->graph->env, "the formulas pass the limit of %d different terms", MAX_COST_TERMS);
    return dim_add(sum, term);
}

/* Marks the values that need no work in a run: those that follow from constants and sizes alone. */
static bool *find_fixed_values(Arena *arena, const Graph *graph, Nodes order)
{
    bool *is_fixed = NEW_ARRAY(arena, bool, graph->value_count);
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        bool from_constants = node->op->primitive != PRIM_INPUT;
        for (int i = 0; i < node->operand_count; i++)
            from_constants &= !node->operands[i] || is_fixed[node->operands[i]->id];
        for (int i = 0; i < node->result_count; i++) {
            Value value = node->results[i];
            Tensor shape;
            is_fixed[value->id] = node->op->primitive == PRIM_CONST || value->known.elements ||
                                  (from_constants && type_is_static(value->type, &shape));
        }
    }
    return is_fixed;
}

/* Each weight is applied at each output position. Along an axis whose input is dilated, as in a transposed
 * convolution, most of those meet a zero, and it is applied to each input position instead. */
static Dim conv_flops(const Node *node)
{
    Value x = node->operands[0], y = node->results[0];
    Ints dilations = attr_ints(node, "input_dilations"), strides = attr_ints(node, "strides");
    Dim products = dim_mul(dim_of(x, 0), element_count(node->operands[1]));
    for (int i = 0; i < dilations.count; i++)
        products = dim_mul(products, dim_of(dilations.items[i] > strides.items[i] ? x : y, 2 + i));
    return dim_mul_int(products, 2);
}

/* One for each arithmetic operation or comparison; moving and converting elements is free. */
static Dim primitive_flops(const Node *node)
{
    Graph *graph = node->graph;
    Primitive primitive = node->op->primitive;
    Dim results = element_count(node->results[0]);
    if (primitive == PRIM_CAST || primitive == PRIM_BITCAST)
        return dim_const(graph, 0);
    if (primitive_is_pointwise(primitive))
        return results;
    if (primitive_is_reduction(primitive) || (primitive >= PRIM_ARGMAX && primitive <= PRIM_CUMPROD))
        return element_count(node->operands[0]);
    switch (primitive) {
    case PRIM_MATMUL: return dim_mul_int(dim_mul(results, dim_of(node->operands[0], -1)), 2);
    case PRIM_CONV: return conv_flops(node);
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM:
        return dim_mul(results, dim_product(graph->pool, dims_from_ints(graph, attr_ints(node, "window"))));
    case PRIM_SCATTER_ND:
        if (strcmp(attr_string(node, "reduction"), "none") != 0)
            return element_count(node->operands[2]);
        return dim_const(graph, 0);
    default: return dim_const(graph, 0);
    }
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

/* Orders formulas from the largest down, with every symbol at one large size, or less if that overflows. */
static const RankedFormula *rank_formulas(Arena *arena, const Facts *facts, DimList formulas)
{
    Evaluator *evaluator = evaluator_new(arena);
    int *symbol_slots = NEW_ARRAY(arena, int, facts_symbol_count(facts));
    int *formula_slots = NEW_ARRAY(arena, int, formulas.count);
    for (int i = 0; i < facts_symbol_count(facts); i++)
        symbol_slots[i] = evaluator_add_dim(evaluator, facts_symbol(facts, i)->dim);
    for (int i = 0; i < formulas.count; i++)
        formula_slots[i] = evaluator_add_dim(evaluator, formulas.items[i]);
    int64_t *slots = NEW_ARRAY(arena, int64_t, evaluator_slot_count(evaluator));
    for (int64_t size = RANKING_SIZE; size; size /= 4) {
        for (int i = 0; i < facts_symbol_count(facts); i++)
            slots[symbol_slots[i]] = size;
        if (evaluator_run(evaluator, 0, evaluator_position(evaluator), slots))
            break;
    }
    RankedFormula *ranking = NEW_ARRAY(arena, RankedFormula, formulas.count);
    for (int i = 0; i < formulas.count; i++)
        ranking[i] = (RankedFormula){slots[formula_slots[i]], i};
    qsort(ranking, (size_t)formulas.count, sizeof *ranking, compare_ranked);
    return ranking;
}

/* The primitives of one source op share the name of its first result, and so one entry. */
static void count_flops(Estimate *estimate, Arena *scratch, const Graph *graph)
{
    Nodes order = graph_order(graph, scratch);
    const bool *is_fixed = find_fixed_values(scratch, graph, order);
    const Node **ops = NEW_ARRAY(scratch, const Node *, order.count);
    DimList by_op = {NEW_ARRAY(scratch, Dim, order.count), 0, order.count};
    Map entries = {0};
    Dim total = dim_const(graph, 0);
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        Dim flops =
            is_fixed[node->results[0]->id] ? NULL : facts_simplify(graph->facts, primitive_flops(node));
        if (!flops || dim_is(flops, 0))
            continue;
        total = add_term(estimate, total, flops);
        Dim *entry = node->site.value ? map_get_string(&entries, node->site.value) : NULL;
        if (entry) {
            *entry = dim_add(*entry, flops);
            continue;
        }
        if (node->site.value)
            map_put_string(scratch, &entries, node->site.value, &by_op.items[by_op.count]);
        ops[by_op.count] = node;
        by_op.items[by_op.count++] = flops;
    }
    estimate->cost.flops = total;
    const RankedFormula *ranking = rank_formulas(scratch, graph->facts, by_op);
    for (int rank = 0; rank < MIN(HEAVIEST_SHOWN, by_op.count); rank++)
        PUSH(estimate->arena, &estimate->cost.heaviest,
             (OpCost){ops[ranking[rank].index]->site, by_op.items[ranking[rank].index]});
}

/* Scalars, indices and masks are no parameters, and neither is what an op such as ConstantOfShape fills.
 * Constants over the same bytes, as tied embeddings are, count once. */
static int64_t count_parameters(Arena *arena, const Graph *graph, Nodes order)
{
    int64_t total = 0;
    Map counted = {0};
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        Value value = node->results[0];
        DType dtype = dtype_of(value);
        bool is_written = !value->known.filled || (node->site.op && strcmp(node->site.op, "const") == 0);
        Tensor shape;
        if (node->op->primitive == PRIM_CONST && value->known.blob) {
            if (map_get(&counted, value->known.bytes))
                continue;
            map_put(arena, &counted, value->known.bytes, value);
        }
        if (node->op->primitive == PRIM_CONST && is_written && rank_of(value) &&
            (dtype_is_float(dtype) || dtype_unpacked(dtype) == I8 || dtype_unpacked(dtype) == U8) &&
            type_is_static(value->type, &shape))
            total = checked_add(graph->env, total, tensor_count(&shape));
    }
    return total;
}

static bool is_view(const Node *node)
{
    static const char *const views[] = {"reshape", "bitcast", "identity", "flatten", "squeeze", "unsqueeze"};
    for (int i = 0; i < COUNT(views); i++)
        if (strcmp(node->op->name, views[i]) == 0)
            return true;
    return false;
}

/* When each value's memory can be freed, if the ops run one by one. A view holds its operand's memory. */
typedef struct Lifetimes {
    const bool *is_fixed;
    Value *owners; /* by value id */
    int *ends;     /* by the owner's id: the position of the last node that needs it */
} Lifetimes;

static Lifetimes find_lifetimes(Arena *arena, const Graph *graph, Nodes order)
{
    Lifetimes lives = {find_fixed_values(arena, graph, order), NEW_ARRAY(arena, Value, graph->value_count),
                       NEW_ARRAY(arena, int, graph->value_count)};
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        for (int i = 0; i < node->operand_count; i++)
            if (node->operands[i])
                lives.ends[lives.owners[node->operands[i]->id]->id] = at;
        for (int i = 0; i < node->result_count; i++)
            lives.owners[node->results[i]->id] =
                is_view(node) ? lives.owners[node->operands[0]->id] : node->results[i];
    }
    for (int i = 0; i < graph->outputs.count; i++)
        lives.ends[lives.owners[graph->outputs.items[i].value->id]->id] = order.count;
    for (int i = 0; i < graph->updates.count; i++)
        lives.ends[lives.owners[graph->updates.items[i].value->id]->id] = order.count;
    return lives;
}

/* While an op runs, its operands, its results and what is read later are held. Lists the distinct amounts
 * that are reached before something is freed. */
static DimList list_live_bytes(Estimate *estimate, Arena *arena, Nodes order)
{
    const Graph *graph = estimate->graph;
    Lifetimes lives = find_lifetimes(arena, graph, order);
    Dim live = dim_const(graph, 0), *freed = NEW_ARRAY(arena, Dim, order.count + 1);
    DimList amounts = {0};
    Map seen = {0};
    int last_input = graph->inputs.count - 1;
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        for (int i = 0; i < node->result_count; i++) {
            Value value = node->results[i];
            int end = lives.ends[value->id];
            if (lives.is_fixed[value->id] || lives.owners[value->id] != value || (!end && at > last_input))
                continue;
            Dim count = facts_simplify(graph->facts, element_count(value));
            Dim bytes = dim_ceildiv(dim_mul_int(count, dtype_bits(dtype_of(value))), dim_like(count, 8));
            end = MAX(end, last_input);
            live = add_term(estimate, live, bytes);
            freed[end] = freed[end] ? dim_add(freed[end], bytes) : bytes;
        }
        if ((freed[at] || at + 1 == order.count) && !map_get(&seen, live)) {
            map_put(arena, &seen, live, live);
            PUSH(arena, &amounts, live);
        }
        live = freed[at] ? dim_sub(live, freed[at]) : live;
    }
    return amounts;
}

/* Whether one of the peaks is at least the amount at every size. Only the normal form is asked, since on
 * products of sizes the prover takes long to say that it does not know. */
static bool is_covered(DimList peaks, Dim amount)
{
    for (int i = 0; i < peaks.count; i++)
        if (pred_ge(peaks.items[i], amount) == pred_bool(dim_pool_of(amount), true))
            return true;
    return false;
}

/* The peak is the largest amount, and which that is may depend on the sizes. The formula takes each that no
 * other covers, from the largest at the ranking size down. If they are too many, it is a lower bound. */
static void find_peak(Estimate *estimate, Arena *scratch, DimList amounts)
{
    const RankedFormula *ranking = rank_formulas(scratch, estimate->graph->facts, amounts);
    DimList peaks = {0};
    int tried = 0;
    for (; tried < MIN(amounts.count, MOST_PEAK_AMOUNTS) && peaks.count < MOST_PEAKS; tried++) {
        Dim amount = amounts.items[ranking[tried].index];
        if (!is_covered(peaks, amount))
            PUSH(estimate->arena, &peaks, amount);
    }
    Cost *cost = &estimate->cost;
    cost->is_lower_bound = tried < amounts.count;
    if (!peaks.count)
        PUSH(estimate->arena, &peaks, dim_const(estimate->graph, 0));
    cost->peaks = (Dims){peaks.items, peaks.count};
}

static void estimate_all(void *argument)
{
    Estimate *estimate = argument;
    const Graph *graph = estimate->graph;
    graph_require_supported(graph);
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Nodes order = graph_order(graph, arena);
    estimate->cost.parameters = count_parameters(arena, graph, order);
    find_peak(estimate, arena, list_live_bytes(estimate, arena, order));
    arena_clear(arena);
    Graph *primitives = estimate->decompose(graph);
    count_flops(estimate, arena, primitives);
    graph_free(primitives);
    scratch_end(&scratch);
}

Cost estimate_cost(Arena *arena, const Graph *graph, Decomposer decompose)
{
    Env *env = graph->env;
    Estimate estimate = {.arena = arena, .graph = graph, .decompose = decompose};
    if (protect(env, estimate_all, &estimate))
        return estimate.cost;
    if (env->error.status == STATUS_NO_MEMORY)
        fail_raise(env);
    return (Cost){.problem = arena_format(arena, "%s", env->error.message)};
}
