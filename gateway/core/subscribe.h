/* subscribe.h: a protocol's calls to subscribe, unsubscribe and settle. A subscribe takes all of its
 * names or none, and succeeds only once messages can flow. Each `name` is a valid channel or pattern. */
#pragma once

#include "core/interface.h"
#include "ipc/worker_router.h"

typedef struct cgw_subscribe cgw_subscribe;

/* Begins a subscribe. Add its names, and then run it. With `notify_gaps`, each name that cannot have all that
 * came after its position gets a `gap` notice, for a protocol that has no reply to say so in. */
cgw_subscribe *cgw_subscribe_new(cgw_session *session, cgw_completion *completion, bool notify_gaps);
/* For all of its names, so before the first. A session gives a tag to one subscribe only. */
void cgw_subscribe_set_terms(cgw_subscribe *self, cgw_terms terms);
void cgw_subscribe_add(cgw_subscribe *self, const char *name);
/* Where a name that was added starts: "-1" now, "-2" at the oldest message, "last" at the newest, or after a
 * client's cursors, which may be any bytes. Without a position, the route decides. */
void cgw_subscribe_from(cgw_subscribe *self, const char *name, cgw_text position);
/* Asks for the members of its channels, and their changes, where a route has `presence`. */
void cgw_subscribe_watch_presence(cgw_subscribe *self);
/* Asks for a `position` notice now and then, while a route with a history has nothing for a name. */
void cgw_subscribe_follow_positions(cgw_subscribe *self);
void cgw_subscribe_run(cgw_subscribe *self);

/* Does nothing if the session has no such subscription. */
void cgw_unsubscribe(cgw_session *session, const char *name);
void cgw_unsubscribe_tagged(cgw_session *session, const char *name, uint32_t tag);

/* Settles a delivery of a queue with `confirm: manual`, or under terms that say so. Completes with the
 * router's outcome. */
void cgw_settle(cgw_session *session, uint64_t delivery, cgw_settlement how, cgw_completion *completion);
