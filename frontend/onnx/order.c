#include "frontend/onnx/order.h"

#include "frontend/onnx/weights.h"

typedef struct Vertex {
    const NodeProto *node;
    VEC(struct Vertex *) needs;
    int next_need;
    bool reached;
} Vertex;

/* The names that a body defines hide those around it. */
typedef struct Locals {
    const struct Locals *outer;
    Map names;
} Locals;

typedef struct NeedSearch {
    Arena *arena;
    const Map *producers;
    Vertex *vertex;
} NeedSearch;

static void add_need(const NeedSearch *search, const Locals *locals, const char *name)
{
    Vertex *producer = map_get_string(search->producers, name);
    if (!producer || producer->reached)
        return;
    for (; locals; locals = locals->outer)
        if (map_get_string(&locals->names, name))
            return;
    PUSH(search->arena, &search->vertex->needs, producer);
}

static Map names_defined_in(Arena *arena, const GraphProto *body)
{
    Map names = onnx_weight_names(arena, body);
    for (size_t i = 0; i < body->n_input; i++)
        map_put_string(arena, &names, body->input[i]->name, body);
    for (size_t i = 0; i < body->n_node; i++)
        for (size_t k = 0; k < body->node[i]->n_output; k++)
            map_put_string(arena, &names, body->node[i]->output[k], body);
    return names;
}

/* A body may use any name around it. Decoding has limited the depth. */
static void add_needs(const NeedSearch *search, const Locals *locals, const NodeProto *node)
{
    for (size_t i = 0; i < node->n_input; i++)
        add_need(search, locals, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const GraphProto *body = node->attribute[i]->g;
        if (!body)
            continue;
        Locals inner = {locals, names_defined_in(search->arena, body)};
        for (size_t k = 0; k < body->n_node; k++)
            add_needs(search, &inner, body->node[k]);
        for (size_t k = 0; k < body->n_output; k++)
            add_need(search, &inner, body->output[k]->name);
    }
}

/* A cycle needs no test here: some name in it is then used before it is defined. */
const NodeProto **onnx_sorted_nodes(Arena *arena, NodeProto *const *nodes, size_t count)
{
    const NodeProto **sorted = NEW_ARRAY(arena, const NodeProto *, count);
    Scratch scratch;
    Arena *work = scratch_begin(arena->env, &scratch);
    Vertex *vertices = NEW_ARRAY(work, Vertex, count), **stack = NEW_ARRAY(work, Vertex *, count);
    Map producers = {0};
    for (size_t i = 0; i < count; i++) {
        vertices[i].node = nodes[i];
        for (size_t k = 0; k < nodes[i]->n_output; k++)
            if (*nodes[i]->output[k])
                map_put_string(work, &producers, nodes[i]->output[k], &vertices[i]);
    }
    size_t done = 0, depth = 0, root = 0;
    while (done < count) {
        Vertex *top = depth ? stack[depth - 1] : NULL;
        if (top && top->next_need == top->needs.count) {
            sorted[done++] = stack[--depth]->node;
            continue;
        }
        Vertex *next = top ? top->needs.items[top->next_need++] : &vertices[root++];
        if (!next->reached) {
            next->reached = true;
            add_needs(&(NeedSearch){work, &producers, next}, NULL, next->node);
            stack[depth++] = next;
        }
    }
    scratch_end(&scratch);
    return sorted;
}
