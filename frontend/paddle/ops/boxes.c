/* Paddle's non-maximum suppression, over dimc's `suppress_boxes`. */
#include "frontend/paddle/mapping.h"

#include <math.h>

enum { BOXES, SCORES, BOX_COUNTS, COORDINATES = 4 };

static Value part(Value x, int axis, int64_t start, int64_t end)
{
    return Slice(x, axis, dim_const(x->graph, start), dim_const(x->graph, end), 1);
}

static Value column(Value rows, int index)
{
    return RemoveAxis(part(rows, 1, index, index + 1), 1);
}

/* Paddle's boxes are the low corner and then the high one. A box that is given the other way is empty. */
static Value ordered_corners(const PaddleNode *node, int rank)
{
    Value boxes = paddle_input(node, BOXES);
    require_rank(boxes, rank, rank, "the boxes");
    if (facts_prove(node->graph->facts, pred_at_least(dim_of(boxes, -1), COORDINATES + 1)))
        fail_unsupported(node->env, "of polygons");
    require_equal(node->graph, dim_of(boxes, -1), dim_const(node->graph, COORDINATES),
                  "a box has 4 coordinates");
    Value low = part(boxes, rank - 1, 0, 2);
    return Concat(VALUES(low, Maximum(low, part(boxes, rank - 1, 2, COORDINATES))), rank - 1);
}

/* The boxes come best first, and of equal scores the first wins. */
static Value map_nms(PaddleNode *node)
{
    Graph *graph = node->graph;
    Value boxes = InsertAxis(ordered_corners(node, 2), 0);
    Dim count = dim_of(boxes, 1), one = dim_const(graph, 1);
    Value scores = Full(graph, dtype_of(boxes), DIMS(one, one, count), 0);
    Value overlap = Like(boxes, fmin(paddle_float(node, "threshold", 1), 1));
    return column(Op("suppress_boxes", VALUES(boxes, scores, DimScalar(graph, count), overlap), NO_ATTRS), 2);
}

/* Vectors with an entry for each box that is kept, in the order of the result. */
typedef struct Detections {
    Value image, label, box, score;
} Detections;

static Detections detections_at(Detections all, Value positions)
{
    return (Detections){Gather(all.image, positions, 0), Gather(all.label, positions, 0),
                        Gather(all.box, positions, 0), Gather(all.score, positions, 0)};
}

/* There are two forms. Either boxes[images, M, 4] serve all classes, with scores[images, classes, M]. Or each
 * of M regions has a box for each class: boxes[M, classes, 4] and scores[M, classes], where the regions of
 * one image follow those of the image before it. */
static bool has_regions(const PaddleNode *node)
{
    return rank_of(paddle_input(node, SCORES)) == 2;
}

/* As [images, classes, M], with -inf for what cannot be kept. */
static Value eligible_scores(const PaddleNode *node)
{
    Graph *graph = node->graph;
    Value scores = paddle_input(node, SCORES), boxes = paddle_input(node, BOXES),
          never = Like(scores, -INFINITY);
    require_rank(scores, 2, 3, "the scores");
    require_shape(boxes, DIMS(dim_of(scores, 0), dim_of(scores, -1), dim_of(boxes, -1)), "the boxes");
    if (has_regions(node)) {
        if (!paddle_has_input(node, BOX_COUNTS))
            fail_unsupported(node->env, "with regions but without their number for each image");
        Value counts = Cast(paddle_input(node, BOX_COUNTS), I64), regions = Iota(graph, dim_of(scores, 0));
        Value ends = Along(CumSum(counts, 0), 3, 0), starts = Sub(ends, Along(counts, 3, 0));
        scores = Where(And(LessEqual(starts, regions), Less(regions, ends)), MoveAxis(scores, 0, 1), never);
    }
    Value eligible = Less(Like(scores, paddle_float(node, "score_threshold", 0)), scores);
    int64_t background = paddle_int(node, "background_label", 0);
    if (background >= 0) {
        Value labels = InsertAxis(Iota(graph, dim_of(scores, 1)), 1);
        eligible = And(eligible, Not(Equal(labels, DimScalar(graph, dim_const(graph, background)))));
    }
    return Where(eligible, scores, never);
}

/* The row of the boxes, seen as [rows, 4], that holds a box of an image and a class. */
static Value box_row(const PaddleNode *node, Value image, Value label, Value box)
{
    Value stride = DimScalar(node->graph, dim_of(paddle_input(node, BOXES), 1));
    return has_regions(node) ? Add(Mul(box, stride), label) : Add(Mul(image, stride), box);
}

