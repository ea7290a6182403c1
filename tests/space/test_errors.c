/* A mistake in a space: `tune` exits with 2, and says file:line:column: cause. */
#include "tests/support/small_space.h"

#include <string.h>

/* Each case is the changes to the small space, and then the place, and then the cause. */
static void check_refusals(const char *const (*cases)[3], size_t count)
{
    test_write("kernel.cu", "");
    for (size_t i = 0; i < count; i++) {
        test_write("s.yaml", test_small_space(cases[i][0]));
        const test_output run = test_shell("tune check --space s.yaml");
        if (run.status != 2 || run.out[0] != '\0' || !strstr(run.err, cases[i][2]) ||
            !kt_starts_with(run.err, test_format("s.yaml:%s: ", cases[i][1])))
            fail_msg("%s\ngave %d: %s", cases[i][0], run.status, run.err);
    }
}

#define ARG(fields) "args:\n  y: {type: f32, count: n, role: out}\n  x: {" fields "}"
#define STEP(field) "launch:\n  " field "\n  kernel: k<{block}>\n  block: block\n  args: [x, y]"

static void an_unknown_name_suggests_the_nearest(void **state)
{
    static const char *const cases[][3] = {
        {"parms: {}", "1:1", "unknown key 'parms' in a space; did you mean 'params'?"},
        {"params: {block: {form: 1, to: 2}}", "1:18", "did you mean 'from'?"},
        {"problem: {n: {values: 1, match: exakt}}", "1:33", "did you mean 'exact'?"},
        {"constraints:\n  - n >= blok", "2:10", "did you mean 'block'?"},
        {"bytes: '2 * gpu.sm'", "1:13", "did you mean 'gpu.sms'?"},
        {"bytes: len(z)", "1:12", "did you mean 'len(x)'?"},
        {"bytes: roundup(n, 2)", "1:8", "did you mean 'round_up'?"},
        {"default: {blocks: 32}", "1:11", "did you mean 'block'?"},
        {"macros: [BLOCK]", "1:10", "did you mean 'block'?"},
        {"options: -DB={blck}", "1:15", "did you mean 'block'?"},
        {"cache: worm", "1:8", "did you mean 'warm'?"},
        {ARG("type: f23, count: n, role: in"), "3:13", "did you mean 'f32'?"},
        {ARG("role: inn, type: f32, count: n"), "3:13", "did you mean 'in'?"},
        {ARG("fill: randon, type: f32, count: n, role: in"), "3:13", "did you mean 'random'?"},
        {STEP("gird: 1"), "2:3", "did you mean 'grid'?"},
        {"verify: {outputs: {yy: {}}}", "1:20", "did you mean 'y'?"},
    };
    (void)state;
    check_refusals(cases, KT_COUNT(cases));
}

static void a_wrong_value_is_named_with_its_cause(void **state)
{
    static const char *const cases[][3] = {
        {"name:", "1:1", "a space needs 'name'"},
        {"source: gone.cu", "1:9", "cannot read gone.cu"},
        {"options: [-I]", "1:11", "-I needs a folder"},
        {"params: {block: []}", "1:17", "the list of values is empty"},
        {"params: {block: [1Ki, 1024]}", "1:23", "in the list twice"},
        {"params: {block: [2^70]}", "1:18", "overflows"},
        {"params: {block: {from: 8, to: 1}}", "1:17", "the range is empty"},
        {"params: {block: {from: 1, to: 8, step: 0}}", "1:17", "'step' must be above 0"},
        {"params: {block: {from: 0, to: 8, times: 2}}", "1:17", "'from' above 0"},
        {"params: {block: {from: 1, to: 1.00000000000001, step: 1e-15}}", "1:17", "steps so small"},
        {"params: {block: 32, n: 1}", "1:21", "'n' is already the name"},
        {"params: {block: 32, tile-x: 1}", "1:21", "cannot be a name"},
        {"params: {block: 32, items: 1}", "1:21", "used nowhere"},
        {"problem: {n: [1, 1M]}", "1:14", "'1M' is not"},
        {"problem: [{n: 1, m: 2}, {n: 3}]", "1:25", "needs a value for 'm'"},
        {"macros: n", "1:9", "the size 'n' cannot shape the code"},
        {"let: {a: b, b: a + 1}", "1:16", "'a' is defined in terms of itself"},
        {"default: {block: 48}", "1:18", "'48' is not one of the values of 'block'"},
        {"constraints: n // (block - 32)", "1:14", "divides by zero"},
        {"bytes: n << 62", "1:8", "overflows"},
        {STEP("grid: n / 1000"), "2:9", "1.024, but an integer is needed; use ceil_div"},
        {STEP("grid: [1, 1, 1, 1]"), "2:9", "one to three sizes"},
        {ARG("type: f32, count: -n, role: in"), "3:25", "is -1024, but must be from 0"},
        {ARG("value: n, type: u8"), "3:14", "does not fit u8"},
        {ARG("align: 24, type: f32, count: n, role: in"), "3:14", "not a power of two"},
        {ARG("type: f32, count: block, role: out"), "3:3", "must not depend on the param 'block'"},
        {"launch: {kernel: k, grid: 1, block: block, args: x}", "1:9", "nothing could be checked"},
    };
    (void)state;
    check_refusals(cases, KT_COUNT(cases));
}

