/* What the fuzz targets share: files for the readers, and the way on through compile and a small run.
 * Besides a crash, it is a fault if dimc refuses what it wrote itself, or if its two engines disagree. */
#ifndef DIMC_TESTS_FUZZ_HARNESS_H
#define DIMC_TESTS_FUZZ_HARNESS_H

#include "api/dimc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes a file in a folder of this process. The path lasts until the next call. */
const char *fuzz_file(const char *name, const uint8_t *data, size_t size);
void fuzz_model(const char *path);
void fuzz_tensors(const char *path);

_Noreturn void fuzz_fault(const char *what, const char *detail);

enum { FUZZ_MEMORY_LIMIT = 64 << 20 };

#endif
