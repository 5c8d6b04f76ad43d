/* One STOMP client, with a clock that the test moves. The test plays the connection and the router. */
#include "ipc/main_threads.h"
#include "ipc/worker_auth.h"
#include "protocol/stage.h"
#include "protocol/stomp/stomp.h"

#define JOBS "routes: [{channel: /jobs, queue: jobs, subscribe: anyone, publish: anyone}]"
#define NEWS "routes: [{channel: /news, topic: news, subscribe: anyone}]"
#define CHAT "routes: [{channel: /chat, subscribe: anyone, publish: anyone}]"
#define AUTH "auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}, webhook: 'http://127.0.0.1/may'}\n"
#define NOTICES "SUBSCRIBE;id:n;destination:/service/cometgw;;|"

/* Frames are written with ; for a line's end, and | for the NUL. */
static char heard[1 << 16];
static bool is_closed;

static bool hear(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    (void)host, (void)id, (void)nearby;
    char *at = heard + strlen(heard),
         *end = at + cgw_output_copy(output, 0, at, (size_t)(heard + sizeof heard - 1 - at));
    for (*end = '\0'; at < end; at++)
        if (*at == '\n' || !*at)
            *at = *at ? ';' : '|';
    is_closed |= output->last;
    return true;
}

static void say_on(uint64_t connection, const char *frames)
{
    CGW_AUTO_FREE char *bytes = cgw_strdup(frames);
    for (char *at = bytes; *at; at++)
        if (*at == ';' || *at == '|')
            *at = *at == ';' ? '\n' : '\0';
    cgw_protocols_request(staged_host(), &(cgw_request){&cgw_stomp, CGW_TRANSPORT_WEBSOCKET,
                                                        cgw_transport_id_of(connection, 0),
                                                        .body = {bytes, strlen(frames)}});
    pass_ms(0);
}

static void say(const char *frames)
{
    say_on(1, frames);
}

#define assert_heard(expected) (assert_string_equal(heard, expected), heard[0] = '\0')

static void assert_heard_part(const char *part)
{
    if (!strstr(heard, part))
        fail_msg("%s is not in %s", part, heard);
    heard[0] = '\0';
}

static void assert_error(const char *part)
{
    pass_ms(0);
    assert_true(is_closed && strstr(heard, "ERROR;"));
    assert_heard_part(part);
    assert_int_equal(staged_host()->input_bytes, 0);
}

static void open_socket(const char *settings)
{
    CGW_AUTO_FREE char *all = cgw_format("stomp: {path: /stomp}\n%s", settings);
    start(all);
    staged_host()->write = hear;
    heard[0] = '\0';
    is_closed = false;
}

static void connect_with(const char *settings, const char *headers)
{
    open_socket(settings);
    CGW_AUTO_FREE char *frame = cgw_format("CONNECT;%s;;|", headers);
    say(frame);
    assert_heard_part("CONNECTED;");
}

static void connect_to(const char *settings)
{
    connect_with(settings, "accept-version:1.2");
}

static void tell_state(uint64_t feed, cgw_feed_state state, bool gap)
{
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, feed, .feed = {state, gap}));
}

static uint64_t link_up(const char *subscribe)
{
    say(subscribe);
    uint64_t feed = router_gets(CGW_EVENT_SUBSCRIBE)->id;
    tell_state(feed, CGW_FEED_UP, false);
    return feed;
}

static void give_jobs_named(const char *subscribe, const char *first, const char *second, const char *third)
{
    const char *ids[] = {first, second, third};
    uint64_t feed = link_up(subscribe);
    assert_true(router_gets(CGW_EVENT_PAUSE)->terms.settles);
    for (uint64_t delivery = 1; delivery <= 3; delivery++) {
        cgw_draft job = {"/jobs", CGW_TEXT("1"), .broker_id = cgw_text_of(ids[delivery - 1]),
                         .delivery = delivery};
        tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER, feed, .message = cgw_message_new(&job),
                                  .delivery = delivery));
    }
}

static void give_jobs(const char *subscribe)
{
    give_jobs_named(subscribe, NULL, "ID:2", NULL);
}

