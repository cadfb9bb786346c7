/* The parts of a path, and the paths that a model may name. */
#ifndef DIMC_BASE_PATH_H
#define DIMC_BASE_PATH_H

#include "base/arena.h"

const char *path_folder(Arena *arena, const char *path); /* "." for a bare name */
const char *path_base(const char *path);
const char *path_with_extension(Arena *arena, const char *path, const char *extension); /* ".onnx" */
bool path_has_extension(const char *path, const char *extension);                       /* in any case */

/* The path of a file that the model at `model_path` names. Fails if it leaves the model's folder.
 * The file need not exist. */
const char *path_beside_model(Arena *arena, const char *model_path, const char *relative);

#endif
