#include "cluster/questions.h"

#include <arpa/inet.h>
#include <sys/param.h>

#include "base/json.h"
#include "cluster/revocations.h"
#include "cluster/topic.h"
#include "ipc/worker_admin.h"

enum {
    SUBJECT_MAX = 4 << 10,
    ANSWER_BYTES_MAX = 4 << 20,
    ANSWERS_BYTES_MAX = 64 << 20, /* of all that are coming in */
    OPEN_MAX = 256,               /* questions, in each direction */
};

static const char *const kinds[] = {[CGW_FLEET_INSPECT] = "inspect",
                                    [CGW_FLEET_EVICT] = "evict",
                                    [CGW_FLEET_CONFIRM] = "confirm",
                                    [CGW_FLEET_HAND_OVER] = "hand over"};

typedef struct {
    uint64_t peer;
    char instance[CGW_WIRE_LABEL_MAX + 1];
    cgw_buf json;
    bool is_due, is_whole;
} answer;

/* One of this gateway's. */
typedef struct {
    cgw_questions *questions;
    uint64_t ticket, askers_id;
    cgw_mailbox *asker;
    answer *answers;
    size_t count, due;
    cgw_timer timer;
} question;

/* A peer's question, while this gateway's threads work on it. It waits for them however long they take, so
 * that OPEN_MAX also bounds what piles up before a thread that is stuck. */
typedef struct {
    uint64_t ticket, peer;
    int64_t peers_ticket;
    unsigned due;
    bool has_failed;
    cgw_buf reports;
} errand;

struct cgw_questions {
    cgw_cluster *cluster;
    cgw_map asked, errands; /* by ticket */
    size_t answers_bytes;
};

static void free_question(question *self)
{
    cgw_timer_cancel(self->questions->cluster->timers, &self->timer);
    cgw_map_remove(&self->questions->asked, CGW_KEY(self->ticket));
    for (size_t i = 0; i < self->count; i++) {
        self->questions->answers_bytes -= self->answers[i].json.len;
        cgw_buf_free(&self->answers[i].json);
    }
    free(self->answers);
    free(self);
}

static void add_answers(const question *self, bool whole, cgw_buf *json)
{
    size_t start = json->len;
    for (size_t at = 0; at < self->count; at++) {
        const answer *each = &self->answers[at];
        if (each->is_whole != whole)
            continue;
        cgw_buf_puts(json, json->len > start ? "," : "");
        cgw_buf_puts(json, whole ? "{\"instance\":" : "");
        cgw_json_quote(json, cgw_text_of(each->instance));
        if (whole) {
            cgw_buf_puts(json, ",\"reports\":");
            cgw_buf_add(json, cgw_buf_text(&each->json));
            cgw_buf_putc(json, '}');
        }
    }
}

static void conclude(cgw_timer *timer)
{
    question *self = CGW_OWNER(timer, question, timer);
    cgw_cluster *cluster = self->questions->cluster;
    cgw_buf json = {0};
    cgw_buf_printf(&json, "{\"connected\":%s",
                   cgw_cluster_topic_hearing(cluster->topic).is_connected ? "true" : "false");
    cgw_buf_puts(&json, ",\"silent\":[");
    add_answers(self, false, &json);
    cgw_buf_puts(&json, "],\"answers\":[");
    add_answers(self, true, &json);
    cgw_buf_puts(&json, "]}");
    cgw_mailbox_post(self->asker,
                     CGW_NEW_FLEET_EVENT(CGW_FLEET_ANSWER, self->askers_id, cgw_buf_take(&json)));
    free_question(self);
}

static void post_question(cgw_cluster *cluster, uint64_t ticket, const cgw_fleet_event *event)
{
    char address[INET6_ADDRSTRLEN];
    cgw_buf record = {0};
    cgw_wire_begin(&record, "question", 0);
    cgw_wire_put_number(&record, "ticket", (int64_t)ticket);
    cgw_wire_put_string(&record, "kind", kinds[event->kind]);
    cgw_wire_put_string(&record, "subject", event->text);
    cgw_wire_put_string(&record, "operator", inet_ntop(AF_INET6, &event->address, address, sizeof address));
    cgw_wire_end(&record);
    cgw_cluster_topic_post(cluster->topic, &record, CGW_AT_ONCE);
}

