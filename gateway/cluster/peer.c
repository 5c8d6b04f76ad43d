#include "cluster/peer.h"

#include "cluster/topic.h"

enum { ASK_AGAIN_MS = 2000 };

static void post_about(cgw_cluster *cluster, const char *type, uint64_t to, const char *list)
{
    cgw_buf record = {0};
    cgw_wire_begin(&record, type, to);
    cgw_wire_put_string(&record, "list", list);
    cgw_wire_end(&record);
    cgw_cluster_topic_post(cluster->topic, &record, CGW_AT_ONCE);
}

void cgw_copy_ask(cgw_cluster *cluster, const cgw_peer *peer, cgw_copy *copy, const char *list)
{
    int64_t now_ms = cgw_cluster_now_ms(cluster);
    if (copy->state != CGW_COPY_LACKING || (copy->asked_ms && now_ms - copy->asked_ms < ASK_AGAIN_MS))
        return;
    copy->asked_ms = now_ms;
    post_about(cluster, "resend", peer->head.from, list);
}

void cgw_copy_post_marker(cgw_cluster *cluster, const char *type, const char *list)
{
    post_about(cluster, type, 0, list);
}

bool cgw_copy_begin(cgw_copy *copy)
{
    if (copy->state == CGW_COPY_WHOLE)
        return false;
    copy->state = CGW_COPY_COMING;
    return true;
}

bool cgw_copy_end(cgw_copy *copy)
{
    if (copy->state != CGW_COPY_COMING)
        return false;
    *copy = (cgw_copy){CGW_COPY_WHOLE};
    return true;
}
