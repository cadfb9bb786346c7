/* Writes a tail as one loop nest in C, for all sizes, and loads it. */
#include "jit.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char prelude[] =
    "#include <math.h>\n#include <stdint.h>\ntypedef int64_t I;\n"
    "static I add(I a, I b) { return a + b; }\n"
    "static I sub(I a, I b) { return a - b; }\n"
    "static I mul(I a, I b) { return a * b; }\n"
    "static I quotient(I a, I b) { return a / b - (a % b && (a < 0) != (b < 0)); }\n"
    "static I modulo(I a, I b) { return a - b * quotient(a, b); }\n"
    "static I min(I a, I b) { return a < b ? a : b; }\n"
    "static I max(I a, I b) { return a > b ? a : b; }\n"
    "static I broadcast(I a, I b) { return a == 1 ? b : a; }\n"
    "static float bits(uint32_t u) { return (union { uint32_t u; float f; }){u}.f; }\n";

const char *c_expression(dimc_node node)
{
    static const char *const expressions[][2] = {{"add", "a + b"},
                                                 {"sub", "a - b"},
                                                 {"mul", "a * b"},
                                                 {"div", "a / b"},
                                                 {"neg", "-a"},
                                                 {"abs", "fabsf(a)"},
                                                 {"exp", "expf(a)"},
                                                 {"sqrt", "sqrtf(a)"},
                                                 {"tanh", "tanhf(a)"},
                                                 {"erf", "erff(a)"},
                                                 {"pow", "powf(a, b)"},
                                                 {"sigmoid", "1 / (1 + expf(-a))"},
                                                 {"maximum", "a > b || a != a ? a : b"}};
    for (size_t i = 0; i < sizeof expressions / sizeof expressions[0]; i++)
        if (strcmp(expressions[i][0], dimc_node_op(node)) == 0)
            return expressions[i][1];
    return NULL;
}

static void write_dim(FILE *out, const dimc_graph *graph, dimc_dim dim)
{
    static const char *const functions[] = {
        [DIMC_ADD] = "add",    [DIMC_SUB] = "sub", [DIMC_MUL] = "mul", [DIMC_FLOORDIV] = "quotient",
        [DIMC_MOD] = "modulo", [DIMC_MIN] = "min", [DIMC_MAX] = "max", [DIMC_BROADCAST] = "broadcast"};
    dimc_dim left, right;
    dimc_dim_op op = dimc_dim_split(graph, dim, &left, &right);
    if (!left) {
        fputs(dimc_dim_text(graph, dim), out);
        return;
    }
    fprintf(out, "%s(", functions[op]);
    write_dim(out, graph, left);
    fputs(", ", out);
    write_dim(out, graph, right);
    fputs(")", out);
}

/* The tracer gave each input axis a symbol of its own. */
static void write_symbols(FILE *out, const dimc_graph *graph)
{
    for (size_t i = 0; dimc_graph_input(graph, i); i++) {
        dimc_type type = dimc_value_type(dimc_graph_input(graph, i));
        for (size_t axis = 0; axis < type.rank; axis++)
            fprintf(out, "const I %s = in[%zu][%zu];\n", dimc_dim_text(graph, type.dims[axis]), i, axis);
    }
}

/* A leaf lines up with the last axes of the output, and repeats along those where its size is 1. */
static void write_leaf(FILE *out, const dimc_graph *graph, dimc_value leaf, size_t index, size_t rank)
{
    dimc_type type = dimc_value_type(leaf);
    fputs("at = 0;\n", out);
    for (size_t axis = 0; axis < type.rank; axis++) {
        fputs("size = ", out);
        write_dim(out, graph, type.dims[axis]);
        fprintf(out, "; at = at * size + (size == 1 ? 0 : i%zu);\n", rank - type.rank + axis);
    }
    fprintf(out, "float v%zu = leaves[%zu][at];\n", dimc_value_id(leaf), index);
}

static void write_node(FILE *out, dimc_node node, dimc_value result)
{
    if (dimc_node_kind_of(node) == DIMC_NODE_CONSTANT) {
        uint32_t bits;
        memcpy(&bits, dimc_value_data(result, NULL), sizeof bits);
        fprintf(out, "float v%zu = bits(%" PRIu32 "u);\n", dimc_value_id(result), bits);
        return;
    }
    size_t count;
    const dimc_value *operands = dimc_node_operands(node, &count);
    fprintf(out, "a = v%zu; b = v%zu; float v%zu = %s;\n", dimc_value_id(operands[0]),
            dimc_value_id(operands[count - 1]), dimc_value_id(result), c_expression(node));
}

static void write_source(FILE *out, const dimc_graph *graph, const Tail *tail)
{
    dimc_value output = dimc_graph_output(graph, 0, NULL);
    dimc_type type = dimc_value_type(output);
    fprintf(out, "%svoid shape(const I *const *in, I *out) {\n", prelude);
    write_symbols(out, graph);
    for (size_t axis = 0; axis < type.rank; axis++) {
        fprintf(out, "out[%zu] = ", axis);
        write_dim(out, graph, type.dims[axis]);
        fputs(";\n", out);
    }
    fputs("}\nvoid run(const I *const *in, const float *const *leaves, float *out) {\n", out);
    write_symbols(out, graph);
    fprintf(out, "I n[%d], at, size; float a, b; shape(in, n);\n", JIT_MAX_RANK);
    for (size_t axis = 0; axis < type.rank; axis++)
        fprintf(out, "for (I i%zu = 0; i%zu < n[%zu]; i%zu++)\n", axis, axis, axis, axis);
    fputs("{\n", out);
    for (size_t i = 0; i < tail->leaf_count; i++)
        write_leaf(out, graph, tail->leaves[i], i, type.rank);
    for (size_t i = 0; i < tail->node_count; i++) {
        dimc_value result = dimc_node_results(tail->nodes[i], NULL)[0];
        if (tail->inside[dimc_value_id(result)])
            write_node(out, tail->nodes[i], result);
    }
    fprintf(out, "*out++ = v%zu;\n}\n}\n", dimc_value_id(output));
}

static void run_compiler(char *source, char *library)
{
    char *arguments[] = {"cc", "-O2",   "-shared", "-fPIC", "-Wl,-Bsymbolic",
                         "-o", library, source,    "-lm",   NULL};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0)
        waitpid(child, &status, 0);
    require(status == 0, "cc could not compile the kernel");
}

Kernel build_kernel(dimc_graph *graph, const Tail *tail)
{
    const char *temporary = getenv("TMPDIR");
    char folder[1024], source[1100], library[1100];
    snprintf(folder, sizeof folder, "%s/jit-XXXXXX", temporary ? temporary : "/tmp");
    require(mkdtemp(folder), "cannot make a temporary folder");
    snprintf(source, sizeof source, "%s/kernel.c", folder);
    snprintf(library, sizeof library, "%s/kernel.so", folder);

    FILE *out = fopen(source, "w");
    require(out, "cannot write the kernel");
    write_source(out, graph, tail);
    require(fclose(out) == 0, "cannot write the kernel");
    run_compiler(source, library);
    Kernel kernel = {.library = dlopen(library, RTLD_NOW)};
    unlink(source);
    unlink(library);
    rmdir(folder);
    require(kernel.library, "cannot load the kernel");
    *(void **)&kernel.shape = dlsym(kernel.library, "shape");
    *(void **)&kernel.run = dlsym(kernel.library, "run");
    return kernel;
}
