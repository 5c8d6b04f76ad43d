#include "protocol/bayeux/batch.h"

#include "base/alloc.h"
#include "base/json.h"
#include "core/id.h"
#include "protocol/form.h"

typedef struct {
    cgw_buf *joined;
    cgw_text messages; /* the result: borrowed from the input, or from `joined` */
    cgw_status status;
    bool has_json;
} batch;

static cgw_text validated(batch *self, cgw_text json)
{
    cgw_text value = cgw_json_validate(json);
    self->has_json = true;
    if (cgw_json_is_array(value) || cgw_json_is_object(value))
        return value;
    self->status =
        (cgw_status){400, "expected a JSON array of Bayeux messages, in UTF-8, nested at most 128 deep"};
    return CGW_NO_TEXT;
}

static void join(batch *self, cgw_text message)
{
    cgw_buf_putc(self->joined, self->joined->len ? ',' : '[');
    cgw_buf_add(self->joined, message);
}

/* `json` is an array, or a single message. */
static void read_json(batch *self, cgw_text json)
{
    cgw_text value = validated(self, json);
    if (cgw_json_is_object(value))
        join(self, value);
    else
        self->messages = value;
}

/* The parameter may repeat. */
static void add_parameter(void *self, cgw_text name, cgw_text json)
{
    cgw_text value = cgw_text_is(name, "message") ? validated(self, json) : CGW_NO_TEXT;
    cgw_text message;
    if (cgw_json_is_object(value))
        join(self, value);
    for (cgw_json_walk walk = {value}; cgw_json_is_array(value) && cgw_json_next_element(&walk, &message);)
        join(self, message);
}

static void read_body(batch *self, cgw_text body)
{
    size_t at = 0;
    while (at < body.len && cgw_json_is_space(body.at[at]))
        at++;
    if (at < body.len && (body.at[at] == '[' || body.at[at] == '{'))
        read_json(self, body);
    else if (at < body.len)
        cgw_form_each_value((cgw_text){body.at + at, body.len - at}, "message", add_parameter, self);
}

static bool is_empty(cgw_text array)
{
    size_t at = 1;
    while (cgw_json_is_space(array.at[at]))
        at++;
    return array.at[at] == ']';
}

/* Leaves the request's body absent if there is no message. */
static cgw_status finish(batch *self, cgw_request *request)
{
    if (self->joined->len) {
        cgw_buf_putc(self->joined, ']');
        self->messages = cgw_buf_text(self->joined);
    }
    if (self->status.code || !self->messages.at || is_empty(self->messages))
        return self->status;
    /* A message and its comma take at least two bytes, so a short batch need not be counted. */
    size_t count = 0;
    if (self->messages.len > 2 * (size_t)CGW_BATCH_MESSAGES_MAX)
        for (cgw_json_walk walk = {self->messages}; cgw_json_next_element(&walk, &(cgw_text){0});)
            count++;
    if (count > CGW_BATCH_MESSAGES_MAX)
        return (cgw_status){413, "a request may hold at most 10000 messages"};
    request->body = self->messages;
    return CGW_OK;
}

/* CometD appends the kind of its message to the URL, so only a clientId there means anything. */
cgw_status cgw_batch_read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    batch self = {scratch};
    if (http->method == CGW_HTTP_UPGRADE) {
        request->transport = CGW_TRANSPORT_WEBSOCKET;
        return CGW_OK;
    }
    if (http->method == CGW_HTTP_POST) {
        request->transport = CGW_TRANSPORT_LONG_POLLING;
        read_body(&self, http->body);
    } else if (strlen(http->name) == CGW_SESSION_ID_LEN) {
        request->transport = CGW_TRANSPORT_EVENTSOURCE;
        request->body = cgw_text_of(http->name);
        return CGW_OK;
    } else {
        request->transport = CGW_TRANSPORT_CALLBACK_POLLING;
        http->each_parameter(http->query, add_parameter, &self);
    }
    cgw_status status = finish(&self, request);
    if (status.code || !self.has_json)
        return status.code ? status : (cgw_status){400, "the request holds no Bayeux message"};
    if (!request->body.at) /* an empty batch, whose response is another */
        request->body = CGW_TEXT("[]");
    /* Only the reply to /meta/connect carries deliveries. If other data matches, all that is lost is the
     * response to a peer that has shut its sending side. */
    const cgw_text connect = CGW_TEXT("/connect\"");
    request->is_brief = !memmem(request->body.at, request->body.len, connect.at, connect.len);
    return CGW_OK;
}

/* Old Faye sends [] to keep the socket alive. */
cgw_status cgw_batch_read_frame(bool is_text, cgw_text payload, cgw_request *request, cgw_buf *scratch)
{
    batch self = {scratch};
    if (!is_text)
        return (cgw_status){415, "Bayeux needs text frames"};
    read_json(&self, payload);
    return finish(&self, request);
}
