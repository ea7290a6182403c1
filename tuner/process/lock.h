/*
 * Threads that take turns. Only the one whose turn it is runs, so all that they share needs no lock
 * of its own. Each steps aside while it waits or computes on its own data, which is nearly always.
 */
#ifndef KT_TUNER_PROCESS_LOCK_H
#define KT_TUNER_PROCESS_LOCK_H

#include "base/util/error.h"

/*
 * Call `work` for each of `count` indexes, each in a thread of its own, and wait for them all. A
 * count of 1 is a plain call, and the rest of this header then does nothing.
 */
ktune_status kt_take_turns(void (*work)(void *context, size_t index), void *context, size_t count,
                           ktune_error *err);

/* Between these two, the calling thread may touch nothing that another may change. */
void kt_turn_leave(void);
void kt_turn_resume(void);

/*
 * Let the others run until `socket`, which may be -1, can be read; for at most `milliseconds`, and
 * only for a moment, since they may do what the caller waits for. False if there are no others.
 */
bool kt_turn_yield(int socket, int milliseconds);

#endif
