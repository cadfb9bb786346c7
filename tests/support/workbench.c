#include "support/workbench.h"
#include "base/path.h"

#include "decomp/catalog.h"
#include "ir/shapes/primitives.h"
#include "runtime/reference/reference.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Workbench bench;

static Env env;
static Arena arena;
static char folder[] = "/tmp/dimc-test-XXXXXX";

static void open_bench(void)
{
    env_init(&env, NULL, 0);
    arena = (Arena){.env = &env};
    memset(strrchr(folder, '-') + 1, 'X', 6);
    ck_assert_ptr_nonnull(mkdtemp(folder));
    bench = (Workbench){&env, context_new(&env, PRIMITIVE_OPS, reference_evaluate), &arena, folder};
    add_builtin_composites(bench.context);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void close_bench(void)
{
    while (env.cleanups)
        defer_run(&env, env.cleanups);
    context_free(bench.context);
    env_finish(&env);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void use_workbench(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_bench, close_bench);
}

static const char *rendered_error(void)
{
    static char text[ERROR_TEXT_SIZE];
    error_render(&env.error, text);
    return text;
}

void bench_run(void (*body)(int index), int index)
{
    Handler handler;
    if (setjmp(*handler_enter(&env, &handler)) != 0)
        ck_abort_msg("%s", rendered_error());
    body(index);
    handler_leave(&env, &handler);
}

void bench_expect_error(const char *words)
{
    ck_assert_msg(strstr(rendered_error(), words), "no \"%s\" in: %s", words, rendered_error());
}

const char *bench_path(const char *name)
{
    return arena_format(&arena, "%s/%s", folder, name);
}

const char *bench_write(const char *name, const void *bytes, size_t size)
{
    const char *path = bench_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

const char *bench_read(const char *path, size_t *size)
{
    Blob *content = file_read(&env, path);
    const char *copy = arena_string(&arena, content->data, content->size);
    if (size)
        *size = content->size;
    blob_end(content);
    return copy;
}

Graph *bench_load(const char *path, const LoadOptions *options)
{
    ModelFile file = {path_base(path), path, file_read(&env, path), NULL};
    Graph *graph = text_load(bench.context, &file, options ? options : &(LoadOptions){0});
    blob_end(file.content);
    return graph;
}

Graph *bench_parse(const char *text)
{
    return bench_load(bench_write("model.ir", text, strlen(text)), NULL);
}

const char *bench_print(const Graph *graph)
{
    Text text = {.arena = &arena};
    text_print(&text, graph);
    return text_string(&text);
}