/* The auth thread agrees: to a token with these claims, or with NULL for the webhook. */
static void agree(const char *claims)
{
    cgw_identity *identity = claims ? cgw_identity_new("ann", cgw_text_of(claims), 0, 0) : NULL;
    tell(CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, 0, auth_ticket(), .identity = identity));
}

static void connect_as_worker(const char *limits)
{
    CGW_AUTO_FREE char *settings = cgw_format(
        AUTH "limits: {%s}\nroutes: [{channel: /jobs, queue: jobs, subscribe: {claims: {role: w}}}]", limits);
    open_socket(settings);
    say("CONNECT;accept-version:1.2;passcode:first.token;;|");
    agree("{\"role\":\"w\"}");
    assert_heard_part("CONNECTED;");
}

static int64_t session_count(void)
{
    return cgw_stats.workers[0].sessions[CGW_TRANSPORT_STOMP];
}

static void answer(uint64_t ticket, int code)
{
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, ticket, (cgw_status){code, "staged"}));
}

static uint64_t settled(uint64_t delivery, cgw_settlement how)
{
    const cgw_router_request *request = router_gets(CGW_EVENT_SETTLE);
    assert_true(request->settle.delivery == delivery && request->settle.how == how);
    return request->settle.ticket;
}

TEST(receipts_wait_for_the_broker_and_keep_their_order)
{
    connect_to(JOBS);
    say("SEND;destination:/jobs;receipt:1;;a|SEND;destination:/jobs;receipt:2;;a|DISCONNECT;receipt:3;;|");
    uint64_t first = router_gets(CGW_EVENT_PUBLISH)->id;
    answer(router_gets(CGW_EVENT_PUBLISH)->id, 0);
    assert_heard("");
    answer(first, 0);
    assert_heard("RECEIPT;receipt-id:1;;|RECEIPT;receipt-id:2;;|RECEIPT;receipt-id:3;;|");
    assert_true(is_closed);
}

TEST(no_receipt_follows_a_send_that_failed)
{
    connect_to(JOBS);
    say("SEND;destination:/jobs;;a|DISCONNECT;receipt:bye;;|");
    answer(router_gets(CGW_EVENT_PUBLISH)->id, 503);
    assert_null(strstr(heard, "bye"));
    assert_error("message:staged (/jobs);code:503;");
}

TEST(an_error_waits_for_the_outcome_of_earlier_frames)
{
    connect_to(JOBS);
    say("SEND;destination:/jobs;receipt:1;;a|BEGIN;transaction:t;receipt:2;;|SEND;destination:/jobs;;b|");
    answer(router_gets(CGW_EVENT_PUBLISH)->id, 0);
    assert_error("RECEIPT;receipt-id:1;;|ERROR;receipt-id:2;message:transactions");
    assert_true(router_is_idle());
}

TEST(ack_client_settles_all_up_to_its_message_before_its_receipt)
{
    connect_to(JOBS);
    give_jobs("SUBSCRIBE;id:s;destination:/queue/jobs;ack:client;;|");
    assert_heard_part("MESSAGE;subscription:s;destination:/queue/jobs;ack:delivery-2;message-id:ID\\c2;");
    say("ACK;id:delivery-2;receipt:r;;|");
    uint64_t first = settled(1, CGW_SETTLE_ACCEPT);
    answer(settled(2, CGW_SETTLE_ACCEPT), 0);
    assert_heard("");
    answer(first, 0);
    assert_heard("RECEIPT;receipt-id:r;;|");
    say("ACK;id:delivery-1;;|");
    assert_error("code:404");
}

TEST(before_1_2_a_message_is_named_by_its_id)
{
    connect_with(JOBS, "accept-version:1.1");
    give_jobs("SUBSCRIBE;id:s;destination:/jobs;ack:client-individual;;|");
    say("NACK;subscription:s;message-id:ID\\c2;;|NACK;subscription:s;message-id:delivery-3;requeue:false;;|");
    settled(2, CGW_SETTLE_FAIL);
    settled(3, CGW_SETTLE_REJECT);
    assert_true(router_is_idle());
}

