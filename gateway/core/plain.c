#include "core/plain.h"

#include "core/cursors.h"
#include "core/handshake.h"
#include "core/reply.h"

typedef struct cgw_plain {
    cgw_buf cursors;    /* the event id */
    bool has_caught_up; /* its replays are over, and all that they queued is sent */
} cgw_plain;

static void add_id(cgw_output *output, const cgw_plain *plain)
{
    cgw_buf_puts(&output->text, "id: ");
    cgw_buf_add(&output->text, cgw_buf_text(&plain->cursors));
    cgw_buf_putc(&output->text, '\n');
}

static void open_stream(cgw_exchange *exchange, cgw_session *session)
{
    cgw_buf *text = &exchange->replies.text;
    cgw_buf_add(&session->plain->cursors, cgw_buf_text(&exchange->subscribing.cursors));
    cgw_buf_puts(text, "retry: 2000\n");
    if (session->plain->cursors.len)
        add_id(&exchange->replies, session->plain);
    cgw_buf_putc(text, '\n');
    CGW_LIST_EACH (link, &session->subscription_list) {
        const cgw_subscription *subscription = CGW_OWNER(link, cgw_subscription, link);
        if (subscription->lost)
            cgw_outbox_notify(session, "gap", subscription->name, "");
    }
    cgw_session_wake(session);
}

bool cgw_plain_open(cgw_exchange *exchange)
{
    cgw_line *line = exchange->line;
    cgw_session *session = line->session;
    cgw_refusal refusal = {503, "the session ended before its stream opened"};
    if (!session && !line->closing) {
        if (!cgw_handshake_admit(exchange, CGW_NO_TEXT, &session, &refusal))
            return false;
        if (session) {
            session->plain = CGW_NEW(cgw_plain);
            cgw_session_set_stream(session, line);
            line->busy = true; /* nothing goes ahead of the response's head */
        }
    }
    cgw_positions positions = {.for_all = exchange->request->last_event_id};
    if (session && !cgw_subscribe(exchange, session, exchange->request->body, positions, &refusal))
        return false;

    if (session && !refusal.code) {
        open_stream(exchange, session);
        return true;
    }
    if (session)
        cgw_session_end(session, CGW_END_REFUSED);
    cgw_reply_status(exchange->hub, &exchange->replies, refusal);
    return true;
}

/* Replays of several subscriptions interleave, so no one cursor is safe until all are sent. */
static bool may_advance(cgw_session *session, const cgw_parcel *parcel)
{
    cgw_plain *plain = session->plain;
    plain->has_caught_up |=
        cgw_list_is_empty(&session->replays) && cgw_queue_is_empty(&session->outbox.waiting);
    return parcel->cursor.sequence && (plain->has_caught_up || session->subscriptions.count == 1);
}

/* An event has just `channel` and `data`, unless the route passes headers on. `ext` is the last member. */
static size_t bare_len(const cgw_message *message)
{
    cgw_text ext = cgw_json_member(message->json, "ext");
    if (!ext.at || cgw_json_member(ext, "headers").at)
        return message->json.len - 1;
    return (size_t)(ext.at - message->json.at) - CGW_TEXT(",\"ext\":").len;
}

void cgw_plain_add_event(cgw_session *session, cgw_output *output, cgw_parcel *parcel)
{
    if (may_advance(session, parcel))
        cgw_cursors_keep_latest(&session->plain->cursors, &parcel->cursor);
    if (parcel->cursor.sequence)
        add_id(output, session->plain);
    if (!parcel->bare_len)
        parcel->bare_len = bare_len(parcel->message);
    cgw_buf_puts(&output->text, "data: ");
    cgw_output_add_message(output, parcel->message, parcel->bare_len);
    cgw_buf_puts(&output->text, "}\n\n");
}

void cgw_plain_free(cgw_session *session)
{
    if (session->plain)
        cgw_buf_free(&session->plain->cursors);
    free(session->plain);
    session->plain = NULL;
}