static void what_yaml_mangles_is_refused_with_the_mend(void **state)
{
    static const char *const cases[][3] = {
        {"constraints:\n  - !block", "2:5", "write 'not', or quote"},
        {"constraints:\n  - !(block)", "2:5", "write 'not', or quote"},
        {"constraints:\n  - ! block", "2:5", "write 'not', or quote"},
        {"constraints:\n  - !block && n", "2:13", "write 'not'"},
        {"constraints:\n  - !(block && n)", "2:14", "write 'not'"},
        {"constraints: ! [block]", "1:14", "write 'not', or quote"},
        {"constraints:\n  - n ? block : 1", "2:5", "write 'a if c else b'"},
        {"constraints: [n ? block : 1]", "1:15", "write 'a if c else b'"},
        {"bytes: n ? block : 1", "1:18", "quote any value that has ': '"},
        {"constraints:\n  - n < 1\n    - block < 2", "2:5", "line their dashes up"},
        {"constraints:\n  - *block", "2:5", "no anchor '&block'"},
        {"constraints:\n  - \"x\" == n", "2:9", "'single quotes'"},
        {"constraints: [n in [1, 2], 1]", "1:20", "quote any value"},
        {"launch: {kernel: k<{block}>}", "1:20", "quote any value"},
        {"params: {block: [1,024]}", "1:20", "starts with a zero"},
        {"params:\n  block: 32, 64", "2:10", "a list in [brackets]"},
        {"params:\n  block:\n  - 0,5", "3:5", "write numbers as 0.5"},
        {ARG("value: 2,5, type: f32"), "3:16", "write numbers as 0.5"},
        {"params: {block:32}", "1:10", "put a space after the colon"},
    };
    (void)state;
    check_refusals(cases, KT_COUNT(cases));
}

static void bad_yaml_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][3] = {
        {"name: a\nname: b", "2:1", "duplicate key 'name': it is on line 1 too"},
        {"params:\n  block: 1\n  \"block\": 2", "3:4", "duplicate key 'block'"},
        {"params:\n\tblock: 32", "2:1", "indent with spaces, not tabs"},
        {"params:\n  block: 32\n\titems: 1", "3:1", "indent with spaces, not tabs"},
        {"constraints:\n  -\tblock", "2:4", "not tabs"},
        {"params:\n  block:", "2:3", "'block' has no value"},
        {"params: &p {block: *p}", "1:20", "no anchor '&p' is complete"},
        {"params: {<<: 1}", "1:14", "merges only maps"},
        {"? [a]\n: 1", "1:3", "a key must be a name"},
        {"name: \"a\\0b\"", "1:7", "NUL"},
        {"name: a\n# \x01", "2:3", "control characters"},
        {"name: a\n---", "2:1", "a second document"},
        {"```yaml", "1:1", "Markdown fence"},
        {"name:\xC2\xA0small", "2:7", "no-break spaces"},
        {"bytes: n \xC3\x97 4", "1:10", "not ASCII"},
    };
    (void)state;
    check_refusals(cases, KT_COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_name_suggests_the_nearest),
        cmocka_unit_test(a_wrong_value_is_named_with_its_cause),
        cmocka_unit_test(what_yaml_mangles_is_refused_with_the_mend),
        cmocka_unit_test(bad_yaml_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
