#include "protocol/protocols.h"

#include "base/alloc.h"
#include "core/id.h"
#include "protocol/bayeux/bayeux.h"
#include "protocol/rest/rest.h"

/* The first that takes a request gets it. */
static const cgw_protocol *const table[] = {&cgw_rest, &cgw_bayeux};

struct cgw_protocols {
    cgw_transport_refs refs;
    void *states[CGW_COUNT(table)];
};

const cgw_protocol *cgw_protocol_for(const cgw_http_request *http, const cgw_config *config)
{
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        if (table[i]->takes(http, config))
            return table[i];
    return NULL;
}

unsigned cgw_request_owner(const cgw_request *request, unsigned here, unsigned worker_count)
{
    if (worker_count == 1 || !request->protocol->affinity)
        return here;
    return cgw_id_worker(request->protocol->affinity(request), here, worker_count);
}

cgw_protocols *cgw_protocols_new(cgw_host *host, cgw_session_manager *manager)
{
    cgw_protocols *protocols = CGW_NEW(cgw_protocols);
    protocols->refs = (cgw_transport_refs){host, manager};
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        protocols->states[i] = table[i]->state_size ? cgw_alloc(table[i]->state_size) : NULL;
    return protocols;
}

void cgw_protocols_free(cgw_protocols *protocols)
{
    if (!protocols)
        return;
    /* Connections on other workers may have closed without the news getting here. */
    for (cgw_transport_ref *ref; (ref = cgw_map_next(&protocols->refs.by_id, &(size_t){0}));)
        cgw_transport_ref_drop(ref);
    cgw_session_manager_free(protocols->refs.manager); /* its sessions still use their protocols' state */
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        free(protocols->states[i]);
    cgw_map_free(&protocols->refs.by_id);
    cgw_output_free(&protocols->refs.output);
    free(protocols);
}

void cgw_protocols_request(cgw_protocols *protocols, const cgw_request *request)
{
    size_t row = 0;
    while (table[row] != request->protocol)
        row++;
    table[row]->request(cgw_transport_ref_for(&protocols->refs, request), protocols->states[row], request);
}

void cgw_protocols_written(cgw_protocols *protocols, cgw_transport_id id)
{
    cgw_transport_ref *ref = cgw_map_get(&protocols->refs.by_id, CGW_KEY(id));
    if (!ref)
        return;
    ref->busy = false;
    ref->protocol->written(ref);
}

void cgw_protocols_closed(cgw_protocols *protocols, cgw_transport_id id)
{
    cgw_transport_ref *ref = cgw_map_get(&protocols->refs.by_id, CGW_KEY(id));
    if (ref)
        cgw_transport_ref_drop(ref);
}
