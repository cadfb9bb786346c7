#include "runtime/kernel/print.h"

#include "base/float_text.h"

#include <string.h>

typedef struct KernelPrinter {
    Text *text;
    const Plan *plan;
    const Kernel *kernel;
} KernelPrinter;

/* Text from a model is quoted unless it is plain, so that it cannot pass for a part of the plan. */
static void print_plain_or_quoted(Text *text, const char *string, const char *marks)
{
    bool plain = *string;
    for (const char *at = string; *at; at++) {
        bool is_letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
        plain &= is_letter || (*at >= '0' && *at <= '9') || strchr(marks, *at);
    }
    (plain ? text_add : text_add_quoted)(text, string);
}

static void print_buffer(const KernelPrinter *printer, const Access *access)
{
    const Buffer *buffer = plan_buffer(printer->plan, access);
    if (buffer->name) {
        text_add(printer->text, "%");
        print_plain_or_quoted(printer->text, buffer->name, "_.");
    } else {
        text_format(printer->text, "%c%d", buffer->kind == BUFFER_CONSTANT ? 'c' : 't', access->buffer);
    }
}

static void print_slots(const KernelPrinter *printer, const Slot *slots, int count)
{
    text_add(printer->text, "[");
    for (int i = 0; i < count; i++) {
        text_add(printer->text, i ? ", " : "");
        dim_print(printer->text, plan_size(printer->plan, slots[i]));
    }
    text_add(printer->text, "]");
}

static void print_counter(const KernelPrinter *printer, int axis)
{
    text_format(printer->text, "%c%d", has_axis(printer->kernel->formula.reduced_axes, axis) ? 'r' : 'i',
                axis);
}

/* As in x[64*H*W*i0 + (W + 2)*i1 + r2]. */
static void print_element(const KernelPrinter *printer, const Access *access)
{
    Text *text = printer->text;
    const char *plus = "";
    print_buffer(printer, access);
    text_add(text, "[");
    for (int axis = 0; axis < access->rank; axis++) {
        Dim stride = plan_size(printer->plan, access->strides[axis]);
        if (dim_is(stride, 0))
            continue;
        text_add(text, plus);
        if (!dim_is(stride, 1)) {
            const char *factor = dim_string(text->arena, stride);
            text_format(text, strchr(factor, ' ') ? "(%s)*" : "%s*", factor);
        }
        print_counter(printer, axis);
        plus = " + ";
    }
    Dim offset = plan_size(printer->plan, access->offset);
    if (!*plus || !dim_is(offset, 0)) {
        text_add(text, plus);
        dim_print(text, offset);
    }
    text_add(text, "]");
}

