/* web_feeds.h: the table of the feeds that routes name in `feed`, as far as other threads need it. The WebSub
 * thread writes it, a worker looks up each callback in it, and the admin thread lists it. It has a lock. A
 * *web feed* is such a URL, and has nothing to do with a worker's feed in core/. */
#pragma once

#include "base/stats.h"
#include "base/text.h"
#include "ipc/event.h"

enum { CGW_WEB_FEED_ID_LEN = 32, CGW_CALLBACK_TOKEN_LEN = 64 }; /* a token starts with its feed's id */

/* From which the feed's id, tokens and secrets are derived. */
typedef struct {
    unsigned char bytes[32];
} cgw_web_feed_key;

typedef struct {
    char id[CGW_WEB_FEED_ID_LEN + 1];
    cgw_web_feed_key key;
    const char *channel, *url;
    const char *hub, *topic, *error; /* or NULL */
    cgw_web_feed_state state;
    int64_t error_ms, lease_ends_ms; /* since 1970, or 0 */
    /* Until its hub is known, any of its tokens may be one from before a restart, and is wanted. */
    bool wants_any_token;
    char tokens[2][CGW_CALLBACK_TOKEN_LEN + 1]; /* that are wanted, or empty */
} cgw_web_feed_row;

typedef struct {
    enum {
        CGW_CALLBACK_UNKNOWN,
        CGW_CALLBACK_WANTED,
        CGW_CALLBACK_LEAVING, /* it is being unsubscribed */
        CGW_CALLBACK_STALE,   /* of a feed that has another hub or topic, as far as this gateway knows */
    } standing;
    /* If it is wanted or stale. The caller frees both strings. */
    cgw_web_feed_key key;
    char *channel, *url;
} cgw_callback_match;

typedef struct cgw_web_feeds cgw_web_feeds;

cgw_web_feeds *cgw_web_feeds_new(void);
void cgw_web_feeds_free(cgw_web_feeds *table);
/* Copies the row. One that replaces another keeps its place in the order. */
void cgw_web_feeds_put(cgw_web_feeds *table, const cgw_web_feed_row *row);
void cgw_web_feeds_remove(cgw_web_feeds *table, const char *id);
void cgw_web_feeds_set_leaving(cgw_web_feeds *table, const char *token, bool is_leaving);

/* `token` is any text. */
cgw_callback_match cgw_web_feeds_match(cgw_web_feeds *table, const char *token);
/* `visit` runs under the lock, so it must be quick. */
void cgw_web_feeds_each(cgw_web_feeds *table, void (*visit)(void *context, const cgw_web_feed_row *row),
                        void *context);

/* From a worker to the WebSub thread: a hub has verified or denied the subscription with this token. */
typedef struct {
    cgw_event head;
    char *token;
    char *denial;     /* its reason, or NULL if it was verified */
    int64_t lease_ms; /* or 0 if the hub did not say */
} cgw_web_feed_event;

enum { CGW_WEB_FEED_EVENTS_MAX = 10000 }; /* that wait: see cgw_ipc */

#define CGW_NEW_WEB_FEED_EVENT(...) CGW_EVENT_NEW(cgw_web_feed_event, CGW_WEB_FEED_EVENT, __VA_ARGS__)
static inline void cgw_web_feed_event_clear(cgw_event *head)
{
    free(((cgw_web_feed_event *)head)->token);
    free(((cgw_web_feed_event *)head)->denial);
}
