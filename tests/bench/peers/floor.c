/* bench-floor PORT: the least that any server must do for bench-load's Bayeux clients: one recv and one send
 * for a long poll, one send for a WebSocket delivery. A session is its connection; there are no timers and
 * nothing is checked, so it serves no other client. */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../scan.h"
#include "base/alloc.h"
#include "base/buf.h"

enum { ROOMS_MAX = 100000, BATCH = 256, READ_SIZE = 1 << 16 };

typedef struct {
    int fd;
    bool websocket, held;
    cgw_buf unread; /* the start of a request */
    cgw_buf queued; /* deliveries that await the next poll, each followed by a comma */
} session;

static struct {
    session **members;
    size_t count;
} rooms[ROOMS_MAX];

static const char connect_reply[] = "{\"channel\":\"/meta/connect\",\"successful\":true}";

/* Sockets block on writing, which spares the floor a queue. A lost client shows in the next read. */
static void send_all(const session *to, cgw_text bytes)
{
    send(to->fd, bytes.at, bytes.len, MSG_NOSIGNAL);
}

/* Sends `[first second]` as a response or a frame. */
static void send_array(const session *to, cgw_text first, const char *second)
{
    static cgw_buf out;
    size_t length = first.len + strlen(second) + 2;
    out.len = 0;
    if (!to->websocket) {
        cgw_buf_puts(&out, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: ");
        cgw_buf_number(&out, length);
        cgw_buf_puts(&out, "\r\n\r\n");
    } else if (length < 126) {
        cgw_buf_add(&out, (cgw_text){(char[]){'\x81', (char)length}, 2});
    } else {
        cgw_buf_add(&out, (cgw_text){(char[]){'\x81', 126, (char)(length >> 8), (char)length}, 4});
    }
    cgw_buf_putc(&out, '[');
    cgw_buf_add(&out, first);
    cgw_buf_puts(&out, second);
    cgw_buf_putc(&out, ']');
    send_all(to, cgw_buf_text(&out));
}

static long room_of(cgw_text channel)
{
    return scan_number(scan_after(channel, "/")) % ROOMS_MAX;
}

static void subscribe(session *from, cgw_text batch)
{
    cgw_buf replies = {0};
    while ((batch = scan_after(batch, "\"subscription\":\"/")).at) {
        long room = room_of(batch);
        rooms[room].members = cgw_resize(rooms[room].members, rooms[room].count + 1, sizeof(session *));
        rooms[room].members[rooms[room].count++] = from;
        cgw_buf_puts(&replies, replies.len ? ",{\"successful\":true}" : "{\"successful\":true}");
    }
    send_array(from, cgw_buf_text(&replies), "");
    cgw_buf_free(&replies);
}

static void take_connect(session *from, bool at_once)
{
    from->held = !at_once && !from->queued.len;
    if (!from->held)
        send_array(from, cgw_buf_text(&from->queued), connect_reply);
    from->queued.len = 0;
}

/* `delivery` ends with a comma. */
static void deliver(session *to, cgw_text delivery)
{
    if (to->websocket) {
        send_array(to, (cgw_text){delivery.at, delivery.len - 1}, "");
    } else if (to->held) {
        to->held = false;
        send_array(to, delivery, connect_reply);
    } else {
        cgw_buf_add(&to->queued, delivery);
    }
}

/* `rest` runs from the channel's first segment to the `]` that ends the batch. */
static void publish(const session *from, cgw_text rest)
{
    static cgw_buf delivery;
    delivery.len = 0;
    cgw_buf_puts(&delivery, "{\"channel\":\"/");
    cgw_buf_add(&delivery, (cgw_text){rest.at, rest.len - 1});
    cgw_buf_putc(&delivery, ',');
    long room = room_of(rest);
    for (size_t i = 0; i < rooms[room].count; i++)
        deliver(rooms[room].members[i], cgw_buf_text(&delivery));
    send_array(from, CGW_TEXT(""), "{\"successful\":true}");
}

static void take_batch(session *from, cgw_text batch)
{
    cgw_text rest = scan_after(batch, "\"channel\":\"/");
    if (cgw_text_starts(rest, CGW_TEXT("meta/connect")))
        take_connect(from, scan_has(rest, "\"timeout\":0"));
    else if (cgw_text_starts(rest, CGW_TEXT("meta/subscribe")))
        subscribe(from, rest);
    else if (cgw_text_starts(rest, CGW_TEXT("meta/handshake")))
        send_array(from, CGW_TEXT(""), "{\"successful\":true,\"clientId\":\"000000000000000000000000\"}");
    else if (rest.at)
        publish(from, rest);
}

/* Both return how many bytes they used, or 0 if they need more. The generator's mask key is zero. */
static size_t take_frame(session *from, cgw_text input)
{
    const unsigned char *bytes = (const unsigned char *)input.at;
    if (input.len < 8)
        return 0;
    bool brief = (bytes[1] & 127) < 126;
    size_t head = brief ? 6 : 8;
    size_t length = brief ? bytes[1] & 127U : (size_t)bytes[2] << 8 | bytes[3];
    if (input.len < head + length)
        return 0;
    take_batch(from, (cgw_text){input.at + head, length});
    return head + length;
}

static size_t take_request(session *from, cgw_text input)
{
    cgw_text rest = scan_after(input, "\r\n\r\n");
    size_t length = (size_t)scan_number(scan_after(input, "Content-Length: "));
    if (!rest.at || rest.len < length)
        return 0;
    from->websocket = input.at[0] == 'G';
    if (from->websocket)
        send_all(from, CGW_TEXT("HTTP/1.1 101 Switching Protocols\r\n\r\n"));
    else
        take_batch(from, (cgw_text){rest.at, length});
    return input.len - rest.len + length;
}

static void take_input(session *from)
{
    static char bytes[READ_SIZE];
    ssize_t got = recv(from->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN) {
            close(from->fd);
            from->fd = -1; /* its rooms still point to it */
        }
        return;
    }
    cgw_text input = {bytes, (size_t)got};
    cgw_buf earlier = from->unread;
    if (earlier.len) {
        cgw_buf_add(&earlier, input);
        input = cgw_buf_text(&earlier);
    }
    for (size_t used; input.len && (used = (from->websocket ? take_frame : take_request)(from, input));)
        input = scan_skip(input, used);
    from->unread = (cgw_buf){0};
    cgw_buf_add(&from->unread, input);
    cgw_buf_free(&earlier);
}

static void admit(int epoll_fd, int listener)
{
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;) {
        session *fresh = CGW_NEW(session);
        fresh->fd = fd;
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = fresh}});
    }
}

static int listen_on(long port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on); /* accepted sockets inherit it */
    if (bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, SOMAXCONN))
        err(1, "cannot listen on port %ld", port);
    return fd;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: bench-floor PORT");
    int listener = listen_on(scan_number(cgw_text_of(argv[1])));
    int epoll_fd = epoll_create1(0);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN});
    for (;;) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(epoll_fd, events, BATCH, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                take_input(events[i].data.ptr);
            else
                admit(epoll_fd, listener);
        }
    }
}
