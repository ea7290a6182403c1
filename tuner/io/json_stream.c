#include "tuner/io/json_stream.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

enum {
    LOOKAHEAD_BYTES = 1 << 16,
    MAX_ENTRY_BYTES = 16 << 20,   /* and of the space between two */
    MAX_MEMBER_BYTES = 512 << 20, /* an export's members hold its winners and sources */
};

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

/* Past the object, array or string at `at`, or else to the end of the window. */
static char *skip_value(char *at)
{
    for (size_t depth = 0; *at != '\0'; at += strcspn(at, "\"{}[]NI-")) {
        blank_if_not_finite(at);
        depth += *at == '{' || *at == '[';
        depth -= depth > 0 && (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at) : at + 1;
        if (depth == 0)
            break;
    }
    return at;
}

static kt_place place_of(const kt_json_stream *s, const char *at)
{
    return kt_input_stream_place(&s->input, at);
}

/* The first character after those that `span` passes over; NUL at the end of the text. */
static char skip_span(kt_json_stream *s, size_t (*span)(const char *, const char *),
                      const char *set)
{
    kt_input_stream *in = &s->input;
    for (size_t skipped = 0; skipped <= MAX_ENTRY_BYTES;) {
        kt_input_stream_fill(in, LOOKAHEAD_BYTES);
        const size_t length = span(in->at, set);
        in->at += length;
        skipped += length;
        if (*in->at != '\0' || in->is_at_end)
            return *in->at;
    }
    in->error.status =
        kt_fail_at(&in->error, place_of(s, in->at), "there are over %d MiB with no result in them",
                   MAX_ENTRY_BYTES >> 20);
    in->is_at_end = true;
    return '\0';
}

static char peek(kt_json_stream *s)
{
    return skip_span(s, strspn, " \t\n\v\f");
}

static ktune_status fail_syntax(const kt_json_stream *s, const char *cause)
{
    return kt_fail_at(s->header.err, place_of(s, s->input.at), "not valid JSON: %s", cause);
}

/* Bring the whole of the next value into the window, and find its end. */
static ktune_status load_value(kt_json_stream *s, char **end, size_t limit)
{
    kt_input_stream *in = &s->input;
    peek(s);
    for (size_t size = LOOKAHEAD_BYTES; size <= limit; size *= 2) {
        kt_input_stream_fill(in, size);
        *end = skip_value(in->at);
        if (**end != '\0' || in->is_at_end)
            return KTUNE_OK;
    }
    return kt_fail_at(
        s->header.err, place_of(s, in->at),
        "this value is over the limit of %zu MiB, or lacks a closing bracket or quote",
        limit >> 20);
}

