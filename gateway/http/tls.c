#include "http/tls.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "config/tls.h"

/* GnuTLS derives a new ticket key from the secret every three lifetimes, and still reads the one before. */
enum { TICKET_LIFETIME_S = 6 * 3600 };
enum { RECORD_MAX = 16 << 10, PARTS_MAX = 32 };

struct cgw_tls_credentials {
    size_t references;
    gnutls_certificate_credentials_t certificate;
    gnutls_priority_t priorities;
};

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

cgw_tls_credentials *cgw_tls_credentials_new(const cgw_config *config)
{
    cgw_tls_credentials *made = CGW_NEW(cgw_tls_credentials);
    made->references = 1;
    gnutls_datum_t cert = datum_of(config->tls.cert);
    gnutls_datum_t key = datum_of(config->tls.key);
    if (gnutls_certificate_allocate_credentials(&made->certificate) >= 0 &&
        gnutls_certificate_set_x509_key_mem(made->certificate, &cert, &key, GNUTLS_X509_FMT_PEM) >= 0 &&
        gnutls_priority_init(&made->priorities, CGW_TLS_PRIORITIES, NULL) >= 0)
        return made;
    cgw_tls_credentials_unref(made);
    return NULL;
}

void cgw_tls_credentials_unref(cgw_tls_credentials *credentials)
{
    if (!credentials || --credentials->references)
        return;
    if (credentials->certificate)
        gnutls_certificate_free_credentials(credentials->certificate);
    gnutls_priority_deinit(credentials->priorities);
    free(credentials);
}

static gnutls_datum_t ticket_secret;

static void make_ticket_secret(void)
{
    gnutls_session_ticket_key_generate(&ticket_secret);
}

/* A handshake ends for the server with the client's Finished. */
static int count_handshake(gnutls_session_t session, unsigned type, unsigned when, unsigned is_incoming,
                           const gnutls_datum_t *message)
{
    (void)type, (void)when, (void)message;
    cgw_worker_stats *stats = gnutls_db_get_ptr(session);
    if (is_incoming) {
        cgw_count_own(&stats->tls_handshakes, 1);
        cgw_count_own(&stats->tls_resumptions, gnutls_session_is_resumed(session) != 0);
    }
    return 0;
}

void cgw_tls_offer_resumption(gnutls_session_t session, cgw_worker_stats *stats)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_ticket_secret);
    gnutls_db_set_cache_expiration(session, TICKET_LIFETIME_S);
    gnutls_session_ticket_enable_server(session, &ticket_secret);
    gnutls_db_set_ptr(session, stats); /* the other pointer is libmicrohttpd's, and there is no database */
    gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST, count_handshake);
}

/* During cgw_tls_decrypt, the records that are left. By itself GnuTLS makes two system calls for each. */
static _Thread_local cgw_text *read_ahead;

static ssize_t pull(gnutls_transport_ptr_t fd, void *to, size_t room)
{
    if (!read_ahead)
        return recv((int)(intptr_t)fd, to, room, 0);
    size_t len = MIN(room, read_ahead->len);
    memcpy(to, read_ahead->at, len);
    *read_ahead = (cgw_text){read_ahead->at + len, read_ahead->len - len};
    errno = EAGAIN;
    return len ? (ssize_t)len : -1;
}

