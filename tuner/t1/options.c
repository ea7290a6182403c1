/* A T1 file's CompilerOptions, which are written as for nvcc's command line. */
#include "tuner/t1/translator.h"

#include <string.h>

#include "base/code/options.h"

/* Up to the next dash that follows a space, outside quotes as in `-Xcompiler "-Wall -O2"`. */
static size_t option_length(const char *text)
{
    char quote = 0;
    size_t length = 0;
    for (; text[length] != '\0' && (quote || !kt_starts_with(text + length, " -")); length++)
        if (text[length] == quote || (!quote && strchr("\"'", text[length])))
            quote = (char)(quote ? 0 : text[length]);
    return length;
}

static ktune_status split_entry(kt_translator *t, kt_node *words, const kt_node *entry)
{
    if (!entry->text)
        return kt_fail_at(t->err, entry->place, "a compiler option must be a string");
    for (const char *at = entry->text; *at != '\0'; at += strspn(at, " ")) {
        /* An entry with a `{param}` is split only once that has its value. */
        const size_t length = strchr(at, '{') ? strlen(at) : option_length(at);
        KT_TRY(kt_t1_add_text(t, words, NULL, kt_arena_copy(t->arena, at, length), entry->place));
        at += length;
    }
    return KTUNE_OK;
}

static bool is_for_host_compiler(const char *word, kt_option option)
{
    return option.kind == KT_OPTION_HOST ||
           (word[0] == '-' && word[1] == 'O' && kt_is_digit(word[2]) && !word[3]);
}

ktune_status kt_t1_options(kt_translator *t)
{
    size_t count;
    const kt_node *given = kt_node_as_list(kt_t1_find(t->kernel, "CompilerOptions"), &count);
    kt_node words = kt_node_at(KT_NODE_LIST, NULL, t->kernel->place);
    kt_node options = kt_node_at(KT_NODE_LIST, "options", t->kernel->place);
    for (size_t i = 0; i < count; i++)
        KT_TRY(split_entry(t, &words, &given[i]));
    for (size_t i = 0; i < words.count; i++) {
        const kt_node *word = &words.items[i];
        const kt_option option =
            kt_option_read(word->text, i + 1 < words.count ? word[1].text : NULL);
        i += option.takes_next;
        if (is_for_host_compiler(word->text, option)) {
            KT_TRY(kt_t1_note(t, word->place, "NVRTC has no option %s%s%s", word->text,
                              option.takes_next ? " " : "", option.takes_next ? option.value : ""));
            continue;
        }
        KT_TRY(kt_t1_add(t, &options, word[0]));
        if (option.takes_next)
            KT_TRY(kt_t1_add(t, &options, word[1]));
    }
    return options.count > 0 ? kt_t1_add(t, t->document, options) : KTUNE_OK;
}
