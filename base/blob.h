/* The shared bytes behind constants and files. */
#ifndef DIMC_BASE_BLOB_H
#define DIMC_BASE_BLOB_H

#include "base/env.h"

typedef enum BlobStorage {
    BLOB_BLOCK,       /* a block of the Env */
    BLOB_PAGES,       /* pages from the system, outside the Env's allocator and limit */
    BLOB_MAPPED_FILE, /* a read-only mapping, which changes with the file */
    BLOB_BORROWED,    /* the host's memory */
} BlobStorage;

/* Who is told when borrowed bytes are no longer needed. */
typedef struct Lender {
    void (*release)(void *user); /* may be NULL */
    void *user;
} Lender;

/* Reference-counted bytes, which do not change once they are shared. The count is not atomic, so only the
 * thread of the Env may retain or release a blob. */
typedef struct Blob {
    Env *env;
    void *data;
    size_t size;
    int references;
    BlobStorage storage;
    Cleanup cleanup;
    Lender lender;
} Blob;

/* A new blob has one reference, whose release is deferred: a failure releases it, until `blob_end` or
 * `blob_keep` is called. */
Blob *blob_begin(Env *env, size_t size);                        /* uninitialised, aligned */
Blob *blob_begin_pages(Env *env, size_t size);                  /* for the copy of a large file */
Blob *blob_begin_mapped(Env *env, int descriptor, size_t size); /* NULL if the file cannot be mapped */
void blob_end(Blob *blob);                                      /* releases that reference now */
Blob *blob_keep(Blob *blob);                                    /* leaves its release to the caller */

/* For the host's bytes. It takes the lender over, and zeroes it, unless it fails. */
Blob *blob_begin_borrowed(Env *env, void *data, size_t size, Lender *lender);

Blob *blob_retain(Blob *blob);
void blob_release(Blob *blob);
/* Says that a part will not be read for a while. A mapped file gives its pages back to the system. */
void blob_rest(const Blob *blob, const void *start, size_t size);

#endif
