#include "tuner/space/mistaken.h"

#include <string.h>
#include <strings.h>

static bool has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (strcasecmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

static bool has_any(const char *bytes, size_t size, const char *const *parts)
{
    for (; *parts; parts++)
        if (memmem(bytes, size, *parts, strlen(*parts)))
            return true;
    return false;
}

static const char *kind_of(const char *bytes, size_t size, const char *path)
{
    static const char sqlite_magic[] = "SQLite format 3";
    if (size >= sizeof sqlite_magic && memcmp(bytes, sqlite_magic, sizeof sqlite_magic) == 0)
        return "a database, not a space; give it to --db";
    if (has_extension(path, KT_LIST("cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hpp")))
        return "source code, not a space; give --space a YAML file that names it as its 'source'";
    if (has_extension(path, KT_LIST("csv", "tsv")))
        return "a recording, not a space; give it to --replay";
    if (!has_extension(path, KT_LIST("json", "gz")) ||
        has_any(bytes, size, KT_LIST("\"ConfigurationSpace\"")))
        return NULL;
    if (has_any(bytes, size, KT_LIST("\"tune_params_keys\"", "\"invalidity\"")))
        return "another tuner's results, not a space; give it to --replay or to `tune import`";
    if (has_any(bytes, size, KT_LIST("\"winners\"")))
        return "an export, not a space; give it to `tune import`";
    return NULL;
}

void kt_space_explain_mistaken(const char *bytes, size_t size, const char *path, ktune_error *err)
{
    const char *kind = kind_of(bytes, size, path);
    if (kind)
        kt_error_set(err, KTUNE_ERROR_INVALID, (kt_place){.file = path}, "this is %s", kind);
}
