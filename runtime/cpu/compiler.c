#include "runtime/cpu/compiler.h"

#include "runtime/cpu/loop/translate.h"

const Loop *compile_loop(CpuCompiler *compiler, const Kernel *kernel, const Formula *formula)
{
    Loop *loop = loop_from_formula(compiler->plan, kernel, formula, compiler->isa);
    if (loop)
        PUSH(compiler->temporary, &compiler->loops, loop);
    return loop;
}
