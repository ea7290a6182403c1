#include "tuner/space/load.h"

#include "base/code/includes.h"
#include "base/space/range.h"

static void mark_effective_slots(const kt_space *space, bool *used)
{
    for (size_t i = 0; i < space->option_count; i++)
        kt_template_mark_slots(&space->options[i], used);
    for (size_t i = 0; i < space->macro_count; i++)
        kt_expr_mark_slots(space->macros[i].value.tree, used);
    for (size_t i = 0; i < space->arg_count; i++)
        kt_arg_mark_slots(&space->args[i], used);
    for (size_t i = 0; i < space->launch.count; i++)
        kt_step_mark_slots(&space->launch.items[i], used);
}

static bool is_macro(const kt_space *space, const char *name)
{
    for (size_t i = 0; i < space->macro_count; i++)
        if (kt_streq(space->macros[i].name, name))
            return true;
    return false;
}

/* Where a source file first tests `name` with #if or the like; no file if none does. */
static kt_place find_test(const kt_sources *sources, const char *name)
{
    for (const kt_file *file = sources->files; file < sources->files + sources->count; file++)
        for (kt_directive d = {.end = file->text}; kt_directive_next(&d);)
            if (kt_directive_tests(&d, name))
                return (kt_place){file->name, kt_line_number(file->text, d.start), 1};
    return KT_NOWHERE;
}

/* Only the main file's unconditional lines are certain to count. The compiler finds the rest. */
static ktune_status check_definitions(const kt_space *space, ktune_error *err)
{
    const kt_file *file = space->sources.files;
    int depth = 0;
    if (kt_space_is_bare(space))
        return KTUNE_OK;
    for (kt_directive d = {.end = file->text}; kt_directive_next(&d);) {
        depth += kt_starts_with(d.keyword, "if") - kt_directive_is(&d, "endif");
        for (size_t i = 0; depth == 0 && i < space->macro_count; i++)
            if (kt_directive_defines(&d, space->macros[i].name))
                return kt_fail_at(err, space->macros[i].value.place,
                                  "%s:%d defines '%s' too, so every config would be the same; put "
                                  "that #define in an #ifndef",
                                  file->name, kt_line_number(file->text, d.start),
                                  space->macros[i].name);
    }
    return KTUNE_OK;
}

/* The command line's spelling of a range is a string in a file. */
static ktune_status check_keys(kt_strings *warnings, const kt_space *space, kt_arena *arena,
                               ktune_error *err)
{
    for (size_t key = 0; key < space->key_count; key++) {
        const kt_value *first = space->shapes[0].values[key].items;
        if (kt_value_is_span(first) && kt_is_digit(first->string[0]))
            KT_TRY(kt_strings_printf(
                warnings, arena, err,
                "warning: '%s' is the string '%s'; a range is written {range: [LEAST, MOST]}",
                space->keys[key].name, first->string));
    }
    return KTUNE_OK;
}

ktune_status kt_space_lint(kt_strings *warnings, const kt_space *space, kt_arena *arena,
                           ktune_error *err)
{
    bool has_effect[KT_SLOT_COUNT] = {0};
    bool is_constrained[KT_SLOT_COUNT] = {0};
    *warnings = (kt_strings){0};
    KT_TRY(check_definitions(space, err));
    KT_TRY(check_keys(warnings, space, arena, err));
    mark_effective_slots(space, has_effect);
    for (size_t i = 0; i < space->rule_count; i++)
        if (space->rules[i].kind == KT_RULE_CONSTRAINT)
            kt_expr_mark_slots(space->rules[i].condition.tree, is_constrained);
    for (size_t i = 0; i < space->param_count; i++) {
        const kt_param *param = &space->params[i];
        const kt_place test = find_test(&space->sources, param->name);
        ktune_error warning;
        if (test.file && !is_macro(space, param->name))
            kt_error_set(&warning, KTUNE_OK, param->place,
                         "warning: %s:%d tests '%s' with #if, but it is not in 'macros'", test.file,
                         test.line, param->name);
        else if (has_effect[KT_PARAM_SLOTS + i])
            continue;
        else if (is_constrained[KT_PARAM_SLOTS + i])
            kt_error_set(&warning, KTUNE_OK, param->place,
                         "warning: only constraints use '%s', so it does not reach the kernel",
                         param->name);
        else
            return kt_fail_at(err, param->place,
                              "the param '%s' is used nowhere; put {%s} in 'kernel', list it in "
                              "'macros', or use it in the launch",
                              param->name, param->name);
        KT_TRY(kt_strings_add(warnings, kt_arena_strdup(arena, warning.message), arena, err));
    }
    return KTUNE_OK;
}
