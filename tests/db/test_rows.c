/* What goes into the database comes out again. */
#include "base/util/hash.h"
#include "tests/db/sample.h"

static kt_space_row *list_spaces(kt_db *db, const char *name, size_t expected)
{
    kt_space_row *rows;
    size_t count;
    assert_ok(kt_db_list_spaces(db, &rows, &count, name, &test_arena, &test_err));
    assert_int_equal(count, expected);
    return rows;
}

static void a_gpu_is_its_name_capability_and_sm_count(void **state)
{
    (void)state;
    const sample s = sample_open("gpus.db");
    kt_gpu gpu = kt_gpu_typical(90);
    int64_t id;
    gpu.traits[KT_GPU_BANDWIDTH] = 7;
    assert_ok(kt_db_put_gpu(s.db, &id, &gpu, &test_err));
    assert_int_equal(id, s.gpu_id);
    kt_gpu slice = gpu;
    slice.traits[KT_GPU_SMS] = 16;
    assert_ok(kt_db_put_gpu(s.db, &id, &slice, &test_err));
    const kt_gpu named = kt_gpu_named("x'); DROP TABLE gpus; --");
    assert_ok(kt_db_put_gpu(s.db, &id, &named, &test_err));

    kt_gpu_row *rows;
    size_t count;
    assert_ok(kt_db_list_gpus(s.db, &rows, &count, &test_arena, &test_err));
    assert_int_equal(count, 3);
    assert_memory_equal(&rows[0].gpu, &slice, sizeof slice);
    assert_memory_equal(&rows[1].gpu, &gpu, sizeof gpu);
    assert_memory_equal(&rows[2].gpu, &named, sizeof named);
    kt_db_close(s.db);
}

static void a_space_is_read_back_with_its_sources_in_its_own_order(void **state)
{
    (void)state;
    sample s = sample_open("space.db");
    test_write("more.cuh", "// a header\n");
    const kt_space *stored = test_space(SAMPLE_YAML "options: [\"-DTEXT=\\\"a\\\\b\\tµ\\\"\"]\n",
                                        "#include \"more.cuh\"\n" SAMPLE_SOURCE);
    kt_space *loaded;
    assert_ok(kt_db_put_space(s.db, &s.space_id, stored, NULL, &test_err));
    assert_ok(kt_db_load_space(s.db, &loaded, s.space_id, &test_arena, &test_err));
    assert_int_equal(kt_node_hash(0, loaded->document), kt_node_hash(0, stored->document));
    assert_string_equal(loaded->keys[0].name, "type");
    assert_string_equal(loaded->sources.files[1].name, "more.cuh");
    assert_string_equal(loaded->sources.files[0].text, stored->sources.files[0].text);
    assert_fails(kt_db_load_space(s.db, &loaded, 99, &test_arena, &test_err), KTUNE_ERROR_NOT_FOUND,
                 "not in the database");
    kt_db_close(s.db);
}

static void revisions_are_listed_as_lookups_prefer_them(void **state)
{
    (void)state;
    const sample measured = sample_open("revisions.db");
    sample replayed = measured, empty = measured, newest = measured;
    sample *later[] = {&newest, &replayed, &empty};
    for (size_t i = 0; i < KT_COUNT(later); i++) {
        later[i]->space = test_space(SAMPLE_YAML, test_format("// %zu\n" SAMPLE_SOURCE, i));
        assert_ok(
            kt_db_put_space(measured.db, &later[i]->space_id, later[i]->space, NULL, &test_err));
    }
    sample_put(&measured, "type=f32 n=1", "block=64 mode=fast", KT_MEASURED);
    sample_put(&newest, "type=f32 n=1", "block=64 mode=fast", KT_IMPORTED);
    sample_put(&replayed, "type=f32 n=1", "block=64 mode=fast", KT_REPLAYED);

    const kt_space_row *rows = list_spaces(measured.db, "scale", 4);
    assert_int_equal(rows[0].id, newest.space_id);
    assert_int_equal(rows[1].revision, measured.space->revision);
    assert_true(rows[2].id == replayed.space_id && rows[2].is_replayed_only);
    assert_true(rows[3].id == empty.space_id && !rows[3].has_winners);

    assert_ok(kt_db_put_space(measured.db, &(int64_t){0}, measured.space, NULL, &test_err));
    rows = list_spaces(measured.db, NULL, 4);
    assert_int_equal(rows[0].id, measured.space_id);
    assert_string_equal(rows[0].path, test_path("space.yaml"));
    list_spaces(measured.db, "other", 0);
    kt_db_close(measured.db);
}