TEST(an_outage_ends_the_connection_only_if_it_leaves_a_gap)
{
    connect_to(NEWS);
    uint64_t feed = link_up("SUBSCRIBE;id:s;destination:/topic/news;;|");
    tell_state(feed, CGW_FEED_DOWN, false);
    tell_state(feed, CGW_FEED_UP, false);
    tell_state(feed, CGW_FEED_DOWN, false);
    assert_heard("");
    tell_state(feed, CGW_FEED_UP, true);
    assert_error("may have been missed (/news)");
}

TEST(a_page_that_hears_notices_stays_connected_through_a_gap)
{
    connect_to(NEWS);
    tell_state(link_up(NOTICES "SUBSCRIBE;id:s;destination:/topic/news;;|"), CGW_FEED_GAP, false);
    assert_heard_part(";;{\"event\":\"gap\",\"channel\":\"/news\"}|");
    assert_false(is_closed);
}

static void time_a_request_out(const char *frames)
{
    connect_to("routes: [{channel: /service/q, queue: q, reply: {}, publish: anyone}]");
    say(frames);
    say("SEND;destination:/queue/q;reply-to:/temp-queue/t;correlation-id:c;;x|");
    uint64_t ticket = router_gets(CGW_EVENT_PUBLISH)->id;
    answer(ticket, 0);
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_REPLY, ticket, CGW_NO_REPLY));
}

TEST(a_request_that_gets_no_reply_is_an_error)
{
    time_a_request_out("");
    assert_error("code:504");
}

TEST(a_request_that_gets_no_reply_is_a_notice_for_a_page_that_hears_them)
{
    time_a_request_out(NOTICES);
    assert_heard_part("{\"event\":\"unanswered\",\"channel\":\"/service/q\",\"correlation-id\":\"c\"}");
    assert_false(is_closed);
}

TEST(heart_beats_leave_in_time_and_a_hidden_tab_may_send_one_a_minute)
{
    connect_with(CHAT, "accept-version:1.2;heart-beat:4000,10000");
    pass_ms(8999);
    assert_heard("");
    pass_ms(1);
    assert_heard(";");
    for (int minute = 0; minute < 3; minute++) {
        pass_ms(60000);
        say(";");
    }
    pass_ms(2 * 4000 + 90000 - 1);
    assert_false(is_closed);
    pass_ms(1);
    assert_error("no heart-beat");
}

TEST(a_client_without_heart_beats_may_be_silent)
{
    connect_to(CHAT);
    pass_ms(3600000);
    assert_heard("");
    assert_false(is_closed);
}

TEST(a_frame_must_be_whole_in_time)
{
    connect_to("limits: {request_timeout: 5s}\n" CHAT);
    say("SEND;destination:/chat;;a");
    pass_ms(4999);
    say("b");
    assert_false(is_closed);
    pass_ms(1);
    assert_error("code:408");
}

TEST(heart_beats_do_not_stand_in_for_a_connect)
{
    open_socket("limits: {request_timeout: 5s}\n" CHAT);
    say(";");
    pass_ms(5001);
    say(";");
    assert_error("code:408");
}

TEST(many_frames_run_in_slices)
{
    connect_to(CHAT);
    CGW_AUTO_BUF(frames);
    for (int i = 0; i < 900; i++)
        cgw_buf_puts(&frames, "UNSUBSCRIBE;id:x;;|");
    cgw_buf_puts(&frames, "DISCONNECT;;|");
    say(cgw_buf_string(&frames));
    assert_false(is_closed);
    pass_ms(1);
    assert_true(is_closed);
}

TEST(frames_that_wait_their_turn_have_a_bound)
{
    connect_to("limits: {queue_size: 64KB, message_size: 16KB}\n" NEWS);
    say("SUBSCRIBE;id:s;destination:/news;;|");
    CGW_AUTO_FREE char *frame = cgw_format("SEND;destination:/news;;%010000d|", 0);
    size_t most = 0;
    for (int i = 0; i < 500; i++) {
        say(frame);
        most = staged_host()->input_bytes > most ? staged_host()->input_bytes : most;
    }
    assert_in_range(most, 1 << 20, 5 << 18);
    tell_state(router_gets(CGW_EVENT_SUBSCRIBE)->id, CGW_FEED_UP, false);
    assert_error("too many frames");
}

