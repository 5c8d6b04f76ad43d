#include "base/alloc.h"
#include "config/explain.h"
#include "sample.h"

#define ROUTES(text) BROKER JWT "routes: [" text "]\n"
#define ONE(text) ROUTES("{" text "}")

static const cgw_route *route_of(const char *text)
{
    return must_parse(text)->routes;
}

TEST(links_follow_from_the_route)
{
    static const struct {
        const char *text;
        bool standing, on_demand, has_history;
    } cases[] = {
        {ONE("channel: /a/*, topic: a.*, subscribe: anyone"), true, false, false},
        {ONE("channel: /a, topic: a, subscribe: users, recipient: to, history: {}"), true, false, true},
        {ONE("channel: /a, topic: a, subscribe: [nobody], publish: anyone, persistence: durable"), false,
         false, false},
        {ONE("channel: /a/*, topic: a.*, subscribe: anyone, links: exact"), false, true, false},
        {ONE("channel: /a, topic: a, subscribe: users, selector: 'to = {user}'"), false, true, false},
        {ONE("channel: /a, queue: a, subscribe: anyone, persistence: memory"), false, true, false},
        {ONE("channel: /a, queue: a, subscribe: anyone, publish: anyone, reply: true"), false, false, false},
        {ONE("channel: /a, topic: a, subscribe: anyone, reply: false"), true, false, false},
        {ONE("channel: /a, subscribe: anyone, persistence: memory"), false, false, true},
    };
    for (size_t i = 0; i < CGW_COUNT(cases); i++) {
        const cgw_route *route = route_of(cases[i].text);
        if (route->standing != cases[i].standing || route->on_demand != cases[i].on_demand ||
            route->has_history != cases[i].has_history)
            fail_msg("%s", cases[i].text);
    }
}

TEST(defaults_depend_on_the_kind)
{
    assert_int_equal(route_of(ONE("channel: /a, topic: a"))->persistence, CGW_PERSIST_NONE);
    assert_int_equal(route_of(ONE("channel: /a, queue: a"))->persistence, CGW_PERSIST_DURABLE);
    const cgw_route *route =
        route_of(ONE("channel: /a, topic: a, history: {on_subscribe: Latest}, max_rate: 3"));
    assert_int_equal(route->persistence, CGW_PERSIST_MEMORY);
    assert_true(route->history.latest && route->history.messages == 10000 &&
                route->history.size == 128 << 20);
    assert_int_equal(route->min_interval_ms, 334);
    assert_int_equal(route_of(ONE("channel: /a, max_rate: 0.5"))->min_interval_ms, 2000);
    assert_int_equal(route_of(ONE("channel: /a, queue: a, reply: true"))->ttl_ms, 5000);
    assert_int_equal(route_of(ONE("channel: /a, queue: a, reply: {timeout: 2s}"))->ttl_ms, 2000);
    assert_int_equal(route_of(ONE("channel: /a, queue: a, reply: true, ttl: 0"))->ttl_ms, 0);
}

TEST(rules_are_read_with_their_claims)
{
    const cgw_rules *rules =
        &route_of(ONE("channel: '/a/{id}', publish: [nobody, {claims: {a.b: 7, c: '{id}'}}, users]"))
             ->publish;
    assert_int_equal(rules->count, 2);
    assert_int_equal(rules->at[1].kind, CGW_RULE_USERS);
    const cgw_claim_test *claims = rules->at[0].claims;
    assert_string_equal(claims[0].name, "a.b");
    assert_string_equal(claims[0].value, "7");
    assert_string_equal(claims[1].value, "id");
    assert_true(!claims[0].is_variable && claims[1].is_variable);
}

TEST(a_rule_that_cannot_be_applied_is_refused)
{
    assert_fault(ONE("channel: /a, publish: ^everybody"), "is no rule");
    assert_fault(ONE("channel: /a, publish: ^{claims: {}}"), "no claim");
    assert_fault(ONE("channel: /a, publish: {^roles: a}"), "\"claims\"");
    assert_fault(ONE("channel: /a, publish: {claims: {a: ^[b, c]}}"), "a list of rules");
    assert_fault(ONE("channel: /a, publish: {claims: {a: ^{b: c}}}"), "with dots");
    assert_fault(ONE("channel: /a, publish: ^{claims: {a: '{id}'}}"), "no variable of the channel");
    assert_fault(ONE("channel: '/{id}', publish: {claims: {a: ^'x-{id}'}}"), "whole value");
    assert_fault(ONE("channel: /a, publish: [users, ^webhook]"), "auth.webhook");
    assert_fault("routes: [{channel: /a, subscribe: ^users}]", "auth.jwt");
    assert_fault("routes: [{channel: /a, subscribe: ^{claims: {a: b}}}]", "auth.jwt");
    assert_fault("routes: [{channel: ^'/{user}'}]", "auth.jwt");
    assert_fault(BROKER "routes: [{channel: /a, topic: a, recipient: ^to}]", "auth.jwt");
    assert_fault(ONE("channel: /a, topic: a, headers: ^{to_broker: [cometgw_user]}"), "cometgw_user");
    assert_fault(ONE("channel: '/{headers.cometgw_user}', topic: a, publish: ^users"), "cometgw_user");
}

