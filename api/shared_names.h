/* Exporters sometimes give one name to two dims that must differ, such as the lengths of a decoder's tokens
 * and of its mask. These functions point the user to the option that renames one. */
#ifndef DIMC_API_SHARED_NAMES_H
#define DIMC_API_SHARED_NAMES_H

#include "frontend/common/load.h"

/* Adds a help line to the Env's error, for an axis of an input whose dim is a symbol, unless it has one. */
void note_shared_name(Arena *arena, const char *input, Type type, int axis);

/* For a model that has failed to load. Loads it with a symbol of its own for each axis of each input. If that
 * works, and two axes of one name cannot be equal at the fixed sizes, it adds the help line. The error stays
 * otherwise as it is.
 */
void explain_shared_names(Arena *arena, ModelReader reader, Context *context, const ModelFile *file,
                          LoadOptions options);

#endif
