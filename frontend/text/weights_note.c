#include "frontend/text/weights_note.h"

#include "base/text.h"
#include "frontend/tensors/safetensors.h"

#include <string.h>

static Text note_opening(Arena *arena, const char *weights_name)
{
    Text note = {.arena = arena};
    text_add(&note, "\n# The weights in ");
    text_add_quoted(&note, weights_name);
    text_add(&note, " have the digest ");
    return note;
}

void write_weights_note(Arena *arena, OutputFile *file, const char *weights_name, const char *digest)
{
    Text note = note_opening(arena, weights_name);
    text_format(&note, "%s.\n", digest);
    output_file_write(file, note.bytes, note.size);
}

void check_weights_note(Arena *arena, const Source *model, const char *name, FileBytes weights)
{
    Text opening = note_opening(arena, name);
    const char *note = memmem(model->text, model->size, opening.bytes, opening.size);
    if (!note)
        return;
    note += opening.size;
    if (!safetensors_has_other_digest(arena, weights,
                                      arena_string(arena, note, strspn(note, "0123456789abcdef"))))
        return;
    fail_begin(arena->env, STATUS_INVALID,
               "'%.400s' holds the weights of another model, or of another save of this one", weights.name);
    error_note(&arena->env->error, "help",
               "to use them all the same, delete the model's comment on their digest");
    fail_raise(arena->env);
}
