/*
 * The database writer stores a run's results from its own thread, so that neither a slow disk nor
 * another process's lock stalls the GPU. It commits about once a second, and at each
 * winner. Its caller waits only when many thousands of results are pending.
 */
#ifndef KT_TUNER_ENGINE_DB_WRITER_H
#define KT_TUNER_ENGINE_DB_WRITER_H

#include "db/db.h"

typedef struct kt_db_writer kt_db_writer;

/* The writer has the use of `db` until it is closed. The run is stored with its first result. */
ktune_status kt_db_writer_open(kt_db_writer **out, kt_db *db, const kt_live_run *run,
                               ktune_error *err);

/* Commit the rest, and tell how many winners and tables were stored: the first so many. Accepts
 * NULL. */
ktune_status kt_db_writer_close(kt_db_writer *writer, size_t *winners_stored, ktune_error *err);

/* These copy what they are given, and fill in the ids. They fail once any write has failed. */
ktune_status kt_db_writer_add_trial(kt_db_writer *writer, const kt_trial_row *trial, bool is_sample,
                                    ktune_error *err);
ktune_status kt_db_writer_add_code(kt_db_writer *writer, uint64_t key, int cc, const kt_code *code,
                                   ktune_error *err);
ktune_status kt_db_writer_add_winner(kt_db_writer *writer, const kt_winner_row *winner,
                                     ktune_error *err);
ktune_status kt_db_writer_drop_winner(kt_db_writer *writer, const kt_winner_row *winner,
                                      ktune_error *err);
ktune_status kt_db_writer_add_table(kt_db_writer *writer, const kt_range_table_row *table,
                                    ktune_error *err);
ktune_status kt_db_writer_drop_table(kt_db_writer *writer, const kt_range_table_row *table,
                                     ktune_error *err);
ktune_status kt_db_writer_add_mark(kt_db_writer *writer, kt_mark mark, ktune_error *err);

/* The run has tried every config, whatever its strategy. */
ktune_status kt_db_writer_set_exhaustive(kt_db_writer *writer, ktune_error *err);

/* The run is a shard, and has done its share. */
ktune_status kt_db_writer_add_finish(kt_db_writer *writer, ktune_error *err);

#endif
