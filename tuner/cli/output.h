/* Where a command's output goes: its document to `-o`, and its notes to stderr. */
#ifndef KT_TUNER_CLI_OUTPUT_H
#define KT_TUNER_CLI_OUTPUT_H

#include "tuner/cli/flags.h"

bool kt_output_is_stdout(const kt_flags *flags);

/* Fail if the file is the database. */
ktune_status kt_output_check(const kt_flags *flags, ktune_error *err);

ktune_status kt_output_write(const kt_text *text, const kt_flags *flags, ktune_error *err);

/* Fail if any write to stdout has failed. */
ktune_status kt_output_flush(ktune_error *err);

/* A line to stderr. A message may quote any input, so what is not printable is escaped. */
void kt_message_print(const char *prefix, const char *message);

/* To stderr, a line each. */
void kt_notes_print(const kt_strings *notes);

#endif
