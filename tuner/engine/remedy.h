/* Finding what would admit a config that failed its audit. */
#ifndef KT_TUNER_ENGINE_REMEDY_H
#define KT_TUNER_ENGINE_REMEDY_H

#include "tuner/engine/audit.h"

/*
 * Repeat the audit under ever stricter preconditions. `*out` is a sentence that names the first
 * ones under which the config passes, as a space would spell them; or NULL if none were found.
 */
ktune_status kt_remedy_find(const char **out, kt_audit audit, ktune_error *err);

#endif
