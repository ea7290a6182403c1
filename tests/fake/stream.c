/* Streams, their capture, and graphs. */
#include "tests/fake/fake.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/clock.h"
#include "tests/fake/power.h"

static const double launch_overhead_us = 2;

struct CUgraph_st {
    fake_work *items;
    size_t count;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

struct CUstream_st {
    CUcontext context;
    CUstream older;
    bool is_blocking;
    CUgraph capture; /* NULL unless it is capturing */
    bool is_spoilt;
    CUstreamCaptureMode mode;
    pthread_t captor;
};

static CUstream newest;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* Once a thread has captured its default stream, that is a blocking stream like any other. */
static _Thread_local CUstream per_thread;

static CUstream resolve(CUstream stream)
{
    return stream == CU_STREAM_PER_THREAD && per_thread && per_thread->capture ? per_thread
                                                                               : stream;
}

static bool is_capturing(CUstream stream)
{
    return !is_default(resolve(stream)) && resolve(stream)->capture;
}

static CUresult spoil(CUstream stream, CUresult error)
{
    resolve(stream)->is_spoilt = true;
    return error;
}

/* Whether the current context may give `stream` work. */
static CUresult check_stream(CUstream stream)
{
    const bool is_legacy = !stream || stream == CU_STREAM_LEGACY;
    for (CUstream other = newest; other; other = other->older) {
        if (other == stream)
            return other->context == fake_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
        if (is_legacy && other->capture && other->is_blocking && other->context == fake_context())
            return spoil(other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    return is_default(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult fake_check_unsafe_call(void)
{
    for (CUstream s = newest; s && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED; s = s->older) {
        if (!s->capture || s->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
            continue;
        if (pthread_equal(s->captor, pthread_self()) ||
            (s->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == s->mode))
            return spoil(s, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return CUDA_SUCCESS;
}

static void append(CUgraph graph, const fake_work *items, size_t count)
{
    if (count == 0)
        return;
    graph->items = realloc(graph->items, (graph->count + count) * sizeof *items);
    if (!graph->items)
        abort();
    memcpy(graph->items + graph->count, items, count * sizeof *items);
    graph->count += count;
}

CUresult fake_submit(CUstream stream, const fake_work *work)
{
    stream = resolve(stream);
    FAKE_TRY(check_stream(stream));
    if (!is_capturing(stream)) {
        fake_perform(work, 1, work->kind == FAKE_RECORD ? 0 : launch_overhead_us);
        return CUDA_SUCCESS;
    }
    FAKE_REQUIRE(!stream->is_spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    append(stream->capture, work, 1);
    return CUDA_SUCCESS;
}

static CUstream new_stream(bool is_blocking)
{
    CUstream stream = fake_new(sizeof *stream);
    *stream = (struct CUstream_st){
        .context = fake_context(), .older = newest, .is_blocking = is_blocking};
    return newest = stream;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    *phStream = new_stream(!(Flags & CU_STREAM_NON_BLOCKING));
    return CUDA_SUCCESS;
}

static void free_graph(CUgraph graph)
{
    if (graph)
        free(graph->items);
    free(graph);
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    CUstream *link = &newest;
    while (*link && *link != hStream)
        link = &(*link)->older;
    FAKE_REQUIRE(*link, CUDA_ERROR_INVALID_HANDLE);
    *link = hStream->older;
    free_graph(hStream->capture);
    free(hStream);
    return CUDA_SUCCESS;
}

static CUresult check_waitable(CUstream stream)
{
    FAKE_TRY(check_stream(stream));
    return is_capturing(stream) ? spoil(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                                : fake_check_unsafe_call();
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_waitable(hStream));
    fake_power_rest();
    return fake_wait();
}

CUresult cuStreamQuery(CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_waitable(hStream));
    return kt_now() < fake_context()->busy_until ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

/* A capture keeps a record only if it is external. */
static CUresult record(CUevent event, CUstream stream, bool is_external)
{
    FAKE_REQUIRE(event, CUDA_ERROR_INVALID_HANDLE);
    FAKE_TRY(check_stream(stream));
    event->is_recorded = false;
    if (is_capturing(stream) != is_external)
        return is_external ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
    return fake_submit(stream, &(fake_work){.kind = FAKE_RECORD, .event = event});
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    return record(hEvent, hStream, false);
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    return record(hEvent, hStream, flags & CU_EVENT_RECORD_EXTERNAL);
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    if (hStream == CU_STREAM_PER_THREAD)
        hStream = per_thread = per_thread ? per_thread : new_stream(true);
    FAKE_REQUIRE(!is_default(hStream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    FAKE_TRY(check_stream(hStream));
    FAKE_REQUIRE(!hStream->capture, CUDA_ERROR_ILLEGAL_STATE);
    hStream->capture = fake_new(sizeof *hStream->capture);
    hStream->is_spoilt = false;
    hStream->mode = mode;
    hStream->captor = pthread_self();
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    hStream = resolve(hStream);
    FAKE_TRY(check_stream(hStream));
    *captureStatus = !is_capturing(hStream) ? CU_STREAM_CAPTURE_STATUS_NONE
                     : hStream->is_spoilt   ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    hStream = resolve(hStream);
    FAKE_TRY(check_stream(hStream));
    FAKE_REQUIRE(is_capturing(hStream), CUDA_ERROR_ILLEGAL_STATE);
    *phGraph = hStream->is_spoilt ? NULL : hStream->capture;
    if (hStream->is_spoilt)
        free_graph(hStream->capture);
    hStream->capture = NULL;
    return *phGraph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    const CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    (void)flags;
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hGraph, CUDA_ERROR_INVALID_VALUE);
    *phGraphExec = fake_new(sizeof **phGraphExec);
    append(&(*phGraphExec)->graph, hGraph->items, hGraph->count);
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hGraphExec, CUDA_ERROR_INVALID_VALUE);
    return check_stream(hStream);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hGraphExec, CUDA_ERROR_INVALID_VALUE);
    FAKE_TRY(check_stream(hStream));
    if (is_capturing(hStream))
        return spoil(hStream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    fake_perform(hGraphExec->graph.items, hGraphExec->graph.count, 0);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(hGraphExec, CUDA_ERROR_INVALID_VALUE);
    free(hGraphExec->graph.items);
    free(hGraphExec);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(hGraph, CUDA_ERROR_INVALID_VALUE);
    free_graph(hGraph);
    return CUDA_SUCCESS;
}
