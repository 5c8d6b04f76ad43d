#include "protocol/amf/message.h"

#include "base/alloc.h"
#include "base/json.h"
#include "protocol/amf/subtopic.h"
#include "protocol/amf/writer.h"

/* In the order of a small form's flags, so that both forms have the same values. */
#define MEMBERS "body", "clientId", "headers", "messageId", "timestamp"
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Of the first, the second and the third byte of flags. */
enum { BODY = 1, CLIENT_ID = 2, DESTINATION = 4, HEADERS = 8, MESSAGE_ID = 16, TIMESTAMP = 32 };
enum { CLIENT_ID_BYTES = 1 };
enum { CORRELATION_ID = 1 };

static void write_new_id(cgw_buf *out)
{
    cgw_amf_uid uid = cgw_amf_uid_random();
    cgw_amf_write_string(out, cgw_amf_uid_write(&uid, (char[CGW_AMF_UID_LEN + 1]){0}));
}

static void write_members(cgw_output *out, const cgw_amf_head *head, const cgw_output *body)
{
    if (body)
        cgw_output_append(out, body);
    else
        cgw_amf_write_json(&out->text, CGW_NO_TEXT);
    cgw_amf_write_string(&out->text, head->agent);
    cgw_amf_write_json(&out->text, head->headers.at ? head->headers : CGW_TEXT("{}"));
    write_new_id(&out->text);
    cgw_amf_write_number(&out->text, (double)head->time_ms);
}

void cgw_amf_write_acknowledge(cgw_output *out, const cgw_amf_head *head, const cgw_output *body)
{
    if (!head->is_small) {
        cgw_amf_begin_class(&out->text, CGW_AMF_MESSAGES "AcknowledgeMessage",
                            NAMES(MEMBERS, "correlationId"));
        write_members(out, head, body);
        cgw_amf_write_string(&out->text, head->correlation_id);
        return;
    }
    cgw_amf_begin_class(&out->text, "DSK", NULL);
    cgw_buf_putc(&out->text, BODY | CLIENT_ID | HEADERS | MESSAGE_ID | TIMESTAMP);
    write_members(out, head, body);
    cgw_buf_putc(&out->text, CORRELATION_ID);
    cgw_amf_write_string(&out->text, head->correlation_id);
    cgw_buf_putc(&out->text, 0); /* an acknowledgement adds no member */
}

void cgw_amf_write_command(cgw_output *out, const cgw_amf_head *head, int operation, const cgw_output *body)
{
    cgw_amf_begin_class(&out->text, CGW_AMF_MESSAGES "CommandMessage",
                        NAMES(MEMBERS, "correlationId", "operation"));
    write_members(out, head, body);
    cgw_amf_write_string(&out->text, head->correlation_id);
    cgw_amf_write_number(&out->text, operation);
}

static const char *code_of(cgw_status status)
{
    switch (status.code) {
    case 401:
        return "Client.Authentication";
    case 403:
        return "Client.Authorization";
    case 429:
    case 503:
        return "Server.ResourceUnavailable";
    default:
        return "Server.Processing";
    }
}

void cgw_amf_write_fault(cgw_output *out, const cgw_amf_head *head, const char *code, cgw_status status,
                         cgw_text subject)
{
    CGW_AUTO_BUF(text);
    cgw_buf_add(&text, subject);
    cgw_buf_printf(&text, "%s%s", subject.len ? ": " : "", status.reason);
    cgw_amf_begin_class(
        &out->text, CGW_AMF_MESSAGES "ErrorMessage",
        NAMES(MEMBERS, "correlationId", "faultCode", "faultString", "faultDetail", "extendedData"));
    write_members(out, head, NULL);
    cgw_amf_write_string(&out->text, head->correlation_id);
    cgw_amf_write_string(&out->text, cgw_text_of(code ? code : code_of(status)));
    cgw_amf_write_string(&out->text, cgw_buf_text(&text));
    cgw_amf_write_string(&out->text, cgw_buf_text(&text)); /* a channel's fault shows only the detail */
    cgw_amf_begin_object(&out->text);
    cgw_amf_write_name(&out->text, CGW_TEXT("status"));
    cgw_amf_write_number(&out->text, status.code);
    cgw_amf_end_object(&out->text);
}