static void each_type_keeps_its_own_winner_and_the_best_origin_comes_first(void **state)
{
    (void)state;
    const sample s = sample_open("winners.db");
    sample_put(&s, "type=f32 n=1e6", "block=64 mode=plain", KT_REPLAYED);
    sample_put(&s, "type=f32 n=1e6", "block=64 mode=fast", KT_IMPORTED);
    sample_put(&s, "type=f32 n=1e6", "block=64 mode=fast", KT_MEASURED);
    sample_put(&s, "n=1000000 type=f32", "mode=fast block=256", KT_MEASURED);
    sample_put(&s, "type=f64 n=1e6", "block=128 mode=fast", KT_MEASURED);
    assert_string_equal(sample_winners(s.db, (kt_winner_filter){s.space_id, .strings = "type=f32"}),
                        "n=1000000 type=f32: block=256 mode=fast (measured)\n"
                        "n=1000000 type=f32: block=64 mode=fast (imported)\n"
                        "n=1000000 type=f32: block=64 mode=plain (replayed)\n");
    assert_string_equal(
        sample_winners(s.db, (kt_winner_filter){.problem = "n=1000000 type=f64", .is_brief = true}),
        "n=1000000 type=f64: block=128 mode=fast (measured)\n");
    assert_string_equal(sample_winners(s.db, (kt_winner_filter){.strings = "type=f16"}), "");
    assert_string_equal(sample_winners(s.db, (kt_winner_filter){.gpu = s.gpu_id + 1}), "");
    kt_db_close(s.db);
}

static ktune_status keep_winner(void *out, const kt_winner_row *winner)
{
    *(kt_winner_row *)out = *winner;
    return KTUNE_ERROR_UNSUPPORTED;
}

static void a_winner_keeps_every_number_and_a_visitor_can_end_the_walk(void **state)
{
    (void)state;
    const sample s = sample_open("numbers.db");
    kt_winner_row put = sample_winner(&s, "type=f32 n=1", "block=64 mode=fast"), got;
    put.spread = 0.125, put.default_us = 3, put.bytes = 4, put.flops = 5;
    put.trial_count = 6, put.settled_hash = UINT64_MAX, put.first_origin = KT_IMPORTED;
    assert_ok(kt_db_put_run(s.db, &put.run, &(kt_run_row){s.space_id, .gpu = s.gpu_id}, &test_err));
    assert_ok(kt_db_put_winner(s.db, &put, &test_err));
    assert_int_equal(kt_db_each_winner(s.db, &(kt_winner_filter){0}, keep_winner, &got, NULL),
                     KTUNE_ERROR_UNSUPPORTED);
    got.strings = put.strings, got.problem = put.problem, got.config = put.config;
    assert_non_null(got.started);
    got.started = NULL;
    assert_memory_equal(&got, &put, sizeof put);
    kt_db_close(s.db);
}

static ktune_status note_trial(void *text, const kt_trial_row *trial)
{
    const kt_result *r = &trial->result;
    kt_text_printf(text, "%s %s %g %g %d %d %d %s\n", trial->config, kt_outcome_name(r->outcome),
                   r->time_us, r->spread, r->samples, r->registers, r->shared_bytes,
                   r->detail ? r->detail : "-");
    return KTUNE_OK;
}

