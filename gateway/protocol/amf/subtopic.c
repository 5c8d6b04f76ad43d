#include "protocol/amf/subtopic.h"

#include <ctype.h>
#include <stdlib.h>

static bool add_segment(cgw_buf *out, cgw_text text)
{
    cgw_buf_putc(out, '/');
    for (size_t i = 0; i < text.len; i++) {
        if (text.at[i] != '~' && cgw_channel_allows(text.at[i]))
            cgw_buf_putc(out, text.at[i]);
        else
            cgw_buf_printf(out, "~%02X", (unsigned char)text.at[i]);
    }
    return text.len && !memchr(text.at, '*', text.len);
}

bool cgw_amf_selection(cgw_buf *out, cgw_text destination, cgw_text subtopic)
{
    if (destination.len + subtopic.len > CGW_CHANNEL_MAX || !add_segment(out, destination))
        return false;
    for (size_t at = 0; subtopic.len && at <= subtopic.len;) {
        const char *dot = memchr(subtopic.at + at, '.', subtopic.len - at);
        cgw_text segment = {subtopic.at + at, dot ? (size_t)(dot - subtopic.at) - at : subtopic.len - at};
        if (cgw_text_is(segment, "*"))
            cgw_buf_puts(out, "/*");
        else if (!add_segment(out, segment))
            return false;
        at += segment.len + 1;
    }
    return out->len + (memchr(out->at, '*', out->len) != NULL) <= CGW_CHANNEL_MAX;
}

void cgw_amf_selection_name(const char *selection, char name[CGW_CHANNEL_MAX + 2])
{
    size_t len = strcspn(selection, "*");
    const char *end = selection[len] ? "**" : "";
    memcpy(mempcpy(name, selection, len), end, strlen(end) + 1);
}

bool cgw_amf_selection_takes(const char *selection, const char *channel)
{
    for (; *selection && *channel; selection++) {
        if (*selection != '*' && *selection != *channel)
            return false;
        if (*selection == '*' && !selection[1])
            return true;
        channel += *selection == '*' ? strcspn(channel, "/") : 1;
    }
    return !*selection && !*channel;
}

/* A segment stays as it is if its bytes are no text, or would read as something else in a subtopic. */
static void add_unescaped(cgw_buf *out, cgw_text segment, const char *kept)
{
    size_t start = out->len;
    bool is_plain = true;
    for (size_t i = 0; i < segment.len; i++) {
        char byte = segment.at[i];
        if (byte == '~' && i + 2 < segment.len && isxdigit((unsigned char)segment.at[i + 1]) &&
            isxdigit((unsigned char)segment.at[i + 2])) {
            byte = (char)strtol((char[]){segment.at[i + 1], segment.at[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        is_plain &= !strchr(kept, byte);
        cgw_buf_putc(out, byte);
    }
    if (is_plain && cgw_text_is_utf8((cgw_text){out->at + start, out->len - start}))
        return;
    out->len = start;
    cgw_buf_add(out, segment);
}

void cgw_amf_split_channel(const char *channel, cgw_buf *destination, cgw_buf *subtopic)
{
    for (const char *at = channel; *at;) {
        cgw_text segment = {at + 1, strcspn(at + 1, "/")};
        if (subtopic->len)
            cgw_buf_putc(subtopic, '.');
        add_unescaped(at == channel ? destination : subtopic, segment, at == channel ? "*" : "*.");
        at = segment.at + segment.len;
    }
}
