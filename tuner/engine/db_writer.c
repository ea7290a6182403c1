#include "tuner/engine/db_writer.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/util/clock.h"

typedef struct entry {
    enum { TRIAL, CODE, WINNER, FORMER_WINNER, MARK, FINISH } kind;
    union {
        kt_trial_row trial;
        kt_winner_row winner;
        kt_mark mark;
        struct {
            uint64_t key;
            int cc;
            kt_code code;
        };
    };
} entry;

/* What one transaction writes. */
typedef struct page {
    entry *entries;
    size_t count;
    size_t winner_count;
    bool ran_out_of_memory;
    kt_arena arena;
} page;

struct kt_ledger {
    pthread_t thread;

    /* The thread's own: */
    kt_db *db;
    kt_run_row run;
    int64_t run_id;
    int64_t sequence;
    size_t winners_stored;

    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t wake;
    page pending;
    bool is_urgent;
    bool is_closing;
    ktune_error failure;
};

static ktune_status write_entry(kt_ledger *ledger, entry *e, ktune_error *err)
{
    switch (e->kind) {
    case TRIAL:
        e->trial.run = ledger->run_id;
        e->trial.sequence = ledger->sequence++;
        return kt_db_put_trial(ledger->db, &e->trial, err);
    case CODE:
        return kt_db_put_code(ledger->db, ledger->run.space, e->key, e->cc, &e->code, err);
    case MARK:
        return kt_db_mark_run(ledger->db, ledger->run_id, e->mark, err);
    case FINISH:
        return kt_db_finish_run(ledger->db, ledger->run_id, err);
    default:
        e->winner.space = ledger->run.space;
        e->winner.gpu = ledger->run.gpu;
        e->winner.run = ledger->run_id;
        return e->kind == WINNER ? kt_db_put_winner(ledger->db, &e->winner, err)
                                 : kt_db_drop_winner(ledger->db, &e->winner, err);
    }
}

static ktune_status write_page(kt_ledger *ledger, const page *p, ktune_error *err)
{
    if (p->count == 0)
        return KTUNE_OK;
    KT_TRY(kt_db_begin(ledger->db, err));
    ktune_status status =
        ledger->run_id ? KTUNE_OK : kt_db_put_run(ledger->db, &ledger->run_id, &ledger->run, err);
    for (size_t i = 0; i < p->count && status == KTUNE_OK; i++)
        status = write_entry(ledger, &p->entries[i], err);
    return kt_db_end(ledger->db, status, err);
}

static page await_page(kt_ledger *ledger, bool *is_last)
{
    const struct timespec due = kt_deadline(1);
    pthread_mutex_lock(&ledger->mutex);
    for (int timed_out = 0; !timed_out && !ledger->is_urgent && !ledger->is_closing;)
        timed_out = pthread_cond_timedwait(&ledger->wake, &ledger->mutex, &due);
    const page taken = ledger->pending;
    ledger->pending = (page){0};
    ledger->is_urgent = false;
    *is_last = ledger->is_closing;
    pthread_mutex_unlock(&ledger->mutex);
    return taken;
}

static void *keep_writing(void *context)
{
    kt_ledger *ledger = context;
    ktune_error err = {0};
    ktune_status status = KTUNE_OK;
    for (bool is_last = false; !is_last && status == KTUNE_OK;) {
        page p = await_page(ledger, &is_last);
        status = p.ran_out_of_memory ? kt_no_memory(&err) : write_page(ledger, &p, &err);
        ledger->winners_stored += status == KTUNE_OK ? p.winner_count : 0;
        kt_arena_free(&p.arena);
    }
    pthread_mutex_lock(&ledger->mutex);
    ledger->failure = err;
    ledger->failure.status = status;
    pthread_mutex_unlock(&ledger->mutex);
    return NULL;
}

