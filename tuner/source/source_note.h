/* Recording in a space's document how its sources are compiled: see KT_SOURCE_NOTE. */
#ifndef KT_TUNER_SOURCE_SOURCE_NOTE_H
#define KT_TUNER_SOURCE_SOURCE_NOTE_H

#include "base/space/space.h"

/* The same sources for nvcc: their hash covers its list too, and large libraries are left out. */
ktune_status kt_sources_for_nvcc(kt_sources *out, kt_sources sources, kt_arena *arena,
                                 ktune_error *err);

/* Give the space these sources. That may change its revision. */
ktune_status kt_space_set_sources(kt_space *space, kt_sources sources, kt_arena *arena,
                                  ktune_error *err);

#endif
