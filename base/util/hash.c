#include "base/util/hash.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __clang_analyzer__ /* which would judge xxHash's code as ours */
#define XXH_INLINE_ALL     /* one library fewer for applications to link */
#endif
#include <xxhash.h>

uint64_t kt_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

uint64_t kt_hash_string(uint64_t hash, const char *string)
{
    return kt_hash_bytes(hash, string, strlen(string));
}

uint64_t kt_hash_number(uint64_t hash, uint64_t number)
{
    const uint64_t portable = htole64(number);
    return kt_hash_bytes(hash, &portable, sizeof portable);
}

kt_hash_text kt_hash_format(uint64_t hash)
{
    kt_hash_text text;
    snprintf(text.digits, sizeof text.digits, "%016" PRIx64, hash);
    return text;
}

bool kt_hash_parse(uint64_t *out, const char *digits)
{
    if (strspn(digits, "0123456789abcdefABCDEF") != 16 || digits[16] != '\0')
        return false;
    *out = strtoull(digits, NULL, 16);
    return true;
}
