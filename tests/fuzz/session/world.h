/* world.h: two workers and the router on one thread, between clients and a broker that the input plays. */
#pragma once

#include "base/alloc.h"
#include "protocol/protocols.h"
#include "router/router.h"

enum { WORKERS = 2 };

typedef struct {
    cgw_now now;
    cgw_ipc *ipc;
    cgw_host hosts[WORKERS];
    cgw_router *router;
} world_state;

extern world_state world;

/* The next choice of the input, below `count`; 0 once the input has run out. */
unsigned choose(unsigned count);
#define CHOOSE(...) (((const char *[]){__VA_ARGS__})[choose(CGW_COUNT(((const char *[]){__VA_ARGS__})))])

/* clients.c */
bool clients_take_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output);
void client_send(void);
void client_open_stream(void);
void client_touch_connection(void);
/* Every HTTP request must have had its answer. Closes all connections. */
void clients_leave(void);

/* broker.c */
extern cgw_broker_driver broker_driver;
void broker_change_link(void);
void broker_deliver(void);
void broker_answer_publish(void);
/* No link may hold an unsettled queue message, and no publish may be left. */
void broker_check_idle(void);
