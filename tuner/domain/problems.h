/* The problems of a space, as the file lists them and as flags change them. */
#ifndef KT_TUNER_DOMAIN_PROBLEMS_H
#define KT_TUNER_DOMAIN_PROBLEMS_H

#include "base/space/program.h"
#include "tuner/domain/domain.h"

/* Only the points' keys are set. No two are the same problem. */
typedef struct kt_problems {
    kt_point *items;
    size_t count;
} kt_problems;

/*
 * Each of `choices` reads `key=value[,value...]`, perhaps for several keys, and replaces those
 * keys' values. Only the shapes that already list a chosen value for the most keys are used.
 */
ktune_status kt_problems_list(kt_problems *out, const kt_space *space, const kt_strings *choices,
                              kt_arena *arena, ktune_error *err);

/* The problems of a file as KTUNE_LOG writes it. */
ktune_status kt_problems_read(kt_problems *out, const kt_space *space, const char *path,
                              kt_arena *arena, ktune_error *err);

/* The values that `choices` give; a name repeats for each of its values. */
ktune_status kt_problem_flags_parse(kt_settings *out, const kt_strings *choices, kt_arena *arena,
                                    ktune_error *err);

/* Set the space's default config, or else the domain's first. False if the domain is empty. */
bool kt_point_set_baseline(kt_point *point, const kt_space *space, const kt_domain *domain);

#endif
