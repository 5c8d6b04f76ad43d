#include "amqp/cure.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/alloc.h"

/* The first row whose sign appears in a condition's name or description applies. */
typedef struct {
    const char *sign, *cause, *cure;
} symptom;

#define USE_AMQP_PORT "point \"url\" at the broker's AMQP port (usually 5672)"

/* A peer that speaks another protocol shows in its first bytes, which proton quotes. */
static const symptom wrong_protocols[] = {
    {"ActiveMQ", "this port speaks OpenWire, not AMQP", USE_AMQP_PORT ", and enable an amqp:// connector"},
    {"HTTP/", "this port speaks HTTP, not AMQP", USE_AMQP_PORT},
    {"AMQP\\x00\\x00\\x09", "the broker speaks only AMQP 0-9-1",
     "run \"rabbitmq-plugins enable rabbitmq_amqp1_0\" on it"},
    {"'\\x15\\x03", "this port expects TLS", "write amqps:// in \"url\""},
    {"SSL/TLS", "this port expects TLS", "write amqps:// in \"url\""},
    {"connection aborted", NULL, NULL},
    {"", "this port does not speak AMQP 1.0 with SASL", USE_AMQP_PORT},
};

static const symptom connection_symptoms[] = {
    {"certificate verify failed",
     "the broker's certificate is not trusted, has expired or is for another name",
     "name its authority in \"ca\", and use a host name that the certificate lists"},
    {"alert certificate required", "the broker wants a client certificate", "set \"cert\" and \"key\""},
    {"alert unknown ca", "the broker does not trust the client certificate", "check \"cert\" and \"key\""},
    {"alert bad certificate", "the broker did not accept the client certificate",
     "check \"cert\" and \"key\""},
    {"wrong version number", "this port does not speak TLS",
     "write amqp:// in \"url\", or use the broker's TLS port (usually 5671)"},
    {"SSL Failure", "TLS failed",
     "check that the port speaks TLS (usually 5671), and \"ca\", \"cert\" and \"key\""},
    {"already connected", "another connection uses this gateway's name",
     "stop the other gateway, or give each its own \"instance\""},
    {"mech=none", "the broker offers no way of logging in that fits", "set \"user\" and \"password\""},
    {"amqp:unauthorized-access", "the broker refused the login", "check \"user\" and \"password\""},
    {"vhost", "the broker refused the virtual host", "check \"vhost\", and the user's permissions on it"},
    {"local-idle-timeout", "the broker went silent", "check the network, and the load on the broker"},
    {"Connection refused", "nothing listens there", "start the broker, or correct its \"url\""},
    {"unreachable", "the host cannot be reached", "check the network, and the broker's \"url\""},
    {"No route to host", "the host cannot be reached", "check the network, and the broker's \"url\""},
};

static const symptom link_symptoms[] = {
    {"amqp:unauthorized-access", NULL, "give the gateway's user that permission on the broker"},
    {"amqp:not-found", NULL, "create it on the broker, or correct the route"},
    {"amqp:resource-deleted", NULL, "create it again on the broker"},
    {"amqp:resource-limit-exceeded", NULL, "make room on the broker, or raise its limit"},
    {"in use", NULL, "stop the other gateway, or give each its own \"instance\""},
};

static const char *or_empty(const char *string)
{
    return string ? string : "";
}

static const symptom *look_up(pn_condition_t *condition, const symptom *table, size_t count)
{
    const char *name = or_empty(pn_condition_get_name(condition));
    const char *description = or_empty(pn_condition_get_description(condition));
    for (size_t i = 0; i < count; i++)
        if (strcasestr(name, table[i].sign) || strcasestr(description, table[i].sign))
            return &table[i];
    return NULL;
}

static void describe(pn_condition_t *condition, const char *cause, const char *cure, cgw_error *out)
{
    cgw_fail(out, "%s", cause);
    if (pn_condition_is_set(condition)) {
        const char *description = or_empty(pn_condition_get_description(condition));
        int len = (int)strcspn(description, "\r\n");
        cgw_fail(out, "%s (%s%s%.*s)", out->text, pn_condition_get_name(condition), len ? ": " : "",
                 len < 240 ? len : 240, description);
    }
    if (cure)
        cgw_fail(out, "%s; %s", out->text, cure);
}

static bool is_address(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

void cgw_cure_connection(pn_condition_t *condition, const cgw_broker *broker, const cgw_broker_url *url,
                         bool was_open, cgw_error *out)
{
    const symptom *found = NULL;
    if (strstr(or_empty(pn_condition_get_description(condition)), "protocol header got"))
        found = look_up(condition, wrong_protocols, CGW_COUNT(wrong_protocols));
    if (found && found->cause) {
        cgw_fail(out, "%s; %s", found->cause, found->cure);
        return;
    }
    found = look_up(condition, connection_symptoms, CGW_COUNT(connection_symptoms));
    if (found == &connection_symptoms[0] && is_address(url->endpoint.host))
        describe(condition, "a certificate is checked against a host name, never an IP address",
                 "use the name that the broker's certificate lists in \"url\"", out);
    else if (found && !(was_open && cgw_condition_is(condition, "proton:io")))
        describe(condition, found->cause, found->cure, out);
    else if (was_open)
        describe(condition, "the connection was lost", NULL, out);
    else
        describe(condition, "the broker hung up before the connection was open",
                 broker->vhost ? "check \"vhost\", and the user's permissions on it"
                               : "check that it has started, that the port speaks AMQP 1.0, and whether it "
                                 "needs amqps://",
                 out);
}

/* RabbitMQ 3 opens a connection to any virtual host, and then begins no session in one that it refuses. */
const char *cgw_cure_silence(const cgw_broker *broker)
{
    if (broker->vhost)
        return "the broker did not answer in time; check \"vhost\", and the user's permissions on it";
    return "the broker did not answer in time; it may be overloaded";
}

void cgw_cure_link(pn_condition_t *condition, const char *what, cgw_error *out)
{
    const symptom *found = look_up(condition, link_symptoms, CGW_COUNT(link_symptoms));
    describe(condition, what, found ? found->cure : NULL, out);
}

/* Classic says no more of a bad selector than that some field is invalid. */
void cgw_cure_selecting_link(pn_condition_t *condition, const char *what, cgw_error *out)
{
    if (cgw_condition_is(condition, "amqp:invalid-field"))
        describe(condition, what, "correct the route's \"selector\"", out);
    else
        cgw_cure_link(condition, what, out);
}

bool cgw_condition_is(pn_condition_t *condition, const char *name)
{
    return strcmp(or_empty(pn_condition_get_name(condition)), name) == 0;
}
