/* Reading whole files, and replacing files only once their new content is complete. */
#ifndef DIMC_BASE_FILE_H
#define DIMC_BASE_FILE_H

#include "base/arena.h"
#include "base/tensor.h"

/* The content of a file or a pipe, as from `blob_begin`; mapped where that is possible. "-" is standard
 * input. */
Blob *file_read(Env *env, const char *path);
bool file_exists(const char *path);
bool file_holds(Arena *arena, const char *path, size_t offset,
                const char *text); /* false if it is unreadable */

typedef VEC(const char *) Paths;
Paths folder_files(Arena *arena, const char *folder); /* its regular files and links to them, in no order */

const char *path_folder(Arena *arena, const char *path); /* "." for a bare name */
const char *path_base(const char *path);
const char *path_with_extension(Arena *arena, const char *path, const char *extension); /* ".onnx" */
bool path_has_extension(const char *path, const char *extension);                       /* in any case */

/* The path of a file that the model at `model_path` names. Fails if it leaves the model's folder.
 * The file need not exist. */
const char *path_beside_model(Arena *arena, const char *model_path, const char *relative);

/* Files that appear together or not at all. A failure before the commit leaves no trace. */
typedef struct OutputFiles OutputFiles;
typedef struct OutputFile OutputFile;

OutputFiles *output_files_begin(Env *env);
OutputFile *output_file_open(OutputFiles *files, const char *path);
void output_file_write(OutputFile *file, const void *bytes, size_t size);
bool output_file_is_stream(const OutputFile *file); /* a device or a pipe, which is written at once */
void output_files_commit(OutputFiles *files);       /* in the order of opening; frees `files` */

#endif
