#include "cluster/peers.h"

#include <sys/param.h>

#include "base/json.h"
#include "cluster/members.h"
#include "cluster/topic.h"

enum {
    PEERS_MAX = 1000,
    DEAF_MS = 20000,       /* a peer is gone after this long, even if the fault may be this gateway's */
    MOVE_MS = 3000,        /* for the clients of one that has left to reach another */
    REMEMBERED_MS = 300000 /* one that is gone is listed for so long */
};

static void set_state(cgw_cluster *cluster, cgw_peer *peer, unsigned state)
{
    cluster->live_peers -= peer->state == CGW_PEER_LIVE;
    peer->state = state;
    cluster->live_peers += peer->state == CGW_PEER_LIVE;
    cgw_stats.cluster_peers = (int64_t)cluster->live_peers;
}

static void forget(cgw_cluster *cluster, cgw_peer *peer)
{
    set_state(cluster, peer, CGW_PEER_GONE);
    cgw_members_drop(cluster->members, peer);
    free(cgw_map_remove(&cluster->peers, CGW_KEY(peer->head.from)));
}

static void greet(cgw_cluster *cluster, cgw_peer *peer)
{
    const cgw_head *head = &peer->head;
    set_state(cluster, peer, CGW_PEER_LIVE);
    cgw_log(CGW_LOG_INFO, "gateway %s (%s) is in the fleet", head->instance, head->version);
    if (head->format != CGW_WIRE_FORMAT)
        cgw_log(CGW_LOG_WARN,
                "gateway %s speaks another format on cluster.topic, so it shares nothing with "
                "this one; run releases that are closer",
                head->instance);
    cgw_cluster_topic_post(cluster->topic, &(cgw_buf){0}, CGW_AT_ONCE);
}

cgw_peer *cgw_peers_hear(cgw_cluster *cluster, const cgw_head *head)
{
    cgw_peer *peer = cgw_map_get(&cluster->peers, CGW_KEY(head->from));
    if (!peer && cluster->peers.count >= PEERS_MAX) {
        cgw_log(CGW_LOG_ERROR, "passed over gateway %s, as a fleet has at most %d", head->instance,
                PEERS_MAX);
        return NULL;
    }
    if (!peer) {
        peer = CGW_NEW(cgw_peer);
        *peer = (cgw_peer){.head.from = head->from, .state = CGW_PEER_GONE};
        peer->revocations_copy.state = CGW_COPY_LACKING;
        cgw_map_put(&cluster->peers, CGW_KEY(peer->head.from), peer);
    }
    if (head->sequence <= peer->head.sequence)
        return NULL;
    if (head->sequence != peer->head.sequence + 1)
        peer->members_copy = peer->revocations_copy = (cgw_copy){CGW_COPY_LACKING};
    peer->heard_ms = cgw_cluster_now_ms(cluster);
    if (head->revocations != peer->head.revocations)
        peer->revocations_ms = peer->heard_ms;
    peer->head = *head;
    if (strcmp(head->state, CGW_STATE_LEFT) == 0) {
        if (peer->state == CGW_PEER_LIVE)
            cgw_log(CGW_LOG_INFO, "gateway %s has left the fleet", head->instance);
        set_state(cluster, peer, CGW_PEER_LEFT);
    } else if (peer->state != CGW_PEER_LIVE) {
        greet(cluster, peer);
    }
    return head->format == CGW_WIRE_FORMAT ? peer : NULL;
}

/* Only the time for which this gateway has heard itself counts in full: else the topic may be to blame. */
static bool is_silent(const cgw_cluster *cluster, const cgw_peer *peer, const cgw_hearing *hearing)
{
    int64_t timeout_ms = MAX(cluster->config->cluster.timeout_ms, MIN(4 * peer->head.beat_ms, DEAF_MS));
    return hearing->heard_ms - MAX(peer->heard_ms, hearing->since_ms) >= timeout_ms ||
           cgw_cluster_now_ms(cluster) - peer->heard_ms >= MAX(timeout_ms, DEAF_MS);
}

