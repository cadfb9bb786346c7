#include "frontend/paddle/inputs.h"

#include "frontend/common/respell.h"
#include "frontend/paddle/attributes.h"
#include "frontend/paddle/dispatch.h"
#include "frontend/paddle/operands.h"

#include <string.h>

typedef struct Input {
    const Importer *importer;
    PaddleNode node;
    bool is_one_of_several;
} Input;

bool paddle_is_input(const char *op)
{
    return strcmp(op, "data") == 0 || strcmp(op, "feed") == 0;
}

/* "batch", "height", "width" or "dim1", after the prefix if there is one. */
static Dim axis_symbol(const PaddleNode *node, const char *prefix, const Tensor *type, int axis)
{
    Arena *arena = node->arena;
    int height = type->rank != 4 ? -2 : type->shape[1] >= 0 ? 2 : type->shape[3] >= 0 ? 1 : -2;
    const char *role = axis == 0            ? "batch"
                       : axis == height     ? "height"
                       : axis == height + 1 ? "width"
                                            : arena_format(arena, "dim%d", axis);
    const char *name = prefix ? arena_format(arena, "%s_%s", prefix, role) : role;
    return dim_symbol(node->graph->pool, respell_symbol(arena, name));
}

static void add_input(void *argument)
{
    Input *input = argument;
    PaddleNode *node = &input->node;
    const char *name = paddle_string(node, "name", NULL), *prefix = input->is_one_of_several ? name : NULL;
    Tensor type = paddle_stored_tensor(node);
    Dim dims[MAX_RANK];
    for (int i = 0; i < type.rank; i++)
        dims[i] =
            type.shape[i] < 0 ? axis_symbol(node, prefix, &type, i) : dim_const(node->graph, type.shape[i]);
    paddle_set_output(
        node, 0,
        load_input(node->graph, input->importer->options, name, (Type){type.dtype, type.rank, dims}));
}

void paddle_import_inputs(Importer *importer, const json_t *ops)
{
    Site whole_file = importer->env->site;
    VEC(const json_t *) inputs = {0};
    for (size_t i = 0; i < json_array_size(ops); i++)
        if (paddle_is_input(program_op_name(importer->arena, json_array_get(ops, i))))
            PUSH(importer->arena, &inputs, json_array_get(ops, i));
    for (int i = 0; i < inputs.count; i++) {
        Input input = {importer, paddle_enter_node(importer->top, inputs.items[i]), inputs.count > 1};
        const char *lacking = import_attempt(importer->graph, add_input, &input);
        if (lacking)
            graph_note_unsupported(importer->graph, lacking);
        paddle_define_outputs(&input.node);
    }
    importer->env->site = whole_file;
    importer->assumptions = load_end_inputs(importer->graph, importer->options);
}
