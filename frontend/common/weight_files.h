/* The files of weights that a model names: `.safetensors` for `.ir`, ONNX's external data, and Paddle's
 * `.pdiparams`. Each is read once, and constants point into its content.
 *
 * A model that is loaded for its shapes alone needs no weights. So a file has either a content or a reason
 * why not, and that reason goes into each constant, to be reported by whatever needs the elements. */
#ifndef DIMC_FRONTEND_COMMON_WEIGHT_FILES_H
#define DIMC_FRONTEND_COMMON_WEIGHT_FILES_H

#include "frontend/common/load.h"

typedef struct WeightFile {
    const char *name, *path; /* the name is the model's */
    Blob *content;           /* NULL if it could not be read */
    const char *problem;     /* why not */
    const void *index;       /* what `read_index` made of the content */
    const char *sha1;        /* once `weight_file_sha1` was called */
} WeightFile;

typedef struct WeightFiles {
    Arena *arena;
    const char *model_path; /* NULL for a model from memory */
    bool shapes_only, map_files;
    /* If not NULL, reads the table of contents of each file. If it fails, the file is unreadable. */
    const void *(*read_index)(const struct WeightFiles *files, const WeightFile *file, const Blob *content);
    const Source *model_text; /* for `read_index` */
    Map by_name;
    VEC(WeightFile *) opened;
    Cleanup cleanup;
} WeightFiles;

/* The contents last until `weight_files_end` or a failure, and then as long as a constant uses them. */
void weight_files_begin(WeightFiles *files, Arena *arena, const ModelFile *model, const LoadOptions *options);
void weight_files_end(WeightFiles *files);

/* `name` is relative to the model's folder, and fails if it leaves that. A file that does not exist gets a
 * `problem`. So does an unreadable one if only shapes are wanted; otherwise that fails. */
const WeightFile *weight_file_open(WeightFiles *files, const char *name);
const char *weight_file_sha1(WeightFiles *files, const char *name); /* of an open file with a content */

/* A constant without elements if only shapes are wanted. Otherwise it fails with `problem`. */
Value missing_weight(const WeightFiles *files, Graph *graph, Type type, const char *problem);

#endif
