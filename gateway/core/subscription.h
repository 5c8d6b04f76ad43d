/* subscription.h: a name or pattern that a session listens to, and the feeds that it may read by it. It keeps
 * its text, and is resolved again when the configuration or the token changes. */
#pragma once

#include "core/feed.h"

typedef enum { CGW_WEBHOOK_NOT_ASKED, CGW_WEBHOOK_ALLOWED, CGW_WEBHOOK_REFUSED } cgw_webhook_word;

typedef struct cgw_subscription {
    cgw_list link;
    cgw_session *session; /* NULL until it is active */
    cgw_cover *covers;
    uint64_t ticket; /* while the webhook is asked again */
    cgw_webhook_word webhook;
    bool is_pattern;
    bool asks_again;   /* the token changed once more meanwhile */
    bool lost;         /* something after its position may be missing */
    cgw_text position; /* where its replay is to start; lent by the request, until it has started */
    char name[];
} cgw_subscription;

/* `name` is a valid channel or pattern. */
cgw_subscription *cgw_subscription_new(const char *name);
/* Whether only the webhook can say if the session may read some route by this name. */
bool cgw_subscription_needs_webhook(const cgw_session *session, const char *name);
/* Gives a subscription that has none a cover for each feed that the session may read by it. */
cgw_refusal cgw_subscription_resolve(cgw_subscription *subscription, cgw_session *session);
/* Makes it the session's, and starts its covers. */
void cgw_subscription_activate(cgw_subscription *subscription, cgw_session *session);
void cgw_subscription_uncover(cgw_subscription *subscription);
void cgw_subscription_free(cgw_subscription *subscription);

void cgw_cover_start(cgw_cover *cover, cgw_subscription *subscription);
void cgw_cover_free(cgw_cover *cover);
/* Whether an earlier subscription of the session brings it this message of a history, live or by replay. */
bool cgw_cover_yields(const cgw_cover *cover, const cgw_message *message);
/* A cover goes before it has brought all that later ones left to it: tells those of the gap. */
void cgw_cover_tell_yielders(const cgw_cover *cover);

void cgw_subscriptions_pause_queues(cgw_session *session);
void cgw_subscriptions_free(cgw_session *session);
