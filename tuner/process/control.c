#include "tuner/process/control.h"

#include <assert.h>
#include <poll.h>
#include <stdlib.h>

#include "base/util/arena.h"

enum { LONGEST_YIELD_MS = 2 };

typedef struct thread_group {
    const kt_control *control;
    void (*work)(void *context, size_t index);
    void *context;
    size_t next_index;
    bool have_all_started;
} thread_group;

ktune_status kt_control_check(const kt_control *control, ktune_error *err)
{
    return control->is_stopped ? kt_fail(err, KTUNE_ERROR_CANCELLED, "interrupted") : KTUNE_OK;
}

void kt_control_unlock(const kt_control *control)
{
    if (control->lock)
        pthread_mutex_unlock(control->lock);
}

void kt_control_lock(const kt_control *control)
{
    if (control->lock)
        pthread_mutex_lock(control->lock);
}

bool kt_control_yield(const kt_control *control, int socket, int milliseconds)
{
    if (!control->lock)
        return false;
    kt_control_unlock(control);
    poll(&(struct pollfd){socket, POLLIN, 0}, 1,
         milliseconds < LONGEST_YIELD_MS ? milliseconds : LONGEST_YIELD_MS);
    kt_control_lock(control);
    return true;
}

static void *thread_main(void *context)
{
    thread_group *group = context;
    kt_control_lock(group->control);
    if (group->have_all_started)
        group->work(group->context, group->next_index++);
    kt_control_unlock(group->control);
    return NULL;
}

ktune_status kt_control_run(kt_control *control, void (*work)(void *context, size_t index),
                            void *context, size_t count, ktune_error *err)
{
    assert(count > 0 && !control->lock);
    if (count == 1) {
        work(context, 0);
        return KTUNE_OK;
    }
    thread_group group = {.control = control, .work = work, .context = context};
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t *threads;
    size_t started = 0;
    KT_TRY(KT_GOT(threads = calloc(count, sizeof *threads), err));
    control->lock = &lock;
    kt_control_lock(control);
    while (started < count && pthread_create(&threads[started], NULL, thread_main, &group) == 0)
        started++;
    group.have_all_started = started == count;
    kt_control_unlock(control);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    control->lock = NULL;
    free(threads);
    return started == count ? KTUNE_OK
                            : kt_fail(err, KTUNE_ERROR_NO_MEMORY, "cannot start a thread");
}
