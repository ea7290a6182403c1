#include "base/space/space.h"

#include <string.h>

#include "base/expr/value.h"
#include "base/util/hash.h"
#include "base/util/suggest.h"
#include "base/util/text.h"

_Static_assert(offsetof(kt_step, when) == offsetof(kt_step, formulas[12]), "`formulas` has all");

uint64_t kt_file_hash(uint64_t hash, const kt_file *file, bool is_first)
{
    return kt_hash_string(kt_hash_string(hash, is_first ? "" : file->name), file->text);
}

ktune_status kt_space_find_key(size_t *out, const kt_space *space, const char *name, kt_place place,
                               ktune_error *err)
{
    for (*out = 0; *out < space->key_count; ++*out)
        if (kt_streq(space->keys[*out].name, name))
            return KTUNE_OK;
    return kt_fail_unknown(err, place, KT_NEAREST(name, space->keys, space->key_count),
                           "the problem of '%s' has no key '%s'", space->name, name);
}

ktune_status kt_space_find_param(size_t *out, const kt_space *space, const char *name,
                                 kt_place place, ktune_error *err)
{
    for (*out = 0; *out < space->param_count; ++*out)
        if (kt_streq(space->params[*out].name, name))
            return KTUNE_OK;
    return kt_fail_unknown(err, place, KT_NEAREST(name, space->params, space->param_count),
                           "'%s' has no param '%s'", space->name, name);
}

ktune_status kt_key_accept(const kt_key *key, kt_value *value, kt_place place, ktune_error *err)
{
    const bool is_string = value->kind == KT_STRING || value->kind == KT_BOOL;
    int64_t size = 0;
    if (key->match == KT_KEY_STRING && !is_string)
        return kt_fail_at(err, place, "'%s' is a string, but %s is a number", key->name,
                          kt_value_format(value, &(kt_value_text){0}));
    if (key->match == KT_KEY_STRING)
        return KTUNE_OK;
    if (is_string || !kt_value_to_int(&size, value) || size < 0)
        return kt_fail_at(err, place,
                          "'%s' is a size, such as 1048576, 2^20 or 1Mi, but '%s' is not",
                          key->name, kt_value_format(value, &(kt_value_text){0}));
    *value = kt_int(size);
    return KTUNE_OK;
}

size_t kt_values_find(const kt_values *values, const kt_value *value)
{
    size_t index = 0;
    while (index < values->count && !kt_value_equal(&values->items[index], value))
        index++;
    return index;
}

void kt_template_mark_slots(const kt_template *template, bool *used)
{
    for (size_t i = 0; i < template->count; i++)
        kt_expr_mark_slots(template->pieces[i].value.tree, used);
}

void kt_step_mark_slots(const kt_step *step, bool *used)
{
    kt_template_mark_slots(&step->kernel, used);
    for (size_t i = 0; i < KT_COUNT(step->formulas); i++)
        kt_expr_mark_slots(step->formulas[i].tree, used);
}

void kt_arg_mark_slots(const kt_arg *arg, bool *used)
{
    kt_template_mark_slots(&arg->type, used);
    kt_expr_mark_slots(arg->value.tree, used);
    kt_expr_mark_slots(arg->count.tree, used);
    kt_expr_mark_slots(arg->align.tree, used);
    kt_expr_mark_slots(arg->when.tree, used);
    kt_expr_mark_slots(arg->fill.low.tree, used);
    kt_expr_mark_slots(arg->fill.high.tree, used);
    kt_template_mark_slots(&arg->fill.name, used);
    kt_step_mark_slots(&arg->fill.step, used);
    kt_template_mark_slots(&arg->symbol, used);
    kt_template_mark_slots(&arg->expect, used);
    for (size_t i = 0; arg->descriptor && i < KT_FIELD_COUNT; i++)
        kt_expr_mark_slots(arg->descriptor->fields[i].tree, used);
}

const kt_arg *kt_space_find_arg(const kt_space *space, const char *name)
{
    for (size_t i = 0; i < space->arg_count; i++)
        if (kt_streq(space->args[i].name, name))
            return &space->args[i];
    return NULL;
}

ktune_status kt_check_baseline_name(const char *name, kt_place place, ktune_error *err)
{
    size_t length = 0;
    while (name[length] != '\0' && (kt_is_name_char(name[length]) || strchr("-.", name[length])))
        length++;
    if (name[length] == '\0' && length > 0 && length <= KT_MAX_BASELINE_NAME)
        return KTUNE_OK;
    return kt_fail_at(err, place,
                      "a baseline's name has up to %d letters, digits, '_', '-' and '.'",
                      KT_MAX_BASELINE_NAME);
}

bool kt_space_calls_host(const kt_space *space)
{
    for (size_t i = 0; i < space->baseline_count; i++)
        if (kt_steps_call_host(&space->baselines[i].steps))
            return true;
    return kt_steps_call_host(&space->launch) || kt_steps_call_host(&space->reference);
}

bool kt_space_calls_caller(const kt_space *space)
{
    for (size_t i = 0; i < space->baseline_count; i++)
        if (space->baselines[i].function)
            return true;
    return false;
}
