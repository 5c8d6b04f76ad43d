/* bench-load: an open-loop load generator. It attaches its subscribers, prints one line of JSON, and keeps
 * them attached while it answers each command on standard input with another line:
 *
 *   window COUNT MS PATIENCE_MS      publish COUNT messages evenly over MS, and account for every delivery
 *   background COUNT MS PATIENCE_MS  the same, but answer at once, and end early on the next command, `stop`
 *   expect COUNT PATIENCE_MS         the same, where another program has published the next COUNT messages
 *   publishers COUNT                 add so many publishing connections
 *   subscribers COUNT                add subscribers until there are so many, within --capacity
 *   handshakes COUNT MS              the publishers start COUNT new sessions evenly over MS, by long-polling
 *   reconnect [resuming]             every subscriber drops its connection at once and starts a new session
 *
 * Latency runs from when a publish was due, not from when it was written, so a stalled server cannot hide
 * behind a stalled generator. A message still unsent PATIENCE_MS after its window stays unsent. */
#include <err.h>
#include <stdio.h>
#include <time.h>

#include "../scan.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "client.h"

enum { PUBLISHERS_MAX = 256, GREETING_DELAY_US = 300000, AFTERMATH_US = 50000 };
enum { JOINING_AT_ONCE = 128, JOIN_LIMIT_US = 120000000, SILENCE_LIMIT_US = 3000000, TICK_US = 5000 };

typedef struct {
    int64_t wall_us, own_us, server_us[PIDS_MAX];
} clocks;

static client *subscribers;
static client publishers[PUBLISHERS_MAX];
static long publisher_count;

static int64_t cpu_us(long pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &time))
        errx(2, "process %ld has ended", pid);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static clocks read_clocks(void)
{
    clocks now = {.wall_us = cgw_clock_us(), .own_us = cpu_us(0)};
    for (int i = 0; i < options.pid_count; i++)
        now.server_us[i] = cpu_us(options.pids[i]);
    return now;
}

/* Starts a line of JSON with what has been spent since `start`. */
static void print_costs(const clocks *start)
{
    clocks end = read_clocks();
    printf("{\"failedClients\":%ld,\"wallUs\":%ld,\"loadCpuUs\":%ld,\"cpuUs\":[", crowd.failed,
           end.wall_us - start->wall_us, end.own_us - start->own_us);
    for (int i = 0; i < options.pid_count; i++)
        printf("%s%ld", i ? "," : "", end.server_us[i] - start->server_us[i]);
    printf("]");
}

/* Both ways, on the subscribers' connections, since the last call. */
static void print_traffic(void)
{
    long in = 0, out = 0;
    for (long i = 0; i < options.clients; i++) {
        net_socket *socket = &subscribers[i].web.socket;
        in += socket->bytes_in;
        out += socket->bytes_out;
        socket->bytes_in = socket->bytes_out = 0;
    }
    printf(",\"bytesIn\":%ld,\"bytesOut\":%ld", in, out);
}

static void print_deliveries(void)
{
    print_traffic();
    printf(",\"unsent\":%ld,\"delivered\":%ld,\"missing\":%ld,\"duplicates\":%ld,\"misrouted\":%ld,"
           "\"damaged\":%ld,\"responses\":%ld,\"spanUs\":%ld,\"p50Ms\":%.3f,\"p99Ms\":%.3f}\n",
           ledger.planned - ledger.sent, ledger.delivered, ledger.expected - ledger.delivered,
           ledger.duplicates, ledger.misrouted, ledger.damaged, crowd.responses,
           ledger.last_delivery_us - ledger.first_delivery_us, ledger_latency_ms(0.5),
           ledger_latency_ms(0.99));
    crowd.responses = 0;
}

static void serve_until(int64_t until_us)
{
    while (cgw_clock_us() < until_us)
        net_poll(until_us);
}

/* Has `count` clients take a step, no more than `at_once` ahead of those that are ready. A client of Nchan
 * is ready once it has asked, so its request must also have gone. */
static void take_step(void (*step)(client *self), client *clients, long count, long at_once)
{
    int64_t deadline_us = cgw_clock_us() + JOIN_LIMIT_US;
    long before = crowd.ready;
    for (long started = 0; crowd.ready - before < count || net_unsent;) {
        if (crowd.failed || cgw_clock_us() > deadline_us)
            errx(1, "only %ld of %ld clients could join", crowd.ready - before, count);
        long until = crowd.ready - before + at_once - net_unsent;
        for (; started < count && started < until; started++)
            step(&clients[started]);
        net_poll(cgw_clock_us() + TICK_US);
    }
}

