#include "cluster/topic.h"

#include <sys/param.h>

#include "base/json.h"

enum {
    WAITING_BYTES_MAX = 16 << 20,
    IN_FLIGHT_MAX = 8,
    CREDIT = 1000,
    /* A batch waits longer in a larger fleet, so that all of it sends about 50 frames a second. */
    BATCH_LEAST_MS = 200,
    BATCH_MS_PER_GATEWAY = 20,
    BEAT_MS = 1000,
    REFUSED_PAUSE_MS = 15000, /* some brokers end more than the link that they refuse */
    BEAT_MOST_MS = 5000,
};

typedef struct {
    cgw_list link;
    cgw_cluster_topic *topic;
    cgw_buf bytes;
    cgw_outbound_message outbound;
} frame;

struct cgw_cluster_topic {
    cgw_consumer consumer;
    cgw_cluster *cluster;
    cgw_broker_driver *driver;
    const cgw_cluster_topic_calls *calls;
    cgw_receiver *receiver;
    uint64_t broker;
    char *address;
    cgw_list waiting, in_flight;
    size_t waiting_bytes, in_flight_count;
    cgw_timer timer;
    bool is_up, has_failed, is_refused, has_lost, has_complained;
    int64_t up_ms, first_echo_ms, echo_ms, echo_sent_ms;
};

static int64_t batch_ms(const cgw_cluster_topic *self)
{
    int64_t for_fleet_ms = (int64_t)(self->cluster->live_peers + 1) * BATCH_MS_PER_GATEWAY;
    return MIN(MAX(for_fleet_ms, BATCH_LEAST_MS), BEAT_MOST_MS);
}

static int64_t beat_ms(const cgw_cluster_topic *self)
{
    return MAX(MIN(self->cluster->config->cluster.timeout_ms / 4, BEAT_MS), batch_ms(self));
}

static void free_frame(frame *self)
{
    cgw_list_remove(&self->link);
    cgw_buf_free(&self->bytes);
    free(self);
}

static frame *add_frame(cgw_cluster_topic *self)
{
    frame *made = CGW_NEW(frame);
    made->topic = self;
    cgw_list_append(&self->waiting, &made->link);
    return made;
}

static void note_fault(cgw_cluster_topic *self, const cgw_fault *fault)
{
    self->has_failed = true;
    self->is_refused = fault->refusal || fault->lasting;
    if (fault->of_broker || self->has_complained)
        return;
    self->has_complained = true;
    cgw_log(CGW_LOG_ERROR, "cluster.topic: %s; until that passes, this gateway serves alone", fault->text);
}

static void sent(cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault)
{
    frame *done = CGW_OWNER(outbound, frame, outbound);
    cgw_cluster_topic *self = done->topic;
    free_frame(done);
    self->in_flight_count--;
    cgw_count(&cgw_stats.cluster_sent, result == CGW_TAKEN);
    if (result != CGW_TAKEN)
        note_fault(self, fault);
    if (result != CGW_TAKEN && self->is_refused)
        cgw_timer_set(self->cluster->timers, &self->timer,
                      cgw_cluster_now_ms(self->cluster) + REFUSED_PAUSE_MS);
    else if (self->in_flight_count == IN_FLIGHT_MAX - 1)
        cgw_cluster_after(self->cluster, &self->timer, 0);
    self->calls->has_room(self->cluster);
}

