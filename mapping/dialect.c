#include "mapping/dialect.h"

#include <stdio.h>
#include <stdlib.h>

#include "mapping/span.h"

#define RABBITMQ4                                                                                         \
    CGW_DIALECT_RABBITMQ4, "rabbitmq4", "#", .own_sessions = 24, .managed = true, .first_acquirer = true, \
                                             .slow_to_end = true, .counts_returns = true, .streams = true

/* RabbitMQ 4 allows a connection 64 sessions. RabbitMQ 3 returns a closed link's messages only when its
 * session ends, and ends the session of any link that it refuses, so nothing shares one there. */
static const cgw_dialect dialects[] = {
    [CGW_DIALECT_ACTIVEMQ] = {CGW_DIALECT_ACTIVEMQ, "activemq", ">", .own_sessions = 24, .selectors = true,
                              .finds_durable = true, .find_drops_selector = true, .keeps_released = true,
                              .discards = true, .java_text = true},
    [CGW_DIALECT_ARTEMIS] = {CGW_DIALECT_ARTEMIS, "artemis", "#", .own_sessions = 24, .selectors = true,
                             .finds_durable = true},
    [CGW_DIALECT_RABBITMQ3] = {CGW_DIALECT_RABBITMQ3, "rabbitmq3", "#", .own_sessions = 30000,
                               .subject_is_key = true, .batch_credit = true, .first_acquirer = true,
                               .crosses_sessions = true, .lacks_modified = true, .streams = true},
    [CGW_DIALECT_RABBITMQ4] = {RABBITMQ4},
    [CGW_DIALECT_GENERIC] = {CGW_DIALECT_GENERIC, "generic", NULL, .own_sessions = 24, .selectors = true},
};

static const cgw_dialect rabbitmq4_0 = {RABBITMQ4, .declares_replies = true};

/* Qpid Broker-J spells as the generic dialect does, but more is known of what it does. */
static const cgw_dialect broker_j = {CGW_DIALECT_GENERIC,    "generic",         NULL,
                                     .own_sessions = 24,     .selectors = true, .finds_durable = true,
                                     .resends_reject = true, .fails_held = true};

const cgw_dialect *cgw_dialect_get(cgw_dialect_id id)
{
    return &dialects[id];
}

const cgw_dialect *cgw_dialect_detect(const char *product, const char *version)
{
    if (!product)
        return &dialects[CGW_DIALECT_GENERIC];
    if (strcasestr(product, "artemis"))
        return &dialects[CGW_DIALECT_ARTEMIS];
    if (strcasestr(product, "activemq"))
        return &dialects[CGW_DIALECT_ACTIVEMQ];
    if (strcasestr(product, "qpid broker-j"))
        return &broker_j;
    if (!strcasestr(product, "rabbitmq"))
        return &dialects[CGW_DIALECT_GENERIC];
    if (cgw_after(version, "4.0.") || cgw_after(version, "4.1."))
        return &rabbitmq4_0;
    bool old = version && strtol(version, NULL, 10) == 3;
    return &dialects[old ? CGW_DIALECT_RABBITMQ3 : CGW_DIALECT_RABBITMQ4];
}

const char *cgw_terminus_exchange(const cgw_terminus *terminus)
{
    return terminus->exchange ? terminus->exchange : "amq.topic";
}

bool cgw_address_has_wildcard(const char *address)
{
    for (const char *rest = address; rest;) {
        cgw_span segment = cgw_span_shift(&rest, '.');
        if (cgw_span_is(segment, "*") || cgw_span_is(segment, "**"))
            return true;
    }
    return false;
}

static bool is_topic(const cgw_terminus *terminus)
{
    return terminus->kind == CGW_TERMINUS_TOPIC || terminus->kind == CGW_TERMINUS_DURABLE_TOPIC;
}

const char *cgw_dialect_why_unsupported(const cgw_dialect *dialect, const cgw_terminus *terminus)
{
    if (terminus->selector && !dialect->selectors)
        return "RabbitMQ ignores selectors and would deliver everything; remove \"selector\", and put what "
               "it tests into the routing key, or use \"recipient\"";
    if (terminus->kind == CGW_TERMINUS_DURABLE_TOPIC && dialect->id == CGW_DIALECT_RABBITMQ3)
        return "RabbitMQ 3 cannot make a durable subscription over AMQP 1.0; declare a durable queue, bind "
               "it to the exchange and name it in \"source_queue\", or move to RabbitMQ 4";
    if (is_topic(terminus) && !dialect->any_segments && cgw_address_has_wildcard(terminus->address))
        return "the generic dialect has no wildcards; set \"links: exact\" on the route, or name the "
               "broker's \"dialect\"";
    return NULL;
}

static void put(cgw_writer *out, const char *string)
{
    cgw_writer_add(out, cgw_span_of(string));
}

/* `a.#` and `a.>` take plain `a` too, which `a.**` must not. */
static void put_pattern(cgw_writer *out, const cgw_dialect *dialect, const char *address)
{
    for (const char *rest = address; rest;) {
        cgw_span segment = cgw_span_shift(&rest, '.');
        if (cgw_span_is(segment, "**") && dialect->any_segments) {
            put(out, "*.");
            put(out, dialect->any_segments);
        } else {
            cgw_writer_add(out, segment);
        }
        if (rest)
            cgw_writer_putc(out, '.');
    }
}

