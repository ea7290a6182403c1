/* `tune check`: all that can be learnt of a space with no GPU. */
#include "tuner/cli/commands.h"

#include <math.h>
#include <string.h>

#include "base/space/recipe.h"
#include "base/util/hash.h"
#include "base/util/map.h"
#include "gpu/launch.h"
#include "tuner/cli/output.h"
#include "tuner/cli/progress.h"
#include "tuner/cli/spaces.h"
#include "tuner/compile/compile.h"
#include "tuner/compile/pool.h"
#include "tuner/domain/problems.h"
#include "tuner/export/against.h"
#include "tuner/range/sizes.h"
#include "tuner/search/search.h"

enum {
    SAMPLE_IN_ALL = 20000, /* configs whose launches are worked out, if none is to be compiled */
    MOST_TO_COMPILE = 1000000,
    MOST_LOGS = 3,
};

typedef struct compilation {
    const kt_build *build;
    const char *subject; /* the first config that needs it, or the steps that do */
    bool is_config;
    kt_steps steps;
    const kt_point *problem;
    const kt_value *config;
} compilation;

typedef struct checker {
    const kt_flags *flags;
    kt_space *space;
    kt_problems problems;
    kt_problems
        checked; /* those problems, an example of each range, and each range's greatest sizes */
    const kt_point *problem; /* the one at hand */
    kt_target target;
    kt_gpu gpu;
    int64_t budget;
    kt_domain_size size; /* of the first problem */
    size_t empty_problems;
    const kt_compiler_info *compiler; /* these two are NULL unless it compiles */
    kt_pool *pool;
    kt_map programs; /* those of the compilations */
    compilation *compilations;
    size_t compilation_count;
    size_t compiled;
    size_t failed;
    kt_strings faults;
    kt_arena *arena;
    ktune_error *err;
} checker;

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static ktune_status read_arch(checker *c)
{
    const char *arch = c->flags->arch ? c->flags->arch : "sm_90";
    const char *name = kt_arena_printf(c->arena, "%s%s", kt_is_digit(arch[0]) ? "sm_" : "", arch);
    KT_TRY(KT_GOT(name, c->err));
    const char *end = kt_target_parse(&c->target, name);
    const int least = c->target.suffix == 'f' ? 100 : c->target.suffix ? KT_FIRST_SPECIFIC_CC : 50;
    if (!end || *end != '\0' || c->target.is_ptx || c->target.cc < least)
        return kt_fail_at(c->err, KT_NOWHERE,
                          "--arch needs a target such as sm_90, sm_90a or sm_100f, not '%s'", arch);
    c->gpu = kt_gpu_typical(c->target.cc);
    return KTUNE_OK;
}

static ktune_status check_steps(checker *c, const kt_steps *steps, const kt_point *point,
                                const char *subject)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_recipe recipe;
    const char *label = subject ? subject : kt_config_label(point, c->space, &scratch);
    KT_TRY(KT_GOT(label, c->err));
    const ktune_status status = kt_recipe_make(&recipe, c->space, steps, point, &scratch, c->err);
    if (status == KTUNE_ERROR_INVALID)
        kt_error_append(c->err, " (at %s%s%s)", kt_problem_label(point, c->space, &scratch),
                        c->space->key_count > 0 && label[0] != '\0' ? " " : "", label);
    if (status != KTUNE_OK || !c->pool || recipe.program.kernels.count == 0 ||
        kt_map_get(&c->programs, recipe.program.key))
        return status;
    KT_TRY(kt_map_put(&c->programs, recipe.program.key, c, c->err));
    KT_TRY(KT_GROW(c->compilations, c->compilation_count, c->arena, c->err));
    compilation *added = &c->compilations[c->compilation_count++];
    *added = (compilation){.is_config = !subject, .steps = *steps, .problem = c->problem};
    const void *config = kt_arena_copy(c->arena, &point->slots[KT_PARAM_SLOTS],
                                       c->space->param_count * sizeof(kt_value));
    KT_TRY(KT_GOT(added->config = config, c->err));
    KT_TRY(KT_GOT(added->subject = kt_arena_strdup(c->arena, label), c->err));
    return kt_pool_request(c->pool, &added->build, &recipe.program, c->err);
}

static ktune_status check_fill(checker *c, const kt_fill *fill, const kt_point *point)
{
    if (!fill || fill->kind != KT_FILL_KERNEL)
        return KTUNE_OK;
    return check_steps(c, &(kt_steps){(kt_step *)&fill->step, 1}, point, "a fill");
}