static void send_first(cgw_cluster_topic *self)
{
    cgw_cluster *cluster = self->cluster;
    frame *next = CGW_OWNER(cgw_list_shift(&self->waiting), frame, link);
    self->calls->describe(cluster);
    cluster->head.sequence++;
    cluster->head.clock_ms = cgw_cluster_now_ms(cluster);
    cluster->head.beat_ms = beat_ms(self);
    cgw_buf records = next->bytes;
    next->bytes = (cgw_buf){0};
    cgw_wire_write_head(&next->bytes, &cluster->head);
    cgw_buf_add(&next->bytes, cgw_buf_text(&records));
    self->waiting_bytes -= records.len;
    cgw_buf_free(&records);

    next->outbound = (cgw_outbound_message){.broker = self->broker,
                                            .terminus = {CGW_TERMINUS_TOPIC, self->address},
                                            .form = CGW_FORM_BYTES,
                                            .body = cgw_buf_text(&next->bytes),
                                            .content_type = CGW_OCTET_STREAM,
                                            .done = sent};
    cgw_list_append(&self->in_flight, &next->link);
    self->in_flight_count++;
    self->driver->send(self->driver, &next->outbound);
}

/* What still waits is dropped too, so that the hole stands where the loss is. */
static void lose_waiting(cgw_cluster_topic *self)
{
    CGW_LIST_EACH (frame, each, &self->waiting, link)
        free_frame(each);
    self->waiting_bytes = 0;
    self->has_lost = true;
}

static void flush(cgw_timer *timer)
{
    cgw_cluster_topic *self = CGW_OWNER(timer, cgw_cluster_topic, timer);
    if (!self->is_up)
        return;
    self->cluster->head.sequence += self->has_lost;
    self->has_lost = false;
    if (cgw_list_is_empty(&self->waiting))
        add_frame(self);
    while (!cgw_list_is_empty(&self->waiting) && self->in_flight_count < IN_FLIGHT_MAX)
        send_first(self);
    cgw_cluster_after(self->cluster, timer, beat_ms(self));
}

void cgw_cluster_topic_post(cgw_cluster_topic *self, cgw_buf *records, cgw_urgency urgency)
{
    bool can_send = self->is_up && !self->is_refused;
    if (!can_send || (self->waiting_bytes && self->waiting_bytes + records->len > WAITING_BYTES_MAX)) {
        if (can_send)
            cgw_log(CGW_LOG_WARN, "cluster.topic: the broker is too slow to take what waits for it; peers "
                                  "will ask for it again");
        lose_waiting(self);
        cgw_buf_free(records);
        return;
    }
    frame *last =
        cgw_list_is_empty(&self->waiting) ? add_frame(self) : CGW_OWNER(self->waiting.prev, frame, link);
    bool is_full = last->bytes.len && last->bytes.len + records->len > CGW_FRAME_BYTES;
    if (is_full)
        last = add_frame(self);
    cgw_buf_add(&last->bytes, cgw_buf_text(records));
    self->waiting_bytes += records->len;
    cgw_buf_free(records);
    cgw_cluster_after(self->cluster, &self->timer, urgency == CGW_AT_ONCE || is_full ? 0 : batch_ms(self));
}

bool cgw_cluster_topic_has_room(const cgw_cluster_topic *self)
{
    return self->is_up && !self->is_refused && self->waiting_bytes < CGW_FRAME_BYTES &&
           self->in_flight_count < IN_FLIGHT_MAX / 2;
}

bool cgw_cluster_topic_flush(cgw_cluster_topic *self)
{
    if (!cgw_list_is_empty(&self->waiting))
        flush(&self->timer);
    return self->is_up && (self->in_flight_count || !cgw_list_is_empty(&self->waiting));
}

cgw_hearing cgw_cluster_topic_hearing(const cgw_cluster_topic *self)
{
    int64_t now_ms = cgw_cluster_now_ms(self->cluster);
    int64_t timeout_ms = self->cluster->config->cluster.timeout_ms;
    bool is_away = self->has_failed && !self->driver->dialect(self->driver, self->broker);
    return (cgw_hearing){
        .is_connected = self->echo_ms && now_ms - self->echo_ms <= MAX(timeout_ms, 4 * beat_ms(self)),
        .is_failing = self->is_refused || is_away,
        .since_ms = self->up_ms,
        .heard_ms = self->echo_sent_ms,
        .knows_all = self->first_echo_ms && now_ms - self->first_echo_ms >= timeout_ms / 4,
    };
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    (void)attachment;
    cgw_cluster_topic *self = (cgw_cluster_topic *)consumer;
    self->is_up = true;
    self->is_refused = false;
    self->up_ms = cgw_cluster_now_ms(self->cluster);
    cgw_cluster_after(self->cluster, &self->timer, 0);
}

