/* Chained 64-bit hashes. Databases store them, so their values must never change. */
#ifndef KT_BASE_UTIL_HASH_H
#define KT_BASE_UTIL_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each combines `hash` with more input. Start with 0. */
uint64_t kt_hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t kt_hash_string(uint64_t hash, const char *string);
uint64_t kt_hash_number(uint64_t hash, uint64_t number);

typedef struct kt_hash_text {
    char digits[17];
} kt_hash_text;

/* Sixteen hexadecimal digits: how users and databases see a hash. */
kt_hash_text kt_hash_format(uint64_t hash);
bool kt_hash_parse(uint64_t *out, const char *digits);

#endif
