#include "frontend/text/write.h"

#include "base/output.h"
#include "base/output_folder.h"
#include "base/path.h"
#include "frontend/tensors/safetensors.h"
#include "frontend/text/print.h"
#include "frontend/text/weights_note.h"

#include <string.h>

typedef struct MentionSearch {
    Arena *arena;
    const char *path, *weights_path;
    bool found;
} MentionSearch;

static void find_other_user(void *argument)
{
    MentionSearch *search = argument;
    Text mention = {.arena = search->arena};
    text_add_quoted(&mention, path_base(search->weights_path));
    Paths files = folder_files(search->arena, path_folder(search->arena, search->path));
    for (int i = 0; i < files.count && !search->found; i++) {
        const char *other = files.items[i];
        bool is_model = path_has_extension(other, ".ir") || file_holds(search->arena, other, 0, "version ");
        if (!is_model || is_temporary_name(path_base(other)) ||
            strcmp(path_base(other), path_base(search->path)) == 0)
            continue;
        Blob *text = file_read(search->arena->env, other);
        search->found = memmem(text->data, text->size, mention.bytes, mention.size) != NULL;
        blob_end(text);
    }
}

/* Only weights that dimc wrote for this very path, and that no copy of the model beside it still names. */
static bool may_replace(Arena *arena, const char *weights_path, const char *path)
{
    if (!file_exists(weights_path))
        return true;
    if (!safetensors_was_written_for(arena, weights_path, path_base(path)))
        return false;
    MentionSearch search = {arena, path, weights_path, false};
    if (protect(arena->env, find_other_user, &search))
        return !search.found;
    if (arena->env->error.status == STATUS_NO_MEMORY)
        fail_raise(arena->env);
    return false; /* a file that cannot be read may name them too */
}

static const char *choose_weights_path(Arena *arena, const char *path)
{
    const char *choice = path_with_extension(arena, path, ".safetensors");
    for (int i = 1; strcmp(choice, path) == 0 || !may_replace(arena, choice, path); i++)
        choice = path_with_extension(arena, path, arena_format(arena, ".%d.safetensors", i));
    return choice;
}

void text_write(const Graph *graph, OutputFiles *files, const char *path)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    OutputFile *file = output_file_open(files, path);
    const char *weights_path = output_file_is_stream(file) ? NULL : choose_weights_path(arena, path);
    NamedTensors weights = print_to_file(arena, file, graph, weights_path ? path_base(weights_path) : NULL);
    if (weights.count) {
        const char *digest = safetensors_digest(arena, weights);
        OutputFile *weights_file = output_weights_open(file, weights_path);
        safetensors_write(arena, weights_file, weights, path_base(path), digest);
        write_weights_note(arena, file, path_base(weights_path), digest);
        StandIn stand_in = output_stand_in(weights_file);
        if (stand_in.file)
            print_to_file(arena, stand_in.file, graph, stand_in.weights_name);
    }
    scratch_end(&scratch);
}
