#include "report/activations.h"

#include "ir/lists.h"
#include "report/bodies.h"

enum { MOST_PEAKS = 64, MOST_PEAK_AMOUNTS = 2000, MOST_INNER_PEAKS = 8 };

static bool shares_memory(const Node *node)
{
    return node->op->only_reshapes || node->op->primitive == PRIM_BITCAST;
}

/* When each value's memory can be freed, if the ops run one by one. A reshape holds its operand's. */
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
            lives.owners[node->results[i]->id] = shares_memory(node) && node->operands[0]
                                                     ? lives.owners[node->operands[0]->id]
                                                     : node->results[i];
    }
    for (int i = 0; i < graph->outputs.count; i++)
        lives.ends[lives.owners[graph->outputs.items[i].value->id]->id] = order.count;
    for (int i = 0; i < graph->updates.count; i++)
        lives.ends[lives.owners[graph->updates.items[i].value->id]->id] = order.count;
    return lives;
}

typedef struct Amounts {
    DimList list;
    Map seen;
} Amounts;

static void add_amount(Arena *arena, Amounts *amounts, Dim bytes)
{
    if (map_get(&amounts->seen, bytes))
        return;
    map_put(arena, &amounts->seen, bytes, bytes);
    PUSH(arena, &amounts->list, bytes);
}

static DimList peaks_of(Estimate *estimate, const Graph *graph, bool is_entry);

/* A loop is looked at in its first and its last trip, and as though it made one. */
static void add_inner_amount(Estimate *estimate, Amounts *amounts, const Node *node, Dim held, Dim inner)
{
    Dim first = in_trip_number(inner, dim_like(inner, 0));
    add_amount(estimate->scratch, amounts,
               add_term(estimate, held, facts_simplify(node->graph->facts, first)));
    if (first == inner)
        return;
    Dim number = dim_max(dim_add_int(loop_trips(node), -1), dim_like(inner, 0));
    Dim last = facts_simplify(node->graph->facts, in_trip_number(inner, number));
    add_amount(estimate->scratch, amounts, add_term(estimate, held, last));
}

static void add_inner_amounts(Estimate *estimate, Amounts *amounts, const Node *node, Dim held)
{
    const Graph *functions[MOST_FUNCTIONS];
    for (int i = 0, count = node_functions(node, functions); i < count; i++) {
        Pred condition = node->op->primitive == PRIM_IF ? condition_pred(node->operands[0]) : NULL;
        Instance sizes = sizes_inside(estimate->scratch, node, functions[i]);
        DimList peaks = peaks_of(estimate, functions[i], false);
        for (int k = 0; k < peaks.count; k++) {
            Dim inner = instance_dim(&sizes, peaks.items[k]);
            estimate->cost.is_lower_bound |= !inner;
            if (inner && condition)
                inner = dim_select(i ? pred_not(condition) : condition, inner, dim_like(inner, 0));
            if (inner)
                add_inner_amount(estimate, amounts, node, held, inner);
        }
    }
}

static Dim bytes_of(Value value)
{
    Dim count = facts_simplify(value->graph->facts, element_count(value));
    return dim_ceildiv(dim_mul_int(count, dtype_bits(dtype_of(value))), dim_like(count, 8));
}

/* While an op runs, its operands, its results and what is read later are held. Lists the distinct amounts
 * that are reached before something is freed. The parameters of a function are its caller's. The results of a
 * call or a branch are those of its function, while a loop holds its own beside those of a trip. */
static DimList list_live_bytes(Estimate *estimate, const Graph *graph, bool is_entry)
{
    Arena *arena = estimate->scratch;
    Nodes order = graph_order(graph, arena);
    Lifetimes lives = find_lifetimes(arena, graph, order);
    Dim live = dim_const(graph, 0), *freed = NEW_ARRAY(arena, Dim, order.count + 1);
    Amounts amounts = {0};
    int last_input = graph->inputs.count - 1;
    for (int at = is_entry ? 0 : last_input + 1; at < order.count; at++) {
        const Node *node = order.items[at];
        Dim before = live;
        for (int i = 0; i < node->result_count; i++) {
            Value value = node->results[i];
            int end = lives.ends[value->id];
            if (lives.is_fixed[value->id] || lives.owners[value->id] != value || (!end && at > last_input))
                continue;
            Dim bytes = bytes_of(value);
            end = MAX(end, last_input);
            live = add_term(estimate, live, bytes);
            freed[end] = freed[end] ? dim_add(freed[end], bytes) : bytes;
        }
        add_inner_amounts(estimate, &amounts, node, node->op->primitive == PRIM_LOOP ? live : before);
        if (freed[at] || at + 1 == order.count)
            add_amount(arena, &amounts, live);
        live = freed[at] ? dim_sub(live, freed[at]) : live;
    }
    return amounts.list;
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
 * other covers, from the largest at the typical sizes down. If they are too many, it is a lower bound. */
static DimList peaks_of(Estimate *estimate, const Graph *graph, bool is_entry)
{
    DimList amounts = list_live_bytes(estimate, graph, is_entry), peaks = {0};
    const int *ranking = rank_formulas(estimate, graph->facts, amounts);
    for (int tried = 0; tried < amounts.count; tried++) {
        Dim amount = amounts.items[ranking[tried]];
        if (tried < MOST_PEAK_AMOUNTS && is_covered(peaks, amount))
            continue;
        if (tried >= MOST_PEAK_AMOUNTS || peaks.count == (is_entry ? MOST_PEAKS : MOST_INNER_PEAKS)) {
            estimate->cost.is_lower_bound = true;
            break;
        }
        PUSH(estimate->arena, &peaks, amount);
    }
    return peaks;
}

void find_peak_activations(Estimate *estimate)
{
    DimList peaks = peaks_of(estimate, estimate->graph, true);
    if (!peaks.count)
        PUSH(estimate->arena, &peaks, dim_const(estimate->graph, 0));
    estimate->cost.peaks = (Dims){peaks.items, peaks.count};
}
