/* Mutations that keep a file well formed, so that most inputs get past its reader. Each changes `data` in
 * place and returns its new size. Some of the time, it leaves the work to libFuzzer. */
#ifndef DIMC_TESTS_FUZZ_MUTATE_H
#define DIMC_TESTS_FUZZ_MUTATE_H

#include <stddef.h>
#include <stdint.h>

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Changes numbers, words and the items of lists, in `.ir` or JSON, up to a zero byte. */
size_t mutate_text(uint8_t *data, size_t size, size_t most, unsigned seed);
/* Changes, drops and repeats the fields of a protobuf message. */
size_t mutate_protobuf(uint8_t *data, size_t size, size_t most, unsigned seed);

/* For the two. */
typedef struct Bytes {
    uint8_t *data;
    size_t size, most;
    unsigned seed;
} Bytes;

size_t random_below(Bytes *bytes, size_t bound);
int64_t random_integer(Bytes *bytes); /* small, or at the edge of a type */
/* Puts `size` bytes, which may lie in the data, in place of those from `begin` to `end`, if they fit. */
void splice(Bytes *bytes, size_t begin, size_t end, const void *replacement, size_t size);

#endif
