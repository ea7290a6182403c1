#include "tests/support/support.h"

#include <string.h>

#include "base/expr/type.h"
#include "tuner/io/npy.h"

#define DICT(descr, order, shape)                                                                  \
    "{'descr': '" descr "', 'fortran_order': " order ", 'shape': " shape ", }  \n"
#define BYTES(literal) literal, sizeof(literal) - 1

static kt_text npy_file(int version, const char *dict, const char *data, size_t size)
{
    const uint32_t length = (uint32_t)strlen(dict);
    kt_text file = {0};
    kt_text_printf(&file, "\x93NUMPY%c%c", version, 0);
    kt_text_add(&file, &length, version == 1 ? 2 : 4);
    kt_text_puts(&file, dict);
    kt_text_add(&file, data, size);
    const size_t total = file.size;
    return (kt_text){.size = total, .data = kt_text_finish(&file, &test_arena)};
}

static ktune_status parse(kt_npy *out, int version, const char *dict, const char *data, size_t size)
{
    const kt_text file = npy_file(version, dict, data, size);
    return kt_npy_parse(out, file.data, file.size, "a.npy", &test_arena, &test_err);
}

/* As in "i16: 1 -2". */
static const char *spell(const kt_npy *array)
{
    const size_t size = kt_type_size(array->type);
    const char *text = test_format("%s:", kt_type_name(array->type));
    for (size_t i = 0; i < array->count; i++) {
        kt_bits bits = 0;
        memcpy(&bits, (const char *)array->elements + i * size, size);
        text =
            test_format("%s %s", text, kt_element_format(array->type, bits, &(kt_value_text){0}));
    }
    return text;
}

