#include "http/mhd_private.h"

#include <assert.h>
#include <gnutls/gnutls.h>
#include <malloc.h>
#include <microhttpd.h>

/* How struct MHD_Connection starts. */
typedef struct links {
    void *next_ready, *prev_ready;
    struct links *next, *prev;
    void *next_timeout, *prev_timeout;
    cgw_mhd_daemon *daemon;
} links;

/* Members that lie side by side. */
typedef struct {
    links *head, *tail;
} list_ends;
typedef struct {
    int fd, is_not_ip;
} socket_state;

enum { UNKNOWN = -1, YES = 1 };
enum { TLS_INIT = 1, TLS_CONNECTED = 3 };

/* The first is in the daemon, and the rest in the connection. */
static struct {
    size_t suspended, context, socket, receiver, session, tls_state;
} offsets;

#define MEMBER(type, owner, name) ((type *)((char *)(owner) + offsets.name))

void cgw_mhd_private_suspend(cgw_mhd_connection *mhd)
{
    links *self = (links *)mhd;
    list_ends *list = MEMBER(list_ends, self->daemon, suspended);
    MHD_suspend_connection(mhd);
    assert(list->head == self);
    list->head = self->next;
    *(self->next ? &self->next->prev : &list->tail) = NULL;
    self->next = NULL;
}

void cgw_mhd_private_resume(cgw_mhd_connection *mhd)
{
    links *self = (links *)mhd;
    list_ends *list = MEMBER(list_ends, self->daemon, suspended);
    self->next = list->head;
    *(self->next ? &self->next->prev : &list->tail) = self;
    list->head = self;
    MHD_resume_connection(mhd);
}

cgw_mhd_receiver *cgw_mhd_private_set_receiver(cgw_mhd_connection *mhd, cgw_mhd_receiver *receiver)
{
    cgw_mhd_receiver *before = *MEMBER(cgw_mhd_receiver *, mhd, receiver);
    *MEMBER(cgw_mhd_receiver *, mhd, receiver) = receiver;
    return before;
}

/* On a TCP socket the library would cork and uncork around each response. */
void cgw_mhd_private_give_session(cgw_mhd_connection *mhd, gnutls_session_t session)
{
    gnutls_deinit(*MEMBER(gnutls_session_t, mhd, session));
    *MEMBER(gnutls_session_t, mhd, session) = session;
    *MEMBER(int, mhd, tls_state) = TLS_CONNECTED;
    MEMBER(socket_state, mhd, socket)->is_not_ip = YES;
}

static ssize_t receive_end(cgw_mhd_connection *mhd, void *to, size_t room)
{
    (void)mhd, (void)to, (void)room;
    return 0;
}

/* A suspended connection is in no epoll, and with MHD_USE_TURBO a close writes nothing. */
void cgw_mhd_private_release(cgw_mhd_connection *mhd)
{
    MEMBER(socket_state, mhd, socket)->fd = MHD_INVALID_SOCKET;
    *MEMBER(gnutls_session_t, mhd, session) = NULL;
    cgw_mhd_private_set_receiver(mhd, receive_end);
    cgw_mhd_private_resume(mhd);
}

struct cgw_connection *cgw_mhd_private_context(const cgw_mhd_connection *mhd)
{
    return *MEMBER(void *, mhd, context);
}

void cgw_mhd_private_forget_context(cgw_mhd_connection *mhd)
{
    *MEMBER(void *, mhd, context) = NULL;
}

/* Where `value` first is in a block from malloc(), at or after `from`. 0 if it is not there. */
static size_t find(void *block, size_t from, const void *value, size_t size)
{
    for (size_t at = from; at + size <= malloc_usable_size(block); at += sizeof(int))
        if (memcmp((char *)block + at, value, size) == 0)
            return at;
    return 0;
}

typedef struct {
    cgw_mhd_connection *mhd;
    bool is_suspended;
} trial;

static void note_trial_connection(void *context, struct MHD_Connection *mhd, void **socket_context,
                                  enum MHD_ConnectionNotificationCode change)
{
    ((trial *)context)->mhd = change == MHD_CONNECTION_NOTIFY_STARTED ? mhd : NULL;
    offsets.context = (size_t)((char *)socket_context - (char *)mhd);
}

static ssize_t receive_trial_request(cgw_mhd_connection *mhd, void *to, size_t room)
{
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    assert(room >= sizeof request);
    memcpy(to, request, sizeof request);
    cgw_mhd_private_set_receiver(mhd, receive_end);
    return sizeof request - 1;
}

static enum MHD_Result hold_trial_request(void *context, struct MHD_Connection *mhd, const char *path,
                                          const char *method, const char *version, const char *upload,
                                          size_t *upload_size, void **request)
{
    (void)path, (void)method, (void)version, (void)upload, (void)request;
    *upload_size = 0;
    MHD_suspend_connection(mhd);
    ((trial *)context)->is_suspended = true;
    return MHD_YES;
}

/* A TLS daemon does not start without a source of certificates. The trial has no handshake. */
static int refuse_certificate(void)
{
    return -1;
}

/* The receiver comes just before the session, or before the handle of an upgrade. */
static bool find_in_connection(cgw_mhd_connection *mhd, const cgw_mhd_daemon *daemon, int fd)
{
    void *session = cgw_mhd_tls_session(mhd);
    offsets.socket = find(mhd, sizeof(links), &(socket_state){fd, UNKNOWN}, sizeof(socket_state));
    offsets.session = find(mhd, sizeof(links), (void *)&session, sizeof session);
    offsets.tls_state = find(mhd, offsets.session + sizeof session, &(int){TLS_INIT}, sizeof(int));
    size_t places = MHD_is_feature_supported(MHD_FEATURE_UPGRADE) == MHD_YES ? 2 : 1;
    offsets.receiver = offsets.session - places * sizeof(void *);
    return ((links *)mhd)->daemon == daemon && offsets.socket && offsets.session && offsets.tls_state;
}

/* The request arrives only if the receiver and the state of TLS are where they seem to be. */
static bool find_in_daemon(trial *tried, cgw_mhd_daemon *daemon)
{
    links *self = (links *)tried->mhd;
    *MEMBER(int, self, tls_state) = TLS_CONNECTED;
    cgw_mhd_private_set_receiver(tried->mhd, receive_trial_request);
    MHD_run(daemon);
    if (!tried->is_suspended)
        return false;
    offsets.suspended = find(daemon, 0, &(list_ends){self, self}, sizeof(list_ends));
    MHD_resume_connection(tried->mhd);
    return offsets.suspended != 0;
}

bool cgw_mhd_private_find(unsigned fast_flags)
{
    trial tried = {0};
    cgw_mhd_daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TLS | fast_flags, 0,
        NULL, NULL, hold_trial_request, &tried, MHD_OPTION_NOTIFY_CONNECTION, note_trial_connection, &tried,
        MHD_OPTION_HTTPS_CERT_CALLBACK, refuse_certificate, MHD_OPTION_END);
    if (!daemon)
        return false;
    struct sockaddr_in address = {.sin_family = AF_INET};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_found = fd >= 0 &&
                    MHD_add_connection(daemon, fd, (struct sockaddr *)&address, sizeof address) == MHD_YES &&
                    tried.mhd && find_in_connection(tried.mhd, daemon, fd) && find_in_daemon(&tried, daemon);
    MHD_stop_daemon(daemon);
    return is_found;
}
