/* Each case breaks one promise of a valid plan, and the verifier must name it. */
#include "runtime/cpu/cpu.h"
#include "runtime/kernel/verify.h"
#include "runtime/plan/planner.h"
#include "support/workbench.h"

/* One formula with these instructions, whose accesses are to x, to u and to y. */
enum { LOAD_X, MEAN, SUB, LOAD_U, LESS, WHERE, STORE };
static const char formula[] = "func @main(%x: f32[N, C], %u: f32[N, 1]) { "
                              "%m = mean(%x) {axes = [1], keepdim = true} %c = sub(%x, %m) "
                              "%l = less(%c, %u) %y = where(%l, %c, %x) return %y }";
/* Two contractions with a temporary between them. The first has an epilogue. */
static const char products[] = "func @main(%x: f32[N, N]) { %p = matmul(%x, %x) %e = exp(%p) "
                               "%y = matmul(%e, %x) return %y }";
/* A stage that measures, and one with a dense kernel. */
static const char stages[] = "func @main(%x: f32[N]) { %y = nonzero(%x) : i64[1, K] return %y }";

static Plan *plan_for(const Target *target, const char *text)
{
    Arena *constants = NEW(bench.arena, Arena);
    constants->env = bench.env;
    Plan *plan = plan_graph(bench_parse(text), target, ENGINE_FUSED, (Ints){0}, constants);
    plan_verify(plan);
    return plan;
}

static Plan *valid_plan(const char *text)
{
    return plan_for(cpu_target_new(bench.env), text);
}

static Plan *plan;

static Kernel *kernel(int step)
{
    return &plan->steps.items[step].kernel;
}

/* These three reach into the first kernel. */
static Instruction *instruction(int position)
{
    return (Instruction *)&kernel(0)->formula.instructions[position];
}

static Access *access_at(int index)
{
    return (Access *)&kernel(0)->accesses[index];
}

static Access *access_of(int position)
{
    return access_at(instruction(position)->access);
}

#define EXPECT_REFUSAL(text, damage, message)                                                                \
    do {                                                                                                     \
        plan = valid_plan(text);                                                                             \
        damage;                                                                                              \
        EXPECT_FAILURE(plan_verify(plan), message);                                                          \
    } while (0)

BENCH_TEST(checks_slots)
{
    const char *message = "in kernel 0 of the plan, a slot stands for no size";
    EXPECT_REFUSAL(formula, access_at(0)->offset = -1, message);
    EXPECT_REFUSAL(formula, ((Slot *)access_at(0)->shape)[1] = plan->sizes.count, message);
    EXPECT_REFUSAL(formula, plan->sizes.items[access_at(0)->strides[1]] = NULL, message);
    EXPECT_REFUSAL(stages, *(Slot *)kernel(0)->parameters = -1, message);
}

BENCH_TEST(checks_accesses)
{
    EXPECT_REFUSAL(formula, access_at(0)->buffer = -1, "an access names no buffer");
    EXPECT_REFUSAL(formula, access_at(0)->buffer = plan->buffers.count, "an access names no buffer");
    EXPECT_REFUSAL(formula, access_at(0)->dtype = F64, "an access has another element type than its buffer");
    EXPECT_REFUSAL(products, plan_buffer(plan, access_at(CONTRACTION_RESULT))->first_step = 1,
                   "in kernel 0 of the plan, a buffer is used outside its lifetime");
    EXPECT_REFUSAL(products, plan_buffer(plan, access_at(CONTRACTION_RESULT))->last_step = 0,
                   "in kernel 1 of the plan, a buffer is used outside its lifetime");
    EXPECT_REFUSAL(formula, access_of(STORE)->buffer = access_of(LOAD_X)->buffer,
                   "an input or a constant is written");
    EXPECT_REFUSAL(formula, plan_buffer(plan, access_of(STORE))->kind = BUFFER_CONSTANT,
                   "an input or a constant is written");
    EXPECT_REFUSAL(formula, access_of(LOAD_X)->buffer = access_of(STORE)->buffer,
                   "a buffer is read before it is written");
    EXPECT_REFUSAL(stages, access_at(0)->strides = access_at(0)->shape,
                   "a dense kernel has a strided access");
}