static bool has_restarted(const cgw_cluster *cluster, const cgw_peer *gone)
{
    CGW_MAP_EACH (cgw_peer, peer, &cluster->peers)
        if (peer->state == CGW_PEER_LIVE && strcmp(peer->head.instance, gone->head.instance) == 0)
            return true;
    return strcmp(cluster->head.instance, gone->head.instance) == 0;
}

static bool is_past(const cgw_cluster *cluster, const cgw_peer *peer)
{
    int64_t silent_ms = cgw_cluster_now_ms(cluster) - peer->heard_ms;
    if (peer->state == CGW_PEER_LEFT)
        return silent_ms >= MOVE_MS;
    return peer->state == CGW_PEER_GONE && (silent_ms >= REMEMBERED_MS || has_restarted(cluster, peer));
}

void cgw_peers_check(cgw_cluster *cluster)
{
    cgw_hearing hearing = cgw_cluster_topic_hearing(cluster->topic);
    cgw_peer *past[PEERS_MAX];
    size_t past_count = 0;
    CGW_MAP_EACH (cgw_peer, peer, &cluster->peers) {
        if (peer->state == CGW_PEER_LIVE && is_silent(cluster, peer, &hearing)) {
            cgw_log(CGW_LOG_WARN, "gateway %s has fallen silent, so its users count as gone",
                    peer->head.instance);
            set_state(cluster, peer, CGW_PEER_GONE);
            cgw_members_drop(cluster->members, peer);
            peer->members_copy = peer->revocations_copy = (cgw_copy){CGW_COPY_LACKING};
        }
        if (is_past(cluster, peer))
            past[past_count++] = peer;
        else if (cgw_peer_can_talk(peer))
            cgw_members_ask_if_lacking(cluster->members, peer);
    }
    while (past_count)
        forget(cluster, past[--past_count]);
}

static void describe(const cgw_cluster *cluster, const cgw_peer *peer, cgw_buf *json)
{
    const cgw_head *head = peer ? &peer->head : &cluster->head;
    const char *state = head->format == CGW_WIRE_FORMAT ? head->state : "incompatible";
    cgw_buf_puts(json, peer ? ",{\"self\":false" : "{\"self\":true");
    cgw_wire_put_string(json, "instance", head->instance);
    cgw_wire_put_hex(json, "id", head->from);
    cgw_wire_put_string(json, "version", head->version);
    cgw_wire_put_hex(json, "digest", head->settings);
    cgw_wire_put_string(json, "state", peer && peer->state == CGW_PEER_GONE ? "gone" : state);
    cgw_wire_put_number(json, "sessions", head->sessions);
    cgw_wire_put_number(json, "started_ms", head->started_ms);
    cgw_wire_put_number(json, "silent_ms", peer ? cgw_cluster_now_ms(cluster) - peer->heard_ms : 0);
    cgw_buf_putc(json, '}');
}

static int by_name(const void *a, const void *b)
{
    return strverscmp((*(cgw_peer *const *)a)->head.instance, (*(cgw_peer *const *)b)->head.instance);
}

char *cgw_peers_describe(const cgw_cluster *cluster)
{
    cgw_peer *listed[PEERS_MAX];
    size_t count = 0;
    CGW_MAP_EACH (cgw_peer, peer, &cluster->peers)
        if (peer->state != CGW_PEER_LEFT)
            listed[count++] = peer;
    qsort(listed, count, sizeof(cgw_peer *), by_name);

    cgw_buf json = {0};
    cgw_buf_printf(&json, "{\"connected\":%s",
                   cgw_cluster_topic_hearing(cluster->topic).is_connected ? "true" : "false");
    cgw_wire_put_string(&json, "topic", cluster->config->cluster.topic);
    cgw_buf_puts(&json, cluster->config->cluster.topic ? "" : ",\"topic\":null");
    cgw_buf_puts(&json, ",\"gateways\":[");
    describe(cluster, NULL, &json);
    for (size_t i = 0; i < count; i++)
        describe(cluster, listed[i], &json);
    cgw_buf_puts(&json, "]}");
    return cgw_buf_take(&json);
}

void cgw_peers_free(cgw_cluster *cluster)
{
    for (cgw_peer *peer; (peer = cgw_map_any(&cluster->peers));)
        forget(cluster, peer);
    cgw_map_free(&cluster->peers);
}
