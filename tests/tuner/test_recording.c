#include "tests/support/support.h"

#include <math.h>

#include "tuner/recording/recording.h"

static const char plain[] = "block,ratio,finish,time_ms\n"
                            "1024,0.5,tree,1.25\n"
                            "64,2.0,atomic,\n"
                            "64,0.5,tree,1234.5\n";

static ktune_status try_read(kt_recording *out, const char *text)
{
    return kt_recording_read(out, test_write("sum.h100.csv", text), &test_arena, &test_err);
}

static kt_recording read_text(const char *text)
{
    kt_recording recording;
    assert_ok(try_read(&recording, text));
    return recording;
}

static void a_recording_gives_its_values_and_times(void **state)
{
    const kt_recording recording = read_text(plain);
    (void)state;
    assert_int_equal(recording.columns.count, 3);
    assert_int_equal(recording.row_count, 3);
    assert_string_equal(recording.columns.items[2], "finish");
    assert_true(kt_recording_cell(&recording, 0, 0)->kind == KT_INT &&
                kt_recording_cell(&recording, 0, 0)->integer == 1024);
    assert_true(kt_recording_cell(&recording, 1, 1)->kind == KT_FLOAT &&
                kt_recording_cell(&recording, 1, 1)->real == 2);
    assert_string_equal(kt_recording_cell(&recording, 1, 2)->string, "atomic");
    assert_true(recording.times_us[0] == 1250 && isinf(recording.times_us[1]));
    assert_int_not_equal(read_text("a,time_ms\n1,2\n").hash, read_text("a,time_ms\n1,3\n").hash);
    assert_int_not_equal(read_text("a,b,time_ms\n1,2,3\n").hash,
                         read_text("b,a,time_ms\n1,2,3\n").hash);
}

static void the_file_names_the_space_and_the_gpu(void **state)
{
    static const char *const cases[][3] = {
        {"a.b/sum.h100.csv", "sum", "h100"},
        {"sum.csv", "sum", NULL},
        {"sum.RTX 4090 v1.2.CSV", "sum", "RTX 4090 v1.2"},
        {"sum", "sum", NULL},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_recording found;
        assert_ok(
            kt_recording_read(&found, test_write(cases[i][0], plain), &test_arena, &test_err));
        assert_string_equal(found.space_name, cases[i][1]);
        if (cases[i][2])
            assert_string_equal(found.gpu_name, cases[i][2]);
        else
            assert_null(found.gpu_name);
    }
}

static void every_way_to_save_a_table_reads_the_same(void **state)
{
    static const char *const cases[] = {
        "\xEF\xBB\xBF"
        "block,ratio,finish,time_ms\r\n1024,0.5,tree,1.25\r\n64,2,atomic,\r\n64,.5,tree,1234.5",
        "sep=;\nblock;ratio;finish;time_ms\n1.024;0,5;tree;1,25\n64;2;atomic;\n64;0,5;tree;1.234,5",
        "Sum, on an H100\n\nblock\tratio\tfinish\tTime_ms\t\n1 024\t0.5\ttree\t1.25\t\n\t\t\t\t\n"
        "64\t2.0\tatomic\tNaN\n# done at night\n64\t0.5\ttree\t1.2345e3\n\n",
        "\"block\", \"ratio\", \"finish\", \"time_ms\"\n\"1,024\", 0.5, \"tree\" , 1.250\n"
        "64, 2, atomic\n64, 0.5, tree\xC2\xA0, \"1,234.5\"\n",
        "block,ratio,finish,time_ms\n1024,\"0,5\",tree,\"1,25\"\n64,2,atomic,NA\n"
        "64,\"0,5\",tree,\"1234,5\"\n",
        ",finish,time_ms,ratio,block\n0,tree,1234.5,0.5,64.0\n1,atomic,,2.0,64.0\n"
        "2,tree,1.25,0.5,1024.0\n",
        "5 \xB5s \"or\" less\nblock|ratio|finish|time_ms\n1024|0.5|tree|1.25\n# "
        "caf\xE9\n\xEF\xBB\xBF\"block\"|ratio|finish|time_ms\n64|2|atomic|\n64|0.5|tree|1234.5\n",
        "# block,ratio,finish,time_ms\n2^10,0.5,tree,1.25\n64,2,atomic,\n"
        "block,ratio,finish,time_ms\n64,2,atomic,\n64,0.5,tree,1234.5\n",
    };
    const uint64_t expected = read_text(plain).hash;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_recording recording = read_text(cases[i]);
        if (recording.hash != expected || recording.row_count != 3)
            fail_msg("misread:\n%s", cases[i]);
    }
}