BENCH_TEST(checks_loads_and_stores)
{
    EXPECT_REFUSAL(formula, instruction(LOAD_X)->access = -1, "an instruction names no access");
    EXPECT_REFUSAL(formula, instruction(STORE)->access = kernel(0)->access_count,
                   "an instruction names no access");
    EXPECT_REFUSAL(formula, instruction(LOAD_X)->dtype = F16, "a load or a store changes the element type");
    EXPECT_REFUSAL(formula, instruction(STORE)->access = instruction(LOAD_X)->access,
                   "a load or a store goes the wrong way");
    EXPECT_REFUSAL(formula, access_of(LOAD_U)->strides = NULL,
                   "an access lacks the axes of the iteration space");
    EXPECT_REFUSAL(formula, access_of(LOAD_U)->rank = 1, "an access lacks the axes of the iteration space");
    EXPECT_REFUSAL(formula, access_of(LOAD_U)->shape = access_of(LOAD_U)->strides,
                   "an access lacks the extents of the iteration space");
    EXPECT_REFUSAL(formula, instruction(LOAD_X)->spread = false,
                   "an access moves along a reduced axis, but is not spread");
    EXPECT_REFUSAL(formula, instruction(LOAD_X)->opcode = OP_CONTRACTION,
                   "an instruction reads a contraction that is not there");
    EXPECT_REFUSAL(products, access_of(0)->buffer = access_at(CONTRACTION_X)->buffer,
                   "an instruction reads a contraction that is not there");
    EXPECT_REFUSAL(formula, kernel(0)->formula.count = STORE, "a formula does not end with a store");
}

BENCH_TEST(checks_arithmetic)
{
    EXPECT_REFUSAL(formula, instruction(SUB)->primitive = PRIM_MATMUL, "a primitive is not pointwise");
    EXPECT_REFUSAL(formula, instruction(MEAN)->primitive = PRIM_EXP, "a primitive is no reduction");
    EXPECT_REFUSAL(formula, kernel(0)->formula.reduced_axes = 0, "a reduction has no axes");
    EXPECT_REFUSAL(formula, instruction(MEAN)->spread = true, "the result of a reduction is spread");
    EXPECT_REFUSAL(formula, instruction(SUB)->primitive = PRIM_EXP, "has the wrong number of operands");
    EXPECT_REFUSAL(formula, instruction(STORE)->operand_count = 0, "has the wrong number of operands");
    EXPECT_REFUSAL(formula, instruction(SUB)->operands[1] = SUB, "an operand is no earlier value");
    EXPECT_REFUSAL(formula, instruction(SUB)->operands[0] = -1, "an operand is no earlier value");
    EXPECT_REFUSAL(formula, instruction(SUB)->spread = false,
                   "a value is not spread although its operand is");

    plan = valid_plan(formula);
    *instruction(WHERE) = *instruction(STORE);
    instruction(WHERE)->operands[0] = SUB;
    EXPECT_FAILURE(plan_verify(plan), "an operand is no earlier value"); /* a store is no value */
}

BENCH_TEST(checks_element_types)
{
    const char *message = "the element types of an instruction disagree";
    EXPECT_REFUSAL(formula, instruction(SUB)->dtype = F64, message);
    EXPECT_REFUSAL(formula, instruction(MEAN)->dtype = F16, message);
    EXPECT_REFUSAL(formula, instruction(LESS)->dtype = F32, message);
    EXPECT_REFUSAL(formula, instruction(WHERE)->operands[0] = SUB, message);
    EXPECT_REFUSAL(formula, instruction(WHERE)->operands[2] = LESS, message);
    EXPECT_REFUSAL(formula, instruction(STORE)->operands[0] = LESS, message);

    plan = valid_plan(formula);
    *instruction(LESS) = (Instruction){OP_POINTWISE, PRIM_CAST, BOOL, 1, {SUB}, .spread = true};
    plan_verify(plan);
    instruction(LESS)->primitive = PRIM_BITCAST;
    EXPECT_FAILURE(plan_verify(plan), message);
}

