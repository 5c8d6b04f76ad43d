/* send.c: SEND. The body goes to the broker as it came, and to Bayeux subscribers of a local route as it
 * would have come back from one. */
#include "base/json.h"
#include "base/random.h"
#include "core/publish.h"
#include "core/session.h"
#include "protocol/raw_body.h"
#include "protocol/stomp/commands.h"
#include "protocol/stomp/message.h"

/* The texts of a publication, in the order in which they lie in the call's `lent`. */
enum { DATA, ORIGINAL, HEADERS, ID, KEY, PARTS };

/* To a JMS broker, a frame with a content-length is bytes, and one without is text. AMQP says text by a type.
 */
static cgw_text default_type(const cgw_stomp_frame *frame, cgw_body_mode mode, cgw_body_content content)
{
    if (mode == CGW_BODY_JSON)
        return CGW_TEXT("application/json");
    if (mode == CGW_BODY_TEXT)
        return CGW_TEXT("text/plain");
    if (frame->has_length || content == CGW_HOLDS_BYTES)
        return CGW_NO_TEXT;
    return content >= CGW_HOLDS_JSON_ARRAY ? CGW_TEXT("application/json") : CGW_TEXT("text/plain");
}

static cgw_status read_body(const cgw_stomp_frame *frame, cgw_body_mode mode, cgw_buf parts[PARTS])
{
    cgw_body body = {cgw_stomp_body(frame), cgw_text_of(cgw_stomp_header(frame, "content-type")),
                     cgw_text_of(cgw_stomp_header(frame, "content-encoding"))};
    cgw_body_content content = cgw_raw_body_content(body.bytes);
    if (!body.content_type.len)
        body.content_type = default_type(frame, mode, content);
    return cgw_raw_body_read(&body, content, mode, &parts[DATA], &parts[ORIGINAL]);
}

static void add_member(cgw_buf *object, const char *name, const char *value)
{
    if (!value)
        return;
    if (object->len)
        object->len--;
    cgw_buf_putc(object, object->len ? ',' : '{');
    cgw_json_quote(object, cgw_text_of(name));
    cgw_buf_putc(object, ':');
    cgw_json_quote(object, cgw_text_of(value));
    cgw_buf_putc(object, '}');
}

/* The id comes back with each reply, and says where that goes. It is never the same twice, as the core would
 * take a second request with the same id for a resend of the first. */
static cgw_status read_reply_to(const cgw_stomp_call *call, const cgw_route *route, cgw_buf *id)
{
    const char *reply_to = cgw_stomp_header(&call->frame, "reply-to");
    if (!route->reply.enabled)
        return reply_to ? (cgw_status){400, "reply-to needs a route that has the key reply"} : CGW_OK;
    if (reply_to && !cgw_stomp_is_temporary(reply_to) && !call->client->has_hung_up &&
        !cgw_stomp_by_destination(&call->client->subscriptions, reply_to))
        return (cgw_status){400, "reply-to must be a temporary queue or a destination that you subscribe to"};
    CGW_AUTO_BUF(unique);
    cgw_buf_number(&unique, cgw_random());
    add_member(id, "reply-to", reply_to ? reply_to : cgw_stomp_header(&call->frame, "destination"));
    add_member(id, "correlation-id", cgw_stomp_header(&call->frame, "correlation-id"));
    add_member(id, "unique", cgw_buf_string(&unique));
    return CGW_OK;
}

static cgw_status read_parts(const cgw_stomp_call *call, const cgw_route *route, cgw_buf parts[PARTS])
{
    for (size_t i = 0; i < route->headers_to_broker.count; i++)
        add_member(&parts[HEADERS], route->headers_to_broker.at[i],
                   cgw_stomp_property(&call->frame, route->headers_to_broker.at[i]));
    const char *key = cgw_stomp_header(&call->frame, "Idempotency-Key");
    if (key)
        cgw_json_quote(&parts[KEY], cgw_text_of(key));
    cgw_status status = read_reply_to(call, route, &parts[ID]);
    return status.code ? status : read_body(&call->frame, route->body, parts);
}

static void publish(cgw_stomp_call *call, const cgw_stomp_target *target)
{
    cgw_buf parts[PARTS] = {0};
    cgw_text texts[PARTS];
    cgw_status status = read_parts(call, target->route, parts);
    for (size_t i = 0; i < PARTS; i++)
        cgw_buf_add(&call->lent, cgw_buf_text(&parts[i]));
    for (size_t i = 0, at = 0; i < PARTS; at += texts[i++].len) {
        texts[i] = parts[i].len ? (cgw_text){call->lent.at + at, parts[i].len} : CGW_NO_TEXT;
        cgw_buf_free(&parts[i]);
    }
    cgw_publication publication = {target->names.at, texts[DATA],       texts[HEADERS],
                                   texts[ID],        .key = texts[KEY], .original = texts[ORIGINAL]};
    if (status.code)
        cgw_stomp_call_refuse(call, "publish", status);
    else
        cgw_publish(call->client->ref.session, &publication, &call->completion);
}

void cgw_stomp_send(cgw_stomp_call *call)
{
    cgw_stomp_client *client = call->client;
    const char *destination = cgw_stomp_header(&call->frame, "destination");
    if (!destination) {
        cgw_complete(&call->completion, (cgw_status){400, "a SEND needs a destination"});
        return;
    }
    if (strcmp(destination, CGW_NOTICE_CHANNEL) == 0 && cgw_stomp_token(&call->frame).len) {
        cgw_complete(&call->completion, CGW_OK); /* it only brought a new token */
        return;
    }
    if (cgw_stomp_is_temporary(destination)) {
        cgw_stomp_call_refuse(call, "publish", (cgw_status){400, "a temporary queue takes only replies"});
        return;
    }
    cgw_stomp_target target = {0};
    cgw_stomp_asker asker = {cgw_stomp_config(client), cgw_session_identity(client->ref.session),
                             &call->frame};
    cgw_status status = cgw_stomp_resolve(&asker, &target);
    if (!status.code && target.route)
        publish(call, &target);
    else
        cgw_stomp_call_refuse(call, "publish", status.code ? status : CGW_STOMP_NO_ROUTE);
    cgw_buf_free(&target.names);
}
