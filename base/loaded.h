/* The files that the models of a context were loaded from. Saving must not replace one that a model needs,
 * and one that is mapped must not change. */
#ifndef DIMC_BASE_LOADED_H
#define DIMC_BASE_LOADED_H

#include "base/file.h"
#include "base/map.h"

typedef struct LoadedFile {
    const char *path;
    const struct LoadedFile *model; /* whose weights it holds, unless that came from a stream */
    bool holds_weights, is_mapped;
    bool has_other_format;   /* than saving to its name would write */
    FileStamp content, name; /* they differ where the path is a symbolic link */
} LoadedFile;

typedef struct LoadedFiles {
    Arena *arena;
    Map by_path;
    VEC(LoadedFile *) all;
} LoadedFiles;

/* Reads or maps a file as `file_read` does, and records it in `env->loaded`. `model_path` is NULL, or the
 * model that names this file for its weights. */
Blob *loaded_read(Env *env, const char *path, const char *model_path, bool map);
/* Keeps a model from being saved over the file that it came from. */
void loaded_has_other_format(Env *env, const char *path);

/* Fails if a loaded model needs the file at `path`. Where that is to get the weights of a model that is being
 * saved, `model_path` is that model's; otherwise it is NULL. */
void loaded_check_output(Env *env, const char *path, const char *model_path);
/* Fails if a file was written in place after it was mapped. */
void loaded_check_unchanged(Env *env);

#endif