static void stop_sending(cgw_cluster_topic *self)
{
    CGW_LIST_EACH (frame, each, &self->in_flight, link) {
        self->driver->recall(&each->outbound);
        free_frame(each);
    }
    if (self->is_up)
        lose_waiting(self);
    self->in_flight_count = 0;
    self->is_up = false;
    self->first_echo_ms = self->echo_ms = self->echo_sent_ms = 0;
    cgw_timer_cancel(self->cluster->timers, &self->timer);
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    cgw_cluster_topic *self = (cgw_cluster_topic *)consumer;
    note_fault(self, fault);
    stop_sending(self);
}

static void note_echo(cgw_cluster_topic *self, const cgw_head *head)
{
    if (head->clock_ms < self->up_ms)
        return;
    self->echo_ms = cgw_cluster_now_ms(self->cluster);
    self->echo_sent_ms = MIN(head->clock_ms, self->echo_ms);
    self->is_refused = self->has_complained = false;
    if (!self->first_echo_ms)
        self->first_echo_ms = self->echo_ms;
}

static void receive(cgw_consumer *consumer, cgw_inbound_message *inbound)
{
    cgw_cluster_topic *self = (cgw_cluster_topic *)consumer;
    cgw_count(&cgw_stats.cluster_received, 1);
    cgw_text rest = !inbound->too_large && inbound->decode(inbound) ? inbound->body : CGW_NO_TEXT;
    cgw_head head;
    if (!cgw_wire_read_head(&rest, &head))
        cgw_log(CGW_LOG_WARN, "cluster.topic: passed over a message that is %s",
                inbound->too_large ? "over limits.message_size" : "not a gateway's; keep the topic for them");
    else if (head.from == self->cluster->head.from)
        note_echo(self, &head);
    else
        self->calls->receive(self->cluster, &head, rest);
    if (inbound->tag)
        self->driver->settle(self->receiver, inbound->tag, CGW_SETTLE_ACCEPT);
}

static int room(cgw_consumer *consumer)
{
    (void)consumer;
    return CREDIT;
}

/* Each sender's sequence shows what was lost. */
static void gap(cgw_consumer *consumer)
{
    (void)consumer;
}

static void close_links(cgw_cluster_topic *self)
{
    stop_sending(self);
    if (self->receiver)
        self->driver->close(self->receiver);
    free(self->address);
}

void cgw_cluster_topic_configure(cgw_cluster_topic *self)
{
    const cgw_config *config = self->cluster->config;
    const cgw_broker *broker = config->cluster.broker;
    if (!broker || (self->receiver && broker->id == self->broker))
        return;
    close_links(self);
    self->broker = broker->id;
    self->address = cgw_strdup(config->cluster.topic);
    self->receiver = self->driver->open(self->driver, self->broker,
                                        &(cgw_terminus){CGW_TERMINUS_TOPIC, self->address}, &self->consumer);
}

cgw_cluster_topic *cgw_cluster_topic_new(cgw_cluster *cluster, cgw_broker_driver *driver,
                                         const cgw_cluster_topic_calls *calls)
{
    static const cgw_consumer_calls as_consumer = {up, down, room, receive, gap};
    cgw_cluster_topic *self = CGW_NEW(cgw_cluster_topic);
    *self = (cgw_cluster_topic){
        {&as_consumer, .takes_copies = true}, cluster, driver, calls, .timer.fire = flush};
    cgw_list_init(&self->waiting);
    cgw_list_init(&self->in_flight);
    return self;
}

void cgw_cluster_topic_free(cgw_cluster_topic *self)
{
    close_links(self);
    free(self);
}
