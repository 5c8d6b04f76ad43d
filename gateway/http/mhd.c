#include "http/mhd.h"

#include <limits.h>
#include <microhttpd.h>

#include "config/tls.h"

_Static_assert(CGW_HEADER == (int)MHD_HEADER_KIND && CGW_COOKIE == (int)MHD_COOKIE_KIND &&
                   CGW_QUERY == (int)MHD_GET_ARGUMENT_KIND &&
                   CGW_BODY_END == MHD_CONTENT_READER_END_OF_STREAM &&
                   CGW_BODY_FAILED == MHD_CONTENT_READER_END_WITH_ERROR,
               "mhd.h repeats the library's constants");

const char *cgw_mhd_version(void)
{
    return MHD_get_version();
}

/* The library gives paths as C strings, which an escaped NUL would cut short. No name or JSON has 0xFF. */
static size_t unescape(void *unused, struct MHD_Connection *mhd, char *text)
{
    (void)unused, (void)mhd;
    size_t len = MHD_http_unescape(text);
    for (char *nul = text; (nul = memchr(nul, '\0', len - (size_t)(nul - text)));)
        *nul = (char)0xFF;
    return len;
}

/* The library takes no context with a new socket, but it keeps the client's address, for which we have no
 * other use. So the address holds the pointer. */
bool cgw_mhd_add(cgw_mhd_daemon *daemon, int fd, struct cgw_connection *connection)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6};
    memcpy(&address.sin6_addr, (void *)&connection, sizeof(void *));
    return MHD_add_connection(daemon, fd, (struct sockaddr *)&address, sizeof address) == MHD_YES;
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **connection,
                          enum MHD_ConnectionNotificationCode change)
{
    const cgw_mhd_handlers *handlers = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        const void *address = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
        memcpy((void *)connection, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(void *));
        handlers->started(*connection, mhd);
    } else if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        handlers->closed(*connection);
    }
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *mhd, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **connection)
{
    (void)version;
    const cgw_mhd_handlers *handlers = context;
    cgw_text body = {upload, *upload_size};
    cgw_request_part part = !*connection ? CGW_PART_HEAD : body.len ? CGW_PART_BODY : CGW_PART_END;
    if (part == CGW_PART_HEAD)
        *connection = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    *upload_size = 0;
    return handlers->request(*connection, part, method, path, body) ? MHD_YES : MHD_NO;
}

static void on_completed(void *context, struct MHD_Connection *mhd, void **connection,
                         enum MHD_RequestTerminationCode how)
{
    (void)mhd;
    const cgw_mhd_handlers *handlers = context;
    if (*connection)
        handlers->completed(*connection, how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
}

cgw_mhd_daemon *cgw_mhd_start(const cgw_config *config, size_t pool_size, unsigned fast_flags,
                              const cgw_mhd_handlers *handlers)
{
    /* The fast path does its own upgrades, which spares each daemon a descriptor. */
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK | (fast_flags ? fast_flags : MHD_ALLOW_UPGRADE);
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, config->tls.cert},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, config->tls.key},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, CGW_TLS_PRIORITIES},
                                   {MHD_OPTION_END, 0, NULL}};
    if (config->tls.cert)
        flags |= MHD_USE_TLS;
    else
        tls[0].option = MHD_OPTION_END;
    return MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, (void *)handlers, MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, pool_size, MHD_OPTION_NOTIFY_CONNECTION, on_connection, handlers,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, handlers, MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
}

void cgw_mhd_stop(cgw_mhd_daemon *daemon)
{
    MHD_stop_daemon(daemon);
}

int cgw_mhd_descriptor(cgw_mhd_daemon *daemon)
{
    return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

void cgw_mhd_run(cgw_mhd_daemon *daemon)
{
    MHD_run(daemon);
}

bool cgw_mhd_has_work(cgw_mhd_daemon *daemon)
{
    MHD_UNSIGNED_LONG_LONG wait_ms = 1;
    return MHD_get_timeout(daemon, &wait_ms) == MHD_YES && wait_ms == 0;
}

void cgw_mhd_suspend(cgw_mhd_connection *mhd)
{
    MHD_suspend_connection(mhd);
}

void cgw_mhd_resume(cgw_mhd_connection *mhd)
{
    MHD_resume_connection(mhd);
}

struct gnutls_session_int *cgw_mhd_tls_session(cgw_mhd_connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

void cgw_mhd_set_timeout(cgw_mhd_connection *mhd, unsigned seconds)
{
    MHD_set_connection_option(mhd, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}

const char *cgw_mhd_value(cgw_mhd_connection *mhd, cgw_value_kind kind, const char *name)
{
    return MHD_lookup_connection_value(mhd, (enum MHD_ValueKind)kind, name);
}

typedef struct {
    cgw_value_visitor *visit;
    void *context;
} visitor;

static enum MHD_Result visit_value(void *context, enum MHD_ValueKind kind, const char *name, size_t name_len,
                                   const char *value, size_t len)
{
    (void)kind;
    const visitor *to = context;
    to->visit(to->context, (cgw_text){name, name_len}, (cgw_text){value, len});
    return MHD_YES;
}

void cgw_mhd_each_value(cgw_mhd_connection *mhd, cgw_value_kind kind, cgw_value_visitor *visit, void *context)
{
    MHD_get_connection_values_n(mhd, (enum MHD_ValueKind)kind, visit_value, &(visitor){visit, context});
}

size_t cgw_mhd_head_size(cgw_mhd_connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
}

cgw_response *cgw_response_of_text(cgw_text copied)
{
    return MHD_create_response_from_buffer(copied.len, (void *)copied.at, MHD_RESPMEM_MUST_COPY);
}

cgw_response *cgw_response_of_file(int fd, uint64_t size)
{
    return MHD_create_response_from_fd64(size, fd);
}

cgw_response *cgw_response_of_reader(uint64_t size, size_t block, cgw_body_reader *read, void *context,
                                     void (*free_context)(void *context))
{
    return MHD_create_response_from_callback(size == CGW_SIZE_UNKNOWN ? MHD_SIZE_UNKNOWN : size, block, read,
                                             context, free_context);
}

cgw_response *cgw_response_of_upgrade(cgw_upgrade_handler *upgraded, void *context)
{
    return MHD_create_response_for_upgrade(upgraded, context);
}

void cgw_response_add_header(cgw_response *response, const char *name, const char *value)
{
    if (response && value)
        MHD_add_response_header(response, name, value);
}

bool cgw_mhd_respond(cgw_mhd_connection *mhd, int status, cgw_response *response)
{
    if (!response)
        return false;
    bool is_queued = MHD_queue_response(mhd, (unsigned)status, response) == MHD_YES;
    MHD_destroy_response(response);
    return is_queued;
}

void cgw_mhd_end_upgrade(cgw_mhd_upgrade *upgrade)
{
    MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
}
