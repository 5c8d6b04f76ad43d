#include "protocol/websub/content.h"

#include <inttypes.h>

#include "base/json.h"
#include "config/url_prefix.h"
#include "ipc/original.h"
#include "mapping/channel.h"

bool cgw_websub_has_topic(const cgw_config *config, const char *channel)
{
    cgw_name_kind kind = cgw_channel_classify(channel, strlen(channel));
    const cgw_route *route = kind == CGW_NAME_CHANNEL ? cgw_config_route_of(config, channel) : NULL;
    return kind == CGW_NAME_PATTERN || (route && route->subscribe.count);
}

void cgw_websub_add_links(cgw_buf *out, const cgw_config *config, const char *channel)
{
    const char *url = config->websub.url; /* a channel needs no escaping */
    cgw_buf_printf(out, "Link: <%s>; rel=\"hub\", <%s/topics%s>; rel=\"self\"\n", url, url, channel);
}

/* A publisher chose it, so it may be any bytes. */
static bool is_label(cgw_text label)
{
    for (size_t i = 0; i < label.len; i++)
        if (label.at[i] < ' ' || label.at[i] > '~')
            return false;
    return label.len && label.len <= UINT8_MAX && label.at[0] != ' ';
}

static void add_labels(cgw_buf *out, const cgw_message *message)
{
    cgw_body body = cgw_original_labels(message->original, message->data);
    if (!is_label(body.content_type))
        body.content_type = cgw_original_is_text(message->original)
                                ? cgw_original_labels(CGW_NO_TEXT, message->data).content_type
                                : CGW_TEXT(CGW_OCTET_STREAM);
    /* Without it, some servers would read the text as Latin-1. */
    bool needs_charset =
        cgw_text_is(body.content_type, "text/plain") && cgw_original_is_text(message->original);
    cgw_buf_printf(out, "Content-Type: %.*s%s\n", (int)body.content_type.len, body.content_type.at,
                   needs_charset ? "; charset=utf-8" : "");
    if (is_label(body.content_encoding))
        cgw_buf_printf(out, "Content-Encoding: %.*s\n", (int)body.content_encoding.len,
                       body.content_encoding.at);
}

void cgw_websub_describe(cgw_buf *out, const cgw_message *message)
{
    add_labels(out, message);
    cgw_buf_printf(out, "Cometgw-Channel: %s\n", message->channel);
    if (message->broker_id.len) {
        cgw_buf_puts(out, "Cometgw-Id: ");
        cgw_url_escape(out, message->broker_id);
        cgw_buf_putc(out, '\n');
    }
    if (message->attempt)
        cgw_buf_printf(out, "Cometgw-Attempt: %" PRIu32 "\n", message->attempt);
    if (message->stale)
        cgw_buf_puts(out, "Cometgw-Stale: true\n");
    if (message->headers.len && message->headers.len <= CGW_WEBSUB_PROPERTIES_MAX) {
        cgw_buf_puts(out, "Cometgw-Headers: ");
        cgw_json_ascii(out, message->headers);
        cgw_buf_putc(out, '\n');
    } else if (message->headers.len) {
        cgw_buf_puts(out, "Cometgw-Headers: null\n");
    }
}

void cgw_websub_encode(cgw_output *out, cgw_message *message)
{
    CGW_AUTO_BUF(space);
    cgw_text bytes = cgw_original_unpack(message->original, message->data, &space).bytes;
    if (bytes.at == message->data.at)
        cgw_output_add_data(out, message);
    else
        cgw_output_add_shared(out, bytes);
}
