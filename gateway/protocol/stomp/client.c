#include "protocol/stomp/client.h"

#include "core/session.h"

const cgw_config *cgw_stomp_config(const cgw_stomp_client *client)
{
    return cgw_session_manager_config(client->ref.host->manager);
}

void cgw_stomp_hold(cgw_stomp_client *client, int64_t bytes)
{
    client->held_bytes += (size_t)bytes;
    client->ref.host->input_bytes += (size_t)bytes;
}

void cgw_stomp_write(cgw_stomp_client *client)
{
    client->wrote_ms = client->ref.host->now.ms;
    if (client->has_hung_up)
        cgw_output_reset(&client->ref.host->output);
    else
        cgw_transport_ref_send(&client->ref, &client->ref.host->output);
}

cgw_stomp_call *cgw_stomp_call_new(cgw_stomp_client *client, cgw_stomp_frame *frame)
{
    cgw_stomp_call *call = cgw_resize(NULL, 1, sizeof *call);
    *call = (cgw_stomp_call){.client = client, .completion.asked_ms = client->ref.host->now.ms};
    if (frame) {
        call->frame = *frame;
        *frame = (cgw_stomp_frame){0};
    }
    call->bytes = sizeof *call + call->frame.bytes.len;
    cgw_stomp_hold(client, (int64_t)call->bytes);
    cgw_list_append(&client->calls, &call->link);
    return call;
}

void cgw_stomp_call_free(cgw_stomp_call *call)
{
    cgw_completion_cancel(&call->completion);
    cgw_stomp_hold(call->client, -(int64_t)call->bytes);
    cgw_list_remove(&call->link);
    cgw_buf_free(&call->frame.bytes);
    cgw_buf_free(&call->lent);
    cgw_buf_free(&call->answer);
    free(call);
}

void cgw_stomp_call_end(cgw_stomp_call *call, cgw_status status)
{
    cgw_stomp_client *client = call->client;
    call->status = status;
    call->is_done = true;
    if (!status.code)
        return;
    if (!client->is_closing)
        client->reason = CGW_END_REFUSED;
    call->is_last = client->is_closing = true;
}

void cgw_stomp_call_refuse(cgw_stomp_call *call, const char *action, cgw_status refusal)
{
    const char *destination = cgw_stomp_header(&call->frame, "destination");
    cgw_session_audit_refusal(call->client->ref.session, action,
                              cgw_text_of(destination).len <= CGW_CHANNEL_MAX ? destination : NULL, refusal);
    cgw_complete(&call->completion, refusal);
}

void cgw_stomp_fail(cgw_stomp_client *client, cgw_status why, const char *destination)
{
    if (client->is_closing)
        return;
    cgw_stomp_call *call = cgw_stomp_call_new(client, NULL);
    cgw_buf_add(&call->lent, cgw_text_of(destination));
    cgw_stomp_call_end(call, why);
}

/* The body repeats the message, as some pages show the one and some the other. */
static void write_error(cgw_buf *out, const cgw_stomp_call *call)
{
    enum { SHOWN_MAX = 300 };
    cgw_stomp_version version = call->client->version;
    cgw_text destination = call->frame.decoded ? cgw_text_of(cgw_stomp_header(&call->frame, "destination"))
                                               : cgw_buf_text(&call->lent);
    CGW_AUTO_BUF(message);
    cgw_buf_puts(&message, call->status.reason);
    if (destination.len && destination.len <= SHOWN_MAX)
        cgw_buf_printf(&message, " (%.*s)", (int)destination.len, destination.at);
    cgw_stomp_write_header(out, version, "message", cgw_buf_text(&message));
    cgw_buf_printf(out, "code:%d\ncontent-type:text/plain\ncontent-length:%zu\n\n", call->status.code,
                   message.len);
    cgw_buf_add(out, cgw_buf_text(&message));
}

static void write_answer(cgw_buf *out, const cgw_stomp_call *call)
{
    const char *receipt = cgw_stomp_header(&call->frame, "receipt");
    if (call->is_unanswered || (!receipt && !call->status.code))
        return;
    cgw_buf_puts(out, call->status.code ? "ERROR\n" : "RECEIPT\n");
    if (receipt)
        cgw_stomp_write_header(out, call->client->version, "receipt-id", cgw_text_of(receipt));
    cgw_buf_add(out, cgw_buf_text(&call->answer));
    if (call->status.code)
        write_error(out, call);
    else
        cgw_buf_putc(out, '\n');
    cgw_buf_putc(out, '\0');
}

bool cgw_stomp_answer(cgw_stomp_client *client)
{
    cgw_output *output = &client->ref.host->output;
    CGW_LIST_EACH (cgw_stomp_call, call, &client->calls, link) {
        if (!call->is_done)
            break;
        bool is_last = output->last = call->is_last;
        output->is_goodbye = is_last && !call->status.code;
        cgw_session_manager_count_refusal(client->ref.host->manager, call->status);
        write_answer(&output->text, call);
        cgw_stomp_call_free(call);
        if (output->text.len || is_last)
            cgw_stomp_write(client);
        if (is_last)
            return false;
    }
    return true;
}
