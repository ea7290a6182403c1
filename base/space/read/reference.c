/* Where the right outputs come from. */
#include "base/space/read/reader.h"

#include <string.h>

enum { MAX_WORDS = 64, USUAL_LIMIT_S = 60, LONGEST_LIMIT_S = 86400 };

static ktune_status read_expected_file(kt_reader *r, size_t index, const kt_node *name)
{
    kt_arg *arg = &r->space->args[index];
    if (!kt_arg_is_output(arg) && arg->role != KT_ROLE_OUT)
        return kt_fail_at(r->err, name->key_place, "'%s' is not an output", arg->name);
    KT_TRY(kt_read_template(r, &arg->expect, name));
    return kt_read_files(r, NULL, &kt_read_top(r, "args")->items[index], name, KT_DATA_EXPECTED);
}

/* A lone name is the first output's; any other output will be found to lack a file. */
static ktune_status read_expect(kt_reader *r, const kt_node *node)
{
    size_t index = 0;
    if (node->kind != KT_NODE_MAP) {
        while (!kt_arg_is_output(&r->space->args[index]))
            index++;
        return read_expected_file(r, index, node);
    }
    for (const kt_node *entry = node->items; entry < node->items + node->count; entry++) {
        KT_TRY(kt_read_arg_name(r, &index, entry->key, entry->key_place));
        KT_TRY(read_expected_file(r, index, entry));
    }
    return KTUNE_OK;
}

/* A word that names a file beside the space is probably the script, so it counts in the hash. */
static ktune_status add_word(kt_reader *r, const kt_node *node)
{
    kt_command_line *command = &r->space->command;
    if (command->count == MAX_WORDS)
        return kt_fail_at(r->err, node->place, "'command' has over %d words", MAX_WORDS);
    KT_TRY(KT_GROW(command->words, command->count, r->arena, r->err));
    kt_template *word = &command->words[command->count++];
    KT_TRY(kt_read_template(r, word, node));
    bool used[KT_SLOT_COUNT] = {0};
    kt_template_mark_slots(word, used);
    if (memchr(&used[KT_PARAM_SLOTS], true, KT_MAX_PARAMS))
        return kt_fail_at(r->err, node->place, "'command' must not depend on a param");
    if (word->count > 1 || node->text[0] == '/')
        return KTUNE_OK;
    return kt_read_add_file(r, &(kt_data_file){.name = node->text,
                                               .place = node->place,
                                               .use = KT_DATA_COMMAND,
                                               .type = KT_U8,
                                               .is_optional = true});
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    for (bool is_in_braces = false; text[length] != '\0'; length++) {
        is_in_braces = text[length] == '{' || (is_in_braces && text[length] != '}');
        if (kt_is_space(text[length]) && !is_in_braces)
            break;
    }
    return length;
}

static ktune_status split_command(kt_reader *r, const kt_node *node)
{
    for (const char *at = node->text; *at != '\0';) {
        const size_t length = word_length(at);
        kt_node word = {.place = node->place, .text = kt_arena_copy(r->arena, at, length)};
        KT_TRY(KT_GOT(word.text, r->err));
        word.place.column += (int)(at - node->text);
        if (strchr("'\"|&;<>$", *at))
            return kt_fail_at(r->err, word.place,
                              "no shell runs 'command'; write it as a list of words");
        if (length > 0)
            KT_TRY(add_word(r, &word));
        at += length > 0 ? length : 1;
    }
    return KTUNE_OK;
}

/* Seconds, with or without an `s`. */
static ktune_status read_limit(kt_reader *r, double *out, const kt_node *node)
{
    const char *at;
    kt_value value;
    KT_TRY(kt_read_text(r, &at, node));
    const size_t length = strlen(at);
    at = kt_arena_copy(r->arena, at, length > 0 && at[length - 1] == 's' ? length - 1 : length);
    KT_TRY(KT_GOT(at, r->err));
    KT_TRY(kt_value_parse(&value, at, node->place, r->err));
    *out = value.kind == KT_INT || value.kind == KT_FLOAT ? kt_as_float(&value) : 0;
    if (!(*out > 0 && *out <= LONGEST_LIMIT_S))
        return kt_fail_at(r->err, node->place, "'timeout' needs seconds, such as 30s, up to a day");
    return KTUNE_OK;
}

static ktune_status read_command(kt_reader *r, const kt_node *node, const kt_node *timeout)
{
    kt_command_line *command = &r->space->command;
    if (node->kind == KT_NODE_TEXT)
        KT_TRY(split_command(r, node));
    for (size_t i = 0; node->kind == KT_NODE_LIST && i < node->count; i++)
        KT_TRY(add_word(r, &node->items[i]));
    if (command->count == 0)
        return kt_fail_at(r->err, node->place, "'command' needs a program and its arguments");
    command->limit_s = USUAL_LIMIT_S;
    return timeout ? read_limit(r, &command->limit_s, timeout) : KTUNE_OK;
}

ktune_status kt_read_reference(kt_reader *r, const kt_node *verify)
{
    static const char *const keys[] = {[KT_REFERENCE_STEPS] = "reference",
                                       [KT_REFERENCE_FILES] = "expect",
                                       [KT_REFERENCE_COMMAND] = "command"};
    kt_space *space = r->space;
    const kt_node *timeout = kt_node_find(verify, "timeout");
    const kt_node *chosen = NULL;
    for (kt_reference_kind kind = KT_REFERENCE_STEPS; kind < KT_COUNT(keys); kind++) {
        const kt_node *node = kt_node_find(verify, keys[kind]);
        if (!node)
            continue;
        if (chosen)
            return kt_fail_at(r->err, node->key_place, "'verify' takes '%s' or '%s', not both",
                              chosen->key, node->key);
        chosen = node;
        space->reference_kind = kind;
        space->reference_place = node->key_place;
    }
    if (chosen && space->reference_kind == KT_REFERENCE_COMMAND)
        return read_command(r, chosen, timeout);
    if (timeout)
        return kt_fail_at(r->err, timeout->key_place, "'timeout' goes with 'command'");
    return chosen && space->reference_kind == KT_REFERENCE_FILES
               ? read_expect(r, chosen)
               : kt_read_steps(r, &space->reference, chosen);
}