static void trials_are_grouped_into_series_and_read_oldest_first(void **state)
{
    (void)state;
    const sample s = sample_open("trials.db");
    int64_t runs[3];
    for (size_t i = 0; i < KT_COUNT(runs); i++) {
        const kt_run_row run = {s.space_id, s.gpu_id, .verify_hash = i == 1 ? 7 : 9};
        assert_ok(kt_db_put_run(s.db, &runs[i], &run, &test_err));
    }
    const kt_trial_row trials[] = {
        {runs[0], 0, "n=1", "b=2", .result = {KT_OUTCOME_OK, 1.5, 0.25, 3, 32, .shared_bytes = 64}},
        {runs[0], 1, "n=2", "b=2", .result = {KT_OUTCOME_OK, .time_us = 1}},
        {runs[1], 0, "n=1", "b=2", .result = {KT_OUTCOME_OK, .time_us = 1}},
        {runs[2], 0, "n=1", "b=1", .result = {KT_OUTCOME_CRASHED, .detail = "it's 700"}},
    };
    for (size_t i = 0; i < KT_COUNT(trials); i++)
        assert_ok(kt_db_put_trial(s.db, &trials[i], &test_err));

    kt_series *series;
    size_t count;
    kt_text text = {0};
    assert_ok(kt_db_list_series(s.db, &series, &count, "scale", &test_arena, &test_err));
    assert_int_equal(count, 3);
    assert_int_equal(series[0].trial_count, 2);
    assert_int_equal(series[1].verify_hash, 7);
    assert_string_equal(series[2].problem, "n=2");
    assert_ok(kt_db_each_trial(s.db, &series[0], note_trial, &text, &test_err));
    assert_string_equal(kt_text_finish(&text, &test_arena),
                        "b=2 ok 1.5 0.25 3 32 64 -\nb=1 crashed 0 0 0 0 0 it's 700\n");
    kt_db_close(s.db);
}

static ktune_status note_failure(void *text, const kt_trial_row *trial)
{
    const kt_failure *f = &trial->result.failure;
    kt_text_printf(text, "%s %s %s %g %s\n", kt_compiler_key(trial->compiler),
                   kt_stage_name(f->stage), f->cause ? kt_cause_name(f->cause) : "-", f->limit_s,
                   f->problem ? f->problem : "-");
    return KTUNE_OK;
}

/* The failures of the latest series, as a writer sees them. */
static const char *read_failures(const char *path)
{
    kt_db *db;
    kt_series *series;
    size_t count;
    kt_text text = {0};
    assert_ok(kt_db_open_to_write(&db, path, &test_err));
    assert_ok(kt_db_list_series(db, &series, &count, "scale", &test_arena, &test_err));
    assert_ok(kt_db_each_trial(db, series, note_failure, &text, &test_err));
    kt_db_close(db);
    return kt_text_finish(&text, &test_arena);
}

static ktune_status note_exhaustive(void *out, const kt_winner_row *winner)
{
    *(bool *)out = winner->is_exhaustive;
    return KTUNE_OK;
}

static bool was_won_exhaustively(const char *path)
{
    kt_db *db;
    bool is_exhaustive = false;
    assert_ok(kt_db_open_to_read(&db, path, &test_err));
    assert_ok(
        kt_db_each_winner(db, &(kt_winner_filter){0}, note_exhaustive, &is_exhaustive, &test_err));
    kt_db_close(db);
    return is_exhaustive;
}

static const char *merge_into_new_file(const char *path, const char *name)
{
    kt_db *from, *into;
    assert_ok(kt_db_open_to_read(&from, path, &test_err));
    assert_ok(kt_db_open_to_write(&into, test_path(name), &test_err));
    assert_ok(kt_db_begin(into, &test_err));
    assert_ok(kt_db_end(into, kt_db_merge(into, from, &(size_t){0}, &test_err), &test_err));
    kt_db_close(from);
    kt_db_close(into);
    return test_path(name);
}

static void the_facts_of_a_failure_are_stored_and_merged_whatever_its_text(void **state)
{
    (void)state;
    const sample s = sample_open("facts.db");
    const kt_run_row run = {s.space_id, s.gpu_id, .compiler = KT_NVCC, .is_exhaustive = true};
    kt_trial_row trial = {.problem = "n=1",
                          .config = "b=1",
                          .result = {KT_OUTCOME_TIMED_OUT, .detail = "it ran for over 9 s",
                                     .failure = {KT_STAGE_PLAYOFF, KT_CAUSE_WATCHDOG, 2.5, "n=7"}}};
    assert_ok(kt_db_put_run(s.db, &trial.run, &run, &test_err));
    assert_ok(kt_db_put_trial(s.db, &trial, &test_err));
    kt_winner_row winner = sample_winner(&s, "type=f32 n=1", "block=64 mode=fast");
    winner.run = trial.run;
    assert_ok(kt_db_put_winner(s.db, &winner, &test_err));
    assert_true(was_won_exhaustively(s.path));
    kt_db_close(s.db);
    assert_string_equal(read_failures(s.path), "nvcc playoff watchdog 2.5 n=7\n");
    assert_string_equal(read_failures(merge_into_new_file(s.path, "facts-merged.db")),
                        "nvcc playoff watchdog 2.5 n=7\n");
}

