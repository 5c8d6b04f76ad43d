/* options.h: the command line, which fixes the kind of crowd for the life of the process. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

enum { PIDS_MAX = 4, PAYLOAD_MAX = 65000 };

/* Always on 127.0.0.1: the command line has no way to name another host. */
typedef struct {
    struct sockaddr_in address;
    const char *path;
    bool tls;
    bool bare; /* requests have only the headers that they need */
} endpoint;

typedef struct {
    endpoint server;
    endpoint feed; /* a broker's STOMP WebSocket; without a port, publishes go to the server */
    const char *protocol, *transport;
    const char *prefix; /* room N is the channel /PREFIX/N, or the topic PREFIX.N */
    const char *token;
    long capacity; /* the most that `clients` may grow to */
    long clients, rooms, rooms_each, payload;
    bool acks, wildcards, redial, documents, deflate;
    long pids[PIDS_MAX];
    int pid_count;
} load_options;

extern load_options options;

/* Exits with the usage text if the command line is wrong. */
void options_parse(int argc, char **argv);
bool options_transport_is(const char *name);
