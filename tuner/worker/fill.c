#include "tuner/worker/fill.h"

#include "base/expr/type.h"
#include "base/util/hash.h"

typedef struct filler {
    kt_fill_job *job;
    const kt_operand *operand;
    ktune_error *err;
} filler;

static ktune_status to_element(const filler *f, kt_bits *out, const kt_value *value, kt_place place)
{
    if (kt_element_from_value(out, kt_type_component(f->operand->type), value))
        return KTUNE_OK;
    return kt_fail_at(f->err, place, "'%s' is %s, and cannot be filled with %s",
                      f->operand->arg->name, kt_type_name(f->operand->type),
                      kt_value_format(value, &(kt_value_text){0}));
}

/* Floats from 0 up to 1, and integers from their whole range. */
static void make_random(const filler *f)
{
    f->job->pattern =
        kt_type_is_float(f->operand->type) ? KT_PATTERN_RANDOM_FLOATS : KT_PATTERN_RANDOM_INTS;
    f->job->high = 1;
    f->job->range = f->operand->type == KT_BOOLEAN ? 2 : 0;
}

static ktune_status make_constant(const filler *f, const kt_value *value, kt_place place)
{
    f->job->pattern = kt_type_is_complex(f->operand->type) ? KT_PATTERN_REAL : KT_PATTERN_CONSTANT;
    return to_element(f, &f->job->first, value, place);
}

/* From `low` up to, but not including, `high`. */
static ktune_status make_uniform(const filler *f, const kt_fill *fill, const kt_value *slots)
{
    kt_fill_job *job = f->job;
    make_random(f);
    KT_TRY(kt_formula_float(&job->low, &fill->low, slots, 0, f->err));
    KT_TRY(kt_formula_float(&job->high, &fill->high, slots, 0, f->err));
    if (!(job->low < job->high))
        return kt_fail_at(f->err, fill->low.place,
                          "'uniform' needs its low end below its high end");
    if (job->pattern == KT_PATTERN_RANDOM_FLOATS)
        return KTUNE_OK;

    kt_value low = kt_int(0);
    int64_t high;
    kt_bits last;
    KT_TRY(kt_formula_int(&low.integer, &fill->low, slots, 0, f->err));
    KT_TRY(kt_formula_int(&high, &fill->high, slots, 0, f->err));
    const kt_value highest = kt_int(high - 1);
    job->range = (kt_bits)high - (kt_bits)low.integer;
    KT_TRY(to_element(f, &last, &highest, fill->high.place));
    return to_element(f, &job->first, &low, fill->low.place);
}

static ktune_status make_named(const filler *f, const kt_template *template, const kt_point *point,
                               kt_arena *arena)
{
    const char *name;
    kt_value value;
    KT_TRY(kt_template_expand(&name, template, point, arena, f->err));
    KT_TRY(kt_value_parse(&value, name, template->place, f->err));
    if (kt_streq(name, "random"))
        make_random(f);
    else if (kt_streq(name, "iota"))
        f->job->pattern = KT_PATTERN_IOTA;
    else
        return make_constant(f, &value, template->place);
    return KTUNE_OK;
}

ktune_status kt_fill_job_make(kt_fill_job *out, const kt_fill *fill, const kt_operand *operand,
                              const kt_point *point, kt_arena *arena, ktune_error *err)
{
    const filler f = {out, operand, err};
    kt_value value;
    *out = (kt_fill_job){.pattern = KT_PATTERN_IOTA, .seed = kt_hash_string(0, operand->arg->name)};
    switch (fill->kind) {
    case KT_FILL_RANDOM:
        make_random(&f);
        return KTUNE_OK;
    case KT_FILL_NUMBER:
        KT_TRY(kt_formula_value(&value, &fill->low, point->slots, err));
        return make_constant(&f, &value, fill->low.place);
    case KT_FILL_UNIFORM:
        return make_uniform(&f, fill, point->slots);
    case KT_FILL_NAMED:
        return make_named(&f, &fill->name, point, arena);
    default:
        return KTUNE_OK;
    }
}

kt_fill_job kt_fill_job_poison(kt_type type)
{
    /* All ones would be -1, which many integer kernels write on purpose. */
    return (kt_fill_job){.first = kt_type_is_float(type) ? ~0ULL : 0xA5A5A5A5A5A5A5A5ULL};
}