static void another_encoding_is_refused_with_the_cure(void **state)
{
    static const char utf16[] = "\xFF\xFEn\0,\0t\0i\0m\0e\0_\0m\0s\0\n\0";
    kt_recording recording;
    (void)state;
    assert_fails(kt_recording_read(&recording, test_write_bytes("w.csv", utf16, sizeof utf16 - 1),
                                   &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "as in UTF-16 or a binary file; save the file as UTF-8");
}

static void a_bad_file_is_refused_with_the_place_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"\n", "sum.h100.csv: the file is empty"},
        {"a,time\n1,2\n", ":1:1: there is no header row with a column 'time_ms'"},
        {"time_ms\n1\n", ":1:1: there must be a column for each param"},
        {"a,time_ms\n\n", ":1:1: there are no rows"},
        {"a,a,time_ms\n1,1,1\n", ":1:3: there are two params called 'a'"},
        {"a,time_ms,TIME_MS\n1,1,1\n", ":1:11: there are two columns called 'time_ms'"},
        {"block size,time_ms\n1,1\n", ":1:1: 'block size' cannot name a param"},
        {"a,time_ms\n1,2,5\n", ":2:5: '5' has no column in the header; a decimal comma needs"},
        {"a,b,time_ms\n1\n", ":2:2: this row ends before its 'b'"},
        {"a,b,time_ms\n1,2,3\n1,3", ":3:4: this row ends before its 'time_ms'"},
        {"a,b,time_ms\n1,,3\n", ":2:3: 'b' has no value"},
        {"a,time_ms\n\xC3\xA9,fast\n", ":2:3: 'fast' is not a time"},
        {"a,time_ms\n1,2\n#DIV/0!,3\n", ":3:1: '#DIV/0!' is a spreadsheet's error"},
        {"a,time_ms\n\xEF\xBC\x91,3\n", "has full-width digits"},
        {"a,time_ms\n1,0\n", ":2:3: '0' is not a time"},
        {"a,time_ms\n1,-1.5\n", ":2:3: '-1.5' is not a time"},
        {"a,time_ms\n1,1e999\n", ":2:3: '1e999' overflows"},
        {"a,time_ms\n1,1e308\n", ":2:3: '1e308' is not a time"},
        {"a,time_ms\n1,\"1,234\"\n", ":2:3: the comma in '1,234' could mark decimals or thousands"},
        {"a,time_ms\n1,2\n\n1.0,3\n", ":4:1: line 2 has this config too, with another time"},
        {"a,time_ms\n\"1,2\n", ":2:1: this quote is never closed"},
        {"a,time_ms\n\"x\"y,2\n", ":2:4: quotes must enclose the whole cell"},
        {"a,time_ms\n1,2\n\xE9,2\n", ":3:1: this row is not UTF-8; save the file as UTF-8"},
        {"a,b,time_ms\n1,2,3\nb,a,time_ms\n1,3,3\n", ":3:5: 'time_ms' is not a time"},
    };
    kt_recording recording;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(try_read(&recording, cases[i][0]), KTUNE_ERROR_INVALID, cases[i][1]);
    assert_fails(try_read(&recording, test_format("a,time_ms\n%0300d,1\n", 1)), KTUNE_ERROR_INVALID,
                 ":2:1: this cell has over 255 bytes");
    assert_fails(kt_recording_read(&recording, test_path("none.csv"), &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "none.csv");
}

static void a_recording_makes_a_bare_space_of_its_own(void **state)
{
    const kt_recording recording = read_text(plain);
    kt_settings problem;
    kt_space *space;
    kt_prior rows;
    (void)state;
    assert_ok(kt_settings_parse(&problem, "type=f32 n=1Ki", &test_arena, &test_err));
    assert_ok(kt_recording_space(&space, &recording, &problem, &test_arena, &test_err));
    assert_true(kt_space_is_bare(space));
    assert_string_equal(space->name, "sum");
    assert_int_equal(space->shapes[0].values[1].items[0].integer, 1024);
    assert_ok(kt_recording_configs(&rows, NULL, &recording, space, &test_arena, &test_err));
    assert_int_equal(rows.count, 3);
    assert_memory_equal(rows.configs, ((kt_choice[]){1, 0, 1, 0, 1, 0, 0, 0, 1}),
                        9 * sizeof(kt_choice));

    assert_ok(kt_recording_space(&space, &recording, &(kt_settings){0}, &test_arena, &test_err));
    assert_int_equal(space->key_count, 0);
}

static ktune_status try_configs(kt_prior *out, const char *params)
{
    const kt_recording recording = read_text(plain);
    const kt_space *space =
        test_space(test_format("name: s\nsource: kernel.cu\nparams: {%s}\nmacros: all\n"
                               "args: {y: {type: f32, count: 1, role: out}}\n"
                               "launch: {kernel: k, grid: 1, block: 32, args: [y]}\n",
                               params),
                   "");
    return kt_recording_configs(out, NULL, &recording, space, &test_arena, &test_err);
}

static void rows_become_configs_of_a_given_space(void **state)
{
    kt_prior rows;
    (void)state;
    assert_ok(
        try_configs(&rows, "finish: [tree, atomic], one: 1, ratio: [2, 0.5], block: [8, 64]"));
    assert_int_equal(rows.count, 2);
    assert_memory_equal(rows.configs, ((kt_choice[]){1, 0, 0, 1, 0, 0, 1, 1}),
                        8 * sizeof(kt_choice));
    assert_true(isinf(rows.times[0]) && rows.times[1] == 1234500);

    assert_fails(try_configs(&rows, "finish: tree, ratio: 2, blocks: 64"), KTUNE_ERROR_INVALID,
                 "sum.h100.csv: 's' has no param 'block'");
    assert_fails(try_configs(&rows, "finish: tree, ratio: 2, block: 64, items: [1, 2]"),
                 KTUNE_ERROR_INVALID, "sum.h100.csv: there is no column for the param 'items'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_gives_its_values_and_times),
        cmocka_unit_test(the_file_names_the_space_and_the_gpu),
        cmocka_unit_test(every_way_to_save_a_table_reads_the_same),
        cmocka_unit_test(another_encoding_is_refused_with_the_cure),
        cmocka_unit_test(a_bad_file_is_refused_with_the_place_and_cause),
        cmocka_unit_test(a_recording_makes_a_bare_space_of_its_own),
        cmocka_unit_test(rows_become_configs_of_a_given_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
