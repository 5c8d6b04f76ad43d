#include "core/dispatch.h"

#include "core/connect.h"
#include "core/handshake.h"
#include "core/publish.h"
#include "core/reply.h"
#include "core/token.h"

static cgw_session *find_session(cgw_hub *hub, cgw_text client_id)
{
    cgw_session *session = cgw_session_find(hub, client_id);
    if (!session && cgw_client_id_is_foreign(client_id)) {
        cgw_count_own(&hub->stats->wrong_gateway, 1);
        cgw_log(CGW_LOG_WARN,
                "a request names a session of another gateway, or of this one before it restarted; "
                "if it goes on, give the load balancer session affinity");
    }
    return session && !session->plain ? session : NULL;
}

static bool refuse(cgw_exchange *exchange, const cgw_envelope *request, cgw_refusal refusal)
{
    cgw_reply_plain(exchange->hub, &exchange->replies, request, refusal);
    return true;
}

static bool run_in_session(cgw_exchange *exchange, cgw_session *session, const char *channel,
                           const cgw_envelope *request)
{
    if (strcmp(channel, "/meta/disconnect") == 0) {
        cgw_disconnect_run(exchange, session, request);
        return true;
    }
    if (!cgw_token_renew(exchange, session, request->ext))
        return false;
    if (strcmp(channel, "/meta/connect") == 0) {
        if (exchange->has_connect) /* each would carry all that is unconfirmed */
            return refuse(exchange, request, (cgw_refusal){400, "a request may hold only one connect"});
        cgw_connect_run(exchange, session, request);
        return true;
    }
    if (exchange->line->is_stream && !session->stream)
        cgw_session_set_stream(session, exchange->line);
    if (strcmp(channel, "/meta/subscribe") == 0)
        return cgw_subscribe_run(exchange, session, request);
    if (strcmp(channel, "/meta/unsubscribe") == 0)
        return refuse(exchange, request, cgw_unsubscribe(session, request->subscription));
    if (cgw_channel_is_meta(channel))
        return refuse(exchange, request, (cgw_refusal){400, "unknown meta channel"});
    return cgw_publish_run(exchange, session, channel, request);
}

static bool run_message(cgw_exchange *exchange, const cgw_envelope *request)
{
    char channel[CGW_CHANNEL_MAX + 1];
    cgw_name_kind kind = cgw_envelope_name(request->channel, channel);
    if (kind == CGW_NAME_PATTERN)
        return refuse(exchange, request, (cgw_refusal){400, "cannot publish to a pattern"});
    if (kind == CGW_NAME_INVALID)
        return refuse(exchange, request, (cgw_refusal){400, "the channel is missing or invalid or too long"});
    if (request->id.len > CGW_MESSAGE_ID_MAX)
        return refuse(exchange, request, (cgw_refusal){400, "the id is too long"});
    if (strcmp(channel, "/meta/handshake") == 0)
        return cgw_handshake_run(exchange, request);

    cgw_text id = request->client_id;
    cgw_session *session =
        cgw_json_is_string(id) ? find_session(exchange->hub, (cgw_text){id.at + 1, id.len - 2}) : NULL;
    if (session && !session->ended)
        return run_in_session(exchange, session, channel, request);
    if (strcmp(channel, "/meta/connect") != 0)
        return refuse(exchange, request, cgw_session_refusal(session));
    cgw_connect_refuse(exchange->hub, &exchange->replies, session, request);
    return true;
}

bool cgw_dispatch(cgw_exchange *exchange)
{
    cgw_envelope request;
    cgw_envelope_read(&request, exchange->message, cgw_hub_now(exchange->hub));
    if (!run_message(exchange, &request))
        return false;
    /* It may have ended by another way than the one that it waited for. */
    cgw_subscribing_free(&exchange->subscribing);
    exchange->verdict.arrived = false;
    return true;
}

bool cgw_dispatch_event_stream(cgw_exchange *exchange)
{
    cgw_session *session = find_session(exchange->hub, exchange->request->body);
    if (!session || session->ended) {
        cgw_reply_status(exchange->hub, &exchange->replies, (cgw_refusal){404, "unknown session"});
        return true;
    }
    cgw_session_set_stream(session, exchange->line);
    cgw_session_set_transport(session, CGW_TRANSPORT_EVENTSOURCE);
    cgw_buf_puts(&exchange->replies.text, "retry: 2000\n\n");
    return true;
}
