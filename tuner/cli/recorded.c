#include "tuner/cli/recorded.h"

#include <stdio.h>

#include "tuner/cli/output.h"

typedef struct resolver {
    kt_recorded *out;
    const kt_flags *flags;
    kt_strings problem; /* as `--problem` gives it */
    kt_arena *arena;
    ktune_error *err;
} resolver;

static ktune_status refuse_several_problems(ktune_error *err)
{
    return kt_fail_at(err, KT_NOWHERE,
                      "a recording is of one problem: say which, with one value for each key, as "
                      "in --problem n=1024");
}

static bool has_keys(const kt_space *space, const kt_settings *problem)
{
    for (size_t i = 0; i < problem->count; i++)
        if (kt_space_find_key(&(size_t){0}, space, problem->items[i].name, KT_NOWHERE, NULL) !=
            KTUNE_OK)
            return false;
    return true;
}

static ktune_status take_file_problem(resolver *s)
{
    const kt_recording *recording = &s->out->recording;
    kt_settings problem;
    if (s->problem.count > 0 || !recording->problem || recording->problem[0] == '\0')
        return KTUNE_OK;
    KT_TRY(kt_settings_parse(&problem, recording->problem, s->arena, s->err));
    if (!s->out->space || has_keys(s->out->space, &problem))
        return kt_strings_add(&s->problem, recording->problem, s->arena, s->err);
    if (s->out->space->key_count > 0 && !s->flags->problems)
        return kt_fail_at(s->err, (kt_place){.file = recording->path},
                          "it is of %s; say with --problem which problem of '%s' that is",
                          recording->problem, s->out->space->name);
    fprintf(stderr, "%s: note: not carried over: %s\n", recording->path, recording->problem);
    return KTUNE_OK;
}

static ktune_status make_bare_space(resolver *s)
{
    kt_settings problem;
    KT_TRY(kt_problem_flags_parse(&problem, &s->problem, s->arena, s->err));
    for (size_t i = 0; i < problem.count; i++)
        if (kt_settings_find(&problem, problem.items[i].name) != &problem.items[i].value)
            return refuse_several_problems(s->err);
    return kt_recording_space(&s->out->space, &s->out->recording, &problem, s->arena, s->err);
}

ktune_status kt_recorded_settle(kt_recorded *recorded, const kt_flags *flags, kt_arena *arena,
                                ktune_error *err)
{
    resolver s = {recorded, flags, flags->problem, arena, err};
    kt_problems *problems = &recorded->problems;
    if (flags->space)
        KT_TRY(kt_flag_space_or_bare(&recorded->space, &recorded->space_path, flags, arena, err));
    KT_TRY(take_file_problem(&s));
    if (!flags->space)
        KT_TRY(make_bare_space(&s));
    KT_TRY(flags->problems
               ? kt_problems_read(problems, recorded->space, flags->problems, arena, err)
               : kt_problems_list(problems, recorded->space, &s.problem, arena, err));
    if (problems->count > 1)
        return refuse_several_problems(err);
    recorded->gpu_name = flags->gpu ? flags->gpu : recorded->recording.gpu_name;
    if (!recorded->gpu_name)
        return kt_fail_at(err, KT_NOWHERE,
                          "which GPU is %s of? Give --gpu NAME, or name the file SPACE.GPU.%s",
                          recorded->recording.path, recorded->recording.results ? "json" : "csv");
    return kt_recorded_configs(&(kt_prior){0}, &recorded->recording, recorded->space, arena, err);
}

ktune_status kt_recorded_configs(kt_prior *out, const kt_recording *recording,
                                 const kt_space *space, kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_recording_configs(out, recording, space, arena, err));
    kt_notes_print(&recording->notes);
    if (out->count < recording->row_count)
        fprintf(
            stderr, "%s: note: %zu of %zu configs have a value that '%s' lacks, and are left out\n",
            recording->path, recording->row_count - out->count, recording->row_count, space->name);
    return KTUNE_OK;
}
