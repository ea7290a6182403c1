/* A session's events, as a tuner's listener sees them. */
#include "tuner/api/tuner.h"

struct ktune_event {
    ktune_event_kind kind;
    const ktune_tuner *tuner;
    kt_event source;
};

void ktune_tuner_set_listener(ktune_tuner *tuner, ktune_listener listener, void *context)
{
    if (!tuner)
        return;
    tuner->listener = listener;
    tuner->listener_context = context;
}

static void deliver(const ktune_tuner *tuner, ktune_event_kind kind, kt_event source)
{
    if (tuner->listener)
        tuner->listener(tuner->listener_context, &(ktune_event){kind, tuner, source});
}

void kt_tuner_notify(const ktune_tuner *tuner, ktune_event_kind kind, const char *message)
{
    deliver(tuner, kind, (kt_event){.message = message});
}

void kt_tuner_notify_each(const ktune_tuner *tuner, ktune_event_kind kind,
                          const kt_strings *messages)
{
    for (size_t i = 0; i < messages->count; i++)
        kt_tuner_notify(tuner, kind, messages->items[i]);
}

size_t kt_tuner_count_steps(const ktune_tuner *tuner)
{
    const kt_session *session = &tuner->session;
    size_t count = session->task_count;
    for (size_t i = 0; i < session->range_count; i++)
        count += !session->ranges[i]->fills_gaps;
    return count;
}

void kt_tuner_pass_event(void *context, const kt_event *event)
{
    static const ktune_event_kind kinds[] = {[KT_EVENT_PROGRESS] = KTUNE_EVENT_PROGRESS,
                                             [KT_EVENT_TASK_END] = KTUNE_EVENT_TASK_END,
                                             [KT_EVENT_WARNING] = KTUNE_EVENT_WARNING};
    ktune_tuner *tuner = context;
    if (event->task && tuner->step_count == 0)
        tuner->step_count = kt_tuner_count_steps(tuner);
    deliver(tuner, kinds[event->kind], *event);
}

ktune_event_kind ktune_event_get_kind(const ktune_event *event)
{
    return event->kind;
}

const char *ktune_event_text(const ktune_event *event, ktune_event_field field)
{
    const kt_task *task = event->source.task;
    if (field == KTUNE_FIELD_MESSAGE && event->source.message)
        return event->source.message;
    if (field == KTUNE_FIELD_TASK && task)
        return task->label;
    if (field == KTUNE_FIELD_STAGE && event->kind == KTUNE_EVENT_PROGRESS)
        return task->range && task->range->fills_gaps ? "gaps" : kt_stage_name(event->source.stage);
    return "";
}

double ktune_event_number(const ktune_event *event, ktune_event_field field)
{
    const kt_event *source = &event->source;
    const bool is_end = event->kind == KTUNE_EVENT_TASK_END;
    switch (field) {
    case KTUNE_FIELD_DEVICE:
        return source->device;
    case KTUNE_FIELD_GPU_COUNT:
        return (double)event->tuner->session.backends.count;
    case KTUNE_FIELD_TASK_COUNT:
        return (double)event->tuner->step_count;
    case KTUNE_FIELD_SHARE:
        return is_end || source->share > 1 ? 1 : source->share;
    case KTUNE_FIELD_TRIED:
        return (double)(is_end ? source->task->tried : source->tried);
    case KTUNE_FIELD_REUSED:
        return is_end ? (double)source->task->reused : 0;
    case KTUNE_FIELD_BEST_US:
        return source->best_us;
    default:
        return 0;
    }
}
