/* The last line of a saved model, which ties it to its weights:
 *
 *     # The weights in "m.safetensors" have the digest 5f0c2a9e41d7b863.
 *
 * It is a comment, so that the file keeps its version of the format. The header of the weights holds the same
 * digest. */
#ifndef DIMC_FRONTEND_TEXT_WEIGHTS_NOTE_H
#define DIMC_FRONTEND_TEXT_WEIGHTS_NOTE_H

#include "base/output.h"
#include "frontend/tensors/tensors.h"

void write_weights_note(Arena *arena, OutputFile *file, const char *weights_name, const char *digest);

/* Fails if the model has a note on the file that it calls `name`, and dimc saved other weights in that. */
void check_weights_note(Arena *arena, const Source *model, const char *name, FileBytes weights);

#endif
