#include "base/space/data.h"

#include "base/space/program.h"
#include "base/util/file.h"

char *kt_data_path(const kt_space *space, const char *name, kt_arena *arena)
{
    return kt_path_beside(arena, space->document->place.file, name);
}

static ktune_status find_listed(const kt_data_file **out, const kt_space *space, const kt_arg *arg,
                                const kt_template *name, const kt_point *point, kt_arena *arena,
                                ktune_error *err)
{
    const char *expanded;
    kt_type type;
    KT_TRY(kt_template_expand(&expanded, name, point, arena, err));
    KT_TRY(kt_arg_type(&type, arg, point, arena, err));
    for (*out = space->data_files; *out < space->data_files + space->data_file_count; ++*out)
        if ((*out)->type == type && kt_streq((*out)->name, expanded))
            return KTUNE_OK;
    return kt_fail_at(err, name->place,
                      "%s is not among the space's files, which are part of its revision; add "
                      "this value to the space's 'problem' or 'params'",
                      expanded);
}

ktune_status kt_data_find(const kt_data_file **out, const kt_space *space, const kt_arg *arg,
                          const kt_template *name, const kt_point *point, kt_arena *arena,
                          ktune_error *err)
{
    KT_TRY(find_listed(out, space, arg, name, point, arena, err));
    if (!(*out)->is_present)
        return kt_fail_at(err, name->place, "'%s' needs %s, which does not exist", arg->name,
                          (*out)->name);
    return KTUNE_OK;
}

static bool is_in_shape(const kt_space *space, const kt_shape *shape, const kt_case *test,
                        const kt_point *point)
{
    for (size_t key = 0; key < space->key_count; key++) {
        const kt_value *value = &point->slots[KT_KEY_SLOTS + key];
        const kt_values *values = &shape->values[key];
        if (test && test->problem[key] ? !kt_value_equal(test->problem[key], value)
                                       : kt_values_find(values, value) == values->count)
            return false;
    }
    return true;
}

static bool is_listed_problem(const kt_space *space, const kt_point *point)
{
    for (size_t shape = 0; shape < space->shape_count; shape++)
        for (size_t test = 0; test <= space->case_count; test++)
            if (is_in_shape(space, &space->shapes[shape], test > 0 ? &space->cases[test - 1] : NULL,
                            point))
                return true;
    return space->key_count == 0;
}

ktune_status kt_data_check_problem(const kt_space *space, const kt_point *problem, kt_arena *arena,
                                   ktune_error *err)
{
    const kt_data_file *file;
    kt_point point = *problem;
    /* A file of the right length may still be the answer to another problem. */
    if (space->reference_kind == KT_REFERENCE_FILES && !is_listed_problem(space, problem)) {
        const char *label = kt_problem_label(problem, space, arena);
        KT_TRY(KT_GOT(label, err));
        return kt_fail_at(err, space->reference_place,
                          "'expect' holds only for the problems that the space lists, and %s is "
                          "not one",
                          label);
    }
    for (size_t i = 0; i < space->param_count; i++)
        point.slots[KT_PARAM_SLOTS + i] = space->params[i].values.items[0];
    for (const kt_arg *arg = space->args; arg < space->args + space->arg_count; arg++)
        if (arg->fill.kind == KT_FILL_FILE)
            KT_TRY(find_listed(&file, space, arg, &arg->fill.name, &point, arena, err));
    return KTUNE_OK;
}