/* RabbitMQ 4 decodes every percent escape in a path; RabbitMQ 3 only that of a slash. */
static void put_path(cgw_writer *out, const cgw_dialect *dialect, const char *prefix, const char *name)
{
    static const char unreserved[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    put(out, prefix);
    for (; *name; name++) {
        if (dialect->id == CGW_DIALECT_RABBITMQ3 ? *name != '/' : strchr(unreserved, *name) != NULL) {
            cgw_writer_putc(out, *name);
        } else {
            char escape[sizeof "%FF"];
            (void)snprintf(escape, sizeof escape, "%%%02X", (unsigned char)*name);
            put(out, escape);
        }
    }
}

void cgw_dialect_escape(const char *name, char out[CGW_SPELLING_MAX])
{
    cgw_writer writer = cgw_writer_on(out, CGW_SPELLING_MAX - 1);
    put_path(&writer, &dialects[CGW_DIALECT_RABBITMQ4], "", name);
}

typedef struct {
    cgw_writer link, to, key;
} writers;

static writers writers_on(cgw_spelling *out)
{
    out->capability = NULL;
    out->unchecked = false;
    return (writers){cgw_writer_on(out->link, CGW_SPELLING_MAX - 1),
                     cgw_writer_on(out->to, CGW_SPELLING_MAX - 1),
                     cgw_writer_on(out->key, CGW_SPELLING_MAX - 1)};
}

void cgw_dialect_source(const cgw_dialect *dialect, const cgw_terminus *terminus, cgw_spelling *out)
{
    writers write = writers_on(out);
    if (terminus->kind == CGW_TERMINUS_REPLIES) {
        if (dialect->id == CGW_DIALECT_RABBITMQ3) /* it has no dynamic sources */
            put_path(&write.link, dialect, "/queue/", terminus->name);
        else if (dialect->declares_replies)
            put_path(&write.link, dialect, "/queues/", terminus->name);
        else
            out->capability = "temporary-queue";
        return;
    }
    bool topic = is_topic(terminus);
    switch (dialect->id) {
    case CGW_DIALECT_ACTIVEMQ:
        put(&write.link, topic ? "topic://" : "queue://");
        put_pattern(&write.link, dialect, terminus->address);
        break;
    case CGW_DIALECT_RABBITMQ3:
        if (topic) {
            put_pattern(&write.key, dialect, terminus->address);
            put_path(&write.link, dialect, "/exchange/", cgw_terminus_exchange(terminus));
            put_path(&write.link, dialect, "/", out->key);
        } else {
            put_path(&write.link, dialect, "/amq/queue/", terminus->address);
        }
        break;
    case CGW_DIALECT_RABBITMQ4:
        if (topic)
            put_pattern(&write.key, dialect, terminus->address);
        put_path(&write.link, dialect, "/queues/", topic ? terminus->name : terminus->address);
        break;
    default:
        put_pattern(&write.link, dialect, terminus->address);
        /* Asked for a "queue", Artemis would make ADDRESS::QUEUE anycast, and a topic would never fill it. */
        if (dialect->id != CGW_DIALECT_ARTEMIS || !strstr(terminus->address, "::"))
            out->capability = topic ? "topic" : "queue";
    }
}

void cgw_dialect_target(const cgw_dialect *dialect, const cgw_terminus *terminus, cgw_spelling *out)
{
    writers write = writers_on(out);
    bool topic = is_topic(terminus);
    if (terminus->kind == CGW_TERMINUS_REPLIES) {
        put(&write.link, terminus->address);
        put(&write.to, terminus->address);
        return;
    }
    switch (dialect->id) {
    case CGW_DIALECT_ACTIVEMQ:
        put(&write.to, topic ? "topic://" : "queue://");
        put(&write.to, terminus->address);
        break;
    case CGW_DIALECT_RABBITMQ3:
        if (topic) {
            put_path(&write.link, dialect, "/exchange/", cgw_terminus_exchange(terminus));
            put(&write.key, terminus->address);
        } else {
            put_path(&write.link, dialect, "/amq/queue/", terminus->address);
            out->unchecked = true;
        }
        put(&write.to, terminus->address);
        break;
    case CGW_DIALECT_RABBITMQ4:
        if (topic)
            put_path(&write.to, dialect, "/exchanges/", cgw_terminus_exchange(terminus));
        put_path(&write.to, dialect, topic ? "/" : "/queues/", terminus->address);
        break;
    default:
        if (dialect->id == CGW_DIALECT_GENERIC) /* not every broker has a relay */
            put(&write.link, terminus->address);
        put(&write.to, terminus->address);
        out->capability = topic ? "topic" : "queue";
    }
}

/* ActiveMQ copies the virtual topic T into each queue named Consumer.NAME.T. */
static const char *virtual_topic(const char *queue)
{
    const char *consumer = cgw_after(queue, "Consumer.");
    const char *dot = consumer ? strchr(consumer, '.') : NULL;
    return dot ? dot + 1 : NULL;
}

static const char *claimed_topic(const cgw_dialect *dialect, const cgw_origin *origin)
{
    if (dialect->id == CGW_DIALECT_RABBITMQ3)
        return origin->subject;
    if (dialect->id == CGW_DIALECT_RABBITMQ4) /* the default exchange routes by the name of a queue */
        return origin->exchange && !*origin->exchange ? NULL : origin->routing_key;
    const char *queue = cgw_after(origin->to, "queue://");
    if (queue)
        return virtual_topic(queue);
    const char *topic = cgw_after(origin->to, "topic://");
    return topic ? topic : origin->to;
}

const char *cgw_dialect_topic(const cgw_dialect *dialect, const cgw_terminus *terminus,
                              const cgw_origin *origin)
{
    const char *topic = claimed_topic(dialect, origin);
    if (!topic || !*topic || (terminus->kind == CGW_TERMINUS_QUEUE && strcmp(topic, terminus->address) == 0))
        return NULL;
    return topic;
}
