/* carrier.h: the one interface between a transport and the hubs. What concerns this worker's hub is a call,
 * and what concerns another's is a letter; a transport sees no difference. */
#pragma once

#include "http/worker.h"

typedef struct cgw_carrier {
    cgw_worker *worker;
    cgw_carrier_id id; /* 0 when it is closed */
    /* May take the output's contents. True if all is written; otherwise cgw_carrier_written follows.
     * Must call nothing else in this file. */
    bool (*output)(struct cgw_carrier *carrier, cgw_output *output);
    bool is_stream;
    /* A bit for each worker whose hub knows it, and for each that waits to hear that all is written. */
    uint64_t known_to, awaited_by;
} cgw_carrier;

void cgw_carrier_open(cgw_carrier *carrier, cgw_worker *worker);
/* Fills in `request->carrier`. False if the session's worker is too far behind to take it. */
bool cgw_carrier_request(cgw_carrier *carrier, cgw_request *request);
void cgw_carrier_written(cgw_carrier *carrier);
/* No output comes after this. Does nothing to one that is closed. */
void cgw_carrier_close(cgw_carrier *carrier);

/* From this worker's hub, and from another's. */
bool cgw_carrier_take_output(cgw_hub_host *host, cgw_carrier_id id, void *nearby, cgw_output *output);
void cgw_carrier_read_output(cgw_worker *worker, cgw_letter *letter);
