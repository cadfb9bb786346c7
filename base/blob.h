/* The shared bytes behind constants and files. */
#ifndef DIMC_BASE_BLOB_H
#define DIMC_BASE_BLOB_H

#include "base/env.h"

/* Counted references to bytes that do not change once they are shared. For the context's thread only. */
typedef struct Blob {
    Env *env;
    void *data;
    size_t size;
    int references;
    bool mapped; /* a read-only file mapping, not a block of the Env */
    Cleanup cleanup;
} Blob;

/* Each gives one reference, which a failure releases until `blob_end` or `blob_keep`. */
Blob *blob_begin(Env *env, size_t size);                        /* uninitialised, aligned */
Blob *blob_begin_mapped(Env *env, int descriptor, size_t size); /* NULL if the file cannot be mapped */
void blob_end(Blob *blob);                                      /* drops that first reference */
Blob *blob_keep(Blob *blob);                                    /* turns it into an ordinary one */

Blob *blob_retain(Blob *blob);
void blob_release(Blob *blob);
/* Says that a part will not be read for a while. A mapping gives its pages back to the system. */
void blob_rest(const Blob *blob, const void *start, size_t size);

#endif
