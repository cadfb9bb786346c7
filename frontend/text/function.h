/* Builds the graph of one function of an `.ir` file, a statement at a time. */
#ifndef DIMC_FRONTEND_TEXT_FUNCTION_H
#define DIMC_FRONTEND_TEXT_FUNCTION_H

#include "frontend/common/weight_files.h"

typedef struct FunctionReader {
    Resolver resolver;
    const LoadOptions *options;
    Env *env;
    Arena *arena; /* for the whole file */
    WeightFiles *weights;
    const Graph *(*find_function)(void *file, const char *name); /* reads it first if need be, or fails */
    void *file;

    Graph *graph; /* as from `graph_begin`, once the function's head has been read */
    Map variables;
    VEC(struct TextVariable *) constant_inputs; /* those that the options have given a value */
    Assumptions *assumptions;
} FunctionReader;

void read_statement(void *function_reader, Arena *arena, const Syntax *statement); /* a SyntaxVisitor */

#endif
