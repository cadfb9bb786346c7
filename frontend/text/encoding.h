/* Turning the bytes of an `.ir` file into UTF-8. */
#ifndef DIMC_FRONTEND_TEXT_ENCODING_H
#define DIMC_FRONTEND_TEXT_ENCODING_H

#include "frontend/common/load.h"

/* A byte order mark may announce UTF-16 or UTF-32, as Windows tools write them. */
const Source *decode_source(Context *context, const ModelFile *file);

#endif
