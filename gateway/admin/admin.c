#include "admin/admin.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "admin/fleet.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/listen.h"
#include "base/turn.h"
#include "ipc/main_threads.h"

enum {
    CONNECTIONS_MAX = 256,
    IDLE_TIMEOUT_S = 10,
    BODY_MAX = 16 << 10,
    QUERY_WAIT_MS = 3000,
    FLEET_WAIT_MS = CGW_FLEET_WAIT_MS + 1000,
    KEEPER_WAIT_MS = 30000,
    UNANSWERED_MAX = 4096, /* events to workers, which would pile up before one that is stuck */
    TICK_MS = 500,         /* how late a time-out may be */
};

struct cgw_admin {
    cgw_api api;
    cgw_ipc *ipc;
    struct MHD_Daemon *daemon;
    int wake_fd;
    pthread_t thread;
    bool started, stopping;
    cgw_list waiting; /* of requests that are suspended until their query ends, or the keeper answers */
    uint64_t last_query_id;
    unsigned unanswered;
};

/* One request, from its head to the end of its response. */
typedef struct {
    cgw_api_request request;
    struct MHD_Connection *connection;
    cgw_list link;
    cgw_admin_kind question;
    cgw_query query; /* has an id once the workers were asked */
    uint64_t ticket; /* not 0 once the keeper was asked */
    cgw_revocation_answer *answer;
    cgw_fleet_query fleet;
    int64_t deadline_ms;
    struct in6_addr address;
    cgw_buf body;
} request_context;

static enum MHD_Result respond(struct MHD_Connection *connection, cgw_api_reply reply)
{
    size_t len = reply.body.len;
    char *body = cgw_buf_take(&reply.body);
    struct MHD_Response *response = MHD_create_response_from_buffer(len, body, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply.type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                            "frame-ancestors 'none'; require-trusted-types-for 'script'");
    if (reply.status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"cometgw\"");
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *argument(const cgw_api_request *request, const char *name)
{
    struct MHD_Connection *connection = CGW_OWNER(request, request_context, request)->connection;
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value ? value : "";
}

static struct in6_addr address_of(struct MHD_Connection *connection)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    if (peer->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)(const void *)peer)->sin6_addr;
    return (struct in6_addr){
        .s6_addr32 = {0, 0, htonl(0xffff),
                      ((const struct sockaddr_in *)(const void *)peer)->sin_addr.s_addr}};
}

static request_context *request_context_new(struct MHD_Connection *connection, const char *method,
                                            const char *path)
{
    cgw_admin_headers headers = {
        .authorization = header(connection, "Authorization"),
        .host = header(connection, "Host"),
        .origin = header(connection, "Origin"),
        .fetch_site = header(connection, "Sec-Fetch-Site"),
        .forwarded = header(connection, "Forwarded") || header(connection, "X-Forwarded-For"),
    };
    request_context *made = CGW_NEW(request_context);
    *made = (request_context){.request = {method, path, headers, argument}, .connection = connection};
    made->address = address_of(connection);
    return made;
}

static enum MHD_Result suspend(cgw_admin *admin, request_context *request, int64_t wait_ms)
{
    request->deadline_ms = cgw_clock_ms() + wait_ms;
    cgw_list_append(&admin->waiting, &request->link);
    MHD_suspend_connection(request->connection);
    return MHD_YES;
}

static bool ask_fleet(cgw_admin *admin, request_context *request, enum cgw_fleet_kind kind,
                      const char *subject)
{
    if (admin->unanswered >= UNANSWERED_MAX)
        return false;
    admin->unanswered++;
    cgw_fleet_query_start(&request->fleet, admin->ipc, ++admin->last_query_id, kind, subject,
                          &request->address);
    return true;
}

static bool has_peers(const cgw_admin *admin, const request_context *request)
{
    return admin->api.config->cluster.topic && strcmp(argument(&request->request, "fleet"), "false") != 0;
}

static enum MHD_Result ask_workers(cgw_admin *admin, request_context *request, const cgw_api_reply *deferred)
{
    if (admin->unanswered >= UNANSWERED_MAX)
        return respond(request->connection, cgw_api_text(503, "a worker has not answered earlier questions"));
    if (has_peers(admin, request))
        ask_fleet(admin, request,
                  deferred->question == CGW_EVENT_INSPECT ? CGW_FLEET_INSPECT : CGW_FLEET_EVICT,
                  deferred->subject);
    admin->unanswered += admin->ipc->worker_count;
    request->question = deferred->question;
    cgw_query_start(&request->query, admin->ipc, deferred->question, ++admin->last_query_id,
                    deferred->subject, &request->address);
    return suspend(admin, request, request->fleet.id ? FLEET_WAIT_MS : QUERY_WAIT_MS);
}

