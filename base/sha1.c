#include "base/sha1.h"

#include <string.h>

enum { BLOCK_SIZE = 64, LENGTH_SIZE = 8, BLOCK_WORDS = 16, STATE_WORDS = 5, STEPS = 80 };

static uint32_t rotate_left(uint32_t word, int count)
{
    return word << count | word >> (32 - count);
}

static uint32_t step_function(int step, uint32_t b, uint32_t c, uint32_t d)
{
    switch (step / 20) {
    case 0: return (d ^ (b & (c ^ d))) + 0x5A827999;
    case 1: return (b ^ c ^ d) + 0x6ED9EBA1;
    case 2: return ((b & c) | (d & (b | c))) + 0x8F1BBCDC;
    default: return (b ^ c ^ d) + 0xCA62C1D6;
    }
}

static void absorb(uint32_t state[STATE_WORDS], const uint8_t *block)
{
    uint32_t words[BLOCK_WORDS], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    memcpy(words, block, BLOCK_SIZE);
#pragma GCC unroll 80
    for (int step = 0; step < STEPS; step++) {
        uint32_t *word = &words[step % BLOCK_WORDS];
        if (step < BLOCK_WORDS)
            *word = __builtin_bswap32(*word);
        else
            *word = rotate_left(*word ^ words[(step - 3) % BLOCK_WORDS] ^ words[(step - 8) % BLOCK_WORDS] ^
                                    words[(step - 14) % BLOCK_WORDS],
                                1);
        uint32_t next = rotate_left(a, 5) + step_function(step, b, c, d) + e + *word;
        e = d;
        d = c;
        c = rotate_left(b, 30);
        b = a;
        a = next;
    }
    const uint32_t added[STATE_WORDS] = {a, b, c, d, e};
    for (int i = 0; i < STATE_WORDS; i++)
        state[i] += added[i];
}

/* The message is followed by a one bit, zeros, and its length in bits, up to the end of a block. */
const char *sha1_text(Arena *arena, const void *bytes, size_t size)
{
    uint32_t state[STATE_WORDS] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    size_t rest = size % BLOCK_SIZE,
           tail_size = rest + LENGTH_SIZE < BLOCK_SIZE ? BLOCK_SIZE : 2 * BLOCK_SIZE;
    for (size_t at = 0; at < size - rest; at += BLOCK_SIZE)
        absorb(state, (const uint8_t *)bytes + at);
    uint8_t tail[2 * BLOCK_SIZE] = {0};
    memcpy(tail, (const uint8_t *)bytes + size - rest, rest);
    tail[rest] = 0x80;
    memcpy(tail + tail_size - LENGTH_SIZE, &(uint64_t){__builtin_bswap64((uint64_t)size * 8)}, LENGTH_SIZE);
    for (size_t at = 0; at < tail_size; at += BLOCK_SIZE)
        absorb(state, tail + at);
    return arena_format(arena, "%08x%08x%08x%08x%08x", state[0], state[1], state[2], state[3], state[4]);
}