static Value boxes_at(Value boxes, Value rows)
{
    return Gather(MergeAxes(boxes, 0, 2), rows, 0);
}

/* Only the nms_top_k best boxes of a class take part. So each class of each image gets boxes of its own, and
 * counts as an image in the search. */
static Detections suppressed(const PaddleNode *node, Value corners, Value scores)
{
    Graph *graph = node->graph;
    int64_t top_k = paddle_int(node, "nms_top_k", -1);
    Dim k = top_k < 0 ? dim_of(scores, 2) : dim_min(dim_of(scores, 2), dim_const(graph, top_k));
    Dim searches = dim_mul(dim_of(scores, 0), dim_of(scores, 1));
    const Value *best = build(graph, "top_k", VALUES(scores), ATTRS(A_DIM("k", k))).items;
    Value rows = box_row(node, Along(Iota(graph, dim_of(scores, 0)), 3, 0),
                         Along(Iota(graph, dim_of(scores, 1)), 3, 1), best[1]);
    Dims shape = DIMS(searches, dim_const(graph, 1), k);
    Value best_scores = Reshape(best[0], shape), best_boxes = Reshape(best[1], shape);
    Value overlap = Like(scores, fmin(paddle_float(node, "nms_threshold", 0.3), 1));
    Value kept = Op("suppress_boxes",
                    VALUES(boxes_at(corners, Reshape(rows, DIMS(searches, k))), best_scores,
                           DimScalar(graph, k), overlap, Like(scores, -INFINITY)),
                    ATTRS(A_BOOL("inclusive", !paddle_bool(node, "normalized", true)),
                          A_FLOAT("decay", paddle_float(node, "nms_eta", 1))));
    Value search = column(kept, 0), classes = DimScalar(graph, dim_of(scores, 1));
    Detections found = {Div(search, classes), Rem(search, classes), GatherNd(best_boxes, kept, 0),
                        GatherNd(best_scores, kept, 0)};
    if (!has_regions(node))
        return found;
    Value by_region = Add(Mul(search, DimScalar(graph, dim_of(scores, 2))), found.box);
    return detections_at(found, ArgSort(by_region, 0, false));
}

static Value counts_by_image(Value image, Dim images)
{
    Graph *graph = image->graph;
    return ScatterNd(Full(graph, I64, DIMS(images), 0), InsertAxis(image, 1),
                     Full(graph, I64, shape_of(image), 1), "add");
}

/* The best of each image, in their old order. */
static Detections best_of_each_image(Detections found, Dim images, int64_t limit)
{
    Graph *graph = found.image->graph;
    Value by_score = ArgSort(found.score, 0, true);
    Value order = Gather(by_score, ArgSort(Gather(found.image, by_score, 0), 0, false), 0);
    Value counts = counts_by_image(found.image, images), starts = Sub(CumSum(counts, 0), counts);
    Value rank = Sub(ArgSort(order, 0, false), Gather(starts, found.image, 0));
    return detections_at(found,
                         RemoveAxis(NonZero(Less(rank, DimScalar(graph, dim_const(graph, limit)))), 0));
}

/* The results are rows of (label, score, box), where each of those boxes was, and their number for each
 * image. */
static Value map_multiclass_nms(PaddleNode *node)
{
    Value corners = ordered_corners(node, 3), scores = eligible_scores(node);
    Detections found = suppressed(node, corners, scores);
    int64_t limit = paddle_int(node, "keep_top_k", -1);
    if (limit >= 0)
        found = best_of_each_image(found, dim_of(scores, 0), limit);
    Value rows = box_row(node, found.image, found.label, found.box);
    Value label = InsertAxis(Cast(found.label, dtype_of(scores)), 1);
    Value table =
        Concat(VALUES(label, InsertAxis(found.score, 1), boxes_at(paddle_input(node, BOXES), rows)), 1);
    return paddle_set_outputs(
        node, VALUES(table, InsertAxis(rows, 1), counts_by_image(found.image, dim_of(scores, 0))));
}

const PaddleOp paddle_box_ops[] = {
    {"multiclass_nms3", .map = map_multiclass_nms,
     .attributes = "score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta background_label"},
    {"nms", .map = map_nms, .attributes = "threshold"},
    {.name = NULL},
};
