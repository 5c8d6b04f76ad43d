#include "http/endpoint.h"

#include "http/address_limit.h"
#include "http/event_stream.h"
#include "http/files.h"
#include "http/head.h"
#include "http/polling.h"
#include "http/upgrade.h"

#define WRONG_METHOD ((cgw_status){405, "use GET or POST"})
#define WRONG_ORIGIN ((cgw_status){403, "this origin is not listed in `origins`"})
#define HEAD_TOO_LARGE ((cgw_status){431, "the request head is over limits.header_size"})
#define TOO_LARGE ((cgw_status){413, "the request is over twice limits.message_size"})

enum { DISCARDED_MAX = 4 << 20 };

static void check_sizes(cgw_connection *connection)
{
    const cgw_config *config = connection->transport.worker->config;
    size_t head_size = cgw_mhd_head_size(connection->mhd);
    const char *length = cgw_mhd_value(connection->mhd, CGW_HEADER, "Content-Length");
    bool is_long_head = head_size > (size_t)config->limits.header_size;
    if (is_long_head || (length && strtoull(length, NULL, 10) > cgw_request_size_max(config))) {
        connection->request.lingers = true;
        cgw_respond_refusal(connection, is_long_head ? HEAD_TOO_LARGE : TOO_LARGE);
    }
}

/* The library cannot answer in the middle of a body, so the rest of one that is refused is discarded. If that
 * goes on and on, the connection is cut. */
static void keep_upload(cgw_connection *connection, cgw_text upload)
{
    cgw_worker *worker = connection->transport.worker;
    cgw_buf *body = &connection->request.body;
    size_t largest = cgw_request_size_max(worker->config);
    if (body->len + upload.len > largest)
        connection->request.status = TOO_LARGE;
    else if (body->len && !cgw_worker_takes_uploads(worker))
        connection->request.status = CGW_OVERLOADED;
    if (connection->request.status.code) {
        cgw_connection_free_body(connection);
        connection->request.discarded += upload.len;
        if (connection->request.discarded > largest + DISCARDED_MAX)
            cgw_connection_abandon(connection);
        return;
    }
    cgw_buf_add(body, upload);
    worker->upload_bytes += upload.len;
}

static void answer_preflight(cgw_connection *connection, const cgw_head *head)
{
    cgw_response *response = cgw_response_of_text(CGW_NO_TEXT);
    cgw_response_add_header(response, "Access-Control-Allow-Methods", "GET, POST");
    cgw_response_add_header(response, "Access-Control-Allow-Headers",
                            "Authorization, Content-Type, Pragma, Cache-Control, X-Requested-With, "
                            "Last-Event-ID, Idempotency-Key");
    /* The origin is trusted, and applications add headers of their own. */
    cgw_response_add_header(response, "Access-Control-Allow-Headers", head->requested_headers);
    cgw_response_add_header(response, "Access-Control-Max-Age", "7200");
    cgw_respond(connection, 204, response, NULL);
}

static void refuse_address(cgw_connection *connection)
{
    cgw_count_own(&connection->transport.worker->stats->rate_limited, 1);
    cgw_respond_refusal(connection, CGW_TOO_MANY_CONNECTIONS);
}

/* A page can read a refusal only with CORS headers, and without them an EventSource stops for good. */
static void allow_origin(cgw_connection *connection, bool is_get)
{
    const cgw_config *config = connection->transport.worker->config;
    cgw_head head;
    cgw_head_read(&head, config, connection->mhd, &connection->peer);
    if (cgw_origin_check(&head, config, is_get) != CGW_ORIGIN_REFUSED)
        connection->request.origin = head.origin;
}

/* A proxy's connection serves many clients in turn, but a WebSocket or a stream keeps it for one. */
static bool count_forwarded(cgw_connection *connection, const cgw_request *request)
{
    if (connection->share || !cgw_request_is_stream(request))
        return true;
    connection->request.owns_share = true;
    return cgw_address_limit_take(connection->transport.worker, &request->address, &connection->share);
}

static const char *header_of(void *mhd, const char *name)
{
    return cgw_mhd_value(mhd, CGW_HEADER, name);
}

static void start_transport(cgw_connection *connection, const cgw_head *head, cgw_http_request *http,
                            cgw_request *request)
{
    CGW_AUTO_BUF(scratch);
    http->content_type = head->content_type;
    http->idempotency_key = head->idempotency_key;
    http->header = header_of;
    http->takes_query_token = connection->transport.worker->config->auth.jwt.query;
    cgw_status status = request->protocol->read_request(http, request, &scratch);
    if (status.code)
        cgw_respond_refusal(connection, status);
    else if (!count_forwarded(connection, request))
        refuse_address(connection);
    else if (request->transport == CGW_TRANSPORT_LONG_POLLING)
        cgw_polling_post(connection, request);
    else if (request->transport == CGW_TRANSPORT_CALLBACK_POLLING)
        cgw_polling_jsonp(connection, request);
    else if (request->transport == CGW_TRANSPORT_WEBSOCKET)
        cgw_upgrade_to_websocket(connection, head, request);
    else
        cgw_event_stream_open(connection, request);
}

