#include "tuner/engine/db_writer.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/util/clock.h"

/* A replay makes trials faster than they can be stored, so the queue has a bound. */
enum { MAX_PENDING = 8192 };

typedef struct entry {
    enum {
        TRIAL,
        SAMPLE,
        CODE,
        WINNER,
        DROP_WINNER,
        TABLE,
        DROP_TABLE,
        MARK,
        FINISH,
        EXHAUSTIVE
    } kind;
    union {
        kt_trial_row trial;
        kt_winner_row winner;
        kt_range_table_row table;
        kt_mark mark;
        struct {
            uint64_t key;
            int cc;
            kt_code code;
        };
    };
} entry;

/* What one transaction writes. */
typedef struct batch {
    entry *entries;
    size_t count;
    size_t winner_count;
    bool has_samples;
    bool ran_out_of_memory;
    kt_arena arena;
} batch;

struct kt_db_writer {
    pthread_t thread;

    /* The thread's own: */
    kt_db *db;
    kt_live_run run;
    kt_live_run sample_run; /* which is stored only once there is a sample */
    bool has_samples;
    int64_t sequence;
    size_t winners_stored;

    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t wake;
    pthread_cond_t has_room;
    batch pending;
    bool is_urgent;
    bool is_closing;
    ktune_error failure;
};

static ktune_status write_entry(kt_db_writer *writer, entry *e, ktune_error *err)
{
    switch (e->kind) {
    case TRIAL:
    case SAMPLE:
        e->trial.run = e->kind == TRIAL ? writer->run.id : writer->sample_run.id;
        e->trial.sequence = writer->sequence++;
        return kt_db_put_trial(writer->db, &e->trial, err);
    case CODE:
        return kt_db_put_code(writer->db, writer->run.row.space, e->key, e->cc, &e->code, err);
    case MARK:
        writer->run.marks |= e->mark;
        writer->sample_run.marks |= e->mark;
        if (writer->has_samples)
            KT_TRY(kt_db_mark_run(writer->db, writer->sample_run.id, e->mark, err));
        return kt_db_mark_run(writer->db, writer->run.id, e->mark, err);
    case FINISH:
        return kt_db_finish_run(writer->db, writer->run.id, err);
    case EXHAUSTIVE:
        writer->run.row.is_exhaustive = true;
        return kt_db_set_run_exhaustive(writer->db, writer->run.id, err);
    case TABLE:
    case DROP_TABLE:
        e->table.space = writer->run.row.space;
        e->table.gpu = writer->run.row.gpu;
        e->table.run = writer->run.id;
        return e->kind == TABLE ? kt_db_put_range_table(writer->db, &e->table, err)
                                : kt_db_drop_range_table(writer->db, &e->table, err);
    default:
        e->winner.space = writer->run.row.space;
        e->winner.gpu = writer->run.row.gpu;
        e->winner.run = writer->run.id;
        return e->kind == WINNER ? kt_db_put_winner(writer->db, &e->winner, err)
                                 : kt_db_drop_winner(writer->db, &e->winner, err);
    }
}

static ktune_status write_batch(kt_db_writer *writer, const batch *b, ktune_error *err)
{
    if (b->count == 0)
        return KTUNE_OK;
    KT_TRY(kt_db_begin(writer->db, err));
    ktune_status status = kt_db_resume_run(writer->db, &writer->run, err);
    writer->has_samples |= b->has_samples;
    if (status == KTUNE_OK && writer->has_samples)
        status = kt_db_resume_run(writer->db, &writer->sample_run, err);
    for (size_t i = 0; i < b->count && status == KTUNE_OK; i++)
        status = write_entry(writer, &b->entries[i], err);
    return kt_db_end(writer->db, status, err);
}

static batch await_batch(kt_db_writer *writer, bool *is_last)
{
    const struct timespec due = kt_deadline(1);
    pthread_mutex_lock(&writer->mutex);
    for (int timed_out = 0; !timed_out && !writer->is_urgent && !writer->is_closing;)
        timed_out = pthread_cond_timedwait(&writer->wake, &writer->mutex, &due);
    const batch taken = writer->pending;
    writer->pending = (batch){0};
    writer->is_urgent = false;
    *is_last = writer->is_closing;
    pthread_cond_broadcast(&writer->has_room);
    pthread_mutex_unlock(&writer->mutex);
    return taken;
}

static void *thread_main(void *context)
{
    kt_db_writer *writer = context;
    ktune_error err = {0};
    ktune_status status = KTUNE_OK;
    for (bool is_last = false; !is_last && status == KTUNE_OK;) {
        batch b = await_batch(writer, &is_last);
        status = b.ran_out_of_memory ? kt_no_memory(&err) : write_batch(writer, &b, &err);
        writer->winners_stored += status == KTUNE_OK ? b.winner_count : 0;
        kt_arena_free(&b.arena);
    }
    pthread_mutex_lock(&writer->mutex);
    writer->failure = err;
    writer->failure.status = status;
    pthread_cond_broadcast(&writer->has_room);
    pthread_mutex_unlock(&writer->mutex);
    return NULL;
}

