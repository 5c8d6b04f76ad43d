/* stage.h: one worker's Bayeux and core, with a clock that the test moves. The test plays the connections and
 * the router. */
#pragma once

#include "base/alloc.h"
#include "protocol/protocols.h"
#include "unit.h"

/* `settings` is YAML. There is one broker. */
void start(const char *settings);
int stop(void **state);
#define STAGED(test) cmocka_unit_test_teardown(test, stop)
void pass_ms(int64_t ms);
/* For another protocol, which gives it a `write` of its own. */
cgw_host *staged_host(void);

/* Clients are numbered, and each has one connection. Returns a new client, which has connected once. */
int join(const char *ext);
/* Posts one message. `members` is the inside of its JSON, with ' for ", and without the clientId. */
void post(int client, const char *members);
void hang_up(int client);

/* What the client has been sent since it was last asked, as in "/meta/connect 402; /a=5". */
#define expect(client, expected) assert_string_equal(transcript(client), expected)
const char *transcript(int client);
cgw_cursor last_cursor(int client);

/* The router's next event, which must be of this kind. It lasts until the next call. */
const cgw_router_request *router_gets(cgw_router_request_kind kind);
bool router_is_idle(void);
/* The ticket of the one question that the auth thread has been asked since the last call. */
uint64_t auth_ticket(void);
/* Gives the core an event, and frees it. */
void tell(cgw_event *event);