static void serve_protocol(cgw_connection *connection, const char *method, cgw_http_request *http,
                           const cgw_protocol *protocol)
{
    const cgw_config *config = connection->transport.worker->config;
    bool is_get = strcmp(method, "GET") == 0;
    cgw_head head;
    cgw_head_read(&head, config, connection->mhd, &connection->peer);
    cgw_origin_trust trust = cgw_origin_check(&head, config, is_get);
    if (trust != CGW_ORIGIN_REFUSED)
        connection->request.origin = head.origin;
    if (http->name && (is_get || strcmp(method, "HEAD") == 0) &&
        cgw_files_serve_helper(connection, http->name))
        return;
    if (trust == CGW_ORIGIN_REFUSED) {
        cgw_log(CGW_LOG_WARN, "a page of %.200s was refused; if it is yours, add it to `origins`",
                head.origin ? head.origin : "another site");
        cgw_count_own(&connection->transport.worker->stats->denied, 1);
        cgw_request refused = cgw_head_request(&head, config, &connection->peer);
        cgw_session_manager_audit_refusal(connection->transport.worker->host.manager, &refused.address,
                                          WRONG_ORIGIN);
        cgw_respond_refusal(connection, WRONG_ORIGIN);
        return;
    }
    if (trust == CGW_ORIGIN_WILDCARD)
        head.token_cookie = NULL;
    connection->request.secure = cgw_head_is_secure(&head, config);
    if (protocol->browser_cookie)
        head.browser_cookie = cgw_mhd_value(connection->mhd, CGW_COOKIE, protocol->browser_cookie);
    cgw_request request = cgw_head_request(&head, config, &connection->peer);
    request.protocol = protocol;

    if (protocol->serves_head && strcmp(method, "HEAD") == 0)
        http->method = CGW_HTTP_HEAD;
    if (http->method != CGW_HTTP_OTHER)
        start_transport(connection, &head, http, &request);
    else if (strcmp(method, "OPTIONS") == 0)
        answer_preflight(connection, &head);
    else
        cgw_respond_refusal(connection, WRONG_METHOD);
}

static void each_parameter(void *mhd, cgw_parameter_visitor *visit, void *context)
{
    cgw_mhd_each_value(mhd, CGW_QUERY, visit, context);
}

static cgw_http_request describe(const cgw_connection *connection, const char *method, const char *path)
{
    cgw_http_request http = {CGW_HTTP_OTHER,  NULL, cgw_buf_text(&connection->request.body), each_parameter,
                             connection->mhd, path, connection->transport.worker->config};
    http.name = cgw_http_path_below(&http, http.config->path);
    if (strcmp(method, "POST") == 0) {
        http.method = CGW_HTTP_POST;
    } else if (strcmp(method, "GET") == 0) {
        const char *upgrade = cgw_mhd_value(connection->mhd, CGW_HEADER, "Upgrade");
        http.method = upgrade && strcasecmp(upgrade, "websocket") == 0 ? CGW_HTTP_UPGRADE : CGW_HTTP_GET;
    }
    return http;
}

static void serve(cgw_connection *connection, const char *method, const char *path)
{
    const cgw_config *config = connection->transport.worker->config;
    cgw_http_request http = describe(connection, method, path);
    const cgw_protocol *protocol = cgw_protocol_for(&http);
    connection->request.may_be_event_source =
        http.method == CGW_HTTP_GET || (protocol && protocol->only_streams);
    bool is_counted = cgw_connection_count(connection);
    if (protocol && (!is_counted || connection->request.status.code))
        allow_origin(connection, strcmp(method, "GET") == 0);
    if (!is_counted)
        refuse_address(connection);
    else if (connection->request.status.code)
        cgw_respond_refusal(connection, connection->request.status);
    else if (protocol)
        serve_protocol(connection, method, &http, protocol);
    else if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
        cgw_files_serve_static(connection, config->static_dir, path);
    else if (strcmp(method, "POST") == 0)
        cgw_respond_refusal(connection, (cgw_status){404, "not found; Bayeux is served at `path`"});
    else
        cgw_respond_refusal(connection, WRONG_METHOD);
    cgw_connection_free_body(connection);
}

bool cgw_endpoint_on_request(cgw_connection *connection, cgw_request_part part, const char *method,
                             const char *path, cgw_text body)
{
    if (connection->abandoned)
        return false;
    /* The library misses a hang-up that came with the bytes it has just read. This has the kernel report it
     * again, and drops no input. */
    if (connection->peer_closed)
        shutdown(connection->fd, SHUT_RD);
    if (part == CGW_PART_HEAD) {
        /* A pipelined request comes without a socket event of its own. */
        if (connection->state != CGW_CONNECTION_READING)
            cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        check_sizes(connection);
    } else if (part == CGW_PART_BODY) {
        keep_upload(connection, body);
    } else {
        serve(connection, method, path);
    }
    return connection->state != CGW_CONNECTION_GONE;
}
