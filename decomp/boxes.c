/* Non-maximum suppression with a fixed limit. The search itself is the primitive `suppress_boxes`. */
#include "decomp/reading.h"

static Value non_max_suppression(Node *node)
{
    Value overlap = node->operands[2];
    require_like_first(node, 1, "scores");
    require_like_first(node, 2, "most_overlap");
    require_like_first(node, 3, "least_score");
    Value limit = DimScalar(node->graph, dim_const(node->graph, int_attr_from(node, "limit", 0)));
    return Op("suppress_boxes",
              VALUES(node->operands[0], node->operands[1], limit, AtMost(AtLeast(overlap, 0), 1),
                     node->operands[3]),
              ATTRS(A_BOOL(attr_bool(node, "centred") ? "centred" : NULL, true)));
}

const OpDef box_ops[] = {
    {"non_max_suppression", "boxes, scores, most_overlap, least_score?", "kept",
     .summary = "`suppress_boxes` with a fixed limit, and with most_overlap clamped to [0, 1].",
     .attrs = SPECS(REQUIRED("limit", ATTR_INT), DEFAULT(A_BOOL("centred", false))),
     .decompose = non_max_suppression},
    {.name = NULL},
};
