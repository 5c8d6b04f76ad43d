#include "web.h"

#include <strings.h>

#include "../scan.h"
#include "base/alloc.h"
#include "browser.h"
#include "deflate.h"

enum { FRAME_FINAL = 0x80, FRAME_DEFLATED = 0x40, FRAME_MASKED = 0x80 };
enum { FRAME_CONTINUATION, FRAME_TEXT, FRAME_CLOSE = 8, FRAME_PING, FRAME_PONG };

void web_close(web_connection *web)
{
    net_close(&web->socket);
    web->state = WEB_IDLE;
    web->unread.len = web->partial.len = 0;
}

bool web_is_free(const web_connection *web)
{
    return (web->state == WEB_IDLE || web->state == WEB_FRAMES) && !web->socket.out.len;
}

static void fail(web_connection *web, const char *why, cgw_text detail)
{
    web_close(web);
    web->handlers->failed(web, why, detail);
}

/* The mask key is zero, which leaves the payload as it is. */
static void send_frame(web_connection *web, int opcode, cgw_text payload)
{
    bool brief = payload.len < 126;
    char head[8] = {(char)(FRAME_FINAL | opcode), (char)(FRAME_MASKED | (brief ? payload.len : 126))};
    if (!brief) {
        head[2] = (char)(payload.len >> 8);
        head[3] = (char)payload.len;
    }
    cgw_buf_add(&web->socket.out, (cgw_text){head, brief ? 6 : 8});
    cgw_buf_add(&web->socket.out, payload);
    net_flush(&web->socket);
}

/* Chrome compresses every message, however short. */
void web_send_text(web_connection *web, cgw_text text)
{
    if (web->deflate)
        send_frame(web, FRAME_TEXT | FRAME_DEFLATED, deflate_message(text));
    else
        send_frame(web, FRAME_TEXT, text);
}

static void take_fragment(web_connection *web, cgw_text payload, bool final)
{
    cgw_buf_add(&web->partial, payload);
    if (!final)
        return;
    cgw_text message = cgw_buf_text(&web->partial);
    web->partial.len = 0;
    if (web->partial_deflated)
        message = inflate_message(message);
    if (message.at)
        web->handlers->message(web, message);
    else
        fail(web, "a message does not inflate", CGW_TEXT(""));
}

/* Each parser returns how many bytes it used, or 0 if it needs more. */
static size_t parse_frame(web_connection *web, cgw_text input)
{
    const unsigned char *bytes = (const unsigned char *)input.at;
    if (input.len < 2)
        return 0;
    size_t length = bytes[1] & 127;
    size_t head = length == 127 ? 10 : length == 126 ? 4 : 2;
    if (input.len < head)
        return 0;
    for (size_t i = 2; i < head; i++)
        length = (i > 2 ? length << 8 : 0) | bytes[i];
    if (input.len - head < length)
        return 0;

    cgw_text payload = {input.at + head, length};
    int opcode = bytes[0] & 15;
    if (opcode != FRAME_CONTINUATION && opcode < FRAME_CLOSE)
        web->partial_deflated = web->deflate && (bytes[0] & FRAME_DEFLATED);
    if (opcode == FRAME_CLOSE)
        fail(web, "the server closed the WebSocket", length > 2 ? scan_skip(payload, 2) : CGW_TEXT(""));
    else if (opcode == FRAME_PING)
        send_frame(web, FRAME_PONG, payload);
    else if (opcode != FRAME_PONG)
        take_fragment(web, payload, bytes[0] & FRAME_FINAL);
    return head + length;
}

size_t web_parse_chunk(cgw_text input, cgw_text *chunk)
{
    cgw_text rest = scan_after(input, "\r\n");
    if (!rest.at)
        return 0;
    *chunk = (cgw_text){rest.at, strtoul(input.at, NULL, 16)};
    return rest.len < chunk->len + 2 ? 0 : input.len - rest.len + chunk->len + 2;
}

