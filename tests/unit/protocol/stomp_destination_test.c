#include "base/alloc.h"
#include "config/load.h"
#include "protocol/stomp/destination.h"
#include "unit.h"

static const char settings[] =
    "brokers: {main: {url: 'amqp://127.0.0.1'}}\n"
    "auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}}\n"
    "routes:\n"
    "- {channel: /prices/SECRET}\n"
    "- {channel: '/prices/{s}', topic: 'PRICES.{s}', subscribe: anyone}\n"
    "- {channel: '/fx/{pair}', topic: 'PRICES.FX.{pair}', subscribe: users}\n"
    "- {channel: /index, topic: PRICES, subscribe: anyone}\n"
    "- {channel: '/exact/{s}', topic: 'EXACT.{s}', links: exact, subscribe: anyone}\n"
    "- {channel: /logs, topic: all, exchange: logs, subscribe: anyone}\n"
    "- {channel: /orders, queue: orders, publish: anyone}\n"
    "- {channel: /work, queue: orders, subscribe: anyone}\n"
    "- {channel: /inbox, queue: 'inbox.{user}', subscribe: users}\n"
    "- {channel: '/mail/{user}', topic: 'mail.{user}', subscribe: users}\n"
    "- {channel: '/ticks/{headers.symbol}', topic: ticks, subscribe: anyone, publish: anyone}\n"
    "- {channel: /app/**, publish: anyone}\n";

static cgw_config *config;
static cgw_buf answer;

static int load(void **state)
{
    (void)state;
    cgw_error err;
    config = cgw_config_parse("test.yaml", settings, strlen(settings), &err);
    if (!config)
        fail_msg("%s", err.text);
    return 0;
}

static int unload(void **state)
{
    (void)state;
    cgw_config_unref(config);
    cgw_buf_free(&answer);
    return 0;
}

/* The names with a space between them, or the refusal's code. More headers may follow the destination. */
static const char *resolve(const char *command, const char *user, const char *destination)
{
    CGW_AUTO_FREE char *text = cgw_format("%s\ndestination:%s\n\n", command, destination);
    cgw_stomp_frame frame = {0};
    cgw_stomp_frame_read(&frame, &(cgw_text){text, strlen(text) + 1},
                         &(cgw_stomp_syntax){CGW_STOMP_1_2, 999, 0});
    cgw_identity *identity = user ? cgw_identity_new(user, CGW_TEXT("{}"), 0, 0) : NULL;
    cgw_stomp_target target = {0};
    cgw_status status = cgw_stomp_resolve(&(cgw_stomp_asker){config, identity, &frame}, &target);
    answer.len = 0;
    if (status.code)
        cgw_buf_number(&answer, (uint64_t)status.code);
    for (const char *name = cgw_buf_string(&target.names); !status.code && *name; name = cgw_stomp_next(name))
        cgw_buf_printf(&answer, "%s%s", answer.len ? " " : "", name);
    cgw_buf_free(&target.names);
    cgw_buf_free(&frame.bytes);
    cgw_identity_unref(identity);
    return cgw_buf_string(&answer);
}

#define assert_reads(user, destination, names) \
    assert_string_equal(resolve("SUBSCRIBE", user, destination), names)
#define assert_sends(destination, names) assert_string_equal(resolve("SEND", NULL, destination), names)

TEST(every_brokers_spelling_gives_the_routes_channel)
{
    static const char *const topics[] = {"/prices/A", "/topic/PRICES.A",    "/exchange/amq.topic/PRICES.A",
                                         "PRICES.A",  "jms.topic.PRICES.A", "topic://PRICES.A"};
    for (size_t i = 0; i < CGW_COUNT(topics); i++)
        assert_reads(NULL, topics[i], "/prices/A");
    static const char *const queues[] = {"/queue/orders", "/amq/queue/orders", "orders", "jms.queue.orders"};
    for (size_t i = 0; i < CGW_COUNT(queues); i++) {
        assert_reads(NULL, queues[i], "/work");
        assert_sends(queues[i], "/orders");
    }
    assert_reads(NULL, "/exchange/amq.topic/PRICES.a%2Fb", "/prices/a~2Fb");
    assert_reads(NULL, "/exchange/logs", "/logs");
    assert_sends("/app/chat.send", "/app/chat~2Esend");
}

