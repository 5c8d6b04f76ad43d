/* client.h: one STOMP connection, and the calls that its frames make on the core. Calls are answered in the
 * order of their frames, so a RECEIPT also vouches for every earlier frame. Nothing follows an ERROR. */
#pragma once

#include "base/list.h"
#include "protocol/stomp/subscriptions.h"
#include "protocol/transport_ref.h"

typedef struct cgw_stomp_call cgw_stomp_call;

/* What has come and has not run yet. An idle client has none. */
typedef struct {
    cgw_buf bytes;
    size_t taken;
    cgw_stomp_frame frame; /* the next, as far as it has been read */
    int64_t since_ms;      /* when that began */
} cgw_stomp_input;

typedef struct {
    /* What a delivery touches comes first. */
    cgw_transport_ref ref; /* its session is NULL until it is admitted, and once it has ended */
    cgw_stomp_subscriptions subscriptions;
    int64_t wrote_ms;
    cgw_stomp_version version;
    bool is_closing;  /* its last call is made: it reads no more frames, and gets no more messages */
    bool has_hung_up; /* its connection has closed, and it lasts only until its frames have run */

    bool is_running;
    bool acks_topics;                   /* it has had a subscription whose ACKs change nothing */
    bool gave_back;                     /* it has ended a subscription that had unacknowledged messages */
    cgw_end_reason reason;              /* for which its session will end */
    int64_t heard_ms;                   /* until it has a session, when it was first heard */
    uint32_t beats_out_ms, beats_in_ms; /* the agreed intervals of heart-beats, or 0 */
    struct {
        int64_t at_ms;
        size_t done;
    } work;
    cgw_stomp_input *input;
    cgw_list calls;
    cgw_stomp_call *running; /* the call that the next frame waits for, or NULL */
    size_t held_bytes;       /* of its input and its calls */
} cgw_stomp_client;

struct cgw_stomp_call {
    cgw_list link;
    cgw_stomp_client *client;
    cgw_completion completion;
    /* If it is set, it sees the result before the call is answered. */
    void (*finish)(cgw_stomp_call *call, const cgw_result *result);
    cgw_stomp_frame frame; /* empty in a call that no frame made */
    cgw_buf lent;          /* what else the core borrows */
    cgw_buf answer;        /* further header lines for its RECEIPT or ERROR */
    cgw_status status;
    size_t bytes; /* that it counts in `held_bytes` */
    bool is_done;
    bool is_last;       /* the connection closes after its answer */
    bool is_unanswered; /* its session ended, and a later call says why */
};

const cgw_config *cgw_stomp_config(const cgw_stomp_client *client);
/* Counts more memory, or less, for the client and its worker. */
void cgw_stomp_hold(cgw_stomp_client *client, int64_t bytes);
/* Sends the host's output, which holds one frame. */
void cgw_stomp_write(cgw_stomp_client *client);

/* A further call, in the last place. It takes the contents of `frame`, which may be NULL. */
cgw_stomp_call *cgw_stomp_call_new(cgw_stomp_client *client, cgw_stomp_frame *frame);
/* Cancels it if it waits. */
void cgw_stomp_call_free(cgw_stomp_call *call);
/* Marks it done. With a refusal it is the last. */
void cgw_stomp_call_end(cgw_stomp_call *call, cgw_status status);
/* Completes it with a refusal that the core has not seen, and records that as the core would. */
void cgw_stomp_call_refuse(cgw_stomp_call *call, const char *action, cgw_status refusal);
/* Adds an ERROR that answers no frame, unless the client is closing already. `destination` may be NULL. */
void cgw_stomp_fail(cgw_stomp_client *client, cgw_status why, const char *destination);
/* Answers the calls that are done. False after the last, which frees the client unless it has hung up. */
bool cgw_stomp_answer(cgw_stomp_client *client);
