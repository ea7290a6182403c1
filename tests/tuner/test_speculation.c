/* Compiling programs that nobody has asked for yet. */
#include "tests/support/tuning.h"

#include <stdlib.h>

#include "base/space/recipe.h"
#include "tuner/compile/pool.h"

static const kt_program *program_for(const kt_space *space, int block)
{
    kt_recipe *recipe;
    kt_point point = {0};
    const kt_gpu gpu = kt_gpu_typical(90);
    kt_point_set_gpu(&point, &gpu);
    point.slots[KT_PARAM_SLOTS] = kt_int(block);
    assert_ok(KT_NEW(recipe, 1, &test_arena, &test_err));
    assert_ok(kt_recipe_prepare(recipe, space, &space->launch, &point, &test_arena, &test_err));
    return &recipe->program;
}

static const kt_space *space_named(const char *kernel)
{
    return test_space(
        test_format("name: s\nsource: kernel.cu\nparams: {b: {from: 1, to: 8}}\n"
                    "args: {y: {type: f32, count: 1, role: out}}\n"
                    "launch: {kernel: '%s<{b}>', grid: 1, block: 1, args: [y]}\n",
                    kernel),
        test_format("template <int B> __global__ void %s(float *y) { static_assert(B != 3); }\n",
                    kernel));
}

static const kt_build *request(kt_pool *pool, const kt_program *program)
{
    const kt_build *build;
    assert_ok(kt_pool_request(pool, &build, program, &test_err));
    return build;
}

static void idle_processes_compile_them_and_a_bad_one_fails_alone(void **state)
{
    (void)state;
    const kt_space *space = space_named("idle");
    const kt_control control = {.helper = BUILD_DIR "/libexec/ktune/ktune-helper"};
    KT_SCOPED_HANDLE(kt_pool) pool = NULL;
    assert_ok(kt_pool_open(&pool, &control, 2, (kt_target){.cc = 90}, &test_err));
    for (int block = 1; block <= 4; block++)
        assert_ok(kt_pool_speculate(pool, program_for(space, block), &test_err));
    for (int i = 0; i < 1000 && kt_pool_get_stats(pool).compiled < 4; i++) {
        assert_int_equal(kt_pool_get_stats(pool).waiting, 0);
        assert_ok(kt_pool_wait(pool, -1, &(bool){0}, 1, &test_err));
    }
    for (int block = 1; block <= 4; block++) {
        const kt_build *build = request(pool, program_for(space, block));
        assert_true(build->is_finished);
        assert_int_equal(build->result.outcome,
                         block == 3 ? KT_OUTCOME_COMPILE_FAILED : KT_OUTCOME_OK);
    }
}

static void a_request_is_waited_for_whether_its_program_has_begun_or_not(void **state)
{
    (void)state;
    const kt_space *space = space_named("claimed");
    const kt_control control = {.helper = BUILD_DIR "/libexec/ktune/ktune-helper"};
    KT_SCOPED_HANDLE(kt_pool) pool = NULL;
    assert_ok(kt_pool_open(&pool, &control, 2, (kt_target){.cc = 90}, &test_err));
    for (int block = 4; block <= 8; block++)
        assert_ok(kt_pool_speculate(pool, program_for(space, block), &test_err));
    assert_ok(kt_pool_wait(pool, -1, &(bool){0}, 0, &test_err));
    const kt_build *begun = request(pool, program_for(space, 4));
    const kt_build *queued = request(pool, program_for(space, 8));
    assert_int_equal(kt_pool_get_stats(pool).waiting, 2);
    assert_ok(kt_pool_drain(pool, &test_err));
    assert_true(begun->is_finished && queued->is_finished);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(idle_processes_compile_them_and_a_bad_one_fails_alone),
        TUNING_TEST(a_request_is_waited_for_whether_its_program_has_begun_or_not),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
