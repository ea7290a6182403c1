/*
 * Which edits of a space's sources leave the timed code as it was. docs/compilers.md gives the
 * rules. Where they cannot be sure, an edit counts as a change.
 */
#include "base/space/read/reader.h"

#include <assert.h>
#include <string.h>

#include "base/code/tokens.h"
#include "base/space/data.h"
#include "base/util/hash.h"

#define REFERENCE_NAMESPACE "reference"

typedef struct scanner {
    const kt_space *space;
    kt_tokens tokens;    /* of all files, each after a token that is its name */
    bool *is_check_only; /* for each token */
} scanner;

static bool is(const scanner *s, size_t index, const char *text)
{
    return index < s->tokens.count && kt_streq(s->tokens.items[index].text, text);
}

/* The parts of the document that cannot reach the timed code. */
static bool is_beside_code(const scanner *s, const kt_node *node)
{
    const kt_node *document = s->space->document;
    return node == kt_node_find(document, "verify") || node == kt_node_find(document, "name") ||
           node == kt_node_find(document, "source") ||
           node == kt_node_find(document, "baselines") ||
           node == kt_node_find(document, KT_DATA_SECTION);
}

/* As a whole word, or after the -D of an option. `text` may be NULL. */
static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; at && (at = strstr(at, word)); at++) {
        const bool is_macro = at - text >= 2 && kt_starts_with(at - 2, "-D");
        if ((at == text || is_macro || !kt_is_name_char(at[-1])) &&
            !kt_is_name_char(at[strlen(word)]))
            return true;
    }
    return false;
}

static bool document_names(const scanner *s, const kt_node *node, const char *word)
{
    if (is_beside_code(s, node))
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (document_names(s, &node->items[i], word))
            return true;
    return has_word(node->text, word) || has_word(node->key, word);
}

/* Whether the document, or a token that is not check-only, has the word. */
static bool timed_code_names(const scanner *s, const char *word)
{
    for (size_t i = 0; i < s->tokens.count; i++)
        if (!s->is_check_only[i] && is(s, i, word))
            return true;
    return document_names(s, s->space->document, word);
}

/* These expand to numbers that depend on the layout, or on all code before them. */
static bool depends_on_layout(const scanner *s)
{
    for (const char *const *word = KT_LIST("__LINE__", "__COUNTER__", "assert", "__builtin_LINE",
                                           "__builtin_COLUMN", "source_location");
         *word; word++)
        if (timed_code_names(s, *word))
            return true;
    return false;
}

/* Whether a macro can quote its spaces, paste a name together, or open or close a scope. */
static bool has_opaque_macro(const scanner *s)
{
    int depth = 0;
    for (size_t i = 1; i < s->tokens.count; i++) {
        const kt_token *token = &s->tokens.items[i];
        if (!token->is_in_directive || !token[-1].is_in_directive || is(s, i - 1, "\n"))
            continue;
        depth += is(s, i, "{") - is(s, i, "}");
        if (token->text[0] == '#' || depth < 0 || (depth > 0 && is(s, i, "\n")))
            return true;
    }
    return false;
}

/*
 * The index after the bracket that closes the one at `index`. 0 if there is none, or if the code
 * between them can act on what is outside: by a directive, or by a name with C linkage.
 */
static size_t end_of_group(const scanner *s, size_t index, const char *open, const char *close)
{
    if (!is(s, index, open))
        return 0;
    for (int depth = 0; index < s->tokens.count; index++) {
        if (is(s, index, "#") && is(s, index + 1, "pragma") && is(s, index + 2, "unroll"))
            while (s->tokens.items[index].is_in_directive && !is(s, index, "\n"))
                index++;
        else if (s->tokens.items[index].is_in_directive || is(s, index, "_Pragma") ||
                 is(s, index, "\"C\""))
            return 0;
        depth += is(s, index, open) - is(s, index, close);
        if (depth == 0)
            return index + 1;
    }
    return 0;
}

static void mark(const scanner *s, size_t first, size_t end, bool is_check_only)
{
    assert(end <= s->tokens.count);
    for (size_t i = first; i < end; i++)
        s->is_check_only[i] = is_check_only;
}

/* 0 unless it opens at `first`. */
static size_t end_of_reference_namespace(const scanner *s, size_t first)
{
    const bool opens = is(s, first, "namespace") && is(s, first + 1, REFERENCE_NAMESPACE) &&
                       !is(s, first - 1, "inline");
    return opens ? end_of_group(s, first + 2, "{", "}") : 0;
}

