#include "tuner/io/json_stream.h"

#include <assert.h>
#include <string.h>

#include "tuner/io/input_file.h"

enum { MAX_FILE_BYTES = 512 << 20 }; /* T4 takes some 2 KB for each config */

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

static char peek(kt_json_stream *s)
{
    while (kt_is_space(*s->at))
        s->at++;
    return *s->at;
}

static kt_place place_of(const kt_json_stream *s, const char *at)
{
    const kt_place start = {s->header.name, 1, 1};
    return kt_place_after(start, s->text.data, (size_t)(at - s->text.data));
}

static ktune_status fail_syntax(const kt_json_stream *s, const char *cause)
{
    return kt_fail_at(s->header.err, place_of(s, s->at), "not valid JSON: %s", cause);
}

/* `*out` is NULL if the text ends before the value does. */
static ktune_status read_value(kt_json_stream *s, json_t **out)
{
    json_error_t fault;
    *out = json_loadb(s->at, s->text.size - (size_t)(s->at - s->text.data),
                      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
    s->at += fault.position;
    if (*out)
        return KTUNE_OK;
    /* Jansson stops before a character of several bytes that the end of the text has split. */
    if (json_error_code(&fault) == json_error_invalid_utf8 && strnlen(s->at, 4) < 4)
        s->at += strlen(s->at);
    if (peek(s) == '\0' && json_error_code(&fault) != json_error_out_of_memory)
        return KTUNE_OK;
    return kt_json_fail(&fault, place_of(s, s->at - 1), s->header.err);
}

/* Skip `separator`, unless the text or the enclosing brackets end here. */
static ktune_status skip_separator(kt_json_stream *s, char separator, char closer)
{
    if (peek(s) == separator)
        s->at++;
    else if (peek(s) != closer && peek(s) != '\0')
        return fail_syntax(s, separator == ':' ? "expected ':'" : "expected ','");
    return KTUNE_OK;
}

/* Call `read` at each value of the object or array that starts here. */
static ktune_status read_items(kt_json_stream *s,
                               ktune_status (*read)(kt_json_stream *, const char *name, void *),
                               void *context)
{
    assert(*s->at == '{' || *s->at == '[');
    const char closer = *s->at++ == '{' ? '}' : ']';
    while (peek(s) != closer && peek(s) != '\0') {
        json_auto_t *name = NULL;
        if (closer == '}') {
            if (peek(s) != '"')
                return fail_syntax(s, "expected a name in double quotes");
            KT_TRY(read_value(s, &name));
            KT_TRY(skip_separator(s, ':', '\0'));
        }
        KT_TRY(read(s, json_string_value(name), context));
        KT_TRY(skip_separator(s, ',', closer));
    }
    s->is_truncated |= peek(s) != closer;
    s->at += peek(s) == closer;
    return KTUNE_OK;
}

static ktune_status read_header_member(kt_json_stream *s, const char *name, void *header)
{
    json_t *value;
    const bool is_list = name && (kt_streq(name, "cache") || kt_streq(name, "results")) &&
                         (peek(s) == '{' || peek(s) == '[');
    if (is_list ? s->list_name != NULL : json_object_get(header, name) != NULL)
        return fail_syntax(s, is_list ? "this is a second list of results" : "duplicate key");
    if (is_list) {
        s->list_name = kt_streq(name, "cache") ? "cache" : "results";
        s->list_start = s->at;
        s->at = skip_brackets(s->at);
        return KTUNE_OK;
    }
    KT_TRY(read_value(s, &value));
    if (value && json_object_set_new(header, name, value) != 0)
        return kt_no_memory(s->header.err);
    return KTUNE_OK;
}

ktune_status kt_json_stream_open(kt_json_stream *out, const char *path, kt_arena *arena,
                                 ktune_error *err)
{
    *out = (kt_json_stream){.header = {.name = path, .arena = arena, .err = err}};
    KT_TRY(kt_input_read_text(&out->text, &out->is_truncated, path, MAX_FILE_BYTES, err));
    out->at = out->text.data;
    if (peek(out) != '{')
        return KTUNE_OK;
    out->is_truncated = false; /* the brackets show whether anything is missing */
    KT_TRY(KT_GOT(out->header.json = json_object(), err));
    skip_brackets(out->at);
    KT_TRY(read_items(out, read_header_member, out->header.json));
    return peek(out) == '\0' ? KTUNE_OK : fail_syntax(out, "text follows the object");
}

void kt_json_stream_free(kt_json_stream *stream)
{
    json_decref(stream->header.json);
    kt_text_free(&stream->text);
}

typedef struct visitor {
    kt_field list;
    size_t count;
    ktune_status (*visit)(void *context, kt_field entry);
    void *context;
} visitor;

static ktune_status read_entry(kt_json_stream *s, const char *name, void *context)
{
    visitor *v = context;
    json_auto_t *json = NULL;
    KT_TRY(read_value(s, &json));
    s->has_partial_entry = !json;
    if (!json)
        return KTUNE_OK;
    const kt_field entry = {json, &v->list, name, v->count++, s->header.arena, s->header.err};
    KT_TRY(kt_field_expect(entry, JSON_OBJECT));
    return v->visit(v->context, entry);
}

ktune_status kt_json_stream_each(kt_json_stream *stream,
                                 ktune_status (*visit)(void *context, kt_field entry),
                                 void *context)
{
    assert(stream->list_start);
    visitor v = {kt_field_member(&stream->header, stream->list_name), 0, visit, context};
    stream->at = stream->list_start;
    return read_items(stream, read_entry, &v);
}
