/* Making a run's range tasks, and giving them what earlier runs found. */
#ifndef KT_TUNER_ENGINE_RANGE_SETUP_H
#define KT_TUNER_ENGINE_RANGE_SETUP_H

#include "tuner/engine/run.h"

/* Add a task for each range, and one for the gaps of each family of the run's listed problems. */
ktune_status kt_range_tasks_add(kt_run *run, const kt_problems *problems, ktune_error *err);

/* Fill in their listed sizes, their trials and their stored tables. */
ktune_status kt_range_tasks_recall(const kt_run *run, ktune_error *err);

#endif
