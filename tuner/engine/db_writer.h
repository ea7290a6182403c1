/*
 * The ledger writes a run's findings to the database from a thread of its own, so that neither a
 * slow disk nor another writer holds the GPU up. It commits about once a second, and at each
 * winner.
 */
#ifndef KT_TUNER_ENGINE_DB_WRITER_H
#define KT_TUNER_ENGINE_DB_WRITER_H

#include "db/db.h"

typedef struct kt_ledger kt_ledger;

/* The ledger has the use of `db` until it is closed. The run is stored with its first finding. */
ktune_status kt_ledger_open(kt_ledger **out, kt_db *db, const kt_run_row *run, ktune_error *err);

/* Commit the rest, and tell how many winners were stored: the first so many. Accepts NULL. */
ktune_status kt_ledger_close(kt_ledger *ledger, size_t *winners_stored, ktune_error *err);

/* These copy what they are given, and fill in the ids. They fail once any write has failed. */
ktune_status kt_ledger_add_trial(kt_ledger *ledger, const kt_trial_row *trial, ktune_error *err);
ktune_status kt_ledger_add_code(kt_ledger *ledger, uint64_t key, int cc, const kt_code *code,
                                ktune_error *err);
ktune_status kt_ledger_add_winner(kt_ledger *ledger, const kt_winner_row *winner, ktune_error *err);
ktune_status kt_ledger_drop_winner(kt_ledger *ledger, const kt_winner_row *winner,
                                   ktune_error *err);
ktune_status kt_ledger_add_mark(kt_ledger *ledger, kt_mark mark, ktune_error *err);

/* The run is a shard, and has done its share. */
ktune_status kt_ledger_add_finish(kt_ledger *ledger, ktune_error *err);

#endif
