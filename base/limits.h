/* The limits on input, all well above what real models need. docs/limits.md lists them. */
#ifndef DIMC_BASE_LIMITS_H
#define DIMC_BASE_LIMITS_H

#include <stdint.h>

enum {
    MAX_RANK = 16,
    MAX_NESTING = 200,              /* of expressions, lists and messages in a file */
    MAX_RULE_DEPTH = 64,            /* of composites inside composites */
    MAX_FUNCTION_DEPTH = 32,        /* of calls, branches and loops inside each other */
    MAX_UNROLLED_ITERATIONS = 4096, /* of an imported loop that cannot stay a loop */
    MAX_LIST_LENGTH = 4096,         /* of a list of sizes or of tensors that an importer holds item by item */
    MAX_DECOMPOSED_NODES = 1 << 21, /* built for the composites of one model, */
    DECOMPOSED_NODES_EACH = 64,     /* and so many more for each node that it had */
    MAX_EXPANDED_NODES = 1 << 20,   /* built for the loops, lists and functions of one imported model */
    MAX_ONNX_LIST = 256,            /* of the attributes of a node, and of the opsets of a model */
    MAX_KNOWN_ELEMENTS = 256,       /* a larger tensor's values are not followed while a graph is built */
    SMALL_FOLDED_ELEMENTS = 1 << 14, /* a larger constant is folded only if that stores no more elements */
    MAX_FOLDED_ELEMENTS = 1 << 22,   /* of each operand and result of a folded op */
    MAX_FOLDING_WORK = 1 << 25,      /* elements read and written by one folding pass */
    MAX_COST_TERMS = 1000,           /* in the cost formulas of one model */
    MAX_TEXT_BYTES = 2000000000,     /* of an `.ir` file */
    MAX_INTEGER_BITS = 1024,         /* of a number in a dim expression */
    MAX_DIM_DEPTH = 64,              /* of divisions, min, max and broadcast inside each other */
    MAX_DIM_TERMS = 4096,            /* of a sum of dims, multiplied out; operands of min, max, broadcast */
    MAX_DIM_DEGREE = 64,             /* of a product of dims */
    MAX_DIM_SIZE = 50000,            /* symbols, numbers and operations in one dim expression or predicate */
};

#define MAX_TENSOR_BYTES ((int64_t)1 << 40)

#endif
