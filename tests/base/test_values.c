/* Values, lines of settings, element types and suggestions. */
#include "tests/support/support.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/expr/type.h"
#include "base/util/suggest.h"
#include "tuner/domain/random.h"

static kt_value parse(const char *text)
{
    kt_value value = {0};
    assert_ok(kt_value_parse(&value, text, KT_NOWHERE, &test_err));
    return value;
}

static const char *canonical(const char *line)
{
    kt_settings settings;
    assert_ok(kt_settings_parse(&settings, line, &test_arena, &test_err));
    return kt_settings_canonical(&settings, &test_arena);
}

static void a_size_has_many_spellings(void **state)
{
    static const char *const spellings[] = {"1048576", "1_048_576", "2^20",     "2**20",
                                            "1<<20",   "1Mi",       "1024Ki",   "0x100000",
                                            "+1Mi",    "(2^10)^2",  "2 * 0.5Mi"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(spellings); i++)
        if (parse(spellings[i]).kind != KT_INT || parse(spellings[i]).integer != 1048576)
            fail_msg("%s is misread", spellings[i]);
}

static void a_lone_value_has_the_kind_that_it_looks(void **state)
{
    static const struct {
        const char *text;
        kt_kind kind;
        const char *spelling;
    } cases[] = {
        {"1e6", KT_INT, "1000000"},
        {"-5", KT_INT, "-5"},
        {"9223372036854775807", KT_INT, "9223372036854775807"},
        {"-9223372036854775808", KT_INT, "-9223372036854775808"},
        {"2.0", KT_FLOAT, "2.0"},
        {"-1e-3", KT_FLOAT, "-0.001"},
        {"True", KT_BOOL, "true"},
        {"no", KT_STRING, "no"},
        {"4x4", KT_STRING, "4x4"},
        {"1M", KT_STRING, "1M"},
        {"2-stage", KT_STRING, "2-stage"},
        {"-O3", KT_STRING, "-O3"},
        {"-", KT_STRING, "-"},
        {"", KT_STRING, ""},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_value value = parse(cases[i].text);
        assert_string_equal(kt_value_format(&value, &(kt_value_text){0}), cases[i].spelling);
        assert_int_equal(value.kind, cases[i].kind);
    }
}