static ktune_status check_other_steps(checker *c, const kt_point *point)
{
    const kt_space *space = c->space;
    for (size_t arg = 0; arg < space->arg_count; arg++) {
        KT_TRY(check_fill(c, &space->args[arg].fill, point));
        for (size_t test = 0; test < space->case_count; test++)
            KT_TRY(check_fill(c, space->cases[test].fills[arg], point));
    }
    for (const kt_baseline *baseline = space->baselines;
         baseline < space->baselines + space->baseline_count; baseline++) {
        const char *subject = kt_arena_printf(c->arena, "the baseline '%s'", baseline->name);
        KT_TRY(KT_GOT(subject, c->err));
        KT_TRY(check_steps(c, &baseline->steps, point, subject));
    }
    return check_steps(c, &space->reference, point, "the reference");
}

static ktune_status check_configs(checker *c, const kt_domain *domain, kt_point point)
{
    const double size = kt_domain_count(domain).configs;
    const double most = c->budget > 0 ? (double)c->budget
                        : c->pool     ? HUGE_VAL
                                      : ceil((double)SAMPLE_IN_ALL / (double)c->checked.count);
    if (most > MOST_TO_COMPILE && kt_domain_count(domain).is_unknown)
        return kt_fail_at(
            c->err, KT_NOWHERE,
            "there may be too many configs to compile; take a sample with --budget N");
    if (fmin(size, most) > MOST_TO_COMPILE)
        return kt_fail_at(c->err, KT_NOWHERE,
                          "%.3g configs are too many to compile; take a sample with --budget N",
                          size);
    const kt_search_setup setup = {
        size <= most ? KT_STRATEGY_EXHAUSTIVE : KT_STRATEGY_RANDOM, c->space, domain, 0, NULL, 0};
    KT_SCOPED_HANDLE(kt_search) search = NULL;
    KT_TRY(kt_search_open(&search, &setup, c->err));
    for (size_t i = 0; (double)i < most; i++) {
        kt_choice config[KT_MAX_PARAMS];
        bool found;
        KT_TRY(kt_search_propose(search, config, &found, c->err));
        if (!found)
            break;
        kt_choices_to_point(&point, c->space, config);
        KT_TRY(check_steps(c, &c->space->launch, &point, NULL));
    }
    return KTUNE_OK;
}

/* These are otherwise first worked out when a problem has been tuned. */
static ktune_status check_work(const checker *c, const kt_point *point)
{
    KT_TRY(kt_formula_float(&(double){0}, &c->space->bytes, point->slots, 0, c->err));
    return kt_formula_float(&(double){0}, &c->space->flops, point->slots, 0, c->err);
}

static void report_empty_domain(checker *c, kt_point point)
{
    kt_choices_to_point(&point, c->space, (kt_choice[KT_MAX_PARAMS]){0});
    const kt_rule *rule = kt_point_broken_rule(&point, c->space);
    const char *problem = kt_problem_label(&point, c->space, c->arena);
    fprintf(stderr, "No config is legal%s%s.\n", c->space->key_count > 0 ? " for " : "", problem);
    if (rule)
        fprintf(stderr, "%s:%d:%d: the first, %s, breaks this: %s\n", rule->condition.place.file,
                rule->condition.place.line, rule->condition.place.column,
                kt_config_label(&point, c->space, c->arena), rule->condition.text);
    c->empty_problems++;
}

static ktune_status check_domain(checker *c, const kt_domain *domain, kt_point *point)
{
    if (!kt_point_choose_default(point, c->space, domain)) {
        report_empty_domain(c, *point);
        return KTUNE_OK;
    }
    if (kt_domain_warning(domain))
        fprintf(stderr, "warning: %s\n", kt_domain_warning(domain));
    if (c->space->default_count > 0 && !kt_point_set_default(point, c->space))
        fprintf(stderr, "warning: no default is legal%s%s\n",
                c->space->key_count > 0 ? " for " : "",
                kt_problem_label(point, c->space, c->arena));
    KT_TRY(check_configs(c, domain, *point));
    KT_TRY(check_work(c, point));
    return check_other_steps(c, point);
}

