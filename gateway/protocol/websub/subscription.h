/* subscription.h: one callback's subscription to one channel, from its request to its end, and the calls and
 * the saving that every stage of it needs. A request to renew or to unsubscribe is one too, until it is
 * verified. Its worker's thread only. */
#pragma once

#include "base/list.h"
#include "base/log.h"
#include "core/session.h"
#include "ipc/hub_events.h"
#include "protocol/transport_ref.h"

/* What a worker keeps. */
typedef struct {
    cgw_host *host; /* NULL until it is first used */
    cgw_list all, unsaved;
    cgw_map verified; /* by key */
    cgw_map waiting;  /* by ticket */
    uint64_t last_ticket;
    cgw_timer save_timer;
} cgw_hub;

typedef enum {
    CGW_HUB_UNVERIFIED,
    CGW_HUB_TAKING_OVER, /* it waits for the fleet to say whether a peer had it */
    CGW_HUB_ACTIVE,
    CGW_HUB_DENYING, /* it is over, and its callback is being told */
} cgw_hub_stage;

enum { CGW_CHALLENGE_LEN = 32 };

typedef struct cgw_hub_subscription {
    cgw_hub *hub;
    cgw_hub_terms *terms;
    cgw_hub_stage stage;
    bool unsubscribes;
    cgw_list in_all, in_unsaved;
    cgw_transport_ref *asker; /* the request, until it is answered */

    /* As in cgw_hub_progress. Until it is subscribed, `cursors` may be a position that its request gave. */
    int64_t verified_ms, ends_ms;
    cgw_buf cursors;
    bool is_first, has_gap;
    bool is_saved;

    /* A session may end while the subscription goes on, and another then starts from the cursors. */
    cgw_session *session;
    bool is_subscribed, has_been_subscribed;
    cgw_completion completion, settling;
    /* While it is unverified: its session is ready, or was refused, or has ended. It may free the
     * subscription. */
    void (*opened)(struct cgw_hub_subscription *subscription, cgw_status status);

    /* It waits for one answer at a time: of a call, or of the fleet. */
    uint64_t ticket;
    void (*answered)(struct cgw_hub_subscription *subscription, const cgw_hub_answer *answer);
    cgw_callback_record record;
    char challenge[CGW_CHALLENGE_LEN + 1];

    /* The delivery that is on its way, or waits to be tried again. */
    cgw_message *message;
    cgw_cursor cursor;
    cgw_output body;
    unsigned failures, refusals; /* in a row: of its callback, and of its session */
    cgw_timer pause, lease;
} cgw_hub_subscription;

/* The ref of a request to the hub. */
typedef struct {
    cgw_transport_ref ref;
    cgw_hub_subscription *subscription; /* NULL once it is being answered */
} cgw_hub_asker;

cgw_hub *cgw_hub_of(cgw_host *host);
const cgw_config *cgw_hub_config(const cgw_hub *hub);
/* Saves all that is unsaved, and frees every subscription. */
void cgw_hub_stop(cgw_hub *hub);

/* Takes the reference to `terms`. */
cgw_hub_subscription *cgw_hub_subscription_new(cgw_hub *hub, cgw_hub_terms *terms);
/* Frees it, and leaves it in `data_dir` for the next start. */
void cgw_hub_subscription_free(cgw_hub_subscription *self, cgw_end_reason reason);
/* Frees it for good. */
void cgw_hub_subscription_end(cgw_hub_subscription *self, cgw_end_reason reason);
/* Ends it, and tells its callback why. */
void cgw_hub_subscription_deny(cgw_hub_subscription *self, const char *reason);
/* Ends its session, if it has one, and forgets the delivery that came from that. */
void cgw_hub_subscription_leave_session(cgw_hub_subscription *self, cgw_end_reason reason);
void cgw_hub_subscription_drop_message(cgw_hub_subscription *self);
void cgw_hub_subscription_set_failures(cgw_hub_subscription *self, unsigned failures);

/* At once, or within a second. */
void cgw_hub_subscription_save(cgw_hub_subscription *self);
void cgw_hub_subscription_save_soon(cgw_hub_subscription *self);
void cgw_hub_subscription_unsave(cgw_hub_subscription *self);

/* A new ticket, by which an answer finds it. Its answer for an earlier one is no longer wanted. */
uint64_t cgw_hub_subscription_await(cgw_hub_subscription *self);
void cgw_hub_subscription_stop_waiting(cgw_hub_subscription *self);
/* A GET of its callback with hub.mode, hub.topic and `more`, which is escaped and starts with an ampersand.
 */
void cgw_hub_subscription_ask(cgw_hub_subscription *self, const char *mode, const char *more,
                              void (*answered)(cgw_hub_subscription *self, const cgw_hub_answer *answer));
/* A POST of its `body`. Takes `headers`. */
void cgw_hub_subscription_post(cgw_hub_subscription *self, char *headers,
                               void (*answered)(cgw_hub_subscription *self, const cgw_hub_answer *answer));
/* The log names a callback by its origin, since the rest may be a secret. */
__attribute__((format(printf, 3, 4))) void
cgw_hub_subscription_log(const cgw_hub_subscription *self, cgw_log_level level, const char *format, ...);
