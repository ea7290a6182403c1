/* Winners as every command shows them: a table for people, or JSON. */
#ifndef KT_TUNER_SUMMARY_WINNERS_H
#define KT_TUNER_SUMMARY_WINNERS_H

#include <stdio.h>

#include "tuner/stored/winner.h"

/* Problem, winner, µs, GB/s, share of the memory's limit and speed-up, under a line for each space
 * and GPU. A last column has their marks. What does not fit in `columns` goes on further lines. */
ktune_status kt_winners_print(FILE *out, const kt_winner *winners, size_t count, int columns,
                              ktune_error *err);

/* Print `object` and a line feed, and release it. NULL counts as memory that ran out. */
ktune_status kt_json_print(FILE *out, json_t *object, ktune_error *err);

#endif
