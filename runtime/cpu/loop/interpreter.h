/* Runs a bound loop on one thread. For each task it goes through the microprograms in turn, and for each pass
 * through the task's tiles. At each tile it points the operands at their elements, and calls the
 * superinstructions. All its state lies in the thread's scratch memory. */
#ifndef DIMC_RUNTIME_CPU_LOOP_INTERPRETER_H
#define DIMC_RUNTIME_CPU_LOOP_INTERPRETER_H

#include "runtime/cpu/loop/tiling.h"

typedef struct Interpreter Interpreter;

size_t interpreter_bytes(const Tiling *tiling); /* the scratch memory that one needs */
Interpreter *interpreter_begin(const Tiling *tiling, const Frame *frame, void *scratch);
void interpreter_run_tasks(Interpreter *interpreter, int64_t begin, int64_t end);
/* After `tiling_bind_rows`: runs the formula on some rows. */
void interpreter_run_rows(Interpreter *interpreter, int64_t row, int64_t rows);
/* From now on the buffer starts at `base`. */
void interpreter_move_buffer(Interpreter *interpreter, int buffer, char *base);
/* Runs an epilogue on one block of its contraction's result. */
void interpreter_run_block(Interpreter *interpreter, int64_t row, int64_t rows, int64_t column,
                           int64_t columns);

#endif
