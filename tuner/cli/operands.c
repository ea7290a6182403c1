#include "tuner/cli/operands.h"

#include <string.h>

#include "base/util/file.h"
#include "tuner/space/load.h"

ktune_status kt_operands_space(const char **out, const kt_flags *flags, kt_arena *arena,
                               ktune_error *err)
{
    const char *given = flags->operands.items[0];
    const char *extension = strrchr(given, '.');
    kt_space *space;
    *out = given;
    if (!extension || !(kt_streq(extension, ".yaml") || kt_streq(extension, ".yml")) ||
        !kt_is_file(given))
        return KTUNE_OK;
    KT_TRY(kt_space_load(&space, given, arena, err));
    *out = space->name;
    return KTUNE_OK;
}

ktune_status kt_operands_query(const char **out, const kt_flags *flags, kt_arena *arena,
                               ktune_error *err)
{
    kt_text query = {0};
    for (size_t i = 1; i < flags->operands.count; i++)
        kt_text_printf(&query, " %s", flags->operands.items[i]);
    return KT_GOT(*out = kt_text_finish(&query, arena), err);
}
