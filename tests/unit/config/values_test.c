/* Each type of key, and the settings outside routes. */
#include <arpa/inet.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "config/cpus.h"
#include "config/quantity.h"
#include "sample.h"

TEST(defaults_are_filled_in)
{
    const cgw_config *config = must_parse(ROUTE);
    assert_string_equal(config->listen.host, "127.0.0.1");
    assert_int_equal(config->listen.port, 8080);
    assert_string_equal(config->path, "/cometd");
    assert_int_equal(config->workers, cgw_cpus_usable());
    assert_int_equal(config->session.timeout_ms, 25000);
    assert_int_equal(config->limits.total_queued, 512 << 20);
    assert_int_equal(config->log.level, CGW_LOG_INFO);
    assert_false(config->auth.jwt.enabled || config->admin.listen.host || config->tls.cert ||
                 config->warnings.count);
}

TEST(a_duration_needs_its_unit)
{
    static const struct {
        const char *text;
        int64_t ms;
    } good[] = {{"0", 0},           {"250ms", 250},         {"1.5 S", 1500},
                {"1h30m", 5400000}, {"1 min 5 sec", 65000}, {"2 Days", 172800000},
                {"0.0001s", 1}};
    static const char *const bad[] = {"",  "10",   "-1s", "1,5s",  "1e3s",
                                      "s", "1s 5", "1.s", "1.5ms", "1 fortnight"};
    int64_t ms;
    for (size_t i = 0; i < CGW_COUNT(good); i++) {
        assert_true(cgw_duration_parse(good[i].text, &ms));
        assert_int_equal(ms, good[i].ms);
    }
    for (size_t i = 0; i < CGW_COUNT(bad); i++)
        assert_false(cgw_duration_parse(bad[i], &ms));
    assert_fault("drain: ^10", "as in 10s");
}

TEST(numbers_are_read_as_typed_or_refused)
{
    const cgw_config *config =
        must_parse("limits: {message_size: 64kb, queue_size: 1.5 MiB, total_queued: 5000, "
                   "sessions: 1_000, subscriptions: 010}");
    assert_int_equal(config->limits.message_size, 65536);
    assert_int_equal(config->limits.queue_size, 1572864);
    assert_int_equal(config->limits.total_queued, 5000);
    assert_int_equal(config->limits.sessions, 1000);
    assert_int_equal(config->limits.subscriptions, 10);
    assert_fault("limits:\n  sessions: ^100,000", "plain digits");
    assert_fault("limits: {sessions: ^100.000}", "plain digits");
    assert_fault("limits: {sessions: ^-1}", "plain digits");
    assert_fault("limits: {message_size: ^1TB}", "KB, MB or GB");
    assert_fault("limits: {sessions: ^18446744073709551617}", "out of range");
}

TEST(a_range_includes_both_its_ends)
{
    must_parse("{workers: 1, limits: {header_size: 4KB}}");
    must_parse("{workers: 62, limits: {header_size: 128KB}}");
    assert_fault("workers: ^0", "from 1 to 62");
    assert_fault("workers: ^63", "from 1 to 62");
    assert_fault("limits: {header_size: ^4095}", "from 4KB to 128KB");
    assert_fault("limits: {header_size: ^131073}", "from 4KB to 128KB");
}

TEST(words_come_from_their_list)
{
    assert_int_equal(must_parse("log: {format: JSON}")->log.format, CGW_LOG_JSON);
    assert_fault("log: {level: ^loud}", "debug, info, warn or error");
    assert_fault("watch: ^maybe", "neither true nor false");
    assert_fault("instance: ^a|b", "is no name");
    assert_string_equal(must_parse("path: /a/b/")->path, "/a/b");
    assert_fault("path: ^cometd", "as in /cometd");
    assert_fault("path: ^/", "as in /cometd");
}

static void assert_endpoint(cgw_endpoint endpoint, const char *host, int port)
{
    assert_string_equal(endpoint.host, host);
    assert_int_equal(endpoint.port, port);
}

