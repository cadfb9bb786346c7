/* The values that another run has stored: a folder of .npy files as `dimc run -o` names them, or an archive.
 */
#ifndef DIMC_CLI_STORED_H
#define DIMC_CLI_STORED_H

#include "api/dimc.h"

bool has_extension(const char *path, const char *extension);
bool holds_values(const char *path);
dimc_tensor_list read_values_of(dimc_context *context, const char *path);

#endif