/* The gateway's streams have no chunks on plain TCP. */
static size_t parse_events(web_connection *web, cgw_text input)
{
    take_fragment(web, input, input.at[input.len - 1] == '\n');
    return input.len;
}

static size_t parse_bytes(web_connection *web, cgw_text input)
{
    web->handlers->message(web, input);
    return input.len;
}

/* Jetty sends the line end of a chunk only with the next one, so it is not waited for. */
static size_t parse_chunked_bytes(web_connection *web, cgw_text input)
{
    if (cgw_text_starts(input, CGW_TEXT("\r\n")))
        return 2;
    cgw_text rest = scan_after(input, "\r\n");
    size_t length = rest.at ? strtoul(input.at, NULL, 16) : 0;
    if (!rest.at || rest.len < length)
        return 0;
    return input.len - rest.len + parse_bytes(web, (cgw_text){rest.at, length});
}

cgw_text web_header(cgw_text head, const char *name)
{
    size_t length = strlen(name);
    for (cgw_text line = head; (line = scan_after(line, "\n")).len > length;)
        if (strncasecmp(line.at, name, length) == 0)
            return scan_before(scan_skip(line, length + (line.at[length] == ' ')), "\r");
    return CGW_NO_TEXT;
}

/* Finds the body at the start of `rest`, and moves `rest` past it. Absent if it is not all there yet. */
static cgw_text take_body(cgw_text head, cgw_text *rest)
{
    static cgw_buf joined;
    cgw_text length = web_header(head, "Content-Length:");
    if (length.at || !web_header(head, "Transfer-Encoding:").at) {
        cgw_text body = {rest->at, (size_t)scan_number(length)};
        if (rest->len < body.len)
            return CGW_NO_TEXT;
        *rest = scan_skip(*rest, body.len);
        return body;
    }
    joined.len = 0;
    cgw_text chunk;
    for (size_t used; (used = web_parse_chunk(*rest, &chunk));) {
        *rest = scan_skip(*rest, used);
        if (!chunk.len)
            return cgw_buf_text(&joined);
        cgw_buf_add(&joined, chunk);
    }
    return CGW_NO_TEXT;
}

static void finish_exchange(web_connection *web, cgw_text head, cgw_text body)
{
    web->state = WEB_IDLE;
    if (cgw_text_is(web_header(head, "Connection:"), "close"))
        web_close(web);
    if (web->handlers->head)
        web->handlers->head(web, head);
    web->handlers->message(web, body);
}

static size_t parse_response(web_connection *web, cgw_text input)
{
    cgw_text rest = scan_after(input, "\r\n\r\n");
    if (!rest.at)
        return 0;
    cgw_text head = {input.at, input.len - rest.len};
    long status = scan_number(scan_after(head, " "));
    if (web->state == WEB_UPGRADE ? status != 101 : status / 100 != 2) {
        fail(web, "unexpected response", input);
    } else if (web->state == WEB_UPGRADE && web->deflate &&
               !scan_has(web_header(head, "Sec-WebSocket-Extensions:"), "server_no_context_takeover")) {
        fail(web, "the server does not offer permessage-deflate without context takeover", head);
    } else if (web->state == WEB_UPGRADE || web->state == WEB_STREAM_HEAD) {
        web->state = web->state == WEB_UPGRADE ? WEB_FRAMES : WEB_STREAM;
        web->handlers->opened(web);
    } else if (web->state == WEB_BYTES_HEAD) {
        web->state = web_header(head, "Transfer-Encoding:").at ? WEB_CHUNKS : WEB_BYTES;
    } else {
        cgw_text body = take_body(head, &rest);
        if (!body.at)
            return 0;
        finish_exchange(web, head, body);
    }
    return input.len - rest.len;
}

static size_t parse(web_connection *web, cgw_text input)
{
    if (web->state == WEB_FRAMES)
        return parse_frame(web, input);
    if (web->state == WEB_BYTES)
        return parse_bytes(web, input);
    if (web->state == WEB_CHUNKS)
        return parse_chunked_bytes(web, input);
    return web->state == WEB_STREAM ? parse_events(web, input) : parse_response(web, input);
}

