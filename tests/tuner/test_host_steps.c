/* Steps that call a host function. The fake driver has no CUDA runtime, so these call the driver.
 */
#include "tests/support/tuning.h"

#include <string.h>

#include <ktune/launch.h>

#include "tuner/compile/nvcc.h"

#define TUNE "tune --space s.yaml --json"

static const char source[] =
    "#include <cassert>\n#include <cstdio>\n#include <cstdlib>\n#include <stdexcept>\n"
    "extern \"C\" {\n"
    "int cuMemcpyAsync(void *to, const void *from, size_t bytes, cudaStream_t stream);\n"
    "int cuMemAlloc_v2(void **out, size_t bytes);\n"
    "int cuMemFree_v2(void *memory);\n"
    "int cuStreamCreate(cudaStream_t *out, unsigned flags);\n"
    "int missing();\n"
    "}\n"
    "static cudaError_t last;\n"
    "#ifndef __CUDA_ARCH__\n"
    "cudaError_t take_error() { cudaError_t e = last; last = cudaSuccess; return e; }\n"
    "#endif\n"
    "enum How { right, by_default, allocates, elsewhere, status, error, throws, exits, asserts,\n"
    "           crashes, wrong, prints };\n"
    "template <How HOW>\n"
    "int copy(long long n, cudaStream_t stream, const float *x, float *y, double two = 2) {\n"
    "  static cudaStream_t own;\n"
    "  void *memory;\n"
    "  if (HOW == allocates && (cuMemAlloc_v2(&memory, 4) || cuMemFree_v2(memory))) exit(1);\n"
    "  if (HOW == elsewhere && !own) cuStreamCreate(&own, 1);\n"
    "  if (HOW == prints) puts(\"chatter\");\n"
    "  if (HOW == status) return 7;\n"
    "  if (HOW == error) last = cudaErrorInvalidValue;\n"
    "  if (HOW == throws) throw std::runtime_error(\"too wide\");\n"
    "  if (HOW == exits) exit(3);\n"
    "  assert(HOW != asserts);\n"
    "  if (HOW == crashes) __builtin_trap();\n"
    "  if (HOW == by_default) stream = cudaStreamPerThread;\n"
    "  return cuMemcpyAsync(y, x, n * (HOW == wrong ? two : 4), HOW == elsewhere ? own : stream);\n"
    "}\n"
    "void plain(int n, const float *x, float *y, cudaStream_t s) { cuMemcpyAsync(y, x, 4 * n, s); "
    "}\n"
    "bool refuses(float *) { return false; }\n"
    "int needs_library(float *) { return missing(); }\n"
    "int main() { return missing(); }\n";

#define LAUNCH "launch: {host: 'copy<{how}>', args: [count, stream, x, y]}\n"

static void write_space(const char *ways, const char *rest)
{
    test_write("k.cu", source);
    test_write(
        "s.yaml",
        test_format("name: s\nsource: k.cu\nlink: [cuda]\n"
                    "options: [-DcudaGetLastError=take_error]\n"
                    "problem: {n: [1000]}\nparams: {how: [%s]}\n"
                    "args: {count: {type: i32, value: n}, x: {type: f32, count: n, role: in},\n"
                    "       y: {type: f32, count: n, role: out}}\n%s",
                    ways, rest));
}

static int require_nvcc(void **state)
{
    const kt_compiler_info *nvcc;
    if (kt_nvcc_find(&nvcc, NULL) != KTUNE_OK)
        skip();
    return test_fresh_database(state);
}

static void each_way_to_fail_costs_only_its_config(void **state)
{
    static const char *const verdicts[][2] = {
        {"how=status", "launch-failed|the host function returned the status 7"},
        {"how=error", "launch-failed|the host function caused cudaErrorInvalidValue"},
        {"how=throws", "launch-failed|the host function threw an exception: too wide"},
        {"how=exits", "launch-failed|the host function called exit(3)"},
        {"how=asserts", "launch-failed|the host function failed the assertion `HOW != asserts`"},
        {"how=crashes", "crashed|"},
        {"how=wrong", "wrong-result|"},
        {"how=by_default", "ok|"},
    };
    (void)state;
    write_space("status, error, throws, exits, asserts, crashes, wrong, by_default",
                LAUNCH "verify: {reference: {host: plain, args: [count, x, y, stream]}}");
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "winners.0.config.how", "by_default");
    assert_json(run, "winners.0.run_marks", "[]");
    assert_contains(run.err, "using nvcc, since its launch has a host step");
    for (size_t i = 0; i < KT_COUNT(verdicts); i++)
        assert_contains(test_verdict(verdicts[i][0]), verdicts[i][1]);
}