TEST(a_key_without_meaning_is_refused)
{
    assert_fault(ROUTES("^{topic: a}"), "\"channel\" is missing");
    assert_fault(ONE("channel: /a, topic: a, queue: ^a"), "not both");
    assert_fault(ONE("channel: /a, ^selector: a"), "stays inside the gateway");
    assert_fault(ONE("channel: /a, topic: a, ^prefetch: 1"), "for queues");
    assert_fault(ONE("channel: /a, queue: a, ^history: {messages: 5}"), "for topics");
    assert_fault(ONE("channel: /a, queue: a, reply: true, ^confirm: manual"), "reply route");
    assert_fault(ONE("channel: /a, queue: a, persistence: none, confirm: ^manual"), "nothing to confirm");
    assert_fault(ONE("channel: /a, topic: a, max_links: ^1"), "one standing link");
    assert_fault(ONE("channel: /a, topic: 'a.{user}', links: ^standing"), "on demand");
    assert_fault(ONE("channel: '/{x}', topic: a, selector: ^'x = {x}'"), "links: exact");
    assert_fault(ONE("channel: ^'/{headers.x}', queue: a, subscribe: anyone"), "a queue cannot be read");
}

TEST(a_history_needs_a_place_to_live)
{
    assert_fault(ONE("channel: /a, persistence: ^durable"), "a local route can have memory");
    assert_fault(ONE("channel: /a, topic: a, subscribe: anyone, persistence: ^durable"), "data_dir");
    assert_fault(ONE("channel: /a, topic: a, persistence: none, history: ^{}"), "keeps no history");
    assert_fault(ONE("channel: /a, topic: a, links: exact, history: ^{}"), "cannot have a history");
    assert_fault(ONE("channel: '/{user}', subscribe: users, persistence: ^memory"), "cannot have a history");
    assert_fault(ONE("channel: /a, history: ^{messages: 5, on_subscribe: 6}"), "more than the 5");
    assert_fault(ONE("channel: /a, history: {on_subscribe: ^all}"), "latest");
    must_parse(ONE("channel: /a, history: {messages: 5, on_subscribe: 5}"));
}

TEST(a_source_queue_is_one_queue)
{
    must_parse("instance: a\n" ONE("channel: /a, topic: a, source_queue: 'q-{instance}.a'"));
    assert_fault(ONE("channel: /a, topic: a, source_queue: ^'q-{instance}'"), "set `instance`");
    assert_fault(ONE("channel: /a, topic: a, source_queue: ^'q.{user}'"), "no variable but");
    assert_fault(ONE("channel: /a, topic: a, links: exact, source_queue: ^q"), "on demand");
}

TEST(a_fault_in_a_template_is_placed_at_its_key)
{
    assert_fault(ONE("channel: ^a, topic: a"), "channel: a channel starts with a slash");
    assert_fault(ONE("channel: ^'/a/:name', topic: a"), "as {name}");
    assert_fault(ONE("channel: /a/**, queue: ^a.>"), "queue: write **");
    assert_fault(ONE("channel: /a, topic: a, selector: ^\"a = '\""), "selector: a quote");
}

#define TWO_BROKERS "brokers: {east: {url: 'amqp://a'}, west: {url: 'amqp://b'}}\n"

TEST(a_route_finds_its_broker)
{
    assert_string_equal(route_of(TWO_BROKERS "routes: [{channel: /a, topic: a, broker: west}]")->broker->name,
                        "west");
    assert_fault(TWO_BROKERS "routes: [{channel: /a, topic: a, broker: ^wets}]", "the nearest is \"west\"");
    assert_fault(TWO_BROKERS "routes: [{channel: /a, topic: ^a}]", "several brokers");
    assert_fault("routes: [{channel: /a, topic: ^a}]", "there is no broker");
}

TEST(a_route_that_can_never_match_is_refused)
{
    assert_fault(ROUTES("{channel: /a/**}, {channel: ^/a/b}"), "earlier route /a/** owns");
    assert_fault(ROUTES("{channel: '/a/{user}'}, {channel: ^/a/b}"), "never match");
    assert_fault(ROUTES("{channel: /a/*}, {channel: /a/*/**}, {channel: ^/a/**}"), "never match");
    const cgw_config *config = must_parse(ROUTES("{channel: /a/b}, {channel: /a/*}, {channel: /**}"));
    assert_ptr_equal(cgw_config_route_of(config, "/a/b"), &config->routes[0]);
    assert_ptr_equal(cgw_config_route_of(config, "/a/c"), &config->routes[1]);
    assert_ptr_equal(cgw_config_route_of(config, "/a/b/c"), &config->routes[2]);
    assert_null(cgw_config_route_of(config, "/service/cometgw"));
}

