/* The problems of a space, as the file lists them and as flags change them. */
#ifndef KT_TUNER_DOMAIN_PROBLEMS_H
#define KT_TUNER_DOMAIN_PROBLEMS_H

#include "base/space/program.h"
#include "base/space/range.h"
#include "tuner/domain/domain.h"

/* Only the points' keys are set. No two are the same problem, or the same range. */
typedef struct kt_problems {
    kt_point *items;
    size_t count;
    kt_range *ranges;
    size_t range_count;
} kt_problems;

/*
 * Each of `flags` reads `key=value[,value...]`, perhaps for several keys, and replaces those
 * keys' values. A value may be a range. Only the shapes that already list a chosen value for the
 * most keys are used.
 */
ktune_status kt_problems_list(kt_problems *out, const kt_space *space, const kt_strings *flags,
                              kt_arena *arena, ktune_error *err);

/* The problems of a file as KTUNE_LOG writes it. */
ktune_status kt_problems_read(kt_problems *out, const kt_space *space, const char *path,
                              kt_arena *arena, ktune_error *err);

/* The values that `flags` give; a name repeats for each of its values. */
ktune_status kt_problem_flags_parse(kt_settings *out, const kt_strings *flags, kt_arena *arena,
                                    ktune_error *err);

/* Set the space's default config, or else the domain's first. False if the domain is empty. */
bool kt_point_choose_default(kt_point *point, const kt_space *space, const kt_domain *domain);

#endif
