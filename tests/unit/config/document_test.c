/* The file as a file: syntax, keys, variables and bounds. */
#include "base/alloc.h"
#include "config/file.h"
#include "config/load.h"
#include "sample.h"

TEST(an_unknown_key_is_placed_with_what_was_meant)
{
    assert_fault("# a comment\n^wrokers: 2\n", "nearest known key is \"workers\"");
    assert_fault("routes:\n  - channel: /a\n    ^subscrbe: anyone\n", "nearest known key is \"subscribe\"");
    assert_fault("^Listen: 80\n", "\"listen\"");
    assert_fault("limits: {^messageSize: 1KB}\n", "\"message_size\"");
    assert_fault("brokers: {a: {url: 'amqp://a', ^username: b}}\n", "\"user\"");
    assert_fault("routes:\n- channel: /a\n^subscribe: anyone\n", "belongs under an entry of \"routes\"");
    assert_fault("session:\n  ^drain: 1s\n", "top level");
    assert_fault("^port: 80\n", "unknown key \"port\"");
    assert_fault("admin: {^host: localhost}\n", "unknown key \"host\"");
    assert_fault("brokers: {a: {^host: mq}}\n", "unknown key \"host\"");
    assert_fault("^listen_file: a\n", "unknown key");
}

TEST(a_repeated_key_is_refused)
{
    assert_fault("workers: 2\ndrain: 1s\n^workers: 3\n", "repeated from line 1");
    assert_fault("brokers: {a: {url: 'amqp://a'}, ^a: {url: 'amqp://b'}}\n", "repeated");
}

TEST(a_fault_in_the_syntax_is_placed_and_named)
{
    assert_fault("workers: 2\ndrain: 1s^: 2s\n", "not allowed");
    assert_fault("session:\n^\ttimeout: 1s\n", "a tab");
    assert_fault("session:\n  timeout: 1s\n^\texpiry: 1s\n", "a tab");
    assert_fault("admin:\n^\ttoken: ${TOKEN}\n", "a tab");
    assert_fault("routes:\n  - channel: /a\n ^- channel: /b/{c}\n", "did not find expected key");
    assert_fault("path: ^'/a\nworkers: 2\n", "quoted scalar");
    assert_fault("workers: 2\n^drain:1s\nwatch: no\n", "could not find expected ':'");
    assert_fault("routes: [{channel: /a/^{b}}]\n", "expected ',' or '}'");
    assert_fault("admin: {token: $^{TOKEN}}\n", "expected ',' or '}'");
    assert_fault("^```yaml\nworkers: 2\n", "` without quotes");
    assert_fault("{\n// a comment\n\"workers\"^: 2}", "expected ',' or '}'");
    assert_fault("limits: {sessions: 1\ndrain^: 1s\n", "expected ',' or '}'");
    assert_fault("listen:\u00A080\nworkers^: 2\n", "line 1 holds a no-break");
    assert_fault("limits: {^sessions:\u00A01}\n", "no-break");
    assert_fault("origins: ^*\n", "while scanning an alias");
    assert_fault("instance: ^\u201Ca\u201D\n", "curly quotes");
    assert_fault("session:\n^\u00A0\u00A0timeout: 1s\n", "no-break");
    assert_fault("workers: 2\n# caf^\xFC\n", "UTF-8");
    assert_fault("instance: ^\"a\\0b\"\n", "NUL");
    assert_fault("workers: 2\n---\n^workers: 3\n", "second document");
    assert_fault("^# nothing\n", "empty");
    assert_fault("^- a\n", "expected keys");
    assert_fault("listen: ^[a, b]\n", "not a list");
    assert_fault("listen:^\n", "missing");
    assert_fault("brokers:\n  ^url: amqp://a\n", "a name with its keys beneath");
    assert_fault("brokers: ^[{url: 'amqp://a'}]\n", "a name for each entry");
}

