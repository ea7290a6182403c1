#include "tuner/engine/remedy.h"

#include <inttypes.h>

enum { MAX_AUDITS = 40, MAX_MULTIPLE = 1 << 16, FIRST_ALIGNMENT = 8, MAX_ALIGNMENT = 256 };

/* The config passed at the tuned size, so what it needs divides that. 0 if there is no more. */
static int64_t next_divisor(int64_t size, int64_t after)
{
    for (int64_t divisor = after > 1 ? after + 1 : 2; divisor <= size && divisor <= MAX_MULTIPLE;
         divisor++)
        if (size % divisor == 0)
            return divisor;
    return 0;
}

/* Rule the failed job out, by the least that does so. False if no precondition would. */
static bool tighten(kt_preconditions *assumed, const kt_audit *audit, const kt_job *failed)
{
    /* A job with offset buffers comes only after the same one has passed without. */
    if (failed->inputs.is_offset) {
        assumed->alignment = assumed->alignment > 0 ? 2 * assumed->alignment : FIRST_ALIGNMENT;
        return assumed->alignment <= MAX_ALIGNMENT;
    }
    for (size_t key = 0; key < audit->space->key_count; key++) {
        const kt_value *tuned = &audit->point->slots[KT_KEY_SLOTS + key];
        const kt_value *size = &failed->point.slots[KT_KEY_SLOTS + key];
        if (size->kind != KT_INT || kt_value_equal(size, tuned))
            continue;
        if (size->integer == 0 && !assumed->is_positive[key])
            return assumed->is_positive[key] = true;
        assumed->multiples[key] = next_divisor(tuned->integer, assumed->multiples[key]);
        return assumed->multiples[key] > 0;
    }
    return false;
}

static char *describe(const kt_audit *audit)
{
    const kt_preconditions *assumed = &audit->assumed;
    kt_text text = {0};
    const char *joint = "It passes with";
    for (size_t key = 0; key < audit->space->key_count; key++) {
        const char *name = audit->space->keys[key].name;
        if (assumed->is_positive[key])
            kt_text_printf(&text, "%s the constraint `%s > 0`", joint, name);
        joint = text.size > 0 ? " and" : joint;
        if (assumed->multiples[key] > 0)
            kt_text_printf(&text, "%s the constraint `%s %% %" PRId64 " == 0`", joint, name,
                           assumed->multiples[key]);
        joint = text.size > 0 ? " and" : joint;
    }
    if (assumed->alignment > 0)
        kt_text_printf(&text, "%s `align: %zu` on its buffers", joint, assumed->alignment);
    kt_text_puts(&text, ", which callers must then keep to.");
    return kt_text_finish(&text, audit->arena);
}

ktune_status kt_remedy_find(const char **out, kt_audit audit, ktune_error *err)
{
    *out = NULL;
    for (int round = 0; round < MAX_AUDITS; round++) {
        kt_result result;
        kt_job failed;
        KT_TRY(kt_audit_run(&result, &failed, &audit, err));
        /* If it passes as it is, the failure was intermittent, and no constraint will help. */
        if (result.outcome == KT_OUTCOME_OK)
            return round > 0 ? KT_GOT(*out = describe(&audit), err) : KTUNE_OK;
        if (result.outcome == KT_OUTCOME_TIMED_OUT || !tighten(&audit.assumed, &audit, &failed))
            break;
    }
    return KTUNE_OK;
}
