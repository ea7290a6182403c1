/*
 * The commands of `tune`. Each prints its results to stdout, and leaves a failure to main(), which
 * exits with 2 for KTUNE_ERROR_INVALID and with 1 for any other. `arena` lasts for the command.
 */
#ifndef KT_TUNER_CLI_COMMANDS_H
#define KT_TUNER_CLI_COMMANDS_H

#include "tuner/options/flags.h"

ktune_status kt_command_tune(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_check(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_run(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_best(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_list(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_explain(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_report(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_export(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_import(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_merge(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_prune(const kt_flags *flags, kt_arena *arena, ktune_error *err);
ktune_status kt_command_doctor(const kt_flags *flags, kt_arena *arena, ktune_error *err);

#endif
