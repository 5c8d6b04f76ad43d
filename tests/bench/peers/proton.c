/* bench-proton: a plain proton client, to fill a broker and to show how fast one can be emptied.
 *
 *   bench-proton send PORT ADDRESS COUNT FIRST     sends bench-load's messages FIRST and up, then exits
 *   bench-proton receive PORT ADDRESS COUNT        prints a line of JSON once attached, and per COUNT
 * messages bench-proton receive-durably PORT ADDRESS COUNT    the same, by a durable subscription */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include <proton/condition.h>
#include <proton/connection.h>
#include <proton/delivery.h>
#include <proton/link.h>
#include <proton/message.h>
#include <proton/proactor.h>
#include <proton/sasl.h>
#include <proton/session.h>
#include <proton/transport.h>

#include "../scan.h"
#include "base/clock.h"

enum { CREDIT = 1000, MESSAGE_MAX = 1024, PAYLOAD = 50 };

static struct {
    bool sends, durably;
    const char *address;
    long count, first;
    long done, accepted;
    int64_t first_us;
    pn_message_t *message;
} job;

static void attach(pn_connection_t *connection)
{
    /* ActiveMQ refuses a container id that is in use, and may not yet have seen the last sender leave. */
    char container[32];
    (void)snprintf(container, sizeof container, "bench-%d", getpid());
    pn_connection_set_container(connection, container);
    pn_connection_open(connection);
    pn_session_t *session = pn_session(connection);
    pn_session_open(session);
    pn_link_t *link = job.sends ? pn_sender(session, "feed") : pn_receiver(session, "plain");
    pn_terminus_t *terminus = job.sends ? pn_link_target(link) : pn_link_source(link);
    pn_terminus_set_address(terminus, job.address);
    if (job.durably) {
        pn_terminus_set_durability(terminus, PN_DELIVERIES);
        pn_terminus_set_expiry_policy(terminus, PN_EXPIRE_NEVER);
    }
    pn_link_open(link);
    if (!job.sends)
        pn_link_flow(link, CREDIT);
}

static void send_next(pn_link_t *link)
{
    static const char padding[] = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
    static pn_rwbytes_t encoded;
    char text[MESSAGE_MAX], json[MESSAGE_MAX];
    long number = job.first + job.done++;
    (void)snprintf(text, sizeof text, "@@%ld%s", number, padding);
    int length = snprintf(json, sizeof json, "{\"chat\":\"%.*s\"}", PAYLOAD, text);

    pn_message_clear(job.message);
    pn_message_set_address(job.message, job.address);
    pn_data_put_string(pn_message_body(job.message), pn_bytes((size_t)length, json));
    pn_delivery(link, pn_dtag((const char *)&number, sizeof number));
    pn_message_send(job.message, link, &encoded);
}

static void take_outcome(pn_delivery_t *delivery)
{
    if (pn_delivery_remote_state(delivery) != PN_ACCEPTED)
        errx(1, "the broker refused a message");
    pn_delivery_settle(delivery);
    job.accepted++;
}

static long decode_number(pn_link_t *link)
{
    char bytes[MESSAGE_MAX];
    ssize_t size = pn_link_recv(link, bytes, sizeof bytes);
    if (size < 0 || pn_message_decode(job.message, bytes, (size_t)size))
        errx(1, "a message cannot be decoded");
    pn_data_t *body = pn_message_body(job.message);
    pn_data_next(body);
    pn_bytes_t text = pn_data_get_string(body);
    return scan_number(scan_after((cgw_text){text.start, text.size}, "@@"));
}

static void take_message(pn_delivery_t *delivery)
{
    pn_link_t *link = pn_delivery_link(delivery);
    if (decode_number(link) != job.done)
        errx(1, "message %ld is missing", job.done);
    pn_delivery_update(delivery, PN_ACCEPTED);
    pn_delivery_settle(delivery);
    if (pn_link_credit(link) <= CREDIT / 2)
        pn_link_flow(link, CREDIT / 2);

    if (job.done++ % job.count == 0)
        job.first_us = cgw_clock_us();
    if (job.done % job.count == 0)
        printf("{\"delivered\":%ld,\"spanUs\":%ld}\n", job.count, cgw_clock_us() - job.first_us);
}

static void handle(pn_event_t *event)
{
    pn_link_t *link = pn_event_link(event);
    switch (pn_event_type(event)) {
    case PN_CONNECTION_INIT:
        attach(pn_event_connection(event));
        break;
    case PN_LINK_REMOTE_OPEN:
        puts("{\"attached\":true}");
        break;
    case PN_LINK_FLOW:
        while (job.sends && job.done < job.count && pn_link_credit(link) > 0)
            send_next(link);
        break;
    case PN_DELIVERY:
        if (job.sends)
            take_outcome(pn_event_delivery(event));
        else if (!pn_delivery_partial(pn_event_delivery(event)))
            take_message(pn_event_delivery(event));
        break;
    case PN_LINK_REMOTE_CLOSE:
        errx(1, "the link ended: %s", pn_condition_get_description(pn_link_remote_condition(link)));
    case PN_CONNECTION_REMOTE_CLOSE:
        errx(1, "the broker closed the connection: %s",
             pn_condition_get_description(pn_connection_remote_condition(pn_event_connection(event))));
    case PN_TRANSPORT_CLOSED:
        errx(1, "the connection ended: %s", pn_condition_get_description(pn_event_condition(event)));
    default:
        break;
    }
}

int main(int argc, char **argv)
{
    job.sends = argc == 6 && strcmp(argv[1], "send") == 0;
    job.durably = argc == 5 && strcmp(argv[1], "receive-durably") == 0;
    if (!job.sends && !job.durably && (argc != 5 || strcmp(argv[1], "receive") != 0))
        errx(2, "usage: bench-proton send|receive|receive-durably PORT ADDRESS COUNT [FIRST]");
    job.address = argv[3];
    job.count = scan_number(cgw_text_of(argv[4]));
    job.first = scan_number(cgw_text_of(argv[5]));
    job.message = pn_message();
    if (!job.count)
        errx(2, "COUNT must be above zero");
    (void)setvbuf(stdout, NULL, _IOLBF, 0);

    char address[PN_MAX_ADDR];
    pn_proactor_t *proactor = pn_proactor();
    pn_transport_t *transport = pn_transport();
    pn_sasl_allowed_mechs(pn_sasl(transport), "ANONYMOUS");
    pn_proactor_addr(address, sizeof address, "127.0.0.1", argv[2]);
    pn_proactor_connect2(proactor, NULL, transport, address);
    while (job.accepted < job.count) {
        pn_event_batch_t *batch = pn_proactor_wait(proactor);
        for (pn_event_t *event; (event = pn_event_batch_next(batch));)
            handle(event);
        pn_proactor_done(proactor, batch);
    }
    return 0;
}
