#include "tuner/range/sizes.h"

#include <assert.h>
#include <math.h>

#include "base/util/hash.h"

kt_sizes kt_sizes_of(const kt_point *point, const kt_space *space)
{
    kt_sizes sizes = {0};
    for (size_t key = 0; key < space->key_count; key++)
        if (space->keys[key].match != KT_KEY_STRING)
            sizes.at[key] = point->slots[KT_KEY_SLOTS + key].integer;
    return sizes;
}

uint64_t kt_sizes_hash(const kt_sizes *sizes)
{
    return kt_hash_bytes(0, sizes->at, sizeof sizes->at);
}

static double octaves(int64_t a, int64_t b)
{
    return a == b ? 0 : fabs(log2(kt_size_point(a) / kt_size_point(b)));
}

double kt_sizes_distance(const kt_sizes *a, const kt_sizes *b)
{
    kt_ratio ratio = {1, 1};
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        if (a->at[key] != b->at[key])
            ratio = kt_ratio_times(ratio, kt_size_point(a->at[key]), kt_size_point(a->at[key]),
                                   kt_size_point(b->at[key]));
    return log2(kt_distance(ratio));
}

bool kt_sizes_dominate(const kt_sizes *a, const kt_sizes *b)
{
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        if (a->at[key] < b->at[key])
            return false;
    return true;
}

size_t kt_box_axis_count(const kt_box *box)
{
    size_t count = 0;
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        count += box->spans[key].least < box->spans[key].most;
    return count;
}

size_t kt_box_first_axis(const kt_box *box)
{
    size_t key = 0;
    assert(kt_box_axis_count(box) > 0);
    while (box->spans[key].least == box->spans[key].most)
        key++;
    return key;
}

double kt_box_size_count(const kt_box *box)
{
    double count = 1;
    for (const kt_span *span = box->spans; span < box->spans + KT_MAX_KEYS; span++)
        if (span->least < span->most)
            count *= 1 + (double)(span->most - span->least) / (double)span->step;
    return count;
}

double kt_span_octaves(kt_span span)
{
    return octaves(span.least, span.most);
}

bool kt_box_has(const kt_box *box, const kt_sizes *sizes)
{
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        if (sizes->at[key] < box->spans[key].least || sizes->at[key] > box->spans[key].most)
            return false;
    return true;
}

/* The least multiple, but not 0: an empty launch has no time to compare, so the audit has it. */
static int64_t least_timed(kt_span span)
{
    if (span.least == span.most)
        return span.least;
    return span.least == 0 ? span.step : (span.least - 1) / span.step * span.step + span.step;
}

kt_sizes kt_box_corner(const kt_box *box, bool is_greatest)
{
    kt_sizes sizes;
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        sizes.at[key] = is_greatest ? box->spans[key].most : least_timed(box->spans[key]);
    return sizes;
}

/* The size that lies a `share` of the way through the span, by ratio. */
static int64_t size_at(kt_span span, double share)
{
    const double least = (double)least_timed(span);
    const double size = least * pow(((double)span.most + (double)span.step) / least, share);
    if (span.least == span.most || size >= (double)span.most)
        return span.most;
    const int64_t multiple = (int64_t)size / span.step * span.step;
    return multiple > least_timed(span) ? multiple : least_timed(span);
}

/* Roberts's sequence: each axis advances by a power of the generalised golden ratio. */
kt_sizes kt_box_sequence(const kt_box *box, size_t index)
{
    const double exponent = 1 / ((double)kt_box_axis_count(box) + 1);
    double ratio = 2;
    double stride = 1;
    kt_sizes sizes;
    for (int i = 0; i < 32; i++)
        ratio = pow(1 + ratio, exponent);
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        stride /= box->spans[key].least < box->spans[key].most ? ratio : 1;
        sizes.at[key] = size_at(box->spans[key], fmod(0.5 + stride * (double)index, 1));
    }
    return sizes;
}

kt_sizes kt_box_draw(const kt_box *box, kt_random *random)
{
    kt_sizes sizes;
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        sizes.at[key] = size_at(box->spans[key], kt_random_unit(random));
    return sizes;
}

kt_sizes kt_sizes_between(const kt_sizes *a, const kt_sizes *b, double share)
{
    kt_sizes sizes;
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        sizes.at[key] = a->at[key] <= b->at[key]
                            ? size_at((kt_span){a->at[key], b->at[key], 1}, share)
                            : size_at((kt_span){b->at[key], a->at[key], 1}, 1 - share);
    return sizes;
}

