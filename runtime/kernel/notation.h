/* How the text of a plan names buffers, loop counters and elements. No two things get the same name:
 *
 *     %x  %"a b"    an input, an output or a constant; a name that is not plain is quoted
 *     %x'  %x'2     further buffers of that name, such as the new value of an updated input
 *     t3  c4        a temporary and a constant without a name, by their place among the buffers
 *     i0  r1        the counter of a plain and of a reduced axis; $i0 and $r1 if a symbol has such a name */
#ifndef DIMC_RUNTIME_KERNEL_NOTATION_H
#define DIMC_RUNTIME_KERNEL_NOTATION_H

#include "runtime/kernel/plan.h"

typedef struct Notation {
    Text *text;
    const Plan *plan;
    int *namesakes; /* by buffer: how many inputs and earlier buffers have its name */
    const char *counter_prefix;
} Notation;

Notation notation_new(Text *text, const Plan *plan);

/* Text from a model is quoted unless it has only letters, digits and `marks`, so that it cannot pass for a
 * part of the plan. */
void notate_string(const Notation *notation, const char *string, const char *marks);
void notate_name(const Notation *notation, const char *name);
void notate_buffer(const Notation *notation, int number);
void notate_slot(const Notation *notation, Slot slot);
void notate_slots(const Notation *notation, const Slot *slots, int count); /* [N, 3] */
void notate_counter(const Notation *notation, const Formula *formula, int axis);
/* As in %x[64*H*W*i0 + (W + 2)*i1 - r2 + 7]. */
void notate_element(const Notation *notation, const Formula *formula, const Access *access);
/* As in %table[i1 + 768*%ids[i0]]. */
void notate_gathered(const Notation *notation, const Kernel *kernel, const Instruction *gather);
void notate_scalar(const Notation *notation, DType dtype, Scalar value);

#endif
