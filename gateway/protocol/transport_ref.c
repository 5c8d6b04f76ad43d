#include "protocol/transport_ref.h"

#include "base/alloc.h"

enum { CACHE_LINE_BYTES = 64, TRANSPORT_HOT_BYTES = 3 * CACHE_LINE_BYTES };

typedef struct {
    uintptr_t protocol;
    uint64_t data[];
} protocol_state;

void *cgw_host_state(cgw_host *host, const cgw_protocol *protocol)
{
    uintptr_t key = (uintptr_t)protocol;
    protocol_state *state = cgw_map_get(&host->states, CGW_KEY(key));
    if (!state) {
        state = cgw_alloc(sizeof *state + protocol->state_size);
        state->protocol = key;
        cgw_map_put(&host->states, CGW_KEY(state->protocol), state);
    }
    return state->data;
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
