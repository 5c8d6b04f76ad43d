#include "protocol/bayeux/envelope.h"

#include <math.h>

#include "base/alloc.h"

/* clang-format off */
#define FIELD(name, member) {{name, sizeof(name) - 1}, offsetof(cgw_envelope, member)}
/* clang-format on */
static const struct {
    cgw_text name;
    size_t offset;
} fields[] = {
    FIELD("channel", channel), FIELD("clientId", client_id),
    FIELD("id", id),           FIELD("data", data),
    FIELD("ext", ext),         FIELD("subscription", subscription),
    FIELD("advice", advice),   FIELD("supportedConnectionTypes", connection_types),
};

static void keep_field(cgw_envelope *envelope, cgw_text key, cgw_text value)
{
    cgw_text inside = {key.at + 1, key.len - 2};
    bool escaped = memchr(inside.at, '\\', inside.len);
    for (size_t i = 0; i < CGW_COUNT(fields); i++) {
        if (escaped ? cgw_json_string_is(key, fields[i].name) : cgw_text_equals(inside, fields[i].name)) {
            memcpy((char *)envelope + fields[i].offset, &value, sizeof value);
            return;
        }
    }
}

/* 0 for anything but a plausible number of milliseconds. The object's closing brace ends the digits. */
static int64_t milliseconds(cgw_text object, const char *name)
{
    cgw_text value = cgw_json_member(object, name);
    double number = value.at ? strtod(value.at, NULL) : 0;
    return fabs(number) < 1e15 ? llround(number) : 0;
}

static cgw_timesync read_timesync(cgw_text ext, const cgw_now *now)
{
    cgw_text asked = cgw_json_member(ext, "timesync");
    if (!cgw_json_is_object(asked))
        return (cgw_timesync){0};
    int64_t client_ms = milliseconds(asked, "tc");
    int64_t estimate_ms = client_ms + milliseconds(asked, "o") + milliseconds(asked, "l");
    return (cgw_timesync){client_ms, now->wall_ms, estimate_ms - now->wall_ms};
}

void cgw_envelope_read(cgw_envelope *envelope, cgw_text message, const cgw_now *now)
{
    *envelope = (cgw_envelope){0};
    if (!cgw_json_is_object(message))
        return;
    cgw_text key;
    cgw_text value;
    for (cgw_json_walk walk = {message}; cgw_json_next_member(&walk, &key, &value);)
        keep_field(envelope, key, value);
    envelope->timesync = read_timesync(envelope->ext, now);
}

cgw_text cgw_envelope_scalar(cgw_text value)
{
    if (cgw_json_is_string(value))
        return (cgw_text){value.at + 1, value.len - 2};
    return cgw_text_is(value, "null") ? CGW_NO_TEXT : value;
}
