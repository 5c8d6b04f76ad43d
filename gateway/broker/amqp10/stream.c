#include "broker/amqp10/stream.h"

#include "base/hash.h"
#include "base/log.h"
#include "broker/amqp10/value.h"

#define OFFSET_FILTER "rabbitmq:stream-offset-spec"

enum {
    MESSAGE_ANNOTATIONS = 0x72, /* the last section that a broker may change */
    DIGEST_BYTES = 4096,
    SEEK_END_CREDIT = 100000, /* "last" is a whole chunk, of up to 65,535 messages */
    SEEK_TRIES = 3,           /* a replica that has only just started may lag */
    CLOCK_SKEW_MS = 60000,    /* between the broker and the gateway */
};

/* False if the message has no offset. */
static bool read_position(cgw_text bytes, int64_t now_ms, cgw_stream_position *out)
{
    cgw_amqp_value section, offset;
    do {
        if (!cgw_amqp_read(&bytes, &section) || section.descriptor > MESSAGE_ANNOTATIONS)
            return false;
    } while (section.descriptor != MESSAGE_ANNOTATIONS);
    if (!cgw_amqp_find(section, "x-stream-offset", &offset) ||
        (offset.type != CGW_AMQP_SIGNED && offset.type != CGW_AMQP_UNSIGNED))
        return false;
    bytes.len = bytes.len < DIGEST_BYTES ? bytes.len : DIGEST_BYTES;
    *out = (cgw_stream_position){CGW_STREAM_AT, offset.number, cgw_hash_stable(0, bytes), now_ms};
    return true;
}

static void note_gap(cgw_stream *self, const char *cause)
{
    cgw_log(CGW_LOG_WARN, "stream %s: %s; messages may be missing", self->name, cause);
    self->gap = true;
}

static void set_filter(const cgw_stream_position *position, pn_data_t *filter)
{
    if (position->kind == CGW_STREAM_AT)
        pn_data_fill(filter, "{sDsL}", OFFSET_FILTER, OFFSET_FILTER, position->offset);
    else if (position->kind == CGW_STREAM_SINCE)
        pn_data_fill(filter, "{sDst}", OFFSET_FILTER, OFFSET_FILTER, position->time_ms);
    else
        pn_data_fill(filter, "{sDsS}", OFFSET_FILTER, OFFSET_FILTER, "last");
}

static void switch_off(cgw_stream *self)
{
    if (self->position->kind != CGW_STREAM_UNKNOWN)
        note_gap(self, "it is an ordinary queue now");
    *self->position = (cgw_stream_position){0};
    self->state = CGW_STREAM_OFF;
}

void cgw_stream_prepare(cgw_stream *stream, cgw_stream_position *position, const char *name,
                        const cgw_dialect *dialect, cgw_queue_type type, pn_terminus_t *source)
{
    stream->position = position;
    stream->name = name;
    bool is_known = position->kind != CGW_STREAM_UNKNOWN;
    /* An alarm on the broker keeps it from naming the type. */
    if (type == CGW_QUEUE_TYPE_STREAM || (type == CGW_QUEUE_TYPE_UNKNOWN && dialect->managed && is_known)) {
        stream->state = is_known ? CGW_STREAM_SEEKING : CGW_STREAM_SEEKING_END;
        stream->gap |= !is_known;
        set_filter(position, pn_terminus_filter(source));
    } else if (type == CGW_QUEUE_TYPE_OTHER || !dialect->streams) {
        switch_off(stream);
    } else {
        stream->state = CGW_STREAM_WATCHING;
        if (is_known)
            note_gap(stream, "only RabbitMQ 4 lets the gateway resume where it left off");
    }
}

bool cgw_stream_is_seeking(const cgw_stream *stream)
{
    return stream->state == CGW_STREAM_SEEKING_END || stream->state == CGW_STREAM_SEEKING;
}

bool cgw_stream_is_following(const cgw_stream *stream)
{
    return stream->state == CGW_STREAM_FOLLOWING;
}

