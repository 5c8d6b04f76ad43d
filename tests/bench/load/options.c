#include "options.h"

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

load_options options = {
    .server = {.path = "/cometd"},
    .feed = {.path = "/", .bare = true},
    .protocol = "bayeux",
    .transport = "long-polling",
    .prefix = "chat",
    .clients = 100,
    .rooms = 10,
    .rooms_each = 1,
    .payload = 50,
};

static const char usage[] =
    "usage: bench-load --port N [options], then commands on standard input (see main.c)\n"
    "  --path PATH      (/cometd)\n"
    "  --protocol P     bayeux (default), amf, centrifugo, nchan, stomp, or stream for an event stream\n"
    "  --transport T    long-polling (default), websocket or eventsource\n"
    "  --clients N      subscribers (100)\n"
    "  --capacity N     the most subscribers that there may be later\n"
    "  --rooms N        channels (10)\n"
    "  --rooms-each N   subscriptions of one client (1)\n"
    "  --prefix NAME    first segment of each channel (chat)\n"
    "  --payload N      bytes of text in a message (50)\n"
    "  --documents      send JSON documents of 1,500 bytes instead\n"
    "  --deflate        subscribers use permessage-deflate, and fail if the server does not\n"
    "  --feed PORT      publish to a broker, by STOMP over WebSocket\n"
    "  --token JWT      a bearer token for every request\n"
    "  --tls            without checking the certificate\n"
    "  --bare           leave out the headers of a browser and a proxy\n"
    "  --acks           use the acknowledgement extension\n"
    "  --wildcards      subscribe to each room by a pattern\n"
    "  --redial         change to a new connection after the handshake\n"
    "  --pid N          a process whose CPU time to report; may be repeated";

static const struct option names[] = {
    {"port", 1, NULL, 'p'},       {"path", 1, NULL, 'u'},      {"protocol", 1, NULL, 'P'},
    {"transport", 1, NULL, 't'},  {"clients", 1, NULL, 'c'},   {"rooms", 1, NULL, 'r'},
    {"rooms-each", 1, NULL, 'e'}, {"prefix", 1, NULL, 'x'},    {"payload", 1, NULL, 'b'},
    {"documents", 0, NULL, 'D'},  {"deflate", 0, NULL, 'z'},   {"feed", 1, NULL, 'f'},
    {"token", 1, NULL, 'k'},      {"tls", 0, NULL, 's'},       {"bare", 0, NULL, 'B'},
    {"acks", 0, NULL, 'a'},       {"wildcards", 0, NULL, 'w'}, {"redial", 0, NULL, 'd'},
    {"pid", 1, NULL, 'i'},        {"capacity", 1, NULL, 'C'},  {0},
};

static long number(long min, long max)
{
    char *end;
    long value = strtol(optarg, &end, 10);
    if (end == optarg || *end || value < min || value > max)
        errx(2, "\"%s\" is not a number from %ld to %ld", optarg, min, max);
    return value;
}

static struct sockaddr_in loopback_port(void)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)number(1, UINT16_MAX)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void add_pid(void)
{
    if (options.pid_count == PIDS_MAX)
        errx(2, "--pid can be given at most %d times", PIDS_MAX);
    options.pids[options.pid_count++] = number(1, INT_MAX);
}

static void take(int letter)
{
    /* clang-format off */
    switch (letter) {
    case 'p': options.server.address = loopback_port(); break;
    case 'f': options.feed.address = loopback_port(); break;
    case 'u': options.server.path = optarg; break;
    case 'P': options.protocol = optarg; break;
    case 't': options.transport = optarg; break;
    case 'x': options.prefix = optarg; break;
    case 'k': options.token = optarg; break;
    case 'c': options.clients = number(1, 1000000); break;
    case 'C': options.capacity = number(1, 1000000); break;
    case 'r': options.rooms = number(1, 1000000); break;
    case 'e': options.rooms_each = number(1, 100); break;
    case 'b': options.payload = number(16, PAYLOAD_MAX); break;
    case 'D': options.documents = true; break;
    case 'z': options.deflate = true; break;
    case 's': options.server.tls = true; break;
    case 'B': options.server.bare = true; break;
    case 'a': options.acks = true; break;
    case 'w': options.wildcards = true; break;
    case 'd': options.redial = true; break;
    case 'i': add_pid(); break;
    default: errx(2, "%s", usage);
    }
    /* clang-format on */
}

bool options_transport_is(const char *name)
{
    return strcmp(options.transport, name) == 0;
}

void options_parse(int argc, char **argv)
{
    for (int letter; (letter = getopt_long(argc, argv, "", names, NULL)) != -1;)
        take(letter);
    if (optind != argc || !options.server.address.sin_port)
        errx(2, "%s", usage);
    if (!options_transport_is("long-polling") && !options_transport_is("websocket") &&
        !options_transport_is("eventsource"))
        errx(2, "no transport is named \"%s\"", options.transport);
    if (options.capacity < options.clients)
        options.capacity = options.clients;
    if (options.rooms_each > options.rooms)
        errx(2, "--rooms-each is more than --rooms");
}
