#include "cluster/wire.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/timer.h"
#include "mapping/channel.h"

#define NUMBER_MAX (INT64_C(1) << 53)

static cgw_text next_line(cgw_text *rest)
{
    const char *end = memchr(rest->at, '\n', rest->len);
    cgw_text line = {rest->at, end ? (size_t)(end - rest->at) : rest->len};
    size_t taken = line.len + (end != NULL);
    *rest = (cgw_text){rest->at + taken, rest->len - taken};
    return line;
}

cgw_text cgw_wire_next_attached(cgw_text *attached)
{
    if (!attached->len || attached->at[0] != '\t')
        return CGW_NO_TEXT;
    cgw_text line = next_line(attached);
    return (cgw_text){line.at + 1, line.len - 1};
}

bool cgw_wire_next_record(cgw_text *frame, cgw_record *out)
{
    if (!frame->len)
        return false;
    out->json = cgw_json_validate(next_line(frame));
    out->attached.at = frame->at;
    while (cgw_wire_next_attached(frame).at)
        ;
    out->attached.len = (size_t)(frame->at - out->attached.at);
    return cgw_json_is_object(out->json);
}

void cgw_wire_put_number(cgw_buf *out, const char *name, int64_t number)
{
    cgw_buf_printf(out, ",\"%s\":%" PRId64, name, number < NUMBER_MAX ? number : NUMBER_MAX);
}

void cgw_wire_put_hex(cgw_buf *out, const char *name, uint64_t number)
{
    cgw_buf_printf(out, ",\"%s\":\"%016" PRIx64 "\"", name, number);
}

void cgw_wire_put_string(cgw_buf *out, const char *name, const char *string)
{
    if (!string)
        return;
    cgw_buf_printf(out, ",\"%s\":", name);
    cgw_json_quote(out, cgw_text_of(string));
}

void cgw_wire_begin(cgw_buf *out, const char *type, uint64_t to)
{
    cgw_buf_printf(out, "{\"type\":\"%s\"", type);
    if (to)
        cgw_wire_put_hex(out, "to", to);
}

void cgw_wire_end(cgw_buf *out)
{
    cgw_buf_puts(out, "}\n");
}

void cgw_wire_attach(cgw_buf *out, cgw_text line)
{
    cgw_buf_putc(out, '\t');
    cgw_buf_add(out, line);
    cgw_buf_putc(out, '\n');
}

int64_t cgw_wire_number(cgw_text json, const char *name)
{
    int64_t number;
    return cgw_json_integer(cgw_json_member(json, name), &number) && number >= 0 && number <= NUMBER_MAX
               ? number
               : 0;
}

uint64_t cgw_wire_hex(cgw_text json, const char *name)
{
    enum { DIGITS = 16 };
    cgw_text value = cgw_json_member(json, name);
    bool fits = cgw_json_is_string(value) && value.len == DIGITS + 2;
    char digits[DIGITS + 1] = "";
    if (fits)
        memcpy(digits, value.at + 1, DIGITS);
    return strspn(digits, "0123456789abcdef") == DIGITS ? strtoull(digits, NULL, 16) : 0;
}

const char *cgw_wire_string(cgw_text json, const char *name, size_t most, cgw_buf *space)
{
    space->len = 0;
    if (!cgw_json_unquote(space, cgw_json_member(json, name)) || space->len > most)
        return NULL;
    return strlen(cgw_buf_string(space)) == space->len ? space->at : NULL;
}

bool cgw_wire_is(cgw_text json, const char *name, const char *string)
{
    return cgw_json_string_is(cgw_json_member(json, name), cgw_text_of(string));
}

void cgw_wire_write_head(cgw_buf *out, const cgw_head *head)
{
    cgw_buf_printf(out, "{\"cometgw\":%" PRId64, head->format);
    cgw_wire_put_hex(out, "from", head->from);
    cgw_wire_put_number(out, "sequence", head->sequence);
    cgw_wire_put_number(out, "clock", head->clock_ms);
    cgw_wire_put_number(out, "beat", head->beat_ms);
    cgw_wire_put_string(out, "instance", head->instance);
    cgw_wire_put_string(out, "version", head->version);
    cgw_wire_put_string(out, "state", head->state);
    cgw_wire_put_hex(out, "settings", head->settings);
    cgw_wire_put_hex(out, "revocations", head->revocations);
    cgw_wire_put_number(out, "sessions", head->sessions);
    cgw_wire_put_number(out, "started", head->started_ms);
    cgw_wire_end(out);
}

