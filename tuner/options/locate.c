#include "tuner/options/locate.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"
#include "base/util/own_file.h"

/* `relative` to the installation's prefix. This code is in a program in bin/, or else in lib/. */
static char *installed_path(const char *relative, kt_arena *arena)
{
    static const char *const prefixes[] = {KT_PREFIX_FROM_BIN, KT_PREFIX_FROM_LIB};
    char file[PATH_MAX];
    bool is_library;
    if (!relative || !kt_own_file(file, &is_library))
        return NULL;
    const char *prefix = kt_path_beside(arena, file, prefixes[is_library]);
    return prefix && realpath(prefix, file) ? kt_arena_printf(arena, "%s/%s", file, relative)
                                            : NULL;
}

ktune_status kt_space_locate(const char **out, const char *given, kt_arena *arena, ktune_error *err)
{
    *out = given;
    if (kt_is_file(given) || strpbrk(given, "./"))
        return KTUNE_OK;
    *out = installed_path(kt_arena_printf(arena, KT_SPACES_FOLDER "/%s.yaml", given), arena);
    if (*out && kt_is_file(*out))
        return KTUNE_OK;
    return kt_fail_at(err, KT_NOWHERE, "'%s' is neither a file nor the name of an installed space",
                      given);
}

const char *kt_helper_locate(kt_arena *arena)
{
    return installed_path(KT_HELPER_FILE, arena);
}