void cgw_questions_ask(cgw_questions *self, const cgw_fleet_event *event)
{
    cgw_cluster *cluster = self->cluster;
    bool can_ask = self->asked.count < OPEN_MAX && cgw_text_of(event->text).len <= SUBJECT_MAX &&
                   !cgw_cluster_topic_hearing(cluster->topic).is_failing;
    question *made = CGW_NEW(question);
    cgw_mailbox *asker =
        event->kind == CGW_FLEET_HAND_OVER ? cluster->ipc->workers[event->worker] : cluster->ipc->admin;
    *made = (question){self, ++cluster->last_ticket, event->id, asker, .timer.fire = conclude};
    cgw_map_put(&self->asked, CGW_KEY(made->ticket), made);
    CGW_MAP_EACH (cgw_peer, peer, &cluster->peers) {
        if (peer->state == CGW_PEER_LEFT)
            continue;
        made->answers = cgw_grow(made->answers, made->count, sizeof *made->answers);
        answer *expected = &made->answers[made->count++];
        *expected = (answer){peer->head.from, .is_due = can_ask && cgw_peer_can_talk(peer)};
        memcpy(expected->instance, peer->head.instance, sizeof expected->instance);
        made->due += expected->is_due;
    }
    if (made->due)
        post_question(cluster, made->ticket, event);
    cgw_cluster_after(cluster, &made->timer, made->due ? CGW_FLEET_WAIT_MS : 0);
}

/* An answer comes in parts, each of which says where it belongs. */
void cgw_questions_read_answer(cgw_questions *self, const cgw_peer *peer, cgw_record record)
{
    uint64_t ticket = (uint64_t)cgw_wire_number(record.json, "ticket");
    question *asked = cgw_map_get(&self->asked, CGW_KEY(ticket));
    answer *found = NULL;
    for (size_t i = 0; asked && i < asked->count; i++)
        if (asked->answers[i].peer == peer->head.from && asked->answers[i].is_due)
            found = &asked->answers[i];
    if (!found)
        return;
    cgw_text part = cgw_wire_next_attached(&record.attached);
    int64_t size = cgw_wire_number(record.json, "size");
    bool fits = cgw_wire_number(record.json, "at") == (int64_t)found->json.len && size <= ANSWER_BYTES_MAX &&
                self->answers_bytes < ANSWERS_BYTES_MAX;
    if (fits) {
        cgw_buf_add(&found->json, part);
        self->answers_bytes += part.len;
    }
    if (fits && (int64_t)found->json.len < size)
        return;
    found->is_whole = fits && cgw_json_is_array(cgw_json_validate(cgw_buf_text(&found->json)));
    found->is_due = false;
    if (--asked->due == 0)
        conclude(&asked->timer);
}

static void ask_workers(cgw_cluster *cluster, errand *task, cgw_admin_kind kind, cgw_text json)
{
    CGW_AUTO_BUF(text);
    struct in6_addr address = {0};
    if (cgw_wire_string(json, "operator", INET6_ADDRSTRLEN, &text))
        inet_pton(AF_INET6, text.at, &address);
    const char *subject = cgw_wire_string(json, "subject", SUBJECT_MAX, &text);
    for (; subject && task->due < cluster->ipc->worker_count; task->due++)
        cgw_mailbox_post(
            cluster->ipc->workers[task->due],
            CGW_NEW_ADMIN_EVENT(kind, task->ticket, cgw_strdup(subject), address, .for_peer = true));
}

