/* Values in files: a folder of .npy files, which `run -o` writes and `diff` reads, or an archive. */
#ifndef DIMC_CLI_STORED_H
#define DIMC_CLI_STORED_H

#include "api/dimc.h"

bool has_extension(const char *path, const char *extension);
bool holds_values(const char *path);
dimc_tensor_list read_values_of(dimc_context *context, const char *path);

const char *stored_path(const char *folder, const char *name);
/* Makes the folder. An error is left on the context, and the files and folders are then as they were. */
void store_values(dimc_context *context, const char *folder, const char *const *paths,
                  const DLTensor *tensors, size_t count);

#endif
