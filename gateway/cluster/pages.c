#include "cluster/pages.h"

#include "cluster/topic.h"
#include "mapping/channel.h"

enum { READS_MAX = 256 };

typedef struct {
    uint64_t ticket, peer;
    int64_t peers_ticket, read_ms;
} read_for_peer;

struct cgw_pages {
    cgw_cluster *cluster;
    cgw_histories *histories;
    cgw_map reads; /* by ticket */
};

static cgw_buf begin_page(const read_for_peer *read)
{
    cgw_buf record = {0};
    cgw_wire_begin(&record, "page", read->peer);
    cgw_wire_put_number(&record, "ticket", read->peers_ticket);
    return record;
}

static bool read_start(cgw_text json, cgw_read *read)
{
    CGW_AUTO_BUF(cursor);
    read->cursor.sequence = (uint64_t)cgw_wire_number(json, "after");
    read->upto = (uint64_t)cgw_wire_number(json, "upto");
    if (cgw_wire_is(json, "from", "oldest"))
        read->from = CGW_FROM_OLDEST;
    else if (cgw_wire_is(json, "from", "page"))
        read->from = CGW_FROM_PAGE;
    else if (cgw_wire_is(json, "from", "latest"))
        read->from = CGW_FROM_LATEST;
    else
        return cgw_wire_string(json, "cursor", CGW_CURSOR_MAX, &cursor) &&
               cgw_cursor_read(cgw_buf_text(&cursor), &read->cursor);
    return true;
}

void cgw_pages_read(cgw_pages *self, uint64_t peer, cgw_text json)
{
    CGW_AUTO_BUF(route);
    read_for_peer *read = CGW_NEW(read_for_peer);
    *read =
        (read_for_peer){++self->cluster->last_ticket, peer, .peers_ticket = cgw_wire_number(json, "ticket")};
    cgw_router_request *request = (cgw_router_request *)CGW_NEW_ROUTER_REQUEST(
        CGW_EVENT_READ, 0, read->ticket, .read = {.max_bytes = CGW_FRAME_BYTES, .for_peer = true});
    request->worker = CGW_WORKERS_MAX; /* so that its ticket is no worker's */
    const char *refusal = "unready";
    if (self->reads.count < READS_MAX && read_start(json, &request->read) &&
        cgw_wire_string(json, "route", CGW_CHANNEL_MAX, &route))
        refusal = self->histories->read(self->histories, route.at, cgw_wire_hex(json, "meaning"), request,
                                        &read->read_ms);
    if (!refusal) {
        cgw_map_put(&self->reads, CGW_KEY(read->ticket), read);
        return;
    }
    cgw_buf record = begin_page(read);
    cgw_wire_put_string(&record, "refused", refusal);
    cgw_wire_end(&record);
    cgw_cluster_topic_post(self->cluster->topic, &record, CGW_AT_ONCE);
    cgw_event_free(&request->head);
    free(read);
}

void cgw_pages_send(cgw_pages *self, const cgw_router_event *event)
{
    CGW_AUTO_FREE read_for_peer *read = cgw_map_remove(&self->reads, CGW_KEY(event->id));
    if (!read)
        return;
    const cgw_page *page = &event->page;
    uint64_t through = page->through;
    CGW_AUTO_BUF(messages);
    for (size_t i = 0; i < page->count && through == page->through; i++) {
        size_t before = messages.len;
        cgw_wire_attach_message(&messages, page->messages[i]);
        if (before && messages.len > CGW_RECORD_BYTES && page->messages[i]->sequence > page->after + 1) {
            messages.len = before;
            through = page->messages[i]->sequence - 1;
        }
    }
    cgw_buf record = begin_page(read);
    cgw_wire_put_number(&record, "after", (int64_t)page->after);
    cgw_wire_put_number(&record, "through", (int64_t)through);
    cgw_wire_put_number(&record, "end", through >= page->for_peer.upto);
    cgw_wire_put_number(&record, "recovered", page->recovered);
    cgw_wire_put_number(&record, "seen", (int64_t)page->overlap.seen);
    cgw_wire_put_number(&record, "gap", (int64_t)page->for_peer.gap_sequence);
    cgw_wire_put_number(&record, "whole_since", page->for_peer.whole_since_ms);
    cgw_wire_put_hex(&record, "continuity", page->for_peer.continuity);
    cgw_wire_put_number(&record, "time", read->read_ms);
    cgw_wire_end(&record);
    cgw_buf_add(&record, cgw_buf_text(&messages));
    cgw_cluster_topic_post(self->cluster->topic, &record, CGW_AT_ONCE);
}

cgw_pages *cgw_pages_new(cgw_cluster *cluster, cgw_histories *histories)
{
    cgw_pages *self = CGW_NEW(cgw_pages);
    *self = (cgw_pages){cluster, histories};
    return self;
}

void cgw_pages_free(cgw_pages *self)
{
    CGW_MAP_EACH (read_for_peer, read, &self->reads)
        free(read);
    cgw_map_free(&self->reads);
    free(self);
}