static const char lacks_parts[] = "the accesses or the parameters do not fit the kind of kernel";

/* Returns the set of the kinds that it has met. */
static unsigned break_each_kernel(bool strided_indices)
{
    const char *message = lacks_parts;
    Target *target = cpu_target_new(bench.env);
    target->strided_indices = strided_indices;
    plan = plan_for(target,
                    "func @main(%x: f32[N, N], %i: i64[1, 1], %f: f32[]) { %e = exp(%x) %m = matmul(%x, %x) "
                    "%s = const() {value = [N]} : i64[1] %p = pad(%x, %f) {low = [1, 1]} %g = gather(%x, %i) "
                    "%n = gather_nd(%x, %i) %c = scatter_nd(%x, %i, %n) "
                    "%a = argsort(%x) {axis = 1} %z = nonzero(%x) return %e, %m, %s, %p, %g, %c, %a, %z }");
    unsigned kinds = 0;
    for (int step = 0; step < plan->steps.count; step++) {
        Kernel valid = *kernel(step);
        kinds |= 1U << valid.kind;
        kernel(step)->access_count = kernel(step)->formula.count = 0;
        EXPECT_FAILURE(plan_verify(plan), message);
        *kernel(step) = valid;
        if (valid.kind == KERNEL_FORMULA || valid.kind == KERNEL_SIZES)
            continue;
        if (valid.op)
            kernel(step)->op = NULL;
        else
            kernel(step)->parameter_count++;
        EXPECT_FAILURE(plan_verify(plan), message);
        *kernel(step) = valid;
    }
    return kinds;
}

BENCH_TEST(checks_the_parts_of_every_kind_of_kernel)
{
    const char *message = lacks_parts;
    ck_assert_uint_eq(break_each_kernel(false) | break_each_kernel(true), (2U << KERNEL_MEASURE) - 1);
    const char *gather = "func @main(%x: f32[N], %i: i64[K]) { %y = gather(%x, %i) return %y }";
    EXPECT_REFUSAL(gather, kernel(0)->parameter_count = 0, "a gather lacks its lookups");
    EXPECT_REFUSAL(gather, access_at(1)->rank = 0, "an access lacks the axes of the iteration space");
    EXPECT_REFUSAL(products, kernel(0)->contraction = NULL, message);
    EXPECT_REFUSAL(products, kernel(0)->formula.reduced_axes = 1, message);
}

BENCH_TEST(checks_stages_and_outputs)
{
    EXPECT_REFUSAL(stages, plan->entry->stages[1].steps.begin = 0,
                   "in the plan, a stage does not follow the one before it");
    EXPECT_REFUSAL(products, plan->entry->stages[0].steps.end = 1,
                   "the stages do not divide the steps among them");
    EXPECT_REFUSAL(stages, plan->entry->stages[0].steps.end = 0,
                   "the stages do not divide the steps among them");
    EXPECT_REFUSAL(stages, plan->entry->stages[0].steps.end = 3,
                   "the stages do not divide the steps among them");
    EXPECT_REFUSAL(stages, plan->entry->stages[0].steps.end = 2,
                   "a stage does not end where a size is measured");
    EXPECT_REFUSAL(formula, plan->entry->results->access.buffer = -1,
                   "in the plan, an access names no buffer");
    EXPECT_REFUSAL(formula, plan->entry->results->access.strides = plan->entry->results->access.shape,
                   "an output is not dense, or has no buffer of its own kind");
    EXPECT_REFUSAL(formula, plan_buffer(plan, &plan->entry->results->access)->kind = BUFFER_TEMPORARY,
                   "an output is not dense, or has no buffer of its own kind");
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_test(tests, checks_slots);
    tcase_add_test(tests, checks_accesses);
    tcase_add_test(tests, checks_loads_and_stores);
    tcase_add_test(tests, checks_arithmetic);
    tcase_add_test(tests, checks_element_types);
    tcase_add_test(tests, checks_the_parts_of_every_kind_of_kernel);
    tcase_add_test(tests, checks_stages_and_outputs);
}