TEST(an_endpoint_is_a_host_and_a_port)
{
    assert_endpoint(must_parse("listen: 81")->listen, "127.0.0.1", 81);
    assert_endpoint(must_parse("listen: ':81'")->listen, "0.0.0.0", 81);
    assert_endpoint(must_parse("listen: '[::1]:65535'")->listen, "::1", 65535);
    assert_fault("listen: ^localhost", "HOST:PORT");
    assert_fault("listen: ^a:65536", "HOST:PORT");
    assert_fault("listen: ^127.0.0:80", "HOST:PORT");
    assert_fault("listen: ^http://a:80", "HOST:PORT");
    assert_fault("admin: {listen: ^'0.0.0.0:8080'}", "the one that clients use");
    assert_fault("admin: ^{token: a}", "\"listen\" is missing");
}

TEST(origins_are_spelled_as_browsers_send_them)
{
    const cgw_config *config = must_parse(
        "origins: ['HTTPS://App.Example.com:443/', 'http://[::1]:443', '*', capacitor://localhost]");
    assert_string_equal(config->origins.at[0], "https://app.example.com");
    assert_string_equal(config->origins.at[1], "http://[::1]:443");
    assert_string_equal(config->origins.at[2], "*");
    assert_string_equal(config->origins.at[3], "capacitor://localhost");
    assert_int_equal(must_parse("origins: http://a")->origins.count, 1);
    assert_fault("origins: [^app.example.com]", "a scheme");
    assert_fault("origins: [^localhost:3000]", "a scheme");
    assert_fault("origins: [^https://a/app]", "nothing after it");
    assert_fault("origins: [^https://*.example.com]", "in full");
    assert_fault("origins: [^https://b\u00FCcher.example]", "xn--");
}

static void assert_network(cgw_network network, const char *address, int bits)
{
    char text[INET6_ADDRSTRLEN];
    assert_string_equal(inet_ntop(AF_INET6, &network.address, text, sizeof text), address);
    assert_int_equal(network.bits, bits);
}

TEST(proxies_are_addresses_or_networks)
{
    const cgw_config *config = must_parse("trusted_proxies: [10.255.2.3/9, 127.0.0.1, 'fd00::1/8']");
    assert_network(config->trusted_proxies[0], "::ffff:10.128.0.0", 105);
    assert_network(config->trusted_proxies[1], "::ffff:127.0.0.1", 128);
    assert_network(config->trusted_proxies[2], "fd00::", 8);
    assert_fault("trusted_proxies: [^10.0.0.0/33]", "10.0.0.0/8");
    assert_fault("trusted_proxies: [^proxy]", "no IP address");
}

TEST(a_broker_url_may_carry_the_login)
{
    const cgw_broker *broker =
        must_parse("brokers: {b: {url: ['amqp://u:p%40+@a/%2F', 'AMQPS://[::1]', 'amqp+ssl://c:1/']}}")
            ->brokers;
    assert_string_equal(broker->name, "b");
    assert_endpoint(broker->urls[0].endpoint, "a", 5672);
    assert_endpoint(broker->urls[1].endpoint, "::1", 5671);
    assert_endpoint(broker->urls[2].endpoint, "c", 1);
    assert_true(!broker->urls[0].tls && broker->urls[1].tls && broker->urls[2].tls);
    assert_string_equal(broker->user, "u");
    assert_string_equal(broker->password, "p@+");
    assert_string_equal(broker->vhost, "/");
}

TEST(a_wrong_broker_url_gets_its_fix)
{
    assert_fault("brokers: {b: {url: ^'tcp://a:61616'}}", "OpenWire; the gateway speaks AMQP 1.0");
    assert_fault("brokers: {b: {url: ^'failover:(amqp://a,amqp://b)'}}", "a list of URLs");
    assert_fault("brokers: {b: {url: ^'a:5672'}}", "amqp://HOST:5672");
    assert_fault("brokers: {b: {url: ^'amqp://a?transport.transformer=jms'}}", "on the connector");
    assert_fault("brokers: {b: {url: ^'amqp://u:12/3@a'}}", "%2F");
    assert_fault("brokers: {b: {url: ^'amqp://u:p@ss@a'}}", "%40");
    assert_fault("brokers: {b: {url: ^'amqp://u:p%00@a'}}", "no URL");
    assert_fault("brokers: {b: {url: ^'amqp://a:0'}}", "no URL");
    assert_fault("brokers: {b: {url: ['amqp://u@a', ^'amqp://v@b']}}", "user in this URL differs");
    assert_fault("brokers: {b: {url: ^[]}}", "missing");
    assert_fault("brokers: {b: {url: 'amqp://a', password: ^p}}", "no user");
    assert_fault("brokers: {^a b: {url: 'amqp://a'}}", "cannot name a broker");
}

