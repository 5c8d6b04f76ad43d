/* management.h: RabbitMQ 4's management requests, which look like HTTP and travel on a pair of links. Each
 * pair has a session, and a queue of requests. They go one at a time: one that lacks a permission ends the
 * session, and must be the only one blamed. */
#pragma once

#include "broker/amqp10/connection.h"

typedef struct cgw_management cgw_management;

typedef struct {
    int status;      /* 0 if the broker gave none */
    cgw_text body;   /* JSON, for a status below 300 */
    cgw_fault fault; /* otherwise */
} cgw_response;

static inline bool cgw_response_is_success(const cgw_response *response)
{
    return response->status >= 200 && response->status < 300;
}

/* Lives inside whoever asks, which sets `answered`. A lost connection cancels it without a call. */
typedef struct cgw_management_call {
    void (*answered)(struct cgw_management_call *call, const cgw_response *response);
    /* A memory or disk alarm holds the request up. It stays, and is answered when the alarm ends. This comes
     * at most once for a request, and may be NULL. */
    void (*blocked)(struct cgw_management_call *call);
    struct cgw_management_request *request; /* NULL unless it is under way */
} cgw_management_call;

/* `number` tells it from the others of that connection. Its links attach at its first request. */
cgw_management *cgw_management_new(cgw_amqp_connection *connection, unsigned number);
/* Once the connection is over. */
void cgw_management_free(cgw_management *management);

/* While the connection is open. Copies its arguments. `body` is JSON. It and `call` may be NULL. What is
 * asked from inside `answered` goes first, so that work which has begun is finished before more begins. */
void cgw_management_ask(cgw_management *management, cgw_management_call *call, const char *verb,
                        const char *path, const char *body);
/* No answer follows. True if the request is withdrawn; one that has left still takes effect. Accepts an idle
 * call. */
bool cgw_management_cancel(cgw_management_call *call);