TEST(messages_that_share_an_id_are_settled_apart)
{
    connect_with(JOBS, "accept-version:1.1");
    give_jobs_named("SUBSCRIBE;id:s;destination:/jobs;ack:client-individual;;|", "same", "same", NULL);
    assert_non_null(strstr(heard, "message-id:same;"));
    assert_heard_part("message-id:delivery-2;");
    say("ACK;subscription:s;message-id:delivery-2;;|ACK;subscription:s;message-id:same;;|");
    settled(2, CGW_SETTLE_ACCEPT);
    settled(1, CGW_SETTLE_ACCEPT);
}

TEST(a_producers_id_cannot_take_another_messages_ack)
{
    connect_to(JOBS);
    give_jobs_named("SUBSCRIBE;id:s;destination:/jobs;ack:client-individual;;|", "delivery-3", NULL, NULL);
    say("ACK;id:delivery-3;;|");
    settled(3, CGW_SETTLE_ACCEPT);
}

TEST(an_ack_of_a_job_that_went_back_does_not_pass_for_a_topics)
{
    connect_with(JOBS, "accept-version:1.1");
    say("SUBSCRIBE;id:t;destination:/temp-queue/t;ack:client;;|");
    give_jobs("SUBSCRIBE;id:s;destination:/jobs;ack:client;;|");
    say("UNSUBSCRIBE;id:s;;|ACK;subscription:t;message-id:any;receipt:topic;;|");
    assert_heard_part("RECEIPT;receipt-id:topic;");
    say("ACK;subscription:s;message-id:ID\\c2;receipt:job;;|");
    assert_error("code:404");
}

TEST(an_ack_whose_token_takes_the_queue_away_is_refused)
{
    connect_as_worker("");
    give_jobs("SUBSCRIBE;id:s;destination:/jobs;ack:client;;|");
    say("ACK;id:delivery-3;Authorization:second.token;;|");
    agree("{}");
    assert_error("code:404");
}

TEST(a_revoked_subscription_counts_until_it_is_ended)
{
    connect_as_worker("subscriptions: 2");
    link_up(NOTICES "SUBSCRIBE;id:s;destination:/jobs;;|");
    say("SEND;destination:/service/cometgw;Authorization:second.token;;|");
    agree("{}");
    assert_heard_part("revoked");
    say("SUBSCRIBE;id:t;destination:/temp-queue/t;;|");
    assert_error("over limits.subscriptions");
}

TEST(a_temporary_queue_is_no_channel_to_send_to)
{
    connect_to("routes: [{channel: /**, subscribe: anyone, publish: anyone}]");
    say("SUBSCRIBE;id:t;destination:/temp-queue/t;;|SEND;destination:/temp-queue/t;receipt:r;;a|");
    assert_error("only replies");
}

#define GUARDED AUTH "routes: [{channel: /jobs, queue: jobs, subscribe: anyone, publish: webhook}]"

TEST(sends_that_wait_for_the_webhook_outlast_a_close)
{
    connect_to(GUARDED);
    say("SEND;destination:/jobs;receipt:1;;a|SEND;destination:/jobs;;b|SEND;destination:/jobs;;cut off");
    hang_up(0);
    agree(NULL);
    assert_string_equal(router_gets(CGW_EVENT_PUBLISH)->publish.data, "\"a\"");
    agree(NULL);
    assert_string_equal(router_gets(CGW_EVENT_PUBLISH)->publish.data, "\"b\"");
    assert_true(router_is_idle() && session_count() == 0 && staged_host()->input_bytes == 0);
    assert_heard("");
}

TEST(after_a_close_no_send_waits_for_a_subscribe)
{
    connect_to(JOBS);
    say("SUBSCRIBE;id:1;destination:/jobs;;|SUBSCRIBE;id:2;destination:/jobs;;|SEND;destination:/jobs;;a|");
    router_gets(CGW_EVENT_SUBSCRIBE);
    hang_up(0);
    router_gets(CGW_EVENT_UNSUBSCRIBE);
    router_gets(CGW_EVENT_PUBLISH);
    assert_true(router_is_idle() && session_count() == 0);
}

TEST(after_a_close_a_refusal_still_stops_later_frames)
{
    connect_to(GUARDED);
    say("SEND;destination:/jobs;;a|SEND;destination:/jobs;;b|");
    hang_up(0);
    tell(CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, 0, auth_ticket(), .status = {403, "staged"}));
    assert_true(router_is_idle() && session_count() == 0 && staged_host()->input_bytes == 0);
}

