/*
 * Finding CUDA in each of its layouts, as `tune doctor` shows it. The installations are mock-ups.
 */
#include "tests/support/tuning.h"

#include "gpu/nvrtc.h"

#define SITE "/lib/python3.12/site-packages/nvidia"

/* An NVRTC that only tells its version, which it takes from the name of its builtins. */
static void install_nvrtc(const char *folder, int major, int minor)
{
    test_write(test_format("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor), "");
    test_expect(0, "cp " BUILD_DIR "/fake/libktune_mock_nvrtc.so '%s/libnvrtc.so.%d'", folder,
                major);
}

static void install_headers(const char *runtime, const char *cccl, int version)
{
    test_write(test_format("%s/cuda_runtime_api.h", runtime),
               test_format("#define CUDART_VERSION  %d\n", version));
    test_write(test_format("%s/cuda_fp16.h", runtime), "");
    test_write(test_format("%s/cuda/std/type_traits", cccl), "");
}

static int install_all(void **state)
{
    (void)state;
    install_nvrtc("tool[kit]/lib64", 13, 9);
    install_headers("tool[kit]/include", "tool[kit]/include/cccl", 13090);
    install_nvrtc("conda/targets/x86_64-linux/lib", 12, 7);
    install_headers("conda/targets/x86_64-linux/include", "conda/targets/x86_64-linux/include",
                    12070);
    test_write("conda/include/zlib.h", "");
    install_nvrtc("pip" SITE "/cuda_nvrtc/lib", 12, 5);
    install_headers("pip" SITE "/cuda_runtime/include", "pip" SITE "/cuda_cccl/include", 12050);
    install_nvrtc("pip" SITE "/cu13/lib", 13, 8);
    install_headers("pip" SITE "/cu13/include", "pip" SITE "/cu13/include/cccl", 13080);
    test_write("pip/bin/python3", "");
    install_nvrtc("bare/nvidia/cuda_nvrtc/lib", 12, 7);
    return 0;
}

/* With the fake driver, for this version of CUDA, and none of this machine's own settings. */
static test_output doctor(int driver, const char *settings)
{
    return test_shell(
        "env -u CUDA_HOME -u CUDA_PATH -u CONDA_PREFIX -u VIRTUAL_ENV -u PYTHONPATH -u KTUNE_NVRTC "
        "LD_LIBRARY_PATH=" BUILD_DIR "/fake FAKE_CUDA_VERSION=%d %s " BUILD_DIR
        "/bin/tune doctor --json",
        driver, settings);
}

static void each_layout_is_found_with_its_own_headers(void **state)
{
    static const struct {
        int driver;
        const char *settings, *version, *headers, *more_headers;
    } cases[] = {
        {13000, "CUDA_HOME='tool[kit]'", "13.9", "tool[kit]/include", "tool[kit]/include/cccl"},
        {13000, "CUDA_PATH=conda", "12.7", "conda/targets/x86_64-linux/include", NULL},
        {13000, "CONDA_PREFIX=conda", "12.7", "conda/targets/x86_64-linux/include", NULL},
        {13000, "VIRTUAL_ENV=pip", "13.8", "pip" SITE "/cu13/include",
         "pip" SITE "/cu13/include/cccl"},
        {13000, "PATH=$PWD/pip/bin", "13.8", "pip" SITE "/cu13/include",
         "pip" SITE "/cu13/include/cccl"},
        {13000, "PYTHONPATH=:pip" SITE "/..", "13.8", "pip" SITE "/cu13/include",
         "pip" SITE "/cu13/include/cccl"},
        /* The driver decides among those that the user has not told apart. */
        {12040, "CUDA_HOME=pip", "12.5", "pip" SITE "/cuda_runtime/include",
         "pip" SITE "/cuda_cccl/include"},
        {12040, "LD_LIBRARY_PATH=" BUILD_DIR "/fake:\"$PWD/tool[kit]/lib64\" CONDA_PREFIX=conda",
         "12.7", "conda/targets/x86_64-linux/include", NULL},
        /* The user's choice comes first, and then what the process has loaded. */
        {13000, "CUDA_HOME=conda VIRTUAL_ENV=pip", "12.7", "conda/targets/x86_64-linux/include",
         NULL},
        {13000, "KTUNE_NVRTC=pip" SITE "/cuda_nvrtc/lib/libnvrtc.so.12 CUDA_HOME='tool[kit]'",
         "12.5", "pip" SITE "/cuda_runtime/include", "pip" SITE "/cuda_cccl/include"},
        /* One with no headers borrows those of its own version, and is passed over if it can be. */
        {13000, "CUDA_HOME=bare VIRTUAL_ENV=pip CONDA_PREFIX=conda", "12.7",
         "conda/targets/x86_64-linux/include", NULL},
        {12040, "VIRTUAL_ENV=bare CONDA_PREFIX=pip", "12.5", "pip" SITE "/cuda_runtime/include",
         "pip" SITE "/cuda_cccl/include"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = doctor(cases[i].driver, cases[i].settings);
        if (!kt_streq(test_json(run, "nvrtc.version"), cases[i].version))
            fail_msg("%s: %s%s", cases[i].settings, run.out, run.err);
        assert_json(run, "headers.0", test_path(cases[i].headers));
        assert_json(run, "headers.1",
                    cases[i].more_headers ? test_path(cases[i].more_headers) : "(none)");
    }
}

static void pips_nvrtc_is_found_beside_an_installed_ktune(void **state)
{
    (void)state;
    const test_output run = test_shell(
        "mkdir -p pip" SITE "/../ktune/bin && cd pip" SITE "/../ktune/bin && cp " BUILD_DIR
        "/bin/tune . && env -u CUDA_HOME -u CUDA_PATH LD_LIBRARY_PATH=" BUILD_DIR
        "/fake FAKE_CUDA_VERSION=13000 ./tune doctor --json --db none");
    assert_json(run, "nvrtc.version", "13.8");
}

static void an_nvrtc_that_the_process_has_loaded_is_kept(void **state)
{
    (void)state;
    const test_output run =
        doctor(13000, "ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS VIRTUAL_ENV=pip "
                      "LD_PRELOAD=$PWD/conda/targets/x86_64-linux/lib/libnvrtc.so.12");
    assert_json(run, "nvrtc.version", "12.7");
    assert_json(run, "nvrtc.found_through", "the process, which has loaded it");
}

static void a_clash_names_both_versions_and_the_cure(void **state)
{
    (void)state;
    const test_output run = doctor(12040, "CUDA_HOME='tool[kit]' CONDA_PREFIX=conda");
    assert_int_equal(run.status, 1);
    assert_contains(test_json(run, "clashes.0"), "NVRTC 13.9 (");
    assert_contains(
        test_json(run, "clashes.0"),
        "for CUDA 12.4. Update the driver, or install CUDA 12 and point $CUDA_HOME at it");
    assert_contains(test_json(run, "unused"), "conda/targets");

    test_use_fake_gpu();
    const test_output tuning = test_shell(
        "CUDA_HOME='tool[kit]' FAKE_CUDA_VERSION=12040 tune --space %s", test_scripted_space(""));
    assert_int_equal(tuning.status, 1);
    assert_contains(tuning.err, "for CUDA 12.4. Update the driver");
}

static void this_machine_is_described_and_nothing_is_made(void **state)
{
    const kt_nvrtc *nvrtc;
    (void)state;
    assert_ok(kt_nvrtc_load(&nvrtc, &test_err));
    const test_output run = test_shell("KTUNE_DB=none.db tune doctor");
    assert_contains(run.out,
                    test_format("\nNVRTC     %s, /", kt_version_format(nvrtc->info.version).text));
    assert_contains(run.out, "\ndatabase  none.db (absent)");
    test_expect(1, "test -e none.db");
    test_write("bad.db", "This is no database, whatever its name says.");
    assert_contains(test_expect(1, "tune doctor --db bad.db").out,
                    "CLASH     bad.db: the file is not a ktune database");
    assert_contains(test_expect(1, "KTUNE_NVCC=./gone tune doctor").out,
                    "CLASH     the nvcc from $KTUNE_NVCC, ./gone, cannot be used");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(this_machine_is_described_and_nothing_is_made),
        cmocka_unit_test(each_layout_is_found_with_its_own_headers),
        cmocka_unit_test(pips_nvrtc_is_found_beside_an_installed_ktune),
        cmocka_unit_test(an_nvrtc_that_the_process_has_loaded_is_kept),
        cmocka_unit_test(a_clash_names_both_versions_and_the_cure),
    };
    return cmocka_run_group_tests(tests, install_all, NULL);
}