static ktune_status check_problems(checker *c)
{
    kt_problems *checked = &c->checked;
    const size_t first_corner = c->problems.count + c->problems.range_count;
    KT_TRY(KT_NEW(checked->items, first_corner + c->problems.range_count, c->arena, c->err));
    for (size_t i = 0; i < c->problems.count; i++)
        checked->items[checked->count++] = c->problems.items[i];
    for (size_t i = 0; i < c->problems.range_count; i++)
        checked->items[checked->count++] = kt_range_example(&c->problems.ranges[i], c->space);
    for (size_t i = 0; i < c->problems.range_count; i++) {
        const kt_range *range = &c->problems.ranges[i];
        kt_range_to_point(&checked->items[checked->count++], range, c->space,
                          kt_box_corner(&range->box, true).at);
    }
    for (size_t i = 0; i < checked->count; i++) {
        c->problem = &checked->items[i];
        kt_point point = *c->problem;
        KT_SCOPED_HANDLE(kt_domain) domain = NULL;
        kt_point_set_gpu(&point, &c->gpu);
        KT_TRY(kt_domain_open(&domain, c->space, &point, c->err));
        c->size = i == 0 ? kt_domain_count(domain) : c->size;
        /* A range need not end on a size that is tuned, or that the constraints allow. */
        if (i < first_corner || (kt_point_is_tunable(&point, c->space) &&
                                 kt_domain_first(domain, (kt_choice[KT_MAX_PARAMS]){0})))
            KT_TRY(check_domain(c, domain, &point));
    }
    return KTUNE_OK;
}

static size_t heading_length(const compilation *failed)
{
    return strcspn(failed->build->result.detail, "\n");
}

static bool fail_alike(const compilation *a, const compilation *b)
{
    return a->build->result.outcome != KT_OUTCOME_OK && heading_length(a) == heading_length(b) &&
           strncmp(a->build->result.detail, b->build->result.detail, heading_length(a)) == 0;
}

/*
 * A log is headed by its first error, perhaps with advice, and then starts with that error again.
 */
static void report_failure(const checker *c, const compilation *failed)
{
    const char *log = failed->build->result.detail;
    const char *rest = log + heading_length(failed) + (log[heading_length(failed)] == '\n');
    const size_t repeated = strcspn(rest, "\n");
    size_t others = 0;
    if (strncmp(log, rest, repeated) == 0)
        rest += repeated + (rest[repeated] == '\n');
    for (const compilation *each = failed + 1; each < c->compilations + c->compilation_count;
         each++)
        others += fail_alike(each, failed);
    fprintf(stderr, "%s does not compile: %.*s\n%s",
            failed->subject[0] != '\0' ? failed->subject : "the kernel",
            (int)heading_length(failed), log, rest);
    if (others > 0)
        fprintf(stderr, "%zu more program%s with the same error.\n", others,
                others == 1 ? " fails" : "s fail");
}

static void report_failures(checker *c)
{
    const compilation *reported[MOST_LOGS];
    size_t count = 0;
    for (const compilation *each = c->compilations; each < c->compilations + c->compilation_count;
         each++) {
        bool is_new = each->build->result.outcome != KT_OUTCOME_OK;
        c->failed += is_new;
        c->compiled += !is_new && each->is_config;
        for (size_t i = 0; i < count && is_new; i++)
            is_new = !fail_alike(reported[i], each);
        if (is_new && count < MOST_LOGS)
            report_failure(c, reported[count++] = each);
    }
}

static ktune_status check_arguments(const checker *c, const compilation *compiled)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_point point = *compiled->problem;
    kt_recipe recipe;
    kt_code code;
    kt_point_set_gpu(&point, &c->gpu);
    kt_point_set_params(&point, c->space, compiled->config);
    KT_TRY(kt_recipe_prepare(&recipe, c->space, &compiled->steps, &point, &scratch, c->err));
    KT_TRY(kt_pool_obtain(c->pool, &code, &recipe.program, c->err));
    return kt_arguments_check(&recipe, &code, c->err);
}

static ktune_status compile_all(checker *c)
{
    kt_progress progress = kt_progress_start(1);
    for (size_t left; (left = kt_pool_get_stats(c->pool).waiting) > 0;) {
        const size_t done = c->compilation_count - left;
        KT_TRY(kt_pool_wait(c->pool, -1, &(bool){0}, 1, c->err));
        if (kt_progress_is_due(&progress))
            kt_progress_draw(&progress, (double)done / (double)c->compilation_count,
                             "%zu of %zu compiled", done, c->compilation_count);
    }
    kt_progress_clear(&progress);
    report_failures(c);
    for (size_t i = 0; i < c->compilation_count; i++)
        if (c->compilations[i].build->result.outcome == KT_OUTCOME_OK)
            KT_TRY(check_arguments(c, &c->compilations[i]));
    return KTUNE_OK;
}

