/* Running `tune`, on the fake GPU or a real one, and looking at what it printed and stored. */
#ifndef KT_TESTS_SUPPORT_TUNING_H
#define KT_TESTS_SUPPORT_TUNING_H

#include "tests/support/fake_gpu.h"

/* A cmocka set-up: the test gets a database of its own, as $KTUNE_DB. */
int test_fresh_database(void **state);
#define TUNING_TEST(test) cmocka_unit_test_setup(test, test_fresh_database)

/* test_shell(), for a command that must end with this status. */
#define test_expect(status, ...)                                                                   \
    test_check_exit(test_shell(__VA_ARGS__), status, __FILE__, __LINE__)
test_output test_check_exit(test_output run, int status, const char *file, int line);

/*
 * The part of the JSON on stdout at a path such as "winners.0.config", on one line. A string has no
 * quotes, and what is not there is "(none)".
 */
const char *test_json(test_output run, const char *path);
double test_json_number(test_output run, const char *path);
#define assert_json(run, path, text) assert_string_equal(test_json(run, path), text)

/* Run SQL on $KTUNE_DB. Columns are joined by '|', and rows by ' '. */
const char *test_sql(const char *format, ...) KT_PRINTF(1);

/* The latest trial of a config, as "outcome|detail". */
const char *test_verdict(const char *config);

/*
 * test_scripted_space() with one param, `fault`, that lists `faults`. Each of them is quicker than
 * `right`, so it wins unless it is caught.
 */
const char *test_fault_space(const char *faults, const char *changes);

#endif
