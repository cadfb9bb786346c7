#include "runtime/kernel/notation.h"

#include "base/float_text.h"
#include "base/map.h"

#include <string.h>

/* Returns how often the name was used before. */
static int use_name(Arena *arena, Map *uses, const char *name)
{
    int *count = map_get_string(uses, name);
    if (!count) {
        count = NEW(arena, int);
        map_put_string(arena, uses, name, count);
    }
    return (*count)++;
}

/* Names count within a procedure. An input keeps its name even if no kernel reads it. */
static int *count_namesakes(Arena *arena, const Plan *plan)
{
    int *namesakes = NEW_ARRAY(arena, int, plan->buffers.count);
    for (int number = 0; number < plan->procedures.count; number++) {
        const Procedure *procedure = plan->procedures.items[number];
        Map uses = {0};
        for (int i = 0; i < procedure->signature.input_count; i++)
            use_name(arena, &uses, procedure->signature.inputs[i].name);
        for (int i = procedure->stages->buffers.begin;
             i < procedure->stages[procedure->stage_count - 1].buffers.end; i++) {
            const Buffer *buffer = &plan->buffers.items[i];
            if (buffer->name && buffer->kind != BUFFER_INPUT)
                namesakes[i] = use_name(arena, &uses, buffer->name);
        }
    }
    return namesakes;
}

static bool has_symbol_like_counter(const Plan *plan)
{
    for (Slot slot = 0; slot < plan->sizes.count; slot++) {
        const char *name = plan_size(plan, slot) ? dim_symbol_name(plan_size(plan, slot)) : NULL;
        if (name && (*name == 'i' || *name == 'r') && name[1] && !name[1 + strspn(name + 1, "0123456789")])
            return true;
    }
    return false;
}

Notation notation_new(Text *text, const Plan *plan)
{
    return (Notation){text, plan, count_namesakes(text->arena, plan),
                      has_symbol_like_counter(plan) ? "$" : ""};
}

void notate_string(const Notation *notation, const char *string, const char *marks)
{
    bool plain = *string;
    for (const char *at = string; *at; at++) {
        bool is_letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
        plain &= is_letter || (*at >= '0' && *at <= '9') || strchr(marks, *at);
    }
    (plain ? text_add : text_add_quoted)(notation->text, string);
}

void notate_name(const Notation *notation, const char *name)
{
    text_add(notation->text, "%");
    notate_string(notation, name, "_.");
}

void notate_buffer(const Notation *notation, int number)
{
    const Buffer *buffer = &notation->plan->buffers.items[number];
    int namesakes = notation->namesakes[number];
    if (buffer->name)
        notate_name(notation, buffer->name);
    else
        text_format(notation->text, "%c%d", buffer->kind == BUFFER_CONSTANT ? 'c' : 't', number);
    text_add(notation->text, namesakes ? "'" : "");
    if (namesakes > 1)
        text_format(notation->text, "%d", namesakes);
}

void notate_slot(const Notation *notation, Slot slot)
{
    dim_print(notation->text, plan_size(notation->plan, slot));
}

void notate_slots(const Notation *notation, const Slot *slots, int count)
{
    text_add(notation->text, "[");
    for (int i = 0; i < count; i++) {
        text_add(notation->text, i ? ", " : "");
        notate_slot(notation, slots[i]);
    }
    text_add(notation->text, "]");
}

void notate_counter(const Notation *notation, const Formula *formula, int axis)
{
    text_format(notation->text, "%s%c%d", notation->counter_prefix,
                has_axis(formula->reduced_axes, axis) ? 'r' : 'i', axis);
}

/* Whether a dim's text is a product, such as -2*(H // 2)*min(W, 3). Only the other operators have spaces. */
static bool is_product(const char *dim)
{
    for (int depth = 0; *dim; dim++) {
        depth += (*dim == '(') - (*dim == ')');
        if (*dim == ' ' && depth == 0)
            return false;
    }
    return true;
}

/* Writes the sign that joins a summand to those before it, and returns what is left of its text. */
static const char *add_sign(Text *text, const char *summand, bool is_first)
{
    bool subtracts = *summand == '-' && is_product(summand);
    text_add(text, is_first ? (subtracts ? "-" : "") : (subtracts ? " - " : " + "));
    return summand + subtracts;
}

/* Writes all of the summand stride * x but x. */
static void add_stride(Text *text, Dim stride, bool is_first)
{
    const char *factor = add_sign(text, dim_string(text->arena, stride), is_first);
    if (strcmp(factor, "1") != 0)
        text_format(text, is_product(factor) ? "%s*" : "(%s)*", factor);
}

/* Writes the buffer, the opening bracket and the counters. Returns whether there were none. */
static bool begin_element(const Notation *notation, const Formula *formula, const Access *access)
{
    bool is_first = true;
    notate_buffer(notation, access->buffer);
    text_add(notation->text, "[");
    for (int axis = 0; axis < access->rank; axis++) {
        Dim stride = plan_size(notation->plan, access->strides[axis]);
        if (dim_is(stride, 0))
            continue;
        add_stride(notation->text, stride, is_first);
        notate_counter(notation, formula, axis);
        is_first = false;
    }
    return is_first;
}

static void end_element(const Notation *notation, const Access *access, bool is_first)
{
    Text *text = notation->text;
    Dim offset = plan_size(notation->plan, access->offset);
    if (is_first || !dim_is(offset, 0)) {
        const char *rest = add_sign(text, dim_string(text->arena, offset), is_first);
        text_format(text, *rest == '-' || (!is_first && dim_has_conditional(offset)) ? "(%s)" : "%s", rest);
    }
    text_add(text, "]");
}

void notate_element(const Notation *notation, const Formula *formula, const Access *access)
{
    end_element(notation, access, begin_element(notation, formula, access));
}

void notate_gathered(const Notation *notation, const Kernel *kernel, const Instruction *gather)
{
    const Access *table = &kernel->accesses[gather->access];
    bool is_first = begin_element(notation, &kernel->formula, table);
    for (int i = 0; i < gather->lookup_count; i++) {
        Slot stride = kernel->parameters[(gather->first_lookup + i) * LOOKUP_PARAMETERS + LOOKUP_STRIDE];
        add_stride(notation->text, plan_size(notation->plan, stride), is_first && i == 0);
        notate_element(notation, &kernel->formula, table + 1 + i);
    }
    end_element(notation, table, false);
}

void notate_scalar(const Notation *notation, DType dtype, Scalar value)
{
    Text *text = notation->text;
    char number[FLOAT_TEXT_SIZE];
    if (dtype_is_float(dtype))
        text_add(text, format_float(number, value.f, dtype != F64));
    else if (dtype == BOOL)
        text_add(text, value.u ? "true" : "false");
    else if (dtype_is_signed(dtype))
        text_format(text, "%lld", (long long)value.i);
    else
        text_format(text, "%llu", (unsigned long long)value.u);
}
