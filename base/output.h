/* Output files that appear together and complete, or not at all.
 *
 *     OutputFiles *files = output_files_begin(env);
 *     output_file_write(output_file_open(files, "model.safetensors"), weights, weights_size);
 *     output_file_write(output_file_open(files, "model.ir"), text, text_size);
 *     output_files_commit(files);
 *
 * A failure anywhere in these lines leaves both paths as they were. */
#ifndef DIMC_BASE_OUTPUT_H
#define DIMC_BASE_OUTPUT_H

#include "base/env.h"

typedef struct OutputFiles OutputFiles;
typedef struct OutputFile OutputFile;

OutputFiles *output_files_begin(Env *env);
OutputFile *output_file_open(OutputFiles *files, const char *path);
void output_file_write(OutputFile *file, const void *bytes, size_t size);
bool output_file_is_stream(const OutputFile *file); /* a device or a pipe, which is written at once */
void output_files_commit(OutputFiles *files);       /* in the order of opening; frees `files` */

#endif
