/* Non-maximum suppression: the best of the boxes that a detector proposes, without those that overlap them.
 */
#include "decomp/reading.h"

#include <math.h>

/* The extent of boxes along both axes of the plane. */
typedef struct Extents {
    Value low[2], high[2];
} Extents;

static Extents box_extents(Value boxes, bool centred, Dims shape)
{
    Extents extents;
    for (int i = 0; i < 2; i++) {
        Value a = InsertAxis(Pick(boxes, 2, i), 1), b = InsertAxis(Pick(boxes, 2, 2 + i), 1);
        extents.low[i] = Expand(centred ? Sub(a, Times(b, 0.5)) : Minimum(a, b), shape);
        extents.high[i] = Expand(centred ? Add(a, Times(b, 0.5)) : Maximum(a, b), shape);
    }
    return extents;
}

/* The intersection over the union of each box with the chosen one. */
static Value overlap_with(const Extents *extents, Value chosen)
{
    Value one = Like(extents->low[0], 1), shared = one, area = one, chosen_area = one;
    for (int i = 0; i < 2; i++) {
        Value low = GatherElements(extents->low[i], chosen, 2),
              high = GatherElements(extents->high[i], chosen, 2);
        shared = Mul(shared, AtLeast(Sub(Minimum(extents->high[i], high), Maximum(extents->low[i], low)), 0));
        area = Mul(area, Sub(extents->high[i], extents->low[i]));
        chosen_area = Mul(chosen_area, Sub(high, low));
    }
    return Div(shared, Sub(Add(area, chosen_area), shared));
}

static void check_threshold(const Node *node, int position, const char *what)
{
    Value threshold = node->operands[position];
    require_like_first(node, position, what);
    if (threshold)
        require_shape(threshold, dims_filled(node->graph, rank_of(threshold), 1), what);
}

/* The shape holds for any limit, also where the search cannot be unrolled. */
static void infer_kept_boxes(Node *node)
{
    Graph *graph = node->graph;
    Value boxes = node->operands[0], scores = node->operands[1];
    require_float(boxes, "boxes");
    require_rank(scores, 3, 3, "scores");
    require_shape(boxes, DIMS(dim_of(scores, 0), dim_of(scores, 2), dim_const(graph, 4)), "boxes");
    require_like_first(node, 1, "scores");
    check_threshold(node, 2, "most_overlap");
    check_threshold(node, 3, "least_score");
    int_attr_from(node, "limit", 0);
    node_add_result(node, type_with(I64, DIMS(node_define_symbol(node), dim_const(graph, 3))));
}

/* Each pick takes the best box that is left for every image and class, and strikes out its neighbours. */
static Value non_max_suppression(Node *node)
{
    Graph *graph = node->graph;
    Value boxes = float_operand(node), scores = Widened(node->operands[1]), least_score = node->operands[3];
    Dim limit = dim_const(graph, attr_int(node, "limit")), count = dim_of(scores, 2);
    int picks = most_unrolled_count(node, dim_min(limit, count), "the number of boxes to keep");
    if (picks == 0) {
        scores = Full(graph, dtype_of(scores), shape_of(scores), -INFINITY);
        picks = 1;
    }

    /* One more box, which is never kept, gives an empty list a best one. */
    Value struck = Like(scores, -INFINITY), most_overlap = Reshape(Widened(node->operands[2]), NO_DIMS);
    if (least_score)
        scores = Where(Less(Reshape(Widened(least_score), NO_DIMS), scores), scores, struck);
    scores = PadAxis(scores, struck, 2, dim_const(graph, 0), dim_const(graph, 1));
    boxes = PadAxis(boxes, Like(boxes, 0), 1, dim_const(graph, 0), dim_const(graph, 1));
    Extents extents = box_extents(boxes, attr_bool(node, "centred"), shape_of(scores));
    Value *chosen = NEW_ARRAY(builder_arena(graph), Value, picks),
          *kept = NEW_ARRAY(builder_arena(graph), Value, picks);
    for (int pick = 0; pick < picks; pick++) {
        chosen[pick] = InsertAxis(ArgMax(scores, 2), 2);
        kept[pick] = Less(struck, GatherElements(scores, chosen[pick], 2));
        Value near = Less(most_overlap, overlap_with(&extents, chosen[pick]));
        scores = Where(Or(near, Equal(Positions(scores, 2), chosen[pick])), struck, scores);
    }
    Value places = Transpose(NonZero(Concat((Values){kept, picks}, 2)), INTS(1, 0));
    Value box = InsertAxis(GatherNd(Concat((Values){chosen, picks}, 2), places, 0), 1);
    return Concat(VALUES(Take(places, 1, dim_const(graph, 0), dim_const(graph, 2)), box), 1);
}

const OpDef box_ops[] = {
    {"non_max_suppression", "boxes, scores, most_overlap, least_score?", "kept",
     .summary =
         "Rows (image, class, box) of up to `limit` best boxes for each image and class, from boxes[N, B, 4] "
         "and scores[N, classes, B]. A box is two corners, or if centred, its centre and its size. "
         "It is dropped unless its score is above least_score, or if its intersection over union with a kept "
         "box is above most_overlap.",
     .attrs = SPECS(REQUIRED("limit", ATTR_INT), DEFAULT(A_BOOL("centred", false))),
     .infer = infer_kept_boxes, .decompose = non_max_suppression},
    {.name = NULL},
};
