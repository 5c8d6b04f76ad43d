#include "http/respond.h"

void cgw_respond(cgw_connection *connection, int status, struct MHD_Response *response,
                 const char *content_type)
{
    if (response) {
        if (content_type)
            MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
        if (connection->request.origin) {
            MHD_add_response_header(response, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_ORIGIN,
                                    connection->request.origin);
            MHD_add_response_header(response, "Access-Control-Allow-Credentials", "true");
            MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, "Origin");
        }
        /* While draining, the next request should be free to reach another gateway. */
        if (connection->transport.worker->draining)
            MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    if (MHD_queue_response(connection->mhd, (unsigned)status, response) != MHD_YES)
        connection->abandoned = true;
    if (response)
        MHD_destroy_response(response);
    cgw_connection_resume(connection);
}

void cgw_respond_refusal(cgw_connection *connection, cgw_refusal refusal)
{
    char *text = cgw_format("%s\n", refusal.reason);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
    free(text);
    if (response) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
        if (refusal.code == MHD_HTTP_UNAUTHORIZED)
            MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
        if (refusal.code == MHD_HTTP_METHOD_NOT_ALLOWED)
            MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, POST");
        if (refusal.code == MHD_HTTP_UPGRADE_REQUIRED)
            MHD_add_response_header(response, "Sec-WebSocket-Version", "13");
        if (refusal.code == MHD_HTTP_TOO_MANY_REQUESTS || refusal.code == MHD_HTTP_SERVICE_UNAVAILABLE)
            MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    }
    cgw_respond(connection, refusal.code, response, "text/plain;charset=UTF-8");
}

void cgw_respond_by_hub(cgw_connection *connection, cgw_request *request,
                        bool (*output)(cgw_http_transport *transport, cgw_output *output))
{
    connection->transport.output = output;
    connection->transport.is_stream = request->kind != CGW_REQUEST_MESSAGES;
    if (!cgw_transport_request(&connection->transport, request))
        cgw_respond_refusal(connection, CGW_OVERLOADED);
    else if (connection->state == CGW_CONNECTION_READING)
        cgw_connection_hold(connection);
}
