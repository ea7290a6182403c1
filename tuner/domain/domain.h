/* A domain: the configs of a space that are legal for one problem on one GPU. */
#ifndef KT_TUNER_DOMAIN_DOMAIN_H
#define KT_TUNER_DOMAIN_DOMAIN_H

#include "base/space/point.h"
#include "base/trial/shard.h"
#include "tuner/domain/config.h"
#include "tuner/domain/random.h"

typedef struct kt_domain kt_domain;

/*
 * The configs that meet all of the space's rules at the problem and GPU of `point`. A rule that
 * faults (say, divides by zero) is an error only for a config that no other rule excludes. The
 * space and the point's strings must outlive the domain.
 *
 * The solver's work is bounded. If it gives up, kt_domain_contains() is still exact, but the count
 * is not, and kt_domain_first() and kt_domain_next() see only the configs that were found. If none
 * were, that is an error: a domain is empty only if it has been proved so.
 */
ktune_status kt_domain_open(kt_domain **out, const kt_space *space, const kt_point *point,
                            ktune_error *err);

/* The same, but only from these `count` configs, as for a recording. They are copied. */
ktune_status kt_domain_open_listed(kt_domain **out, const kt_space *space, const kt_point *point,
                                   const kt_choice *configs, size_t count, ktune_error *err);

void kt_domain_close(kt_domain *domain);
KT_DECLARE_SCOPED_HANDLE(kt_domain)

/*
 * Restrict the domain to one shard's configs, which depend on the space alone and never on results
 * or a seed. A zeroed shard removes the restriction.
 */
void kt_domain_set_shard(kt_domain *domain, kt_shard shard);

typedef struct kt_domain_size {
    double configs;
    bool is_exact;   /* else `configs` is an estimate, within a factor of 2 */
    bool is_unknown; /* `configs` is only an upper bound, which must not be shown as a count */
} kt_domain_size;

kt_domain_size kt_domain_count(const kt_domain *domain);

/* If the count is unknown, a warning that says why and what would help; else NULL. */
const char *kt_domain_warning(const kt_domain *domain);

bool kt_domain_contains(const kt_domain *domain, const kt_choice *config);

/* The first config in the file's order, where the last param varies fastest. False if empty. */
bool kt_domain_first(const kt_domain *domain, kt_choice *out);

/*
 * Move a config of the domain on to the next in that order. False if it is the last. Of over 2^20
 * configs, some may be skipped, even if the count is exact; kt_domain_draw() then reaches them.
 */
bool kt_domain_next(const kt_domain *domain, kt_choice *config);

/* A random config. The draw is uniform, unless the solver gave up and legal configs are rare. */
bool kt_domain_draw(const kt_domain *domain, kt_choice *out, kt_random *random);

/* Whether this one of the space's rules was seen to exclude a config. */
bool kt_domain_rule_excludes(const kt_domain *domain, size_t rule);

/* Whether each choice is an index into its param's values. */
bool kt_choices_in_range(const kt_choice *config, const kt_space *space);

/* Convert between choices and a point's params. False if a value is not in its param's list. */
void kt_choices_to_point(kt_point *point, const kt_space *space, const kt_choice *config);
bool kt_choices_from_point(kt_choice *out, const kt_space *space, const kt_point *point);

#endif