void cgw_amf_begin_delivery(cgw_buf *out, const cgw_amf_uid *uid)
{
    if (!uid) {
        cgw_amf_begin_class(out, CGW_AMF_MESSAGES "AsyncMessage",
                            NAMES("body", "destination", "headers", "messageId", "timestamp", "clientId"));
        return;
    }
    cgw_amf_begin_class(out, "DSA", NULL);
    cgw_buf_putc(out, (char)(BODY | DESTINATION | HEADERS | MESSAGE_ID | TIMESTAMP | CGW_AMF_MORE_FLAGS));
    cgw_buf_putc(out, CLIENT_ID_BYTES);
}

void cgw_amf_end_delivery(cgw_buf *out, const cgw_amf_uid *uid, cgw_text agent, int64_t time_ms)
{
    cgw_amf_write_number(out, (double)time_ms);
    if (!uid) {
        cgw_amf_write_string(out, agent);
        return;
    }
    cgw_amf_write_bytes(out, CGW_KEY(uid->bytes));
    cgw_buf_putc(out, 0); /* no correlationId */
}

bool cgw_amf_header_is_reserved(cgw_text name)
{
    return !name.len || cgw_text_starts(name, CGW_TEXT("DS")) || cgw_text_starts(name, CGW_TEXT("cometgw."));
}

static void write_properties(cgw_buf *out, cgw_text properties)
{
    CGW_AUTO_BUF(name);
    cgw_text key, value;
    for (cgw_json_walk walk = {properties}; properties.at && cgw_json_next_member(&walk, &key, &value);) {
        name.len = 0;
        cgw_json_unquote(&name, key);
        if (cgw_amf_header_is_reserved(cgw_buf_text(&name)))
            continue;
        cgw_amf_write_name(out, cgw_buf_text(&name));
        cgw_amf_write_json(out, value);
    }
}

static void write_headers(cgw_buf *out, const cgw_message *message, cgw_text subtopic)
{
    cgw_amf_begin_object(out);
    if (subtopic.len) {
        cgw_amf_write_name(out, CGW_TEXT("DSSubtopic"));
        cgw_amf_write_string(out, subtopic);
    }
    if (message->sequence) {
        char text[CGW_CURSOR_MAX + 1];
        cgw_cursor cursor = cgw_message_cursor(message);
        cgw_cursor_write(&cursor, text);
        cgw_amf_write_name(out, CGW_TEXT("cometgw.cursor"));
        cgw_amf_write_string(out, cgw_text_of(text));
    }
    if (message->stale) {
        cgw_amf_write_name(out, CGW_TEXT("cometgw.stale"));
        cgw_amf_write_json(out, CGW_TEXT("true"));
    }
    if (message->attempt) {
        cgw_amf_write_name(out, CGW_TEXT("cometgw.attempt"));
        cgw_amf_write_number(out, message->attempt);
    }
    write_properties(out, message->headers);
    cgw_amf_end_object(out);
}

void cgw_amf_encode(cgw_output *out, cgw_message *message)
{
    CGW_AUTO_BUF(destination);
    CGW_AUTO_BUF(subtopic);
    CGW_AUTO_BUF(shared);
    cgw_amf_split_channel(message->channel, &destination, &subtopic);
    cgw_amf_write_json(&shared, message->data);
    cgw_amf_write_string(&shared, cgw_buf_text(&destination));
    write_headers(&shared, message, cgw_buf_text(&subtopic));
    if (message->broker_id.len && cgw_text_is_utf8(message->broker_id))
        cgw_amf_write_string(&shared, message->broker_id);
    else
        write_new_id(&shared);
    cgw_output_add_shared(out, cgw_buf_text(&shared));
}