static void read_label(cgw_text json, const char *name, char out[CGW_WIRE_LABEL_MAX + 1])
{
    CGW_AUTO_BUF(space);
    const char *label = cgw_wire_string(json, name, CGW_WIRE_LABEL_MAX, &space);
    (void)snprintf(out, CGW_WIRE_LABEL_MAX + 1, "%s", label ? label : "");
}

bool cgw_wire_read_head(cgw_text *frame, cgw_head *out)
{
    cgw_record first;
    if (!cgw_wire_next_record(frame, &first))
        return false;
    cgw_text json = first.json;
    *out = (cgw_head){.format = cgw_wire_number(json, "cometgw"),
                      .from = cgw_wire_hex(json, "from"),
                      .sequence = cgw_wire_number(json, "sequence"),
                      .clock_ms = cgw_wire_number(json, "clock"),
                      .beat_ms = cgw_wire_number(json, "beat"),
                      .settings = cgw_wire_hex(json, "settings"),
                      .revocations = cgw_wire_hex(json, "revocations"),
                      .sessions = cgw_wire_number(json, "sessions"),
                      .started_ms = cgw_wire_number(json, "started")};
    read_label(json, "instance", out->instance);
    read_label(json, "version", out->version);
    read_label(json, "state", out->state);
    return out->format && out->from && out->sequence;
}

void cgw_wire_write_revocation(cgw_buf *out, const cgw_revocation *revocation)
{
    cgw_wire_begin(out, "revocation", 0);
    cgw_wire_put_string(out, "kind", cgw_revocation_names[revocation->kind]);
    cgw_wire_put_string(out, "value", revocation->value);
    cgw_wire_put_string(out, "issuer", revocation->issuer);
    cgw_wire_put_number(out, "time", revocation->time_ms);
    cgw_wire_put_number(out, "issued_by", revocation->issued_by_ms);
    cgw_wire_put_number(out, "until", revocation->until_ms);
    cgw_wire_put_number(out, "expires", revocation->expires_ms);
    cgw_wire_put_number(out, "logout", revocation->is_logout);
    cgw_wire_put_number(out, "lifted", revocation->is_lifted);
    cgw_wire_end(out);
}

cgw_revocation *cgw_wire_read_revocation(cgw_text json)
{
    CGW_AUTO_BUF(value);
    CGW_AUTO_BUF(issuer);
    cgw_revocation fields = {.value = cgw_wire_string(json, "value", CGW_REVOCATION_TEXT_MAX, &value),
                             .issuer = cgw_wire_string(json, "issuer", CGW_REVOCATION_TEXT_MAX, &issuer),
                             .time_ms = cgw_wire_number(json, "time"),
                             .issued_by_ms = cgw_wire_number(json, "issued_by"),
                             .until_ms = cgw_wire_number(json, "until"),
                             .expires_ms = cgw_wire_number(json, "expires"),
                             .is_logout = cgw_wire_number(json, "logout"),
                             .is_lifted = cgw_wire_number(json, "lifted")};
    if (fields.expires_ms == NUMBER_MAX)
        fields.expires_ms = CGW_NEVER;
    while (fields.kind < CGW_REVOKE_KINDS && !cgw_wire_is(json, "kind", cgw_revocation_names[fields.kind]))
        fields.kind++;
    bool lost_issuer = !fields.issuer && cgw_json_member(json, "issuer").at;
    return fields.kind < CGW_REVOKE_KINDS && fields.value && fields.time_ms && !lost_issuer
               ? cgw_revocation_new(fields)
               : NULL;
}

static void put_bytes(cgw_buf *out, const char *name, cgw_text bytes)
{
    if (!bytes.at)
        return;
    cgw_buf_printf(out, ",\"%s\":\"", name);
    unsigned char *room = (unsigned char *)cgw_buf_room(out, bytes.len / 3 * 4 + 4);
    out->len += (size_t)EVP_EncodeBlock(room, (const unsigned char *)bytes.at, (int)bytes.len);
    cgw_buf_putc(out, '"');
}