static void a_number_with_no_value_is_not_taken_for_a_word(void **state)
{
    static const char *const cases[][2] = {
        {"9223372036854775808", "overflows"}, {"2^63", "overflows"},
        {"9000000Ti", "overflows"},           {"1e999", "overflows"},
        {"1/0", "divides by zero"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(kt_value_parse(&(kt_value){0}, cases[i][0], KT_NOWHERE, &test_err),
                     KTUNE_ERROR_INVALID, cases[i][1]);
}

static void large_sizes_are_spelt_short(void **state)
{
    static const char *const cases[][2] = {
        {"512", "512"},         {"1024", "2^10"},     {"3072", "3Ki"},    {"1e6", "1000000"},
        {"104857600", "100Mi"}, {"3*2^50", "3072Ti"}, {"-1024", "-1024"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_value value = parse(cases[i][0]);
        assert_string_equal(kt_value_format_size(&value, &(kt_value_text){0}), cases[i][1]);
    }
}

static kt_value random_value(kt_random *random)
{
    static const char letters[] = "01e.^-\"\\\n ,=nKi#";
    const uint64_t bits = kt_random_bits(random);
    char word[6] = "";
    double real;
    memcpy(&real, &bits, sizeof real);
    for (size_t i = kt_random_below(random, sizeof word); i-- > 0;)
        word[i] = letters[kt_random_below(random, strlen(letters))];
    const kt_value choices[] = {kt_int((int64_t)bits >> bits % 64), kt_bool(bits % 2),
                                kt_float(isfinite(real) ? real : 0),
                                kt_string(test_format("%s", word))};
    return choices[kt_random_below(random, KT_COUNT(choices))];
}

static void any_value_reads_back_from_a_line_of_settings(void **state)
{
    kt_random random = {1};
    (void)state;
    for (int round = 0; round < 20000; round++) {
        const kt_value value = random_value(&random);
        kt_settings settings = {&(kt_setting){"v", value}, 1};
        const char *line = kt_settings_canonical(&settings, &test_arena);
        assert_ok(kt_settings_parse(&settings, line, &test_arena, &test_err));
        const kt_value *found = kt_settings_find(&settings, "v");
        if (settings.count != 1 || found->kind != value.kind || !kt_value_equal(found, &value))
            fail_msg("%s is misread", line);
    }
}

static void equal_settings_have_one_spelling(void **state)
{
    (void)state;
    assert_string_equal(canonical(" type=\"f32\",n=1Ki\tfast=TRUE\r\n"),
                        "fast=true n=1024 type=f32");
    assert_string_equal(canonical("b=\"12\" a=\"two words\""), "a=\"two words\" b=\"12\"");
    assert_string_equal(canonical(" "), "");
}

static void bad_settings_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"n", "expected name=value at 'n'"}, {"=4", "expected name=value"},
        {"n=1,000", "name=value at '000'"},  {"n= m=1", "n: a value is missing"},
        {"n=1 n=1", "'n' is given twice"},   {"w=\"open\\\"", "never closed"},
        {"n=2^64", "n: '2^64' overflows"},
    };
    const char *many = "";
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(kt_settings_parse(&(kt_settings){0}, cases[i][0], &test_arena, &test_err),
                     KTUNE_ERROR_INVALID, cases[i][1]);
    for (int i = 0; i <= 256; i++)
        many = test_format("%s k%d=1", many, i);
    assert_fails(kt_settings_parse(&(kt_settings){0}, many, &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "over 256 settings");
}

/* An application may choose any locale. This one is built here, since few machines have it. */
static void numbers_keep_their_point_in_a_locale_with_a_decimal_comma(void **state)
{
    (void)state;
    if (test_shell("localedef -i de_DE -f ISO-8859-1 ./de_DE").status != 0)
        skip();
    setenv("LOCPATH", test_path(""), 1);
    assert_non_null(setlocale(LC_NUMERIC, "de_DE"));
    const char *line = canonical("a=0.25 b=1.5Ki c=1e-7");
    const char *own = test_format("%.1f", 0.5);
    setlocale(LC_NUMERIC, "C");
    assert_string_equal(line, "a=0.25 b=1536 c=1.0e-07");
    assert_string_equal(own, "0,5");
}

static void types_go_by_their_own_names_and_by_cs(void **state)
{
    static const char *const cases[][3] = {
        {"int8_t", "i8", "signed char"},
        {"unsigned", "u32", "unsigned int"},
        {"size_t", "u64", "unsigned long long"},
        {"half", "f16", "__half"},
        {"bf16", "bf16", "__nv_bfloat16"},
        {"double", "f64", "double"},
        {"__nv_fp8_e4m3", "f8e4m3", "__nv_fp8_e4m3"},
        {"cuComplex", "c64", "float2"},
        {"float2", "float2", "float2"},
        {"__half2", "half2", "half2"},
    };
    kt_type type;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        assert_ok(kt_type_parse(&type, cases[i][0], KT_NOWHERE, &test_err));
        assert_string_equal(kt_type_name(type), cases[i][1]);
        assert_string_equal(kt_type_c_name(type), cases[i][2]);
    }
    assert_fails(kt_type_parse(&type, "fp32", KT_NOWHERE, &test_err), KTUNE_ERROR_INVALID,
                 "unknown type 'fp32'; did you mean 'f32'?");
}

