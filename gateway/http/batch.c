#include "http/batch.h"

#include "base/alloc.h"
#include "base/json.h"
#include "http/mhd.h"

static cgw_text validated(cgw_batch *batch, cgw_text json)
{
    cgw_text value = cgw_json_validate(json);
    if (cgw_json_is_array(value) || cgw_json_is_object(value))
        return value;
    batch->refusal =
        (cgw_refusal){400, "expected a JSON array of Bayeux messages, in UTF-8, nested at most 128 deep"};
    return CGW_NO_TEXT;
}

/* A message and its comma take at least two bytes, so a short batch need not be counted. */
static bool check_count(cgw_batch *batch)
{
    size_t count = 0;
    if (batch->messages.len <= 2 * (size_t)CGW_BATCH_MESSAGES_MAX)
        return true;
    for (cgw_json_walk walk = {batch->messages}; cgw_json_next_element(&walk, &(cgw_text){0});)
        count++;
    if (count > CGW_BATCH_MESSAGES_MAX)
        batch->refusal = (cgw_refusal){413, "a request may hold at most 10000 messages"};
    return !batch->refusal.code;
}

static void join(cgw_batch *batch, cgw_text message)
{
    cgw_buf_putc(&batch->joined, batch->joined.len ? ',' : '[');
    cgw_buf_add(&batch->joined, message);
}

void cgw_batch_add(cgw_batch *batch, cgw_text json)
{
    cgw_text value = validated(batch, json);
    cgw_text message;
    if (cgw_json_is_object(value))
        join(batch, value);
    for (cgw_json_walk walk = {value}; cgw_json_is_array(value) && cgw_json_next_element(&walk, &message);)
        join(batch, message);
}

bool cgw_batch_finish(cgw_batch *batch)
{
    cgw_buf_puts(&batch->joined, batch->joined.len ? "]" : "[]");
    batch->messages = cgw_buf_text(&batch->joined);
    return !batch->refusal.code && check_count(batch);
}

bool cgw_batch_read_json(cgw_batch *batch, cgw_text json)
{
    batch->messages = validated(batch, json);
    if (!cgw_json_is_object(batch->messages))
        return batch->messages.at && check_count(batch);
    join(batch, batch->messages);
    return cgw_batch_finish(batch);
}

static void add_form_value(cgw_batch *batch, cgw_text encoded)
{
    char *value = cgw_text_dup(encoded);
    for (char *plus = value; (plus = strchr(plus, '+'));)
        *plus = ' ';
    cgw_batch_add(batch, (cgw_text){value, cgw_mhd_unescape(value)});
    free(value);
}

bool cgw_batch_read_body(cgw_batch *batch, cgw_text body)
{
    const cgw_text name = CGW_TEXT("message=");
    size_t at = 0;
    while (at < body.len && cgw_json_is_space(body.at[at]))
        at++;
    if (at < body.len && (body.at[at] == '[' || body.at[at] == '{'))
        return cgw_batch_read_json(batch, body);
    for (size_t len = 0; at < body.len; at += len + 1) {
        const char *ampersand = memchr(body.at + at, '&', body.len - at);
        len = ampersand ? (size_t)(ampersand - body.at) - at : body.len - at;
        if (cgw_text_starts((cgw_text){body.at + at, len}, name))
            add_form_value(batch, (cgw_text){body.at + at + name.len, len - name.len});
    }
    return cgw_batch_finish(batch);
}

bool cgw_batch_is_empty(const cgw_batch *batch)
{
    size_t at = 1;
    while (cgw_json_is_space(batch->messages.at[at]))
        at++;
    return batch->messages.at[at] == ']';
}

void cgw_batch_free(cgw_batch *batch)
{
    cgw_buf_free(&batch->joined);
}
