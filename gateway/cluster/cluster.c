#include "cluster/cluster.h"

#include <stdio.h>

#include "base/json.h"
#include "base/random.h"
#include "cluster/fill.h"
#include "cluster/members.h"
#include "cluster/peers.h"
#include "cluster/questions.h"
#include "cluster/revocations.h"
#include "cluster/rooms.h"
#include "cluster/topic.h"
#include "ipc/worker_admin.h"

enum { TICK_MS = 200 };

typedef struct {
    cgw_cluster cluster;
    cgw_timer tick;
    bool is_leaving;

    /* The start, until the gateway is warm. */
    bool is_warming, has_revocations;
    int64_t cold_histories, warm_by_ms;
    uint64_t keepers_ticket;
} whole_cluster;

static const char *state_of(const whole_cluster *self)
{
    if (self->is_leaving)
        return CGW_STATE_LEFT;
    if (cgw_stats.draining)
        return "draining";
    if (cgw_stats.without_broker)
        return "without broker";
    return cgw_stats.attached && !self->is_warming ? "ready" : "starting";
}

static void describe(cgw_cluster *cluster)
{
    cgw_head *head = &cluster->head;
    (void)snprintf(head->state, sizeof head->state, "%s", state_of((whole_cluster *)cluster));
    head->settings = cluster->config->cluster.digest;
    head->revocations = cgw_revocation_copy_digest(cluster->revocations);
    head->sessions = cluster->ipc->sessions;
}

static void continue_lists(cgw_cluster *cluster)
{
    cgw_revocation_copy_continue(cluster->revocations);
    cgw_members_continue(cluster->members);
}

static void read_about_list(cgw_cluster *cluster, cgw_peer *peer, cgw_text json)
{
    bool of_members = cgw_wire_is(json, "list", CGW_MEMBERS_LIST);
    bool of_revocations = cgw_wire_is(json, "list", CGW_REVOCATIONS_LIST);
    if (of_members && cgw_wire_is(json, "type", "resend"))
        cgw_members_resend(cluster->members);
    else if (of_members && cgw_wire_is(json, "type", "begin"))
        cgw_members_begin(cluster->members, peer);
    else if (of_members && cgw_wire_is(json, "type", "end"))
        cgw_members_end(cluster->members, peer);
    else if (of_revocations && cgw_wire_is(json, "type", "resend"))
        cgw_revocation_copy_resend(cluster->revocations);
    else if (of_revocations && cgw_wire_is(json, "type", "begin"))
        cgw_revocation_copy_begin(peer);
    else if (of_revocations && cgw_wire_is(json, "type", "end"))
        cgw_revocation_copy_end(cluster->revocations, peer);
}

static void read_record(cgw_cluster *cluster, cgw_peer *peer, cgw_record record)
{
    cgw_text type = cgw_json_member(record.json, "type");
    if (cgw_json_string_is(type, CGW_TEXT("member")))
        cgw_members_read(cluster->members, peer, record.json);
    else if (cgw_json_string_is(type, CGW_TEXT("revocation")))
        cgw_revocation_copy_read(cluster->revocations, peer, record.json);
    else if (cgw_json_string_is(type, CGW_TEXT("question")))
        cgw_questions_read_question(cluster->questions, peer, record);
    else if (cgw_json_string_is(type, CGW_TEXT("answer")))
        cgw_questions_read_answer(cluster->questions, peer, record);
    else if (cgw_json_string_is(type, CGW_TEXT("read")))
        cgw_pages_read(cluster->pages, peer->head.from, record.json);
    else if (cgw_json_string_is(type, CGW_TEXT("page")))
        cgw_fills_read_page(cluster->fills, peer->head.from, record);
    else
        read_about_list(cluster, peer, record.json);
}

static void receive(cgw_cluster *cluster, const cgw_head *head, cgw_text records)
{
    cgw_peer *peer = cgw_peers_hear(cluster, head);
    for (cgw_record record; peer && cgw_wire_next_record(&records, &record);) {
        uint64_t to = cgw_wire_hex(record.json, "to");
        if (!to || to == cluster->head.from)
            read_record(cluster, peer, record);
    }
    cgw_revocation_copy_tell_keeper(cluster->revocations, 0);
    continue_lists(cluster);
}

/* Whether the peers have no revocations left to give. */
static bool has_all_revocations(const cgw_cluster *cluster, const cgw_hearing *hearing)
{
    if (cgw_revocation_copy_is_warm(cluster->revocations) || hearing->is_failing)
        return true;
    CGW_MAP_EACH (cgw_peer, peer, &cluster->peers)
        if (cgw_peer_can_talk(peer) && peer->revocations_copy.state != CGW_COPY_WHOLE)
            return false;
    return hearing->knows_all;
}

static void check_warmth(whole_cluster *self)
{
    cgw_cluster *cluster = &self->cluster;
    cgw_hearing hearing = cgw_cluster_topic_hearing(cluster->topic);
    int64_t now_ms = cgw_cluster_now_ms(cluster);
    if (!cgw_stats.attached) { /* it is not ready anyway, so the time has yet to begin */
        self->warm_by_ms = now_ms + TICK_MS + cluster->config->cluster.warm_up_ms;
        return;
    }
    if (!self->keepers_ticket && has_all_revocations(cluster, &hearing)) {
        self->keepers_ticket = ++cluster->last_ticket;
        cgw_revocation_copy_tell_keeper(cluster->revocations, self->keepers_ticket);
    }
    if (now_ms >= self->warm_by_ms && !self->has_revocations)
        cgw_log(CGW_LOG_WARN,
                "cluster.warm_up is over, and the gateway may still lack its peers' revocations");
    if (now_ms >= self->warm_by_ms || (self->has_revocations && !self->cold_histories))
        cgw_stats.warming = self->is_warming = false;
}