static enum MHD_Result ask_keeper(cgw_admin *admin, request_context *request,
                                  cgw_revocation_request *question)
{
    question->asker = admin->ipc->admin;
    question->id = request->ticket = ++admin->last_query_id;
    question->address = request->address;
    if (!cgw_ipc_ask_keeper(admin->ipc, &question->head))
        return respond(request->connection, cgw_api_text(503, CGW_KEEPER_BUSY.reason));
    return suspend(admin, request, KEEPER_WAIT_MS);
}

static enum MHD_Result serve(cgw_admin *admin, request_context *request)
{
    request->request.body = cgw_buf_text(&request->body);
    cgw_api_reply reply = cgw_api_answer(&admin->api, &request->request);
    if (reply.denial)
        cgw_audit_record(admin->ipc->audit, cgw_audit_outputs(admin->api.config), cgw_clock_wall_ms(),
                         &(cgw_audit_event){CGW_AUDIT_REFUSED, .address = &request->address,
                                            .action = "admin", .status = {(int)reply.status, reply.denial}});
    if (reply.of_fleet)
        return ask_fleet(admin, request, CGW_FLEET_LIST, NULL)
                   ? suspend(admin, request, FLEET_WAIT_MS)
                   : respond(request->connection, cgw_fleet_answer_list(&request->fleet));
    if (reply.for_keeper)
        return ask_keeper(admin, request, reply.for_keeper);
    if (!reply.subject)
        return respond(request->connection, reply);
    enum MHD_Result asked = ask_workers(admin, request, &reply);
    cgw_buf_free(&reply.body);
    return asked;
}

static size_t body_max(const char *path)
{
    return strcmp(path, "/api/revocations") == 0 ? BODY_MAX : 0;
}

/* Called for the head, for each part of a body, at the request's end, and again after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body, size_t *body_len,
                                  void **state)
{
    (void)version;
    cgw_admin *admin = context;
    request_context *current = *state;
    if (!current) {
        *state = request_context_new(connection, method, path);
        const char *length = header(connection, "Content-Length");
        if (length && strtoull(length, NULL, 10) > body_max(path))
            return respond(connection,
                           cgw_api_text(413, "only /api/revocations takes a request body, of up to 16 KB"));
        return MHD_YES;
    }
    if (*body_len) {
        cgw_buf_add(&current->body, (cgw_text){body, *body_len});
        *body_len = 0;
        return current->body.len <= body_max(path) ? MHD_YES : MHD_NO;
    }
    if (current->ticket)
        return respond(connection, cgw_fleet_answer_revocation(&current->fleet, current->answer));
    if (current->query.id)
        return respond(connection,
                       cgw_fleet_answer_query(&current->fleet, current->question, &current->query));
    if (current->fleet.id)
        return respond(connection, cgw_fleet_answer_list(&current->fleet));
    return serve(admin, current);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    request_context *done = *state;
    if (!done)
        return;
    if (done->answer)
        cgw_event_free(&done->answer->head);
    cgw_fleet_query_free(&done->fleet);
    cgw_query_free(&done->query);
    cgw_buf_free(&done->body);
    free(done);
    *state = NULL;
}

static void take_report(cgw_admin *admin, const cgw_admin_event *event)
{
    admin->unanswered--;
    CGW_LIST_EACH (request_context, request, &admin->waiting, link)
        if (request->query.id == event->id)
            cgw_fleet_add_report(&request->query, event->text, admin->ipc->instance);
}

static void take_fleets_answer(cgw_admin *admin, cgw_fleet_event *event)
{
    admin->unanswered--;
    CGW_LIST_EACH (request_context, request, &admin->waiting, link) {
        if (request->fleet.id == event->id) {
            request->fleet.answer = event->text;
            event->text = NULL;
        }
    }
}

/* Takes the event. */
static void take_answer(cgw_admin *admin, cgw_revocation_answer *answer)
{
    CGW_LIST_EACH (request_context, request, &admin->waiting, link) {
        if (request->ticket == answer->id) {
            request->answer = answer;
            bool is_change = strcmp(request->request.method, "POST") == 0 ||
                             strcmp(request->request.method, "DELETE") == 0;
            if (is_change && !answer->status.code && has_peers(admin, request) &&
                ask_fleet(admin, request, CGW_FLEET_CONFIRM, NULL))
                request->deadline_ms = cgw_clock_ms() + FLEET_WAIT_MS;
            return;
        }
    }
    cgw_event_free(&answer->head);
}