TEST(no_fault_repeats_a_password)
{
    static const char *const texts[] = {
        "brokers: {a: {url: 'amqp://a', password:hunter2}}",
        "brokers: {a: {url: 'amqp://a', password: !hunter2 }}",
        "brokers: {a: {url: 'amqp://a', password: *hunter2 }}",
        "brokers: {a: {url: 'amqp://a', password: '${hunter2'}}",
        "brokers: {a: {url: 'tcp://u:hunter2@a'}}",
        "brokers: {a: {url: 'amqp://u:hunter2/x@a'}}",
        "brokers: {a: {url: 'amqp://u:hunter2@a', password: other}}",
        "brokers: {a: 'amqp://u:hunter2@a'}",
        "auth: {webhook: 'ftp://u:hunter2@a'}",
        "auth: {jwt: hunter2}",
    };
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        assert_null(strstr(assert_fault(texts[i], ": "), "hunter2"));
}

TEST(files_read_alike_however_they_were_saved)
{
    static const char *const texts[] = {
        "\uFEFFworkers: 3\r\nwatch: Yes\r\n",
        "---\nworkers: '3'  \nwatch: \"true\"\nroutes:\nlimits:\n...\n---\n",
        "{\n\t\"workers\":3,\n\t\"watch\":true,\"path\":\"\\/cometd\"\n}",
    };
    for (size_t i = 0; i < CGW_COUNT(texts); i++) {
        const cgw_config *config = must_parse(texts[i]);
        assert_true(config->workers == 3 && config->watch);
    }
    static const char utf16[] = "\xFF\xFEw\0o\0r\0k\0e\0r\0s\0:\0 \0003\0";
    cgw_config *config = cgw_config_parse("a", utf16, sizeof utf16 - 1, &(cgw_error){0});
    assert_int_equal(config->workers, 3);
    cgw_config_unref(config);
}

TEST(variables_expand_inside_values_after_parsing)
{
    setenv("GIVEN", "a: [ \"#\nb ${GIVEN}", 1);
    setenv("BLANK", "", 1);
    unsetenv("UNSET");
    const cgw_config *config =
        must_parse("# ${UNSET}\nworkers: ${UNSET:-4}\ninstance: a${BLANK}-${BLANK:-b}\n"
                   "admin:\n  listen: 1\n  token: ${GIVEN:-x}$${GIVEN}$a$$\n");
    assert_int_equal(config->workers, 4);
    assert_string_equal(config->instance, "a-b");
    assert_string_equal(config->admin.token, "a: [ \"#\nb ${GIVEN}${GIVEN}$a$$");
    assert_fault("drain: ^${UNSET}\n", "UNSET is not set");
    assert_fault("drain: ^${UNSET-1s}\n", "${NAME:-default}");
    assert_fault("drain: ^${UNSET:-${GIVEN}}\n", "${NAME:-default}");
    assert_fault("auth:\n  jwt:\n    secret: ^${BLANK}\n", "empty");
}

TEST(a_secret_may_come_from_a_file)
{
    write_file("token.txt", "\uFEFF with spaces \r\n");
    write_file("blank.txt", "\n");
    const cgw_config *config = must_parse("admin: {listen: 1, token_file: token.txt}");
    assert_string_equal(config->admin.token, " with spaces ");
    assert_int_equal(config->sources.count, 2);
    assert_has(config->sources.at[1], "/token.txt");
    assert_fault("admin: {listen: 1, token_file: ^absent.txt}", "absent.txt: No such file");
    assert_fault("admin: {listen: 1, token_file: ^blank.txt}", "blank.txt is empty");
    assert_fault("admin: {listen: 1, token: a, token_file: ^token.txt}", "keep one");
}

TEST(a_public_port_without_shares_is_warned_of)
{
    assert_warning(ROUTE "listen: ^0.0.0.0:80",
                   "set sessions_per_address, handshake_rate_per_address, subscribe_rate");
    assert_warning(ROUTE "listen: ^'[::]:80'\nlimits: {sessions_per_address: 9}",
                   "set handshake_rate_per_address");
    assert_no_warning(ROUTE "listen: '[::1]:80'");
    assert_no_warning(ROUTE
                      "listen: 0.0.0.0:80\n"
                      "limits: {sessions_per_address: 9, handshake_rate_per_address: 9, subscribe_rate: 0}");
}

