/* The built-in spaces rule out slow configs by shape, which must leave one for every shape. */
#include <inttypes.h>
#include <math.h>

#include "runtime/table.h"
#include "tests/support/tuned.h"

enum { SHAPES = 4000 };

typedef struct {
    const char *space;
    const char *query;
    double bits[3]; /* of each open size, at the most */
} family;

/* Log-uniform, often aligned, and now and then 0. */
static int64_t draw_size(kt_random *random, double bits)
{
    const int64_t size = (int64_t)exp2(bits * kt_random_unit(random));
    const int64_t multiple = (int64_t)1 << kt_random_below(random, 6);
    if (size == 1 && multiple == 32)
        return 0;
    return size < multiple ? size : size / multiple * multiple;
}

static void assert_covered(const family *f, const char *type, const char *gpu)
{
    KT_SCOPED(kt_text) query = {0};
    kt_text_printf(&query, "type=%s %s", type, f->query);
    ktune_table *table;
    assert_ok(kt_table_open(&table, NULL, f->space, gpu, query.data, &test_err));
    kt_random random = {1};
    for (size_t shape = 0; shape < SHAPES; shape++) {
        int64_t sizes[3] = {0};
        double product = 1;
        for (size_t i = 0; i < table->open_count; i++) {
            sizes[i] = draw_size(&random, f->bits[i]);
            product *= fmax(1, (double)sizes[i]);
        }
        if (product <= 0x1p34 && !ktune_lookup(table, sizes, table->open_count, NULL))
            fail_msg("%s on %s has no config for %s at %" PRId64 ", %" PRId64 ", %" PRId64,
                     f->space, gpu, query.data, sizes[0], sizes[1], sizes[2]);
    }
    ktune_table_close(table);
}

static void every_shape_has_a_config(void **state)
{
    static const family families[] = {
        {"reduce_rows", "op=max rows=? length=? gap=0", {30, 33}},
        {"reduce_rows", "op=dot rows=? length=? gap=?", {24, 20, 8}},
        {"reduce_columns", "op=argmin outer=1 length=? inner=?", {30, 30}},
        {"reduce_columns", "op=dot outer=? length=? inner=?", {20, 20, 16}},
        {"reduce_segments", "op=max offset_type=i64 segments=? n=?", {26, 33}},
        {"histogramdd", "binning=even bins=1000 rows=? length=?", {20, 33}},
        {"histogramdd", "binning=edges weight_type=f64 bins=100000 rows=? length=?", {8, 33}},
    };
    static const char *const types[] = {"u8", "bf16", "f32", "f64"};
    static const char *const gpus[] = {"sm_75", "sm_90"};
    (void)state;
    for (size_t f = 0; f < KT_COUNT(families); f++)
        for (size_t t = 0; t < KT_COUNT(types); t++)
            for (size_t g = 0; g < KT_COUNT(gpus); g++)
                assert_covered(&families[f], types[t], gpus[g]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_shape_has_a_config)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
