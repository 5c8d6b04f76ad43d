/* What a reload relies on: ids, the keys that need a restart, and overrides. */
#include "base/alloc.h"
#include "config/load.h"
#include "sample.h"

static uint64_t route_id(const char *broker_keys, const char *route_keys)
{
    char *text = cgw_format(JWT "brokers: {b: {url: 'amqp://a', user: u, %s}}\nroutes: [{channel: /a, %s}]",
                            broker_keys, route_keys);
    uint64_t id = must_parse(text)->routes[0].id;
    free(text);
    return id;
}

#define FEED "topic: a, subscribe: anyone"

TEST(an_id_changes_only_when_the_messages_would)
{
    uint64_t id = route_id("", FEED);
    assert_true(id ==
                route_id("", "topic: a, subscribe: users, publish: users, max_rate: 1, body: text, ttl: 1s"));
    static const char *const routes[] = {
        "topic: b, subscribe: anyone", "queue: a, subscribe: anyone", "topic: a",
        FEED ", selector: a",          FEED ", exchange: a",          FEED ", source_queue: a",
        FEED ", recipient: a",         FEED ", links: exact",         FEED ", persistence: memory",
    };
    static const char *const brokers[] = {"password: a", "vhost: a", "dialect: generic", "idle_timeout: 1s"};
    for (size_t i = 0; i < CGW_COUNT(routes); i++)
        assert_true(id != route_id("", routes[i]));
    for (size_t i = 0; i < CGW_COUNT(brokers); i++)
        assert_true(id != route_id(brokers[i], FEED));
}

TEST(a_key_that_needs_a_restart_is_named)
{
    static const char *const changes[][2] = {
        {"{workers: 1, listen: 1}", "listen"},
        {"{workers: 2}", "workers"},
        {"{workers: 1, admin: {listen: 1}}", "admin.listen"},
        {"{workers: 1, http_fast_path: false}", "http_fast_path"},
        {"{workers: 1, data_dir: a}", "data_dir"},
        {"{workers: 1, instance: a}", "instance"},
        {"{workers: 1, limits: {header_size: 8KB}}", "limits.header_size"},
    };
    cgw_config *running = cgw_config_ref((cgw_config *)must_parse("workers: 1"));
    for (size_t i = 0; i < CGW_COUNT(changes); i++)
        assert_string_equal(cgw_config_restart_key(running, must_parse(changes[i][0])), changes[i][1]);
    assert_null(
        cgw_config_restart_key(running, must_parse("workers: 1\ndrain: 1s\nlimits: {sessions: 1}\n" ROUTE)));
    cgw_config_unref(running);
}

#define OVERRIDES(...)                              \
    ((cgw_overrides){(cgw_override[]){__VA_ARGS__}, \
                     sizeof((cgw_override[]){__VA_ARGS__}) / sizeof(cgw_override)})

TEST(overrides_win_over_the_file_and_survive_a_reload)
{
    cgw_error err;
    write_file("a.yaml", "listen: 1\norigins: [http://old]\n" ROUTE
                         "brokers: {b: {url: 'amqp://old', user: old, password_file: absent, vhost: v}}");
    cgw_config *first = cgw_config_compose(
        "a.yaml",
        OVERRIDES({"COMETGW_LISTEN", "listen", "2"}, {"--origin", "origins", "http://a"},
                  {"--origin", "origins", "http://b"}, {"--broker", "broker.url", "amqp://u@new"},
                  {"PASSWORD", "broker.password", "${p}"}, {"--topic", "topic", "/t/*=t.*"}),
        &err);
    assert_non_null(first);
    assert_int_equal(first->warnings.count, 1);
    assert_has(first->warnings.at[0], "a.yaml:1:9: COMETGW_LISTEN takes the place");
    assert_string_equal(first->brokers[0].vhost, "v");
    assert_string_equal(first->routes[1].channel, "/t/*");

    write_file("a.yaml", "drain: 3s");
    cgw_config *next = cgw_config_reload(first, &err);
    cgw_config_unref(first);
    assert_non_null(next);
    assert_true(next->drain_ms == 3000 && next->listen.port == 2 && next->origins.count == 2);
    assert_string_equal(next->brokers[0].urls[0].endpoint.host, "new");
    assert_string_equal(next->brokers[0].user, "u");
    assert_string_equal(next->brokers[0].password, "${p}");
    assert_true(next->route_count == 1 && next->routes[0].standing && !next->routes[0].publish.count);
    cgw_config_unref(next);
}

static void assert_override_fault(const char *file, cgw_overrides overrides, const char *words)
{
    cgw_error err;
    assert_null(cgw_config_compose(file, overrides, &err));
    assert_has(err.text, words);
}

TEST(a_bad_override_is_named)
{
    write_file("two.yaml", "brokers: {a: {url: 'amqp://a'}, b: {url: 'amqp://b'}}");
    assert_override_fault(NULL, OVERRIDES({"--listen", "listen", "x"}), "--listen: \"x\" is no HOST:PORT");
    assert_override_fault(NULL, OVERRIDES({"--topic", "topic", "/a"}),
                          "--topic: \"/a\" is not CHANNEL=TOPIC");
    assert_override_fault(NULL, OVERRIDES({"--topic", "topic", "/a=a"}), "--topic: there is no broker");
    assert_override_fault(NULL, OVERRIDES({"USER", "broker.user", "a"}), "USER: there is no broker");
    assert_override_fault("two.yaml", OVERRIDES({"--broker", "broker.url", "amqp://c"}), "several brokers");
}

TEST(only_the_lack_of_both_file_and_broker_opens_every_channel)
{
    cgw_error err;
    cgw_config *open = cgw_config_compose(NULL, (cgw_overrides){0}, &err);
    cgw_config *closed = cgw_config_compose(NULL, OVERRIDES({"--broker", "broker.url", "amqp://a"}), &err);
    assert_int_equal(cgw_config_route_of(open, "/any/name")->publish.at[0].kind, CGW_RULE_ANYONE);
    assert_has(open->warnings.at[0], "open, in-process Bayeux server: anyone who reaches 127.0.0.1:8080");
    assert_null(cgw_config_route_of(closed, "/any/name"));
    assert_null(cgw_config_route_of(must_parse("workers: 1"), "/any/name"));
    cgw_config_unref(open);
    cgw_config_unref(closed);
}

TEST(one_key_can_be_read_past_mistakes_in_others)
{
    cgw_error err;
    write_file("typo.yaml", "wrokers: 1\nadmin: {listen: 8080, token_file: absent}");
    cgw_config *config = cgw_config_compose_key("typo.yaml", (cgw_overrides){0}, "admin.listen", &err);
    assert_non_null(config);
    assert_int_equal(config->admin.listen.port, 8080);
    cgw_config_unref(config);
    config = cgw_config_compose_key("absent.yaml", OVERRIDES({"--admin", "admin.listen", "7"}),
                                    "admin.listen", &err);
    assert_non_null(config);
    assert_int_equal(config->admin.listen.port, 7);
    cgw_config_unref(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_changes_only_when_the_messages_would),
        cmocka_unit_test(a_key_that_needs_a_restart_is_named),
        cmocka_unit_test(overrides_win_over_the_file_and_survive_a_reload),
        cmocka_unit_test(a_bad_override_is_named),
        cmocka_unit_test(only_the_lack_of_both_file_and_broker_opens_every_channel),
        cmocka_unit_test(one_key_can_be_read_past_mistakes_in_others),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
