#include "tuner/io/problem_log.h"

#include <string.h>

#include "base/util/hash.h"
#include "base/util/map.h"
#include "base/util/printable.h"
#include "base/util/suggest.h"
#include "tuner/io/input_file.h"

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xC2\xA0"

enum { MAX_FILE_BYTES = 32 << 20, MAX_PROBLEMS = 16384, ESCAPE = 0x1B };

typedef struct reader {
    const char *space_name;
    kt_settings *problems;
    size_t count;
    kt_map *seen;
    kt_suggestion others; /* the other spaces that lines name */
    kt_arena *arena;
    ktune_error *err;
} reader;

/*
 * Outside quotes, cut off the comment, which starts at a `#` that is first on the line or after a
 * blank, and drop the blanks around each `=`.
 */
static void strip_comment_and_blanks(char *line)
{
    char *end = line;
    bool is_quoted = false;
    for (const char *at = line; *at != '\0'; at++) {
        const bool is_blank = !is_quoted && strchr(BLANKS, *at);
        at += is_blank ? strspn(at, BLANKS) - 1 : 0;
        const char next = at[is_blank];
        if (!is_quoted && next == '#' && (is_blank || at == line))
            break;
        if (is_blank && (end == line || end[-1] == '=' || next == '='))
            continue;
        is_quoted ^= *at == '"';
        if (is_quoted && at[0] == '\\' && at[1] != '\0')
            *end++ = *at++;
        *end++ = *at;
    }
    *end = '\0';
}

/* `*name` is NULL if the line names no space. Its colon may be left out if settings follow. */
static ktune_status scan_space_name(reader *r, const char **name, const char **at)
{
    const size_t token_length = strcspn(*at, BLANKS "=");
    const char *colon = memrchr(*at, ':', token_length);
    *name = NULL;
    if (**at == '"') {
        kt_value quoted;
        KT_TRY(kt_settings_scan_value(&quoted, at, r->arena, r->err));
        *name = quoted.string;
    } else if (colon || ((*at)[token_length] != '=' && strchr(*at, '='))) {
        const size_t length = colon ? (size_t)(colon - *at) : token_length;
        KT_TRY(KT_GOT(*name = kt_arena_copy(r->arena, *at, length), r->err));
        *at += length;
    }
    *at += **at == ':';
    return KTUNE_OK;
}

static ktune_status add_if_new(reader *r, kt_settings problem)
{
    char *key = kt_settings_canonical(&problem, r->arena);
    KT_TRY(KT_GOT(key, r->err));
    const uint64_t hash = kt_hash_string(0, key);
    if (kt_map_get(r->seen, hash))
        return KTUNE_OK;
    if (r->count == MAX_PROBLEMS)
        return kt_fail_at(r->err, KT_NOWHERE, "there are over %d problems", MAX_PROBLEMS);
    KT_TRY(kt_map_put(r->seen, hash, key, r->err));
    KT_TRY(KT_GROW(r->problems, r->count, r->arena, r->err));
    r->problems[r->count++] = problem;
    return KTUNE_OK;
}

/* Other spaces' lines are parsed too, so that a typo is never taken for the name of one. */
static ktune_status read_line(reader *r, char *line)
{
    const char *name;
    kt_settings problem;
    /* What comes along with text pasted from a page or a terminal must not pass for a name. */
    for (char *blank = line; (blank = strstr(blank, NO_BREAK_SPACE));)
        memset(blank, ' ', strlen(NO_BREAK_SPACE));
    if (strchr(line, ESCAPE))
        return kt_fail_at(r->err, KT_NOWHERE, "the line has a terminal's colour codes in it");
    strip_comment_and_blanks(line);
    const char *at = line;
    if (*at == '\0')
        return KTUNE_OK;
    if (!kt_is_utf8(line, strlen(line)))
        return kt_fail_at(r->err, KT_NOWHERE, "this line is not UTF-8; " KT_SAVE_AS_UTF8);
    KT_TRY(kt_printable_check("the line", line, KT_NOWHERE, r->err));
    KT_TRY(scan_space_name(r, &name, &at));
    KT_TRY(kt_settings_parse(&problem, at, r->arena, r->err));
    const bool is_wanted = name ? kt_streq(name, r->space_name) : problem.count > 0;
    if (name && !is_wanted)
        kt_suggestion_add(&r->others, name);
    return is_wanted ? add_if_new(r, problem) : KTUNE_OK;
}

ktune_status kt_problem_log_read(kt_settings **out, size_t *count, const char *path,
                                 const char *space_name, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_map) seen = {0};
    KT_SCOPED(kt_text) text = {0};
    reader r = {.space_name = space_name,
                .seen = &seen,
                .others.typed = space_name,
                .arena = arena,
                .err = err};
    ktune_status status = kt_input_read_text(&text, path, MAX_FILE_BYTES, err);
    char *rest = text.data;
    for (int number = 1; rest && status == KTUNE_OK; number++) {
        status = read_line(&r, strsep(&rest, "\n"));
        if (status == KTUNE_ERROR_INVALID)
            kt_error_prefix(err, "%s:%d:1: ", path, number);
    }
    /* A log that is empty, or of quite other spaces, just leaves nothing to tune. */
    if (status == KTUNE_OK && r.count == 0 && kt_suggestion_is_close(&r.others))
        status = kt_fail_at(err, (kt_place){.file = path},
                            "it lists no problem of '%s', but some of '%s'; is that misspelt?",
                            space_name, r.others.nearest);
    *out = r.problems;
    *count = r.count;
    return status;
}
