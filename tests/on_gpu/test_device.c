/* What the real driver says of its GPU is sane, and survives the database. */
#include "db/db.h"
#include "gpu/device.h"
#include "gpu/driver.h"
#include "tests/support/support.h"

static void every_trait_of_the_gpu_is_known_and_is_stored(void **state)
{
    (void)state;
    kt_gpu gpu;
    assert_ok(kt_device_describe(&gpu, 0, &test_err));
    int is_integrated;
    assert_ok(KT_CUDA(&test_err, cuDeviceGetAttribute, &is_integrated,
                      CU_DEVICE_ATTRIBUTE_INTEGRATED, 0));
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT; trait++)
        if (gpu.traits[trait] <= 0 && !(trait == KT_GPU_BANDWIDTH && is_integrated))
            fail_msg("%s has no %s", gpu.name, kt_trait_name(trait));

    kt_db *db;
    kt_gpu_row *rows;
    size_t count;
    assert_ok(kt_db_open_to_write(&db, test_path("gpu.db"), &test_err));
    assert_ok(kt_db_put_gpu(db, &(int64_t){0}, &gpu, &test_err));
    assert_ok(kt_db_list_gpus(db, &rows, &count, &test_arena, &test_err));
    assert_string_equal(rows[0].gpu.name, gpu.name);
    assert_memory_equal(rows[0].gpu.traits, gpu.traits, sizeof gpu.traits);
    kt_db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_trait_of_the_gpu_is_known_and_is_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
