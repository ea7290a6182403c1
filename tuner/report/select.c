/* Narrowing subjects down to what the user asked for. */
#include "tuner/report/subjects.h"

#include "base/util/suggest.h"

ktune_status kt_subjects_keep_gpu(kt_subjects *subjects, const char *gpu, ktune_error *err)
{
    kt_suggestion names = {.typed = gpu};
    size_t kept = 0;
    if (!gpu)
        return KTUNE_OK;
    for (size_t i = 0; i < subjects->count; i++) {
        const kt_subject *subject = &subjects->items[i];
        if (kt_streq(subject->gpu->gpu.name, gpu))
            subjects->items[kept++] = *subject;
        else if (kt_subjects_share_problem(subject, subjects->items))
            kt_suggestion_add(&names, subject->gpu->gpu.name);
    }
    subjects->count = kept;
    if (kept > 0)
        return KTUNE_OK;
    const ktune_status status =
        kt_fail(err, KTUNE_ERROR_NOT_FOUND, "there are no such results for the GPU '%s'", gpu);
    kt_suggestion_append(&names, err);
    return status;
}

/* By name, since revisions may differ in their keys. NULL if the subject has no such key. */
static const kt_value *value_of(const kt_subject *subject, const char *key)
{
    for (size_t i = 0; i < subject->space->key_count; i++)
        if (kt_streq(subject->space->keys[i].name, key))
            return &subject->problem[i];
    return NULL;
}

static bool has_value(const kt_subject *subject, const char *key, const kt_value *value)
{
    const kt_value *own = value_of(subject, key);
    return own && kt_value_equal(own, value);
}

/* If no subject has the value, all are kept and the answer is false. */
static bool keep_value(kt_subjects *subjects, const char *key, const kt_value *value)
{
    size_t kept = 0;
    for (size_t i = 0; i < subjects->count; i++)
        if (has_value(&subjects->items[i], key, value))
            subjects->items[kept++] = subjects->items[i];
    subjects->count = kept > 0 ? kept : subjects->count;
    return kept > 0;
}

enum { MAX_LISTED = 16 };

typedef struct tuned_values {
    kt_value items[MAX_LISTED + 1];
    size_t count;
} tuned_values;

static tuned_values values_of(const kt_subjects *subjects, const char *key)
{
    tuned_values tuned = {0};
    for (size_t i = 0; i < subjects->count && tuned.count <= MAX_LISTED; i++) {
        const kt_value *value = value_of(&subjects->items[i], key);
        if (value && kt_values_find(&(kt_values){tuned.items, tuned.count}, value) == tuned.count)
            tuned.items[tuned.count++] = *value;
    }
    return tuned;
}

static void append_values(ktune_error *err, const char *key, const tuned_values *tuned)
{
    kt_error_append(err, "\n  %s:", key);
    for (size_t i = 0; i < tuned->count; i++)
        kt_error_append(err, " %s",
                        i < MAX_LISTED ? kt_value_format_size(&tuned->items[i], &(kt_value_text){0})
                                       : "...");
}

static ktune_status keep_setting(kt_subjects *subjects, kt_setting asked, ktune_error *err)
{
    const kt_space *space = subjects->items->space;
    size_t key;
    KT_TRY(kt_space_find_key(&key, space, asked.name, KT_NOWHERE, err));
    KT_TRY(kt_key_accept(&space->keys[key], &asked.value, KT_NOWHERE, err));
    if (keep_value(subjects, asked.name, &asked.value))
        return KTUNE_OK;
    const tuned_values tuned = values_of(subjects, asked.name);
    const ktune_status status =
        kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                "%s has no such results for %s=%s; `tune best` shows what a lookup would answer. "
                "These were tuned:",
                space->name, asked.name, kt_value_format_size(&asked.value, &(kt_value_text){0}));
    append_values(err, asked.name, &tuned);
    return status;
}

ktune_status kt_subjects_keep_problem(kt_subjects *subjects, const kt_settings *asked,
                                      ktune_error *err)
{
    for (size_t i = 0; i < asked->count; i++)
        KT_TRY(keep_setting(subjects, asked->items[i], err));
    const kt_space *space = subjects->items->space;
    const kt_key *const end = space->keys + space->key_count;
    for (const kt_key *key = space->keys; key < end; key++)
        if (key->fallback)
            keep_value(subjects, key->name, key->fallback);

    ktune_status status = KTUNE_OK;
    for (const kt_key *key = space->keys; key < end; key++) {
        const tuned_values tuned = values_of(subjects, key->name);
        if (tuned.count <= 1)
            continue;
        if (status == KTUNE_OK)
            status =
                kt_fail_at(err, KT_NOWHERE,
                           "several problems of %s fit; choose one with KEY=VALUE:", space->name);
        append_values(err, key->name, &tuned);
    }
    return status;
}