static void a_value_becomes_an_element_only_if_it_fits(void **state)
{
    static const struct {
        const char *value;
        kt_type type;
        bool fits;
        kt_bits bits;
    } cases[] = {
        {"-128", KT_I8, true, 0x80},      {"128", KT_I8, false, 0},
        {"255.0", KT_U8, true, 0xFF},     {"256", KT_U8, false, 0},
        {"-1", KT_U64, false, 0},         {"2^31", KT_I32, false, 0},
        {"-1", KT_I64, true, ~0ULL},      {"0.5", KT_I32, false, 0},
        {"65504", KT_F16, true, 0x7BFF},  {"65520", KT_F16, false, 0},
        {"2^-24", KT_F16, true, 1},       {"-2", KT_BF16, true, 0xC000},
        {"1", KT_F32, true, 0x3F800000},  {"1e39", KT_F32, false, 0},
        {"word", KT_F64, false, 0},       {"true", KT_BOOLEAN, true, 1},
        {"2", KT_BOOLEAN, false, 0},      {"464", KT_F8E4M3, true, 0x7E},
        {"465", KT_F8E4M3, false, 0},     {"-2^-9", KT_F8E4M3, true, 0x81},
        {"17", KT_F8E4M3, true, 0x58},    {"19", KT_F8E4M3, true, 0x5A},
        {"57344", KT_F8E5M2, true, 0x7B}, {"61440", KT_F8E5M2, false, 0},
        {"2^-16", KT_F8E5M2, true, 1},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_value value = parse(cases[i].value);
        kt_bits bits = 0;
        const bool fits = kt_element_from_value(&bits, cases[i].type, &value);
        if (fits != cases[i].fits || (fits && bits != cases[i].bits))
            fail_msg("%s as %s", cases[i].value, kt_type_name(cases[i].type));
    }
}

static void every_fp8_number_survives_a_round_trip(void **state)
{
    size_t nans = 0;
    (void)state;
    for (kt_type type = KT_F8E4M3; type <= KT_F8E5M2; type++) {
        for (kt_bits bits = 0; bits < 256; bits++) {
            const double real = kt_element_to_double(type, bits);
            if (real != real)
                nans++;
            else
                assert_int_equal(kt_element_from_double(type, real), bits);
        }
    }
    assert_int_equal(nans, 2 + 6);
}

static void a_near_name_is_suggested_and_else_all_are_listed(void **state)
{
    static const char *const names[] = {"block", "blocks_per_sm", "items", NULL};
    static const char *const cases[][2] = {
        {"blokc", "; did you mean 'block'?"},
        {"ITEM", "; did you mean 'items'?"},
        {"blocksPerSM", "; did you mean 'blocks_per_sm'?"},
        {"unroll", "; choose from: block, blocks_per_sm, items"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_error err = {0};
        kt_suggest(&err, cases[i][0], names);
        assert_string_equal(err.message, cases[i][1]);
    }
    kt_suggestion many = {.typed = "zzz"};
    for (int i = 0; i < 100; i++)
        kt_suggestion_add(&many, test_format("name%d", i));
    assert_string_equal(strrchr(many.known, ','), ", ...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_has_many_spellings),
        cmocka_unit_test(a_lone_value_has_the_kind_that_it_looks),
        cmocka_unit_test(a_number_with_no_value_is_not_taken_for_a_word),
        cmocka_unit_test(large_sizes_are_spelt_short),
        cmocka_unit_test(any_value_reads_back_from_a_line_of_settings),
        cmocka_unit_test(equal_settings_have_one_spelling),
        cmocka_unit_test(bad_settings_are_refused),
        cmocka_unit_test(numbers_keep_their_point_in_a_locale_with_a_decimal_comma),
        cmocka_unit_test(types_go_by_their_own_names_and_by_cs),
        cmocka_unit_test(a_value_becomes_an_element_only_if_it_fits),
        cmocka_unit_test(every_fp8_number_survives_a_round_trip),
        cmocka_unit_test(a_near_name_is_suggested_and_else_all_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
