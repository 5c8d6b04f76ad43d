#include "broker/amqp10/diagnose.h"

#include <arpa/inet.h>

#include "base/alloc.h"

enum { QUOTE_MAX = 320 }; /* bytes of what a broker says */

/* The first row whose sign appears in a condition's name or description applies. */
typedef struct {
    const char *sign, *cause, *fix;
    int refusal; /* as in cgw_fault */
} symptom;

#define FREE_THE_NAME \
    "wait until the broker drops this gateway's last connection, or give each gateway its own \"instance\""
#define USE_AMQP_PORT "point \"url\" at the broker's AMQP port (usually 5672)"
#define GRANT_ADVISORIES \
    "give the gateway's group \"admin\" on the topics ActiveMQ.Advisory.> in the authorizationPlugin"
#define GRANT_ON_CLASSIC(permission, where) \
    NULL, "give the gateway's group \"" permission "\" in the " where, 403
#define GRANT_ON_ARTEMIS(permission) \
    NULL, "give the gateway's role \"" permission "\" in the <security-setting> that matches the address", 403
#define GRANT_ON_RABBITMQ(permission) \
    NULL, "add it to the user's \"" permission "\" pattern with \"rabbitmqctl set_permissions\"", 403
#define CREATE_IT "create it on the broker, or correct the route"

/* A peer that speaks another protocol shows in its first bytes, which proton quotes. */
static const symptom wrong_protocols[] = {
    {"ActiveMQ", "this port speaks OpenWire, not AMQP",
     USE_AMQP_PORT ", and enable an amqp:// connector; Debian's activemq package cannot have one, as it "
                   "lacks the AMQP module"},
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
    {"sole-connection-enforcement-policy", CGW_NAME_IN_USE, FREE_THE_NAME},
    {"already connected", CGW_NAME_IN_USE, FREE_THE_NAME},
    {"create: topic://ActiveMQ.Advisory.", "the broker took the login, but not the connection",
     GRANT_ADVISORIES ", and restart the broker, which until then takes this gateway's name to be in use"},
    {"amqp:unauthorized-access", "the broker refused the login", "check \"user\" and \"password\""},
    {"idle timeout value", "the broker will not send heartbeats so often",
     "set \"idle_timeout\" to at least twice the broker's minimum"},
    {"vhost", "the broker refused the virtual host", "check \"vhost\", and the user's permissions on it"},
    {"local-idle-timeout", "the broker went silent", "check the network, and the load on the broker"},
    {"Connection refused", "nothing listens there", "start the broker, or correct its \"url\""},
    {"unreachable", "the host cannot be reached", "check the network, and the broker's \"url\""},
    {"No route to host", "the host cannot be reached", "check the network, and the broker's \"url\""},
};

/* Artemis calls many of its refusals internal errors, so only their words tell. Each sign has a character
 * that no client can put in an address. */
