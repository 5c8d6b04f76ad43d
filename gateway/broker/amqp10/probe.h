/* probe.h: a broker connection for commands that ask one thing at a time, and block until the answer. It uses
 * the gateway's own links, so it fails where the gateway would. A failure fills `err` with cause and fix. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

typedef struct cgw_probe cgw_probe;

typedef struct {
    const char *product;          /* with its version */
    const cgw_dialect *dialect;   /* in use */
    const cgw_dialect *detected;  /* from the open frame */
    const cgw_endpoint *endpoint; /* after any redirect */
} cgw_probe_peer;

/* Tries each of the broker's URLs once. `broker` must outlive the probe. With an `instance` it connects under
 * that gateway's name, which ActiveMQ refuses while the gateway runs. */
cgw_probe *cgw_probe_connect(cgw_config *config, const cgw_broker *broker, const char *instance,
                             cgw_error *err);
/* Accepts NULL. */
void cgw_probe_close(cgw_probe *probe);
cgw_probe_peer cgw_probe_peer_of(const cgw_probe *probe);

/* Attaches to `terminus` and leaves again. It gives no credit, so it consumes nothing. */
bool cgw_probe_read(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err);
/* The same with a sending link, which sends nothing. */
bool cgw_probe_write(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err);
/* On ActiveMQ Classic. False if it cannot tell. Either way it puts what it found into words. */
bool cgw_probe_transformer(cgw_probe *probe, bool *is_native, cgw_error *finding);
/* On RabbitMQ 4. Appends what the broker says of a queue: its `type` and `arguments`, among others. */
bool cgw_probe_describe_queue(cgw_probe *probe, const cgw_terminus *terminus, cgw_buf *json, cgw_error *err);
/* Deletes a durable subscription, and says whether there was one. */
bool cgw_probe_erase(cgw_probe *probe, const cgw_terminus *terminus, bool *existed, cgw_error *err);