ktune_status kt_db_writer_open(kt_db_writer **out, kt_db *db, const kt_live_run *run,
                               ktune_error *err)
{
    KT_TRY(KT_GOT(*out = malloc(sizeof **out), err));
    **out = (kt_db_writer){.db = db,
                           .run = *run,
                           .sample_run = *run,
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .has_room = PTHREAD_COND_INITIALIZER};
    (*out)->sample_run.row.has_samples = true;
    (*out)->sample_run.row.shard = (kt_shard){0};
    kt_cond_init_monotonic(&(*out)->wake);
    if (pthread_create(&(*out)->thread, NULL, thread_main, *out) == 0)
        return KTUNE_OK;
    pthread_cond_destroy(&(*out)->wake);
    free(*out);
    *out = NULL;
    return kt_fail(err, KTUNE_ERROR_NO_MEMORY, "cannot start the thread that writes the database");
}

static ktune_status report(const kt_db_writer *writer, ktune_error *err)
{
    const ktune_status status = writer->failure.status;
    return status == KTUNE_OK ? KTUNE_OK : kt_fail(err, status, "%s", writer->failure.message);
}

ktune_status kt_db_writer_close(kt_db_writer *writer, size_t *winners_stored, ktune_error *err)
{
    *winners_stored = 0;
    if (!writer)
        return KTUNE_OK;
    pthread_mutex_lock(&writer->mutex);
    writer->is_closing = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->mutex);
    pthread_join(writer->thread, NULL);
    *winners_stored = writer->winners_stored;
    const ktune_status status = report(writer, err);
    kt_arena_free(&writer->pending.arena);
    pthread_cond_destroy(&writer->wake);
    pthread_cond_destroy(&writer->has_room);
    free(writer);
    return status;
}

static void copy_string(batch *b, const char **string)
{
    if (*string)
        b->ran_out_of_memory |= !(*string = kt_arena_strdup(&b->arena, *string));
}

static void copy_contents(batch *b, entry *e)
{
    if (e->kind == TRIAL || e->kind == SAMPLE) {
        copy_string(b, &e->trial.problem);
        copy_string(b, &e->trial.config);
        copy_string(b, &e->trial.result.detail);
        copy_string(b, &e->trial.result.failure.problem);
    } else if (e->kind == CODE) {
        copy_string(b, &e->code.symbols);
        e->code.image = kt_arena_copy(&b->arena, e->code.image, e->code.size);
        b->ran_out_of_memory |= !e->code.image;
    } else if (e->kind == WINNER || e->kind == DROP_WINNER) {
        copy_string(b, &e->winner.strings);
        copy_string(b, &e->winner.problem);
        copy_string(b, &e->winner.config);
        copy_string(b, &e->winner.baselines);
    } else if (e->kind == TABLE || e->kind == DROP_TABLE) {
        copy_string(b, &e->table.strings);
        copy_string(b, &e->table.problem);
        copy_string(b, &e->table.regions);
    }
}

static ktune_status add(kt_db_writer *writer, entry e, ktune_error *err)
{
    batch *b = &writer->pending;
    pthread_mutex_lock(&writer->mutex);
    while (b->count >= MAX_PENDING && writer->failure.status == KTUNE_OK)
        pthread_cond_wait(&writer->has_room, &writer->mutex);
    copy_contents(b, &e);
    if (!b->ran_out_of_memory && KT_GROW(b->entries, b->count, &b->arena, NULL) == KTUNE_OK)
        b->entries[b->count++] = e;
    else
        b->ran_out_of_memory = true;
    const bool is_winner = e.kind == WINNER || e.kind == TABLE;
    b->winner_count += is_winner;
    b->has_samples |= e.kind == SAMPLE;
    if (is_winner || b->count >= MAX_PENDING) {
        writer->is_urgent = true;
        pthread_cond_signal(&writer->wake);
    }
    const ktune_status status = report(writer, err);
    pthread_mutex_unlock(&writer->mutex);
    return status;
}

ktune_status kt_db_writer_add_trial(kt_db_writer *writer, const kt_trial_row *trial, bool is_sample,
                                    ktune_error *err)
{
    return add(writer, (entry){.kind = is_sample ? SAMPLE : TRIAL, .trial = *trial}, err);
}

ktune_status kt_db_writer_add_code(kt_db_writer *writer, uint64_t key, int cc, const kt_code *code,
                                   ktune_error *err)
{
    return add(writer, (entry){.kind = CODE, .key = key, .cc = cc, .code = *code}, err);
}

ktune_status kt_db_writer_add_winner(kt_db_writer *writer, const kt_winner_row *winner,
                                     ktune_error *err)
{
    return add(writer, (entry){.kind = WINNER, .winner = *winner}, err);
}

ktune_status kt_db_writer_drop_winner(kt_db_writer *writer, const kt_winner_row *winner,
                                      ktune_error *err)
{
    return add(writer, (entry){.kind = DROP_WINNER, .winner = *winner}, err);
}

ktune_status kt_db_writer_add_table(kt_db_writer *writer, const kt_range_table_row *table,
                                    ktune_error *err)
{
    return add(writer, (entry){.kind = TABLE, .table = *table}, err);
}

ktune_status kt_db_writer_drop_table(kt_db_writer *writer, const kt_range_table_row *table,
                                     ktune_error *err)
{
    return add(writer, (entry){.kind = DROP_TABLE, .table = *table}, err);
}

ktune_status kt_db_writer_add_mark(kt_db_writer *writer, kt_mark mark, ktune_error *err)
{
    return add(writer, (entry){.kind = MARK, .mark = mark}, err);
}

ktune_status kt_db_writer_add_finish(kt_db_writer *writer, ktune_error *err)
{
    return add(writer, (entry){.kind = FINISH}, err);
}

ktune_status kt_db_writer_set_exhaustive(kt_db_writer *writer, ktune_error *err)
{
    return add(writer, (entry){.kind = EXHAUSTIVE}, err);
}
