#include "tuner/range/selection.h"

#include <math.h>

#define NO_ANSWER_LOSS 100.0F
#define LEAST_GAIN 1e-4 /* in the mean loss, for a row to be chosen */

static void turn_into_losses(kt_time_matrix matrix)
{
    for (size_t column = 0; column < matrix.column_count; column++) {
        float best = HUGE_VALF;
        for (size_t row = 0; row < matrix.row_count; row++)
            best = fminf(best, kt_time_row(matrix, row)[column]);
        for (size_t row = 0; row < matrix.row_count; row++) {
            float *cell = &kt_time_row(matrix, row)[column];
            *cell = isfinite(*cell) ? fminf(*cell / best - 1, NO_ANSWER_LOSS / 2) : NO_ANSWER_LOSS;
        }
    }
}

static double gain_over(const float *present, const float *losses, size_t count)
{
    double gain = 0;
    for (size_t i = 0; i < count; i++)
        gain += present[i] > losses[i] ? (double)(present[i] - losses[i]) : 0;
    return gain;
}

static void lower_to(float *present, const float *losses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        present[i] = fminf(present[i], losses[i]);
}

ktune_status kt_select_rows(size_t *chosen, size_t *count, kt_time_matrix matrix, size_t given,
                            ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const size_t width = matrix.column_count;
    const size_t limit = *count;
    float *present; /* the least loss of the chosen rows */
    KT_TRY(KT_NEW(present, width + 1, &scratch, err));
    turn_into_losses(matrix);
    for (size_t column = 0; column < width; column++)
        present[column] = NO_ANSWER_LOSS;
    for (size_t row = 0; row < given; row++)
        lower_to(present, kt_time_row(matrix, row), width);
    for (*count = 0; *count < limit;) {
        double most = LEAST_GAIN * (double)width;
        size_t best = matrix.row_count;
        for (size_t row = given; row < matrix.row_count; row++) {
            const double gain = gain_over(present, kt_time_row(matrix, row), width);
            best = gain > most ? row : best;
            most = fmax(most, gain);
        }
        if (best == matrix.row_count)
            break;
        lower_to(present, kt_time_row(matrix, best), width);
        chosen[(*count)++] = best;
    }
    return KTUNE_OK;
}
