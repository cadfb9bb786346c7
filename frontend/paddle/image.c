#include "frontend/paddle/image.h"

Value paddle_image(const PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    require_rank(x, FIRST_SPATIAL + 1, FIRST_SPATIAL + MOST_SPATIAL, "the image");
    return paddle_channels_last(node) ? MoveAxis(x, -1, 1) : x;
}

Value paddle_in_layout(const PaddleNode *node, Value y)
{
    return paddle_channels_last(node) ? MoveAxis(y, 1, -1) : y;
}

Dims paddle_per_axis(const PaddleNode *node, Dims list, Value x, const char *name)
{
    if (list.count != spatial_sizes_of(x).count)
        fail(node->env, "'%s' must have %d items, not %d", name, spatial_sizes_of(x).count, list.count);
    return list;
}
