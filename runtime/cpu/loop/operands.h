/* Where the operands of a microprogram lie for the current tile: in their buffers, or in dense copies that
 * are made here (tile_copy.h, gather.h). */
#ifndef DIMC_RUNTIME_CPU_LOOP_OPERANDS_H
#define DIMC_RUNTIME_CPU_LOOP_OPERANDS_H

#include "runtime/cpu/loop/interpreter_state.h"

/* Decides all that stays the same for tiles of so many columns. */
void set_up_operands(const Interpreter *interpreter, const Microprogram *microprogram, OperandSetup *setup,
                     int64_t columns);
/* Gives the operands their addresses in the current tile, and fills the copies that are read. */
void point_operands(const Interpreter *interpreter, const Microprogram *microprogram);
/* Moves what the microprogram has stored in copies to the buffers. */
void write_copies(const Interpreter *interpreter, const Microprogram *microprogram);
/* Points at the tiles that a microprogram prefetches, and returns their number. */
int find_prefetched(const Interpreter *interpreter, const Microprogram *microprogram, Operand *tiles);

/* These two do a whole pass without micro-ops. The first is for one whose setup `only_moves`. The second is
 * for a loop that only gathers: its first access is the table, and its last the result. */
void move_directly(const Interpreter *interpreter, const Microprogram *microprogram);
void gather_into_result(const Interpreter *interpreter);

#endif