TEST(frames_that_outlast_a_close_end_with_their_session)
{
    connect_to(GUARDED);
    say("SEND;destination:/jobs;;a|");
    hang_up(0);
    assert_int_equal(session_count(), 1);
    tell(CGW_NEW_MAIN_EVENT(CGW_EVENT_DRAIN));
    agree(NULL);
    assert_true(router_is_idle() && cgw_session_manager_is_drained(staged_host()->manager));
    assert_int_equal(staged_host()->input_bytes, 0);
}

TEST(short_frames_behind_a_send_do_not_swell)
{
    connect_to(JOBS);
    CGW_AUTO_BUF(frames);
    cgw_buf_puts(&frames, "SEND;destination:/jobs;;a|");
    for (int i = 0; i < 30000; i++)
        cgw_buf_puts(&frames, "UNSUBSCRIBE;id:x;;|");
    cgw_buf_puts(&frames, "DISCONNECT;receipt:r;;|");
    say(cgw_buf_string(&frames));
    for (int ms = 0; ms < 100; ms++)
        pass_ms(1);
    assert_in_range(staged_host()->input_bytes, 1 << 20, (1 << 20) + frames.len);
    answer(router_gets(CGW_EVENT_PUBLISH)->id, 0);
    for (int ms = 0; ms < 100; ms++)
        pass_ms(1);
    assert_heard("RECEIPT;receipt-id:r;;|");
}

TEST(unfinished_frames_of_many_clients_have_a_bound)
{
    open_socket("workers: 1\nlimits: {total_queued: 256KB, message_size: 64KB}\n" CHAT);
    CGW_AUTO_FREE char *unfinished = cgw_format("SEND;destination:/chat;;%060000d", 0);
    for (uint64_t connection = 1; connection <= 20; connection++) {
        say_on(connection, "CONNECT;;|");
        say_on(connection, unfinished);
    }
    assert_in_range(staged_host()->input_bytes, 256 << 10, (256 + 2 * 64) << 10);
    assert_heard_part("overloaded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(receipts_wait_for_the_broker_and_keep_their_order),
        STAGED(no_receipt_follows_a_send_that_failed),
        STAGED(an_error_waits_for_the_outcome_of_earlier_frames),
        STAGED(ack_client_settles_all_up_to_its_message_before_its_receipt),
        STAGED(before_1_2_a_message_is_named_by_its_id),
        STAGED(an_outage_ends_the_connection_only_if_it_leaves_a_gap),
        STAGED(a_page_that_hears_notices_stays_connected_through_a_gap),
        STAGED(a_request_that_gets_no_reply_is_an_error),
        STAGED(a_request_that_gets_no_reply_is_a_notice_for_a_page_that_hears_them),
        STAGED(heart_beats_leave_in_time_and_a_hidden_tab_may_send_one_a_minute),
        STAGED(a_client_without_heart_beats_may_be_silent),
        STAGED(a_frame_must_be_whole_in_time),
        STAGED(heart_beats_do_not_stand_in_for_a_connect),
        STAGED(many_frames_run_in_slices),
        STAGED(frames_that_wait_their_turn_have_a_bound),
        STAGED(messages_that_share_an_id_are_settled_apart),
        STAGED(a_producers_id_cannot_take_another_messages_ack),
        STAGED(an_ack_of_a_job_that_went_back_does_not_pass_for_a_topics),
        STAGED(an_ack_whose_token_takes_the_queue_away_is_refused),
        STAGED(a_revoked_subscription_counts_until_it_is_ended),
        STAGED(a_temporary_queue_is_no_channel_to_send_to),
        STAGED(sends_that_wait_for_the_webhook_outlast_a_close),
        STAGED(after_a_close_no_send_waits_for_a_subscribe),
        STAGED(after_a_close_a_refusal_still_stops_later_frames),
        STAGED(frames_that_outlast_a_close_end_with_their_session),
        STAGED(short_frames_behind_a_send_do_not_swell),
        STAGED(unfinished_frames_of_many_clients_have_a_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
