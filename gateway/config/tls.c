#include "config/tls.h"

#include <errno.h>
#include <gnutls/gnutls.h>

#include "base/buf.h"

enum { ROUND_TRIPS_MAX = 8 };

/* The client or the server of the trial. */
typedef struct endpoint {
    gnutls_session_t session;
    gnutls_certificate_credentials_t credentials;
    struct endpoint *peer;
    cgw_buf input;
    size_t offset;
    int result; /* of its last step: 0 once the handshake is done */
} endpoint;

static ssize_t push(gnutls_transport_ptr_t context, const void *bytes, size_t len)
{
    cgw_buf_add(&((endpoint *)context)->peer->input, (cgw_text){bytes, len});
    return (ssize_t)len;
}

static int has_input(gnutls_transport_ptr_t context, unsigned wait_ms)
{
    (void)wait_ms;
    const endpoint *self = context;
    return self->offset < self->input.len;
}

static ssize_t pull(gnutls_transport_ptr_t context, void *to, size_t room)
{
    endpoint *self = context;
    size_t len = self->input.len - self->offset < room ? self->input.len - self->offset : room;
    if (!len) {
        gnutls_transport_set_errno(self->session, EAGAIN);
        return -1;
    }
    memcpy(to, self->input.at + self->offset, len);
    self->offset += len;
    return (ssize_t)len;
}

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

/* The one with a certificate is the server. Returns a GnuTLS code. */
static int start(endpoint *self, const char *cert, const char *key)
{
    int code = gnutls_certificate_allocate_credentials(&self->credentials);
    if (code >= 0 && cert) {
        gnutls_datum_t pair[] = {datum_of(cert), datum_of(key)};
        code = gnutls_certificate_set_x509_key_mem(self->credentials, pair, pair + 1, GNUTLS_X509_FMT_PEM);
    }
    if (code >= 0)
        code = gnutls_init(&self->session, GNUTLS_NONBLOCK | (cert ? GNUTLS_SERVER : GNUTLS_CLIENT));
    if (code >= 0)
        code = gnutls_priority_set_direct(self->session, CGW_TLS_PRIORITIES, NULL);
    if (code >= 0)
        code = gnutls_credentials_set(self->session, GNUTLS_CRD_CERTIFICATE, self->credentials);
    if (code < 0)
        return code;
    gnutls_transport_set_ptr(self->session, self);
    gnutls_transport_set_push_function(self->session, push);
    gnutls_transport_set_pull_function(self->session, pull);
    gnutls_transport_set_pull_timeout_function(self->session, has_input);
    return GNUTLS_E_AGAIN;
}

static void finish(endpoint *self)
{
    if (self->session)
        gnutls_deinit(self->session);
    if (self->credentials)
        gnutls_certificate_free_credentials(self->credentials);
    cgw_buf_free(&self->input);
}

const char *cgw_tls_try(const char *cert, const char *key)
{
    endpoint client = {0};
    endpoint server = {.peer = &client};
    client.peer = &server;
    client.result = start(&client, NULL, NULL);
    server.result = start(&server, cert, key);
    endpoint *next = &client;
    for (int steps = 0; steps < 2 * ROUND_TRIPS_MAX; steps++, next = next->peer)
        if (next->result == GNUTLS_E_AGAIN)
            next->result = gnutls_handshake(next->session);
    /* The side that did not fail is left waiting. */
    int code = server.result && client.result == GNUTLS_E_AGAIN ? server.result : client.result;
    code = code ? code : server.result;
    finish(&client);
    finish(&server);
    return code ? gnutls_strerror(code) : NULL;
}