static void received(net_socket *socket, cgw_text bytes)
{
    web_connection *web = CGW_OWNER(socket, web_connection, socket);
    cgw_buf *unread = &web->unread;
    if (!bytes.at) {
        if (web->state == WEB_IDLE)
            web_close(web); /* a server may close a connection that is between requests */
        else
            fail(web, "the connection was lost", CGW_TEXT(""));
        return;
    }
    cgw_buf_add(unread, bytes);
    size_t done = 0;
    /* A handler that closes the connection empties `unread`, which ends the loop. */
    for (size_t used = 1; used && done < unread->len; done += used)
        used = parse(web, scan_skip(cgw_buf_text(unread), done));
    unread->len = done < unread->len ? unread->len - done : 0;
    memmove(unread->at, unread->at + done, unread->len);
}

static void add_usual_headers(const web_connection *web, cgw_buf *out)
{
    bool bare = web->to->bare;
    if (bare && !web->cookie.len)
        return;
    if (!bare)
        browser_add_headers(out, web->to);
    if (web->cookie.len) {
        cgw_buf_puts(out, bare ? "Cookie: " : "; ");
        cgw_buf_add(out, cgw_buf_text(&web->cookie));
    }
    cgw_buf_puts(out, "\r\n");
}

static cgw_buf *begin_request(web_connection *web, const char *method, const char *suffix, web_state expect)
{
    cgw_buf *out = &web->socket.out;
    if (!web->socket.fd) {
        web->socket.received = received;
        net_open(&web->socket, web->to);
    }
    web->state = expect;
    cgw_buf_printf(out, "%s %s%s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n", method, web->to->path, suffix,
                   ntohs(web->to->address.sin_port));
    if (expect == WEB_RESPONSE && !web->to->bare)
        cgw_buf_puts(out, "Connection: keep-alive\r\nAccept: */*\r\n");
    add_usual_headers(web, out);
    cgw_buf_add(out, cgw_buf_text(&web->headers));
    if (options.token)
        cgw_buf_printf(out, "Authorization: Bearer %s\r\n", options.token);
    return out;
}

static void get(web_connection *web, const char *suffix, web_state expect, const char *headers)
{
    cgw_buf_printf(begin_request(web, "GET", suffix, expect), "%s\r\n", headers);
    net_flush(&web->socket);
}

void web_get(web_connection *web, const char *suffix)
{
    get(web, suffix, WEB_RESPONSE, "");
}

void web_open_stream(web_connection *web, const char *suffix)
{
    get(web, suffix, WEB_STREAM_HEAD, "Accept: text/event-stream\r\n");
}

void web_open_websocket(web_connection *web, const char *suffix)
{
    cgw_buf *out = begin_request(web, "GET", suffix, WEB_UPGRADE);
    if (web->deflate)
        cgw_buf_puts(out, "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n");
    cgw_buf_puts(out, "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    net_flush(&web->socket);
}

static void post(web_connection *web, const char *suffix, web_state expect, const char *type, cgw_text body)
{
    cgw_buf *out = begin_request(web, "POST", suffix, expect);
    cgw_buf_printf(out, "Content-Type: %s\r\nContent-Length: %zu\r\n\r\n", type, body.len);
    cgw_buf_add(out, body);
    net_flush(&web->socket);
}

void web_post(web_connection *web, const char *suffix, cgw_text json)
{
    post(web, suffix, WEB_RESPONSE, "application/json;charset=UTF-8", json);
}

void web_post_as(web_connection *web, const char *suffix, const char *type, cgw_text body)
{
    post(web, suffix, WEB_RESPONSE, type, body);
}

void web_post_for_stream(web_connection *web, const char *suffix, cgw_text form)
{
    post(web, suffix, WEB_BYTES_HEAD, "application/x-www-form-urlencoded", form);
}