TEST(white_space_in_a_secret_is_warned_of)
{
    static const char *const slips[][2] = {
        {SECRET " \n", "white space"},
        {SECRET "\n  \n", "white space"},
        {"\t" SECRET, "white space"},
        {"# ours\n" SECRET, "several lines"},
    };
    for (size_t i = 0; i < CGW_COUNT(slips); i++) {
        write_file("secret.txt", slips[i][0]);
        assert_warning(ROUTE "auth: {jwt: {secret_file: ^secret.txt}}", slips[i][1]);
    }
    write_file("secret.txt", "\uFEFF\"" SECRET " and more\r\n\r\n");
    assert_no_warning(ROUTE "auth: {jwt: {secret_file: secret.txt}}");
}

TEST(a_secret_that_is_a_variable_without_braces_is_warned_of)
{
    assert_warning(ROUTE "admin: {listen: 1, token: ^$ADMIN_TOKEN}", "${NAME}");
    assert_warning(ROUTE "auth: {jwt: {secret: ^$THE_HS256_SECRET_OF_THIS_APPLICATION}}", "${NAME}");
    assert_string_equal(must_parse("admin: {listen: 1, token: $ADMIN_TOKEN}")->admin.token, "$ADMIN_TOKEN");
    assert_no_warning(ROUTE "admin: {listen: 1, token: $a/b}");
}

TEST(names_and_lists_have_a_largest_size)
{
    static const char *const lists[][3] = {
        {"brokers: {", "b%d: {url: 'amqp://a'},", "}"},
        {"brokers: {b: {url: [", "'amqp://a%d',", "]}}"},
        {BROKER "routes: [{channel: /a, topic: a, subscribe: anyone, headers: {to_client: [", "h%d,", "]}}]"},
    };
    for (size_t list = 0; list < CGW_COUNT(lists); list++) {
        for (int count = 64; count <= 65; count++) {
            cgw_buf text = {0};
            const char *number = strstr(lists[list][1], "%d");
            cgw_buf_puts(&text, lists[list][0]);
            for (int i = 0; i < count; i++)
                cgw_buf_printf(&text, "%.*s%d%s", (int)(number - lists[list][1]), lists[list][1], i,
                               number + 2);
            cgw_buf_puts(&text, lists[list][2]);
            if (count == 64)
                must_parse(cgw_buf_string(&text));
            else
                assert_fault(cgw_buf_string(&text), "64");
            cgw_buf_free(&text);
        }
    }
    must_parse("instance: " SECRET SECRET);
    assert_fault("instance: ^a" SECRET SECRET, "64");
}

TEST(aliases_and_merges_are_followed)
{
    const cgw_config *config =
        must_parse("routes:\n- &open {channel: /a, subscribe: &all anyone, max_rate: 1}\n"
                   "- {channel: /b, <<: *open, publish: *all}\n");
    const cgw_route *route = &config->routes[1];
    assert_string_equal(route->channel, "/b");
    assert_true(route->subscribe.count == 1 && route->publish.count == 1 && route->min_interval_ms == 1000);
    assert_fault("routes: &loop [^*loop]\n", "no anchor");
    assert_fault("limits: ^{<<: 1}\n", "alias of a map");
}

