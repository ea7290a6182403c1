#include "tuner/process/lock.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/util/arena.h"

enum { MOMENT_MS = 2 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool takes_turns;

typedef struct team {
    void (*work)(void *context, size_t index);
    void *context;
    size_t joined;
    size_t working;
    bool is_whole;
    pthread_cond_t all_done;
} team;

void kt_turn_leave(void)
{
    if (takes_turns)
        pthread_mutex_unlock(&turn);
}

void kt_turn_resume(void)
{
    if (takes_turns)
        pthread_mutex_lock(&turn);
}

bool kt_turn_yield(int socket, int milliseconds)
{
    if (!takes_turns)
        return false;
    kt_turn_leave();
    poll(&(struct pollfd){socket, POLLIN, 0}, 1,
         milliseconds < MOMENT_MS ? milliseconds : MOMENT_MS);
    kt_turn_resume();
    return true;
}

static void *take_part(void *context)
{
    team *t = context;
    takes_turns = true;
    kt_turn_resume();
    if (t->is_whole)
        t->work(t->context, t->joined++);
    /* A child process ends with the thread that started it, and the others may still need it. */
    if (--t->working == 0)
        pthread_cond_broadcast(&t->all_done);
    while (t->working > 0)
        pthread_cond_wait(&t->all_done, &turn);
    kt_turn_leave();
    return NULL;
}

ktune_status kt_take_turns(void (*work)(void *context, size_t index), void *context, size_t count,
                           ktune_error *err)
{
    if (count == 1) {
        work(context, 0);
        return KTUNE_OK;
    }
    team t = {.work = work, .context = context, .all_done = PTHREAD_COND_INITIALIZER};
    pthread_t *threads;
    size_t started = 0;
    KT_TRY(KT_GOT(threads = calloc(count, sizeof *threads), err));
    pthread_mutex_lock(&turn);
    while (started < count && pthread_create(&threads[started], NULL, take_part, &t) == 0)
        started++;
    t.working = started;
    t.is_whole = started == count;
    pthread_mutex_unlock(&turn);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return t.is_whole ? KTUNE_OK : kt_fail(err, KTUNE_ERROR_NO_MEMORY, "cannot start a thread");
}
