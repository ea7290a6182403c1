/* The spaces' checks reject kernels that are subtly wrong. */
#include <string.h>

#include "tests/support/support.h"

#define SUM "reduce.yaml --problem n=2^24"
#define ARGMAX "reduce.yaml --problem n=2^20,op=argmax"
#define BYTES "histogram.yaml --problem n=2^24"
#define FLOATS "histogram.yaml --problem n=2^20,type=f32,bins=65536"
#define ROWS(shape) "reduce_rows.yaml --problem " shape
#define COLUMNS(shape) "reduce_columns.yaml --problem outer=1," shape
#define SEGMENTS(op) "reduce_segments.yaml --problem segments=5000,n=2^20,op=" op
#define LONG_SEGMENTS(op) "reduce_segments.yaml --problem segments=200,n=2^22,op=" op
#define BINS(kind) "histogramdd.yaml --problem bins=100,length=2^20,type=f64," kind
#define WITH_TICKETS "s/gather: \\[mailbox, /gather: [/; s/, pdl: true//"
#define WITH_NARROW_COUNTERS "s/table: \\[shared, narrow, global/table: [narrow/; /^default:/,/^$/d"

/* Only the default config is tried. Each edit is applied to every kernel and space. */
static void mutants_are_rejected(void **state)
{
    static const struct {
        const char *fault, *problem, *edit, *verdict;
    } mutants[] = {
        {"drops the tail", SUM, "s/< head + tail/< head/", "wrong-result"},
        {"drops the tail", BYTES, "s/< head + tail/< head/", "wrong-result"},
        {"drops a tail that follows a whole tile", SUM, "s/at == body_end/false/", "wrong-result"},
        {"drops a block", SUM, "s/partials.k..value()/& * (first != 1)/", "wrong-result"},
        {"drops a block", BYTES, "s/= table.total(i))/= table.total(i) * (blockIdx.x != 1))/",
         "wrong-result"},
        {"leaves its ticket set", SUM,
         WITH_TICKETS "; s/atomicInc(finished_count, gridDim.x - 1)/atomicAdd(finished_count, 1)/",
         "dirty-state"},
        {"leaves its ready flags set", SUM, "s/WORDS + i] = 0;/WORDS + i] = READY;/",
         "dirty-state"},
        /* One element of 2^24 is far within the tolerance: only the exact data can show this. */
        {"drops one element of many", SUM,
         "s/::result(value);/::result(value) - (gridDim.x > 500);/", "in the case of line"},
        {"needs an aligned pointer", SUM, "s/head(min(n,/head(min(0LL,/", "with offset buffers"},
        {"reads ahead of its wait", SUM,
         "s/griddepcontrol.wait;//; s/grid: max(1, .*/grid: 1 + 0 * items/",
         "the kernel before it writes"},
        {"gives a tie to the last", ARGMAX, "s/a.index < b.index/a.index + 1 > b.index + 1/",
         "wrong-result"},
        {"gives a tie in a warp to the last", ARGMAX,
         "s/<false>(is_no_worse(value.key, key) ? value.index : ~0ULL)/"
         "<true>(is_no_worse(value.key, key) ? value.index + 1 : 0) - 1/",
         "wrong-result"},
        {"only scales", FLOATS, "s/least_fraction >= margin/true/", "wrong-result"},
        {"gives an edge to the bin below", FLOATS, "s/) < bins.edge(/) <= bins.edge(/",
         "wrong-result"},
        {"lets a counter wrap", FLOATS, WITH_NARROW_COUNTERS "; s/TOP_BITS = .*/TOP_BITS = 0;/",
         "wrong-result"},
        {"lets an upper counter wrap", FLOATS,
         WITH_NARROW_COUNTERS "; s/TOP_BITS = .*/TOP_BITS = 0x8000;/", "wrong-result"},
        {"skips the lowest bytes", "reduce.yaml --problem n=2^20,type=u8,op=argmax",
         "s/<< i % 2 [*] 8/<< 0/", "wrong-result"},
        {"drops a row's ends", ROWS("rows=5000,length=301"), "s/i < singles/i + 1 < singles/",
         "wrong-result"},
        {"ignores the pitch", ROWS("rows=5000,length=3,gap=2"),
         "s/row) [*] rows.pitch/row) * rows.length/", "wrong-result"},
        {"drops the ends of a copy", SEGMENTS("sum"), "s/thread < head + tail/thread < head/",
         "wrong-result"},
        {"drops a row's block", ROWS("rows=3,length=2^20"),
         "s/blockIdx.x, gridDim.x}/blockIdx.x + 1, gridDim.x}/", "wrong-result"},
        {"loses the variance between parts", ROWS("rows=3,length=2^20,op=variance"),
         "s/ + a.count [*] shift [*] distance//", "wrong-result"},
        {"lets an exponential overflow", ROWS("rows=300,length=1000,op=logsumexp"),
         "s/top = fmax(value.top, fmin(.*/top = 0;/", "in the case of line"},
        {"drops the partial tile", COLUMNS("length=100003,inner=5"), "s/ + (last_live == live)//",
         "wrong-result"},
        {"drops the last elements", COLUMNS("length=100003,inner=5"), "s/i < last_live)/i < 0)/",
         "wrong-result"},
        {"drops a tile's block", COLUMNS("length=100003,inner=5"),
         "s/part < parts/part + 1 < parts/", "wrong-result"},
        {"gives an index within a thread", COLUMNS("length=100003,inner=5,op=argmax"),
         "s/: first + index [*] stride/: first + index/", "wrong-result"},
        {"gives a tie in a thread to the last", COLUMNS("length=100003,inner=5,op=argmax"),
         "s/Op::is_no_worse(key, items.i.)/!Op::is_no_worse(items[i], key)/", "wrong-result"},
        {"drops a piece of a segment", SEGMENTS("sum"),
         "s/int i = team.lane;/int i = team.lane + 1;/", "wrong-result"},
        {"gives an index within a piece", SEGMENTS("argmax"), "s/share.skipped : 0/0 : 0/",
         "wrong-result"},
        {"skips the start of a long segment", LONG_SEGMENTS("sum"),
         "s/>= path.share ? place : start/>= path.share ? place : start + has_share/",
         "wrong-result"},
        {"gives an index within a share", LONG_SEGMENTS("argmax"), "s/, from - start);/, 0);/",
         "wrong-result"},
        {"gives an edge to the bin below", BINS("binning=even"), "s/(x < edge);/(x <= edge);/",
         "wrong-result"},
        {"leaves the last bin open", BINS("binning=edges"), "s/, axis.is_closed))/, false))/",
         "wrong-result"},
        {"drops a copy of the weights", BINS("binning=even,weight_type=f32"),
         "s/total += sum(bin, bin + copy)/& * (copy > 0)/", "wrong-result"},
        {"does not zero the last bin", BINS("binning=even"), "s/i < gridDim.x [*] bins/& - 1/",
         "wrong-result"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(mutants); i++) {
        const test_output run =
            test_shell("rm -rf m && mkdir m && cp -RL '%s' '%s' m && sed -i '%s' m/kernels/* "
                       "m/spaces/*.yaml && "
                       "tune --db m/db --space m/spaces/%s --budget 1 --no-shipped",
                       test_source_path("kernels"), test_source_path("spaces"), mutants[i].edit,
                       mutants[i].problem);
        if (run.status != 1 || !strstr(run.err, "every config failed") ||
            !strstr(run.err, mutants[i].verdict))
            fail_msg("%s %s:\n%s%s", mutants[i].problem, mutants[i].fault, run.out, run.err);
    }
}

static void the_classic_tail_without_volatile_gives_28(void **state)
{
    (void)state;
    const test_output run =
        test_shell("tune --space '%s'", test_source_path("examples/classic/classic.yaml"));
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "1 wrong-result: variant=plain_tail");
    assert_contains(run.err, "sum[0]: expected 256, found 28");
    assert_null(strstr(run.out, "plain_tail"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutants_are_rejected),
        cmocka_unit_test(the_classic_tail_without_volatile_gives_28),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
