#include "protocol/transport_ref.h"

#include "base/alloc.h"

enum { CACHE_LINE_BYTES = 64, TRANSPORT_HOT_BYTES = 3 * CACHE_LINE_BYTES };

void *cgw_host_state(cgw_host *host, const char *name, size_t size)
{
    void *state = cgw_map_get(&host->states, cgw_text_of(name));
    if (!state)
        cgw_map_put(&host->states, cgw_text_of(name), state = cgw_alloc(size));
    return state;
}

void cgw_transport_ref_send(cgw_transport_ref *ref, cgw_output *output)
{
    bool last = output->last || !ref->is_stream;
    ref->busy = !ref->host->write(ref->host, ref->id, ref->nearby, output);
    cgw_output_reset(output);
    if (last)
        cgw_transport_ref_drop(ref);
}

void cgw_transport_ref_refuse(cgw_transport_ref *ref, cgw_status refusal)
{
    cgw_output output = {.status = refusal.code, .last = true};
    cgw_buf_puts(&output.text, refusal.reason);
    cgw_session_manager_count_refusal(ref->host->manager, refusal);
    cgw_transport_ref_send(ref, &output);
    cgw_output_free(&output);
}

void cgw_transport_ref_note_end(cgw_transport_ref *ref, cgw_end_reason reason)
{
    if (reason == CGW_END_QUEUE_FULL || reason == CGW_END_TOTAL_QUEUED)
        cgw_transport_ref_send(ref, &(cgw_output){.is_too_slow = true});
    else if (reason == CGW_END_REVOKED)
        cgw_transport_ref_send(ref, &(cgw_output){.is_revoked = true});
}

void cgw_transport_ref_drop(cgw_transport_ref *ref)
{
    cgw_map_remove(&ref->host->refs, CGW_KEY(ref->id));
    ref->protocol->closed(ref);
    free(ref);
}

void cgw_transport_ref_prefetch(const cgw_transport_ref *ref)
{
    for (size_t at = 0; ref->nearby && at < TRANSPORT_HOT_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)ref->nearby + at);
}
