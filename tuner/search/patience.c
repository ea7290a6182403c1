#include "tuner/search/patience.h"

#include <math.h>

/* In trials. */
enum { LEAST_PATIENCE = 60, USUAL_PATIENCE = 200, PATIENCE_WITH_FAILURE = 500 };

/* A smaller gain may be timing noise, and is no reason to go on. */
#define SMALLEST_GAIN 1.02

/* The place of the first result that was as good as the best is now; the count if all failed. */
static size_t find_last_gain(const kt_attempts *heard)
{
    double best = (double)INFINITY;
    size_t place = 0;
    for (size_t i = 0; i < heard->count; i++)
        best = heard->items[i]->time < best ? heard->items[i]->time : best;
    while (place < heard->count && heard->items[place]->time >= SMALLEST_GAIN * best)
        place++;
    return place;
}

bool kt_patience_is_spent(const kt_history *history, bool is_well_advised)
{
    const kt_attempts *heard = &history->heard;
    const size_t gain = find_last_gain(heard);
    if (gain == heard->count)
        return heard->count >= PATIENCE_WITH_FAILURE;

    /* Only a config that was chosen in the light of that gain was a real try at beating it. */
    size_t tries = 0;
    for (size_t i = gain; i < heard->count; i++)
        tries += heard->items[i]->known > gain;

    /* The more the model had to learn before it found the gain, the less the advice was worth. */
    return tries >= USUAL_PATIENCE ||
           (is_well_advised && tries >= LEAST_PATIENCE + 2 * heard->items[gain]->known);
}
