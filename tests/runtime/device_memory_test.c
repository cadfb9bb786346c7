/* Each block of a device's memory is refused in turn. The run then fails, leaks nothing, and works when it is
 * tried again. api_device_test.c does the same with the host's memory. */
#include "passes/passes.h"
#include "runtime/cpu/cpu.h"
#include "support/comparison.h"
#include "support/host.h"
#include "support/workbench.h"

static const Driver *real;
static Driver counting;
static int calls, failing, live_blocks;

static void *allocate(Env *env, const Device *device, size_t size)
{
    if (++calls == failing)
        fail_as(env, STATUS_NO_MEMORY, "the test refuses a block");
    void *block = real->allocate(env, device, size);
    live_blocks++;
    return block;
}

static void release(const Device *device, void *block)
{
    live_blocks--;
    real->release(device, block);
}

static Device *open_counting(TestDevice kind)
{
    Device *device = test_device_open(bench.env, kind);
    real = device->driver;
    counting = *real;
    counting.allocate = allocate;
    counting.release = release;
    device->driver = &counting;
    return device;
}

/* The sizes grow, so that blocks are replaced, and both branches are taken. */
static void run_sizes(void *argument)
{
    Comparison *comparison = argument;
    if (!comparison->fused)
        comparison->fused = execution_new(bench.env, comparison->program, &(ExecutionOptions){.threads = 1});
    for (int64_t rows = 1; rows < 40; rows *= 6) {
        int64_t sizes['Z' - 'A'] = {['N' - 'A'] = rows, ['P' - 'A'] = 2};
        Tensor *inputs = make_inputs(comparison, sizes, FILL_SMALL);
        memcpy(inputs[1].data, (bool[]){true, rows > 1}, 2);
        expect_same(comparison, inputs, 1 << 16, 1);
    }
}

BENCH_TEST(each_block_can_be_refused)
{
    TestDevice kind = (TestDevice)index;
    if (!test_device_is_present(kind))
        return;
    Env *env = bench.env;
    Graph *graph = graph_keep(run_passes(bench_parse(host_decoder), &(Pipeline){0}));
    Comparison comparison = {.graph = graph, .dice = seeded_dice(0)};
    comparison.reference = execution_new(env, program_new(graph, ENGINE_REFERENCE, cpu_target_new(env)),
                                         &(ExecutionOptions){.threads = 1});
    failing = 1; /* the constants */
    EXPECT_FAILURE(program_new(graph, ENGINE_FUSED, device_target_new(env, open_counting(kind))),
                   "refuses a block");
    comparison.program = program_new(graph, ENGINE_FUSED, device_target_new(env, open_counting(kind)));
    bool has_failed = true;
    for (failing = 1; has_failed; failing++) {
        calls = 0;
        has_failed = !protect(env, run_sizes, &comparison);
        if (has_failed) {
            bench_expect_error("refuses a block");
            run_sizes(&comparison);
        }
        execution_free(comparison.fused);
        comparison.fused = NULL;
        ck_assert_msg(live_blocks == 1, "block %d leaks", failing);
    }
    ck_assert_int_gt(failing, 5);
    end_comparison(&comparison);
    ck_assert_int_eq(live_blocks, 0);
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, each_block_can_be_refused, 0, TEST_NVRTC);
}
