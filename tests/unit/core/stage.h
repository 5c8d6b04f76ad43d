/* stage.h: the core through its public headers, driven by a protocol of the tests' own that has no wire
 * format. */
#pragma once

#include "base/alloc.h"
#include "config/load.h"
#include "core/admission.h"
#include "core/outbox.h"
#include "core/publish.h"
#include "core/renewal.h"
#include "core/session.h"
#include "core/session_manager.h"
#include "core/subscribe.h"
#include "ipc/main_threads.h"
#include "ipc/worker_auth.h"
#include "unit.h"

#define OPEN "subscribe: anyone, publish: anyone"
#define CHAT "routes: [{channel: /chat/**, " OPEN "}]"
#define JOBS "routes: [{channel: /jobs, queue: jobs, " OPEN "}]"
#define JWT "auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}}\n"
#define STAGED(test) cmocka_unit_test_teardown(test, stop)

typedef struct {
    cgw_completion completion;
    int done, forwarded;
    cgw_result result;
} call;

extern struct stage {
    cgw_now now;
    cgw_ipc *ipc;
    cgw_session_manager *manager;
    cgw_event *events, *read;
    cgw_output output;
    int encodings, flushes, alarms, endings;
    cgw_end_reason end_reason;
} stage;
extern const cgw_session_handler handler;

#define assert_done(made, wanted) \
    (assert_int_equal((made).done, 1), assert_int_equal((made).result.status.code, wanted))

cgw_completion *begin(call *made);
cgw_config *config_of(const char *settings);
void start(const char *settings);
bool has_events(void);
/* The next event to the router or auth. It lasts until the next call. */
const void *next_event(cgw_event_type type);
const cgw_router_request *router_gets(cgw_router_request_kind kind);
int stop(void **state);
void pass_ms(int64_t ms);
void tell(cgw_event *event);
void decide(enum cgw_auth_kind kind, int status, const char *user);
void open_with(const char *token, call *opening);
cgw_session *open_session(void);
void subscribe(cgw_session *session, const char *name, call *subscribing);
/* To `count` channels: `prefix` and a number, from `first` on. */
void subscribe_many(cgw_session *session, const char *prefix, int first, int count, call *subscribing);
void reload(const char *settings);
void publish(cgw_session *session, const char *channel, call *publishing);
uint64_t bring_link_up(void);