/* An older ktune writes the same rows before and after the file is migrated. */
static void the_facts_of_an_older_ktunes_rows_are_taken_from_their_text(void **state)
{
    static const struct {
        const char *outcome, *detail, *facts;
    } cases[] = {
        {"timed-out", "it ran for over 0.5 s", "search run-limit 0.5 -"},
        {"timed-out", "the display's watchdog ended it (CUDA_ERROR_LAUNCH_TIMEOUT)",
         "search watchdog 0 -"},
        {"compile-failed", "the compiler stalled for over 120 s", "search compile-limit 120 -"},
        {"compile-failed", "k.cu(1): cannot open source file \"a.h\"", "search missing-header 0 -"},
        {"compile-failed", "k.cu(1): error\n  // open source file", "search - 0 -"},
        {"wrong-result", "in the audit at n=7 t=f32: x[0] is 1, not 2", "audit - 0 n=7 t=f32"},
        {"timed-out", "in the audit at n=7, with offset buffers: it ran for over 2 s",
         "audit run-limit 2 n=7"},
        {"crashed", "in the audit at the one problem: x=1", "audit - 0 -"},
        {"race", "a hazard", "sanitizer - 0 -"},
    };
    (void)state;
    size_t size;
    const char *bytes = test_read(test_source_path("tests/db/version-1.db"), &size);
    for (int is_migrated = 0; is_migrated < 2; is_migrated++) {
        const char *path = test_write_bytes("older.db", bytes, size);
        const char *expected = "";
        if (is_migrated)
            read_failures(path);
        sample_query(path, "DELETE FROM trials; INSERT INTO runs (id, uuid, space, gpu, origin,"
                           " verify_hash, started, ktune_version, settings) SELECT 9, 'u', space,"
                           " gpu, origin, verify_hash, started, ktune_version,"
                           " 'compiler=nvcc strategy=exhaustive' FROM runs LIMIT 1");
        for (size_t i = 0; i < KT_COUNT(cases); i++) {
            char *sql =
                sqlite3_mprintf("INSERT INTO trials (run, sequence, problem, config, outcome,"
                                " detail) VALUES (9, %d, 'n=1', 'b=1', %Q, %Q)",
                                (int)i, cases[i].outcome, cases[i].detail);
            sample_query(path, sql);
            sqlite3_free(sql);
            expected = test_format("%snvcc %s\n", expected, cases[i].facts);
        }
        sample_query(path, "UPDATE winners SET run = NULL");
        assert_false(was_won_exhaustively(path));
        sample_query(path, "UPDATE winners SET run = 9");
        assert_true(was_won_exhaustively(path));

        const char *merged = merge_into_new_file(path, test_format("older%d.db", is_migrated));
        assert_string_equal(sample_query(merged, "SELECT count(stage) FROM trials"), "9");
        assert_string_equal(read_failures(merged), expected);
        assert_string_equal(read_failures(path), expected);
        assert_string_equal(sample_query(path, "PRAGMA user_version"), "1");
    }
}

static void a_failed_transaction_leaves_nothing(void **state)
{
    (void)state;
    const sample s = sample_open("rollback.db");
    assert_ok(kt_db_begin(s.db, &test_err));
    sample_put(&s, "type=f32 n=1", "block=64 mode=fast", KT_MEASURED);
    assert_int_equal(kt_db_end(s.db, KTUNE_ERROR_CUDA, NULL), KTUNE_ERROR_CUDA);
    assert_string_equal(sample_winners(s.db, (kt_winner_filter){0}), "");
    kt_db_close(s.db);
}

