#include "decomp/derivative/branch.h"

#include "ir/build/builder.h"
#include "ir/build/rewrite.h"
#include "ir/control.h"

static Graph *gradient_of_branch(const Tape *outer, const Node *node, bool condition)
{
    Graph *function = graph_rewrite(if_branch(node, condition), &(Rewrite){0});
    Tape tape = tape_inside(outer, node, function);
    for (int i = 0; i < node->result_count; i++)
        if (outer->gradients[node->results[i]->id])
            tape_add_seed(&tape, function->outputs.items[i].value, false);
    tape_sweep_back(&tape);
    begin_gradient_function(function);
    for (int i = 1; i < node->operand_count; i++)
        if (tape_wants(outer, node->operands[i]))
            add_next_result(function, tape_gradient(&tape, function->inputs.items[i - 1]));
    return function;
}

void derive_branch(const Tape *tape, const Node *node)
{
    Graph *then = gradient_of_branch(tape, node, true), *otherwise = gradient_of_branch(tape, node, false);
    VEC(Value) operands = {0};
    for (int i = 0; i < node->operand_count; i++)
        PUSH(tape->arena, &operands, node->operands[i]);
    for (int i = 0; i < node->result_count; i++)
        if (tape->gradients[node->results[i]->id])
            PUSH(tape->arena, &operands, tape->gradients[node->results[i]->id]);
    if (then->outputs.count) {
        const Value *next = build_op(tape->graph, node->op, (Values){operands.items, operands.count},
                                     ATTRS(A_FUNCTION("then", then), A_FUNCTION("else", otherwise)))
                                .items;
        for (int i = 1; i < node->operand_count; i++)
            if (tape_wants(tape, node->operands[i]))
                tape_add_gradient(tape, node->operands[i], *next++);
    }
    graph_free(then);
    graph_free(otherwise);
}
