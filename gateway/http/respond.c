#include "http/respond.h"

void cgw_respond(cgw_connection *connection, int status, cgw_response *response, const char *content_type)
{
    cgw_response_add_header(response, "Content-Type", content_type);
    if (connection->request.origin) {
        cgw_response_add_header(response, "Access-Control-Allow-Origin", connection->request.origin);
        cgw_response_add_header(response, "Access-Control-Allow-Credentials", "true");
        cgw_response_add_header(response, "Vary", "Origin");
    }
    /* While draining, the next request should be free to reach another gateway. */
    if (connection->request.lingers || (connection->transport.worker->draining && status != 101))
        cgw_response_add_header(response, "Connection", "close");
    if (!cgw_mhd_respond(connection->mhd, status, response))
        connection->abandoned = true;
    cgw_connection_resume(connection);
}

void cgw_respond_refusal(cgw_connection *connection, cgw_status refusal)
{
    char *text = cgw_format("%s\n", refusal.reason);
    cgw_response *response = cgw_response_of_text(cgw_text_of(text));
    free(text);
    cgw_response_add_header(response, "Cache-Control", "no-store");
    cgw_response_add_header(response, "X-Content-Type-Options", "nosniff");
    if (refusal.code == 401)
        cgw_response_add_header(response, "WWW-Authenticate", "Bearer");
    if (refusal.code == 405)
        cgw_response_add_header(response, "Allow", "GET, POST");
    if (refusal.code == 426)
        cgw_response_add_header(response, "Sec-WebSocket-Version", "13");
    if (refusal.code == 429 || refusal.code == 503)
        cgw_response_add_header(response, "Retry-After", "1");
    cgw_respond(connection, refusal.code, response, "text/plain;charset=UTF-8");
}

void cgw_respond_by_protocol(cgw_connection *connection, cgw_request *request,
                             bool (*output)(cgw_http_transport *transport, cgw_output *output))
{
    connection->transport.output = output;
    connection->transport.is_stream = cgw_request_is_stream(request);
    if (!cgw_transport_request(&connection->transport, request))
        cgw_respond_refusal(connection, CGW_OVERLOADED);
    else if (connection->state == CGW_CONNECTION_READING)
        cgw_connection_hold(connection);
}