static void tick(cgw_timer *timer)
{
    whole_cluster *self = CGW_OWNER(timer, whole_cluster, tick);
    cgw_cluster *cluster = &self->cluster;
    cgw_peers_check(cluster);
    cgw_revocation_copy_compare(cluster->revocations);
    continue_lists(cluster);
    if (self->is_warming)
        check_warmth(self);
    cgw_cluster_after(cluster, timer, self->is_warming ? TICK_MS / 4 : TICK_MS);
}

static void read_fleet_event(cgw_cluster *cluster, const cgw_fleet_event *event)
{
    if (event->kind != CGW_FLEET_LIST) {
        cgw_questions_ask(cluster->questions, event);
        return;
    }
    describe(cluster);
    cgw_mailbox_post(cluster->ipc->admin,
                     CGW_NEW_FLEET_EVENT(CGW_FLEET_ANSWER, event->id, cgw_peers_describe(cluster)));
}

static void read_keepers_answer(whole_cluster *self, const cgw_revocation_answer *answer)
{
    self->has_revocations |= answer->id == self->keepers_ticket;
    cgw_questions_read_report(self->cluster.questions, answer->id, answer->status.code ? NULL : "true");
}

bool cgw_cluster_read(cgw_cluster *cluster, const cgw_event *event)
{
    const cgw_admin_event *report = (const void *)event;
    if (event->type == CGW_PRESENCE_CHANGES)
        cgw_members_read_changes(cluster->members, (const void *)event);
    else if (event->type == CGW_SHARED_REVOCATIONS)
        cgw_revocation_copy_read_keeper(cluster->revocations, (const void *)event);
    else if (event->type == CGW_REVOCATION_ANSWER)
        read_keepers_answer((whole_cluster *)cluster, (const void *)event);
    else if (event->type == CGW_FLEET_EVENT)
        read_fleet_event(cluster, (const void *)event);
    else if (event->type == CGW_ADMIN_EVENT)
        cgw_questions_read_report(cluster->questions, report->id, report->text);
    else if (event->type == CGW_ROUTER_EVENT)
        cgw_pages_send(cluster->pages, (const void *)event);
    else
        return false;
    return true;
}

void cgw_cluster_count_cold(cgw_cluster *cluster, int change)
{
    ((whole_cluster *)cluster)->cold_histories += change;
}

bool cgw_cluster_leave(cgw_cluster *cluster)
{
    whole_cluster *self = (whole_cluster *)cluster;
    if (!self->is_leaving)
        cgw_cluster_topic_post(cluster->topic, &(cgw_buf){0}, CGW_AT_ONCE);
    self->is_leaving = true;
    return cgw_cluster_topic_flush(cluster->topic);
}

void cgw_cluster_configure(cgw_cluster *cluster, const cgw_config *config)
{
    whole_cluster *self = (whole_cluster *)cluster;
    bool is_first = !cluster->config;
    cluster->config = config;
    cgw_cluster_topic_configure(cluster->topic);
    cgw_revocation_copy_retry(cluster->revocations);
    if (!is_first || !config->cluster.topic)
        return;
    cgw_stats.warming = self->is_warming = config->cluster.warm_up_ms > 0;
    self->warm_by_ms = cgw_cluster_now_ms(cluster) + config->cluster.warm_up_ms;
    cgw_cluster_after(cluster, &self->tick, 0);
}

cgw_cluster *cgw_cluster_new(cgw_ipc *ipc, cgw_broker_driver *driver, cgw_histories *histories,
                             const cgw_moment *now, cgw_timers *timers)
{
    static const cgw_cluster_topic_calls calls = {describe, receive, continue_lists};
    whole_cluster *self = CGW_NEW(whole_cluster);
    cgw_cluster *cluster = &self->cluster;
    *self = (whole_cluster){{ipc, now, timers}, .tick.fire = tick};
    cluster->head =
        (cgw_head){CGW_WIRE_FORMAT, cgw_random() | 1, .version = COMETGW_VERSION, .started_ms = now->wall_ms};
    (void)snprintf(cluster->head.instance, sizeof cluster->head.instance, "%s", ipc->instance);
    cluster->topic = cgw_cluster_topic_new(cluster, driver, &calls);
    cluster->rooms = cgw_rooms_new(cluster);
    cluster->members = cgw_members_new(cluster);
    cluster->revocations = cgw_revocation_copy_new(cluster);
    cluster->questions = cgw_questions_new(cluster);
    cluster->fills = cgw_fills_new(cluster);
    cluster->pages = cgw_pages_new(cluster, histories);
    return cluster;
}

void cgw_cluster_free(cgw_cluster *cluster)
{
    cgw_timer_cancel(cluster->timers, &((whole_cluster *)cluster)->tick);
    cgw_pages_free(cluster->pages);
    cgw_fills_free(cluster->fills);
    cgw_questions_free(cluster->questions);
    cgw_revocation_copy_free(cluster->revocations);
    cgw_peers_free(cluster);
    cgw_members_free(cluster->members);
    cgw_rooms_free(cluster->rooms);
    cgw_cluster_topic_free(cluster->topic);
    free(cluster);
}
