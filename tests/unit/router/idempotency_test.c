#include "router/idempotency.h"
#include "router/stage.h"

#define ORDERS "{channel: /o, queue: o, publish: anyone}"

static void publish_keyed(uint64_t ticket, uint64_t owner, uint64_t key, const char *address,
                          const char *data)
{
    cgw_router_request *event = new_publish(ticket, 0, "/o", address, data);
    event->publish.key = (cgw_publish_key){true, .owner = owner};
    event->publish.awaits_replies = stage.config->routes[0].reply.enabled;
    memcpy(event->publish.key.id, (uint64_t[]){owner, key}, sizeof event->publish.key.id);
    cgw_router_read(stage.router, &event->head);
}

static void send_again(uint64_t ticket)
{
    publish_keyed(ticket, 1, 1, "o", "0");
}

static char call_id[sizeof "cometgw-" + 32];

static void start_calling(const char *reply)
{
    CGW_AUTO_FREE char *route = cgw_format("{channel: /o, queue: o, publish: anyone, reply: %s}", reply);
    start(route);
    attach(0, false);
    send_again(1);
    memcpy(call_id, stage.sent[0]->id, sizeof call_id);
    finish_outbound(0, CGW_TAKEN);
    expect_driver("open replies; send o");
    expect_workers("1 outcome 0");
}

TEST(a_repeat_gets_the_first_outcome_whenever_it_comes)
{
    start(ORDERS);
    send_again(1);
    send_again(2);
    expect_workers("");
    finish_outbound(0, CGW_TAKEN);
    pass_ms(CGW_KEY_LIFE_MS - 1);
    send_again(3);
    expect_workers("1 outcome 0; 2 outcome 0; 3 outcome 0");
    expect_driver("send o");
    pass_ms(1);
    send_again(4);
    expect_driver("send o");
}

TEST(what_was_surely_not_taken_is_sent_again_and_what_may_have_been_is_not)
{
    start(ORDERS);
    send_again(1);
    send_again(2);
    finish_outbound(0, CGW_NOT_TAKEN);
    send_again(3);
    finish_outbound(1, CGW_MAYBE_TAKEN);
    send_again(4);
    expect_workers("1 outcome 503; 2 outcome 503; 3 outcome 504; 4 outcome 504");
    expect_driver("send o; send o");
}

TEST(a_key_is_refused_for_another_message)
{
    start(ORDERS);
    send_again(1);
    publish_keyed(2, 1, 1, "o", "1");
    publish_keyed(3, 1, 1, "elsewhere", "0");
    expect_workers("2 outcome 422; 3 outcome 422");
    expect_driver("send o");
}

TEST(only_so_many_repeats_wait)
{
    start(ORDERS);
    for (uint64_t ticket = 1; ticket <= CGW_REPEATS_MAX + 2; ticket++)
        send_again(ticket);
    expect_workers("10 outcome 504");
}

TEST(a_repeated_request_gets_the_reply_before_and_after_it_has_come)
{
    start_calling("{timeout: 5s}");
    send_again(2);
    expect_workers("2 outcome 0");
    arrive(0, (sent){.body = "7", .correlation_id = call_id});
    expect_workers("2 last /o=7; 1 last /o=7");
    send_again(3);
    expect_workers("3 outcome 0; 3 last /o=7");
    expect_driver("accept 1");
}

TEST(a_repeated_request_that_had_no_reply_gets_none)
{
    start_calling("{timeout: 5s}");
    pass_ms(5000);
    expect_workers("1 last 504");
    send_again(2);
    expect_workers("2 outcome 0; 2 last 504");
}

TEST(a_repeat_ends_although_its_route_has_since_become_a_reply_route)
{
    start(ORDERS);
    send_again(1);
    finish_outbound(0, CGW_TAKEN);
    reload("{channel: /o, queue: o, publish: anyone, reply: {timeout: 5s}}");
    send_again(2);
    expect_workers("1 outcome 0; 2 outcome 0; 2 last 504");
}

TEST(a_flood_of_keys_pushes_out_only_its_own)
{
    start("{channel: /o, publish: anyone, persistence: memory, history: {messages: 1}}");
    publish_keyed(1, 1, 1, NULL, "0");
    for (uint64_t key = 0; key < CGW_KEYS_MAX; key++)
        publish_keyed(1, 2, key, NULL, "0");
    CGW_MAILBOX_EACH (event, stage.ipc->workers[0])
        cgw_event_free(event);
    publish_keyed(2, 1, 1, NULL, "1");
    publish_keyed(3, 2, 1, NULL, "1");
    publish_keyed(4, 2, 0, NULL, "1");
    expect_workers("2 outcome 422; 3 outcome 422; 4 outcome 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_repeat_gets_the_first_outcome_whenever_it_comes),
        STAGED(what_was_surely_not_taken_is_sent_again_and_what_may_have_been_is_not),
        STAGED(a_key_is_refused_for_another_message),
        STAGED(only_so_many_repeats_wait),
        STAGED(a_repeated_request_gets_the_reply_before_and_after_it_has_come),
        STAGED(a_repeated_request_that_had_no_reply_gets_none),
        STAGED(a_repeat_ends_although_its_route_has_since_become_a_reply_route),
        STAGED(a_flood_of_keys_pushes_out_only_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
