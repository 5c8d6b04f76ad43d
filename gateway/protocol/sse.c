#include "protocol/sse.h"

#include <inttypes.h>

#include "base/json.h"
#include "core/interface.h"
#include "protocol/message_json.h"
#include "protocol/protocol.h"

void cgw_sse_encode(cgw_output *out, cgw_message *message)
{
    cgw_buf_puts(&out->text, "data: ");
    cgw_message_json(out, message, message->headers.len > 0 || message->stale);
    cgw_buf_puts(&out->text, "\n\n");
}

/* CR, LF and CRLF each end a line of the stream, so each starts a new `data` line, and no text can pass for a
 * field. */
static void add_lines(cgw_buf *out, cgw_text text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.at[i] != '\r' && text.at[i] != '\n')
            cgw_buf_putc(out, text.at[i]);
        else if (text.at[i] == '\r' || i == 0 || text.at[i - 1] != '\r')
            cgw_buf_puts(out, "\ndata: ");
    }
}

void cgw_sse_encode_named(cgw_output *out, cgw_message *message)
{
    CGW_AUTO_BUF(text);
    cgw_buf_printf(&out->text, "event: %s\ndata: ", message->channel);
    if (cgw_json_unquote(&text, message->data))
        add_lines(&out->text, cgw_buf_text(&text));
    else
        cgw_output_add_data(out, message);
    cgw_buf_puts(&out->text, "\n\n");
}

void cgw_sse_write_retry(cgw_output *out, cgw_status refusal, bool named)
{
    CGW_AUTO_BUF(data);
    cgw_buf_printf(&data, "{\"event\":\"unavailable\",\"code\":%d,\"reason\":", refusal.code);
    cgw_json_quote(&data, cgw_text_of(refusal.reason));
    cgw_buf_putc(&data, '}');
    cgw_message *notice = cgw_message_new(&(cgw_draft){CGW_NOTICE_CHANNEL, cgw_buf_text(&data)});
    cgw_buf_printf(&out->text, "retry: %" PRId64 "\n", cgw_retry_after_ms());
    (named ? cgw_sse_encode_named : cgw_sse_encode)(out, notice);
    cgw_message_unref(notice);
}
