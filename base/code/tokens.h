/* The preprocessing tokens of a C++ source file, which leave out its comments and layout. */
#ifndef KT_BASE_CODE_TOKENS_H
#define KT_BASE_CODE_TOKENS_H

#include "base/util/arena.h"

/* A directive starts with the token "#" and ends with the token "\n". */
typedef struct kt_token {
    const char *text;
    bool follows_space; /* or a comment */
    bool is_in_directive;
} kt_token;

typedef struct kt_tokens {
    kt_token *items;
    size_t count;
    bool is_ambiguous; /* compilers may split the text otherwise, so the tokens are unreliable */
} kt_tokens;

/* Append the tokens of `source`. */
ktune_status kt_tokens_add(kt_tokens *tokens, const char *source, kt_arena *arena,
                           ktune_error *err);

#endif
