#include "tuner/recording/results/stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/code/includes.h"
#include "base/util/text.h"

static char *skip_string(char *at)
{
    for (at++; *at != '\0' && *at != '"'; at++)
        at += at[0] == '\\' && at[1] != '\0';
    return at + (*at == '"');
}

static void blank_if_not_finite(char *at)
{
    static const char *const spellings[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < KT_COUNT(spellings); i++) {
        if (*at == spellings[i][0] && kt_starts_with(at, spellings[i])) {
            memset(at, ' ', strlen(spellings[i]));
            at[0] = at[1] = '"';
        }
    }
}

/* Past the object or array at `at`, or else to the end of the text. */
static char *skip_brackets(char *at)
{
    size_t depth = 0;
    do {
        blank_if_not_finite(at);
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        at = *at == '"' ? skip_string(at) : at + 1;
    } while (depth > 0 && *at != '\0');
    return at;
}

static char peek(kt_stream *s)
{
    while (kt_is_space(*s->at))
        s->at++;
    return *s->at;
}

static ktune_status fail_syntax(const kt_stream *s, const char *at, const char *cause)
{
    const char *line = at;
    while (line > s->text && line[-1] != '\n')
        line--;
    const kt_place place = {s->header.name, kt_line_number(s->text, at), (int)(at - line) + 1};
    return kt_fail_at(s->header.err, place, "not valid JSON: %s", cause);
}

/* `*out` is NULL if the text ends before the value does. */
static ktune_status take_value(kt_stream *s, json_t **out)
{
    json_error_t fault;
    *out = json_loadb(s->at, (size_t)(s->end - s->at),
                      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
    s->at += fault.position;
    if (!*out && json_error_code(&fault) == json_error_out_of_memory)
        return kt_no_memory(s->header.err);
    return *out || peek(s) == '\0' ? KTUNE_OK : fail_syntax(s, s->at - 1, fault.text);
}

/* `"name":`. The caller releases `*out`, which may be NULL if the text has ended. */
static ktune_status take_name(kt_stream *s, json_t **out)
{
    if (peek(s) != '"')
        return fail_syntax(s, s->at, "expected a name in double quotes");
    KT_TRY(take_value(s, out));
    if (peek(s) == '\0')
        return KTUNE_OK;
    return *s->at++ == ':' ? KTUNE_OK : fail_syntax(s, s->at - 1, "expected ':'");
}

typedef ktune_status (*item_reader)(kt_stream *s, const char *name, void *context);

static ktune_status take_item(kt_stream *s, bool is_named, item_reader read, void *context)
{
    json_t *name = NULL;
    ktune_status status = is_named ? take_name(s, &name) : KTUNE_OK;
    if (status == KTUNE_OK)
        status = read(s, json_string_value(name), context);
    json_decref(name);
    return status;
}

/* Go through the object or array that starts here. */
static ktune_status take_items(kt_stream *s, item_reader read, void *context)
{
    const char closer = *s->at++ == '{' ? '}' : ']';
    while (peek(s) != closer && peek(s) != '\0') {
        KT_TRY(take_item(s, closer == '}', read, context));
        if (peek(s) == ',')
            s->at++;
        else if (peek(s) != closer && peek(s) != '\0')
            return fail_syntax(s, s->at, "expected ','");
    }
    s->is_unclosed |= peek(s) != closer;
    s->at += peek(s) == closer;
    return KTUNE_OK;
}

static ktune_status read_header_member(kt_stream *s, const char *name, void *context)
{
    json_t *value;
    for (const char *const *list = context; name && *list; list++) {
        if (!kt_streq(name, *list) || (peek(s) != '{' && peek(s) != '['))
            continue;
        if (s->list_name)
            return fail_syntax(s, s->at, "this is a second list of results");
        s->list_name = *list;
        s->list_start = s->at;
        s->at = skip_brackets(s->at);
        return KTUNE_OK;
    }
    KT_TRY(take_value(s, &value));
    if (value && json_object_set_new(s->header.json, name, value) != 0)
        return kt_no_memory(s->header.err);
    return KTUNE_OK;
}

ktune_status kt_stream_open(kt_stream *out, const char *text, const char *path,
                            const char *const *list_names, kt_arena *arena, ktune_error *err)
{
    *out = (kt_stream){.header = {json_object(), NULL, path, 0, arena, err}, .text = strdup(text)};
    if (!out->header.json || !out->text)
        return kt_no_memory(err);
    out->at = out->text;
    out->end = out->text + strlen(text);
    if (peek(out) != '{')
        return fail_syntax(out, out->at, "expected an object");
    skip_brackets(out->at);
    KT_TRY(take_items(out, read_header_member, (void *)list_names));
    return peek(out) == '\0' ? KTUNE_OK : fail_syntax(out, out->at, "text follows the object");
}

void kt_stream_close(kt_stream *stream)
{
    json_decref(stream->header.json);
    free(stream->text);
}

typedef struct walk {
    kt_field list;
    size_t count;
    ktune_status (*visit)(void *context, kt_field entry);
    void *context;
} walk;

static ktune_status read_entry(kt_stream *s, const char *name, void *context)
{
    walk *w = context;
    kt_field entry = {NULL, &w->list, name, w->count++, s->header.arena, s->header.err};
    KT_TRY(take_value(s, &entry.json));
    s->has_half_entry = !entry.json;
    ktune_status status = entry.json ? kt_field_expect(entry, JSON_OBJECT) : KTUNE_OK;
    if (entry.json && status == KTUNE_OK)
        status = w->visit(w->context, entry);
    json_decref(entry.json);
    return status;
}

ktune_status kt_stream_each(kt_stream *stream, ktune_status (*visit)(void *context, kt_field entry),
                            void *context)
{
    walk w = {kt_field_member(&stream->header, stream->list_name), 0, visit, context};
    stream->at = stream->list_start;
    return take_items(stream, read_entry, &w);
}
