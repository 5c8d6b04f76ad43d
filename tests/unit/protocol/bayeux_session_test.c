/* Both sides of each deadline, which an end-to-end test cannot hit. */
#include "protocol/stage.h"

#define CONNECT "'channel':'/meta/connect'"
#define SUBSCRIBE(name) "'channel':'/meta/subscribe','subscription':'" name "'"
#define OPEN "subscribe: anyone, publish: anyone"
#define CHAT "routes: [{channel: /chat/**, " OPEN "}]"

static int join_and_subscribe(const char *ext)
{
    int client = join(ext);
    post(client, SUBSCRIBE("/chat/*"));
    expect(client, "/meta/subscribe");
    return client;
}

TEST(a_connect_is_held_for_the_timeout_or_for_less_if_asked)
{
    start("session: {timeout: 25s}\n" CHAT);
    int client = join("");
    post(client, CONNECT ",'advice':{'timeout':60000}");
    pass_ms(24999);
    expect(client, "");
    pass_ms(1);
    expect(client, "/meta/connect");
    post(client, CONNECT ",'advice':{'timeout':100}");
    pass_ms(100);
    expect(client, "/meta/connect");
}

TEST(a_late_reply_leaves_the_client_all_of_its_expiry)
{
    start("session: {timeout: 25s, expiry: 90s}\n" CHAT);
    int prompt = join("");
    int late = join("");
    post(prompt, CONNECT);
    post(late, CONNECT);
    pass_ms(30000);
    pass_ms(89999);
    post(prompt, CONNECT ",'advice':{'timeout':0}");
    expect(prompt, "/meta/connect; /meta/connect");
    pass_ms(1);
    post(late, CONNECT);
    expect(late, "/meta/connect; /meta/connect 402");
}

TEST(an_interval_that_a_client_asks_for_is_added_to_one_expiry)
{
    start("session: {expiry: 10s}\n" CHAT);
    int prompt = join("");
    int late = join("");
    post(prompt, CONNECT ",'advice':{'timeout':0,'interval':60000}");
    post(late, CONNECT ",'advice':{'timeout':0,'interval':60000}");
    pass_ms(69999);
    post(prompt, CONNECT ",'advice':{'timeout':0}");
    expect(prompt, "/meta/connect; /meta/connect");
    pass_ms(1);
    post(late, CONNECT);
    expect(late, "/meta/connect; /meta/connect 402");
    pass_ms(9999);
    post(prompt, CONNECT);
    expect(prompt, "/meta/connect 402");
}

TEST(a_message_waits_for_a_client_whose_poll_was_cut)
{
    start(CHAT);
    int client = join_and_subscribe("");
    post(client, CONNECT);
    hang_up(client);
    post(join(""), "'channel':'/chat/a','data':1");
    post(client, CONNECT);
    expect(client, "/chat/a=1; /meta/connect");
}

TEST(a_batch_is_sent_again_until_it_is_acknowledged)
{
    start(CHAT);
    int client = join_and_subscribe("'ack':true");
    int sender = join("");
    post(sender, "'channel':'/chat/a','data':1");
    post(client, CONNECT ",'ext':{'ack':1}");
    expect(client, "/chat/a=1; /meta/connect");
    post(sender, "'channel':'/chat/a','data':2");
    post(client, CONNECT ",'ext':{'ack':1}");
    expect(client, "/chat/a=1; /chat/a=2; /meta/connect");
    post(client, CONNECT ",'ext':{'ack':3}");
    expect(client, "");
}

TEST(the_publish_rate_refills_with_time)
{
    start("limits: {publish_rate: 2}\n" CHAT);
    int client = join("");
    for (int i = 0; i < 3; i++)
        post(client, "'channel':'/chat/a','data':1");
    expect(client, "/chat/a; /chat/a; /chat/a 429");
    pass_ms(499);
    post(client, "'channel':'/chat/a','data':1");
    pass_ms(1);
    post(client, "'channel':'/chat/a','data':1");
    expect(client, "/chat/a 429; /chat/a");
}

TEST(max_rate_keeps_the_newest_of_each_channel_in_order)
{
    start("routes: [{channel: /chat/**, max_rate: 4, " OPEN "}]");
    int client = join_and_subscribe("");
    int sender = join("");
    post(sender, "'channel':'/chat/a','data':1");
    post(sender, "'channel':'/chat/a','data':2");
    post(sender, "'channel':'/chat/b','data':3");
    post(sender, "'channel':'/chat/a','data':4");
    post(client, CONNECT);
    expect(client, "/chat/a=1; /meta/connect");
    post(client, CONNECT);
    pass_ms(249);
    expect(client, "");
    pass_ms(1);
    expect(client, "/chat/b=3; /chat/a=4; /meta/connect");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_connect_is_held_for_the_timeout_or_for_less_if_asked),
        STAGED(a_late_reply_leaves_the_client_all_of_its_expiry),
        STAGED(an_interval_that_a_client_asks_for_is_added_to_one_expiry),
        STAGED(a_message_waits_for_a_client_whose_poll_was_cut),
        STAGED(a_batch_is_sent_again_until_it_is_acknowledged),
        STAGED(the_publish_rate_refills_with_time),
        STAGED(max_rate_keeps_the_newest_of_each_channel_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
