#include "frontend/paddle/table.h"

#include <string.h>

#define GROUP(ops) extern const PaddleOp ops[];
#include "frontend/paddle/groups.def"
#undef GROUP

static const PaddleOp *const groups[] = {
#define GROUP(ops) ops,
#include "frontend/paddle/groups.def"
#undef GROUP
};

const char *paddle_op_name(int index)
{
    for (int i = 0; i < COUNT(groups); i++)
        for (const PaddleOp *op = groups[i]; op->name; op++)
            if (index-- == 0)
                return op->name;
    return NULL;
}

void paddle_index_ops(Importer *importer)
{
    for (int i = 0; i < COUNT(groups); i++)
        for (const PaddleOp *op = groups[i]; op->name; op++)
            map_put_string(importer->arena, &importer->ops, op->name, op);
}

const PaddleOp *paddle_find_op(const Importer *importer, const char *name, bool *in_place)
{
    size_t length = strlen(name);
    const PaddleOp *op = map_get_string(&importer->ops, name);
    *in_place = op ? op->in_place : length > 1 && name[length - 1] == '_';
    if (op || !*in_place)
        return op;
    return map_get_string(&importer->ops, arena_string(importer->arena, name, length - 1));
}
