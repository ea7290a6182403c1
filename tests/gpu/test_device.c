/* What the driver's attributes say of a GPU. */
#include <stdlib.h>

#include "gpu/device.h"
#include "tests/support/fake_gpu.h"

static void mps_and_a_watchdog_are_found_only_on_a_gpu_that_exists(void **state)
{
    (void)state;
    setenv("FAKE_CUDA_MPS", "1", 1);
    setenv("FAKE_CUDA_WATCHDOG_US", "5e6", 1);
    assert_true(kt_device_is_under_mps(0));
    assert_true(kt_device_has_watchdog(0));
    assert_false(kt_device_is_under_mps(1));
    assert_false(kt_device_has_watchdog(1));

    test_fail_driver_call("cuDeviceGetAttribute", 1, 1);
    assert_false(kt_device_has_watchdog(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mps_and_a_watchdog_are_found_only_on_a_gpu_that_exists),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