/* A gateway that is no hub says nothing, and counts as silent. */
static void ask_hubs(cgw_cluster *cluster, errand *task, cgw_text json)
{
    CGW_AUTO_BUF(text);
    const char *subject =
        cluster->config->websub.url ? cgw_wire_string(json, "subject", SUBJECT_MAX, &text) : NULL;
    for (; subject && task->due < cluster->ipc->worker_count; task->due++)
        cgw_mailbox_post(cluster->ipc->workers[task->due],
                         CGW_NEW_FLEET_EVENT(CGW_FLEET_HAND_OVER, task->ticket, cgw_strdup(subject)));
}

void cgw_questions_read_question(cgw_questions *self, const cgw_peer *peer, cgw_record record)
{
    cgw_cluster *cluster = self->cluster;
    if (self->errands.count >= OPEN_MAX)
        return;
    errand *task = CGW_NEW(errand);
    *task = (errand){++cluster->last_ticket, peer->head.from, cgw_wire_number(record.json, "ticket")};
    if (cgw_wire_is(record.json, "kind", kinds[CGW_FLEET_INSPECT])) {
        ask_workers(cluster, task, CGW_EVENT_INSPECT, record.json);
    } else if (cgw_wire_is(record.json, "kind", kinds[CGW_FLEET_EVICT])) {
        ask_workers(cluster, task, CGW_EVENT_EVICT, record.json);
    } else if (cgw_wire_is(record.json, "kind", kinds[CGW_FLEET_HAND_OVER])) {
        ask_hubs(cluster, task, record.json);
    } else if (cgw_wire_is(record.json, "kind", kinds[CGW_FLEET_CONFIRM]) &&
               cgw_revocation_copy_has_all_of(cluster->revocations, peer)) {
        task->due = 1;
        cgw_revocation_copy_tell_keeper(cluster->revocations, task->ticket);
    }
    if (task->due)
        cgw_map_put(&self->errands, CGW_KEY(task->ticket), task);
    else
        free(task);
}

static void post_answer(cgw_cluster *cluster, const errand *task)
{
    cgw_text all = cgw_buf_text(&task->reports);
    for (size_t at = 0; at < all.len; at += CGW_FRAME_BYTES) {
        cgw_buf record = {0};
        cgw_wire_begin(&record, "answer", task->peer);
        cgw_wire_put_number(&record, "ticket", task->peers_ticket);
        cgw_wire_put_number(&record, "at", (int64_t)at);
        cgw_wire_put_number(&record, "size", (int64_t)all.len);
        cgw_wire_end(&record);
        cgw_wire_attach(&record, (cgw_text){all.at + at, MIN(all.len - at, CGW_FRAME_BYTES)});
        cgw_cluster_topic_post(cluster->topic, &record, CGW_AT_ONCE);
    }
}

static void free_errand(errand *task)
{
    cgw_buf_free(&task->reports);
    free(task);
}

void cgw_questions_read_report(cgw_questions *self, uint64_t ticket, const char *json)
{
    errand *task = cgw_map_get(&self->errands, CGW_KEY(ticket));
    if (!task)
        return;
    task->has_failed |= !json || task->reports.len + strlen(json) + strlen(",]") > ANSWER_BYTES_MAX;
    if (json && !task->has_failed)
        cgw_buf_printf(&task->reports, "%c%s", task->reports.len ? ',' : '[', json);
    if (--task->due)
        return;
    cgw_buf_putc(&task->reports, ']');
    if (!task->has_failed)
        post_answer(self->cluster, task);
    free_errand(cgw_map_remove(&self->errands, CGW_KEY(ticket)));
}

cgw_questions *cgw_questions_new(cgw_cluster *cluster)
{
    cgw_questions *self = CGW_NEW(cgw_questions);
    self->cluster = cluster;
    return self;
}

void cgw_questions_free(cgw_questions *self)
{
    for (question *each; (each = cgw_map_any(&self->asked));)
        free_question(each);
    CGW_MAP_EACH (errand, task, &self->errands)
        free_errand(task);
    cgw_map_free(&self->asked);
    cgw_map_free(&self->errands);
    free(self);
}