/* The driver has no say here, since the GPU that is checked for may be another machine's. */
static ktune_status open_pool(checker *c)
{
    size_t jobs;
    KT_TRY(kt_flag_jobs(&jobs, c->flags, c->err));
    KT_TRY(kt_pool_open(&c->pool, &kt_own_control, jobs, c->target, c->err));
    KT_TRY(kt_flag_choose_compiler(c->space, &c->gpu, c->pool, c->arena, c->err));
    KT_TRY(kt_compiler_find(&c->compiler, c->space->sources.compiler, c->err));
    return kt_target_for_gpu(&(kt_target){0}, c->compiler, c->target, c->err);
}

static ktune_status print_json(const checker *c)
{
    const double configs = c->size.configs;
    return kt_print_json(
        json_pack("{so sb sI sI sI sI ss so ss? so}", "configs",
                  c->size.is_unknown ? json_null()
                  : configs < 0x1p63 ? json_integer(llround(configs))
                                     : json_real(configs),
                  "is_exact", c->size.is_exact, "problems", (json_int_t)c->problems.count, "ranges",
                  (json_int_t)c->problems.range_count, "compiled", (json_int_t)c->compiled,
                  "compile_failed", (json_int_t)c->failed, "revision",
                  kt_hash_format(c->space->revision).digits, "faults",
                  kt_strings_to_json(&c->faults), "compiler",
                  c->compiler ? kt_compiler_key(c->compiler->kind) : NULL, "compiler_version",
                  kt_version_to_json(c->compiler ? c->compiler->version : 0)),
        c->err);
}

static void print_text(const checker *c)
{
    const char *problem = kt_problem_label(&c->checked.items[0], c->space, c->arena);
    const size_t ranges = c->problems.range_count;
    printf("%s, revision %s: ", c->space->name, kt_hash_format(c->space->revision).digits);
    if (c->problems.count > 0)
        printf("%zu problem%s%s", c->problems.count, plural((double)c->problems.count),
               ranges > 0 ? " and " : "; ");
    if (ranges > 0)
        printf("%zu range%s; ", ranges, plural((double)ranges));
    if (c->size.is_unknown)
        printf("an unknown number of");
    else
        printf("%s%.*g", c->size.is_exact ? "" : "about ", c->size.is_exact ? 16 : 3,
               c->size.configs);
    printf(" legal config%s on %s", plural(c->size.configs), c->gpu.name);
    printf("%s%s\n", problem && problem[0] != '\0' ? " for " : "", problem ? problem : "");
    if (c->flags->compile)
        printf("compiler: %s %s\n%zu program%s compiled, %zu failed\n",
               kt_compiler_name(c->compiler->kind), kt_version_format(c->compiler->version).text,
               c->compiled, plural((double)c->compiled), c->failed);
    for (size_t i = 0; i < c->faults.count; i++)
        printf("%s\n", c->faults.items[i]);
    if (c->flags->against && c->faults.count == 0)
        printf("%s has a current winner for every problem\n", c->flags->against);
}

static ktune_status check(checker *c)
{
    const kt_flags *flags = c->flags;
    if (!flags->compile && (flags->budget || flags->jobs))
        return kt_fail_at(c->err, KT_NOWHERE, "--budget and --jobs go with --compile");
    KT_TRY(read_arch(c));
    KT_TRY(kt_flag_int(&c->budget, "--budget", flags->budget, 1, MOST_TO_COMPILE, c->err));
    const bool may_be_bare = !flags->compile && !flags->against;
    KT_TRY(kt_flag_space(&c->space, flags, may_be_bare, c->arena, c->err));
    KT_TRY(kt_problems_list(&c->problems, c->space, &flags->problem, c->arena, c->err));
    if (flags->compile)
        KT_TRY(open_pool(c));
    if (flags->against)
        KT_TRY(
            kt_against_check(&c->faults, c->space, &c->problems, flags->against, c->arena, c->err));
    KT_TRY(check_problems(c));
    if (flags->compile)
        KT_TRY(compile_all(c));
    if (flags->json)
        KT_TRY(print_json(c));
    else
        print_text(c);
    if (c->failed > 0)
        return kt_fail(c->err, KTUNE_ERROR_COMPILE, "%zu program%s did not compile", c->failed,
                       plural((double)c->failed));
    if (c->empty_problems > 0)
        return kt_fail(c->err, KTUNE_ERROR_NO_CONFIG, "%zu of %zu problems have no legal config",
                       c->empty_problems, c->checked.count);
    if (c->faults.count > 0)
        return kt_fail(c->err, KTUNE_ERROR_NO_CONFIG, "%s is out of date", flags->against);
    return KTUNE_OK;
}

ktune_status kt_command_check(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    checker c = {.flags = flags, .arena = arena, .err = err};
    const ktune_status status = check(&c);
    kt_pool_close(c.pool);
    kt_map_free(&c.programs);
    return status;
}
