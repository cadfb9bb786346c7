#include "runtime/kernel/print.h"

#include "runtime/kernel/notation.h"

#include <string.h>

static void print_instruction(const Notation *notation, const Kernel *kernel, int position)
{
    Text *text = notation->text;
    const Formula *formula = &kernel->formula;
    const Instruction *instruction = &formula->instructions[position];
    Scalar value;
    text_add(text, kernel->contraction ? "    " : "  ");
    if (instruction->opcode != OP_STORE)
        text_format(text, "v%d: %s = ", position, dtype_name(instruction->dtype));
    if (plan_loads_scalar(notation->plan, kernel, instruction, &value)) {
        notate_scalar(notation, instruction->dtype, value);
    } else if (instruction->opcode == OP_POINTWISE || instruction->opcode == OP_REDUCTION) {
        text_add(text, notation->plan->primitives[instruction->primitive]->name);
    } else if (instruction->opcode == OP_GATHER) {
        text_add(text, "gather ");
        notate_gathered(notation, kernel, instruction);
    } else {
        static const char *const verbs[] = {
            [OP_LOAD] = "load ", [OP_STORE] = "store ", [OP_CONTRACTION] = "result "};
        text_add(text, verbs[instruction->opcode]);
        notate_element(notation, formula, &kernel->accesses[instruction->access]);
        text_add(text, instruction->opcode == OP_STORE ? " =" : "");
    }
    for (int i = 0; i < instruction->operand_count; i++)
        text_format(text, "%s v%d", i ? "," : "", instruction->operands[i]);
    text_add(text, "\n");
}

static void print_space(const Notation *notation, const Formula *formula)
{
    Text *text = notation->text;
    text_add(text, formula->rank ? "for " : "once");
    for (int axis = 0; axis < formula->rank; axis++) {
        text_add(text, axis ? ", " : "");
        text_add(text, has_axis(formula->reduced_axes, axis) ? "reduce " : "");
        notate_counter(notation, formula, axis);
        text_add(text, " < ");
        notate_slot(notation, formula->extents[axis]);
    }
}

static void print_slot(const Notation *notation, const char *label, Slot slot)
{
    text_format(notation->text, " %s ", label);
    notate_slot(notation, slot);
}

static void print_slots(const Notation *notation, const char *label, const Slot *slots, int count)
{
    text_format(notation->text, " %s ", label);
    notate_slots(notation, slots, count);
}

/* As in "%x: f32[N, 3] strides [1, N] from 2", or "c1: f32[8, 8] = 0.5" if one number fills a constant. */
static void print_tensor(const Notation *notation, const Access *access)
{
    const Buffer *buffer = plan_buffer(notation->plan, access);
    notate_buffer(notation, access->buffer);
    text_format(notation->text, ": %s", dtype_name(access->dtype));
    notate_slots(notation, access->shape, access->rank);
    if (buffer->kind == BUFFER_CONSTANT && 8 * buffer->bytes.size == (size_t)dtype_bits(buffer->dtype)) {
        text_add(notation->text, " = ");
        notate_scalar(notation, buffer->dtype, scalar_load(buffer->dtype, buffer->bytes.data, 0));
        return;
    }
    if (access->strides)
        print_slots(notation, "strides", access->strides, access->rank);
    if (!dim_is(plan_size(notation->plan, access->offset), 0))
        print_slot(notation, "from", access->offset);
}

static void print_ints(Text *text, const char *label, const int64_t *items, int count)
{
    text_format(text, " %s [", label);
    for (int i = 0; i < count; i++)
        text_format(text, "%s%lld", i ? ", " : "", (long long)items[i]);
    text_add(text, "]");
}

static void print_unless_ones(Text *text, const char *label, const int64_t *items, int count)
{
    bool all_ones = true;
    for (int i = 0; i < count; i++)
        all_ones &= items[i] == 1;
    if (!all_ones)
        print_ints(text, label, items, count);
}

static void print_spatial_settings(const Notation *notation, const Kernel *kernel)
{
    Text *text = notation->text;
    const Contraction *contraction = kernel->contraction;
    if (!contraction_has_weights(contraction))
        print_ints(text, "window", contraction->window, contraction->spatial);
    else if (contraction->groups != 1)
        text_format(text, " groups %lld", (long long)contraction->groups);
    print_unless_ones(text, "strides", contraction->strides, contraction->spatial);
    print_unless_ones(text, "dilations", contraction->dilations, contraction->spatial);
    if (contraction_has_weights(contraction))
        print_unless_ones(text, "input_dilations", contraction->input_dilations, contraction->spatial);
    print_slots(notation, "low", kernel->parameters, kernel->parameter_count);
}

