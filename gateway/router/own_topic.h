/* own_topic.h: sends the gateway's own messages to one topic, in order and at least once. They wait through
 * an outage, so whoever posts them bounds how many. Private to router/. */
#pragma once

#include "router/route_state.h"

typedef struct cgw_own_topic cgw_own_topic;

/* `key` names the topic in the log. `inbox` has cgw_own_message events. The counters count what the broker
 * took, and what was given up. */
cgw_own_topic *cgw_own_topic_new(cgw_router *router, const char *key, cgw_mailbox *inbox, cgw_counter *sent,
                                 cgw_counter *dropped);
/* Drops what still waits. */
void cgw_own_topic_free(cgw_own_topic *topic);

/* What waits goes to the new place. With a NULL `broker` there is none, and it is dropped. Copies `address`.
 */
void cgw_own_topic_configure(cgw_own_topic *topic, const cgw_broker *broker, const char *address);
/* The inbox has messages. They are taken a moment later, so that a burst shares its writes. */
void cgw_own_topic_wake(cgw_own_topic *topic);
/* For a gateway that is stopping: takes them now. True if some are on their way to a broker that is there. */
bool cgw_own_topic_flush(cgw_own_topic *topic);