TEST(nesting_and_aliases_are_bounded)
{
    assert_fault("^a: [[[[[[[[[[[[[[[]]]]]]]]]]]]]]]\n", "unknown key");
    assert_fault("a: [[[[[[[[[[[[[[[^[]]]]]]]]]]]]]]]]\n", "16 levels");
    cgw_buf text = {0};
    cgw_buf_puts(&text, "a0: &a0 x\n");
    for (int i = 1; i < 80; i++)
        cgw_buf_printf(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_fault(cgw_buf_string(&text), "aliases are written out");
    cgw_buf_free(&text);
}

TEST(a_file_and_a_value_have_a_largest_size)
{
    char *text = cgw_format("%-*s", CGW_FILE_MAX + 1, " workers: 1");
    cgw_error err;
    write_file("big.yaml", text + 1);
    cgw_config *config = cgw_config_compose("big.yaml", (cgw_overrides){0}, &err);
    assert_non_null(config);
    cgw_config_unref(config);
    write_file("big.yaml", text);
    assert_null(cgw_config_compose("big.yaml", (cgw_overrides){0}, &err));
    assert_has(err.text, "larger than 4 MB");
    free(text);

    char *fits = cgw_format("admin: {listen: 1, token: %0*d}", 65536, 0);
    char *over = cgw_format("admin: {listen: 1, token: ^%0*d}", 65537, 0);
    must_parse(fits);
    assert_fault(over, "longer than 64 KB");
    free(fits);
    free(over);
}

TEST(a_blank_value_never_stands_for_a_default)
{
    static const char *const texts[] = {
        "path: ^' '",
        "watch: ^''",
        "origins: ^''",
        "trusted_proxies: ^''",
        "data_dir: ^''",
        "admin: {listen: 1, token_file: ^''}",
        "auth: {webhook: ^''}",
        "auth: {jwt: {public_key: ^''}}",
        "auth: {jwt: {secret: a, issuer: ^''}}",
        "routes: [{channel: /a, subscribe: ^''}]",
        "routes: [{channel: /a, subscribe: anyone, max_rate: ^''}]",
        "routes: [{channel: /a, subscribe: anyone, history: {on_subscribe: ^''}}]",
        (JWT "routes: [{channel: /a, subscribe: {claims: {a: ^''}}}]"),
    };
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        assert_fault(texts[i], "empty");
}

TEST(what_was_pasted_or_misplaced_is_named)
{
    assert_string_equal(must_parse("instance: ' a '")->instance, "a");
    assert_fault("instance: ^a\u200B", "zero-width");
    assert_fault("data_dir: ^~/data", "${HOME}");
    assert_fault("data_dir: ^$HOME/data", "${NAME}");
    assert_fault("admin:\n  token: ^@a\n", "@, % or ` without quotes");
    assert_fault("admin:\n  token: ^%a\n", "@, % or ` without quotes");
    setenv("LATIN", "caf\xE9", 1);
    assert_fault("data_dir: ^${LATIN}", "not UTF-8");
    assert_fault("routes:\n- channel: /a\n  queue: {^{user}}\n", "a key must be a name");
    assert_fault("admin: {listen: 1, token_file: ^.}", "Is a directory");
    assert_fault("admin: {listen: 1, token_file: ^/proc/self/cmdline}", "UTF-16, or binary");
    assert_fault("brokers: {b: {url: 'amqps://a', ca: ^-----BEGIN CERTIFICATE-----}}", "give the path");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_key_is_placed_with_what_was_meant),
        cmocka_unit_test(a_repeated_key_is_refused),
        cmocka_unit_test(a_fault_in_the_syntax_is_placed_and_named),
        cmocka_unit_test(no_fault_repeats_a_password),
        cmocka_unit_test(files_read_alike_however_they_were_saved),
        cmocka_unit_test(variables_expand_inside_values_after_parsing),
        cmocka_unit_test(a_secret_may_come_from_a_file),
        cmocka_unit_test(a_public_port_without_shares_is_warned_of),
        cmocka_unit_test(white_space_in_a_secret_is_warned_of),
        cmocka_unit_test(a_secret_that_is_a_variable_without_braces_is_warned_of),
        cmocka_unit_test(names_and_lists_have_a_largest_size),
        cmocka_unit_test(aliases_and_merges_are_followed),
        cmocka_unit_test(nesting_and_aliases_are_bounded),
        cmocka_unit_test(a_file_and_a_value_have_a_largest_size),
        cmocka_unit_test(a_blank_value_never_stands_for_a_default),
        cmocka_unit_test(what_was_pasted_or_misplaced_is_named),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
