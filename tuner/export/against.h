/* Holding a JSON export against a space's present files, which needs no GPU. */
#ifndef KT_TUNER_EXPORT_AGAINST_H
#define KT_TUNER_EXPORT_AGAINST_H

#include "tuner/domain/problems.h"

/*
 * Add a line to `findings` for each winner that is stale, is missing, or is no longer legal. Every
 * GPU that the export has for the space needs a winner for each of `problems`.
 * Fails only if the export cannot be read.
 */
ktune_status kt_against_check(kt_strings *findings, const kt_space *space,
                              const kt_problems *problems, const char *export_path, kt_arena *arena,
                              ktune_error *err);

#endif
