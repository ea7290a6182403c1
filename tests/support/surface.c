#include "tests/support/surface.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/table.h"
#include "tuner/domain/domain.h"
#include "tuner/range/sizes.h"
#include "tuner/space/load.h"

enum { SIZES = 300 };

const kt_space *test_surface(const char *sections)
{
    kt_space *space;
    const char *path =
        test_scripted_space(test_format("%s\nargs:\n"
                                        "  count: {type: i64, value: 4}\n"
                                        "  time: {type: f32, value: micros}\n"
                                        "  x: {type: f32, count: 4, role: in, fill: random}\n"
                                        "  y: {type: f32, count: 4, role: out}\n"
                                        "  ticket: {type: u32, count: 1, role: state}\n"
                                        "  spare: {type: f32, count: 4, role: scratch}\n",
                                        sections));
    assert_ok(kt_space_load(&space, path, &test_arena, &test_err));
    return space;
}

const char *test_surface_file(const char *name)
{
    return test_read(test_source_path(test_format("tests/fake/surfaces/%s.yaml", name)), NULL);
}

const char *test_best(const char *problem, const char *path)
{
    return test_json(test_expect(0, "tune best scripted %s --json", problem), path);
}

static double time_at(const kt_space *space, const kt_point *point)
{
    double time_us;
    assert_string_equal(space->args[1].name, "time");
    assert_ok(kt_formula_float(&time_us, &space->args[1].value, point->slots, 0, &test_err));
    return time_us;
}

static double least_time(const kt_space *space, kt_point point)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    kt_choice config[KT_MAX_PARAMS];
    double least = HUGE_VAL;
    assert_ok(kt_domain_open(&domain, space, &point, &test_err));
    for (bool more = kt_domain_first(domain, config); more; more = kt_domain_next(domain, config)) {
        kt_choices_to_point(&point, space, config);
        least = fmin(least, time_at(space, &point));
    }
    return least;
}

test_loss test_measure_loss(const kt_space *space, const char *text)
{
    KT_SCOPED_HANDLE(ktune_table) table = NULL;
    const char *query = "";
    kt_random random = {7};
    kt_range range;
    assert_ok(kt_range_parse(&range, space, text, &test_arena, &test_err));
    for (size_t key = 0; key < space->key_count; key++)
        query = test_format("%s %s=?", query, space->keys[key].name);
    assert_ok(kt_table_open(&table, getenv("KTUNE_DB"), space->name, "Fake GPU", query, &test_err));
    test_loss loss = {.config_count = table->config_count};
    for (int i = 0; i < SIZES; i++) {
        const kt_sizes sizes = kt_box_draw(&range.box, &random);
        const ktune_config *config = ktune_lookup(table, sizes.at, space->key_count, NULL);
        kt_point point = table->point;
        assert_non_null(config);
        kt_range_to_point(&point, &range, space, sizes.at);
        kt_point_set_params(&point, space, config->values);
        assert_null(kt_point_broken_rule(&point, space));
        const double own = time_at(space, &point) / least_time(space, point) - 1;
        loss.mean += own / SIZES;
        loss.worst = fmax(loss.worst, own);
    }
    print_message("%s: %zu configs lose %.2f%%, and %.1f%% at worst\n", text, loss.config_count,
                  100 * loss.mean, 100 * loss.worst);
    return loss;
}