/* Code outside a namespace can neither use nor be specialised by it without naming it. */
static bool is_reference_namespace_named(const scanner *s)
{
    for (size_t i = 0, end; i < s->tokens.count; i = end ? end : i + 1)
        if ((end = end_of_reference_namespace(s, i)) == 0 && !s->is_check_only[i] &&
            is(s, i, REFERENCE_NAMESPACE))
            return true;
    return document_names(s, s->space->document, REFERENCE_NAMESPACE);
}

/* For `__global__ void name(...) {...}` at `first`, with any attributes such as launch bounds. */
static void mark_kernel_unless_named(const scanner *s, size_t first)
{
    size_t name = first + 1;
    while (name > first && name < s->tokens.count &&
           (is(s, name, "void") || kt_starts_with(s->tokens.items[name].text, "__")))
        name = is(s, name, "void") ? name + 1 : end_of_group(s, name + 1, "(", ")");
    const size_t body = name > first ? end_of_group(s, name + 1, "(", ")") : 0;
    const size_t end = body > 0 ? end_of_group(s, body, "{", "}") : 0;
    mark(s, first, end, true);
    if (end > 0 && timed_code_names(s, s->tokens.items[name].text))
        mark(s, first, end, false);
}

/* A step such as `kernel: scan_{method}` may launch any kernel. */
static bool computes_kernel_name(const scanner *s, const kt_node *node)
{
    if (is_beside_code(s, node))
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (computes_kernel_name(s, &node->items[i]))
            return true;
    return node->key && node->text && kt_streq(node->key, "kernel") &&
           node->text[strcspn(node->text, "{<")] == '{';
}

/* Kernels come first, since a reference kernel outside the namespace may name it. */
static void mark_check_only_code(const scanner *s)
{
    if (!computes_kernel_name(s, s->space->document))
        for (size_t i = 0; i < s->tokens.count; i++)
            if (is(s, i, "__global__"))
                mark_kernel_unless_named(s, i);
    if (!is_reference_namespace_named(s))
        for (size_t i = 0; i < s->tokens.count; i++)
            mark(s, i, end_of_reference_namespace(s, i), true);
}

/* In a directive a space can count, as in `#define F (x)`. */
static uint64_t hash_tokens(const scanner *s, bool counts_spaces)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < s->tokens.count; i++) {
        const kt_token *token = &s->tokens.items[i];
        const bool has_space = token->follows_space && (counts_spaces || token->is_in_directive);
        if (!s->is_check_only[i])
            hash = kt_hash_string(hash + has_space, token->text);
    }
    return hash;
}

ktune_status kt_space_fingerprint(kt_fingerprint *out, const kt_space *space, ktune_error *err)
{
    const kt_sources *sources = &space->sources;
    KT_SCOPED(kt_arena) arena = {0};
    scanner s = {.space = space};
    uint64_t listed = 0;
    *out = (kt_fingerprint){space->revision, sources->hash};
    for (size_t i = 0; i < sources->count; i++) {
        const char *name =
            kt_arena_printf(&arena, "#file \"%s\"", i > 0 ? sources->files[i].name : "");
        KT_TRY(KT_GOT(name, err));
        KT_TRY(kt_tokens_add(&s.tokens, name, &arena, err));
        KT_TRY(kt_tokens_add(&s.tokens, sources->files[i].text, &arena, err));
        listed = kt_file_hash(listed, &sources->files[i], i == 0);
    }
    KT_TRY(KT_NEW(s.is_check_only, s.tokens.count + 1, &arena, err));
    const bool asks_for_nvcc = sources->hash == kt_hash_string(listed, "nvcc");
    const bool has_unlisted_files = sources->hash != listed && !asks_for_nvcc;
    if (has_unlisted_files || s.tokens.is_ambiguous || depends_on_layout(&s))
        return KTUNE_OK;

    const bool is_opaque = has_opaque_macro(&s);
    out->all_code = hash_tokens(&s, is_opaque);
    if (!is_opaque)
        mark_check_only_code(&s);
    const uint64_t target = 2U * asks_for_nvcc + sources->is_arch_specific;
    out->timed_code = kt_revision_hash(space, kt_hash_number(hash_tokens(&s, is_opaque), target));
    return KTUNE_OK;
}