static void join(client *clients, long count, long at_once)
{
    if (!count)
        return;
    const protocol *speaks = clients->protocol;
    take_step(speaks->start, clients, count, at_once);
    if (!speaks->greet)
        return;
    serve_until(cgw_clock_us() + GREETING_DELAY_US);
    for (long i = 0; i < count; i++)
        clients[i].ready = false;
    crowd.ready -= count;
    take_step(speaks->greet, clients, count, at_once);
}

static client *free_publisher(void)
{
    static long turn;
    for (long i = 0; i < publisher_count; i++) {
        client *publisher = &publishers[turn++ % publisher_count];
        if (publisher->ready && web_is_free(&publisher->web))
            return publisher;
    }
    return NULL;
}

/* Publishes the next message if it is due, or else serves the sockets, until `until_us` at the latest. */
static void publish_or_wait(int64_t until_us)
{
    static cgw_buf payload;
    bool is_due = ledger_next_due_us() <= cgw_clock_us();
    client *publisher = is_due ? free_publisher() : NULL;
    if (!publisher) {
        net_poll(is_due ? until_us : ledger_next_due_us());
        return;
    }
    payload.len = 0;
    long room = ledger_send(&payload);
    publisher->protocol->publish(publisher, room, cgw_buf_text(&payload));
}

static void publish_on_schedule(int64_t give_up_us)
{
    while (ledger.sent < ledger.planned && cgw_clock_us() < give_up_us)
        publish_or_wait(give_up_us);
}

/* Waits for as long as deliveries keep coming, so that a slow server is not taken for one that loses them. */
static void await_deliveries(int64_t patience_us)
{
    int64_t since_us = cgw_clock_us();
    while (ledger.delivered < ledger.expected) {
        if (ledger.last_delivery_us > since_us + SILENCE_LIMIT_US / 10)
            since_us = ledger.last_delivery_us;
        int64_t deadline_us = since_us + patience_us + SILENCE_LIMIT_US;
        if (cgw_clock_us() >= deadline_us)
            return;
        net_poll(deadline_us);
    }
}

static void run_window(long count, int64_t length_us, int64_t patience_us)
{
    clocks start = read_clocks();
    ledger_open_window(count, length_us);
    int64_t end_us = ledger.start_us + length_us;
    publish_on_schedule(end_us + patience_us);
    await_deliveries(patience_us);
    serve_until(end_us);
    print_costs(&start);
    print_deliveries();
}

static void run_in_background(long count, int64_t length_us, int64_t patience_us)
{
    char stop[sizeof "stop\n"];
    clocks start = read_clocks();
    ledger_open_window(count, length_us);
    puts("{\"started\":true}");
    while (ledger.sent < ledger.planned && !net_has_command())
        publish_or_wait(cgw_clock_us() + TICK_US);
    net_await_command();
    if (!fgets(stop, sizeof stop, stdin) || strcmp(stop, "stop\n") != 0)
        errx(2, "only `stop` may follow `background`");
    ledger_close_window();
    publish_on_schedule(cgw_clock_us() + patience_us);
    await_deliveries(patience_us);
    print_costs(&start);
    print_deliveries();
}

static void expect_messages(long count, int64_t patience_us)
{
    clocks start = read_clocks();
    ledger_open_window(count, 0);
    while (ledger.sent < count)
        ledger_send(client_scratch());
    puts("{\"expecting\":true}");
    await_deliveries(patience_us);
    print_costs(&start);
    print_deliveries();
}

static void reconnect(bool resuming)
{
    clocks start = read_clocks();
    for (long i = 0; i < options.clients; i++) {
        client_reset(&subscribers[i]);
        if (!resuming)
            net_forget_session(&subscribers[i].web.socket);
    }
    join(subscribers, options.clients, options.clients);
    print_costs(&start);
    long resumed = 0;
    for (long i = 0; i < options.clients && options.server.tls; i++)
        resumed += subscribers[i].web.socket.tls && SSL_session_reused(subscribers[i].web.socket.tls);
    printf(",\"resumed\":%ld}\n", resumed);
}

