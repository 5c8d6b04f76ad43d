#include "broker/amqp10/dial.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

struct cgw_dial {
    pthread_t thread;
    bool has_thread;
    /* Whichever side leaves RESOLVING first decides who frees: only a lookup is too slow to wait for. */
    _Atomic enum { RESOLVING, FINISHING, DONE, ABANDONED } state;
    pn_proactor_t *proactor;
    cgw_config *config;
    const cgw_broker *broker;
    cgw_endpoint endpoint;
    bool tls;
    cgw_dial_result result;
};

static void resolve(const cgw_endpoint *endpoint, cgw_dial_result *result)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    int status = getaddrinfo(endpoint->host, NULL, &hints, &found);
    if (status != 0) {
        cgw_fail(&result->fault,
                 "cannot resolve the name \"%s\" (%s); check the host in the broker's \"url\"",
                 endpoint->host, gai_strerror(status));
        return;
    }
    for (struct addrinfo *at = found; at && result->count < CGW_DIAL_ADDRESSES_MAX; at = at->ai_next) {
        char host[64];
        if (getnameinfo(at->ai_addr, at->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0)
            (void)snprintf(result->addresses[result->count++], sizeof result->addresses[0], "%s:%u", host,
                           endpoint->port);
    }
    freeaddrinfo(found);
}

/* Without a `ca`, a client domain trusts the system's authorities. */
static bool load_tls(const cgw_broker *broker, cgw_dial_result *result)
{
    pn_ssl_domain_t *tls = result->tls = pn_ssl_domain(PN_SSL_MODE_CLIENT);
    if (!tls)
        return cgw_fail(&result->fault, "cannot set up TLS; check that qpid-proton was built with OpenSSL");
    if (broker->ca && pn_ssl_domain_set_trusted_ca_db(tls, broker->ca) != 0)
        return cgw_fail(&result->fault, "cannot read certificates from %s; \"ca\" must name a PEM file",
                        broker->ca);
    if (broker->cert && pn_ssl_domain_set_credentials(tls, broker->cert, broker->key, "") != 0)
        return cgw_fail(&result->fault,
                        "cannot use %s; \"cert\" and \"key\" must be a pair of PEM files, and "
                        "the key must have no passphrase",
                        broker->cert);
    return true;
}

static void destroy(cgw_dial *dial)
{
    if (dial->result.tls)
        pn_ssl_domain_free(dial->result.tls);
    cgw_config_unref(dial->config);
    free(dial->endpoint.host);
    free(dial);
}

static void *run(void *argument)
{
    cgw_dial *dial = argument;
    resolve(&dial->endpoint, &dial->result);
    if (atomic_exchange(&dial->state, FINISHING) == ABANDONED) {
        destroy(dial);
        return NULL;
    }
    if (dial->result.count && dial->tls && !load_tls(dial->broker, &dial->result))
        dial->result.count = 0;
    atomic_store(&dial->state, DONE);
    pn_proactor_interrupt(dial->proactor);
    return NULL;
}

cgw_dial *cgw_dial_start(pn_proactor_t *proactor, cgw_config *config, const cgw_broker *broker,
                         const cgw_broker_url *url)
{
    cgw_dial *dial = CGW_NEW(cgw_dial);
    *dial = (cgw_dial){.proactor = proactor,
                       .config = cgw_config_ref(config),
                       .broker = broker,
                       .endpoint = {cgw_strdup(url->endpoint.host), url->endpoint.port},
                       .tls = url->tls};
    int status = pthread_create(&dial->thread, NULL, run, dial);
    dial->has_thread = status == 0;
    if (!dial->has_thread) {
        cgw_fail(&dial->result.fault, "cannot start a thread (%s); raise the limit on processes",
                 strerror(status));
        atomic_store(&dial->state, DONE);
        pn_proactor_interrupt(proactor);
    }
    return dial;
}

const cgw_dial_result *cgw_dial_poll(cgw_dial *dial)
{
    return atomic_load(&dial->state) == DONE ? &dial->result : NULL;
}

void cgw_dial_free(cgw_dial *dial)
{
    if (!dial)
        return;
    pthread_t thread = dial->thread;
    if (atomic_exchange(&dial->state, ABANDONED) == RESOLVING) {
        pthread_detach(thread);
        return;
    }
    if (dial->has_thread)
        pthread_join(thread, NULL);
    destroy(dial);
}
