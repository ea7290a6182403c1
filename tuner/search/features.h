/* Encoding a config as floats for the model, so that similar configs lie close together. */
#ifndef KT_TUNER_SEARCH_FEATURES_H
#define KT_TUNER_SEARCH_FEATURES_H

#include "tuner/domain/config.h"
#include "tuner/search/gp.h"

typedef struct kt_features {
    struct {
        size_t param;
        const float *by_choice;
    } items[KT_MAX_FEATURES - KT_MAX_TRENDS];
    kt_covariance defaults; /* the hyperparameters before any fit; also counts the features */
} kt_features;

ktune_status kt_features_init(kt_features *features, const kt_space *space, kt_arena *arena,
                              ktune_error *err);

void kt_features_of(float *out, const kt_features *features, const kt_choice *config);

#endif