/* On connections that are open already, so that the cost is that of the handshakes alone. */
static void run_handshakes(long count, int64_t length_us)
{
    clocks start = read_clocks();
    for (long i = 0; i < count && !crowd.failed; i++) {
        client *publisher;
        serve_until(start.wall_us + i * length_us / count);
        while (!(publisher = free_publisher()) && !crowd.failed)
            net_poll(cgw_clock_us() + TICK_US);
        if (publisher) {
            client_forget_session(publisher);
            publisher->protocol->start(publisher);
        }
    }
    while (crowd.ready < options.clients + publisher_count && !crowd.failed)
        net_poll(cgw_clock_us() + TICK_US);
    serve_until(cgw_clock_us() + AFTERMATH_US); /* for what the server does once it has replied */
    print_costs(&start);
    puts("}");
}

static void add_publishers(long count)
{
    clocks start = read_clocks();
    bool fed = options.feed.address.sin_port;
    if (publisher_count + count > PUBLISHERS_MAX)
        errx(2, "there can be at most %d publishers", PUBLISHERS_MAX);
    client *added = publishers + publisher_count;
    for (long i = 0; i < count; i++)
        client_init(&added[i], fed ? &stomp_protocol : subscribers->protocol,
                    fed ? &options.feed : &options.server, NULL);
    if (count && !added->protocol->publish)
        errx(2, "the protocol \"%s\" cannot publish; give --feed", options.protocol);
    publisher_count += count;
    join(added, count, JOINING_AT_ONCE);
    print_costs(&start);
    puts("}");
}

static const protocol *chosen_protocol(void)
{
    const protocol *all[] = {&amf_protocol,   &bayeux_protocol, &centrifugo_protocol,
                             &nchan_protocol, &stomp_protocol,  &stream_protocol};
    for (size_t i = 0; i < CGW_COUNT(all); i++)
        if (strcmp(all[i]->name, options.protocol) == 0)
            return all[i];
    errx(2, "no protocol is named \"%s\"", options.protocol);
}

static void add_subscribers(long before, long total)
{
    clocks start = read_clocks();
    options.clients = total;
    for (long i = before; i < total; i++)
        client_init(&subscribers[i], chosen_protocol(), &options.server, ledger_seat_client());
    join(subscribers + before, total - before, JOINING_AT_ONCE);
    print_costs(&start);
    puts("}");
}

static void obey(const char *line)
{
    cgw_text command = cgw_text_of(line);
    cgw_text rest = command;
    long numbers[3];
    for (size_t i = 0; i < CGW_COUNT(numbers); i++)
        numbers[i] = scan_number(rest = scan_after(rest, " "));

    if (cgw_text_starts(command, CGW_TEXT("window ")) && numbers[0] && publisher_count)
        run_window(numbers[0], numbers[1] * 1000, numbers[2] * 1000);
    else if (cgw_text_starts(command, CGW_TEXT("background ")) && numbers[0] && publisher_count)
        run_in_background(numbers[0], numbers[1] * 1000, numbers[2] * 1000);
    else if (cgw_text_starts(command, CGW_TEXT("handshakes ")) && publisher_count &&
             options_transport_is("long-polling"))
        run_handshakes(numbers[0], numbers[1] * 1000);
    else if (cgw_text_starts(command, CGW_TEXT("expect ")) && numbers[0])
        expect_messages(numbers[0], numbers[1] * 1000);
    else if (cgw_text_starts(command, CGW_TEXT("publishers ")))
        add_publishers(numbers[0]);
    else if (cgw_text_starts(command, CGW_TEXT("subscribers ")) && numbers[0] >= options.clients &&
             numbers[0] <= options.capacity)
        add_subscribers(options.clients, numbers[0]);
    else if (cgw_text_starts(command, CGW_TEXT("reconnect")))
        reconnect(scan_has(command, " resuming"));
    else
        errx(2, "cannot obey: %s", line);
}

int main(int argc, char **argv)
{
    options_parse(argc, argv);
    (void)setvbuf(stdin, NULL, _IONBF, 0); /* a buffered command would be hidden from poll() */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    net_start(options.capacity * (options_transport_is("eventsource") ? 2 : 1) + PUBLISHERS_MAX);
    subscribers = cgw_alloc((size_t)options.capacity * sizeof *subscribers);
    add_subscribers(0, options.clients);
    for (char line[100]; net_await_command(), fgets(line, sizeof line, stdin);)
        obey(line);
    return 0;
}
