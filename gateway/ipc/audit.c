#include "ipc/audit.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/date.h"
#include "base/json.h"
#include "base/map.h"
#include "base/random.h"
#include "ipc/own_message.h"
#include "ipc/shares.h"

enum { MESSAGE_OVERHEAD = 96 };

static const char *const names[] = {"session.started", "session.ended", "subscribed",
                                    "unsubscribed",    "refused",       "operator"};

typedef struct {
    int64_t count;
    char channel[];
} readers;

struct cgw_audit {
    cgw_mailbox *topic;
    char *instance;
    uint64_t run; /* tells this process from an earlier one of the same instance */
    /* Held until an event is queued, so that events are in the order of their numbers and counts. */
    pthread_mutex_t lock;
    uint64_t sequence;
    cgw_map readers; /* by channel or pattern */
};

cgw_audit *cgw_audit_new(cgw_mailbox *topic)
{
    cgw_audit *audit = CGW_NEW(cgw_audit);
    *audit = (cgw_audit){topic, .run = cgw_random(), .lock = PTHREAD_MUTEX_INITIALIZER};
    return audit;
}

void cgw_audit_set_instance(cgw_audit *audit, const char *instance)
{
    audit->instance = cgw_strdup(instance);
}

void cgw_audit_free(cgw_audit *audit)
{
    CGW_MAP_EACH (readers, each, &audit->readers)
        free(each);
    cgw_map_free(&audit->readers);
    free(audit->instance);
    free(audit);
}

static void add_member(cgw_buf *json, const char *name, const char *text)
{
    cgw_buf_puts(json, ",\"");
    cgw_buf_puts(json, name);
    cgw_buf_puts(json, "\":");
    if (text)
        cgw_json_quote(json, cgw_text_of(text));
    else
        cgw_buf_puts(json, "null");
}

static void add_if_given(cgw_buf *json, const char *name, const char *text)
{
    if (text)
        add_member(json, name, text);
}

/* Leaves the object open. */
static void describe(const cgw_audit *audit, int64_t wall_ms, const cgw_audit_event *event, cgw_buf *json)
{
    char address[INET6_ADDRSTRLEN];
    cgw_buf_printf(json, "{\"event\":\"%s\",\"time\":\"", names[event->kind]);
    cgw_date_write(json, wall_ms);
    cgw_buf_putc(json, '"');
    add_member(json, "instance", audit->instance);
    cgw_buf_printf(json, ",\"run\":\"%016" PRIx64 "\"", audit->run);
    if (event->session)
        cgw_buf_printf(json, ",\"session\":\"%016" PRIx64 "\"", event->session);
    else
        add_member(json, "session", NULL);
    add_member(json, "user", event->user);
    add_member(json, "address", event->address ? cgw_address_text(event->address, address) : NULL);
    add_if_given(json, "action", event->action);
    add_if_given(json, "channel", event->channel);
    add_if_given(json, "transport", event->transport);
    if (event->status.code)
        cgw_buf_printf(json, ",\"status\":%d", event->status.code);
    add_if_given(json, "reason", event->status.reason);
    cgw_buf_add(json, cgw_text_of(event->more));
}

static int64_t count_readers(cgw_audit *audit, const char *channel, int change)
{
    cgw_text key = cgw_text_of(channel);
    readers *found = cgw_map_get(&audit->readers, key);
    if (!found) {
        found = cgw_alloc(sizeof *found + key.len + 1);
        cgw_map_put(&audit->readers, (cgw_text){memcpy(found->channel, channel, key.len), key.len}, found);
    }
    int64_t count = found->count += change;
    if (!count)
        free(cgw_map_remove(&audit->readers, key));
    return count;
}

/* A refusal that is dropped takes no number, as a reader who misses it has missed no change. */
static void send_to_topic(cgw_audit *audit, cgw_buf *json, bool is_refusal)
{
    if (cgw_stats.events_waiting_bytes >= CGW_EVENTS_WAITING_MAX / (is_refusal ? 2 : 1)) {
        audit->sequence += !is_refusal;
        cgw_count(&cgw_stats.events_dropped, 1);
        cgw_log(CGW_LOG_WARN, "events.topic: dropped an event, as too many wait for the broker");
        return;
    }
    cgw_buf_puts(json, ",\"sequence\":");
    cgw_buf_number(json, ++audit->sequence);
    cgw_buf_putc(json, '}');
    cgw_event *message = CGW_NEW_OWN_MESSAGE(cgw_text_dup(cgw_buf_text(json)));
    message->backlog = &cgw_stats.events_waiting_bytes;
    message->weight = (int64_t)json->len + MESSAGE_OVERHEAD;
    cgw_count(message->backlog, message->weight);
    cgw_mailbox_post(audit->topic, message);
}

void cgw_audit_record(cgw_audit *audit, unsigned outputs, int64_t wall_ms, const cgw_audit_event *event)
{
    if (!outputs && !event->readers_change)
        return;
    CGW_AUTO_BUF(json);
    describe(audit, wall_ms, event, &json);
    bool is_refusal = event->kind == CGW_AUDIT_REFUSED;
    pthread_mutex_lock(&audit->lock);
    if (event->kind == CGW_AUDIT_SUBSCRIBED || event->kind == CGW_AUDIT_UNSUBSCRIBED) {
        cgw_buf_puts(&json, ",\"readers\":");
        cgw_buf_number(&json, (uint64_t)count_readers(audit, event->channel, event->readers_change));
    }
    if (outputs & CGW_TO_AUDIT_LOG)
        cgw_log_audit(wall_ms, names[event->kind], cgw_buf_text(&json), is_refusal);
    if (outputs & CGW_TO_EVENTS_TOPIC)
        send_to_topic(audit, &json, is_refusal);
    pthread_mutex_unlock(&audit->lock);
}
