/* exchange.h: one request, from its arrival to its answer. Its messages run in order. One that must wait, for
 * a token check, a webhook or a link, returns false and is run again from its start when the wait is over;
 * what it has learnt by then is kept here. */
#pragma once

#include "core/session.h"
#include "core/subscribe.h"

struct cgw_exchange {
    cgw_hub *hub;
    cgw_line *line;
    cgw_request *request;
    cgw_list in_line;
    cgw_list in_wait; /* among a feed's waiters, or the hub's runnable exchanges */
    uint64_t ticket;  /* 0 until it asks something of another thread */
    int64_t deadline_ms;
    cgw_timer timer;

    cgw_json_walk rest;
    cgw_text message; /* the one that is running */
    bool is_single;
    cgw_output replies;
    unsigned outcomes_due;

    bool has_connect;
    bool is_held;     /* its connect went to the session, which answers it */
    cgw_poll connect; /* otherwise it is answered last */
    char client_id[CGW_CLIENT_ID_LEN + 1];

    unsigned tokens_tried; /* a bit for each way that a token can come */
    struct {
        bool arrived;
        cgw_refusal refusal;
        cgw_identity *identity;
    } verdict;
    cgw_subscribing subscribing;
};

void cgw_exchange_begin(cgw_hub *hub, const cgw_request *request);
/* Runs those whose wait is over. */
void cgw_exchanges_run(cgw_hub *hub);
/* Cuts every wait short. Once no session is left, each is then refused. */
void cgw_exchanges_resume_all(cgw_hub *hub);
/* Leaves it unanswered. */
void cgw_exchange_free(cgw_exchange *exchange);

/* The ticket by which a letter finds it. */
uint64_t cgw_exchange_ticket(cgw_exchange *exchange);
cgw_exchange *cgw_exchange_find(cgw_hub *hub, uint64_t ticket);
/* Its wait is over. */
void cgw_exchange_resume(cgw_exchange *exchange);
/* Whether it has used up its time, so that it must begin no further wait. */
bool cgw_exchange_is_late(const cgw_exchange *exchange);
/* Waits in `waiters`, at most until it is late. */
void cgw_exchange_wait_in(cgw_exchange *exchange, cgw_list *waiters);

void cgw_exchange_read_verdict(cgw_hub *hub, cgw_letter *letter);
/* Puts a question to the webhook and returns false, or returns true with its answer. */
bool cgw_exchange_ask_webhook(cgw_exchange *exchange, const cgw_session *session, bool publish,
                              const char *channel, cgw_refusal *answer);
