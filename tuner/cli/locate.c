#include "tuner/cli/locate.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/util/file.h"

/* Relative to the program, so that an installation can be moved. */
static char *installed_space(const char *name, kt_arena *arena)
{
    char program[PATH_MAX] = "";
    const char *relative = kt_arena_printf(arena, KT_SPACES_FROM_BIN "/%s.yaml", name);
    if (!relative || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return NULL;
    return kt_path_beside(arena, program, relative);
}

ktune_status kt_space_locate(const char **out, const char *given, kt_arena *arena, ktune_error *err)
{
    *out = given;
    if (kt_is_file(given) || strpbrk(given, "./"))
        return KTUNE_OK;
    *out = installed_space(given, arena);
    if (*out && kt_is_file(*out))
        return KTUNE_OK;
    return kt_fail_at(err, KT_NOWHERE, "'%s' is neither a file nor the name of an installed space",
                      given);
}