/* GnuTLS takes `unsent` for written. What the socket refuses of it goes first when GnuTLS tries again. */
static ssize_t push_joined(gnutls_transport_ptr_t context, const giovec_t *parts, int count)
{
    cgw_tls *tls = context;
    cgw_buf *unsent = &tls->unsent;
    if (tls->joins_next) {
        tls->joins_next = false;
        cgw_buf_add(unsent, (cgw_text){parts->iov_base, parts->iov_len});
        return (ssize_t)parts->iov_len;
    }
    struct iovec joined[1 + PARTS_MAX] = {{unsent->at, unsent->len}};
    struct msghdr message = {.msg_iov = joined, .msg_iovlen = 1 + MIN((size_t)count, PARTS_MAX)};
    memcpy(joined + 1, parts, (message.msg_iovlen - 1) * sizeof *parts);
    ssize_t sent = sendmsg(tls->fd, &message, MSG_NOSIGNAL);
    if (sent < 0 || !unsent->len)
        return sent;
    ssize_t beyond = sent - (ssize_t)unsent->len;
    if (beyond < 0) {
        unsent->len -= (size_t)sent;
        memmove(unsent->at, unsent->at + sent, unsent->len);
    } else {
        cgw_buf_free(unsent);
    }
    errno = EAGAIN;
    return beyond > 0 ? beyond : -1;
}

bool cgw_tls_start(cgw_tls *tls, cgw_tls_credentials *credentials, int fd)
{
    if (gnutls_init(&tls->session, GNUTLS_SERVER | GNUTLS_NONBLOCK) < 0) {
        tls->session = NULL;
        return false;
    }
    gnutls_session_t session = tls->session;
    tls->fd = fd;
    credentials->references++;
    gnutls_session_set_ptr(session, credentials);
    gnutls_transport_set_int(session, fd);
    gnutls_transport_set_ptr2(session, gnutls_transport_get_ptr(session), tls);
    gnutls_transport_set_pull_function(session, pull);
    gnutls_transport_set_vec_push_function(session, push_joined);
    gnutls_handshake_set_timeout(session, 0); /* the connection has a deadline */
    gnutls_datum_t protocols[] = {datum_of("http/1.1"), datum_of("http/1.0")};
    return gnutls_priority_set(session, credentials->priorities) >= 0 &&
           gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials->certificate) >= 0 &&
           gnutls_alpn_set_protocols(session, protocols, CGW_COUNT(protocols), 0) >= 0;
}

/* Nothing after the handshake needs them, as the gateway never renegotiates. */
static void drop_credentials(gnutls_session_t session)
{
    gnutls_credentials_clear(session);
    cgw_tls_credentials_unref(gnutls_session_get_ptr(session));
    gnutls_session_set_ptr(session, NULL);
}

static bool would_block(ssize_t code)
{
    return code == GNUTLS_E_AGAIN || code == GNUTLS_E_INTERRUPTED;
}

bool cgw_tls_handshake(cgw_tls *tls)
{
    int code = gnutls_handshake(tls->session);
    tls->is_established = code == GNUTLS_E_SUCCESS;
    if (tls->is_established)
        drop_credentials(tls->session);
    else if (!would_block(code))
        gnutls_alert_send_appropriate(tls->session, code);
    return tls->is_established || would_block(code);
}

bool cgw_tls_handshake_has_input(const cgw_tls *tls)
{
    int unread = 0;
    return gnutls_record_get_direction(tls->session) == 0 && ioctl(tls->fd, FIONREAD, &unread) == 0 &&
           unread > 0;
}

/* GnuTLS says that it would block after a record without data, too. */
bool cgw_tls_decrypt(cgw_tls *tls, cgw_text records, cgw_buf *to)
{
    char cleartext[RECORD_MAX];
    bool is_open = true;
    read_ahead = &records;
    while (is_open && records.len) {
        size_t before = records.len;
        ssize_t got = gnutls_record_recv(tls->session, cleartext, sizeof cleartext);
        if (got > 0)
            cgw_buf_add(to, (cgw_text){cleartext, (size_t)got});
        else
            is_open = would_block(got) && records.len < before;
    }
    read_ahead = NULL;
    return is_open;
}

bool cgw_tls_has_pending(const cgw_tls *tls)
{
    return tls->session && gnutls_record_check_pending(tls->session);
}

void cgw_tls_free(cgw_tls *tls)
{
    if (tls->session) {
        drop_credentials(tls->session);
        gnutls_deinit(tls->session);
    }
    cgw_buf_free(&tls->unsent);
}
