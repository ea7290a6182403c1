/* The build's own shipped winners, on GPUs that they were not tuned on. */
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#include <ktune/ops.h>

#include <stdlib.h>

#include "gpu/device.h"
#include "runtime/table.h"

/* The fake driver's GPUs. */
#define MODELS "75,80,120"
enum { MODEL_COUNT = 3 };

static const char *const gpus[] = {"sm_75", "sm_80", "sm_120", "sm_86", "sm_90", "unknown"};

static fake_probe *fake;

/* The table's last `?` is the count, which is tried at 0 and at each power of two below 2^bits. */
static void check_answers(const ktune_table *table, int64_t *sizes, int bits)
{
    for (int shift = -1; shift < bits; shift++) {
        sizes[table->open_count - 1] = shift < 0 ? 0 : (int64_t)1 << shift;
        kt_point point = table->point;
        for (size_t i = 0; i < table->open_count; i++)
            point.slots[KT_KEY_SLOTS + table->open_keys[i]] = kt_int(sizes[i]);
        const ktune_config *config = ktune_lookup(table, sizes, table->open_count, NULL);
        if (config)
            kt_point_set_params(&point, table->space, config->values);
        if (!config || kt_point_broken_rule(&point, table->space))
            fail_msg("no legal answer for %s on %s",
                     kt_problem_label(&point, table->space, &test_arena), table->gpu.name);
    }
}

static ktune_table *open_shipped(const char *space, const char *gpu, const char *query)
{
    ktune_table *table;
    assert_ok(ktune_table_open(&table, NULL, space, gpu, query, &test_err));
    return table;
}

static void every_reduction_has_a_legal_answer(void **state)
{
    static const char *const types[] = {"f16", "bf16", "f32", "f64", "u8", "i32", "i64"};
    static const char *const ops[] = {"sum", "min", "max", "argmin", "argmax"};
    (void)state;
    for (size_t gpu = 0; gpu < KT_COUNT(gpus); gpu++) {
        for (size_t i = 0; i < KT_COUNT(types) * KT_COUNT(ops); i++) {
            const char *query =
                test_format("type=%s op=%s n=?", types[i / KT_COUNT(ops)], ops[i % KT_COUNT(ops)]);
            ktune_table *table = open_shipped("reduce", gpus[gpu], query);
            check_answers(table, (int64_t[1]){0}, 41);
            ktune_table_close(table);
        }
    }
}

static void every_histogram_has_a_legal_answer(void **state)
{
    static const char *const types[] = {"u8", "u16", "i32", "f32", "f64"};
    (void)state;
    for (size_t gpu = 0; gpu < KT_COUNT(gpus); gpu++) {
        for (size_t i = 0; i < 2 * KT_COUNT(types); i++) {
            const bool is_wide = i % 2;
            const char *query =
                test_format("type=%s count_bytes=%d bins=? n=?", types[i / 2], is_wide ? 8 : 4);
            ktune_table *table = open_shipped("histogram", gpus[gpu], query);
            for (int64_t bins = 1 << 27; bins > 0; bins /= 2) {
                check_answers(table, (int64_t[2]){bins}, is_wide ? 41 : 32);
                check_answers(table, (int64_t[2]){bins / 2 + 1}, is_wide ? 41 : 32);
            }
            ktune_table_close(table);
        }
    }
}

/* A config that did not fit its GPU would be loaded in vain, before another stood in. */
static void count_zeros(ktune_handle *handle, int64_t bins, int64_t n)
{
    const size_t loads = fake->module_loads;
    float *zeros = test_device_filled(0, (size_t)n * sizeof *zeros);
    uint32_t *counts = test_device_filled(0xFF, (size_t)bins * sizeof *counts);
    assert_ok(ktune_histogram(handle, counts, KTUNE_U32, bins, zeros, KTUNE_F32, n, 0, 1, NULL,
                              &test_err));
    assert_int_equal(counts[0], n);
    assert_in_range(fake->module_loads - loads, 0, 1);
    test_device_free(zeros);
    test_device_free(counts);
}

static void answers_that_need_much_shared_memory_launch(void **state)
{
    (void)state;
    for (int device = 0; device < MODEL_COUNT; device++) {
        ktune_handle *handle;
        assert_ok(kt_device_activate(device, &test_err));
        assert_ok(ktune_handle_open(&handle, NULL, &test_err));
        for (int64_t bins = 1 << 12; bins <= 1 << 20; bins *= 16) {
            count_zeros(handle, bins, 1 << 20);
            count_zeros(handle, bins, 1 << 23);
        }
        ktune_handle_close(handle);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reduction_has_a_legal_answer),
        cmocka_unit_test(every_histogram_has_a_legal_answer),
        cmocka_unit_test(answers_that_need_much_shared_memory_launch),
    };
    setenv("FAKE_CUDA_MODELS", MODELS, 1);
    fake = test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