static void damaged_code_is_detected_and_can_be_replaced(void **state)
{
    (void)state;
    static const char *const cuts[] = {"UPDATE cubins SET image = x''",
                                       "UPDATE cubins SET image = substr(image, 1, 4)"};
    const sample s = sample_open("code.db");
    const kt_code code = {"\177ELF\0abc", 8,          kt_hash_bytes(0, "\177ELF\0abc", 8),
                          "_Z1k\n",       {.cc = 80}, KT_NVRTC,
                          13000};
    kt_code got;
    for (size_t i = 0; i < KT_COUNT(cuts); i++) {
        assert_ok(kt_db_put_code(s.db, s.space_id, 5, 86, &code, &test_err));
        assert_ok(kt_db_get_code(s.db, &got, 5, 86, &test_arena, &test_err));
        assert_memory_equal(got.image, code.image, code.size);
        assert_string_equal(got.symbols, code.symbols);
        assert_true(got.size == 8 && got.target.cc == 80 && got.compiler_version == 13000);
        sample_query(s.path, cuts[i]);
        assert_fails(kt_db_get_code(s.db, &got, 5, 86, &test_arena, &test_err), KTUNE_ERROR_CORRUPT,
                     "does not match its hash");
    }
    assert_fails(kt_db_get_code(s.db, &got, 5, 90, &test_arena, &test_err), KTUNE_ERROR_NOT_FOUND,
                 "sm_90");
    kt_db_close(s.db);
}

static void a_space_that_was_tampered_with_is_refused(void **state)
{
    (void)state;
    static const struct {
        const char *sql;
        ktune_status status;
        const char *words;
    } cases[] = {
        {"UPDATE sources SET text = ''", KTUNE_ERROR_CORRUPT, "does not match its revision"},
        {"UPDATE spaces SET document = '{'", KTUNE_ERROR_CORRUPT, "not JSON"},
        {"UPDATE spaces SET document = '{\"name\": null}'", KTUNE_ERROR_CORRUPT, "impossible"},
        {"UPDATE spaces SET document = printf('%.99c%.99c', '[', ']')", KTUNE_ERROR_CORRUPT,
         "impossible"},
        {"UPDATE spaces SET document = '{\"novel\": \"1\"}'", KTUNE_ERROR_TOO_NEW, "novel"},
        {"UPDATE spaces SET document = '{}'", KTUNE_ERROR_CORRUPT, "needs 'name'"},
        {"UPDATE spaces SET document = '{}', ktune_version = '99.0.0'", KTUNE_ERROR_TOO_NEW,
         "needs 'name'"},
        {"DROP TABLE sources", KTUNE_ERROR_CORRUPT, "no such table"},
        {"ALTER TABLE sources RENAME text TO other", KTUNE_ERROR_CORRUPT, "no such column"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const sample s = sample_open(test_format("tampered%zu.db", i));
        kt_space *space;
        sample_query(s.path, cases[i].sql);
        assert_fails(kt_db_load_space(s.db, &space, s.space_id, &test_arena, &test_err),
                     cases[i].status, cases[i].words);
        kt_db_close(s.db);
    }
}

static void an_image_in_memory_reads_like_its_file(void **state)
{
    (void)state;
    const sample s = sample_open("image.db");
    size_t size;
    kt_db *db;
    sample_put(&s, "type=f32 n=1", "block=64 mode=fast", KT_MEASURED);
    kt_db_close(s.db);
    const char *bytes = test_read(s.path, &size);
    assert_ok(kt_db_open_image(&db, bytes, size, &test_err));
    assert_ok(kt_db_begin(db, &test_err));
    assert_contains(sample_winners(db, (kt_winner_filter){0}), "block=64");
    assert_ok(kt_db_end(db, KTUNE_OK, &test_err));
    kt_db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_is_its_name_capability_and_sm_count),
        cmocka_unit_test(a_space_is_read_back_with_its_sources_in_its_own_order),
        cmocka_unit_test(revisions_are_listed_as_lookups_prefer_them),
        cmocka_unit_test(each_type_keeps_its_own_winner_and_the_best_origin_comes_first),
        cmocka_unit_test(a_winner_keeps_every_number_and_a_visitor_can_end_the_walk),
        cmocka_unit_test(trials_are_grouped_into_series_and_read_oldest_first),
        cmocka_unit_test(the_facts_of_a_failure_are_stored_and_merged_whatever_its_text),
        cmocka_unit_test(the_facts_of_an_older_ktunes_rows_are_taken_from_their_text),
        cmocka_unit_test(a_failed_transaction_leaves_nothing),
        cmocka_unit_test(damaged_code_is_detected_and_can_be_replaced),
        cmocka_unit_test(a_space_that_was_tampered_with_is_refused),
        cmocka_unit_test(an_image_in_memory_reads_like_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
