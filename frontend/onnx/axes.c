#include "frontend/onnx/axes.h"

#include "frontend/common/conditions.h"
#include "frontend/common/lists.h"
#include "frontend/onnx/branches.h"
#include "frontend/onnx/operands.h"
#include "ir/build/body.h"
#include "ir/build/idioms.h"

enum { MAX_AXIS_SETS = 256 };

/* A set of axes is a mask, with bit k for axis k. */
typedef struct AxisSets {
    void (*map)(OnnxNode *node);
    Value given;
    const int64_t *masks; /* rising */
    int count;
} AxisSets;

bool onnx_axes_are_constant(Value axes)
{
    Ints known;
    return !axes || dim_is(element_count(axes), 0) || known_ints(axes, &known);
}

static Value as_list(Value x)
{
    require_integers(x, "a list of axes or of their settings");
    return Cast(Flattened(x), I64);
}

/* Row i has a 1 at the axis that entry i names. */
static Value one_hot_axes(Value axes, int rank)
{
    Graph *graph = axes->graph;
    Value list = InsertAxis(as_list(axes), 1), all = Iota(graph, dim_const(graph, rank));
    require_all(And(LessEqual(Like(list, -rank), list), Less(list, Like(list, rank))),
                "an axis is out of range");
    return Cast(Or(Equal(list, all), Equal(list, Sub(all, Like(all, rank)))), I64);
}

Value onnx_spread_over_axes(Value x, Value axes, Value settings, int64_t usual)
{
    Graph *graph = x->graph;
    require_equal(graph, element_count(settings), element_count(axes), "each listed axis needs one setting");
    Value hot = one_hot_axes(axes, rank_of(x)), listed = Sum(hot, INTS(0), false);
    require_all(LessEqual(listed, Like(listed, 1)), "an axis cannot be listed twice");
    Value spread = Sum(Mul(hot, InsertAxis(as_list(settings), 1)), INTS(0), false);
    return Where(Cast(listed, BOOL), spread, DimScalar(graph, dim_const(graph, usual)));
}

static Value mask_of(Value axes, int rank)
{
    int64_t bits[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        bits[axis] = (int64_t)1 << axis;
    Value listed = Cast(Cast(Sum(one_hot_axes(axes, rank), INTS(0), false), BOOL), I64);
    return Sum(Mul(listed, DimVector(axes->graph, dims_from_ints(axes->graph, (Ints){bits, rank}))), INTS(0),
               false);
}

static void map_with_mask(OnnxNode *node, const AxisSets *sets, int64_t mask)
{
    Dim axes[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (mask >> axis & 1)
            axes[count++] = dim_const(node->graph, axis);
    OnnxNode constant = *node;
    constant.inputs = COPY_ARRAY(node->arena, Item, node->inputs, node->input_count);
    constant.inputs[node->op->axes_input] = tensor_item(DimVector(node->graph, (Dims){axes, count}));
    sets->map(&constant);
}

/* A binary search, so that the branches nest only a few deep. */
static void search_half(OnnxNode *node, bool is_lower, const void *user);

static void search_sets(OnnxNode *node, const AxisSets *sets)
{
    if (sets->count == 1) {
        map_with_mask(node, sets, sets->masks[0]);
        return;
    }
    int64_t middle = sets->masks[sets->count / 2];
    Value given = capture(node->graph, sets->given);
    onnx_branch(node, Less(given, Like(given, (double)middle)), &(OnnxBranches){search_half, .user = sets});
}

static void search_half(OnnxNode *node, bool is_lower, const void *user)
{
    AxisSets half = *(const AxisSets *)user;
    int lower = half.count / 2;
    half.masks += is_lower ? 0 : lower;
    half.count = is_lower ? lower : half.count - lower;
    search_sets(node, &half);
}

void onnx_map_for_any_axes(OnnxNode *node, void (*map)(OnnxNode *node))
{
    Graph *graph = node->graph;
    int index = node->op->axes_input;
    Value axes = index ? onnx_optional(node, index) : NULL;
    if (onnx_axes_are_constant(axes)) {
        map(node);
        return;
    }
    int64_t length = -1, masks[MAX_AXIS_SETS];
    if (node->op->inserts_axes || dim_is_constant(facts_simplify(graph->facts, element_count(axes))))
        length = list_length(axes);
    int rank = rank_of(onnx_input(node, 0)) + (node->op->inserts_axes ? (int)length : 0);
    check_rank(node->env, rank);
    AxisSets sets = {map, mask_of(axes, rank), masks, 0};
    for (int64_t mask = 0; mask < (int64_t)1 << rank; mask++) {
        if (length >= 0 && __builtin_popcountll((uint64_t)mask) != length)
            continue;
        if (sets.count == MAX_AXIS_SETS)
            fail_unsupported(node->env, "whose axes can be more sets than the limit of %d", MAX_AXIS_SETS);
        masks[sets.count++] = mask;
    }
    if (!sets.count)
        fail(node->env, "%s lists %lld axes of a rank of %d", node->op->name, (long long)length, rank);
    if (length > 1) {
        Value listed = Sum(one_hot_axes(axes, rank), INTS(0), false);
        require_all(LessEqual(listed, Like(listed, 1)), "an axis cannot be listed twice");
    }
    search_sets(node, &sets);
}
