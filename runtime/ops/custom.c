/* A user's reductions. Each is a value of the spaces' key `op`: see kernels/custom_operator.cuh. */
#include "runtime/ops/handle.h"

#include <string.h>

enum { MAX_EXPRESSION = 1000 };

/* The compiler would find these faults too, but in ktune's code, far from their cause. */
static ktune_status check_expression(const char *role, const char *text, ktune_error *err)
{
    int depth = 0;
    const char *fault = !text                             ? "is NULL"
                        : text[strspn(text, " ")] == '\0' ? "is empty"
                        : strlen(text) > MAX_EXPRESSION   ? "has over 1,000 characters"
                        : strpbrk(text, "\n\r")           ? "has several lines"
                        : strstr(text, "//")              ? "has a // comment"
                                                          : NULL;
    for (const char *c = text; !fault && *c != '\0' && depth >= 0; c++)
        depth += (*c == '(') - (*c == ')');
    if (!fault && depth != 0)
        fault = "has unbalanced parentheses";
    return fault ? kt_fail(err, KTUNE_ERROR_INVALID, "the reduction's %s %s", role, fault)
                 : KTUNE_OK;
}

ktune_status ktune_handle_add_reduction(ktune_reduction *out, ktune_handle *handle, const char *map,
                                        const char *combine, const char *identity, ktune_error *err)
{
    KT_SCOPED(kt_text) text = {0};
    if (!out || !handle)
        return kt_fail(
            err, KTUNE_ERROR_INVALID,
            "ktune_handle_add_reduction() needs a handle, and somewhere to put the reduction");
    KT_TRY(check_expression("map", map, err));
    KT_TRY(check_expression("combine", combine, err));
    KT_TRY(check_expression("identity", identity, err));
    kt_text_printf(&text, "custom((%s), (%s), (%s))", map, combine, identity);
    if (text.failed)
        return kt_no_memory(err);

    size_t index = 0;
    while (index < handle->operators.count && !kt_streq(handle->operators.items[index], text.data))
        index++;
    if (index > KTUNE_LAST_CUSTOM - KTUNE_FIRST_CUSTOM)
        return kt_fail(err, KTUNE_ERROR_INVALID, "the handle has too many reductions");
    if (index == handle->operators.count)
        KT_TRY(kt_strings_add(&handle->operators, kt_arena_strdup(&handle->arena, text.data),
                              &handle->arena, err));
    *out = (ktune_reduction)(KTUNE_FIRST_CUSTOM + index);
    return KTUNE_OK;
}
