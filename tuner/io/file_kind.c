#include "tuner/io/file_kind.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/util/text.h"

enum { HEAD_BYTES = 8192 };

static bool has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (strcasecmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

/* `head` stays empty for a pipe, which cannot be read twice. */
static void read_head(char head[HEAD_BYTES], const char *path)
{
    struct stat facts;
    gzFile file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? gzopen(path, "rbe") : NULL;
    const int size = file ? gzread(file, head, HEAD_BYTES - 1) : 0;
    head[size > 0 ? size : 0] = '\0';
    if (file)
        gzclose(file);
}

/* NULL if nothing shows that the file is for another use. */
static const char *describe(const char *path, kt_file_use use)
{
    char head[HEAD_BYTES];
    read_head(head, path);
    if (kt_streq(head, "SQLite format 3"))
        return "a database; give it to --db";
    if (strstr(head, "\"ktune-export\""))
        return "an export; give it to `tune import`";
    /* A space with a mistake in it must keep its own message, whatever the file is called. */
    if (strstr(head, "\nparams:") || strstr(head, "\nsource:"))
        return use == KT_USE_AS_SPACE ? NULL : "a space; give it to --space";
    if (head[0] != '\0' &&
        has_extension(path, KT_LIST("cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hpp")))
        return "source code; give --space a YAML file that names it as its 'source'";
    if (use == KT_USE_AS_RECORDING)
        return NULL;
    if (head[0] != '\0' && has_extension(path, KT_LIST("csv", "tsv")))
        return "a recording; give it to --replay";
    if (strstr(head, "\"tune_params_keys\"") || strstr(head, "\"invalidity\""))
        return "another tuner's results; give it to --replay or to `tune import`";
    return NULL;
}

ktune_status kt_file_kind_explain(ktune_status status, const char *path, kt_file_use use,
                                  ktune_error *err)
{
    const char *description = status == KTUNE_ERROR_INVALID ? describe(path, use) : NULL;
    if (!description)
        return status;
    return kt_fail_at(err, (kt_place){.file = path}, "this is not %s, but %s",
                      use == KT_USE_AS_SPACE ? "a space" : "a recording", description);
}
