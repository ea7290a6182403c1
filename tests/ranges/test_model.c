/* The parts of range tuning that know nothing of kernels. */
#include <math.h>

#include "tests/support/support.h"
#include "tuner/domain/random.h"
#include "tuner/range/boosting.h"
#include "tuner/range/selection.h"
#include "tuner/range/sizes.h"

enum { WIDTH = 3, COUNT = 4000, GROUP_SIZE = 8 };

/* A trend, and a cliff that takes two features to find. The third feature means nothing. */
static float truth(const float *x)
{
    return 2 * x[0] + (x[0] > 0.5F && x[1] < 0.3F ? 1.0F : 0.0F);
}

static void draw(float *x, kt_random *random)
{
    for (size_t i = 0; i < WIDTH; i++)
        x[i] = (float)kt_random_unit(random);
}

/* The mean error in the difference between two new examples. */
static double error_with_offsets(float most_offset)
{
    static float rows[COUNT * (WIDTH + 1)];
    static kt_label labels[COUNT];
    KT_SCOPED(kt_boosting) model = {0};
    const kt_examples examples = {rows, WIDTH, COUNT};
    kt_random random = {1};
    float offset = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        offset = i % GROUP_SIZE == 0 ? most_offset * (float)kt_random_unit(&random) : offset;
        draw(kt_example(examples, i), &random);
        labels[i] = (kt_label){truth(kt_example(examples, i)) + offset, i / GROUP_SIZE};
    }
    assert_ok(kt_boosting_fit(&model, examples, labels, &(kt_control){0}, &test_err));

    double error = 0;
    for (int i = 0; i < 500; i++) {
        const kt_examples pair = {rows, WIDTH, 2};
        float found[2];
        draw(kt_example(pair, 0), &random);
        draw(kt_example(pair, 1), &random);
        kt_boosting_predict(found, &model, pair);
        const float expected = truth(kt_example(pair, 0)) - truth(kt_example(pair, 1));
        error += (double)fabsf(found[0] - found[1] - expected) / 500;
    }
    return error;
}

static void the_trees_find_a_cliff_beside_a_trend(void **state)
{
    (void)state;
    assert_true(error_with_offsets(0) < 0.02);
}

static void what_a_group_has_in_common_does_not_disturb_the_differences(void **state)
{
    (void)state;
    assert_true(error_with_offsets(10) < 0.03);
}

static void a_model_of_no_examples_predicts_zero(void **state)
{
    KT_SCOPED(kt_boosting) model = {0};
    float row[WIDTH + 1] = {1, 2, 3};
    float found = 1;
    (void)state;
    assert_ok(
        kt_boosting_fit(&model, (kt_examples){row, WIDTH, 0}, NULL, &(kt_control){0}, &test_err));
    kt_boosting_predict(&found, &model, (kt_examples){row, WIDTH, 1});
    assert_true(found == 0);
}

static size_t select_from_four(size_t *chosen, size_t limit, size_t given)
{
    const float illegal = HUGE_VALF;
    float times[] = {
        10,      30, 30,      illegal, /* the best at one size */
        11,      11, 11,      illegal, /* good at most */
        11,      11, 12,      illegal, /* never better than that one */
        illegal, 99, illegal, 99,      /* slow, but the only answer at the last size */
    };
    assert_ok(kt_select_rows(chosen, &limit, (kt_time_matrix){times, 4, 4}, given, &test_err));
    return limit;
}

static void an_answer_for_every_size_comes_before_speed(void **state)
{
    size_t chosen[4];
    (void)state;
    assert_int_equal(select_from_four(chosen, 4, 0), 3);
    assert_memory_equal(chosen, ((size_t[]){1, 3, 0}), 3 * sizeof *chosen);
    assert_int_equal(select_from_four(chosen, 1, 1), 1);
    assert_int_equal(chosen[0], 3);
}

static void some_try_has_the_roundest_size_of_every_key(void **state)
{
    kt_box range = {{{64, 8192, 64}, {64, 8192, 64}}};
    const kt_box part = {{{1089, 1216, 1}, {1793, 2300, 1}}};
    bool is_found = false;
    (void)state;
    for (size_t key = 2; key < KT_MAX_KEYS; key++)
        range.spans[key].step = 1;
    for (size_t i = 0; i < KT_BOX_TRIES; i++) {
        const kt_sizes sizes = kt_box_try(&part, &range, i);
        assert_true(kt_box_has(&part, &sizes) && sizes.at[0] % 64 == 0);
        is_found |= sizes.at[0] == 1152 && sizes.at[1] == 2048;
    }
    assert_true(is_found);
}

static void halves_cover_a_box_and_give_only_its_multiples(void **state)
{
    kt_box box;
    kt_box halves[2];
    (void)state;
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        box.spans[key] = (kt_span){7, 7, 1};
    box.spans[1] = (kt_span){100, 400, 1};
    box.spans[2] = (kt_span){48, 48 << 10, 48};
    assert_true(kt_box_halve(halves, &box));
    assert_int_equal(halves[0].spans[2].most, 48 * 64);
    assert_int_equal(halves[1].spans[2].least, 48 * 64 + 1);
    assert_int_equal(halves[1].spans[1].least, 100);
    for (size_t i = 0; i < 1000; i++) {
        const kt_sizes sizes = kt_box_sequence(&halves[1], i);
        assert_true(kt_box_has(&halves[1], &sizes));
        assert_int_equal(sizes.at[2] % 48, 0);
    }

    box.spans[1].most = 107;
    box.spans[2].most = 48 * 8;
    assert_false(kt_box_halve(halves, &box));
}

static void training_ends_at_a_stop_request(void **state)
{
    KT_SCOPED(kt_boosting) model = {0};
    float row[WIDTH + 1];
    (void)state;
    assert_int_not_equal(kt_boosting_fit(&model, (kt_examples){row, WIDTH, 0}, NULL,
                                         &(kt_control){.is_stopped = true}, &test_err),
                         KTUNE_OK);
    assert_string_equal(test_err.message, "interrupted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(some_try_has_the_roundest_size_of_every_key),
        cmocka_unit_test(halves_cover_a_box_and_give_only_its_multiples),
        cmocka_unit_test(training_ends_at_a_stop_request),
        cmocka_unit_test(the_trees_find_a_cliff_beside_a_trend),
        cmocka_unit_test(what_a_group_has_in_common_does_not_disturb_the_differences),
        cmocka_unit_test(a_model_of_no_examples_predicts_zero),
        cmocka_unit_test(an_answer_for_every_size_comes_before_speed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
