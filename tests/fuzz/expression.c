/* Text as an expression, as a lone value, and as a line of settings. */
#include "tests/fuzz/fuzz.h"

#include "base/expr/expr.h"
#include "base/expr/settings.h"

static const kt_place start = {"text", 1, 1};

/* The names are a to d. */
static ktune_status find_name(void *arena, const char *name, kt_place place, const kt_expr **out)
{
    (void)place;
    return KT_GOT(*out = kt_expr_slot(arena, (size_t)(name[0] - 'a') % 4), NULL);
}

static void check_spelling(const kt_value *value)
{
    kt_value_text room;
    kt_value again;
    if (value->kind == KT_STRING)
        return;
    FUZZ_REQUIRE(kt_value_parse(&again, kt_value_format_size(value, &room), start, NULL) ==
                 KTUNE_OK);
    FUZZ_REQUIRE(again.kind == value->kind && kt_value_equal(&again, value));
}

static void check_formula(const char *text, kt_arena *arena, ktune_error *err)
{
    const kt_value slots[] = {kt_int(256), kt_int(-3), kt_float(0.5), kt_string("f32")};
    const bool is_free[] = {true, false, false, true};
    const kt_names names = {find_name, arena};
    kt_formula formula;
    kt_value direct;
    kt_value bound;
    if (!fuzz_accepted(kt_formula_parse(&formula, text, start, &names, arena, err), err, "text:1:"))
        return;
    const kt_fault fault = kt_eval(formula.tree, slots, &direct);
    FUZZ_REQUIRE(kt_eval(kt_expr_bind(arena, formula.tree, slots, is_free), slots, &bound) ==
                 fault);
    if (fault != KT_FAULT_NONE)
        return;
    FUZZ_REQUIRE(kt_value_equal(&direct, &bound));
    check_spelling(&direct);
}

static void check_settings(const char *text, kt_arena *arena, ktune_error *err)
{
    kt_settings settings;
    if (!fuzz_accepted(kt_settings_parse(&settings, text, arena, err), err, ""))
        return;
    const char *canonical = kt_settings_canonical(&settings, arena);
    FUZZ_REQUIRE(kt_settings_parse(&settings, canonical, arena, err) == KTUNE_OK);
    FUZZ_REQUIRE(kt_streq(kt_settings_canonical(&settings, arena), canonical));
}

void fuzz_one(const uint8_t *bytes, size_t size, kt_arena *arena, ktune_error *err)
{
    const char *text = kt_arena_copy(arena, bytes, size);
    kt_value value;
    check_formula(text, arena, err);
    check_settings(text, arena, err);
    if (fuzz_accepted(kt_value_parse(&value, text, start, err), err, "text:1:"))
        check_spelling(&value);
}
