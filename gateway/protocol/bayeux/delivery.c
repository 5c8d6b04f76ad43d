#include "protocol/bayeux/delivery.h"

#include "core/outbox.h"
#include "protocol/bayeux/reply.h"
#include "protocol/message_json.h"

static void encode(cgw_output *out, cgw_message *message)
{
    cgw_message_json(out, message, true);
}

static void encode_ascii(cgw_output *out, cgw_message *message)
{
    cgw_message *escaped = cgw_message_to_ascii(message);
    encode(out, escaped);
    cgw_message_unref(escaped);
}

typedef enum { NOTHING, BY_STREAM, WITH_CONNECT } way;

static way way_of_next(const cgw_client *client)
{
    if (!cgw_outbox_count(client->session, CGW_WAITING))
        return NOTHING;
    return client->acks || !client->stream || cgw_outbox_next_needs_confirming(client->session) ? WITH_CONNECT
                                                                                                : BY_STREAM;
}

void cgw_deliveries_push(cgw_client *client)
{
    while (client->stream && !client->stream->ref.busy && !client->in_transit &&
           way_of_next(client) == BY_STREAM) {
        cgw_output *output = &client->stream->ref.host->output;
        bool is_event = client->stream->ref.transport == CGW_TRANSPORT_EVENTSOURCE;
        output->wants_deflated = client->stream->ref.takes_deflated;
        if (is_event)
            cgw_buf_puts(&output->text, "data: ");
        char separator = '[';
        do {
            cgw_buf_putc(&output->text, separator);
            cgw_outbox_send(client->session, encode, output, 0);
            separator = ',';
        } while (way_of_next(client) == BY_STREAM && cgw_output_size(output) < CGW_OUTPUT_FULL);
        cgw_buf_puts(&output->text, is_event ? "]\n\n" : "]");
        cgw_transport_ref_send(&client->stream->ref, output);
    }
}

bool cgw_deliveries_want_connect(const cgw_client *client)
{
    return cgw_outbox_count(client->session, CGW_UNCONFIRMED) || way_of_next(client) == WITH_CONNECT;
}

void cgw_deliveries_add_batch(cgw_client *client, const cgw_peer *peer, cgw_output *output)
{
    cgw_session *session = client->session;
    /* Under Node, CometD garbles a character that is split between two reads of an HTTP response. */
    cgw_encoder *encoder = client->is_cometd_js && !client->stream ? encode_ascii : encode;
    output->wants_deflated = peer->ref.takes_deflated;
    client->batch++;
    for (uint32_t i = 0; i < cgw_outbox_count(session, CGW_UNCONFIRMED); i++) {
        cgw_array_next(output);
        cgw_outbox_resend(session, i, encoder, output);
    }
    while (way_of_next(client) == WITH_CONNECT && cgw_output_size(output) < CGW_OUTPUT_FULL) {
        bool is_kept = client->acks || cgw_outbox_next_needs_confirming(session);
        cgw_array_next(output);
        cgw_outbox_send(session, encoder, output, is_kept ? client->batch : 0);
        client->in_transit |= !client->stream;
    }
    if (cgw_session_is_replaying(session) || cgw_outbox_count(session, CGW_WAITING))
        cgw_session_wake(session);
}
