/* Saving over a model, and what becomes of a loaded one when its files change. */
#include "support/host.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WEIGHTS = 1 << 15 }; /* enough to be mapped */

static dimc_context *context;
static char folder[] = "/tmp/dimc-files-XXXXXX";

/* The library's calls that change a folder come here, so that a test can kill it before any of them. */
static int calls_before_the_kill = -1, synced, renamed_before_a_sync;

static void count_down(void)
{
    if (calls_before_the_kill >= 0 && calls_before_the_kill-- == 0)
        raise(SIGKILL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int rename(const char *from, const char *to)
{
    count_down();
    renamed_before_a_sync += !synced;
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int link(const char *from, const char *to)
{
    count_down();
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path)
{
    count_down();
    return unlinkat(AT_FDCWD, path, 0);
}

int fsync(int descriptor)
{
    count_down();
    synced++;
    return fcntl(descriptor, F_GETFD) < 0 ? -1 : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static size_t count_files(bool then_remove)
{
    glob_t found = {0};
    glob("{*,.dimc*}", GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; then_remove && i < count; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static void set_up(void)
{
    context = dimc_context_new(NULL);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void tear_down(void)
{
    dimc_context_free(context);
    count_files(true);
    rmdir(folder);
}

/* Saves a model with the mark in its text, and weights that count up from it. */
static void save(const char *path, float mark)
{
    static float weights[WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++)
        weights[i] = mark + (float)i;
    dimc_graph *graph = dimc_graph_new(context, NULL);
    DLTensor tensor = host_tensor(weights, DIMC_F32, SHAPE(WEIGHTS));
    dimc_output(graph, "w", dimc_constant(graph, &tensor));
    dimc_output(graph, "mark", dimc_constant_filled(graph, (dimc_type){.dtype = DIMC_F32}, mark));
    dimc_graph_save(graph, path);
    dimc_graph_free(graph);
}

/* The mark of a program whose text and weights agree on it. */
static float mark_of(const dimc_program *program)
{
    ck_ok(context);
    dimc_execution *execution = dimc_execution_new(program, NULL);
    ck_assert_int_eq(dimc_execution_run(execution, NULL, 0), DIMC_OK);
    float mark = *(const float *)dimc_execution_output(execution, 1)->data;
    ck_assert_float_eq(((const float *)dimc_execution_output(execution, 0)->data)[WEIGHTS - 1],
                       mark + WEIGHTS - 1);
    dimc_execution_free(execution);
    return mark;
}

static float saved_mark(const char *path)
{
    return mark_of(dimc_program_new(dimc_graph_new_from_file(context, path, NULL), NULL));
}

static pid_t save_in_child(float mark, int kill_after)
{
    pid_t child = fork();
    if (child == 0) {
        calls_before_the_kill = kill_after;
        save("m.ir", mark);
        _exit(dimc_context_status(context) != DIMC_OK);
    }
    return child;
}

static bool was_killed(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) || status == 0);
    return WIFSIGNALED(status);
}

START_TEST(a_kill_at_any_point_leaves_one_whole_model)
{
    int kills[2] = {0};
    for (int calls = 0;; calls++) {
        save("m.ir", 1);
        ck_assert_uint_eq(count_files(false), 2);
        if (!was_killed(save_in_child(2, calls)))
            break;
        float mark = saved_mark("m.ir");
        ck_assert(mark == 1 || mark == 2);
        kills[mark == 2]++;
        was_killed(save_in_child(3, calls)); /* a second kill finds the remains of the first */
        ck_assert(saved_mark("m.ir") >= mark);
    }
    ck_assert(kills[0] > 0 && kills[1] > 0);
    ck_assert_float_eq(saved_mark("m.ir"), 2);
    ck_assert_uint_eq(count_files(false), 2);
    ck_assert_int_eq(renamed_before_a_sync, 0);
}
END_TEST

START_TEST(saves_that_race_leave_one_whole_model)
{
    for (int round = 0; round < 30; round++) {
        pid_t children[] = {save_in_child(1, -1), save_in_child(2, -1), save_in_child(3, -1)};
        for (size_t i = 0; i < LENGTH(children); i++)
            ck_assert(!was_killed(children[i]));
        saved_mark("m.ir");
        ck_assert_uint_eq(count_files(round % 2), 2);
    }
}
END_TEST

START_TEST(weights_of_another_save_are_noticed)
{
    save("m.ir", 1);
    ck_assert_int_eq(rename("m.safetensors", "old"), 0);
    save("m.ir", 2);
    ck_assert_int_eq(rename("old", "m.safetensors"), 0);
    dimc_graph_new_from_file(context, "m.ir", NULL);
    ck_failed(context, DIMC_INVALID, "holds the weights of another model");
}
END_TEST

START_TEST(a_loaded_model_outlives_its_files)
{
    save("m.ir", 1);
    save("m.onnx", 2);
    dimc_graph *graph = dimc_graph_new_from_file(context, "m.ir", NULL);
    dimc_program *program = dimc_program_new(dimc_graph_new_from_file(context, "m.onnx", NULL), NULL);
    const DLTensor *tensor = dimc_tensors_get(dimc_tensors_new_from_file(context, "m.safetensors"), 0, NULL);
    ck_assert(truncate("m.safetensors", 0) == 0 && truncate("m.onnx", 0) == 0);
    dimc_context_require_unchanged_files(context);
    ck_assert_float_eq(mark_of(dimc_program_new(graph, NULL)), 1);
    ck_assert_float_eq(mark_of(program), 2);
    ck_assert_float_eq(((const float *)tensor->data)[WEIGHTS - 1], WEIGHTS);
    ck_assert_int_eq(tensor->strides[0], 1);
}
END_TEST

START_TEST(a_mapped_file_may_be_saved_over_but_not_written)
{
    dimc_load_options mapping = {.size = sizeof mapping, .map_files = true};
    save("m.ir", 1);
    dimc_graph *graph = dimc_graph_new_from_file(context, "m.ir", &mapping);
    save("m.ir", 2);
    dimc_context_require_unchanged_files(context);
    ck_assert_float_eq(mark_of(dimc_program_new(graph, NULL)), 1);
    dimc_graph_new_from_file(context, "m.ir", &mapping);
    ck_assert_int_eq(truncate("m.safetensors", 10), 0);
    dimc_context_require_unchanged_files(context);
    ck_failed(context, DIMC_INVALID, "m.safetensors' was overwritten");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_kill_at_any_point_leaves_one_whole_model);
    tcase_add_test(tests, saves_that_race_leave_one_whole_model);
    tcase_add_test(tests, weights_of_another_save_are_noticed);
    tcase_add_test(tests, a_loaded_model_outlives_its_files);
    tcase_add_test(tests, a_mapped_file_may_be_saved_over_but_not_written);
}