kt_sizes kt_sizes_round(const kt_sizes *sizes, const kt_box *box, int64_t factor)
{
    kt_sizes rounded = *sizes;
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        const kt_span span = box->spans[key];
        if (span.step > span.most / factor)
            continue;
        const int64_t unit = span.step * factor;
        const int64_t below = sizes->at[key] - sizes->at[key] % unit;
        const bool has_below = below >= least_timed(span);
        const bool has_above = span.most - below >= unit;
        if (has_above && (!has_below || sizes->at[key] - below > unit / 2))
            rounded.at[key] = below + unit;
        else if (has_below)
            rounded.at[key] = below;
    }
    return rounded;
}

bool kt_sizes_odd_multiple(kt_sizes *out, const kt_sizes *sizes, const kt_box *box, int64_t factor)
{
    *out = *sizes;
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        const kt_span span = box->spans[key];
        if (span.least == span.most)
            continue;
        if (span.step > sizes->at[key] / 4 / factor)
            return false;
        const int64_t unit = span.step * factor;
        out->at[key] = ((sizes->at[key] / unit - 1) | 1) * unit;
    }
    return kt_box_has(box, out);
}

kt_sizes kt_box_try(const kt_box *part, const kt_box *box, size_t index)
{
    enum { ROUNDINGS = 8 };
    kt_box stepped = *part;
    kt_box plain = *part;
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        stepped.spans[key].step = box->spans[key].step;
        plain.spans[key].step = 1;
    }
    /* Step by step, so that a key with no such multiple gets the roundest that it has. */
    kt_sizes sizes = kt_box_sequence(&plain, index / ROUNDINGS);
    for (size_t bits = 0; bits <= 2 * (index % ROUNDINGS); bits++)
        sizes = kt_sizes_round(&sizes, &stepped, (int64_t)1 << bits);
    return sizes;
}

bool kt_box_find_legal(kt_sizes *out, const kt_box *part, const kt_range *range, kt_point point,
                       const kt_space *space)
{
    for (size_t i = 0; i < KT_BOX_TRIES; i++) {
        *out = kt_box_try(part, &range->box, i);
        kt_range_to_point(&point, range, space, out->at);
        if (!kt_point_broken_rule(&point, space))
            return true;
    }
    return false;
}

int64_t kt_roundest(int64_t least, int64_t most)
{
    assert(0 <= least && least <= most);
    while (most > 0 && (most & (most - 1)) >= least)
        most &= most - 1;
    return most;
}

bool kt_box_halve(kt_box halves[2], const kt_box *box)
{
    enum { MIN_STEPS = 8 };
    size_t widest = KT_MAX_KEYS;
    double most = 0;
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        const kt_span span = box->spans[key];
        if ((span.most - span.least) / MIN_STEPS >= span.step && kt_span_octaves(span) > most) {
            most = kt_span_octaves(span);
            widest = key;
        }
    }
    if (widest == KT_MAX_KEYS)
        return false;
    const kt_span span = box->spans[widest];
    const int64_t cut =
        span.step * kt_roundest(size_at(span, 0.4) / span.step, size_at(span, 0.6) / span.step);
    halves[0] = halves[1] = *box;
    halves[0].spans[widest].most = cut;
    halves[1].spans[widest].least = cut + 1;
    return true;
}

static int roundness(int64_t number)
{
    return number > 0 ? __builtin_ctzll((unsigned long long)number) : 0;
}

/* If an end is rounder than the middle, the cliff may be right there, so its neighbour is next. */
bool kt_size_bisect(int64_t *out, int64_t below, int64_t above, int64_t step)
{
    const int64_t low = below / step;
    const int64_t high = above / step;
    if (high - low < 2)
        return false;
    const int64_t margin = (high - low + 3) / 4;
    const int64_t middle = kt_roundest(low + margin, high - margin);
    *out = step * (roundness(low) > roundness(middle) + 1    ? low + 1
                   : roundness(high) > roundness(middle) + 1 ? high - 1
                                                             : middle);
    return true;
}

static kt_point round_point(const kt_range *range, const kt_space *space, size_t index)
{
    kt_sizes sizes = kt_box_sequence(&range->box, index);
    kt_point point = {0};
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        const kt_span span = range->box.spans[key];
        const int64_t middle = sizes.at[key] / span.step;
        const int64_t most = span.most / span.step;
        sizes.at[key] = span.step * kt_roundest(middle, middle > most / 2 ? most : 2 * middle);
    }
    kt_range_to_point(&point, range, space, sizes.at);
    return point;
}

kt_point kt_range_example(const kt_range *range, const kt_space *space)
{
    for (size_t i = 0; i < KT_BOX_TRIES; i++) {
        const kt_point point = round_point(range, space, i);
        if (kt_point_is_tunable(&point, space))
            return point;
    }
    return round_point(range, space, 0);
}
