#include "tuner/options/recorded.h"

#include "base/util/printable.h"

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

/* Add the problem that the file names to `given`, if the flags name none. */
static ktune_status take_file_problem(kt_strings *given, const kt_recorded *recorded,
                                      kt_inputs *inputs)
{
    kt_arena *arena = inputs->arena;
    ktune_error *err = inputs->err;
    const kt_recording *recording = &recorded->recording;
    kt_settings problem;
    if (given->count > 0 || !recording->problem || recording->problem[0] == '\0')
        return KTUNE_OK;
    KT_TRY(kt_printable_check("the problem", recording->problem,
                              (kt_place){.file = recording->path}, err));
    KT_TRY(kt_settings_parse(&problem, recording->problem, arena, err));
    if (!recorded->space || has_keys(recorded->space, &problem))
        return kt_strings_add(given, recording->problem, arena, err);
    if (recorded->space->key_count > 0 && !inputs->flags->problems)
        return kt_fail_at(err, (kt_place){.file = recording->path},
                          "it is of %s; say with --problem which problem of '%s' that is",
                          recording->problem, recorded->space->name);
    return kt_strings_printf(&inputs->diagnostics, arena, err, "%s: note: not carried over: %s",
                             recording->path, recording->problem);
}

static ktune_status make_bare_space(kt_recorded *recorded, const kt_strings *given, kt_arena *arena,
                                    ktune_error *err)
{
    kt_settings problem;
    KT_TRY(kt_problem_flags_parse(&problem, given, arena, err));
    for (size_t i = 0; i < problem.count; i++)
        if (kt_settings_find(&problem, problem.items[i].name) != &problem.items[i].value)
            return refuse_several_problems(err);
    return kt_recording_space(&recorded->space, &recorded->recording, &problem, arena, err);
}

ktune_status kt_recorded_resolve(kt_recorded *recorded, kt_inputs *inputs)
{
    const kt_flags *flags = inputs->flags;
    kt_arena *arena = inputs->arena;
    ktune_error *err = inputs->err;
    kt_strings given = flags->problem;
    kt_problems *problems = &recorded->problems;
    if (flags->space)
        KT_TRY(kt_inputs_space(inputs, &recorded->space, &recorded->space_path, true));
    KT_TRY(take_file_problem(&given, recorded, inputs));
    if (!flags->space)
        KT_TRY(make_bare_space(recorded, &given, arena, err));
    KT_TRY(flags->problems
               ? kt_problems_read(problems, recorded->space, flags->problems, arena, err)
               : kt_problems_list(problems, recorded->space, &given, arena, err));
    if (problems->count != 1 && problems->range_count > 0)
        return kt_fail_at(err, KT_NOWHERE,
                          "a recording is of one size, not of a range; say which with --problem");
    problems->range_count = 0;
    if (problems->count > 1)
        return refuse_several_problems(err);
    recorded->gpu_name = flags->gpu ? flags->gpu : recorded->recording.gpu_name;
    if (!recorded->gpu_name)
        return kt_fail_at(err, KT_NOWHERE,
                          "which GPU is %s of? Give --gpu NAME, or name the file SPACE.GPU.%s",
                          recorded->recording.path, recorded->recording.is_json ? "json" : "csv");
    KT_TRY(kt_gpu_check_name(
        recorded->gpu_name, (kt_place){.file = flags->gpu ? NULL : recorded->recording.path}, err));
    KT_SCOPED(kt_arena) scratch = {0};
    return kt_recorded_configs(&(kt_prior){0}, &recorded->recording, recorded->space, inputs,
                               &scratch);
}

ktune_status kt_recorded_configs(kt_prior *out, const kt_recording *recording,
                                 const kt_space *space, kt_inputs *inputs, kt_arena *arena)
{
    KT_TRY(kt_recording_configs(out, NULL, recording, space, arena, inputs->err));
    KT_TRY(kt_inputs_diagnose(inputs, &recording->notes));
    if (out->count == recording->row_count)
        return KTUNE_OK;
    return kt_strings_printf(
        &inputs->diagnostics, inputs->arena, inputs->err,
        "%s: note: %zu of %zu configs have a value that '%s' lacks, and are left out",
        recording->path, recording->row_count - out->count, recording->row_count, space->name);
}
