#include "tuner/cli/flags.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util/suggest.h"
#include "tuner/cli/locate.h"
#include "tuner/cli/output.h"
#include "tuner/compile/choose.h"
#include "tuner/process/child.h"
#include "tuner/space/load.h"

enum { MAX_JOBS = 512 };

const kt_control kt_own_control = {.helper = KT_OWN_PROGRAM};

ktune_status kt_flag_int(int64_t *out, const char *flag, const char *text, int64_t least,
                         int64_t most, ktune_error *err)
{
    kt_value value;
    if (!text)
        return KTUNE_OK;
    if (kt_value_parse(&value, text, KT_NOWHERE, NULL) == KTUNE_OK && value.kind != KT_BOOL &&
        kt_value_to_int(out, &value) && *out >= least && *out <= most)
        return KTUNE_OK;
    if (most == INT64_MAX)
        return kt_fail_at(err, KT_NOWHERE, "%s needs an integer of at least %" PRId64 ", not '%s'",
                          flag, least, text);
    return kt_fail_at(err, KT_NOWHERE,
                      "%s needs an integer from %" PRId64 " to %" PRId64 ", not '%s'", flag, least,
                      most, text);
}

ktune_status kt_flag_seconds(double *out, const char *flag, const char *text, ktune_error *err)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *unit;
    if (!text)
        return KTUNE_OK;
    const double number = strtod(text, &unit);
    for (size_t i = 0; i < KT_COUNT(units) && number > 0 && number < 1e9; i++) {
        if (kt_streq(unit, units[i].name)) {
            *out = number * units[i].seconds;
            return KTUNE_OK;
        }
    }
    return kt_fail_at(err, KT_NOWHERE, "%s needs a time such as 500ms, 30s or 5m, not '%s'", flag,
                      text);
}

ktune_status kt_flag_device(int *out, const kt_flags *flags, ktune_error *err)
{
    int64_t device = 0;
    KT_TRY(kt_flag_int(&device, "--device", flags->device, 0, INT16_MAX, err));
    *out = (int)device;
    return KTUNE_OK;
}

ktune_status kt_flag_shard(kt_shard *out, const kt_flags *flags, ktune_error *err)
{
    char *end = NULL;
    *out = (kt_shard){0};
    if (!flags->shard)
        return KTUNE_OK;
    if (kt_is_digit(flags->shard[0]))
        out->index = strtoul(flags->shard, &end, 10);
    if (end && end[0] == '/' && kt_is_digit(end[1]))
        out->count = strtoul(end + 1, &end, 10);
    if (end && *end == '\0' && out->index < out->count && out->count <= KT_MAX_SHARDS)
        return KTUNE_OK;
    return kt_fail_at(err, KT_NOWHERE,
                      "--shard needs I/N, such as 0/8, with I from 0 to N - 1 and N up to %d; not "
                      "'%s'",
                      KT_MAX_SHARDS, flags->shard);
}

ktune_status kt_flag_jobs(size_t *out, const kt_flags *flags, ktune_error *err)
{
    int64_t jobs = kt_usable_cores() < MAX_JOBS ? (int64_t)kt_usable_cores() : MAX_JOBS;
    KT_TRY(kt_flag_int(&jobs, "--jobs", flags->jobs, 1, MAX_JOBS, err));
    *out = (size_t)jobs;
    return KTUNE_OK;
}

static ktune_status apply_call_pattern(kt_space *space, const char *name, ktune_error *err)
{
    space->is_call_pattern_named |= name != NULL;
    if (!name || kt_call_pattern_find(&space->call_pattern, name))
        return KTUNE_OK;
    const ktune_status status = kt_fail_at(err, KT_NOWHERE, "unknown call pattern '%s'", name);
    kt_suggest(err, name, kt_call_pattern_names);
    return status;
}

static ktune_status load_space(kt_space **out, const char **path, const kt_flags *flags,
                               bool may_be_bare, kt_arena *arena, ktune_error *err)
{
    const char *found;
    kt_strings warnings;
    if (!flags->space)
        return kt_fail_at(err, KT_NOWHERE, "say which space with --space FILE; see --help");
    KT_TRY(kt_space_locate(&found, flags->space, arena, err));
    KT_TRY(kt_space_load_file(out, &warnings, found, may_be_bare, arena, err));
    kt_notes_print(&warnings);
    if (kt_space_is_bare(*out))
        return KTUNE_OK;
    KT_TRY(apply_call_pattern(*out, flags->call_pattern, err));
    KT_TRY(kt_space_lint(&warnings, *out, arena, err));
    kt_notes_print(&warnings);
    KT_TRY(kt_revision_complete(*out, &kt_own_control, arena, err));
    if (!path)
        return KTUNE_OK;
    char *absolute = realpath(found, NULL);
    *path = absolute ? kt_arena_strdup(arena, absolute) : NULL;
    free(absolute);
    return KTUNE_OK;
}

ktune_status kt_flag_space(kt_space **out, const char **path, const kt_flags *flags,
                           kt_arena *arena, ktune_error *err)
{
    return load_space(out, path, flags, false, arena, err);
}

ktune_status kt_flag_space_or_bare(kt_space **out, const char **path, const kt_flags *flags,
                                   kt_arena *arena, ktune_error *err)
{
    return load_space(out, path, flags, true, arena, err);
}

ktune_status kt_flag_choose_compiler(kt_space *space, const kt_gpu *gpu, kt_pool *pool,
                                     kt_arena *arena, ktune_error *err)
{
    kt_strings notes = {0};
    KT_TRY(kt_compiler_choose(&notes, space, gpu, pool, arena, err));
    for (size_t i = 0; i < notes.count; i++)
        fprintf(stderr, "tune: %s\n", notes.items[i]);
    return KTUNE_OK;
}