static const symptom link_symptoms[] = {
    {"authorized to create: topic://ActiveMQ.Advisory.", NULL, GRANT_ADVISORIES, 403},
    {"authorized to create: temp-", GRANT_ON_CLASSIC("admin", "tempDestinationAuthorizationEntry")},
    {"authorized to read from: temp-", GRANT_ON_CLASSIC("read", "tempDestinationAuthorizationEntry")},
    {"authorized to write to: temp-", GRANT_ON_CLASSIC("write", "tempDestinationAuthorizationEntry")},
    {"authorized to create: ", NULL, "create it on the broker, or give the gateway's group \"admin\" on it",
     403},
    {"authorized to read from: ", GRANT_ON_CLASSIC("read", "authorizationEntry for it")},
    {"authorized to write to: ", GRANT_ON_CLASSIC("write", "authorizationEntry for it")},
    {"permission='SEND'", GRANT_ON_ARTEMIS("send")},
    {"permission='CONSUME'", GRANT_ON_ARTEMIS("consume")},
    {"permission='CREATE_ADDRESS'", GRANT_ON_ARTEMIS("createAddress")},
    {"permission='CREATE_DURABLE_QUEUE'", GRANT_ON_ARTEMIS("createDurableQueue")},
    {"permission='DELETE_DURABLE_QUEUE'", GRANT_ON_ARTEMIS("deleteDurableQueue")},
    {"permission='CREATE_NON_DURABLE_QUEUE'", GRANT_ON_ARTEMIS("createNonDurableQueue")},
    {"AMQ119002: ", NULL, CREATE_IT, 404},
    {"AMQ119010: ", NULL, CREATE_IT "; a wildcard needs an address too, such as A.*.# for A.**", 404},
    {"is not configured for topic support", NULL, "make the address multicast, or use \"queue\"", 404},
    {"is not configured for queue support", NULL, "make the address anycast, or use \"topic\"", 404},
    {"access to topic '", NULL, "allow the key with \"rabbitmqctl set_topic_permissions\"", 403},
    {"configure access to ", GRANT_ON_RABBITMQ("configure")},
    {"write access to ", GRANT_ON_RABBITMQ("write")},
    {"read access to ", GRANT_ON_RABBITMQ("read")},
    /* RabbitMQ 3.10 does not say which permission it missed. */
    {"ACCESS_REFUSED - access to exchange", NULL,
     "give the user permission on it: \"read\" to subscribe, and \"write\" to publish", 403},
    {"ACCESS_REFUSED - access to queue", NULL,
     "give the user the \"read\" permission on it, and on a queue that the gateway makes also \"configure\" "
     "and \"write\"",
     403},
    {"amqp:unauthorized-access", NULL, "give the gateway's user that permission on the broker", 403},
    {"amqp:not-found", NULL, CREATE_IT, 404},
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

static void describe(pn_condition_t *condition, const char *cause, const char *fix, cgw_error *out)
{
    cgw_fail(out, "%s", cause);
    if (pn_condition_is_set(condition)) {
        const char *description = or_empty(pn_condition_get_description(condition));
        int len = (int)strcspn(description, "\r\n");
        cgw_fail(out, "%s (%s%s%.*s)", out->text, pn_condition_get_name(condition), len ? ": " : "",
                 len < QUOTE_MAX ? len : QUOTE_MAX, description);
    }
    if (fix)
        cgw_fail(out, "%s; %s", out->text, fix);
}

static bool is_address(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

static bool mentions(pn_condition_t *condition, const char *words)
{
    return strstr(or_empty(pn_condition_get_description(condition)), words);
}

static const char *fix_for_mechanism(const cgw_broker *broker)
{
    if (!broker->user)
        return "set \"user\" and \"password\"";
    return "the gateway sends a password with PLAIN, and has neither SCRAM nor Kerberos: allow PLAIN on a "
           "TLS port (\"saslMechanisms\" on Artemis), or log in with \"cert\" and \"key\" instead of "
           "\"user\"";
}

void cgw_diagnose_connection(pn_condition_t *condition, const cgw_broker *broker, const cgw_broker_url *url,
                             bool was_open, cgw_error *out)
{
    const symptom *found = NULL;
    if (mentions(condition, "protocol header got"))
        found = look_up(condition, wrong_protocols, CGW_COUNT(wrong_protocols));
    if (found && found->cause) {
        cgw_fail(out, "%s; %s", found->cause, found->fix);
        return;
    }
    found = look_up(condition, connection_symptoms, CGW_COUNT(connection_symptoms));
    if (mentions(condition, "mech=none")) /* the broker offers no mechanism that we allow */
        describe(condition, "the broker offers no way of logging in that fits", fix_for_mechanism(broker),
                 out);
    else if (found == &connection_symptoms[0] && is_address(url->endpoint.host))
        describe(condition, "a certificate is checked against a host name, never an IP address",
                 "use the name that the broker's certificate lists in \"url\"", out);
    else if (found && !(was_open && cgw_condition_is(condition, "proton:io")))
        describe(condition, found->cause, found->fix, out);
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
const char *cgw_diagnose_silence(const cgw_broker *broker)
{
    if (broker->vhost)
        return "the broker did not answer in time; check \"vhost\", and the user's permissions on it";
    return "the broker did not answer in time; its own log may say why";
}

cgw_fault cgw_diagnose_link(pn_condition_t *condition, const char *what, cgw_error *space)
{
    const symptom *found = look_up(condition, link_symptoms, CGW_COUNT(link_symptoms));
    describe(condition, what, found ? found->fix : NULL, space);
    return (cgw_fault){space->text, .refusal = found ? found->refusal : 0};
}

/* Classic says no more of a bad selector than that some field is invalid. */
cgw_fault cgw_diagnose_selecting_link(pn_condition_t *condition, const char *what, cgw_error *space)
{
    cgw_fault fault = cgw_diagnose_link(condition, what, space);
    if (cgw_condition_is(condition, "amqp:invalid-field"))
        describe(condition, what, "correct the route's \"selector\"", space);
    return fault;
}

bool cgw_condition_is(pn_condition_t *condition, const char *name)
{
    return strcmp(or_empty(pn_condition_get_name(condition)), name) == 0;
}
