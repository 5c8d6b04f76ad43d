#include "protocol/bayeux/reply.h"

#include <inttypes.h>

#include "protocol/message_json.h"

enum { RATE_WAIT_MS = 1000 };

void cgw_array_next(cgw_output *output)
{
    cgw_buf_putc(&output->text, output->text.len ? ',' : '[');
}

void cgw_array_close(cgw_output *output)
{
    cgw_buf_puts(&output->text, output->text.len ? "]" : "[]");
}

static void echo(cgw_buf *text, cgw_text label, cgw_text value)
{
    if (!value.at)
        return;
    cgw_buf_add(text, label);
    cgw_json_compact(text, value);
    cgw_buf_putc(text, ',');
}

cgw_reply cgw_reply_begin(const cgw_host *host, cgw_output *output, const cgw_envelope *request,
                          cgw_status status)
{
    cgw_buf *text = &output->text;
    cgw_array_next(output);
    cgw_buf_putc(text, '{');
    echo(text, CGW_TEXT("\"channel\":"), request->channel);
    echo(text, CGW_TEXT("\"id\":"), request->id);
    echo(text, CGW_TEXT("\"subscription\":"), request->subscription);
    if (status.code) {
        cgw_buf_printf(text, "\"successful\":false,\"error\":\"%d::%s\"", status.code, status.reason);
        cgw_session_manager_count_refusal(host->manager, status);
    } else {
        cgw_buf_puts(text, "\"successful\":true");
    }
    return (cgw_reply){host, text, request->timesync, false};
}

void cgw_reply_advise(cgw_reply *reply, const char *reconnect, int64_t interval_ms, bool multiple_clients)
{
    cgw_buf *text = reply->text;
    cgw_buf_puts(text, ",\"advice\":{");
    if (reconnect) {
        cgw_buf_puts(text, "\"reconnect\":\"");
        cgw_buf_puts(text, reconnect);
        cgw_buf_puts(text, "\",");
    }
    cgw_buf_puts(text, "\"interval\":");
    cgw_buf_number(text, (uint64_t)interval_ms);
    cgw_buf_puts(text, ",\"timeout\":");
    cgw_buf_number(text, (uint64_t)cgw_session_manager_config(reply->host->manager)->session.timeout_ms);
    if (multiple_clients)
        cgw_buf_puts(text, ",\"multiple-clients\":true");
    cgw_buf_putc(text, '}');
}

cgw_buf *cgw_reply_ext(cgw_reply *reply, const char *name)
{
    return cgw_json_ext(reply->text, &reply->in_ext, name);
}

void cgw_reply_end(cgw_reply *reply)
{
    const cgw_timesync *sync = &reply->timesync;
    if (sync->arrived_ms)
        cgw_buf_printf(cgw_reply_ext(reply, "timesync"),
                       "{\"tc\":%" PRId64 ",\"ts\":%" PRId64 ",\"p\":%" PRId64 ",\"a\":%" PRId64 "}",
                       sync->client_ms, sync->arrived_ms, reply->host->now.wall_ms - sync->arrived_ms,
                       sync->accuracy_ms);
    cgw_buf_puts(reply->text, reply->in_ext ? "}}" : "}");
}

void cgw_reply_simply(const cgw_host *host, cgw_output *output, const cgw_envelope *request,
                      cgw_status status)
{
    cgw_reply reply = cgw_reply_begin(host, output, request, status);
    if (status.code == 429)
        cgw_reply_advise(&reply, NULL, RATE_WAIT_MS, false);
    cgw_reply_end(&reply);
}