/* `*out` is NULL if the text ends before the value does. */
static ktune_status read_value(kt_json_stream *s, json_t **out, size_t limit)
{
    kt_input_stream *in = &s->input;
    json_error_t fault;
    KT_TRY(load_value(s, &(char *){NULL}, limit));
    errno = 0;
    *out = json_loadb(in->at, kt_input_stream_available(in),
                      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
    if (!*out && kt_json_ran_out_of_memory(&fault))
        return kt_no_memory(s->header.err);
    in->at += fault.position;
    if (*out)
        return KTUNE_OK;
    /* Jansson stops before a character of several bytes that the end of the text has split. */
    if (json_error_code(&fault) == json_error_invalid_utf8 && strnlen(in->at, 4) < 4)
        in->at += strlen(in->at);
    const kt_place place = place_of(s, in->at - (in->at > in->window.data));
    return peek(s) == '\0' ? KTUNE_OK : kt_json_fail(&fault, place, s->header.err);
}

/* Only its brackets count here. Any other fault is found when its entries are read. */
static ktune_status skip_list(kt_json_stream *s)
{
    size_t count = 0;
    s->input.at++;
    for (char next; (next = skip_span(s, strcspn, "\"{}[]")) != '\0';) {
        char *end;
        if (next == '}' || next == ']') {
            s->input.at++;
            break;
        }
        count += next != '"';
        if (count > KT_MAX_RESULTS)
            return kt_fail_at(s->header.err, place_of(s, s->input.at), "there are over %d results",
                              KT_MAX_RESULTS);
        KT_TRY(load_value(s, &end, MAX_ENTRY_BYTES));
        s->input.at = end;
    }
    return KTUNE_OK;
}

/* Skip `separator`, unless the text or the enclosing brackets end here. */
static ktune_status skip_separator(kt_json_stream *s, char separator, char closer)
{
    if (peek(s) == separator)
        s->input.at++;
    else if (peek(s) != closer && peek(s) != '\0')
        return fail_syntax(s, separator == ':' ? "expected ':'" : "expected ','");
    return KTUNE_OK;
}

/* Call `read` at each value of the object or array that starts here. */
static ktune_status read_items(kt_json_stream *s,
                               ktune_status (*read)(kt_json_stream *, const char *name, void *),
                               void *context)
{
    assert(*s->input.at == '{' || *s->input.at == '[');
    const char closer = *s->input.at++ == '{' ? '}' : ']';
    while (peek(s) != closer && peek(s) != '\0') {
        json_auto_t *name = NULL;
        if (closer == '}') {
            if (peek(s) != '"')
                return fail_syntax(s, "expected a name in double quotes");
            KT_TRY(read_value(s, &name, MAX_ENTRY_BYTES));
            KT_TRY(skip_separator(s, ':', '\0'));
        }
        KT_TRY(read(s, json_string_value(name), context));
        KT_TRY(skip_separator(s, ',', closer));
    }
    s->is_truncated |= peek(s) != closer;
    if (peek(s) == closer)
        s->input.at++;
    return KTUNE_OK;
}

static bool starts_list(kt_json_stream *s, const char *name)
{
    return name && (kt_streq(name, "cache") || kt_streq(name, "results")) &&
           (peek(s) == '{' || peek(s) == '[');
}

static ktune_status read_header_member(kt_json_stream *s, const char *name, void *header)
{
    json_t *value;
    const bool is_list = starts_list(s, name);
    if (is_list ? s->list_name != NULL : json_object_get(header, name) != NULL)
        return fail_syntax(s, is_list ? "this is a second list of results" : "duplicate key");
    if (is_list) {
        s->list_name = kt_streq(name, "cache") ? "cache" : "results";
        return skip_list(s);
    }
    KT_TRY(read_value(s, &value, MAX_MEMBER_BYTES));
    if (value && json_object_set_new(header, name, value) != 0)
        return kt_no_memory(s->header.err);
    return KTUNE_OK;
}

static ktune_status read_header(kt_json_stream *s)
{
    /* A peek could slide the window, and a file that is not JSON is read from its start. */
    if (s->input.at[strspn(s->input.at, " \t\n\v\f")] != '{')
        return KTUNE_OK;
    KT_TRY(KT_GOT(s->header.json = json_object(), s->header.err));
    peek(s);
    KT_TRY(read_items(s, read_header_member, s->header.json));
    return peek(s) == '\0' ? KTUNE_OK : fail_syntax(s, "text follows the object");
}

ktune_status kt_json_stream_open(kt_json_stream *out, const char *path, kt_arena *arena,
                                 ktune_error *err)
{
    *out = (kt_json_stream){.header = {.name = path, .arena = arena, .err = err}};
    KT_TRY(kt_input_stream_open(&out->input, path, err));
    return kt_input_stream_check(&out->input, read_header(out), err);
}

void kt_json_stream_free(kt_json_stream *stream)
{
    json_decref(stream->header.json);
    kt_input_stream_free(&stream->input);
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
    KT_SCOPED(kt_arena) scratch = {0};
    KT_TRY(read_value(s, &json, MAX_ENTRY_BYTES));
    s->has_partial_entry = !json;
    if (!json)
        return KTUNE_OK;
    const kt_field entry = {json, &v->list, name, v->count++, &scratch, s->header.err};
    KT_TRY(kt_field_expect(entry, JSON_OBJECT));
    return v->visit(v->context, entry);
}

static ktune_status read_list_member(kt_json_stream *s, const char *name, void *context)
{
    json_auto_t *header_member = NULL;
    return starts_list(s, name) ? read_items(s, read_entry, context)
                                : read_value(s, &header_member, MAX_MEMBER_BYTES);
}

ktune_status kt_json_stream_each(kt_json_stream *stream,
                                 ktune_status (*visit)(void *context, kt_field entry),
                                 void *context)
{
    assert(stream->list_name);
    visitor v = {kt_field_member(&stream->header, stream->list_name), 0, visit, context};
    kt_input_stream_rewind(&stream->input);
    const ktune_status status = peek(stream) == '{'
                                    ? read_items(stream, read_list_member, &v)
                                    : fail_syntax(stream, "the file changed while it was read");
    return kt_input_stream_check(&stream->input, status, stream->header.err);
}
