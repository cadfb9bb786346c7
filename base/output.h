/* Output files that appear together and complete, or not at all.
 *
 *     OutputFiles *files = output_files_begin(env);
 *     OutputFile *model = output_file_open(files, "model.ir");
 *     OutputFile *weights = output_weights_open(model, "model.safetensors");
 *     output_file_write(weights, weight_bytes, weights_size);
 *     write_model(model, "model.safetensors");
 *     StandIn stand_in = output_stand_in(weights);
 *     if (stand_in.file)
 *         write_model(stand_in.file, stand_in.weights_name);
 *     output_files_commit(files);
 *
 * A failure anywhere in these lines leaves both paths as they were.
 *
 * No system call replaces two files at once, and a kill or a power cut between two calls would leave a model
 * with the weights of another. The stand-in closes that gap. It is the new model once more, naming the new
 * weights by a second, temporary name. The commit takes three steps, and after each "model.ir" is whole:
 *
 *                  model.ir names       model.safetensors holds
 *     before       model.safetensors    the old weights
 *     stand-in     the temporary name   the old weights
 *     weights      the temporary name   the new weights
 *     model        model.safetensors    the new weights */
#ifndef DIMC_BASE_OUTPUT_H
#define DIMC_BASE_OUTPUT_H

#include "base/env.h"

typedef struct OutputFiles OutputFiles;
typedef struct OutputFile OutputFile;

typedef struct StandIn {
    OutputFile *file;         /* NULL if none is needed, since the weights replace no file */
    const char *weights_name; /* in the model's folder */
} StandIn;

OutputFiles *output_files_begin(Env *env);
/* Both refuse a path that a loaded model needs (base/loaded.h). Weights lie in their model's folder. */
OutputFile *output_file_open(OutputFiles *files, const char *path);
OutputFile *output_weights_open(OutputFile *model, const char *path);
StandIn output_stand_in(OutputFile *weights);

void output_file_write(OutputFile *file, const void *bytes, size_t size);
bool output_file_is_stream(const OutputFile *file); /* a device or a pipe, which is written at once */
void output_files_commit(OutputFiles *files);       /* frees `files` */

#endif