/* The parameters of a KERNEL_DENSE are lists of equal length (reference.h). The labels end with NULL. */
static void print_lists(const Notation *notation, const Kernel *kernel, const char *const *labels)
{
    int count = 1;
    while (labels[count])
        count++;
    int length = kernel->parameter_count / count;
    for (int i = 0, first = 0; i < count; i++, first += length)
        print_slots(notation, labels[i], kernel->parameters + first, length);
}

static void print_dense_settings(const Notation *notation, const Kernel *kernel)
{
    Text *text = notation->text;
    const DecodedOp *op = kernel->op;
    switch (op->primitive) {
    case PRIM_ARGSORT:
    case PRIM_ARGMAX:
    case PRIM_CUMSUM:
    case PRIM_CUMPROD:
    case PRIM_CONCAT:
    case PRIM_GATHER: text_format(text, " axis %d%s", op->axis, op->descending ? " descending" : ""); break;
    case PRIM_GATHER_ND: text_format(text, " batch_dims %d", op->axis); break;
    case PRIM_SCATTER_ND:
        if (op->combine != PRIM_NONE)
            text_format(text, " by %s", notation->plan->primitives[op->combine]->name);
        break;
    case PRIM_TRANSPOSE: print_ints(text, "perm", op->axes.items, op->axes.count); break;
    case PRIM_SLICE: print_lists(notation, kernel, (const char *[]){"starts", "steps", NULL}); break;
    case PRIM_PAD: print_lists(notation, kernel, (const char *[]){"low", "interior", NULL}); break;
    case PRIM_CONV:
        text_format(text, " groups %lld", (long long)op->groups);
        print_lists(notation, kernel,
                    (const char *[]){"strides", "dilations", "low", "input_dilations", NULL});
        break;
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM:
        print_lists(notation, kernel, (const char *[]){"strides", "dilations", "low", "window", NULL});
        break;
    default:
        if (primitive_is_reduction(op->primitive))
            print_ints(text, "axes", op->axes.items, op->axes.count);
    }
}

/* As in " procedure 1 trips T carried 1 measures [d0]". */
static void print_control_settings(const Notation *notation, const Kernel *kernel)
{
    Text *text = notation->text;
    const Control *control = kernel->control;
    if (control->host) {
        text_add(text, " by the host");
        return;
    }
    bool is_loop = control->primitive == PRIM_LOOP;
    if (control_has_setting(kernel))
        print_slot(notation, is_loop ? "trips" : "nonzero", kernel->parameters[0]);
    text_format(text, "%s procedure %d", control->conditional ? " conditional" : "",
                control->bodies[0]->number);
    if (is_loop)
        text_format(text, " carried %d", control->carried);
    else
        text_format(text, " else procedure %d", control->bodies[1]->number);
    if (control->measure_count)
        print_slots(notation, "measures", kernel->parameters + control_has_setting(kernel),
                    control->measure_count);
}

static void print_control_operands(const Notation *notation, const Kernel *kernel)
{
    const Control *control = kernel->control;
    for (int i = 0; i < kernel->access_count; i++) {
        if (i < control->argument_count && control->is_built_in[i]) {
            text_format(notation->text, "  argument %d is built in\n", i);
            continue;
        }
        text_add(notation->text, i < control->argument_count ? "  pass " : "  test ");
        print_tensor(notation, &kernel->accesses[i]);
        text_add(notation->text, "\n");
    }
    for (int i = 0; i < control->result_count; i++) {
        if (control->results[i] == NO_BUFFER)
            continue;
        text_format(notation->text, "  result %d is ", i);
        notate_buffer(notation, control->results[i]);
        text_add(notation->text, "\n");
    }
}

static void print_scatter_settings(const Notation *notation, const Kernel *kernel)
{
    int64_t combine = PRIM_NONE;
    dim_as_int(plan_size(notation->plan, kernel->parameters[0]), &combine);
    if (combine != PRIM_NONE)
        text_format(notation->text, " by %s", notation->plan->primitives[combine]->name);
}

static void print_settings(const Notation *notation, const Kernel *kernel)
{
    const Slot *parameters = kernel->parameters;
    switch (kernel->kind) {
    case KERNEL_FORMULA: print_space(notation, &kernel->formula); break;
    case KERNEL_CONTRACTION:
        if (kernel->contraction->spatial)
            print_spatial_settings(notation, kernel);
        break;
    case KERNEL_SIZES: break;
    case KERNEL_PAD: print_slots(notation, "low", parameters, kernel->parameter_count); break;
    case KERNEL_GATHER: print_slot(notation, "axis", parameters[GATHER_AXIS]); break;
    case KERNEL_SCATTER: print_scatter_settings(notation, kernel); break;
    case KERNEL_SORT:
        if (!dim_is(plan_size(notation->plan, parameters[SORT_DESCENDS]), 0))
            text_add(notation->text, " descending");
        print_slot(notation, "first", parameters[SORT_WANTED]);
        print_slot(notation, "of", parameters[SORT_LENGTH]);
        break;
    case KERNEL_CONTROL: print_control_settings(notation, kernel); break;
    case KERNEL_DENSE: print_dense_settings(notation, kernel); break;
    case KERNEL_MEASURE:
        text_add(notation->text, " ");
        notate_slot(notation, parameters[kernel->parameter_count - 1]);
        break;
    }
}

