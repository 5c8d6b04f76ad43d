#include "core/recheck.h"

void cgw_revoke(cgw_subscription *subscription)
{
    cgw_subscription_uncover(subscription); /* first, so that no delivery follows the notice */
    cgw_outbox_notify(subscription->session, "revoked", subscription->name, "");
    cgw_subscription_free(subscription);
}

/* Takes the cover of `feed` out of a list, or returns NULL. */
static cgw_cover *take_cover(cgw_cover **list, const cgw_feed *feed)
{
    while (*list && (*list)->feed != feed)
        list = &(*list)->next;
    cgw_cover *cover = *list;
    if (cover)
        *list = cover->next;
    return cover;
}

/* Keeps the covers that are still wanted, and takes the new ones from `wanted`. */
static void change_covers(cgw_subscription *subscription, cgw_subscription *wanted)
{
    cgw_cover *before = subscription->covers;
    size_t gained = 0;
    size_t lost = 0;
    subscription->covers = NULL;
    for (cgw_cover *cover; (cover = wanted->covers);) {
        wanted->covers = cover->next;
        cgw_cover *kept = take_cover(&before, cover->feed);
        if (kept) {
            cgw_cover_free(cover);
            cover = kept;
        } else {
            cgw_cover_start(cover, subscription);
            gained++;
        }
        cover->next = subscription->covers;
        subscription->covers = cover;
    }
    for (cgw_cover *cover; (cover = before); lost++) {
        before = cover->next;
        cgw_cover_free(cover);
    }
    if (lost > gained)
        cgw_outbox_notify(subscription->session, "revoked", subscription->name, ",\"partial\":true");
    if (lost && gained)
        cgw_outbox_notify(subscription->session, "gap", subscription->name, "");
}

static void recheck_one(cgw_subscription *subscription)
{
    cgw_subscription *wanted = cgw_subscription_new(subscription->name);
    wanted->webhook = subscription->webhook;
    if (cgw_subscription_resolve(wanted, subscription->session).code)
        cgw_revoke(subscription);
    else
        change_covers(subscription, wanted);
    cgw_subscription_free(wanted);
}

void cgw_recheck(cgw_session *session)
{
    CGW_LIST_EACH (link, &session->subscription_list)
        recheck_one(CGW_OWNER(link, cgw_subscription, link));
}

void cgw_session_ask_webhook(const cgw_session *session, uint64_t ticket, bool publish, const char *channel)
{
    cgw_letter *letter = cgw_hub_letter(session->hub, CGW_LETTER_ASK, ticket);
    letter->ask.publish = publish;
    letter->ask.channel = cgw_strdup(channel);
    letter->ask.identity = cgw_identity_hold(session->identity);
    cgw_mailbox_post(session->hub->post->auth, letter);
}

/* One question at a time, so that a client cannot flood the webhook by renewing its token. */
static void ask_again(cgw_subscription *subscription)
{
    cgw_hub *hub = subscription->session->hub;
    subscription->asks_again = subscription->ticket != 0;
    if (subscription->ticket)
        return;
    subscription->ticket = ++hub->last_id;
    cgw_map_put(&hub->rechecks, CGW_KEY(subscription->ticket), subscription);
    cgw_session_ask_webhook(subscription->session, subscription->ticket, false, subscription->name);
}

void cgw_recheck_with_webhook(cgw_session *session)
{
    CGW_MAP_EACH (cgw_subscription, subscription, &session->subscriptions)
        if (subscription->webhook == CGW_WEBHOOK_ALLOWED &&
            cgw_subscription_needs_webhook(session, subscription->name))
            ask_again(subscription);
}

void cgw_recheck_read_verdict(cgw_hub *hub, const cgw_letter *letter)
{
    cgw_subscription *subscription = cgw_map_remove(&hub->rechecks, CGW_KEY(letter->id));
    if (!subscription)
        return;
    subscription->ticket = 0;
    if (letter->verdict.refusal.code) {
        subscription->webhook = CGW_WEBHOOK_REFUSED;
        recheck_one(subscription);
    } else if (subscription->asks_again) {
        ask_again(subscription);
    }
}
