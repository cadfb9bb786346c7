/* Reading whole files, and listing folders. */
#ifndef DIMC_BASE_FILE_H
#define DIMC_BASE_FILE_H

#include "base/arena.h"
#include "base/tensor.h"

/* The content of a file or a pipe, where "-" is standard input. A large file is mapped. The caller ends the
 * blob with `blob_end` or `blob_keep`. */
Blob *file_read(Env *env, const char *path);
bool file_exists(const char *path);
/* Whether the file can be read, and has `text` at `offset`. */
bool file_holds(Arena *arena, const char *path, size_t offset, const char *text);

typedef VEC(const char *) Paths;
Paths folder_files(Arena *arena, const char *folder); /* its regular files and links to them, in no order */

#endif