/* What is left is a channel that no route owns, which the core refuses. */
TEST(an_address_of_another_kind_or_exchange_is_not_the_routes)
{
    assert_reads(NULL, "/topic/orders", "/topic/orders");
    assert_reads(NULL, "/topic/all", "/topic/all");
    assert_reads(NULL, "/exchange/other/PRICES", "/exchange/other/PRICES");
    assert_reads(NULL, "/topic/PRICES.SECRET", "/topic/PRICES~2ESECRET");
    assert_reads(NULL, "orders\nsubscription-type:MULTICAST", "403");
    assert_reads(NULL, "/queue/>", "403");
    assert_reads(NULL, "", "403");
}

TEST(a_wildcard_covers_the_routes_that_the_client_may_read)
{
    assert_reads(NULL, "/topic/PRICES.*", "/prices/*");
    assert_reads(NULL, "/topic/PRICES.>", "/prices/* /index");
    assert_reads("ann", "/exchange/amq.topic/PRICES.#", "/prices/* /fx/* /index");
    assert_reads(NULL, "/topic/PRICES.FX.*", "401");
    assert_reads(NULL, "/topic/EXACT.*", "403");
    assert_reads("ann", "/topic/mail.*", "403");
    assert_sends("/topic/PRICES.*", "400");
    assert_sends("/app/*", "400");
    assert_reads(NULL, "/topic/PRICES.A,B", "400");
}

TEST(an_address_with_a_user_in_it_is_only_that_users)
{
    assert_reads("ann", "/queue/inbox.ann", "/inbox");
    assert_reads("bob", "/queue/inbox.ann", "403");
    assert_reads(NULL, "/queue/inbox.ann", "401");
    assert_reads("a.b", "/topic/mail.a~2Eb", "/mail/a~2Eb");
    assert_reads("bob", "/topic/mail.ann", "403");
}

TEST(a_channel_that_needs_a_property_takes_it_from_a_send)
{
    assert_reads(NULL, "/topic/ticks", "/ticks/*");
    assert_sends("/topic/ticks\nsymbol:A/B", "/ticks/A~2FB");
    assert_sends("/topic/ticks", "400");
}

static const char *spell(const char *destination, const char *channel)
{
    answer.len = 0;
    return cgw_stomp_spell(config, destination, channel, &answer) ? cgw_buf_string(&answer) : "none";
}

TEST(a_message_is_spelt_as_its_subscription_was)
{
    assert_string_equal(spell("/topic/PRICES.>", "/fx/EUR~2FUSD"), "/topic/PRICES.FX.EUR/USD");
    assert_string_equal(spell("/exchange/amq.topic/#", "/prices/A"), "/exchange/amq.topic/PRICES.A");
    assert_string_equal(spell("PRICES.*", "/prices/A"), "PRICES.A");
    assert_string_equal(spell("/topic/PRICES.*", "/fx/EUR"), "none");
    assert_string_equal(spell("/topic/>", "/logs"), "none");
    assert_string_equal(spell("/topic/>", "/app/a"), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_brokers_spelling_gives_the_routes_channel),
        cmocka_unit_test(an_address_of_another_kind_or_exchange_is_not_the_routes),
        cmocka_unit_test(a_wildcard_covers_the_routes_that_the_client_may_read),
        cmocka_unit_test(an_address_with_a_user_in_it_is_only_that_users),
        cmocka_unit_test(a_channel_that_needs_a_property_takes_it_from_a_send),
        cmocka_unit_test(a_message_is_spelt_as_its_subscription_was),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
