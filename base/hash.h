/* 64-bit hashes for tables and cache keys, from xxHash (XXH3).
 *
 * Nothing that dimc prints or stores may depend on the values of `hash_mix` and `hash_bytes`, so that the
 * hash function can be replaced. The exceptions are `dimc_graph_hash`, which holds for one version only, and
 * the digest of a file of weights, which is only ever compared with a stored copy of itself. */
#ifndef DIMC_BASE_HASH_H
#define DIMC_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Each extends the hash of a sequence by one more item. A sequence may start from any number. */
uint64_t hash_mix(uint64_t hash, uint64_t word);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* A pseudo-random function for numbers that users do see: the suffixes of respelled symbols, and the sizes
 * that the prover samples. Stored files hold those suffixes, so its values must never change. */
uint64_t frozen_mix(uint64_t seed, uint64_t word);

#endif
