#include "protocol/transport_ref.h"

#include "base/alloc.h"

enum { CACHE_LINE_BYTES = 64, TRANSPORT_HOT_BYTES = 3 * CACHE_LINE_BYTES };

cgw_transport_ref *cgw_transport_ref_for(cgw_transport_refs *all, const cgw_request *request)
{
    cgw_transport_ref *ref = cgw_map_get(&all->by_id, CGW_KEY(request->transport_id));
    if (ref)
        return ref;
    size_t size = request->protocol->ref_size;
    ref = memset(cgw_resize(NULL, 1, size), 0, size); /* not calloc, which bypasses the thread's cache */
    *ref = (cgw_transport_ref){all,
                               request->transport_id,
                               request->nearby,
                               request->protocol,
                               request->transport,
                               cgw_request_is_stream(request)};
    cgw_map_put(&all->by_id, CGW_KEY(ref->id), ref);
    return ref;
}

void cgw_transport_ref_send(cgw_transport_ref *ref, cgw_output *output)
{
    cgw_host *host = ref->all->host;
    bool last = output->last || !ref->is_stream;
    ref->busy = !host->output(host, ref->id, ref->nearby, output);
    cgw_output_reset(output);
    if (last)
        cgw_transport_ref_drop(ref);
}

void cgw_transport_ref_refuse(cgw_transport_ref *ref, cgw_status refusal)
{
    cgw_output output = {.status = refusal.code, .last = true};
    cgw_buf_puts(&output.text, refusal.reason);
    cgw_session_manager_count_refusal(ref->all->manager, refusal);
    cgw_transport_ref_send(ref, &output);
    cgw_output_free(&output);
}

void cgw_transport_ref_drop(cgw_transport_ref *ref)
{
    cgw_map_remove(&ref->all->by_id, CGW_KEY(ref->id));
    ref->protocol->closed(ref);
    free(ref);
}

void cgw_transport_ref_prefetch(const cgw_transport_ref *ref)
{
    for (size_t at = 0; ref->nearby && at < TRANSPORT_HOT_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)ref->nearby + at);
}