TEST(there_may_be_ten_thousand_routes_and_no_more)
{
    cgw_buf text = {0};
    cgw_buf_puts(&text, "routes:\n");
    for (int i = 0; i < 10000; i++)
        cgw_buf_printf(&text, "- channel: /r%d/*\n", i);
    assert_int_equal(cgw_config_route_of(must_parse(cgw_buf_string(&text)), "/r9999/a")->index, 9999);
    cgw_buf_puts(&text, "- channel: /last\n");
    assert_fault(cgw_buf_string(&text), "the most is 10000");
    cgw_buf_free(&text);
}

#define PAYROLL "{channel: /payroll, topic: corp.payroll, subscribe: users, publish: users}, "

TEST(an_open_route_over_a_guarded_address_is_warned_of)
{
    assert_warning(ROUTES(PAYROLL "^{channel: /all/**, topic: corp.**, subscribe: anyone}"),
                   "anyone subscribe to corp.**");
    assert_warning(ROUTES(PAYROLL "^{channel: /all/*, topic: '*.payroll', publish: anyone}"),
                   "anyone publish to");
    assert_warning(ROUTES("{channel: /in, queue: 'in.{user}', subscribe: users}, ^{channel: /q/*, queue: "
                          "in.*, subscribe: users}"),
                   "any user");
    assert_warning(ROUTES("{channel: /off, topic: a.b}, ^{channel: /a/*, topic: a.*, subscribe: anyone}"),
                   "guarded route /off");
    assert_no_warning(ROUTES(PAYROLL "{channel: /all/**, queue: corp.**, subscribe: anyone}"));
    assert_no_warning(ROUTES(PAYROLL "{channel: /all/**, topic: corp.payroll.**, subscribe: anyone}"));
    assert_no_warning(ROUTES(PAYROLL "{channel: /all/**, topic: corp.**, subscribe: users}"));
    assert_no_warning(
        ROUTES(PAYROLL "{channel: /all/**, topic: corp.**, exchange: other, subscribe: anyone}"));
    /* Here the guarded route owns the channel by which the open one would reach its address. */
    assert_no_warning(ROUTES(PAYROLL "{channel: /*, topic: corp.*, subscribe: anyone}"));
}

TEST(a_jms_header_that_cannot_cross_is_warned_of)
{
#define HEADERS(lists) ONE("channel: /a, topic: a, subscribe: anyone, publish: anyone, headers: {" lists "}")
    assert_warning(HEADERS("to_broker: [JMSType, ^JMSRedelivered]"),
                   "JMSRedelivered cannot cross to the broker");
    assert_warning(HEADERS("to_client: ^JMSDestination"), "JMSDestination cannot cross to a client");
    assert_warning(HEADERS("to_client: ^JMS_AMQP_NATIVE"), "cannot cross");
    assert_no_warning(HEADERS("to_client: [JMSRedelivered, JMS_IBM_Format, jms], to_broker: JMSPriority"));
#undef HEADERS
}

TEST(traps_are_warned_of)
{
    assert_warning(ROUTES("^{channel: /a/*, topic: a.*}, {channel: /b, subscribe: anyone}"),
                   "refuses everyone");
    assert_no_warning(ROUTES("{channel: /a/*, topic: a.*}, {channel: /**, subscribe: anyone}"));
    assert_no_warning(ONE("channel: /a, topic: a, subscribe: nobody"));
    assert_warning(ONE("channel: /a, queue: ^Consumer.A.VirtualTopic.B, subscribe: anyone"), "source_queue");
    assert_warning(ONE("channel: /a, ^max_rate: 1"), "nobody may subscribe");
    assert_warning(ONE("channel: /a, topic: a, subscribe: anyone, ^ttl: 1s"), "nobody may publish");
    assert_warning("brokers: {b: {url: 'amqp://a', dialect: rabbitmq4}}\n"
                   "routes: [{channel: /a, topic: a, subscribe: anyone, selector: ^a = 1}]",
                   "will stay down");
    assert_warning("brokers: {b: {url: 'amqp://a', dialect: artemis}}\nroutes: [{channel: /a, topic: a, "
                   "publish: anyone, exchange: ^b}]",
                   "only RabbitMQ");
}

static void assert_explained(const cgw_config *config, const char *channel, bool taken, const char *words)
{
    cgw_buf text = {0};
    assert_int_equal(cgw_explain(config, channel, &text), taken);
    assert_has(cgw_buf_string(&text), words);
    cgw_buf_free(&text);
}