static const char *role_of(const Kernel *kernel, int access)
{
    const Contraction *contraction = kernel->contraction;
    if (!contraction || access <= CONTRACTION_WEIGHTS)
        return kernel->accesses[access].written ? "  write " : "  read ";
    return access == contraction->of_x.zero         ? "  zero of x "
           : access == contraction->of_x.scale      ? "  scale of x "
           : access == contraction->of_weights.zero ? "  zero of weights "
                                                    : "  scale of weights ";
}

/* The accesses that no instruction shows. */
static void print_operands(const Notation *notation, const Kernel *kernel)
{
    int count = kernel->kind == KERNEL_FORMULA ? 0
                : kernel->contraction          ? contraction_access_count(kernel->contraction)
                                               : kernel->access_count;
    for (const Access *access = kernel->accesses; access < kernel->accesses + count; access++) {
        text_add(notation->text, role_of(kernel, (int)(access - kernel->accesses)));
        print_tensor(notation, access);
        if (kernel->kind == KERNEL_SIZES)
            print_slots(notation, "=", kernel->parameters, kernel->parameter_count);
        text_add(notation->text, "\n");
    }
}

static void print_step(const Notation *notation, int index)
{
    Text *text = notation->text;
    const Step *step = &notation->plan->steps.items[index];
    const Kernel *kernel = &step->kernel;
    text_format(text, "kernel %d  %s", index, kernel->kind == KERNEL_FORMULA ? "" : kernel->name);
    print_settings(notation, kernel);
    if (*kernel->sources) {
        text_add(text, "    # ");
        notate_string(notation, kernel->sources, "_., ");
    }
    text_add(text, "\n");
    if (step->fallback)
        text_format(text, "  on the reference engine: %s\n", step->fallback);
    if (kernel->is_chained)
        text_add(text, "  by blocks of rows, together with the next kernel\n");
    if (kernel->is_carry)
        text_add(text, "  skipped where the input is donated\n");
    (kernel->control && !kernel->control->host ? print_control_operands : print_operands)(notation, kernel);
    if (kernel->contraction && kernel->formula.count) {
        text_add(text, "  epilogue ");
        print_space(notation, &kernel->formula);
        text_add(text, "\n");
    }
    for (int i = 0; i < kernel->formula.count; i++)
        print_instruction(notation, kernel, i);
    text_add(text, "\n");
}

/* In the words of an .ir file: `return %y: f32[N]`, `return %y: f32[N] as "z"`, `update %x = %x': f32[N]`. */
static void print_result(const Notation *notation, const Procedure *procedure, int index)
{
    Text *text = notation->text;
    const Signature *signature = &procedure->signature;
    const Access *access = &procedure->results[index].access;
    const char *name = signature->outputs[index].name;
    bool is_update = index >= signature->output_count - signature->update_count;
    text_add(text, is_update ? "update " : "return ");
    if (is_update) {
        notate_name(notation, name);
        text_add(text, " = ");
    }
    print_tensor(notation, access);
    if (!is_update && strcmp(plan_buffer(notation->plan, access)->name, name) != 0) {
        text_add(text, " as ");
        text_add_quoted(text, name);
    }
    text_add(text, "\n");
}

/* A body has symbols of its own, which its parameters' types show. */
static void print_head(const Notation *notation, const Procedure *procedure)
{
    Text *text = notation->text;
    text_format(text, "\nprocedure %d  @", procedure->number);
    notate_string(notation, procedure->name, "_.");
    text_add(text, "(");
    for (int i = 0; i < procedure->signature.input_count; i++) {
        text_add(text, i ? ", " : "");
        notate_name(notation, procedure->signature.inputs[i].name);
        text_add(text, ": ");
        type_print(text, procedure->signature.inputs[i].type);
    }
    text_add(text, ")\n\n");
}

static void print_procedure(const Notation *notation, const Procedure *procedure)
{
    if (procedure->number)
        print_head(notation, procedure);
    for (int stage = 0; stage < procedure->stage_count; stage++) {
        if (procedure->stage_count > 1)
            text_format(notation->text, "stage %d\n\n", stage);
        for (int i = procedure->stages[stage].steps.begin; i < procedure->stages[stage].steps.end; i++)
            print_step(notation, i);
    }
    for (int i = 0; i < procedure->signature.output_count; i++)
        if (!procedure->results[i].is_omitted)
            print_result(notation, procedure, i);
}

void plan_print(Text *text, const Plan *plan)
{
    Notation notation = notation_new(text, plan);
    for (int i = 0; i < plan->procedures.count; i++)
        print_procedure(&notation, plan->procedures.items[i]);
}