static void print_scalar(Text *text, DType dtype, Scalar value)
{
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

static void print_instruction(const KernelPrinter *printer, int position)
{
    Text *text = printer->text;
    const Kernel *kernel = printer->kernel;
    const Instruction *instruction = &kernel->formula.instructions[position];
    Scalar value;
    if (instruction->opcode == OP_STORE) {
        text_add(text, "  store ");
        print_element(printer, &kernel->accesses[instruction->access]);
        text_add(text, " =");
    } else {
        text_format(text, "  v%d: %s = ", position, dtype_name(instruction->dtype));
    }
    if (plan_loads_scalar(printer->plan, kernel, instruction, &value)) {
        print_scalar(text, instruction->dtype, value);
    } else if (instruction->opcode == OP_LOAD || instruction->opcode == OP_CONTRACTION) {
        text_add(text, "load ");
        print_element(printer, &kernel->accesses[instruction->access]);
    } else if (instruction->opcode != OP_STORE) {
        text_add(text, printer->plan->primitives[instruction->primitive]->name);
    }
    for (int i = 0; i < instruction->operand_count; i++)
        text_format(text, "%s v%d", i ? "," : "", instruction->operands[i]);
    text_add(text, "\n");
}

static void print_space(const KernelPrinter *printer)
{
    const Formula *formula = &printer->kernel->formula;
    text_add(printer->text, formula->rank ? "for " : "once");
    for (int axis = 0; axis < formula->rank; axis++) {
        text_add(printer->text, axis ? ", " : "");
        text_add(printer->text, has_axis(formula->reduced_axes, axis) ? "reduce " : "");
        print_counter(printer, axis);
        text_add(printer->text, " < ");
        dim_print(printer->text, plan_size(printer->plan, formula->extents[axis]));
    }
}

/* As in "  read %x: f32[N, 3] strides [1, N] from 2". */
static void print_tensor(const KernelPrinter *printer, const Access *access)
{
    Text *text = printer->text;
    text_add(text, access->written ? "  write " : "  read ");
    print_buffer(printer, access);
    text_format(text, ": %s", dtype_name(access->dtype));
    print_slots(printer, access->shape, access->rank);
    if (access->strides) {
        text_add(text, " strides ");
        print_slots(printer, access->strides, access->rank);
    }
    if (!dim_is(plan_size(printer->plan, access->offset), 0)) {
        text_add(text, " from ");
        dim_print(text, plan_size(printer->plan, access->offset));
    }
    text_add(text, "\n");
}

static void print_ints(Text *text, const char *name, const int64_t *items, int count)
{
    text_format(text, " %s [", name);
    for (int i = 0; i < count; i++)
        text_format(text, "%s%lld", i ? ", " : "", (long long)items[i]);
    text_add(text, "]");
}

static void print_settings(const KernelPrinter *printer)
{
    const Kernel *kernel = printer->kernel;
    const Contraction *contraction = kernel->contraction;
    if (kernel->kind == KERNEL_MEASURE) {
        text_add(printer->text, " ");
        dim_print(printer->text, plan_size(printer->plan, kernel->parameters[kernel->parameter_count - 1]));
    } else if (kernel->kind == KERNEL_GATHER) {
        text_add(printer->text, " axis ");
        dim_print(printer->text, plan_size(printer->plan, kernel->parameters[GATHER_AXIS]));
    } else if (kernel->kind == KERNEL_SORT) {
        text_add(printer->text, " first ");
        dim_print(printer->text, plan_size(printer->plan, kernel->parameters[SORT_WANTED]));
    } else if (kernel->kind == KERNEL_SIZES || kernel->kind == KERNEL_PAD) {
        text_add(printer->text, kernel->kind == KERNEL_PAD ? " low " : " ");
        print_slots(printer, kernel->parameters, kernel->parameter_count);
    } else if (contraction && contraction->spatial) {
        if (!contraction_has_weights(contraction))
            print_ints(printer->text, "window", contraction->window, contraction->spatial);
        print_ints(printer->text, "strides", contraction->strides, contraction->spatial);
        text_add(printer->text, " low ");
        print_slots(printer, kernel->parameters, kernel->parameter_count);
    }
}

static void print_step(Text *text, const Plan *plan, int index)
{
    const Step *step = &plan->steps.items[index];
    const Kernel *kernel = &step->kernel;
    KernelPrinter printer = {text, plan, kernel};
    text_format(text, "kernel %d  ", index);
    if (kernel->kind == KERNEL_FORMULA) {
        print_space(&printer);
    } else {
        text_add(text, kernel->name);
        print_settings(&printer);
    }
    if (*kernel->sources) {
        text_add(text, "    # ");
        print_plain_or_quoted(text, kernel->sources, "_., ");
    }
    text_add(text, "\n");
    if (step->fallback)
        text_format(text, "  on the reference engine: %s\n", step->fallback);
    int tensors = kernel->kind == KERNEL_FORMULA ? 0
                  : kernel->contraction          ? 2 + contraction_has_weights(kernel->contraction)
                                                 : kernel->access_count;
    for (int i = 0; i < tensors; i++)
        print_tensor(&printer, &kernel->accesses[i]);
    if (kernel->contraction && kernel->formula.count) {
        text_add(text, "  epilogue ");
        print_space(&printer);
        text_add(text, "\n");
    }
    for (int i = 0; i < kernel->formula.count; i++)
        print_instruction(&printer, i);
}

void plan_print(Text *text, const Plan *plan)
{
    for (int i = 0; i < plan->steps.count; i++) {
        text_add(text, i ? "\n" : "");
        print_step(text, plan, i);
    }
}
