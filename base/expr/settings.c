#include "base/expr/settings.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS " ,\t\r\n"

enum { MAX_SETTINGS = 256 };

static ktune_status scan_quoted(kt_value *out, const char **at, kt_arena *arena, ktune_error *err)
{
    const char *end = *at + 1;
    for (; *end != '"'; end += *end == '\\' && end[1] != '\0' ? 2 : 1)
        if (*end == '\0')
            return kt_fail_at(err, KT_NOWHERE, "the quote is never closed in %s", *at);
    char *string;
    KT_TRY(KT_NEW(string, (size_t)(end - *at), arena, err));
    *out = kt_string(string);
    for (const char *c = *at + 1; c < end; c++) {
        const bool is_escaped = *c == '\\';
        c += is_escaped;
        *string++ = (char)(is_escaped && *c == 'n' ? '\n' : *c);
    }
    *at = end + 1;
    return KTUNE_OK;
}

ktune_status kt_settings_scan_value(kt_value *out, const char **at, kt_arena *arena,
                                    ktune_error *err)
{
    if (**at == '"')
        return scan_quoted(out, at, arena, err);
    const size_t length = strcspn(*at, SEPARATORS);
    if (length == 0)
        return kt_fail_at(err, KT_NOWHERE, "a value is missing");
    const char *text = kt_arena_copy(arena, *at, length);
    KT_TRY(KT_GOT(text, err));
    *at += length;
    return kt_value_parse(out, text, KT_NOWHERE, err);
}

static ktune_status scan_setting(kt_setting *out, const char **at, kt_arena *arena,
                                 ktune_error *err)
{
    const size_t length = strcspn(*at, "=" SEPARATORS);
    if (length == 0 || (*at)[length] != '=')
        return kt_fail_at(err, KT_NOWHERE, "expected name=value at '%s'", *at);
    KT_TRY(KT_GOT(out->name = kt_arena_copy(arena, *at, length), err));
    *at += length + 1;
    const ktune_status status = kt_settings_scan_value(&out->value, at, arena, err);
    if (status != KTUNE_OK)
        kt_error_prefix(err, "%s: ", out->name);
    return status;
}

ktune_status kt_settings_parse(kt_settings *out, const char *text, kt_arena *arena,
                               ktune_error *err)
{
    size_t most = 0;
    for (const char *c = text; most < MAX_SETTINGS && (c = strchr(c, '=')); c++)
        most++;
    *out = (kt_settings){0};
    KT_TRY(KT_NEW(out->items, most, arena, err));
    while (*(text += strspn(text, SEPARATORS)) != '\0') {
        kt_setting setting;
        KT_TRY(scan_setting(&setting, &text, arena, err));
        if (kt_settings_find(out, setting.name))
            return kt_fail_at(err, KT_NOWHERE, "'%s' is given twice", setting.name);
        if (out->count == MAX_SETTINGS)
            return kt_fail_at(err, KT_NOWHERE, "there are over %d settings", MAX_SETTINGS);
        out->items[out->count++] = setting;
    }
    return KTUNE_OK;
}

const kt_value *kt_settings_find(const kt_settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->count; i++)
        if (kt_streq(settings->items[i].name, name))
            return &settings->items[i].value;
    return NULL;
}

/* Whether the string would not parse back as itself. */
static bool needs_quotes(kt_text *line, const char *string)
{
    kt_value parsed;
    if (string[0] == '\0' || strpbrk(string, SEPARATORS "\""))
        return true;
    const ktune_status status = kt_value_parse(&parsed, string, KT_NOWHERE, NULL);
    line->failed |= status == KTUNE_ERROR_NO_MEMORY;
    return status != KTUNE_OK || parsed.kind != KT_STRING;
}

void kt_settings_add_value(kt_text *line, const kt_value *value)
{
    if (value->kind != KT_STRING || !needs_quotes(line, value->string)) {
        kt_text_puts(line, kt_value_format(value, &(kt_value_text){0}));
        return;
    }
    kt_text_puts(line, "\"");
    for (const char *c = value->string; *c != '\0'; c++) {
        if (strchr("\"\\\n", *c))
            kt_text_puts(line, "\\");
        kt_text_add(line, *c == '\n' ? "n" : c, 1);
    }
    kt_text_puts(line, "\"");
}

void kt_settings_add(kt_text *line, const char *name, const kt_value *value)
{
    kt_text_puts(line, line->size > 0 ? " " : "");
    kt_text_puts(line, name);
    kt_text_puts(line, "=");
    kt_settings_add_value(line, value);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const kt_setting *)a)->name, ((const kt_setting *)b)->name);
}

char *kt_settings_canonical(kt_settings *settings, kt_arena *arena)
{
    kt_text line = {0};
    if (settings->count > 1)
        qsort(settings->items, settings->count, sizeof *settings->items, compare_names);
    for (size_t i = 0; i < settings->count; i++)
        kt_settings_add(&line, settings->items[i].name, &settings->items[i].value);
    return kt_text_finish(&line, arena);
}
