/* dialect.h: how each broker spells addresses, and what it can do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    CGW_DIALECT_AUTO, /* taken from the broker's open frame */
    CGW_DIALECT_ACTIVEMQ,
    CGW_DIALECT_ARTEMIS,
    CGW_DIALECT_RABBITMQ3,
    CGW_DIALECT_RABBITMQ4,
    CGW_DIALECT_GENERIC,
} cgw_dialect_id;

typedef struct {
    cgw_dialect_id id;
    const char *name;
    const char *any_segments; /* the wildcard for zero or more segments; NULL if there are no wildcards */
    unsigned own_sessions;    /* how many links get a session to themselves, before the rest must share */
    bool selectors;
    bool managed;        /* a subscription is a queue that we declare and bind */
    bool finds_durable;  /* an attach without a source finds a durable subscription by its name */
    bool keeps_released; /* a released message stays with its link until that link closes */
    bool discards;       /* as shipped, it drops a topic's backlog for a link that is out of credit */
    bool lacks_modified; /* that outcome ends the session */
    bool resends_reject; /* a rejected message comes again at once, by default for ever */
    bool fails_held;     /* what a link holds as it closes counts as a failed delivery */
    bool counts_returns; /* whatever goes back to a quorum queue counts against its delivery limit */
    bool subject_is_key; /* a message's subject is its routing key, so it cannot be its JMSType */
    bool batch_credit;   /* credit is exact only if each grant is used up before the next */
    bool streams;        /* a queue may be a stream */
    bool java_text;      /* it passes on text from a data section in Java's modified UTF-8 */
    bool first_acquirer; /* that header field is true on a first delivery; other brokers never set it */

    /* Finding a durable subscription that has a selector makes it anew with none, and so empties it. */
    bool find_drops_selector;
    /* RabbitMQ 4.0 has no dynamic sources, so we declare the queue for replies. It and 4.1 pass reply-to on
     * to AMQP 0-9-1 as it is, so on both that holds the bare name of such a queue. */
    bool declares_replies;

    /* Proton gives a new session the channel of one that it has only just ended. */
    bool slow_to_end;      /* the broker ignores the new one */
    bool crosses_sessions; /* the broker's last frames for the old one may follow its first for the new one */
} cgw_dialect;

typedef enum {
    CGW_TERMINUS_TOPIC,
    CGW_TERMINUS_DURABLE_TOPIC, /* a subscription that outlives its link */
    CGW_TERMINUS_QUEUE,
    CGW_TERMINUS_REPLIES, /* a temporary queue; as a destination, `address` is the broker's own name for it */
} cgw_terminus_kind;

/* Something on a broker to read or write. `address` is neutral (see mapping.h). */
typedef struct {
    cgw_terminus_kind kind;
    const char *address;
    const char *selector; /* or NULL */
    const char *exchange; /* NULL: amq.topic */
    const char *name;     /* of a durable subscription, or of a queue that the gateway makes */
    bool copies_topic;    /* the queue is a route's `source_queue`, and so may be a stream */
} cgw_terminus;

/* Room for an exchange and a key of 255 bytes each, both percent-encoded. */
enum { CGW_SPELLING_MAX = 1600 };

/* Empty strings are left out on the wire. */
typedef struct {
    char link[CGW_SPELLING_MAX]; /* the address of the terminus */
    char to[CGW_SPELLING_MAX];   /* of each message sent */
    char key[CGW_SPELLING_MAX];  /* a routing key: to bind a managed queue by, or to send as the subject */
    const char *capability;      /* or NULL */
    bool unchecked; /* the broker accepts and loses what is sent to a queue that does not exist */
} cgw_spelling;

/* Where a message may say which topic it came from. Each is NULL if absent. */
typedef struct {
    const char *to, *subject, *routing_key, *exchange;
} cgw_origin;

/* `id` is not CGW_DIALECT_AUTO. */
const cgw_dialect *cgw_dialect_get(cgw_dialect_id id);
/* From the properties of an open frame, either of which may be NULL. */
const cgw_dialect *cgw_dialect_detect(const char *product, const char *version);

/* Why `terminus` cannot be read on this broker, with the fix; NULL if it can. */
const char *cgw_dialect_why_unsupported(const cgw_dialect *dialect, const cgw_terminus *terminus);
/* For a terminus that is supported. An empty `link` asks the broker to make the terminus. */
void cgw_dialect_source(const cgw_dialect *dialect, const cgw_terminus *terminus, cgw_spelling *out);
/* An empty `link` is the anonymous relay, which takes its destination from each message. */
void cgw_dialect_target(const cgw_dialect *dialect, const cgw_terminus *terminus, cgw_spelling *out);
/* The neutral topic of a message read from `terminus`, pointing into `origin`; NULL if it names none. */
const char *cgw_dialect_topic(const cgw_dialect *dialect, const cgw_terminus *terminus,
                              const cgw_origin *origin);

/* Percent-encodes a name for an address or a management request of RabbitMQ 4. */
void cgw_dialect_escape(const char *name, char out[CGW_SPELLING_MAX]);

const char *cgw_terminus_exchange(const cgw_terminus *terminus);
bool cgw_address_has_wildcard(const char *address);