TEST(explain_says_what_becomes_of_a_name)
{
    const cgw_config *config = must_parse(ROUTES(
        "{channel: /p/*, topic: P.*, subscribe: [users, {claims: {a: b}}], history: {age: 90m, size: 1MB}},"
        "{channel: '/own/{user}', queue: '{claims.org.team}.{user}', selector: 'a = {user}', subscribe: "
        "users}"));
    assert_explained(config, "/p/Z~C3~BC", true, "topic        P.Z\u00FC\n");
    assert_explained(config, "/p/a", true,
                     "users with a valid token, or users whose claims have a = \"b\"\npublish      nobody\n");
    assert_explained(config, "/p/a", true, "10000 messages and 1MB, for 90m\n");
    assert_explained(config, "/p/~41", true, "refused: a segment is not in the canonical");
    assert_explained(config, "/own/a~2Eb", true,
                     "queue        {claims.org.team}.a~2Eb\nselector     a = 'a.b'\n");
    assert_explained(config, "/**", true, "covers       /p/*\n");
    assert_explained(config, "/own/*", false, "exact channels only");
    assert_explained(config, "/elsewhere", false, "no route takes");
    assert_explained(config, "<b>\xFF", false, "no Bayeux channel");
}

TEST(explain_gives_each_setting_and_each_reason)
{
    const cgw_config *config = must_parse(
        ROUTES("{channel: /service/q, queue: q, publish: anyone, reply: {timeout: 2s, many: true}},"
               "{channel: /here, subscribe: anyone, max_rate: 4, history: {on_subscribe: latest}},"
               "{channel: '/own/{id}', topic: 'own.{id}', subscribe: {claims: {a: '{id}'}}, history: "
               "{on_subscribe: 5}},"
               "{channel: /out, topic: out, publish: anyone},"
               "{channel: /all/**, topic: '**', subscribe: anyone}"));
    assert_explained(config, "/service/q", true, "only sends");
    assert_explained(config, "/service/q", true, "reply        any number, within 2s\nttl          2s\n");
    assert_explained(config, "/here", true, "stay inside this gateway");
    assert_explained(config, "/here", true,
                     "the latest of each channel\nmax_rate     at most one delivery in 250ms");
    assert_explained(config, "/own/a", true, "gets the last 5");
    assert_explained(config, "/own/*", false, "its rule depends on the channel");
    assert_explained(config, "/*", true, "/out: nobody may subscribe");
    assert_explained(config, "/all/a~2Fb", true, "may only subscribe");
    assert_explained(config, "/all/ActiveMQ/Advisory/a", true, "the broker's own");
    assert_explained(config, "/meta/connect", false, "the gateway itself");
    char *long_channel = cgw_format("/all/%0*d", CGW_ADDRESS_MAX + 1, 0);
    assert_explained(config, long_channel, true, "longer than 255");
    free(long_channel);
}

TEST(a_source_queue_is_a_bare_name_of_at_most_255_bytes)
{
    assert_fault(ROUTES("{channel: /a, topic: a, subscribe: anyone, source_queue: ^'queue://a'}"),
                 "the name alone");
    for (int len = CGW_ADDRESS_MAX; len <= CGW_ADDRESS_MAX + 1; len++) {
        char *text =
            cgw_format(ROUTES("{channel: /a, topic: a, subscribe: anyone, source_queue: %0*d}"), len, 0);
        if (len == CGW_ADDRESS_MAX)
            must_parse(text);
        else
            assert_fault(text, "longer than 255");
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_follow_from_the_route),
        cmocka_unit_test(defaults_depend_on_the_kind),
        cmocka_unit_test(rules_are_read_with_their_claims),
        cmocka_unit_test(a_rule_that_cannot_be_applied_is_refused),
        cmocka_unit_test(a_key_without_meaning_is_refused),
        cmocka_unit_test(a_history_needs_a_place_to_live),
        cmocka_unit_test(a_source_queue_is_one_queue),
        cmocka_unit_test(a_fault_in_a_template_is_placed_at_its_key),
        cmocka_unit_test(a_route_finds_its_broker),
        cmocka_unit_test(a_route_that_can_never_match_is_refused),
        cmocka_unit_test(there_may_be_ten_thousand_routes_and_no_more),
        cmocka_unit_test(an_open_route_over_a_guarded_address_is_warned_of),
        cmocka_unit_test(a_jms_header_that_cannot_cross_is_warned_of),
        cmocka_unit_test(traps_are_warned_of),
        cmocka_unit_test(explain_says_what_becomes_of_a_name),
        cmocka_unit_test(explain_gives_each_setting_and_each_reason),
        cmocka_unit_test(a_source_queue_is_a_bare_name_of_at_most_255_bytes),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
