/* Where a command's output goes: its document to `-o`, and its notes to stderr. */
#ifndef KT_TUNER_CLI_OUTPUT_H
#define KT_TUNER_CLI_OUTPUT_H

#include "tuner/options/flags.h"
#include "tuner/summary/winners.h"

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

/* $COLUMNS, else the terminal's. A pipe has no limit, so that grep finds a winner on one line. */
int kt_output_columns(void);

/* kt_json_print(), as the one value of stdout. */
ktune_status kt_print_json(json_t *object, ktune_error *err);

#endif