static void what_a_graph_cannot_hold_is_timed_by_events(void **state)
{
    for (const char *const *way = (const char *[]){"allocates", "elsewhere", NULL}; *way; way++) {
        test_fresh_database(state);
        write_space(*way, LAUNCH);
        const test_output run = test_expect(0, TUNE);
        assert_json(run, "winners.0.run_marks", "[\"event-timed\"]");
        assert_contains(test_expect(0, "tune explain s").out, "could not be captured");
        const test_output loaded = test_expect(0, TUNE " --sustained");
        assert_json(loaded, "winners.0.sustained", "true");
        assert_json(loaded, "winners.0.run_marks", "[\"event-timed\"]");
        test_fresh_database(state);
        write_space(*way, LAUNCH "cache: warm");
        assert_json(test_expect(0, TUNE), "winners.0.run_marks", "[\"event-timed\"]");
    }
}

static void what_a_host_step_prints_stays_out_of_the_results(void **state)
{
    (void)state;
    write_space("prints", LAUNCH);
    const test_output run = test_expect(0, "tune run --space s.yaml --json");
    assert_json(run, "runs.0.config.how", "prints");
    assert_contains(run.err, "chatter");
}

static void winners_reach_applications_but_their_code_does_not(void **state)
{
    ktune_db *db;
    ktune_table *table;
    ktune_plan *plan;
    (void)state;
    write_space("right, wrong", LAUNCH);
    test_expect(0, TUNE);
    assert_string_equal(test_sql("SELECT count(*) FROM cubins"), "0");
    assert_contains(test_expect(0, "tune export --format c").out, "X(copy<right>)");

    assert_ok(ktune_open(&db, NULL, &test_err));
    assert_ok(ktune_table_open(&table, db, "s", NULL, "n=5", &test_err));
    assert_string_equal(ktune_config_word(ktune_lookup(table, NULL, 0, NULL), "how", ""), "right");
    assert_fails(ktune_plan_open(&plan, table, "float *x, float *y", NULL, 0, 0, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "a plan runs no host code");
    ktune_table_close(table);
    ktune_close(db);
}

static void a_missing_library_and_a_false_result_are_named(void **state)
{
    (void)state;
    write_space("needs_library, refuses", "launch: {host: '{how}', args: [y]}\n"
                                          "verify: {reference: {zero: y}}");
    test_expect(1, TUNE);
    assert_contains(test_verdict("how=needs_library"), "missing'; name its library in `link`");
    assert_contains(test_verdict("how=refuses"), "the host function returned false");
}

static void a_host_baseline_leaves_the_kernel_to_nvrtc(void **state)
{
    (void)state;
    test_write("k.cu", test_format("%s#ifndef __CUDACC_RTC__\nint fails() { return 7; }\n#endif\n",
                                   test_read(test_source_path("tests/fake/scripted.cu"), NULL)));
    const char *space = test_scripted_space("source: k.cu\nbaselines: {other: {host: fails}}");
    const test_output run = test_expect(0, "tune --space %s --json", space);
    assert_json(run, "compiler", "nvrtc");
    assert_contains(run.err, "launch-failed: the host function returned the status 7");
}

static void a_mistake_in_the_space_is_named(void **state)
{
    static const char *const mistakes[][2] = {
        {LAUNCH "compiler: nvrtc", "a 'host' step needs nvcc"},
        {"launch: {host: plain, grid: 1, args: [y]}", "'grid'"},
        {"launch: {host: plain, args: [y, stream, stream]}", "'stream' only once"},
        {"launch: {kernel: k, grid: 1, block: 1, args: [y, stream]}", "'stream'"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(mistakes); i++) {
        write_space("right", mistakes[i][0]);
        assert_contains(test_expect(2, "tune check --space s.yaml").err, mistakes[i][1]);
    }
    write_space("right", LAUNCH);
    assert_contains(
        test_expect(2, "sed -i 's/\\[cuda]/[\"$(id)\"]/;' s.yaml && tune check --space s.yaml").err,
        "'link' takes a library's name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_way_to_fail_costs_only_its_config, require_nvcc),
        cmocka_unit_test_setup(what_a_graph_cannot_hold_is_timed_by_events, require_nvcc),
        cmocka_unit_test_setup(what_a_host_step_prints_stays_out_of_the_results, require_nvcc),
        cmocka_unit_test_setup(winners_reach_applications_but_their_code_does_not, require_nvcc),
        cmocka_unit_test_setup(a_missing_library_and_a_false_result_are_named, require_nvcc),
        cmocka_unit_test_setup(a_host_baseline_leaves_the_kernel_to_nvrtc, require_nvcc),
        TUNING_TEST(a_mistake_in_the_space_is_named),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
