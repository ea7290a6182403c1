/* `tune best`: what a lookup would answer. The answer comes from the library's own table. */
#include "gpu/device.h"
#include "runtime/table.h"
#include "runtime/table/catalog.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/operands.h"
#include "tuner/cli/output.h"
#include "tuner/range/sizes.h"
#include "tuner/space/stale.h"
#include "tuner/stored/range_table.h"

typedef struct request {
    const char *path; /* NULL if there is no database yet */
    const char *space;
    const char *gpu;
    const char *query;
    kt_arena *arena;
    ktune_error *err;
} request;

typedef struct answer {
    kt_winner winner; /* for a default: the asked GPU and problem, and no time */
    kt_point point;
    ktune_match match;
    bool is_shipped;
    const kt_table_winner *region; /* if a range table answers: the asked problem, and no time */
} answer;

/* The request. */

static ktune_status read_request(request *r, const kt_flags *flags)
{
    if (flags->operands.count == 0)
        return kt_fail_at(r->err, KT_NOWHERE,
                          "best needs a space, as in `tune best reduce n=2^20`");
    KT_TRY(kt_operands_space(&r->space, flags, r->arena, r->err));
    KT_TRY(kt_operands_query(&r->query, flags, r->arena, r->err));

    /* Like an application, do without a missing database if the space is a built-in one. */
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    const ktune_status status = kt_db_open_to_read(&db, flags->db, r->err);
    r->path = status == KTUNE_OK ? flags->db : NULL;
    if (status != KTUNE_ERROR_NOT_FOUND ||
        kt_shipped_revision(&(uint64_t){0}, r->space, NULL) != KTUNE_OK)
        return status;
    fprintf(stderr, "tune: %s, so only the shipped winners count\n", r->err->message);
    return KTUNE_OK;
}

/* With no GPU at hand, the user means the one that the space was tuned on. */
static ktune_status guess_gpu(request *r)
{
    KT_SCOPED_HANDLE(ktune_table) table = NULL;
    KT_SCOPED(kt_catalog) catalog = {0};
    kt_strings names = {0};
    KT_TRY(kt_table_open(&table, r->path, r->space, "", r->query, r->err));
    KT_TRY(kt_catalog_open(&catalog, r->path, r->space, &table->space->revision, r->err));
    KT_TRY(kt_catalog_list_gpus(&names, &catalog.dbs[KT_USER_DB], r->arena, r->err));
    r->gpu = names.count == 1 ? names.items[0] : "";
    if (names.count <= 1)
        return KTUNE_OK;
    kt_error_set(r->err, KTUNE_ERROR_INVALID, KT_NOWHERE,
                 "this machine has no GPU, so choose one with --gpu:");
    for (size_t i = 0; i < names.count; i++)
        kt_error_append(r->err, "%s '%s'", i > 0 ? "," : "", names.items[i]);
    return KTUNE_ERROR_INVALID;
}

/* The answer. */

/* A table holds no times, so they are read again. `winner` is NULL for a default. */
static ktune_status add_details(answer *a, const request *r, const kt_table_winner *winner)
{
    KT_SCOPED(kt_catalog) catalog = {0};
    KT_TRY(kt_catalog_open(&catalog, r->path, r->space, &a->winner.space->revision, r->err));
    a->is_shipped = winner ? winner->is_shipped : !catalog.dbs[KT_USER_DB].row;
    const kt_catalog_db *source = &catalog.dbs[a->is_shipped ? KT_SHIPPED_DB : KT_USER_DB];
    a->winner.is_stale =
        source->row && !a->is_shipped && kt_space_is_stale(NULL, source->row, a->winner.space);
    if (!winner || !source->row)
        return KTUNE_OK;
    if (winner->region) {
        a->winner.row.is_provisional = winner->is_provisional;
        a->winner.row.call_pattern = winner->range->call_pattern;
        a->winner.is_stale |= winner->range->verify_hash != source->row->verify_hash;
        return KTUNE_OK;
    }
    kt_winner_filter filter = {
        .space = source->row->id, .gpu = winner->gpu_id, .objective = winner->objective};
    kt_winner_row *rows;
    size_t count;
    KT_TRY(KT_GOT(filter.problem = kt_problem_key(&a->point, a->winner.space, r->arena), r->err));
    KT_TRY(kt_db_list_winners(source->db, &rows, &count, &filter, r->arena, r->err));
    for (size_t i = 0; i < count; i++)
        if (rows[i].origin == winner->origin)
            a->winner.row = rows[i];
    a->winner.is_stale |= kt_winner_is_unchecked(&a->winner.row, source->row->verify_hash);
    return KTUNE_OK;
}

static const char *gpu_name(const kt_gpu *gpu)
{
    return gpu->name[0] != '\0' ? gpu->name : "an unknown GPU";
}

static ktune_status fail_to_answer(const request *r, const ktune_table *table)
{
    const kt_space *space = table->space;
    kt_point point = table->point;
    const char *problem = kt_problem_label(&point, space, r->arena);
    KT_TRY(KT_GOT(problem, r->err));
    const ktune_status status =
        kt_fail(r->err, KTUNE_ERROR_NO_CONFIG,
                "%s has no answer for '%s' on %s: no winner or default may serve that problem",
                space->name, problem, gpu_name(&table->gpu));
    if (space->default_count == 0)
        return status;
    kt_point_set_params(&point, space, space->defaults[0].items);
    const kt_rule *rule = kt_point_broken_rule(&point, space);
    if (rule)
        kt_error_append(r->err, "; the default fails '%s'", rule->condition.text);
    return status;
}

