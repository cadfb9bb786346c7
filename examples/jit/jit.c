/* The cache of compiled functions, and calling them. */
#include "jit.h"

#include <dlfcn.h>

typedef struct Compiled {
    uint64_t hash;
    dimc_program *head;
    dimc_execution *execution;
    Kernel kernel;
    size_t rank;
} Compiled;

typedef struct Entry {
    struct Entry *next;
    Function function;
    Compiled compiled;
    bool shared; /* an earlier entry owns the compiled code */
} Entry;

void *zeroed(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    require(block, "out of memory");
    return block;
}

static void require_no_error(const dimc_context *context)
{
    require(dimc_context_status(context) == DIMC_OK, dimc_context_error(context));
}

Jit jit_begin(void)
{
    Jit jit = {.context = dimc_context_new(NULL)};
    register_swiglu(jit.context);
    return jit;
}

static Compiled compile(Jit *jit, const dimc_graph *traced)
{
    dimc_graph *graph = dimc_graph_new_compiled(traced, NULL);
    require_no_error(jit->context);
    Tail tail = find_tail(graph);
    dimc_graph *head = head_of(graph, &tail);
    Compiled compiled = {.hash = dimc_graph_hash(traced),
                         .head = dimc_program_new(head, NULL),
                         .kernel = build_kernel(graph, &tail),
                         .rank = dimc_value_type(dimc_graph_output(graph, 0, NULL)).rank};
    require_no_error(jit->context);
    compiled.execution = dimc_execution_new(compiled.head, NULL);
    free(tail.inside);
    dimc_graph_free(head);
    dimc_graph_free(graph);
    jit->compilations++;
    return compiled;
}

static const Compiled *look_up(Jit *jit, Function function, const DLTensor *arguments, size_t count)
{
    for (const Entry *entry = jit->entries; entry; entry = entry->next)
        if (entry->function == function && dimc_program_accepts(entry->compiled.head, arguments, count))
            return &entry->compiled;

    dimc_graph *traced = trace_function(jit->context, function, arguments, count);
    jit->traces++;
    uint64_t hash = dimc_graph_hash(traced);
    require_no_error(jit->context);
    const Entry *same = jit->entries;
    while (same && same->compiled.hash != hash)
        same = same->next;
    Entry *entry = zeroed(1, sizeof *entry);
    *entry = (Entry){jit->entries, function, same ? same->compiled : compile(jit, traced), same != NULL};
    jit->entries = entry;
    dimc_graph_free(traced);
    return &entry->compiled;
}

Array jit_call(Jit *jit, Function function, const DLTensor *arguments, size_t count)
{
    require(count <= JIT_MAX_INPUTS, "too many arguments");
    const Compiled *compiled = look_up(jit, function, arguments, count);
    dimc_status status = dimc_execution_run(compiled->execution, arguments, count);
    require(status == DIMC_OK, dimc_execution_error(compiled->execution));

    const int64_t *shapes[JIT_MAX_INPUTS];
    const float *leaves[JIT_MAX_LEAVES];
    for (size_t i = 0; i < count; i++)
        shapes[i] = arguments[i].shape;
    for (size_t i = 0; dimc_execution_output(compiled->execution, i); i++)
        leaves[i] = dimc_execution_output(compiled->execution, i)->data;

    Array result = {.rank = compiled->rank};
    compiled->kernel.shape(shapes, result.shape);
    size_t elements = 1;
    for (size_t axis = 0; axis < result.rank; axis++)
        elements *= (size_t)result.shape[axis];
    result.data = zeroed(elements, sizeof(float));
    compiled->kernel.run(shapes, leaves, result.data);
    return result;
}

void jit_end(Jit *jit)
{
    while (jit->entries) {
        Entry *entry = jit->entries;
        jit->entries = entry->next;
        if (!entry->shared) {
            dimc_execution_free(entry->compiled.execution);
            dlclose(entry->compiled.kernel.library);
        }
        free(entry);
    }
    dimc_context_free(jit->context);
}
