/* Reading whole files, and listing folders. */
#ifndef DIMC_BASE_FILE_H
#define DIMC_BASE_FILE_H

#include "base/arena.h"
#include "base/tensor.h"

/* What tells files, and the versions of one file, apart. Zeroed for a path that leads nowhere. */
typedef struct FileStamp {
    uint64_t device, inode, size, modified;
    bool is_regular;
} FileStamp;

FileStamp file_stamp(const char *path);
FileStamp file_name_stamp(const char *path); /* of a symbolic link itself */
bool stamps_equal(FileStamp a, FileStamp b);
bool files_are_one(const char *path, const char *other);

/* A copy of the content of a file or a pipe, where "-" is standard input. The caller ends the blob with
 * `blob_end` or `blob_keep`. */
Blob *file_read(Env *env, const char *path);
/* The same, which also gives the stamp of what it read. With `map`, a large file is mapped instead. */
Blob *file_load(Env *env, const char *path, bool map, FileStamp *stamp);
bool file_exists(const char *path);
/* Whether the file can be read, and has `text` at `offset`. */
bool file_holds(Arena *arena, const char *path, size_t offset, const char *text);

typedef VEC(const char *) Paths;
Paths folder_files(Arena *arena, const char *folder); /* its regular files and links to them, in no order */

#endif