static ktune_status find_answer(answer *a, const request *r, const ktune_table *table)
{
    if (table->open_count > 0)
        return kt_fail_at(r->err, KT_NOWHERE, "best needs a number for '%s', not '?'",
                          table->space->keys[table->open_keys[0]].name);
    const kt_answer found = kt_match_sizes(&table->matcher, &(int64_t){0} /* it reads none */);
    if (!found.row)
        return fail_to_answer(r, table);
    *a = (answer){.point = table->point, .match = (ktune_match)found.match};
    a->winner = kt_winner_at(table->space, &table->gpu, &a->point);
    kt_point_set_params(&a->point, table->space, table->configs[found.row->config].values);
    const kt_table_winner *winner =
        found.match == KT_MATCH_DEFAULT ? NULL : &table->winners[found.row->rank];
    if (winner) {
        a->winner.gpu = winner->gpu;
        a->point = winner->region ? a->point : kt_table_winner_point(table, winner);
        a->region = winner->region ? winner : NULL;
        a->winner.row.origin = winner->origin;
    }
    return add_details(a, r, winner);
}

/* Output. */

/* Whether the problem is in a range that was tuned on this GPU. */
static bool is_covered(const answer *a, const ktune_table *table)
{
    bool is_inside = false;
    for (size_t i = 0; i < table->range_count; i++) {
        const kt_table_range *range = table->ranges[i];
        is_inside |= !range->fills_gaps && range->regions->gpu_rank == 0 &&
                     kt_range_has(&range->range, &table->point, table->space);
    }
    return is_inside && (a->match == KTUNE_MATCH_EXACT || a->match == KTUNE_MATCH_NEAREST);
}

static json_t *region_to_json(const kt_table_winner *region, const kt_space *space)
{
    if (!region)
        return json_null();
    return json_pack("{so so sb sb}", "sizes", kt_box_to_json(&region->region->box, space), "of",
                     kt_range_to_json(&region->range->range, space), "fills_gaps",
                     region->range->fills_gaps, "fallback", region->region->is_fallback);
}

static ktune_status print_region(const answer *a, const request *r)
{
    const kt_table_winner *found = a->region;
    const char *box = kt_box_label(&found->region->box, a->winner.space, r->arena);
    const char *range = kt_range_label(&found->range->range, a->winner.space, r->arena);
    if (!box || !range)
        return kt_no_memory(r->err);
    const kt_sizes asked = kt_sizes_of(&a->point, a->winner.space);
    const bool is_inside = kt_box_has(&found->region->box, &asked);
    if (found->region->is_fallback)
        printf("No winner is legal there, so it is a verified trial of %s", range);
    else
        printf("%s %s %s %s", is_inside ? "It serves" : "It is from the nearest region,", box,
               found->range->fills_gaps ? "between the winners in" : "in the range table of",
               range);
    printf(" on %s (%s%s%s", found->gpu->name,
           a->is_shipped ? "shipped" : kt_origin_name(found->origin),
           found->is_provisional ? ", provisional" : "", a->winner.is_stale ? ", stale" : "");
    if (found->range->call_pattern != KT_BACK_TO_BACK)
        printf(", call pattern %s", kt_call_pattern_names[found->range->call_pattern]);
    puts(").");
    return KTUNE_OK;
}

static ktune_status print_json(const answer *a, const ktune_table *table, ktune_error *err)
{
    json_t *object = kt_winner_to_json(&a->winner);
    kt_json_set(&object, "match", json_string(ktune_match_name(a->match)));
    kt_json_set(&object, "stale", json_boolean(a->winner.is_stale));
    kt_json_set(&object, "shipped", json_boolean(a->is_shipped));
    kt_json_set(&object, "covered", json_boolean(is_covered(a, table)));
    kt_json_set(&object, "region", region_to_json(a->region, table->space));
    kt_json_set(&object, "asked",
                json_pack("{ss so}", "gpu", table->gpu.name, "problem",
                          kt_problem_to_json(&table->point, table->space)));
    if (a->match == KTUNE_MATCH_DEFAULT)
        kt_json_set(&object, "origin", json_null());
    return kt_print_json(object, err);
}

static ktune_status print_text(const answer *a, const request *r, const ktune_table *table)
{
    const char *config = kt_config_label(&a->point, table->space, r->arena);
    const char *problem = kt_problem_label(&table->point, table->space, r->arena);
    if (!config || !problem)
        return kt_no_memory(r->err);
    printf("%s\n\nmatch: %s,", config, ktune_match_name(a->match));
    if (problem[0] != '\0')
        printf(" for %s", problem);
    printf(" on %s\n", gpu_name(&table->gpu));
    if (a->match != KTUNE_MATCH_DEFAULT && a->winner.row.objective != table->objective)
        printf("It was tuned for time, since no winner for %s is as near.\n",
               kt_objective_names[table->objective]);
    if (a->region)
        return print_region(a, r);
    if (a->match != KTUNE_MATCH_DEFAULT) {
        printf("It is this %swinner:\n\n", a->is_shipped ? "shipped " : "");
        return kt_winners_print(stdout, &a->winner, 1, kt_output_columns(), r->err);
    }
    if (a->winner.is_stale)
        puts("It is stale: the space's files have changed since it was stored.");
    return KTUNE_OK;
}

ktune_status kt_command_best(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    request r = {.gpu = flags->gpu, .arena = arena, .err = err};
    KT_TRY(read_request(&r, flags));
    if (!r.gpu && kt_device_describe_current(&(kt_gpu){0}, NULL) != KTUNE_OK)
        KT_TRY(guess_gpu(&r));

    KT_SCOPED_HANDLE(ktune_table) table = NULL;
    answer a;
    KT_TRY(kt_table_open(&table, r.path, r.space, r.gpu, r.query, err));
    KT_TRY(find_answer(&a, &r, table));
    return flags->json ? print_json(&a, table, err) : print_text(&a, &r, table);
}
