#include "tuner/formats/problem_log.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "tuner/formats/text_file.h"

enum { LARGEST_FILE = 64 << 20 };

typedef struct reader {
    const char *space_name;
    kt_settings *problems;
    size_t count;
    kt_map seen;
    kt_arena *arena;
    ktune_error *err;
} reader;

/* A comment starts at a `#` that is outside quotes, and first on the line or after a space. */
static void cut_comment(char *line)
{
    bool is_quoted = false;
    for (char *at = line; *at != '\0'; at++) {
        if (*at == '#' && !is_quoted && (at == line || kt_is_space(at[-1]))) {
            *at = '\0';
            return;
        }
        is_quoted ^= *at == '"';
        at += is_quoted && at[0] == '\\' && at[1] != '\0';
    }
}

/* `*name` is NULL if the line names no space. Its colon may be left out if settings follow. */
static ktune_status scan_space_name(reader *r, const char **name, const char **at)
{
    const size_t length = strcspn(*at, " \t=");
    const bool has_colon = length > 0 && (*at)[length - 1] == ':';
    *name = NULL;
    if (**at == '"') {
        kt_value quoted;
        KT_TRY(kt_settings_scan_value(&quoted, at, r->arena, r->err));
        *name = quoted.word;
        *at += **at == ':';
    } else if ((*at)[length] != '=' && (has_colon || strchr(*at, '='))) {
        KT_TRY(KT_GOT(*name = kt_arena_copy(r->arena, *at, length - has_colon), r->err));
        *at += length;
    }
    return KTUNE_OK;
}

static ktune_status add_if_new(reader *r, kt_settings problem)
{
    char *key = kt_settings_canonical(&problem, r->arena);
    KT_TRY(KT_GOT(key, r->err));
    const uint64_t hash = kt_hash_string(0, key);
    if (kt_map_get(&r->seen, hash))
        return KTUNE_OK;
    KT_TRY(kt_map_put(&r->seen, hash, key, r->err));
    KT_TRY(KT_GROW(r->problems, r->count, r->arena, r->err));
    r->problems[r->count++] = problem;
    return KTUNE_OK;
}

/* Other spaces' lines are parsed too, so that a slip is never taken for the name of one. */
static ktune_status read_line(reader *r, char *line)
{
    const char *name;
    kt_settings problem;
    cut_comment(line);
    const char *at = line + strspn(line, " \t");
    if (*at == '\0')
        return KTUNE_OK;
    KT_TRY(scan_space_name(r, &name, &at));
    KT_TRY(kt_settings_parse(&problem, at, r->arena, r->err));
    const bool is_wanted = name ? kt_same(name, r->space_name) : problem.count > 0;
    return is_wanted ? add_if_new(r, problem) : KTUNE_OK;
}

ktune_status kt_problem_log_read(kt_settings **out, size_t *count, const char *path,
                                 const char *space_name, kt_arena *arena, ktune_error *err)
{
    reader r = {.space_name = space_name, .arena = arena, .err = err};
    const char *text;
    KT_TRY(kt_text_file_read(&text, path, LARGEST_FILE, arena, err));
    char *rest = kt_arena_strdup(arena, text);
    ktune_status status = KT_GOT(rest, err);
    for (int number = 1; rest && status == KTUNE_OK; number++) {
        status = read_line(&r, strsep(&rest, "\n"));
        if (status == KTUNE_ERROR_INVALID)
            kt_error_prefix(err, "%s:%d:1: ", path, number);
    }
    kt_map_free(&r.seen);
    *out = r.problems;
    *count = r.count;
    return status;
}
