/* A range of problems, and the regions into which a range table divides it. */
#ifndef KT_BASE_SPACE_RANGE_H
#define KT_BASE_SPACE_RANGE_H

#include "base/match/match.h"
#include "base/space/point.h"

/* A span for each of a space's keys. That of a string key has just 0. */
typedef struct kt_box {
    kt_span spans[KT_MAX_KEYS];
} kt_box;

/* The problems that have these strings, and sizes in this box. */
typedef struct kt_range {
    kt_value strings[KT_MAX_KEYS]; /* only those of string keys count */
    kt_box box;
} kt_range;

/* Where boxes overlap, the earlier region's config answers if it is legal. */
typedef struct kt_region {
    kt_box box;
    const char *config; /* as kt_config_key() gives it */
    bool is_fallback;   /* it answers only where nothing else is legal, and has the range's box */
} kt_region;

typedef struct kt_regions {
    kt_region *items;
    size_t count;
} kt_regions;

/* Spans. */

/* Check a key's range, and move its ends inwards to multiples of its step. */
ktune_status kt_span_accept(kt_span *span, const kt_key *key, kt_place place, ktune_error *err);

/* The span of a key's range, for the keys before it as the point has them. */
ktune_status kt_span_evaluate(kt_span *out, const kt_key_range *range, const kt_key *key,
                              const kt_point *point, ktune_error *err);

/* Whether the value is written as a range: `1..2^30`, or `64..8192:64` for multiples of 64. */
bool kt_value_is_span(const kt_value *value);

/* Read such a value, or a single size. A range that names no step gets `step`. */
ktune_status kt_span_parse(kt_span *out, const kt_value *value, int64_t step, const kt_key *key,
                           ktune_error *err);

/* Boxes. Steps count only for kt_range_has(). */

bool kt_box_contains(const kt_box *outer, const kt_box *inner);
void kt_box_extend(kt_box *box, const kt_box *other);

/* The sizes alone, as kt_range_label() writes them. NULL when memory runs out. */
char *kt_box_label(const kt_box *box, const kt_space *space, kt_arena *arena);

/* Ranges. */

/* The range that has only the point's problem. */
kt_range kt_range_at(const kt_point *point, const kt_space *space);

/* Set the point's problem to the range's strings, and to `sizes`, which has one for each key. */
void kt_range_to_point(kt_point *point, const kt_range *range, const kt_space *space,
                       const int64_t *sizes);

/* The same for the range's least sizes. */
kt_point kt_range_first(const kt_range *range, const kt_space *space);

bool kt_range_has(const kt_range *range, const kt_point *point, const kt_space *space);

/* As kt_problem_key() and kt_problem_label(). kt_range_parse() reads either. */
char *kt_range_key(const kt_range *range, const kt_space *space, kt_arena *arena);
char *kt_range_label(const kt_range *range, const kt_space *space, kt_arena *arena);
ktune_status kt_range_parse(kt_range *out, const kt_space *space, const char *text, kt_arena *arena,
                            ktune_error *err);

/* Regions. The database has a line for each: `n=1..4096: block=64`, or `fallback: block=32`. */

enum { KT_MAX_REGIONS = 1 << 14 }; /* that tuning gives a table, beside its fallbacks */

char *kt_regions_format(const kt_regions *regions, const kt_space *space, kt_arena *arena);

/* The configs are not checked. */
ktune_status kt_regions_parse(kt_regions *out, const char *text, const kt_range *range,
                              const kt_space *space, kt_arena *arena, ktune_error *err);

/* The index of the first region with the same config as the one at `index`. */
size_t kt_regions_first_alike(const kt_regions *regions, size_t index);

#endif
