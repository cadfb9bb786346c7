#include "runtime/cpu/generate/generate.h"

#include "runtime/cpu/generate/function.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    FUNCTION_ALIGNMENT = 64,
    /* So that a huge graph is planned in little time and memory, later loops are left to the interpreter. */
    MOST_GENERATED_BYTES = 32 << 20,
};

/* The bytes of one function. Loops that differ only in their accesses, as layers do, share it. */
typedef struct FunctionBytes {
    const uint8_t *bytes;
    size_t size, offset; /* in the pages */
} FunctionBytes;

/* The dispatches [first, first + count) of a microprogram, and what is to run in their place. */
typedef struct Replacement {
    Microprogram *microprogram;
    int first, count;
    const FunctionBytes *function;
    GeneratedCode *code;
} Replacement;

typedef struct Generator {
    Arena *lasting, *temporary;
    Emitter emitter;
    Map functions;
    VEC(Replacement) replacements;
    size_t page_bytes, generated_bytes; /* the second counts repeated functions too */
} Generator;

static bool same_bytes(const void *stored, const void *wanted)
{
    const FunctionBytes *a = stored, *b = wanted;
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* Takes what the emitter has written. */
static const FunctionBytes *take_function(Generator *generator)
{
    Assembler *assembler = &generator->emitter.assembler;
    FunctionBytes written = {assembler->bytes.items, (size_t)assembler->bytes.count, generator->page_bytes};
    assembler->bytes.count = 0;
    generator->generated_bytes += written.size;
    uint64_t hash = hash_bytes(0, written.bytes, written.size);
    const FunctionBytes *function = map_get_hashed(&generator->functions, hash, &written, same_bytes);
    if (function)
        return function;
    written.bytes = COPY_ARRAY(generator->temporary, uint8_t, written.bytes, written.size);
    function = COPY_ARRAY(generator->temporary, FunctionBytes, &written, 1);
    map_put_hashed(generator->temporary, &generator->functions, hash, function, same_bytes, function);
    generator->page_bytes += (written.size / FUNCTION_ALIGNMENT + 1) * FUNCTION_ALIGNMENT;
    return function;
}

/* The position of a dispatch's first micro-op. After the last dispatch, that of the end. */
static int start_of(const Microprogram *microprogram, int dispatch)
{
    return dispatch < microprogram->dispatches.count ? microprogram->dispatches.items[dispatch].first_micro_op
                                                     : microprogram->micro_ops.count;
}

static bool can_replace(const Microprogram *microprogram, int dispatch)
{
    for (int i = start_of(microprogram, dispatch); i < start_of(microprogram, dispatch + 1); i++)
        if (!can_generate(microprogram->micro_ops.items[i].opcode) || microprogram->micro_ops.items[i].wide)
            return false;
    return true;
}

static void generate_run(Generator *generator, Microprogram *microprogram, int first, int end)
{
    int operands[MOST_CURSORS];
    MicroOpRun run = {microprogram, start_of(microprogram, first), start_of(microprogram, end)};
    int cursor_count = emit_function(&generator->emitter, run, operands);
    if (!cursor_count)
        return;
    GeneratedCode *code = NEW(generator->lasting, GeneratedCode);
    code->lanes = vector_bytes(&generator->emitter) / (int)sizeof(float);
    code->cursor_count = cursor_count;
    code->operands = COPY_ARRAY(generator->lasting, int, operands, cursor_count);
    PUSH(generator->temporary, &generator->replacements,
         (Replacement){microprogram, first, end - first, take_function(generator), code});
}

/* Code is generated for two or more superinstructions in a row, since one alone keeps the accumulator in
 * registers already. There are two exceptions: the generic one is slow, and in the passes of a reduction
 * generated code can prefetch several tiles where a superinstruction prefetches one. */
static void generate_runs(Generator *generator, const Loop *loop, Microprogram *microprogram)
{
    const Dispatch *dispatches = microprogram->dispatches.items;
    generator->emitter.avoids_division = loop->avoids_division;
    bool prefetches = microprogram->is_pass && loop->reduced_axes;
    for (int first = 0, end = 0; first < microprogram->dispatches.count; first = ++end) {
        while (end < microprogram->dispatches.count && can_replace(microprogram, end))
            end++;
        int fewest = prefetches || dispatches[first].superinstruction == SUPER_GENERIC ? 1 : 2;
        if (end - first >= fewest)
            generate_run(generator, microprogram, first, end);
    }
}

/* The pages are never writable and executable at once. NULL if the system refuses the change. */
static uint8_t *make_pages(const Generator *generator, Plan *plan)
{
    Blob *pages = blob_begin_pages(plan->arena.env, generator->page_bytes);
    for (int i = 0; i < generator->replacements.count; i++) {
        const FunctionBytes *function = generator->replacements.items[i].function;
        memcpy((uint8_t *)pages->data + function->offset, function->bytes, function->size);
    }
    if (mprotect(pages->data, pages->size, PROT_READ | PROT_EXEC) != 0) {
        blob_end(pages);
        return NULL;
    }
    PUSH(&plan->arena, &plan->blobs, blob_keep(pages));
    return pages->data;
}

static void replace(const Replacement *replacement)
{
    Microprogram *microprogram = replacement->microprogram;
    Dispatch *first = microprogram->dispatches.items + replacement->first;
    int later = microprogram->dispatches.count - (replacement->first + replacement->count);
    first->generated = replacement->code;
    memmove(first + 1, first + replacement->count, (size_t)later * sizeof *first);
    microprogram->dispatches.count -= replacement->count - 1;
}

/* From the back, since a replacement moves the dispatches after it. */
static void install(const Generator *generator, Plan *plan)
{
    const Emitter *emitter = &generator->emitter;
    const uint32_t *constants =
        COPY_ARRAY(&plan->arena, uint32_t, emitter->constants.items, emitter->constants.count);
    uint8_t *pages = make_pages(generator, plan);
    for (int i = generator->replacements.count - 1; pages && i >= 0; i--) {
        const Replacement *replacement = &generator->replacements.items[i];
        const uint8_t *entry = pages + replacement->function->offset;
        memcpy(&replacement->code->function, &entry, sizeof entry);
        replacement->code->constants = constants;
        replace(replacement);
    }
}

void generate_machine_code(Plan *plan, Loop *const *loops, int count, Isa isa)
{
    const char *setting = getenv("DIMC_MACHINE_CODE");
    if ((isa != ISA_AVX2 && isa != ISA_AVX512) || (setting && strcmp(setting, "off") == 0))
        return;
    Scratch scratch;
    /* Clang's sanitizer reads some bytes in front of a function that is called through a pointer. */
    Generator generator = {&plan->arena, scratch_begin(plan->arena.env, &scratch),
                           .page_bytes = FUNCTION_ALIGNMENT};
    generator.emitter.assembler = (Assembler){generator.temporary, .is_avx512 = isa == ISA_AVX512};
    for (int i = 0; i < count && generator.generated_bytes < MOST_GENERATED_BYTES; i++)
        for (int k = 0; k < loops[i]->microprograms.count; k++)
            generate_runs(&generator, loops[i], &loops[i]->microprograms.items[k]);
    if (generator.replacements.count)
        install(&generator, plan);
    scratch_end(&scratch);
}
