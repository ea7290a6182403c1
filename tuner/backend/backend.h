/* A backend turns configs into results: by measuring them on a GPU, or by reading a recording. */
#ifndef KT_TUNER_BACKEND_BACKEND_H
#define KT_TUNER_BACKEND_BACKEND_H

#include "base/trial/trial.h"
#include "tuner/domain/domain.h"

typedef struct kt_backend kt_backend;

typedef struct kt_backend_calls {
    /* The configs that it can try at this point's problem. */
    ktune_status (*open_domain)(kt_backend *backend, kt_domain **out, const kt_point *point,
                                ktune_error *err);

    /* Turn to a problem. `baseline` has its default config; `best_us` is its best time, or 0. */
    ktune_status (*begin)(kt_backend *backend, const kt_point *baseline, double best_us,
                          ktune_error *err);

    /*
     * Whether it would stand idle without another config. A search that learns from results should
     * be kept waiting as long as can be; any other may as well run far ahead.
     */
    bool (*is_hungry)(const kt_backend *backend, bool is_learning);

    ktune_status (*submit)(kt_backend *backend, const kt_choice *config, ktune_error *err);

    /*
     * Take the result of any submitted config. `*found` is false if none came for a moment. The
     * result's detail is valid until the next problem begins.
     */
    ktune_status (*collect)(kt_backend *backend, kt_choice *config, kt_result *result, bool *found,
                            ktune_error *err);

    /* Forget what was submitted and not collected. */
    ktune_status (*cancel)(kt_backend *backend, ktune_error *err);

    void (*close)(kt_backend *backend);
} kt_backend_calls;

struct kt_backend {
    const kt_backend_calls *calls;
    const kt_space *space;
    kt_gpu gpu;
    int device; /* as CUDA numbers it, for a lab */
    kt_origin origin;
    uint64_t verify_hash; /* of what vouches for its results */
    int driver_version;
    int compiler_version;
    struct kt_lab *lab; /* the backend itself if it can measure afresh; else NULL */
};

#endif