static cgw_text read_bytes(cgw_text json, const char *name, cgw_buf *space)
{
    CGW_AUTO_BUF(text);
    if (!cgw_wire_string(json, name, INT32_MAX, &text) || !text.len || text.len % 4)
        return CGW_NO_TEXT;
    int len = EVP_DecodeBlock((unsigned char *)cgw_buf_room(space, text.len), (unsigned char *)text.at,
                              (int)text.len);
    len -= (text.at[text.len - 1] == '=') + (text.at[text.len - 2] == '=');
    return len > 0 ? (cgw_text){space->at, (size_t)len} : CGW_NO_TEXT;
}

/* The data and the headers have lines of their own, as each may be nested as deep as JSON can be. */
void cgw_wire_attach_message(cgw_buf *out, const cgw_message *message)
{
    cgw_buf_printf(out, "\t{\"sequence\":%" PRIu64, message->sequence);
    cgw_wire_put_number(out, "time", message->time_ms);
    cgw_wire_put_number(out, "name", (int64_t)message->mark.name);
    cgw_wire_put_number(out, "flags", message->mark.flags);
    cgw_wire_put_string(out, "channel", message->channel);
    cgw_wire_put_string(out, "recipient", message->recipient);
    put_bytes(out, "id", message->broker_id);
    put_bytes(out, "original", message->original);
    if (message->expires_ms)
        cgw_wire_put_number(out, "expires", message->expires_ms);
    if (message->binary)
        cgw_wire_put_number(out, "binary", 1);
    cgw_wire_end(out);
    cgw_wire_attach(out, message->headers);
    cgw_wire_attach(out, message->data);
}

/* Absent unless `line` is JSON. */
static cgw_text compact(cgw_text line, cgw_buf *space)
{
    cgw_text json = line.len ? cgw_json_validate(line) : CGW_NO_TEXT;
    if (!json.at)
        return CGW_NO_TEXT;
    cgw_json_compact(space, json);
    return cgw_buf_text(space);
}

cgw_message *cgw_wire_read_message(cgw_text *attached)
{
    CGW_AUTO_BUF(fields);
    CGW_AUTO_BUF(headers);
    CGW_AUTO_BUF(data);
    CGW_AUTO_BUF(channel);
    CGW_AUTO_BUF(recipient);
    CGW_AUTO_BUF(id);
    CGW_AUTO_BUF(original);
    cgw_text json = compact(cgw_wire_next_attached(attached), &fields);
    cgw_cursor cursor = {
        .sequence = (uint64_t)cgw_wire_number(json, "sequence"),
        .time_ms = cgw_wire_number(json, "time"),
        .mark = {(uint64_t)cgw_wire_number(json, "name") & ((UINT64_C(1) << CGW_NAME_BITS) - 1),
                 .flags = cgw_wire_number(json, "flags") & (CGW_MARK_HAS_ID | CGW_MARK_ORDERED)}};
    cgw_draft draft = {.channel = cgw_wire_string(json, "channel", CGW_CHANNEL_MAX, &channel),
                       .recipient = cgw_wire_string(json, "recipient", SIZE_MAX, &recipient),
                       .cursor = &cursor,
                       .binary = cgw_wire_number(json, "binary"),
                       .expires_ms = cgw_wire_number(json, "expires")};
    draft.headers = compact(cgw_wire_next_attached(attached), &headers);
    draft.data = compact(cgw_wire_next_attached(attached), &data);
    draft.broker_id = read_bytes(json, "id", &id);
    draft.original = read_bytes(json, "original", &original);
    /* Without its recipient, a private message would be for all. */
    bool lost_recipient = !draft.recipient && cgw_json_member(json, "recipient").at;
    bool is_sound = cursor.sequence && draft.data.at && draft.channel && !lost_recipient &&
                    cgw_channel_classify(channel.at, channel.len) == CGW_NAME_CHANNEL &&
                    (!draft.headers.at || cgw_json_is_object(draft.headers));
    return is_sound ? cgw_message_new(&draft) : NULL;
}