TEST(auth_has_one_source_of_keys)
{
    assert_fault("auth: {jwt: ^{audience: a}}", "exactly one");
    assert_fault("auth: {jwt: ^{secret: a, jwks_url: 'https://a'}}", "exactly one");
    assert_fault("auth: {jwt: {secret: ^-----BEGIN PUBLIC KEY}}", "public_key");
    assert_fault("auth: {jwt: {jwks_url: 'https://a', ^audience: []}}", "audience");
    assert_fault("auth: {webhook: ^'amqp://a'}", "http://HOST/PATH");
    assert_fault("auth: {^webhook_calls: 1}", "without `webhook`");
    assert_fault("origins: ^'*'\nauth: {jwt: {secret: " SECRET ", cookie: t}}", "any site");
    assert_warning(ROUTE "auth: {jwt: {secret: ^short}}", "32 bytes");
    assert_warning(ROUTE "auth: {jwt: ^{jwks_url: 'https://a'}}", "audience");
    assert_no_warning(ROUTE JWT);
}

TEST(folders_are_checked)
{
    assert_int_equal(mkdir("www", 0700), 0);
    write_file("www/token", "a");
    assert_no_warning(ROUTE "static: www/\ndata_dir: later");
    assert_fault("static: ^absent", "no folder");
    assert_fault("data_dir: ^www/token", "is a file");
    assert_warning(ROUTE "static: ^www\nadmin: {listen: 1, token_file: www/token}", "anyone can download");
}

TEST(doubtful_settings_are_warned_of)
{
    assert_warning(ROUTE "limits: ^{message_size: 5MB}", "above queue_size");
    assert_warning("^workers: 1", "no routes");
}

TEST(the_tightest_cgroup_quota_counts)
{
    assert_int_equal(mkdir("cgroup", 0700) | mkdir("cgroup/a", 0700) | mkdir("cgroup/a/b", 0700), 0);
    write_file("cgroup/a/b/cpu.max", "max 100000\n");
    write_file("cgroup/cpu.cfs_quota_us", "-1\n");
    write_file("cgroup/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgw_cpus_quota("cgroup", "/a/b"), INT_MAX);
    write_file("cgroup/a/cpu.max", "250000 100000\n");
    assert_int_equal(cgw_cpus_quota("cgroup", "/a/b"), 3);
    write_file("cgroup/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(cgw_cpus_quota("cgroup", "/a/b"), 2);
    assert_int_equal(cgw_cpus_quota("cgroup", "/not/mounted/here"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_filled_in),
        cmocka_unit_test(a_duration_needs_its_unit),
        cmocka_unit_test(numbers_are_read_as_typed_or_refused),
        cmocka_unit_test(a_range_includes_both_its_ends),
        cmocka_unit_test(words_come_from_their_list),
        cmocka_unit_test(an_endpoint_is_a_host_and_a_port),
        cmocka_unit_test(origins_are_spelled_as_browsers_send_them),
        cmocka_unit_test(proxies_are_addresses_or_networks),
        cmocka_unit_test(a_broker_url_may_carry_the_login),
        cmocka_unit_test(a_wrong_broker_url_gets_its_fix),
        cmocka_unit_test(auth_has_one_source_of_keys),
        cmocka_unit_test(folders_are_checked),
        cmocka_unit_test(doubtful_settings_are_warned_of),
        cmocka_unit_test(the_tightest_cgroup_quota_counts),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