ktune_status kt_ledger_open(kt_ledger **out, kt_db *db, const kt_run_row *run, ktune_error *err)
{
    KT_TRY(KT_GOT(*out = malloc(sizeof **out), err));
    **out = (kt_ledger){.db = db, .run = *run, .mutex = PTHREAD_MUTEX_INITIALIZER};
    kt_cond_init_monotonic(&(*out)->wake);
    if (pthread_create(&(*out)->thread, NULL, keep_writing, *out) == 0)
        return KTUNE_OK;
    pthread_cond_destroy(&(*out)->wake);
    free(*out);
    *out = NULL;
    return kt_fail(err, KTUNE_ERROR_NO_MEMORY, "cannot start the thread that writes the database");
}

static ktune_status report(const kt_ledger *ledger, ktune_error *err)
{
    const ktune_status status = ledger->failure.status;
    return status == KTUNE_OK ? KTUNE_OK : kt_fail(err, status, "%s", ledger->failure.message);
}

ktune_status kt_ledger_close(kt_ledger *ledger, size_t *winners_stored, ktune_error *err)
{
    *winners_stored = 0;
    if (!ledger)
        return KTUNE_OK;
    pthread_mutex_lock(&ledger->mutex);
    ledger->is_closing = true;
    pthread_cond_signal(&ledger->wake);
    pthread_mutex_unlock(&ledger->mutex);
    pthread_join(ledger->thread, NULL);
    *winners_stored = ledger->winners_stored;
    const ktune_status status = report(ledger, err);
    kt_arena_free(&ledger->pending.arena);
    pthread_cond_destroy(&ledger->wake);
    free(ledger);
    return status;
}

static void own_string(page *p, const char **string)
{
    if (*string)
        p->ran_out_of_memory |= !(*string = kt_arena_strdup(&p->arena, *string));
}

static void own_contents(page *p, entry *e)
{
    if (e->kind == TRIAL) {
        own_string(p, &e->trial.problem);
        own_string(p, &e->trial.config);
        own_string(p, &e->trial.result.detail);
    } else if (e->kind == CODE) {
        own_string(p, &e->code.symbols);
        e->code.image = kt_arena_copy(&p->arena, e->code.image, e->code.size);
        p->ran_out_of_memory |= !e->code.image;
    } else if (e->kind == WINNER || e->kind == FORMER_WINNER) {
        own_string(p, &e->winner.words);
        own_string(p, &e->winner.problem);
        own_string(p, &e->winner.config);
    }
}

static ktune_status add(kt_ledger *ledger, entry e, ktune_error *err)
{
    page *p = &ledger->pending;
    pthread_mutex_lock(&ledger->mutex);
    own_contents(p, &e);
    if (!p->ran_out_of_memory && KT_GROW(p->entries, p->count, &p->arena, NULL) == KTUNE_OK)
        p->entries[p->count++] = e;
    else
        p->ran_out_of_memory = true;
    if (e.kind == WINNER) {
        p->winner_count++;
        ledger->is_urgent = true;
        pthread_cond_signal(&ledger->wake);
    }
    const ktune_status status = report(ledger, err);
    pthread_mutex_unlock(&ledger->mutex);
    return status;
}

ktune_status kt_ledger_add_trial(kt_ledger *ledger, const kt_trial_row *trial, ktune_error *err)
{
    return add(ledger, (entry){.kind = TRIAL, .trial = *trial}, err);
}

ktune_status kt_ledger_add_code(kt_ledger *ledger, uint64_t key, int cc, const kt_code *code,
                                ktune_error *err)
{
    return add(ledger, (entry){.kind = CODE, .key = key, .cc = cc, .code = *code}, err);
}

ktune_status kt_ledger_add_winner(kt_ledger *ledger, const kt_winner_row *winner, ktune_error *err)
{
    return add(ledger, (entry){.kind = WINNER, .winner = *winner}, err);
}

ktune_status kt_ledger_drop_winner(kt_ledger *ledger, const kt_winner_row *winner, ktune_error *err)
{
    return add(ledger, (entry){.kind = FORMER_WINNER, .winner = *winner}, err);
}

ktune_status kt_ledger_add_mark(kt_ledger *ledger, kt_mark mark, ktune_error *err)
{
    return add(ledger, (entry){.kind = MARK, .mark = mark}, err);
}

ktune_status kt_ledger_add_finish(kt_ledger *ledger, ktune_error *err)
{
    return add(ledger, (entry){.kind = FINISH}, err);
}