static void arrays_read_as_numpy_flattens_them(void **state)
{
    static const struct {
        const char *dict, *data;
        size_t size;
        const char *expected;
    } cases[] = {
        {DICT("|i1", "False", "(2,)"), BYTES("\1\xFE"), "i8: 1 -2"},
        {DICT("<i2", "False", "(1,)"), BYTES("\xFE\xFF"), "i16: -2"},
        {DICT(">i4", "False", "(1,)"), BYTES("\0\0\1\2"), "i32: 258"},
        {DICT(">i8", "False", "()"), BYTES("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFD"), "i64: -3"},
        {DICT("|b1", "False", "(2,)"), BYTES("\1\0"), "bool: 1 0"},
        {DICT(">u2", "False", "(2,)"), BYTES("\1\0\0\1"), "u16: 256 1"},
        {DICT("=u4", "False", "(1L,)"), BYTES("\7\0\0\0"), "u32: 7"},
        {DICT("<u8", "False", "(1,)"), BYTES("\0\0\0\0\0\0\0\x80"), "u64: 9223372036854775808"},
        {DICT("<f2", "False", "(1,)"), BYTES("\0\x3E"), "f16: 1.5"},
        {DICT("<V2", "False", "(1,)"), BYTES("\xC0\x3F"), "bf16: 1.5"},
        {DICT(">f4", "False", "(1,)"), BYTES("\x3F\xC0\0\0"), "f32: 1.5"},
        {DICT("<f8", "False", "(1, 1)"), BYTES("\0\0\0\0\0\0\xF8\xBF"), "f64: -1.5"},
        {DICT("<f4", "True", "(3, 0)"), BYTES(""), "f32:"},
        {DICT("|u1", "False", "(2, 3)"), BYTES("\1\2\3\4\5\6"), "u8: 1 2 3 4 5 6"},
        {DICT("|u1", "True", "(2, 3)"), BYTES("\1\4\2\5\3\6"), "u8: 1 2 3 4 5 6"},
        {DICT(">u2", "True", "(2, 1, 2)"), BYTES("\0\1\0\3\0\2\0\4"), "u16: 1 2 3 4"},
        {"{\"shape\":(1),\"fortran_order\":False,\"descr\":\"u1\"}", BYTES("\7"), "u8: 7"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        for (int version = 1; version <= 3; version++) {
            kt_npy array;
            assert_ok(parse(&array, version, cases[i].dict, cases[i].data, cases[i].size));
            assert_string_equal(spell(&array), cases[i].expected);
        }
    }
}

static void bad_files_are_refused_with_the_cause(void **state)
{
    static const struct {
        int version;
        const char *dict, *words;
    } cases[] = {
        {4, DICT("<f4", "False", "(1,)"), "a.npy: this is version 4"},
        {1, DICT("<f4", "False", "(2,)"),
         "cut short: its shape needs 8 bytes of data, and it has 4"},
        {1, DICT("<f2", "False", "(1,)"), "more than one array"},
        {1, DICT("<f4", "False", "(4294967296, 4294967296)"), "impossibly large"},
        {1, DICT("<f4", "False", "(99999999999999999999,)"), "damaged"},
        {1, DICT("<f4", "False", "(-1,)"), "damaged"},
        {1, DICT("<f4", "Maybe", "(1,)"), "damaged"},
        {1, "{'descr': '<f4', 'shape': (1,), 'shape': (1,)}", "damaged"},
        {1, DICT("<c32", "False", "(1,)"), "the dtype is '<c32'"},
        {1, DICT("|O", "False", "(1,)"), "the dtype is '|O'"},
        {1, DICT("<f16", "False", "(1,)"), "the dtype is '<f16'"},
        {1, "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "records"},
    };
    kt_npy array;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(parse(&array, cases[i].version, cases[i].dict, BYTES("\0\0\0\0")),
                     KTUNE_ERROR_INVALID, cases[i].words);
}

static void a_file_cut_anywhere_is_refused(void **state)
{
    const kt_text file = npy_file(2, DICT("<i2", "False", "(2,)"), BYTES("\1\0\2\0"));
    kt_npy array;
    (void)state;
    for (size_t size = 0; size < file.size; size++)
        assert_fails(kt_npy_read(&array, test_write_bytes("cut.npy", file.data, size), KT_I16,
                                 &test_arena, &test_err),
                     KTUNE_ERROR_INVALID,
                     size == 0  ? "empty"
                     : size < 8 ? "not a .npy file"
                                : "cut short");
}

static ktune_status reread(kt_npy *out, kt_type from, const void *elements, size_t count,
                           kt_type to)
{
    assert_ok(kt_npy_write(test_path("saved"), from, elements, count, &test_err));
    return kt_npy_read(out, test_path("saved"), to, &test_arena, &test_err);
}

static void types_change_only_where_the_values_fit(void **state)
{
    kt_npy array;
    (void)state;
    assert_ok(reread(&array, KT_I64, (int64_t[]){-1, 300}, 2, KT_I16));
    assert_string_equal(spell(&array), "i16: -1 300");
    assert_ok(reread(&array, KT_F64, (double[]){0.1, __builtin_inf()}, 2, KT_F32));
    assert_string_equal(spell(&array), "f32: 0.100000001 inf");
    assert_ok(reread(&array, KT_BF16, (uint16_t[]){0x3FC0}, 1, KT_BF16));
    assert_string_equal(spell(&array), "bf16: 1.5");
    assert_fails(reread(&array, KT_I64, (int64_t[]){1, -1}, 2, KT_U32), KTUNE_ERROR_INVALID,
                 "element 1 is -1, which does not fit u32");
    assert_fails(reread(&array, KT_U64, (uint64_t[]){UINT64_MAX}, 1, KT_I64), KTUNE_ERROR_INVALID,
                 "does not fit i64");
    assert_fails(reread(&array, KT_F32, (float[]){1e6F}, 1, KT_F16), KTUNE_ERROR_INVALID,
                 "does not fit f16");
    assert_fails(reread(&array, KT_F32, (float[]){1}, 1, KT_I32), KTUNE_ERROR_INVALID,
                 "the array is f32, but i32 is needed");
}

static void components_are_converted_one_by_one(void **state)
{
    static const float numbers[] = {1, -2, 0.5F, 448};
    kt_npy array;
    (void)state;
    assert_ok(reread(&array, KT_C128, (double[]){1, -2, 0.5, 448}, 2, KT_C64));
    assert_true(array.type == KT_C64 && array.count == 2);
    assert_memory_equal(array.elements, numbers, sizeof numbers);
    assert_ok(parse(&array, 1, DICT(">c8", "False", "(1,)"), BYTES("\x3F\x80\0\0\xC0\0\0\0")));
    assert_memory_equal(array.elements, numbers, sizeof(float[2]));
    assert_ok(reread(&array, KT_F32, numbers, 4, KT_F8E4M3));
    assert_string_equal(spell(&array), "f8e4m3: 1 -2 0.5 448");
    assert_ok(reread(&array, KT_F8E5M2, (uint8_t[]){0x3C}, 1, KT_F8E5M2));
    assert_string_equal(spell(&array), "f8e5m2: 1");

    kt_type float4;
    assert_true(kt_type_find(&float4, "float4"));
    assert_ok(reread(&array, float4, numbers, 1, float4));
    assert_contains(test_read(test_path("saved"), NULL) + 10, "'shape': (1, 4)");
    assert_true(array.type == float4 && array.count == 1);
    assert_fails(reread(&array, KT_F32, numbers, 3, float4), KTUNE_ERROR_INVALID,
                 "3 numbers are not a whole number of float4 elements");
    assert_fails(reread(&array, KT_C64, numbers, 2, KT_F32), KTUNE_ERROR_INVALID,
                 "the array is complex, but f32 is needed");
    assert_fails(reread(&array, KT_U8, (uint8_t[]){1, 2}, 2, KT_BOOLEAN), KTUNE_ERROR_INVALID,
                 "element 1 is 2, which does not fit bool");
}

static void other_files_are_raw(void **state)
{
    const char *path = test_write_bytes("a.bin", BYTES("\1\0\2\0\3\0"));
    kt_npy array;
    (void)state;
    assert_ok(kt_npy_read(&array, path, KT_I16, &test_arena, &test_err));
    assert_string_equal(spell(&array), "i16: 1 2 3");
    assert_fails(kt_npy_read(&array, path, KT_F32, &test_arena, &test_err), KTUNE_ERROR_INVALID,
                 "6 bytes are not a whole number of f32 elements");
    assert_fails(kt_npy_read(&array, test_write("a.npz", "PK\3\4"), KT_U8, &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "an .npz archive");
    assert_fails(kt_npy_read(&array, test_path("."), KT_U8, &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "not a plain file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_read_as_numpy_flattens_them),
        cmocka_unit_test(bad_files_are_refused_with_the_cause),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(types_change_only_where_the_values_fit),
        cmocka_unit_test(components_are_converted_one_by_one),
        cmocka_unit_test(other_files_are_raw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
