#include "tests/support/tuning.h"

#include <jansson.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"

int test_fresh_database(void **state)
{
    static int count;
    (void)state;
    return setenv("KTUNE_DB", test_path(test_format("tuned-%d.db", count++)), 1);
}

test_output test_check_exit(test_output run, int status, const char *file, int line)
{
    if (run.status != status) {
        print_error("the status is %d, not %d:\n%s%s\n", run.status, status, run.err, run.out);
        _fail(file, line);
    }
    return run;
}

static json_t *follow(json_t *json, const char *path)
{
    const size_t length = strcspn(path, ".");
    json_t *part = json_is_array(json)
                       ? json_array_get(json, strtoul(path, NULL, 10))
                       : json_object_get(json, test_format("%.*s", (int)length, path));
    return path[length] == '\0' ? part : follow(part, path + length + 1);
}

const char *test_json(test_output run, const char *path)
{
    json_t *whole = json_loads(run.out, 0, NULL);
    if (!whole)
        fail_msg("stdout is not one JSON object:\n%s%s", run.out, run.err);
    const json_t *part = follow(whole, path);
    char *line = json_dumps(part, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *text = json_is_string(part) ? json_string_value(part) : line;
    text = test_format("%s", text ? text : "(none)");
    free(line);
    json_decref(whole);
    return text;
}

double test_json_number(test_output run, const char *path)
{
    const char *text = test_json(run, path);
    char *end;
    const double number = strtod(text, &end);
    if (end == text)
        fail_msg("%s is %s, not a number", path, text);
    return number;
}

static int add_row(void *context, int count, char **cells, char **names)
{
    kt_text *rows = context;
    (void)names;
    for (int i = 0; i < count; i++)
        kt_text_printf(rows, "%s%s",
                       i > 0            ? "|"
                       : rows->size > 0 ? " "
                                        : "",
                       cells[i] ? cells[i] : "");
    return 0;
}

const char *test_sql(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    sqlite3 *db;
    kt_text rows = {0};
    assert_int_equal(sqlite3_open_v2(kt_getenv("KTUNE_DB"), &db, SQLITE_OPEN_READWRITE, NULL), 0);
    sqlite3_busy_timeout(db, 10000);
    if (sqlite3_exec(db, sql, add_row, &rows, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_close(db);
    sqlite3_free(sql);
    return kt_text_finish(&rows, &test_arena);
}

const char *test_verdict(const char *config)
{
    return test_sql("SELECT outcome, detail FROM trials WHERE config = '%s'"
                    " ORDER BY run DESC, sequence DESC LIMIT 1",
                    config);
}

const char *test_fault_space(const char *faults, const char *changes)
{
    return test_scripted_space(
        test_format("params: {fault: [%s]}\n"
                    "let: {micros: '200 if fault == \"right\" else 10', block: 64, shared: 0}\n%s",
                    faults, changes));
}
