#include "frontend/paddle/survey.h"

#include "frontend/paddle/table.h"

typedef struct Surveyor {
    Scope *scope;
    Arena *arena;
    Map changed;
    Survey survey;
} Surveyor;

static void survey_op(Surveyor *surveyor, const json_t *op)
{
    Arena *arena = surveyor->arena;
    const char *name = program_op_name(arena, op);
    bool in_place;
    const PaddleOp *mapping = paddle_find_op(surveyor->scope->importer, name, &in_place);
    if (!mapping && !program_is_yield(arena, op))
        PUSH(arena, &surveyor->survey.lacking_ops, name);
    const json_t *inputs = json_object_get(op, "I");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *input = program_value_name(arena, json_array_get(inputs, i));
        Item *item = input ? paddle_scope_find(surveyor->scope, input) : NULL;
        if (!item)
            continue;
        surveyor->survey.reads_unknown |= !item_is_known(item) && !item->lacking;
        if (mapping && in_place && (int)i == mapping->changed && !map_get(&surveyor->changed, item)) {
            map_put(arena, &surveyor->changed, item, item);
            PUSH(arena, &surveyor->survey.changed, item);
        }
    }
}

static void survey_blocks(Surveyor *surveyor, const json_t *op)
{
    for (int region = 0; program_block(op, region); region++) {
        const json_t *ops = json_object_get(program_block(op, region), "ops");
        for (size_t i = 0; i < json_array_size(ops); i++) {
            survey_op(surveyor, json_array_get(ops, i));
            survey_blocks(surveyor, json_array_get(ops, i));
        }
    }
}

Survey paddle_survey(Scope *scope, const json_t *op)
{
    Surveyor surveyor = {scope, .arena = scope->importer->arena};
    survey_blocks(&surveyor, op);
    return surveyor.survey;
}
