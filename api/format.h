/* Finding a model's file and its format. */
#ifndef DIMC_API_FORMAT_H
#define DIMC_API_FORMAT_H

#include "frontend/common/load.h"

/* `path` itself, or for a folder, the Paddle program in it. */
const char *model_path(Arena *arena, const char *path);
/* Goes by the content where that is plain, else by the extension. A file that is known to be no model fails
 * with what it is. */
ModelReader model_reader(Env *env, const ModelFile *file);

#endif