static void read_events(cgw_admin *admin)
{
    eventfd_t wakes;
    eventfd_read(admin->wake_fd, &wakes);
    CGW_MAILBOX_EACH (event, admin->ipc->admin) {
        const cgw_main_event *from_main = (cgw_main_event *)event;
        if (event->type == CGW_REVOCATION_ANSWER) {
            take_answer(admin, (cgw_revocation_answer *)event);
            continue;
        }
        if (event->type == CGW_ADMIN_EVENT) {
            take_report(admin, (cgw_admin_event *)event);
        } else if (event->type == CGW_FLEET_EVENT) {
            take_fleets_answer(admin, (cgw_fleet_event *)event);
        } else if (from_main->kind == CGW_EVENT_CONFIG) {
            cgw_config_unref(admin->api.config);
            admin->api.config = cgw_config_ref(from_main->config);
        } else {
            admin->stopping = true;
        }
        cgw_event_free(event);
    }
}

/* When stopping this resumes all, since MHD aborts if it is stopped with a suspended connection. */
static void resume_finished(cgw_admin *admin)
{
    int64_t now_ms = cgw_clock_ms();
    CGW_LIST_EACH (request_context, request, &admin->waiting, link) {
        bool waits = request->ticket ? !request->answer : request->query.silent > 0;
        bool has_ended_it = request->question == CGW_EVENT_EVICT && request->query.matched;
        waits = waits || (request->fleet.id && !request->fleet.answer && !has_ended_it);
        if (waits && now_ms < request->deadline_ms && !admin->stopping)
            continue;
        cgw_list_remove(&request->link);
        MHD_resume_connection(request->connection);
    }
}

static void wait_for_work(cgw_admin *admin)
{
    struct pollfd watched[] = {
        {.fd = MHD_get_daemon_info(admin->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, .events = POLLIN},
        {.fd = admin->wake_fd, .events = POLLIN},
    };
    MHD_UNSIGNED_LONG_LONG due_ms;
    bool due_soon = MHD_get_timeout(admin->daemon, &due_ms) == MHD_YES && due_ms < TICK_MS;
    poll(watched, CGW_COUNT(watched), due_soon ? (int)due_ms : TICK_MS);
}

static void *run(void *context)
{
    cgw_admin *admin = context;
    pthread_setname_np(pthread_self(), "cgw-admin");
    while (!admin->stopping) {
        wait_for_work(admin);
        cgw_turn_begin("admin", cgw_clock_ms());
        read_events(admin);
        resume_finished(admin);
        MHD_run(admin->daemon);
        cgw_turn_end(cgw_clock_ms(), admin->stopping ? CGW_TURN_NO_LIMIT : TICK_MS);
    }
    resume_finished(admin);
    return NULL;
}

static void wake(void *reader)
{
    eventfd_write(((const cgw_admin *)reader)->wake_fd, 1);
}

static bool open_port(cgw_admin *admin, cgw_error *err)
{
    const cgw_endpoint *at = &admin->api.config->admin.listen;
    int listener = cgw_listen(at->host, at->port, "admin.listen", err);
    if (listener < 0)
        return false;
    admin->api.on_loopback = cgw_socket_is_loopback(listener);
    admin->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                                     admin, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
                                     CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
                                     MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    return admin->daemon || cgw_fail(err, "cannot start the admin port: %s", strerror(errno));
}

static bool start_thread(cgw_admin *admin, cgw_error *err)
{
    admin->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int fault = admin->wake_fd < 0 ? errno : pthread_create(&admin->thread, NULL, run, admin);
    if (fault)
        return cgw_fail(err, "cannot start the admin thread: %s", strerror(fault));
    admin->started = true;
    cgw_mailbox_on_wake(admin->ipc->admin, wake, admin);
    return true;
}

cgw_admin *cgw_admin_start(cgw_config *config, cgw_ipc *ipc, cgw_error *err)
{
    cgw_admin *admin = CGW_NEW(cgw_admin);
    *admin = (cgw_admin){
        .api.config = cgw_config_ref(config), .api.web_feeds = ipc->web_feeds, .ipc = ipc, .wake_fd = -1};
    cgw_list_init(&admin->waiting);
    admin->api.process = cgw_process_open(err);
    if (!admin->api.process || !open_port(admin, err) || !start_thread(admin, err)) {
        cgw_admin_stop(admin);
        return NULL;
    }
    if (!config->admin.token && !admin->api.on_loopback)
        cgw_log(CGW_LOG_INFO,
                "the admin port serves health and metrics only; set admin.token for the console");
    return admin;
}

void cgw_admin_stop(cgw_admin *admin)
{
    if (!admin)
        return;
    if (admin->started) {
        cgw_mailbox_post(admin->ipc->admin, CGW_NEW_MAIN_EVENT(CGW_EVENT_STOP));
        pthread_join(admin->thread, NULL);
        cgw_mailbox_on_wake(admin->ipc->admin, NULL, NULL);
    }
    if (admin->daemon)
        MHD_stop_daemon(admin->daemon);
    if (admin->wake_fd >= 0)
        close(admin->wake_fd);
    cgw_process_close(admin->api.process);
    cgw_config_unref(admin->api.config);
    free(admin);
}