bool cgw_stream_only_accepts(const cgw_stream *stream)
{
    return stream->state == CGW_STREAM_WATCHING && stream->position->kind == CGW_STREAM_AT;
}

/* A drain is answered even if there is no message. */
void cgw_stream_seek(const cgw_stream *stream, pn_link_t *link)
{
    pn_link_drain(link, stream->state == CGW_STREAM_SEEKING_END ? SEEK_END_CREDIT : 1);
}

static void start_following(cgw_stream *self)
{
    self->state = CGW_STREAM_FOLLOWING;
    self->tries = 0;
    self->jump = 0;
}

/* All that a new stream holds is later than the last message of the old one. Asking by time, and not for the
 * first message, spares subscribers the whole past of a stream that is merely another. */
static void start_over(cgw_stream *self)
{
    note_gap(self, "it no longer has the last message that was read, so it was probably declared anew");
    int64_t since_ms = self->position->time_ms - CLOCK_SKEW_MS;
    *self->position = (cgw_stream_position){CGW_STREAM_SINCE, .time_ms = since_ms > 0 ? since_ms : 0};
    self->tries = 0;
}

/* The first message of a link. Retention removes the oldest first, so if one is there, all later ones are. */
static cgw_stream_step check(cgw_stream *self, const cgw_stream_position *message)
{
    const cgw_stream_position *last = self->position;
    if (last->kind == CGW_STREAM_SINCE || message->offset > last->offset) {
        if (message->offset > 0)
            note_gap(self, "its retention has removed the offset at which the gateway left off");
        start_following(self);
        return CGW_STREAM_TAKE;
    }
    if (message->offset < last->offset || message->digest != last->digest) {
        start_over(self);
        return CGW_STREAM_ATTACH_AGAIN;
    }
    if (self->jump > self->stride)
        self->stride = self->jump;
    start_following(self);
    return CGW_STREAM_SKIP;
}

/* Offsets jump where retention has overtaken the reader, but also over the records in which other readers
 * store their offsets. A seek tells which it was. */
static cgw_stream_step follow(cgw_stream *self, const cgw_stream_position *message)
{
    const cgw_stream_position *last = self->position;
    if (last->kind != CGW_STREAM_AT)
        return CGW_STREAM_TAKE;
    if (message->offset <= last->offset)
        return CGW_STREAM_SKIP;
    uint64_t jump = message->offset - last->offset - 1;
    if (jump <= self->stride)
        return CGW_STREAM_TAKE;
    self->jump = jump;
    return CGW_STREAM_ATTACH_AGAIN;
}

cgw_stream_step cgw_stream_read(cgw_stream *stream, cgw_text bytes, int64_t now_ms)
{
    if (stream->state != CGW_STREAM_OFF && !read_position(bytes, now_ms, &stream->message))
        switch_off(stream);
    switch (stream->state) {
    case CGW_STREAM_OFF:
        return CGW_STREAM_TAKE;
    case CGW_STREAM_WATCHING:
        /* What came before the first offset that is seen may have passed while an earlier link was down. */
        if (stream->position->kind == CGW_STREAM_UNKNOWN && stream->message.offset > 0)
            note_gap(stream, "it has earlier messages, which only RabbitMQ 4 lets the gateway look at");
        return CGW_STREAM_TAKE;
    case CGW_STREAM_SEEKING_END:
        *stream->position = stream->message;
        return CGW_STREAM_SKIP;
    case CGW_STREAM_SEEKING:
        return check(stream, &stream->message);
    default:
        return follow(stream, &stream->message);
    }
}

void cgw_stream_take(cgw_stream *stream)
{
    if (stream->state != CGW_STREAM_OFF)
        *stream->position = stream->message;
}

bool cgw_stream_reached_end(cgw_stream *stream)
{
    if (stream->state == CGW_STREAM_SEEKING && stream->position->kind == CGW_STREAM_AT) {
        if (++stream->tries == SEEK_TRIES)
            start_over(stream);
        return false;
    }
    if (stream->position->kind == CGW_STREAM_UNKNOWN)
        stream->position->kind = CGW_STREAM_SINCE;
    start_following(stream);
    return true;
}
